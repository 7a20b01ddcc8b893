//! An event struct against the lock and against a saved ABI.
//!
//! Where a field's type is plain from its text, it is compared here. The compiler compares it
//! too, through a constant, since only it can see through aliases and into nested types.

mod chain;
mod lock;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use supra_indexer_model::chain::Encoding;
use supra_indexer_model::lock::FILE_NAME;
use supra_indexer_model::shape::{Against, Shape, compare};
use supra_indexer_model::syntax::{Errors, EventStruct, Field};
use supra_indexer_model::table::Table;
use syn::spanned::Spanned;

use chain::AbiMismatch;

use crate::project::Project;
use crate::shapes::{constant, field_value, local, variant};

pub(crate) struct Checks<'a> {
    pub event: &'a EventStruct,
    pub project: &'a Project,
    pub errors: &'a mut Errors,
    /// Items for the compiler: files to watch, and constants that fail to evaluate on a mismatch.
    pub items: TokenStream,
}

/// The shape of `field` as far as its text tells, given what the lock has for it.
pub(crate) fn known_shape<'a>(field: &'a Field, locked: Option<&Shape>) -> Option<&'a Shape> {
    // The CLI resolves names, so where it saw a struct, a name such as `Address` may be the user's own.
    let is_nested = locked.is_some_and(Shape::is_nested);
    field.declared.as_ref().or(field.apparent.as_ref().filter(|_| !is_nested))
}

impl Checks<'_> {
    /// Only a struct that `is_valid` is compared with the lock: a mistake would look like a change.
    pub fn run(&mut self, locked: Option<&Table>, is_valid: bool) {
        self.items.extend(self.project.watch(FILE_NAME));
        match self.event.chain.spec().encoding {
            Encoding::Json => {}
            Encoding::Binary(_) => self.refuse_json(),
        }
        let Some((event, span)) = &self.event.event else { return };
        let mismatch = self.against_chain(event, *span, locked);
        if !is_valid {
            return;
        }
        // What the chain contradicts must be corrected, not migrated to.
        match (locked, &mismatch) {
            (Some(locked), _) => self.against_lock(locked, &mismatch, event, *span),
            (None, AbiMismatch::Fields(_)) => self.not_in_lock(event),
            (None, AbiMismatch::Event) => {}
        }
    }

    fn refuse_json(&mut self) {
        for field in self.event.fields.iter().map(|field| &field.field) {
            let message = "`Json` cannot hold this chain's events, whose bytes say nothing of their types\n\
                           help: declare the type, with `#[derive(MoveStruct)]`";
            let shape = field_value(field, "SHAPE");
            let fail = quote_spanned!(field.ty.span()=> ::core::panic!(#message));
            self.items.extend(quote!(const _: () = if #shape.holds_json() { #fail };));
        }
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
