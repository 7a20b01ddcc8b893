//! Shapes as tokens, and the code that decodes fields, which events and nested types share.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use supra_indexer_model::shape::{Members, Shape};
use supra_indexer_model::syntax::Field;
use syn::spanned::Spanned;

pub(crate) fn private() -> TokenStream {
    quote!(::supra_indexer::__private)
}

/// A variable that none of the user's names can shadow or capture.
pub(crate) fn local(name: &str) -> Ident {
    format_ident!("__{name}", span = Span::mixed_site())
}

/// The name of an enum's variant that has no fields.
pub(crate) fn variant(value: impl std::fmt::Debug) -> Ident {
    format_ident!("{}", format!("{value:?}"))
}

/// A constant `&'static Shape` equal to `shape`.
pub(crate) fn constant(shape: &Shape) -> TokenStream {
    let private = private();
    let members = |members: &Members| {
        self::members(
            members.get().iter().map(|member| (&*member.name, constant(member.shape.get()))),
        )
    };
    let (variant, content) = match shape {
        Shape::Json => return quote!(&#private::Shape::Json),
        Shape::Unknown => return quote!(&#private::Shape::Unknown),
        Shape::Scalar(scalar) => {
            let scalar = variant(scalar);
            (quote!(Scalar), quote!(#private::Scalar::#scalar))
        }
        Shape::Option(inner) | Shape::Vector(inner) => {
            let inner = constant(inner.get());
            (
                if shape.is_optional() { quote!(Option) } else { quote!(Vector) },
                quote!(#private::Inner::Static(#inner)),
            )
        }
        Shape::Array(item, length) => {
            let item = constant(item.get());
            (quote!(Array), quote!(#private::Inner::Static(#item), #length))
        }
        Shape::Struct(fields) => (quote!(Struct), members(fields)),
        Shape::Enum(variants) => (quote!(Enum), members(variants)),
    };
    quote!(&#private::Shape::#variant(#content))
}

/// A constant `Members`, from each member's name and its constant shape.
pub(crate) fn members<'a>(members: impl Iterator<Item = (&'a str, TokenStream)>) -> TokenStream {
    let private = private();
    let members =
        members.map(|(name, shape)| quote!(#private::Member::new(#name, const { #shape })));
    quote!(#private::Members::Static(&[#(#members),*]))
}

/// An item of the field's `FieldValue` implementation.
///
/// Every use has the span of the field's type and nothing else, so that the compiler reports a
/// type without the trait once, on that field.
pub(crate) fn field_value(field: &Field, item: &str) -> TokenStream {
    let ty = &field.ty;
    let span = field.ty.span();
    let item = Ident::new(item, span);
    if field.is_supported {
        quote_spanned!(span=> <#ty as ::supra_indexer::__private::FieldValue>::#item)
    } else {
        quote!(<::supra_indexer::__private::Refused<#ty>>::#item)
    }
}

/// A block that decodes an object into `constructor { fields }`, with `?` on a failure. `find` is that
/// object's method which finds fields by their names.
pub(crate) fn decode<'a>(
    find: &TokenStream,
    constructor: &TokenStream,
    fields: impl IntoIterator<Item = &'a Field>,
) -> TokenStream {
    decode_as(find, constructor, fields, |field| field.on_chain.text.clone(), &quote!())
}

/// Like [`decode`], for `Self` and the array `input`. `others` gives the members that are not in it.
pub(crate) fn decode_in_order<'a>(
    input: &TokenStream,
    fields: impl IntoIterator<Item = &'a Field>,
    others: &TokenStream,
) -> TokenStream {
    decode_as(
        &quote!(#input.in_order),
        &quote!(Self),
        fields,
        |field| field.rust_name().text,
        others,
    )
}

fn decode_as<'a>(
    find: &TokenStream,
    constructor: &TokenStream,
    fields: impl IntoIterator<Item = &'a Field>,
    name_of: fn(&Field) -> String,
    others: &TokenStream,
) -> TokenStream {
    let mut names = Vec::new();
    let mut slots = Vec::new();
    let mut values = Vec::new();
    for (position, field) in fields.into_iter().enumerate() {
        let member = &field.member;
        let slot = local(&position.to_string());
        let decode = field_value(field, "decode");
        names.push(name_of(field));
        values.push(quote!(#member: #slot.decode(#decode)?));
        slots.push(slot);
    }
    quote!({
        let [#(#slots),*] = #find([#(#names),*])?;
        #constructor { #others #(#values),* }
    })
}

/// An expression that reads `constructor { fields }` from the bytes `input`, with `?` on a failure.
pub(crate) fn read<'a>(
    input: &Ident,
    constructor: &TokenStream,
    fields: impl IntoIterator<Item = &'a Field>,
) -> TokenStream {
    let values = fields.into_iter().map(|field| read_field(input, field));
    quote!(#constructor { #(#values),* })
}

/// `member: value`, for the next field in the bytes `input`.
pub(crate) fn read_field(input: &Ident, field: &Field) -> TokenStream {
    let member = &field.member;
    let name = &field.on_chain.text;
    let read = field_value(field, "read");
    match field.is_trailing && field.apparent.as_ref().is_none_or(Shape::is_optional) {
        true if field.adds_option => quote!(#member: #input.trailing(#name)?),
        true => quote!(#member: ::core::option::Option::flatten(#input.trailing(#name)?)),
        false => quote!(#member: #input.field(#name, #read)?),
    }
}
