//! The derives `Entity`, `Rollup` and `SupraView`.

mod rollup;
mod view;

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use supra_indexer_model::built_in::CHANGED_AT;
use supra_indexer_model::syntax::{EntityDerive, EntityStruct, Errors, Field, Name};
use supra_indexer_model::table::Table;
use syn::ext::IdentExt;
use syn::{DeriveInput, Member};

use crate::checks::{self, Checked};
use crate::project::{Project, ProjectError};
use crate::shapes::{field_value, local, private};
use crate::table::{self, Column, MAX_COLUMNS, Output};

pub(crate) fn expand(
    input: &DeriveInput,
    derive: EntityDerive,
    project: &Result<Project, ProjectError>,
    errors: &mut Errors,
) -> TokenStream {
    let entity = EntityStruct::read(input, derive, errors);
    let item = &entity.item;
    table::check_width(item, errors);
    let is_valid = errors.0.is_empty();
    let Checked { checks, locked, owns_table } =
        checks::run(&entity, item, project, errors, |checks| checks.check_entity());
    // Nothing can be generated for a generic struct without further errors.
    if !input.generics.params.is_empty() {
        return checks;
    }
    let name = &item.ident;
    let output = Output {
        item,
        visibility: &input.vis,
        module: table::module_name(item, owns_table),
        row: table::row_name(item),
        columns: columns(&entity, locked),
        // Diesel needs a key even where the struct has none, which has been reported.
        key_length: entity.key_columns().len().max(1),
        table_doc: format!("The Diesel table that holds the rows of `{name}`."),
        row_doc: format!("A stored `{name}`, with all the columns of its table."),
    };
    let table = output.expand();
    let traits = Traits { entity: &entity, output: &output, is_valid };
    let entity_trait = traits.entity_trait();
    let of_derive = match &entity.formula {
        None => traits.traits_for_handlers(),
        Some(formula) => rollup::expand(&traits, formula),
    };
    let of_view = entity.view.as_ref().map(|view| view::expand(&traits, view));
    quote!(#checks #table #entity_trait #of_derive #of_view)
}

/// In the order of `Table::of_entity`.
fn columns<'a>(entity: &'a EntityStruct, locked: Option<&Table>) -> Vec<Column<'a>> {
    let of_field =
        |(field, name): (&'a Field, &'a Name)| Column::of_entity(field, &name.text, locked);
    let mut columns: Vec<_> = entity.key_fields().map(of_field).collect();
    columns.extend(entity.period_key().iter().copied().map(Column::built_in));
    columns.extend(entity.value_fields().map(of_field));
    columns.push(Column::built_in(CHANGED_AT));
    columns.truncate(MAX_COLUMNS);
    columns
}

struct Traits<'a> {
    entity: &'a EntityStruct,
    output: &'a Output<'a>,
    is_valid: bool,
}

