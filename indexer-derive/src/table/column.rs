//! The columns of a table, the built-in ones and those of its fields alike.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use supra_indexer_model::built_in::BuiltIn;
use supra_indexer_model::shape::{Scalar, Shape};
use supra_indexer_model::syntax::{Field, rust_identifier};
use supra_indexer_model::table::{self, ColumnType, Table};

use crate::checks::known_shape;
use crate::shapes::{field_value, private};

pub(crate) struct Column<'a> {
    /// Absent for a built-in column.
    pub field: Option<&'a Field>,
    pub name: &'a str,
    /// Its name in the row.
    pub ident: Ident,
    pub ty: TokenStream,
    pub docs: TokenStream,
    /// Decides its SQL type. A constant check proves that a field's type agrees.
    pub shape: Shape,
    /// As in the model's column.
    pub is_sortable: bool,
}

impl<'a> Column<'a> {
    pub fn built_in(BuiltIn { name, shape, doc }: BuiltIn) -> Self {
        let ty = rust_type(shape);
        let docs = quote!(#[doc = #doc]);
        Self {
            field: None,
            name,
            ident: identifier(name),
            ty,
            docs,
            shape: shape.clone(),
            is_sortable: false,
        }
    }

    pub fn of_event(field: &'a Field, name: &'a str, locked: Option<&Table>) -> Self {
        let source = &field.on_chain.text;
        let locked = locked.and_then(|table| table.column_of(source));
        Self::of_field(
            field,
            name,
            locked.map(|old| &old.shape),
            &format!("The event's `{source}`."),
        )
    }

    pub fn of_entity(field: &'a Field, name: &'a str, locked: Option<&Table>) -> Self {
        let locked = locked.and_then(|table| table.column(name));
        let doc = format!("The entity's `{}`.", field.rust_name().text);
        Self {
            is_sortable: true,
            ..Self::of_field(field, name, locked.map(|old| &old.shape), &doc)
        }
    }

    fn of_field(
        field: &'a Field,
        name: &'a str,
        locked: Option<&Shape>,
        default_doc: &str,
    ) -> Self {
        let docs = &field.docs;
        Self {
            field: Some(field),
            name,
            ident: identifier(name),
            ty: field.ty.to_token_stream(),
            docs: if docs.is_empty() { quote!(#[doc = #default_doc]) } else { quote!(#(#docs)*) },
            shape: known_shape(field, locked).or(locked).cloned().unwrap_or(Shape::Unknown),
            is_sortable: false,
        }
    }

    pub fn column_type(&self) -> ColumnType {
        let column = table::Column::built_in(self.name, self.shape.clone());
        table::Column { is_sortable: self.is_sortable, ..column }.column_type()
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
        Shape::Scalar(Scalar::Bool) => quote!(::core::primitive::bool),
        Shape::Scalar(Scalar::I64) => quote!(::core::primitive::i64),
        Shape::Scalar(Scalar::U64) => quote!(::core::primitive::u64),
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
