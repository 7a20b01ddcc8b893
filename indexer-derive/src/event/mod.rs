//! The derive of an event, for any chain.

mod column;
mod row;
mod table;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use supra_indexer_model::built_in::BuiltIns;
use supra_indexer_model::chain::Chain;
use supra_indexer_model::lock::FILE_NAME;
use supra_indexer_model::syntax::{Errors, EventStruct};
use supra_indexer_model::table::{
    DEFAULT_MAX_COLUMNS, Table, WIDE_MAX_COLUMNS, WIDE_TABLES_FEATURE,
};
use syn::ext::IdentExt;
use syn::{DeriveInput, Visibility};

use column::{Column, identifier};

use crate::checks::Checks;
use crate::project::Project;
use crate::shapes::{self, field_value, local, private};

const MAX_COLUMNS: usize =
    if cfg!(feature = "64-column-tables") { WIDE_MAX_COLUMNS } else { DEFAULT_MAX_COLUMNS };

/// What is generated for one struct.
struct Output<'a> {
    event: &'a EventStruct,
    visibility: &'a Visibility,
    module: Ident,
    row: Ident,
    columns: Vec<Column<'a>>,
}

pub(crate) fn expand(input: &DeriveInput, chain: Chain, errors: &mut Errors) -> TokenStream {
    let event = EventStruct::read(input, chain, errors);
    check_width(&event, errors);
    let is_sound = errors.0.is_empty();
    // A struct with mistakes of its own has no use for news of a lock that is missing.
    let mut unheard = Errors::default();
    let project = Project::find(event.ident.span(), if is_sound { errors } else { &mut unheard });
    let locked = project.as_ref().and_then(|project| project.lock.tables.get(&event.table.text));
    let rival = locked.filter(|locked| event.ident.unraw() != locked.rust_struct);
    let mut checks = TokenStream::new();
    if let Some(rival) = rival {
        errors.add(event.table.span, taken(rival));
    } else if let Some(project) = &project {
        let mut run = Checks { event: &event, project, errors, items: checks };
        run.run(locked, is_sound);
        checks = run.items;
    }

    // Of two structs for one table, only the lock's gets the module, or the clash would be noise.
    let owns_table = event.has_valid_table && rival.is_none();
    let output = Output {
        event: &event,
        visibility: &input.vis,
        module: if owns_table {
            identifier(&event.table.text)
        } else {
            format_ident!("__table_of_{}", event.ident.unraw())
        },
        row: format_ident!("{}Row", event.ident.unraw()),
        columns: columns(&event, locked),
    };
    // Nothing can be generated for a generic struct without further errors.
    if !input.generics.params.is_empty() {
        return checks;
    }
    let (table, row, traits) = (table::expand(&output), row::expand(&output), output.traits());
    quote!(#checks #table #row #traits)
}

fn taken(rival: &Table) -> String {
    format!(
        "the table `{}` belongs to the struct `{}` in {FILE_NAME}\n\
         help: give this struct another with `#[supra(table = \"...\")]`, or if it was only \
         renamed, run `supra-indexer migrate generate rename`",
        rival.name, rival.rust_struct
    )
}

fn check_width(event: &EventStruct, errors: &mut Errors) {
    let built_in = event.built_ins().count();
    let count = built_in + event.fields.len();
    let Some(first_too_many) = event.fields.get(MAX_COLUMNS - built_in) else {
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

fn columns<'a>(event: &'a EventStruct, locked: Option<&Table>) -> Vec<Column<'a>> {
    let fields = event.columns().map(|(field, name)| Column::of_field(field, &name.text, locked));
    event.built_ins().columns().map(Column::built_in).chain(fields).take(MAX_COLUMNS).collect()
}

impl Output<'_> {
    /// The three traits that the engine runs through, and `Event`, which ties them together.
    fn traits(&self) -> TokenStream {
        let Self { event, module, row, .. } = self;
        let (private, name, table) = (private(), &event.ident, &event.table.text);
        let event_type =
            event.event.as_ref().map(|(event, _)| event.to_string()).unwrap_or_default();
        let [raw, connection, blocks, rows, spec] =
            ["event", "connection", "blocks", "rows", "TABLE"].map(local);
        let (table_spec, extract) = (self.table_spec(), self.extract(&raw, &spec));
        let (chain, block_details) = (self.chain(), event.built_ins().block_details);
        let via = shapes::variant(event.via);
        let discriminator = event.discriminator.iter().map(|(bytes, _)| quote! {
            const DISCRIMINATOR: ::core::option::Option<&'static [::core::primitive::u8]> = ::core::option::Option::Some(&[#(#bytes),*]);
        });
        let marker = block_details.then(|| quote!(impl #private::HasBlockDetails for #name {}));
        quote! {
            const _: () = {
                const #spec: &#private::TableSpec = &#table_spec;

                #[automatically_derived]
                impl ::supra_indexer::Event for #name {
                    type Row = #row;
                    type Table = #module::table;
                }

                #[automatically_derived]
                impl #private::Derived for #name {
                    const SPEC: &'static #private::TableSpec = #spec;
                }

                #marker

                #[automatically_derived]
                impl ::supra_indexer::ExtractEventData<#row> for #name {
                    const EVENT_TYPE: &'static ::core::primitive::str = #event_type;
                    const CHAIN: ::supra_indexer::Chain = ::supra_indexer::Chain::#chain;
                    const VIA: #private::Via = #private::Via::#via;
                    #(#discriminator)*
                    const BLOCK_DETAILS: ::core::primitive::bool = #block_details;

                    fn extract(#raw: &::supra_indexer::RawEvent) -> ::core::result::Result<#row, ::supra_indexer::DecodeError> {
                        #extract
                    }
                }

                #[automatically_derived]
                impl ::supra_indexer::HasBlockHeight for #row {
                    fn block_height(&self) -> ::core::primitive::u64 {
                        self.block_height.cast_unsigned()
                    }
                }

                #[automatically_derived]
                impl ::supra_indexer::EventStore<#row> for #module::table {
                    const NAME: &'static ::core::primitive::str = #table;
                    const TABLE: ::core::option::Option<&'static #private::TableSpec> = ::core::option::Option::Some(#spec);

                    fn store(
                        &self,
                        #connection: &mut ::supra_indexer::DbConnection<'_>,
                        #blocks: ::core::ops::RangeInclusive<::core::primitive::i64>,
                        #rows: &[#row],
                    ) -> ::core::result::Result<(), ::supra_indexer::StoreError> {
                        #spec.replace_blocks::<Self, _>(#connection, #blocks, #rows)
                    }

                    fn as_row(#raw: &#row) -> ::core::option::Option<&dyn #private::Row> {
                        ::core::option::Option::Some(#raw)
                    }
                }
            };
        }
    }

    fn chain(&self) -> Ident {
        shapes::variant(self.event.chain)
    }

    fn table_spec(&self) -> TokenStream {
        let (private, table) = (private(), &self.event.table.text);
        let columns = self.columns.iter().filter_map(|&Column { field, name, .. }| {
            let (source, shape) = (&field?.on_chain.text, field_value(field?, "SHAPE"));
            Some(quote!(#private::ColumnSpec { name: #name, field: #source, shape: #shape }))
        });
        let (chain, BuiltIns { block_details, type_args, .. }) =
            (self.chain(), self.event.built_ins());
        let indexes = self.event.indexes.iter().map(|index| &index.columns);
        quote!(#private::TableSpec {
            name: #table,
            built_ins: #private::BuiltIns { chain: #private::Chain::#chain, block_details: #block_details, type_args: #type_args },
            columns: &[#(#columns),*],
            indexes: &[#(&[#(#indexes),*]),*],
        })
    }

    /// The row is made from the struct itself, so that neither it nor its fields are dead code.
    fn extract(&self, raw: &Ident, spec: &Ident) -> TokenStream {
        if !self.event.is_struct {
            return quote!(::core::unreachable!("the build has failed"));
        }
        let (private, row, [decoded, value]) =
            (private(), &self.row, ["decoded", "row"].map(local));
        let fields = self.event.fields.iter().map(|field| &field.field);
        let decode = if self.event.chain.is_binary() {
            let (input, chain) = (local("input"), self.chain());
            let read = shapes::read(&input, &quote!(Self), fields);
            quote!(#private::Binary::whole(#raw, #private::Chain::#chain, |#input| ::core::result::Result::Ok(#read))?)
        } else {
            shapes::decode(&quote!(#private::payload(#raw)?), &quote!(Self), fields)
        };
        let values = self.columns.iter().map(|column| {
            let (ident, from_cell) = (&column.ident, column.value("from_cell"));
            match column.field.map(|field| &field.member) {
                Some(member) => quote!(#ident: #decoded.#member),
                None => quote!(#ident: #from_cell(#private::built_in::#ident(#raw))?),
            }
        });
        quote! {
            let #decoded = #decode;
            let #value = #row { #(#values),* };
            #spec.check_index_sizes(&#value)?;
            ::core::result::Result::Ok(#value)
        }
    }
}
