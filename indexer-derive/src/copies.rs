//! The code that fills the fields with `copy`, once the others are decoded.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use supra_indexer_model::syntax::{EventStruct, Field};

use crate::shapes::local;

/// An expression that gives `Self`. `decode` gets the name of a struct with just the on-chain fields, and
/// returns an expression that decodes it.
pub(crate) fn fill(
    event: &EventStruct,
    decode: impl FnOnce(&TokenStream) -> TokenStream,
) -> TokenStream {
    let originals = event.on_chain_fields();
    if originals.len() == event.item.fields.len() {
        return decode(&quote!(Self));
    }
    let [on_chain, decoded] = ["OnChain", "on_chain"].map(local);
    let decode = decode(&quote!(#on_chain));
    let members = Vec::from_iter(originals.iter().map(|field| &field.member));
    let types = originals.iter().map(|field| &field.ty);
    let copies = event.item.fields.iter().filter_map(|field| {
        let Field { member, copy_of, on_chain: name, .. } = &field.field;
        let path = copy_of.as_ref()?;
        // The outermost field may be unknown, which has been reported.
        if !members.contains(&&path[0]) {
            return Some(quote!(#member: ::core::unreachable!("the build has failed")));
        }
        // `From` lets a copy that is added later be an `Option`, so that the stored rows stay.
        let original =
            quote_spanned!(name.span=> ::core::clone::Clone::clone(&#decoded #(.#path)*));
        Some(quote_spanned!(name.span=> #member: ::core::convert::From::from(#original)))
    });
    quote!({
        struct #on_chain { #(#members: #types),* }
        let #decoded = #decode;
        #[allow(clippy::useless_conversion, unreachable_code)]
        Self { #(#copies,)* #(#members: #decoded.#members),* }
    })
}
