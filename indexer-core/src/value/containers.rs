//! Options, vectors and arrays as fields.

use supra_indexer_model::shape::{Inner, Shape};

use super::{Binary, Cell, FieldValue, Input, json_cell};
use crate::DecodeError;

/// `null` cannot tell `None` from `Some(None)`, so an option within an option is stored as `[inner]`.
#[diagnostic::do_not_recommend]
impl<T: FieldValue> FieldValue for Option<T> {
    const SHAPE: &'static Shape = &Shape::Option(Inner::Static(T::SHAPE));

    fn decode(input: Input<'_>) -> Result<Self, DecodeError> {
        if input.text() == "null" {
            return Ok(None);
        }
        // Move's option is a vector of at most one item. Anything else is a plain `T`.
        let vector = match input.is_stored() {
            true => T::SHAPE.is_optional().then_some(input),
            false => input.unwrap("vec"),
        };
        let Some(vector) = vector else { return T::decode(input).map(Some) };
        let mut items = T::decode_many(vector)?;
        if items.len() > 1 { Err(input.expected("an option")) } else { Ok(items.pop()) }
    }

    fn read(input: &mut Binary<'_>) -> Result<Self, DecodeError> {
        input.flag()?.then(|| T::read(input)).transpose()
    }

    fn encode(&self, json: &mut String) {
        match self {
            Some(_) if T::SHAPE.is_optional() => T::encode_many(self.as_slice(), json),
            Some(value) => value.encode(json),
            None => json.push_str("null"),
        }
    }

    fn to_cell(&self) -> Cell<'_> {
        match self {
            Some(_) if T::SHAPE.is_optional() => json_cell(|json| self.encode(json)),
            Some(value) => value.to_cell(),
            None => Cell::Null,
        }
    }

    fn from_cell(cell: Cell<'_>) -> Result<Self, DecodeError> {
        match cell {
            Cell::Null => Ok(None),
            _ if T::SHAPE.is_optional() => Self::decode(Input::stored(&cell)?),
            _ => T::from_cell(cell).map(Some),
        }
    }
}

#[diagnostic::do_not_recommend]
impl<T: FieldValue> FieldValue for Vec<T> {
    const SHAPE: &'static Shape = &Shape::Vector(Inner::Static(T::SHAPE));

    fn decode(input: Input<'_>) -> Result<Self, DecodeError> {
        T::decode_many(input)
    }

    fn read(input: &mut Binary<'_>) -> Result<Self, DecodeError> {
        let count = input.length()?;
        T::read_many(input, count)
    }

    fn encode(&self, json: &mut String) {
        T::encode_many(self, json);
    }

    fn to_cell(&self) -> Cell<'_> {
        T::many_to_cell(self)
    }

    fn from_cell(cell: Cell<'_>) -> Result<Self, DecodeError> {
        T::many_from_cell(cell)
    }
}

#[diagnostic::do_not_recommend]
impl<T: FieldValue, const N: usize> FieldValue for [T; N] {
    const SHAPE: &'static Shape = &Shape::Array(Inner::Static(T::SHAPE), N);

    fn decode(input: Input<'_>) -> Result<Self, DecodeError> {
        exactly(T::decode_many(input)?)
    }

    fn read(input: &mut Binary<'_>) -> Result<Self, DecodeError> {
        let count = input.array_length(N)?;
        exactly(T::read_many(input, count)?)
    }

    fn encode(&self, json: &mut String) {
        T::encode_many(self, json);
    }

    fn to_cell(&self) -> Cell<'_> {
        T::many_to_cell(self)
    }

    fn from_cell(cell: Cell<'_>) -> Result<Self, DecodeError> {
        exactly(T::many_from_cell(cell)?)
    }
}

fn exactly<T, const N: usize>(items: Vec<T>) -> Result<[T; N], DecodeError> {
    let found = items.len();
    items
        .try_into()
        .map_err(|_| DecodeError::new(format_args!("expected {N} items, found {found}")))
}
