//! Reads annotated items. The macros and the CLI both go through here, so they cannot disagree.
//!
//! Every reader goes on after a mistake and adds it to [`Errors`], so one run reports them all.

mod attributes;
mod copies;
mod entity;
mod event;
mod nested;
mod rollup;
mod table_struct;
mod types;
mod view;

use std::fmt::Display;

use proc_macro2::Span;
use syn::Ident;
use syn::ext::IdentExt;

pub use attributes::named_derive;
pub use entity::{EntityDerive, EntityStruct, key_problem};
pub use event::EventStruct;
pub use nested::{Account, Field, NestedType, Variant};
pub use rollup::{Aggregate, AggregateKind, Formula, Periods, Value};
pub use table_struct::{Index, Reference, TableField, TableStruct};
pub use types::{
    Resolve, TypeError, builtin_shape, entity_builtin_shape, shape_of, type_arguments,
};
pub use view::View;

/// The mistakes found so far.
#[derive(Default)]
pub struct Errors(pub Vec<syn::Error>);

impl Errors {
    /// Notes a mistake at `span`.
    pub fn add(&mut self, span: Span, message: impl Display) {
        self.0.push(syn::Error::new(span, message));
    }

    /// Makes each piece of advice name `attribute`, such as `sui` or `entity`.
    pub fn reword_for(&mut self, attribute: &str) {
        for error in &mut self.0 {
            let message = error.to_string().replace("#[supra(", &format!("#[{attribute}("));
            *error = syn::Error::new(error.span(), message);
        }
    }

    /// Notes the mistake in `result`, if there is one.
    pub fn take<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }
}

/// A name, and the place to point at when it is wrong.
#[derive(Clone, Debug)]
pub struct Name {
    /// The name, without any `r#`.
    pub text: String,
    /// The identifier or the literal that gave it.
    pub span: Span,
}

impl From<&Ident> for Name {
    fn from(ident: &Ident) -> Self {
        Self { text: ident.unraw().to_string(), span: ident.span() }
    }
}

/// `name` spelled so that Rust takes it as an identifier.
pub fn rust_identifier(name: &str) -> String {
    match name {
        "_" | "self" | "Self" | "super" | "crate" => format!("{name}_"),
        "gen" | "try" => format!("r#{name}"),
        _ if syn::parse_str::<Ident>(name).is_err() => format!("r#{name}"),
        _ => name.to_owned(),
    }
}
