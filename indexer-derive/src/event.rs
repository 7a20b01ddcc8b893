//! The derive of an event, a call, an instruction or an object, for any chain.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use supra_indexer_model::built_in::{BlockOptions, EVENT_KEY, EVENT_TYPE};
use supra_indexer_model::chain::Encoding;
use supra_indexer_model::subject::{EventDerive, Subject};
use supra_indexer_model::syntax::{Account, Errors, EventStruct, Field};
use supra_indexer_model::table::Table;
use syn::DeriveInput;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use crate::checks::{self, Checked};
use crate::copies;
use crate::project::{Project, ProjectError};
use crate::shapes::{self, field_value, local, private};
use crate::table::{self, Column, MAX_COLUMNS, Output};
use crate::versions::{self, Version};

pub(crate) fn expand(
    input: &DeriveInput,
    derive: EventDerive,
    project: &Result<Project, ProjectError>,
    errors: &mut Errors,
) -> TokenStream {
    let event = EventStruct::read(input, derive, errors);
    let item = &event.item;
    table::check_width(item, errors);
    let mut versions = Vec::new();
    let Checked { checks, locked, owns_table } =
        checks::run(&event, item, project, errors, |checks| versions = checks.check_event());
    // Nothing can be generated for a generic struct without further errors.
    if !input.generics.params.is_empty() {
        return checks;
    }
    let name = &item.ident;
    let noun = derive.subject.noun();
    let output = Output {
        item,
        visibility: &input.vis,
        module: table::module_name(item, owns_table),
        row: table::row_name(item),
        columns: columns(&event, locked),
        key_length: EVENT_KEY.len(),
        table_doc: format!("The Diesel table that holds `{name}` {noun}s."),
        row_doc: format!("A stored `{name}` {noun}: its place in the chain, and then its fields."),
    };
    let table = output.expand();
    let traits = Traits { event: &event, output: &output, versions: &versions }.expand();
    quote!(#checks #table #traits)
}

fn columns<'a>(event: &'a EventStruct, locked: Option<&Table>) -> Vec<Column<'a>> {
    let fields =
        event.item.columns().map(|(field, name)| Column::of_event(field, &name.text, locked));
    event.built_ins().columns().map(Column::built_in).chain(fields).take(MAX_COLUMNS).collect()
}

struct Traits<'a> {
    event: &'a EventStruct,
    output: &'a Output<'a>,
    /// Empty unless it has several.
    versions: &'a [Version],
}

