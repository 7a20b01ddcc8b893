//! `#[derive(MoveStruct)]`.

use proc_macro2::TokenStream;
use quote::quote;
use supra_indexer_model::syntax::{Errors, Field, NestedType, Variant};
use syn::{DeriveInput, parse_quote};

use crate::shapes::{self, field_value, local, private};

pub(crate) fn expand(input: &DeriveInput, errors: &mut Errors) -> TokenStream {
    let private = private();
    let source = local("input");
    let json = local("json");
    let (shape, decode, read, encode) = match NestedType::read(input, errors) {
        NestedType::Struct(fields) => {
            let decode = shapes::decode(&quote!(#source.fields), &quote!(Self), &fields);
            let read = shapes::read(&source, &quote!(Self), &fields);
            (struct_shape(&fields), decode, read, encode_arm(&quote!(Self), None, &fields))
        }
        NestedType::Enum(variants) => {
            let members = shapes::members(
                variants.iter().map(|v| (&*v.on_chain.text, struct_shape(&v.fields))),
            );
            let encode = variants.iter().map(|Variant { ident, on_chain, fields }| {
                encode_arm(&quote!(Self::#ident), Some(&on_chain.text), fields)
            });
            (
                quote!(&#private::Shape::Enum(#members)),
                decode_enum(&variants),
                read_enum(&variants),
                encode.collect(),
            )
        }
    };

    let mut generics = input.generics.clone();
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#private::FieldValue));
    }
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let name = &input.ident;
    quote! {
        #[automatically_derived]
        impl #impl_generics #private::FieldValue for #name #type_generics #where_clause {
            const SHAPE: &'static #private::Shape = #shape;

            fn decode(#source: #private::Input<'_>) -> ::core::result::Result<Self, ::supra_indexer::DecodeError> {
                ::core::result::Result::Ok(#decode)
            }

            fn read(#source: &mut #private::Binary<'_>) -> ::core::result::Result<Self, ::supra_indexer::DecodeError> {
                ::core::result::Result::Ok(#read)
            }

            fn encode(&self, #json: &mut ::std::string::String) {
                match *self { #encode }
            }
        }
    }
}

fn struct_shape(fields: &[Field]) -> TokenStream {
    let private = private();
    let members = shapes::members(
        fields.iter().map(|field| (&*field.on_chain.text, field_value(field, "SHAPE"))),
    );
    quote!(&#private::Shape::Struct(#members))
}

fn decode_enum(variants: &[Variant]) -> TokenStream {
    let source = local("input");
    let arms = variants.iter().map(|Variant { ident, on_chain, fields }| {
        let name = &on_chain.text;
        let decode = shapes::decode(&quote!(#source.fields), &quote!(Self::#ident), fields);
        quote!(#name => #decode,)
    });
    quote! {
        match &*#source.variant()? {
            #(#arms)*
            _ => return ::core::result::Result::Err(#source.expected("a known variant")),
        }
    }
}

fn read_enum(variants: &[Variant]) -> TokenStream {
    let source = local("input");
    let other = local("other");
    let arms = variants.iter().enumerate().map(|(index, Variant { ident, fields, .. })| {
        let read = shapes::read(&source, &quote!(Self::#ident), fields);
        quote!(#index => #read,)
    });
    quote! {
        match #source.variant()? {
            #(#arms)*
            #other => return ::core::result::Result::Err(#source.unknown_variant(#other)),
        }
    }
}

/// A match arm that writes the struct or the variant at `path` as an object.
fn encode_arm(path: &TokenStream, variant: Option<&str>, fields: &[Field]) -> TokenStream {
    let private = private();
    let json = local("json");
    let object = local("object");
    let variant = match variant {
        Some(name) => quote!(::core::option::Option::Some(#name)),
        None => quote!(::core::option::Option::None),
    };
    let members = fields.iter().map(|field| &field.member);
    let values: Vec<_> = (0..fields.len()).map(|position| local(&position.to_string())).collect();
    let names = fields.iter().map(|field| &field.on_chain.text);
    let encoders = fields.iter().map(|field| field_value(field, "encode"));
    quote! {
        #path { #(#members: ref #values),* } => {
            let #object = &mut #private::ObjectWriter::new(#json, #variant);
            #(#encoders(#values, #object.key(#names));)*
            #object.finish();
        }
    }
}
