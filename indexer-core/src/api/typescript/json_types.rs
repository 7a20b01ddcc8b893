//! The TypeScript type of a column that holds a list, a struct or an enum.

use serde_json::Value;
use supra_indexer_model::shape::{Members, Scalar, Shape};

/// The type of the JSON that is stored for `shape`. Names are written as JSON, so none can be taken for code.
pub(super) fn type_of(shape: &Shape) -> String {
    match shape {
        Shape::Scalar(scalar) => type_of_scalar(*scalar).to_owned(),
        Shape::Option(inner) if inner.get().is_optional() => {
            format!("readonly [{}] | null", type_of(inner.get()))
        }
        Shape::Option(inner) => format!("{} | null", type_of(inner.get())),
        Shape::Vector(item) | Shape::Array(item, _) => match item.get() {
            Shape::Scalar(Scalar::U8) => "string".to_owned(),
            item => format!("ReadonlyArray<{}>", type_of(item)),
        },
        Shape::Struct(fields) => format!("{{{} }}", properties(fields)),
        Shape::Enum(variants) if variants.get().is_empty() => "never".to_owned(),
        Shape::Enum(variants) => {
            let variants = variants.get().iter().map(|variant| {
                let tag = format!("{{ __variant__: {} }}", Value::from(&*variant.name));
                format!("({tag} & {})", type_of(variant.shape.get()))
            });
            Vec::from_iter(variants).join(" | ")
        }
        Shape::Json | Shape::Unknown => "Json".to_owned(),
    }
}

fn properties(fields: &Members) -> String {
    let properties = fields.get().iter().map(|field| {
        // A row that was stored before the struct gained an `Option` lacks it.
        let mark = if field.shape.get().is_optional() { "?" } else { "" };
        format!(" {}{mark}: {};", Value::from(&*field.name), type_of(field.shape.get()))
    });
    properties.collect()
}

fn type_of_scalar(scalar: Scalar) -> &'static str {
    use Scalar::*;
    match scalar {
        Bool => "boolean",
        U8 | U16 | U32 | I8 | I16 | I32 | F32 | F64 => "number",
        U64 | U128 | U256 | I64 | I128 | Address | Pubkey | String | Timestamp => "string",
    }
}
