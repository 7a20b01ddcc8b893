//! What a `SupraView` has beside an entity: its function, and the decoder of its results.

use proc_macro2::TokenStream;
use quote::quote;
use supra_indexer_model::syntax::View;

use super::Traits;
use crate::shapes::{self, local, private};

pub(super) fn expand(traits: &Traits<'_>, view: &View) -> TokenStream {
    let private = private();
    let name = &traits.entity.item.ident;
    let [key, results] = ["key", "results"].map(local);
    let function =
        view.function.as_ref().map(|(function, _)| function.to_string()).unwrap_or_default();
    let is_type_argument = &view.is_type_argument;
    let refresh = match view.refresh {
        Some(seconds) => quote!(::core::option::Option::Some(#seconds)),
        None => quote!(::core::option::Option::None),
    };
    let decode = if traits.is_valid {
        let key_pattern = traits.key_pattern();
        let key_fields = traits.key_parts().map(|(member, part)| quote!(#member: #part,)).collect();
        let values = traits.entity.value_fields().map(|(field, _)| field);
        let row = shapes::decode_in_order(&quote!(#results), values, &key_fields);
        quote!({ let #key_pattern = #key; #row })
    } else {
        quote!(#private::refused())
    };
    quote! {
        #[automatically_derived]
        impl #private::FromResults for #name {
            fn from_results(
                #key: Self::Key,
                #results: #private::Input<'_>,
            ) -> ::core::result::Result<Self, ::supra_indexer::DecodeError> {
                ::core::result::Result::Ok(#decode)
            }
        }

        #[automatically_derived]
        impl ::supra_indexer::LookupTable for #name {
            fn method() -> #private::Method {
                #private::Method::of_view::<Self>(#function, &[#(#is_type_argument),*], #refresh)
            }
        }
    }
}
