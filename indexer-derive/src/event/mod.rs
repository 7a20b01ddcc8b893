//! The derive of an event, for any chain.

mod column;
mod row;
mod table;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use supra_indexer_model::chain::{Chain, Encoding};
use supra_indexer_model::lock::FILE_NAME;
use supra_indexer_model::syntax::{Errors, EventStruct};
use supra_indexer_model::table::{
    DEFAULT_MAX_COLUMNS, Table, WIDE_MAX_COLUMNS, WIDE_TABLES_FEATURE,
};
use syn::ext::IdentExt;
use syn::{DeriveInput, Visibility};

use column::{Column, identifier};

use crate::checks::Checks;
use crate::project::{Project, ProjectError};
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

pub(crate) fn expand(
    input: &DeriveInput,
    chain: Chain,
    project: Result<Project, ProjectError>,
    errors: &mut Errors,
) -> TokenStream {
    let event = EventStruct::read(input, chain, errors);
    check_width(&event, errors);
    let is_valid = errors.0.is_empty();
    // A struct's other mistakes come first, since the CLI cannot write a lock until they are corrected.
    if is_valid && let Err(error) = &project {
        errors.add(event.ident.span(), error);
    }
    let project = project.ok();
    let locked = project.as_ref().and_then(|project| project.lock.tables.get(&event.table.text));
    let locked_struct = locked.and_then(Table::event).map(|origin| &origin.rust_struct);
    let other_struct = locked_struct.filter(|name| event.ident.unraw() != name);
    let mut checks = TokenStream::new();
    if let Some(other_struct) = other_struct {
        errors.add(event.table.span, table_is_taken(&event.table.text, other_struct));
    } else if let Some(project) = &project {
        let mut run = Checks { event: &event, project, errors, items: checks };
        run.run(locked, is_valid);
        checks = run.items;
    }

    // Of two structs for one table, only the lock's gets the module, or their clash would be a second error.
    let owns_table = event.has_valid_table && other_struct.is_none();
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
    let table = table::expand(&output);
    let row = row::expand(&output);
    let traits = output.traits();
    quote!(#checks #table #row #traits)
}

fn table_is_taken(table: &str, other_struct: &str) -> String {
    format!(
        "the table `{table}` belongs to the struct `{other_struct}` in {FILE_NAME}\n\
         help: give this struct another with `#[supra(table = \"...\")]`, or if it was only \
         renamed, run `supra-indexer migrate generate rename`"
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
        let private = private();
        let name = &event.ident;
        let table = &event.table.text;
        let event_type = self.event_type();
        let [raw, connection, blocks, rows, definition, limits] =
            ["event", "connection", "blocks", "rows", "TABLE", "INDEX_LIMITS"].map(local);
        let build_definition = self.table_definition();
        let extract = self.extract(&raw, &limits);
        let chain = self.chain();
        let block_details = event.built_ins().block_details;
        let via = shapes::variant(event.via);
        let discriminator = event.discriminator.iter().map(|(bytes, _)| quote! {
            const DISCRIMINATOR: ::core::option::Option<&'static [::core::primitive::u8]> = ::core::option::Option::Some(&[#(#bytes),*]);
        });
        let marker = block_details.then(|| quote!(impl #private::HasBlockDetails for #name {}));
        quote! {
            const _: () = {
                static #definition: ::std::sync::LazyLock<::std::sync::Arc<#private::Table>> =
                    ::std::sync::LazyLock::new(|| #build_definition);
                static #limits: ::std::sync::LazyLock<#private::IndexLimits> =
                    ::std::sync::LazyLock::new(|| #private::IndexLimits::of(&#definition));

                #[automatically_derived]
                impl ::supra_indexer::Event for #name {
                    type Row = #row;
                    type Table = #module::table;
                }

                #[automatically_derived]
                impl #private::Derived for #name {
                    fn table_definition() -> ::std::sync::Arc<#private::Table> {
                        ::std::clone::Clone::clone(&*#definition)
                    }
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

                    fn table_definition() -> ::core::option::Option<::std::sync::Arc<#private::Table>> {
                        ::core::option::Option::Some(<#name as #private::Derived>::table_definition())
                    }

                    fn store(
                        &self,
                        #connection: &mut ::supra_indexer::DbConnection<'_>,
                        #blocks: ::core::ops::RangeInclusive<::core::primitive::i64>,
                        #rows: &[#row],
                    ) -> ::core::result::Result<(), ::supra_indexer::StoreError> {
                        #private::replace_blocks(#connection, &#definition, #blocks, #rows)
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

    /// Empty if the attribute has a mistake, and the build fails anyway.
    fn event_type(&self) -> String {
        self.event.event.as_ref().map(|(event, _)| event.to_string()).unwrap_or_default()
    }

    /// An expression that builds the `Table`. Only the compiler knows the shapes of the fields.
    fn table_definition(&self) -> TokenStream {
        let private = private();
        let table = &self.event.table.text;
        let rust_struct = self.event.ident.unraw().to_string();
        let chain = self.chain();
        let event_type = self.event_type();
        let asks_for_details = self.event.block_details.is_some();
        let fields = self.columns.iter().filter_map(|column| {
            let field = column.field?;
            let name = column.name;
            let on_chain = &field.on_chain.text;
            let shape = field_value(field, "SHAPE");
            Some(quote!((#name, #on_chain, #shape)))
        });
        let indexes = self.event.indexes.iter().map(|index| &index.columns);
        quote!(#private::event_table(
            #table,
            #private::event_origin(#rust_struct, #private::Chain::#chain, #event_type, #asks_for_details),
            &[#(#fields),*],
            &[#(&[#(#indexes),*]),*],
        ))
    }

    /// The row is made from the struct itself, so that neither it nor its fields are dead code.
    fn extract(&self, raw: &Ident, limits: &Ident) -> TokenStream {
        if !self.event.is_struct {
            return quote!(::core::unreachable!("the build has failed"));
        }
        let private = private();
        let row = &self.row;
        let [decoded, value, input] = ["decoded", "row", "input"].map(local);
        let fields = self.event.fields.iter().map(|field| &field.field);
        let decode = match self.event.chain.spec().encoding {
            Encoding::Json => {
                shapes::decode(&quote!(#private::payload(#raw)?), &quote!(Self), fields)
            }
            Encoding::Binary(format) => {
                let format = shapes::variant(format);
                let read = shapes::read(&input, &quote!(Self), fields);
                quote!(#private::read_bytes(#raw, #private::BinaryFormat::#format, |#input| ::core::result::Result::Ok(#read))?)
            }
        };
        let values = self.columns.iter().map(|column| {
            let ident = &column.ident;
            let from_cell = column.value("from_cell");
            match column.field.map(|field| &field.member) {
                Some(member) => quote!(#ident: #decoded.#member),
                None => quote!(#ident: #from_cell(#private::built_in::#ident(#raw))?),
            }
        });
        quote! {
            let #decoded = #decode;
            let #value = #row { #(#values),* };
            #limits.check(&#value)?;
            ::core::result::Result::Ok(#value)
        }
    }
}