impl Traits<'_> {
    fn entity_trait(&self) -> TokenStream {
        let private = private();
        let name = &self.entity.item.ident;
        let row = &self.output.row;
        let [key, cells, definition] = ["key", "cells", "TABLE"].map(local);
        let key_columns = &self.output.columns[..self.entity.key_columns().len()];
        let key_type = tuple(key_columns.iter().map(|column| column.ty.clone()));
        let table_name = &self.entity.item.table.text;
        let build_definition = self.output.with_references(self.table_definition());

        let push_values = self.entity.value_fields().map(|(field, _)| {
            let member = &field.member;
            let to_cell = field_value(field, "to_cell");
            quote!(#cells.push(#to_cell(&self.#member));)
        });
        let from_cells = self.construct(&key, |field| {
            let from_cell = field_value(field, "from_cell");
            quote!(#private::next(#cells, #from_cell)?)
        });
        let key_pattern = self.key_pattern();
        let has_key_parts = self.key_parts().map(|(member, part)| quote!(&self.#member == #part));
        let normalize = self.entity.item.columns().map(|(field, column)| {
            let member = &field.member;
            let column = &column.text;
            let normalize = field_value(field, "normalize");
            quote!(#private::in_column(#column, #normalize(&mut self.#member))?)
        });
        quote! {
            #[automatically_derived]
            impl ::supra_indexer::Entity for #name {
                type Key = #key_type;
                type Row = #row;

                const TABLE_NAME: &'static ::core::primitive::str = #table_name;

                fn table_definition() -> ::std::sync::Arc<#private::Table> {
                    static #definition: ::std::sync::LazyLock<::std::sync::Arc<#private::Table>> =
                        ::std::sync::LazyLock::new(|| #build_definition);
                    ::std::clone::Clone::clone(&*#definition)
                }

                fn push_values<'__a>(&'__a self, #cells: &mut ::std::vec::Vec<#private::Cell<'__a>>) {
                    #(#push_values)*
                }

                fn from_values(
                    #key: Self::Key,
                    #cells: &mut ::std::vec::IntoIter<#private::Cell<'_>>,
                ) -> ::core::result::Result<Self, ::supra_indexer::DecodeError> {
                    ::core::result::Result::Ok(#from_cells)
                }

                fn has_key(&self, #key: &Self::Key) -> ::core::primitive::bool {
                    let #key_pattern = #key;
                    true #(&& #has_key_parts)*
                }

                fn normalize(&mut self) -> ::core::result::Result<::core::primitive::usize, ::supra_indexer::DecodeError> {
                    ::core::result::Result::Ok(0 #(+ #normalize)*)
                }
            }
        }
    }

    /// What `Tables::set` and `Tables::entry` need. The second holds only where the fields have defaults.
    fn traits_for_handlers(&self) -> TokenStream {
        let private = private();
        let name = &self.entity.item.ident;
        let key = local("key");
        let own_key = tuple(self.key_fields_of(&quote!(self)));
        let value_types = self.entity.value_fields().map(|(field, _)| &field.ty);
        let zeroed = self.construct(&key, |_| quote!(::core::default::Default::default()));
        quote! {
            #[automatically_derived]
            impl #private::KeyedEntity for #name {
                fn to_key(&self) -> Self::Key {
                    #own_key
                }
            }

            #[automatically_derived]
            impl #private::DefaultEntity for #name where #(for<'__a> #value_types: ::core::default::Default,)* {
                fn zero(#key: Self::Key) -> Self {
                    #zeroed
                }
            }
        }
    }

    /// An expression that builds the `Table`. Only the compiler knows the shapes of the fields.
    fn table_definition(&self) -> TokenStream {
        let private = private();
        let table = &self.entity.item.table.text;
        let rust_struct = self.entity.item.ident.unraw().to_string();
        let has_periods = self.entity.origin().has_periods;
        let describe = |(field, column): (&Field, &Name)| {
            let name = &column.text;
            let shape = field_value(field, "SHAPE");
            quote!((#name, #shape))
        };
        let key_fields = self.entity.key_fields().map(describe);
        let values = self.entity.value_fields().map(describe);
        let indexes = self.output.indexes();
        quote!(#private::entity_table(
            #table,
            #private::entity_origin(#rust_struct, #has_periods),
            &[#(#key_fields),*],
            &[#(#values),*],
            #indexes,
        ))
    }

    /// A block that makes the struct from the variable `key`, with `value` for each other field.
    fn construct(&self, key: &Ident, value: impl Fn(&Field) -> TokenStream) -> TokenStream {
        if !self.is_valid {
            let private = private();
            return quote!(#private::refused());
        }
        let key_pattern = self.key_pattern();
        let key_fields = self.key_parts().map(|(member, part)| quote!(#member: #part));
        let values = self.entity.value_fields().map(|(field, _)| {
            let member = &field.member;
            let value = value(field);
            quote!(#member: #value)
        });
        quote!({
            let #key_pattern = #key;
            Self { #(#key_fields,)* #(#values,)* }
        })
    }

    /// Each field of the key, with the variable that [`Self::key_pattern`] binds to its part.
    fn key_parts(&self) -> impl Iterator<Item = (&Member, Ident)> {
        let fields = self.entity.key_fields().enumerate();
        fields.map(|(position, (field, _))| (&field.member, local(&format!("key_{position}"))))
    }

    fn key_pattern(&self) -> TokenStream {
        let of_fields = self.key_parts().map(|(_, part)| quote!(#part));
        tuple(of_fields.chain(self.entity.period_key().iter().map(|_| quote!(_))))
    }

    /// A clone of each key field of the struct `value`.
    fn key_fields_of(&self, value: &TokenStream) -> impl Iterator<Item = TokenStream> {
        self.key_parts()
            .map(move |(member, _)| quote!(::core::clone::Clone::clone(&#value.#member)))
    }
}

/// A key of one part is that part itself, and any other is a tuple.
fn tuple(parts: impl Iterator<Item = TokenStream>) -> TokenStream {
    match &*Vec::from_iter(parts) {
        [only] => only.clone(),
        parts => quote!((#(#parts),*)),
    }
}
