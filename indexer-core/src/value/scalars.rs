//! Booleans, numbers and strings as fields.

use std::borrow::Cow;
use std::str::FromStr;

use supra_indexer_model::shape::{Scalar, Shape};

use super::{Binary, Cell, FieldValue, Input, U256};
use crate::DecodeError;

impl FieldValue for bool {
    const SHAPE: &'static Shape = &Shape::Scalar(Scalar::Bool);

    fn decode(input: Input<'_>) -> Result<Self, DecodeError> {
        input.parse("true or false")
    }

    fn read(input: &mut Binary<'_>) -> Result<Self, DecodeError> {
        input.flag()
    }

    fn encode(&self, json: &mut String) {
        json.push_str(if *self { "true" } else { "false" });
    }

    fn to_cell(&self) -> Cell<'_> {
        Cell::Bool(*self)
    }

    fn from_cell(cell: Cell<'_>) -> Result<Self, DecodeError> {
        let Cell::Bool(value) = cell else { return Err(cell.unexpected()) };
        Ok(value)
    }
}

impl FieldValue for String {
    const SHAPE: &'static Shape = &Shape::Scalar(Scalar::String);

    fn decode(input: Input<'_>) -> Result<Self, DecodeError> {
        input.string().map(Cow::into_owned)
    }

    fn read(input: &mut Binary<'_>) -> Result<Self, DecodeError> {
        input.text()
    }

    fn encode(&self, json: &mut String) {
        json.push_str(&serde_json::Value::from(self.as_str()).to_string());
    }

    fn to_cell(&self) -> Cell<'_> {
        Cell::Text(self.into())
    }

    fn from_cell(cell: Cell<'_>) -> Result<Self, DecodeError> {
        let Cell::Text(text) = cell else { return Err(cell.unexpected()) };
        Ok(text.into_owned())
    }
}

/// Nodes quote the wide integers. Either form is taken for any width.
fn decode_number<T: FromStr>(input: Input<'_>, name: &str) -> Result<T, DecodeError> {
    input.text().trim_matches('"').parse().map_err(|_| input.expected(name))
}

macro_rules! integers {
    ($($ty:ident: $scalar:ident in $cell:ident, written $format:literal $({ $($more:tt)* })?;)*) => {$(
        impl FieldValue for $ty {
            const SHAPE: &'static Shape = &Shape::Scalar(Scalar::$scalar);

            fn decode(input: Input<'_>) -> Result<Self, DecodeError> {
                decode_number(input, stringify!($ty))
            }

            fn read(input: &mut Binary<'_>) -> Result<Self, DecodeError> {
                input.array().map(Self::from_le_bytes)
            }

            fn encode(&self, json: &mut String) {
                json.push_str(&format!($format, self));
            }

            fn to_cell(&self) -> Cell<'_> {
                Cell::$cell((*self).into())
            }

            fn from_cell(cell: Cell<'_>) -> Result<Self, DecodeError> {
                let Cell::$cell(value) = cell else { return Err(cell.unexpected()) };
                value.try_into().map_err(|_| cell.unexpected())
            }

            $($($more)*)?
        }
    )*};
}

// In JSON, integers past 32 bits are strings, since many readers would round them.
integers! {
    i8: I8 in SmallInt, written "{}";
    i16: I16 in SmallInt, written "{}";
    i32: I32 in Integer, written "{}";
    i64: I64 in BigInt, written "\"{}\"";
    i128: I128 in Int, written "\"{}\"";
    u16: U16 in Integer, written "{}";
    u32: U32 in BigInt, written "{}";
    u64: U64 in Uint, written "\"{}\"";
    u128: U128 in Uint, written "\"{}\"";
    U256: U256 in Uint, written "\"{}\"";
    u8: U8 in SmallInt, written "{}" {
        fn decode_many(input: Input<'_>) -> Result<Vec<u8>, DecodeError> {
            let bytes = input.string().ok().and_then(|text| hex::decode(text.strip_prefix("0x")?).ok());
            bytes.ok_or_else(|| input.expected("bytes in hex"))
        }

        fn read_many(input: &mut Binary<'_>, count: usize) -> Result<Vec<u8>, DecodeError> {
            input.take(count).map(<[u8]>::to_vec)
        }

        fn encode_many(bytes: &[u8], json: &mut String) {
            json.extend(["\"0x", &hex::encode(bytes), "\""]);
        }

        fn many_to_cell(bytes: &[u8]) -> Cell<'_> {
            Cell::Bytes(bytes.into())
        }

        fn many_from_cell(cell: Cell<'_>) -> Result<Vec<u8>, DecodeError> {
            let Cell::Bytes(bytes) = cell else { return Err(cell.unexpected()) };
            Ok(bytes.into_owned())
        }
    };
}

/// SQLite would store NaN as NULL, and JSON has no infinity.
pub(super) fn finite<T: Copy + Into<f64>>(value: T) -> Result<T, DecodeError> {
    let wide: f64 = value.into();
    let refusal = || DecodeError::new(format_args!("expected a finite number, found {wide}"));
    wide.is_finite().then_some(value).ok_or_else(refusal)
}

macro_rules! floats {
    ($($ty:ident: $scalar:ident),*) => {$(
        impl FieldValue for $ty {
            const SHAPE: &'static Shape = &Shape::Scalar(Scalar::$scalar);

            fn decode(input: Input<'_>) -> Result<Self, DecodeError> {
                finite(decode_number(input, stringify!($ty))?)
            }

            fn read(input: &mut Binary<'_>) -> Result<Self, DecodeError> {
                finite(Self::from_le_bytes(input.array()?))
            }

            fn encode(&self, json: &mut String) {
                // Adding zero turns -0 into 0, as `jsonb` would.
                json.push_str(&(self + 0.0).to_string());
            }

            fn to_cell(&self) -> Cell<'_> {
                Cell::Float((*self).into())
            }

            fn from_cell(cell: Cell<'_>) -> Result<Self, DecodeError> {
                let Cell::Float(value) = cell else { return Err(cell.unexpected()) };
                Ok(value as Self)
            }
        }
    )*};
}

floats!(f32: F32, f64: F64);
