//! The options of a struct that derives `SupraView`.

use proc_macro2::Span;
use syn::spanned::Spanned;

use super::attributes::Options;
use super::event::parse_type;
use super::rollup::parse_period;
use super::{Errors, TableStruct};
use crate::move_type::{MoveType, StructType};
use crate::shape::{Scalar, Shape};

/// A view function, and how the key of a row becomes a call of it.
pub struct View {
    /// The function, and where it is written. It has a `_` for each type argument that the key gives.
    pub function: Option<(StructType, Span)>,
    /// For each field of the key, whether it is a type argument or else an argument.
    pub is_type_argument: Vec<bool>,
    /// The seconds after which an answer is asked for again.
    pub refresh: Option<u32>,
}

impl View {
    pub(super) fn read(
        item: &TableStruct,
        options: &Options,
        options_of_fields: &[Options],
        errors: &mut Errors,
    ) -> Self {
        let mut is_type_argument = Vec::new();
        for (field, options) in item.fields.iter().zip(options_of_fields) {
            let shape = field.field.written_shape();
            let is_text = shape.is_none_or(|shape| *shape == Shape::Scalar(Scalar::String));
            match (options.arg, options.type_arg) {
                (None, None) => continue,
                (Some(_), Some(span)) => {
                    errors
                        .add(span, "a field cannot be both `arg` and `type_arg`\nhelp: remove one");
                }
                (None, Some(_)) if !is_text => errors.add(
                    field.field.ty.span(),
                    "a type argument is the name of a type\nhelp: make this a `String`",
                ),
                _ => {}
            }
            is_type_argument.push(options.type_arg.is_some());
        }
        if options.event.is_none() && !options.incomplete {
            let help = "add `#[supra(view = \"0x1::module::function\")]`";
            errors.add(item.ident.span(), format!("which view is this?\nhelp: {help}"));
        }

        let type_fields = is_type_argument.iter().filter(|is_type| **is_type).count();
        let written = options.event.as_ref().and_then(|view| errors.take(parse_type(view, "view")));
        Self {
            function: written.and_then(|written| errors.take(with_wildcards(written, type_fields))),
            is_type_argument,
            refresh: options.refresh.as_ref().and_then(|period| errors.take(parse_period(period))),
        }
    }
}

/// Gives a function that is written without type arguments a `_` for each of the `type_fields`.
fn with_wildcards(
    (mut function, span): (StructType, Span),
    type_fields: usize,
) -> syn::Result<(StructType, Span)> {
    if function.arguments.is_empty() {
        function.arguments = vec![MoveType::Any; type_fields];
    }
    let mut given = function.clone();
    given.arguments.retain(|argument| *argument != MoveType::Any);
    let wildcards = function.arguments.len() - given.arguments.len();
    if wildcards != type_fields || given.has_wildcard() {
        let message = "each `_` here needs a field with `type_arg`, which gives a whole type argument\n\
                       help: add or remove such a field, or write the type in full";
        return Err(syn::Error::new(span, message));
    }
    Ok((function, span))
}
