//! The flat row type of a table.

use proc_macro2::TokenStream;
use quote::quote;

use super::{Column, Output};
use crate::shapes::{local, private};

pub(super) fn expand(output: &Output<'_>) -> TokenStream {
    let Output { visibility, row, columns, row_doc: doc, .. } = output;
    let fields =
        columns.iter().map(|Column { docs, ident, ty, .. }| quote!(#docs pub #ident: #ty,));
    let standard_traits = standard_traits(output);
    let storage_traits = storage_traits(output);
    quote! {
        #[doc = #doc]
        #visibility struct #row {
            #(#fields)*
        }

        #standard_traits
        #storage_traits
    }
}

/// `Clone`, `Debug` and `PartialEq`, each where the fields have it.
///
/// A bound without a parameter is an error when it does not hold; the unused lifetime makes it a
/// condition.
fn standard_traits(Output { row, columns, .. }: &Output<'_>) -> TokenStream {
    let fields: Vec<_> = columns.iter().map(|column| &column.ident).collect();
    let types: Vec<_> = columns.iter().map(|column| &column.ty).collect();
    let names = columns.iter().map(|column| column.name);
    let formatter = local("formatter");
    let other = local("other");
    quote! {
        #[automatically_derived]
        impl ::core::clone::Clone for #row where #(for<'__a> #types: ::core::clone::Clone,)* {
            fn clone(&self) -> Self {
                Self { #(#fields: ::core::clone::Clone::clone(&self.#fields),)* }
            }
        }

        #[automatically_derived]
        impl ::core::fmt::Debug for #row where #(for<'__a> #types: ::core::fmt::Debug,)* {
            fn fmt(&self, #formatter: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                #formatter.debug_struct(::core::stringify!(#row)) #(.field(#names, &self.#fields))* .finish()
            }
        }

        #[automatically_derived]
        impl ::core::cmp::PartialEq for #row where #(for<'__a> #types: ::core::cmp::PartialEq,)* {
            fn eq(&self, #other: &Self) -> ::core::primitive::bool {
                #(self.#fields == #other.#fields)&&*
            }
        }
    }
}

/// To cells for the store, and from cells for Diesel's queries.
fn storage_traits(Output { module, row, columns, .. }: &Output<'_>) -> TokenStream {
    let private = private();
    let cells = local("cells");
    let diesel = quote!(#private::diesel);
    let idents: Vec<_> = columns.iter().map(|column| &column.ident).collect();
    let to_cells = columns.iter().map(|column| column.value("to_cell"));
    let from_cells: Vec<_> = columns.iter().map(|column| column.value("from_cell")).collect();
    let positions = (0..columns.len()).map(syn::Index::from);
    let cell_types = columns.iter().map(|column| match column.shape.is_optional() {
        true => quote!(::core::option::Option<#private::Cell<'static>>),
        false => quote!(#private::Cell<'static>),
    });
    let loaded = quote!((#(#cell_types,)*));
    quote! {
        #[automatically_derived]
        impl #private::Row for #row {
            fn push_cells<'__a>(&'__a self, #cells: &mut ::std::vec::Vec<#private::Cell<'__a>>) {
                #(#cells.push(#to_cells(&self.#idents));)*
            }

            fn from_cells(mut #cells: #private::Cells) -> ::core::result::Result<Self, ::supra_indexer::DecodeError> {
                ::core::result::Result::Ok(Self { #(#idents: #private::next(&mut #cells, #from_cells)?,)* })
            }
        }

        #[automatically_derived]
        impl<__DB: #diesel::backend::Backend> #diesel::Queryable<#module::SqlType, __DB> for #row
        where
            #loaded: #diesel::deserialize::FromStaticSqlRow<#module::SqlType, __DB>,
        {
            type Row = #loaded;

            fn build(#cells: #loaded) -> #diesel::deserialize::Result<Self> {
                ::core::result::Result::Ok(Self {
                    #(#idents: #private::load(#cells.#positions, #from_cells)?,)*
                })
            }
        }

        #[automatically_derived]
        impl<__DB: #diesel::backend::Backend> #diesel::Selectable<__DB> for #row {
            type SelectExpression = #module::AllColumns;

            fn construct_selection() -> #module::AllColumns {
                #module::all_columns
            }
        }
    }
}
