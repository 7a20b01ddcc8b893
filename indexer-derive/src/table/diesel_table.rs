//! The Diesel table of a struct.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use supra_indexer_model::table::ColumnType;

use super::{Column, Output};

/// Names that Diesel's `table!` uses for items, variables or types of its own.
const TAKEN_BY_DIESEL: &[&str] =
    &["table", "columns", "dsl", "star", "all_columns", "diesel", "q", "bool", "str"];

pub(super) fn expand(output: &Output<'_>) -> TokenStream {
    let module = &output.module;
    let table = &output.item.table.text;
    let doc = &output.table_doc;
    let key = output.columns[..output.key_length].iter().map(|column| output.diesel_name(column));
    let columns = output.columns.iter().map(|column| {
        let docs = &column.docs;
        let name = column.name;
        let ident = output.diesel_name(column);
        let sql_type = column.sql_type();
        quote!(#docs #[sql_name = #name] #ident -> #sql_type,)
    });
    quote! {
        ::supra_indexer::__private::diesel::table! {
            use ::supra_indexer::__private::sql_types::*;

            #[doc = #doc]
            #[sql_name = #table]
            #module (#(#key),*) {
                #(#columns)*
            }
        }
    }
}

impl Output<'_> {
    /// The column's name in the table's module, with a `_` added where Diesel needs the plain one.
    fn diesel_name(&self, column: &Column<'_>) -> Ident {
        let is_taken = |name: &str| TAKEN_BY_DIESEL.contains(&name) || name == self.item.table.text;
        if !is_taken(column.name) {
            return column.ident.clone();
        }
        let mut name = format!("{}_", column.name);
        while is_taken(&name) || self.columns.iter().any(|other| other.name == name) {
            name.push('_');
        }
        format_ident!("{name}")
    }
}

impl Column<'_> {
    fn sql_type(&self) -> TokenStream {
        let required = match self.column_type() {
            ColumnType::Bool => quote!(Bool),
            ColumnType::SmallInt => quote!(SmallInt),
            ColumnType::Integer => quote!(Integer),
            ColumnType::BigInt => quote!(BigInt),
            ColumnType::U64 | ColumnType::U128 | ColumnType::U256 => quote!(Uint),
            ColumnType::I128 => quote!(Int),
            ColumnType::SortableI128 => quote!(SortableInt),
            ColumnType::Float => quote!(Double),
            ColumnType::Text => quote!(Text),
            ColumnType::Bytes => quote!(Binary),
            ColumnType::Json => quote!(JsonValue),
            ColumnType::Time => quote!(UtcTime),
        };
        if self.shape.is_optional() { quote!(Nullable<#required>) } else { required }
    }
}
