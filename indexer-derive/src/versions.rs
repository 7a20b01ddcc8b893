//! An event in several versions: which fields each has, and the code that reads each.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use supra_indexer_model::move_type::StructType;
use supra_indexer_model::syntax::Field;

use crate::shapes::{field_value, local, private};

/// What the build knows of one version.
pub(crate) struct Version {
    pub event_type: StructType,
    /// On Solana, the bytes that begin it, if they are not Anchor's default.
    pub discriminator: Option<Vec<u8>>,
    /// The fields that it may have. As bytes, they come in this order.
    pub fields: Vec<VersionField>,
}

#[derive(Clone, Copy)]
pub(crate) struct VersionField {
    /// Its position in the struct.
    pub position: usize,
    /// Whether the struct has an `Option` around the type that the chain has.
    pub adds_option: bool,
    /// Whether an event of this version may lack it.
    pub may_be_absent: bool,
}

/// The list of `versions` for the library, which subscribes to each and checks it against the node.
pub(crate) fn describe(versions: &[Version], fields: &[&Field]) -> TokenStream {
    let private = private();
    let versions = versions.iter().map(|Version { event_type, discriminator, fields: of_version }| {
        let event_type = event_type.to_string();
        let discriminator = match discriminator {
            Some(bytes) => quote!(::core::option::Option::Some(&[#(#bytes),*])),
            None => quote!(::core::option::Option::None),
        };
        let fields = of_version.iter().map(|&VersionField { position, adds_option, may_be_absent }| {
            let name = &fields[position].on_chain.text;
            quote!(#private::VersionField { name: #name, adds_option: #adds_option, may_be_absent: #may_be_absent })
        });
        quote!(#private::Version { event_type: #event_type, discriminator: #discriminator, fields: &[#(#fields),*] })
    });
    quote!(const __VERSIONS: &'static [#private::Version] = &[#(#versions),*];)
}

/// An expression that reads the struct `this` from the bytes `input`, as the one of `versions` at the position `version`.
pub(crate) fn read(
    this: &TokenStream,
    input: &Ident,
    version: &Ident,
    versions: &[Version],
    fields: &[&Field],
) -> TokenStream {
    let arms = versions.iter().enumerate().map(|(position, layout)| {
        let read = read_version(this, input, layout, fields);
        match position + 1 == versions.len() {
            true => quote!(_ => #read),
            false => quote!(#position => #read),
        }
    });
    quote!(match #version { #(#arms),* })
}

fn read_version(
    this: &TokenStream,
    input: &Ident,
    version: &Version,
    fields: &[&Field],
) -> TokenStream {
    let variable = |position: usize| local(&position.to_string());
    let reads =
        version.fields.iter().map(|&VersionField { position, adds_option, may_be_absent }| {
            let field = fields[position];
            let name = &field.on_chain.text;
            let read = field_value(field, "read");
            let value = match (may_be_absent, adds_option) {
                (true, true) => quote!(#input.trailing(#name)?),
                (true, false) => quote!(::core::option::Option::flatten(#input.trailing(#name)?)),
                (false, true) => quote!(#input.some(#name)?),
                (false, false) => quote!(#input.field(#name, #read)?),
            };
            let variable = variable(position);
            quote!(let #variable = #value;)
        });
    let values = fields.iter().enumerate().map(|(position, Field { member, .. })| {
        let variable = variable(position);
        match version.fields.iter().any(|field| field.position == position) {
            true => quote!(#member: #variable),
            false => quote!(#member: ::core::option::Option::None),
        }
    });
    quote!({ #(#reads)* #this { #(#values),* } })
}