impl Traits<'_> {
    /// The three traits that the engine runs through, and `Event`, which ties them together.
    fn expand(&self) -> TokenStream {
        let event = self.event;
        let Output { module, row, .. } = self.output;
        let private = private();
        let name = &event.item.ident;
        let table = &event.item.table.text;
        let event_type = self.event_type();
        let [raw, connection, blocks, rows, definition, limits] =
            ["event", "connection", "blocks", "rows", "TABLE", "INDEX_LIMITS"].map(local);
        let build_definition = self.output.with_references(self.table_definition());
        let extract = self.extract(&raw, &limits);
        let chain = self.chain();
        let block_details = event.built_ins().options.block_details;
        let via = shapes::variant(event.via);
        let discriminator = event.discriminator.iter().map(|(bytes, _)| quote! {
            const DISCRIMINATOR: ::core::option::Option<&'static [::core::primitive::u8]> = ::core::option::Option::Some(&[#(#bytes),*]);
        });
        let BlockOptions { block_time, tx_sender, tx_function, .. } = event.block_options;
        let options =
            [("BLOCK_TIME", block_time), ("TX_SENDER", tx_sender), ("TX_FUNCTION", tx_function)];
        let options = options
            .into_iter()
            .filter(|(_, is_on)| *is_on)
            .map(|(name, _)| format_ident!("{name}"));
        let subject = (event.subject != Subject::Event).then(|| {
            let subject = shapes::variant(event.subject);
            quote!(const __SUBJECT: #private::Subject = #private::Subject::#subject;)
        });
        let time = self.time();
        let versions = (!self.versions.is_empty())
            .then(|| versions::describe(self.versions, &self.event.on_chain_fields()));
        let is_ordered = event.built_ins().is_ordered_across_tables();
        let marker = is_ordered.then(|| quote!(impl #private::HasBlockDetails for #name {}));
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
                #time

                #[automatically_derived]
                impl ::supra_indexer::ExtractEventData<#row> for #name {
                    const EVENT_TYPE: &'static ::core::primitive::str = #event_type;
                    const CHAIN: ::supra_indexer::Chain = ::supra_indexer::Chain::#chain;
                    const VIA: #private::Via = #private::Via::#via;
                    #(#discriminator)*
                    const BLOCK_DETAILS: ::core::primitive::bool = #block_details;
                    #(const #options: ::core::primitive::bool = true;)*
                    #subject
                    #versions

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

    /// What lets a rollup put the rows into periods, if they have a time.
    fn time(&self) -> Option<TokenStream> {
        let private = private();
        let row = &self.output.row;
        self.event.built_ins().options.has_time().then(|| {
            quote! {
                #[automatically_derived]
                impl #private::HasBlockTime for #row {
                    fn time_of_block(&self) -> ::core::option::Option<::supra_indexer::Timestamp> {
                        ::core::convert::From::from(self.block_time)
                    }
                }
            }
        })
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
        let table = &self.event.item.table.text;
        let rust_struct = self.event.item.ident.unraw().to_string();
        let chain = self.chain();
        let event_type = self.event_type();
        let also = self.event.also.iter().map(|(version, _)| version.to_string());
        let subject = shapes::variant(self.event.subject);
        let BlockOptions { block_details, block_time, tx_sender, tx_function } =
            self.event.block_options;
        let fields = self.output.columns.iter().filter_map(|column| {
            let field = column.field?;
            let name = column.name;
            let on_chain = &field.on_chain.text;
            let shape = field_value(field, "SHAPE");
            Some(quote!((#name, #on_chain, #shape)))
        });
        let indexes = self.output.indexes();
        quote!(#private::event_table(
            #table,
            #private::event_origin(
                #rust_struct,
                #private::Chain::#chain,
                #private::Subject::#subject,
                #event_type,
                &[#(#also),*],
                #private::BlockOptions {
                    block_details: #block_details,
                    block_time: #block_time,
                    tx_sender: #tx_sender,
                    tx_function: #tx_function,
                },
            ),
            &[#(#fields),*],
            #indexes,
        ))
    }

    /// The row is made from the struct itself, so that neither it nor its fields are dead code.
    fn extract(&self, raw: &Ident, limits: &Ident) -> TokenStream {
        if !self.event.item.is_struct {
            return quote!(::core::unreachable!("the build has failed"));
        }
        let private = private();
        let row = &self.output.row;
        let [decoded, value, version] = ["decoded", "row", "version"].map(local);
        let versions = quote!(<Self as ::supra_indexer::ExtractEventData<#row>>::__VERSIONS);
        let find_version = (!self.event.also.is_empty())
            .then(|| quote!(let #version = #private::version_of(#raw, #versions)?;));
        let decode =
            copies::fill(self.event, |constructor| self.decode(constructor, raw, &version));
        let values = self.output.columns.iter().map(|column| {
            let ident = &column.ident;
            let from_cell = column.value("from_cell");
            match column.field.map(|field| &field.member) {
                Some(member) => quote!(#ident: #decoded.#member),
                None if column.name == EVENT_TYPE.name => {
                    quote!(#ident: ::core::convert::From::from(#versions[#version].event_type))
                }
                None => quote!(#ident: #from_cell(#private::built_in::#ident(#raw))?),
            }
        });
        quote! {
            #find_version
            let #decoded = #decode;
            let #value = #row { #(#values),* };
            #limits.check(&#value)?;
            ::core::result::Result::Ok(#value)
        }
    }

    /// An expression that decodes the struct `this` from the event `raw`, which is of the one at `version` if it has several.
    fn decode(&self, this: &TokenStream, raw: &Ident, version: &Ident) -> TokenStream {
        let private = private();
        let input = local("input");
        let fields = self.event.on_chain_fields();
        let has_versions = !self.versions.is_empty();
        match self.event.chain.spec().encoding {
            Encoding::Json if self.event.subject.is_function() => {
                shapes::decode_in_order(&quote!(#private::payload(#raw)?), fields, &quote!())
            }
            Encoding::Json => {
                let finder = if has_versions { quote!(fields_or_null) } else { quote!(fields) };
                shapes::decode(&quote!(#private::payload(#raw)?.#finder), this, fields)
            }
            Encoding::Binary(format) => {
                let format = shapes::variant(format);
                let read = match has_versions {
                    true => versions::read(this, &input, version, self.versions, &fields),
                    false => {
                        let data = self
                            .event
                            .data_fields()
                            .into_iter()
                            .map(|field| shapes::read_field(&input, field));
                        let accounts =
                            fields.into_iter().filter_map(|field| take_account(raw, field));
                        let values = data.chain(accounts);
                        quote!(#this { #(#values),* })
                    }
                };
                quote!(#private::read_bytes(#raw, #private::BinaryFormat::#format, |#input| ::core::result::Result::Ok(#read))?)
            }
        }
    }
}

/// `member: value`, if `field` is an account of the instruction `raw`.
fn take_account(raw: &Ident, field: &Field) -> Option<TokenStream> {
    let Account { position, name } = field.account.as_ref()?;
    let Field { member, ty, is_trailing, .. } = field;
    let account = quote_spanned!(ty.span()=> ::supra_indexer::__private::account::<#ty>);
    Some(quote!(#member: #account(#raw, #name, #position, #is_trailing)?))
}
