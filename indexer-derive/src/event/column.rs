//! The columns of an event's table, the built-in ones and those of its fields alike.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use supra_indexer_model::built_in::BuiltIn;
use supra_indexer_model::shape::{Scalar, Shape};
use supra_indexer_model::syntax::{Field, rust_identifier};
use supra_indexer_model::table::Table;

use crate::checks::known_shape;
use crate::shapes::{field_value, private};

pub(super) struct Column<'a> {
    /// Absent for a built-in column.
    pub field: Option<&'a Field>,
    pub name: &'a str,
    /// Its name in the row.
    pub ident: Ident,
    pub ty: TokenStream,
    pub docs: TokenStream,
    /// Decides its SQL type. A constant check proves that a field's type agrees.
    pub shape: Shape,
}

impl<'a> Column<'a> {
    pub fn built_in(BuiltIn { name, shape, doc }: BuiltIn) -> Self {
        let ty = rust_type(shape);
        let docs = quote!(#[doc = #doc]);
        Self { field: None, name, ident: identifier(name), ty, docs, shape: shape.clone() }
    }

    pub fn of_field(field: &'a Field, name: &'a str, locked: Option<&Table>) -> Self {
        let locked =
            locked.and_then(|table| table.column_of(&field.on_chain.text)).map(|old| &old.shape);
        let docs = &field.docs;
        let fallback = format!("The event's `{}`.", field.on_chain.text);
        Self {
            field: Some(field),
            name,
            ident: identifier(name),
            ty: field.ty.to_token_stream(),
            docs: if docs.is_empty() { quote!(#[doc = #fallback]) } else { quote!(#(#docs)*) },
            shape: known_shape(field, locked).or(locked).cloned().unwrap_or(Shape::Unknown),
        }
    }

    /// An item of its type's `FieldValue` implementation.
    pub fn value(&self, item: &str) -> TokenStream {
        let private = private();
        let ty = &self.ty;
        let ident = format_ident!("{item}");
        match self.field {
            Some(field) => field_value(field, item),
            None => quote!(<#ty as #private::FieldValue>::#ident),
        }
    }
}

fn rust_type(shape: &Shape) -> TokenStream {
    match shape {
        Shape::Option(inner) => {
            let inner = rust_type(inner.get());
            quote!(::core::option::Option<#inner>)
        }
        Shape::Vector(item) => {
            let item = rust_type(item.get());
            quote!(::std::vec::Vec<#item>)
        }
        Shape::Scalar(Scalar::I64) => quote!(::core::primitive::i64),
        Shape::Scalar(Scalar::String) => quote!(::std::string::String),
        ours => {
            let name = format_ident!("{}", ours.to_string());
            quote!(::supra_indexer::#name)
        }
    }
}

pub(super) fn identifier(name: &str) -> Ident {
    let name = rust_identifier(name);
    match name.strip_prefix("r#") {
        Some(keyword) => Ident::new_raw(keyword, Span::call_site()),
        None => Ident::new(&name, Span::call_site()),
    }
}
