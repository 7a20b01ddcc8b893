//! A struct against the lock, and one that mirrors the chain against its saved ABI too.
//!
//! Where a field's type is plain from its text, it is compared here. The compiler compares it
//! too, through a constant, since only it can see through aliases and into nested types.

mod accounts;
mod chain;
mod entity;
mod event;
mod saved_abis;
mod versions;
mod view;

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use supra_indexer_model::lock::FILE_NAME;
use supra_indexer_model::shape::{Against, Shape, compare};
use supra_indexer_model::syntax::{Errors, Field, TableStruct};
use supra_indexer_model::table::Table;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use crate::project::{Project, ProjectError};
use crate::shapes::{constant, field_value, local, variant};

/// The checks of one struct, of the kind `S`.
pub(crate) struct Checks<'a, S> {
    derived: &'a S,
    item: &'a TableStruct,
    project: &'a Project,
    /// What the lock has under the name of its table.
    locked: Option<&'a Table>,
    /// Only a valid struct is compared with the lock: a mistake would look like a change.
    is_valid: bool,
    errors: &'a mut Errors,
    items: TokenStream,
}

pub(crate) struct Checked<'a> {
    /// Items for the compiler: files to watch, and constants that fail to evaluate on a mismatch.
    pub checks: TokenStream,
    /// What the lock has under the name of the struct's table.
    pub locked: Option<&'a Table>,
    /// False if the lock gives that table to another struct.
    pub owns_table: bool,
}

/// Runs `check`, if there is a lock and it does not give the table of `item` to another struct.
pub(crate) fn run<'a, S>(
    derived: &S,
    item: &TableStruct,
    project: &'a Result<Project, ProjectError>,
    errors: &mut Errors,
    check: impl FnOnce(&mut Checks<'_, S>),
) -> Checked<'a> {
    let is_valid = errors.0.is_empty();
    let project = match project {
        Ok(project) => project,
        Err(error) => {
            // Other mistakes come first, since the CLI cannot write a lock until they are corrected.
            if is_valid {
                errors.add(item.ident.span(), error);
            }
            return Checked { checks: TokenStream::new(), locked: None, owns_table: true };
        }
    };
    let locked = project.lock.tables.get(&item.table.text);
    let locked_struct = locked.and_then(Table::rust_struct);
    if let Some(other_struct) = locked_struct.filter(|name| item.ident.unraw() != name) {
        errors.add(item.table.span, table_is_taken(&item.table.text, other_struct));
        return Checked { checks: TokenStream::new(), locked, owns_table: false };
    }
    let items = project.watch(FILE_NAME);
    let mut checks = Checks { derived, item, project, locked, is_valid, errors, items };
    check(&mut checks);
    Checked { checks: checks.items, locked, owns_table: true }
}

fn table_is_taken(table: &str, other_struct: &str) -> String {
    format!(
        "the table `{table}` belongs to the struct `{other_struct}` in {FILE_NAME}\n\
         help: give this struct another with `#[supra(table = \"...\")]`, or if it was only \
         renamed, run `supra-indexer migrate generate rename`"
    )
}

/// The shape of `field` as far as its text tells, given what the lock has for it.
pub(crate) fn known_shape<'a>(field: &'a Field, locked: Option<&Shape>) -> Option<&'a Shape> {
    // The CLI resolves names, so where it saw a struct, a name such as `Address` may be the user's own.
    let is_nested = locked.is_some_and(Shape::is_nested);
    field.declared.as_ref().or(field.apparent.as_ref().filter(|_| !is_nested))
}

impl<S> Checks<'_, S> {
    /// `old` is the table that the lock has for this struct under another name.
    fn not_in_lock(&mut self, old: Option<&Table>) {
        let table = &self.item.table;
        let (problem, migration) = match old {
            Some(old) => (
                format!("the table is `{}` here, but `{}` in {FILE_NAME}", table.text, old.name),
                "rename",
            ),
            None => (
                format!(
                    "no migration creates the table `{}`: it is not in {FILE_NAME}",
                    table.text
                ),
                "create",
            ),
        };
        self.needs_migration(table.span, &problem, &format!("{migration}_{}", table.text));
    }

    /// `ours` are the struct's indexes, under the names that their columns have in the lock.
    fn compare_indexes<'i>(
        &mut self,
        ours: &[Vec<String>],
        locked: impl Iterator<Item = &'i Vec<String>> + Clone,
    ) {
        for (index, columns) in self.item.indexes.iter().zip(ours) {
            if !locked.clone().any(|old| old == columns) {
                let problem =
                    format!("the index on ({}) is not in {FILE_NAME}", index.columns.join(", "));
                let migration = format!("index_{}", index.columns.join("_"));
                self.needs_migration(index.span, &problem, &migration);
            }
        }
        for old in locked.filter(|old| !ours.contains(old)) {
            let problem = format!(
                "{FILE_NAME} has an index on ({}), but this struct does not",
                old.join(", ")
            );
            self.needs_migration(self.item.ident.span(), &problem, "drop_index");
        }
    }

    fn needs_migration(&mut self, span: Span, problem: &str, arguments: &str) {
        let help = format!("run `supra-indexer migrate generate {arguments}`");
        self.errors.add(span, format!("{problem}\nhelp: {help}"));
    }

    /// Returns false if the `known` shape shows a mismatch. Otherwise it emits a check for the compiler.
    fn compare(
        &mut self,
        field: &Field,
        known: Option<&Shape>,
        theirs: &Shape,
        against: Against,
        help: &str,
    ) -> bool {
        let name = field.rust_name().text;
        let span = field.ty.span();
        if let Some(report) =
            known.map(|ours| compare(&name, ours, theirs, against)).filter(|r| !r.is_empty())
        {
            self.errors.add(span, format!("{}\nhelp: {help}", report.as_str()));
            return false;
        }
        let help = match (&field.declared, against) {
            (Some(_), Against::Lock) => {
                "\nhelp: correct `stored_as`, which must say what the type is".to_owned()
            }
            _ => format!("\nhelp: {help}"),
        };
        let ours = field_value(field, "SHAPE");
        let theirs = constant(theirs);
        let against = variant(against);
        let report = local("report");
        let fail = quote_spanned!(span=> ::core::panic!("{}", #report.as_str()));
        self.items.extend(quote! {
            const _: () = {
                let mut #report = ::supra_indexer::__private::compare(
                    #name, #ours, const { #theirs }, ::supra_indexer::__private::Against::#against,
                );
                if !#report.is_empty() {
                    #report.push(&[#help]);
                    #fail
                }
            };
        });
        true
    }
}
