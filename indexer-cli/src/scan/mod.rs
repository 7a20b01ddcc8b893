//! Finds the event structs of a package in its source, which need not compile.

mod modules;
mod resolve;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use proc_macro2::Span;
use supra_indexer_model::syntax::{Errors, EventStruct, TypeError};
use supra_indexer_model::table::{Column, EventOrigin, Table, WIDE_MAX_COLUMNS};
use syn::spanned::Spanned;

pub(crate) use modules::string_attribute;
use modules::{ModuleId, Modules};

use crate::project::Project;

/// An event struct, as a table.
pub(crate) struct Found {
    pub table: Table,
    /// The origin of `table`.
    pub event: EventOrigin,
    /// From the package's root.
    pub file: PathBuf,
    line: usize,
}

/// Every event struct, in order of table name. It fails with every mistake that it finds.
pub(crate) fn events(project: &Project) -> Result<Vec<Found>> {
    let modules = Modules::load(project)?;
    let mut tables = BTreeMap::<String, (Found, ModuleId)>::new();
    let mut problems = Vec::new();
    for (module, chain, input) in &modules.events {
        let file = modules[*module].file.clone();
        let place = |span: Span| {
            format!("{}:{}:{}", file.display(), span.start().line, span.start().column + 1)
        };
        let mut errors = Errors::default();
        let event = EventStruct::read(input, *chain, &mut errors);
        let fields = field_columns(&modules, *module, &event, &mut errors);
        if let Some(origin) = event.origin().filter(|_| errors.0.is_empty()) {
            // Sorted as in the lock, so that a migration does not depend on the order of attributes.
            let mut indexes: Vec<_> =
                event.indexes.iter().map(|index| index.columns.clone()).collect();
            indexes.sort();
            let found = Found {
                table: Table::of_event(event.table.text.clone(), origin.clone(), fields, indexes),
                event: origin,
                file: file.clone(),
                line: event.ident.span().start().line,
            };
            let root = modules[*module].root;
            // SQLite ignores case in names.
            match tables.get(&found.table.name.to_ascii_lowercase()) {
                None => {
                    tables.insert(found.table.name.to_ascii_lowercase(), (found, root));
                }
                // Several binaries may share one definition, or each have a copy of it.
                Some((other, other_root))
                    if other.table == found.table
                        && (*other_root != root
                            || (&other.file, other.line) == (&found.file, found.line)) => {}
                Some((other, _)) => errors.add(event.table.span, clash(other)),
            }
        }
        errors.reword_for(*chain);
        problems.extend(errors.0.iter().map(|error| format!("{}: {error}", place(error.span()))));
    }
    ensure!(problems.is_empty(), "{}", problems.join("\n\n"));
    Ok(tables.into_values().map(|(found, _)| found).collect())
}

fn clash(Found { table, event, file, line }: &Found) -> String {
    format!(
        "the table `{}` also belongs to `{}` at {}:{line}\nhelp: give one of them another with `#[supra(table = \"...\")]`",
        table.name,
        event.rust_struct,
        file.display()
    )
}

fn field_columns(
    modules: &Modules,
    module: ModuleId,
    event: &EventStruct,
    errors: &mut Errors,
) -> Vec<Column> {
    if event.built_ins().count() + event.fields.len() > WIDE_MAX_COLUMNS {
        let problem =
            format!("a table has at most {WIDE_MAX_COLUMNS} columns, the built-in ones included");
        errors.add(event.ident.span(), format!("{problem}\nhelp: leave fields out"));
    }
    let mut columns = Vec::new();
    for (field, column) in event.columns().filter(|(field, _)| field.is_supported) {
        match field.declared.clone().map_or_else(|| modules.shape(module, &field.ty), Ok) {
            // The derive would go by the name, and so never agree with the lock.
            Ok(shape) if field.declared.is_none() && !shape.is_nested() && field.apparent.as_ref().is_some_and(|a| *a != shape) => {
                let help = format!("rename the alias, or add `#[supra(stored_as = {shape})]`");
                errors.add(field.ty.span(), format!("this is an alias of `{shape}` with the name of another type\nhelp: {help}"));
            }
            Ok(shape) => columns.push(Column::of_field(&column.text, &field.on_chain.text, shape)),
            Err(TypeError::Unsupported(error)) => errors.add(field.ty.span(), error),
            Err(TypeError::Unresolved) => errors.add(
                field.ty.span(),
                format!(
                    "cannot tell how to store `{}`: its type is not an alias or a `MoveStruct` of this package\n\
                     help: add `#[derive(MoveStruct)]` to the type, or if it comes from another crate, say \
                     what it is, as in `#[supra(stored_as = u64)]`, or `stored_as = Json` for a struct",
                    field.rust_name().text
                ),
            ),
        }
    }
    columns
}
