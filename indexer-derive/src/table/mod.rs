//! What every struct that defines a table gets: its Diesel table, its row, and checks of its width
//! and its references.

mod column;
mod diesel_table;
mod row;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use supra_indexer_model::syntax::{Errors, Reference, TableStruct};
use supra_indexer_model::table::{DEFAULT_MAX_COLUMNS, WIDE_MAX_COLUMNS, WIDE_TABLES_FEATURE};
use syn::Visibility;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

pub(crate) use column::Column;

use crate::shapes::private;

pub(crate) const MAX_COLUMNS: usize =
    if cfg!(feature = "64-column-tables") { WIDE_MAX_COLUMNS } else { DEFAULT_MAX_COLUMNS };

/// What is generated for one struct.
pub(crate) struct Output<'a> {
    pub item: &'a TableStruct,
    pub visibility: &'a Visibility,
    pub module: Ident,
    pub row: Ident,
    pub columns: Vec<Column<'a>>,
    /// How many of the first columns are the key.
    pub key_length: usize,
    pub table_doc: String,
    pub row_doc: String,
}

/// Of two structs for one table, only one that `owns_table` gets its name, or their clash would be
/// a second error.
pub(crate) fn module_name(item: &TableStruct, owns_table: bool) -> Ident {
    if item.has_valid_table && owns_table {
        column::identifier(&item.table.text)
    } else {
        format_ident!("__table_of_{}", item.ident.unraw())
    }
}

pub(crate) fn row_name(item: &TableStruct) -> Ident {
    format_ident!("{}Row", item.ident.unraw())
}

impl Output<'_> {
    pub fn expand(&self) -> TokenStream {
        let table = diesel_table::expand(self);
        let row = row::expand(self);
        let references = self.item.references.iter().map(|reference| self.check(reference));
        quote!(#table #row #(#references)*)
    }

    /// A constant list of the columns of each index.
    pub fn indexes(&self) -> TokenStream {
        let indexes = self.item.indexes.iter().map(|index| &index.columns);
        quote!(&[#(&[#(#indexes),*]),*])
    }

    /// An expression that adds the references to the `Table` that `table` builds.
    pub fn with_references(&self, table: TokenStream) -> TokenStream {
        if self.item.references.is_empty() {
            return table;
        }
        let private = private();
        let references = self.item.references.iter().map(|Reference { entity, columns }| {
            quote!((<#entity as ::supra_indexer::Entity>::TABLE_NAME, &[#(#columns),*]))
        });
        quote!(#private::with_references(#table, &[#(#references),*]))
    }

    /// A constant that fails to evaluate unless the columns of `reference` can hold its entity's key.
    fn check(&self, Reference { entity, columns }: &Reference) -> TokenStream {
        let private = private();
        let find = |name: &String| self.columns.iter().find(|column| column.name == name);
        let shapes = columns.iter().filter_map(find).map(|column| column.value("SHAPE"));
        let message = format!(
            "the key of this entity does not have the types of ({})\n\
             help: name a field for each column of that key, in its order, as in `references(Pool, a, b)` on the struct",
            columns.join(", ")
        );
        let fail = quote_spanned!(entity.span()=> ::core::panic!(#message));
        quote!(const _: () = if !#private::is_key_of::<#entity>(&[#(#shapes),*]) { #fail };)
    }
}

pub(crate) fn check_width(item: &TableStruct, errors: &mut Errors) {
    let count = item.column_count();
    let Some(first_too_many) = item.fields.get(MAX_COLUMNS - item.built_ins.len()) else {
        return;
    };
    let help = match count {
        ..=WIDE_MAX_COLUMNS => {
            format!("turn on the `{WIDE_TABLES_FEATURE}` feature of supra-indexer in Cargo.toml")
        }
        _ => format!(
            "leave fields out; the `{WIDE_TABLES_FEATURE}` feature allows {WIDE_MAX_COLUMNS} columns at most"
        ),
    };
    let problem = format!(
        "with the built-in ones this table has {count} columns, but Diesel is built for {MAX_COLUMNS}"
    );
    errors.add(first_too_many.field.rust_name().span, format!("{problem}\nhelp: {help}"));
}
