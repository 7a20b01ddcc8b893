//! Values that a program has made, and no decoder has checked, on their way to a column.
//!
//! A row in a cache must equal the same row read back, from either database. So what one of them
//! would refuse or change is refused or changed here.

use serde_json::{Number, Value};
use supra_indexer_model::shape::{Scalar, Shape};

use super::scalars::finite;
use super::{Cell, FieldValue};
use crate::DecodeError;

/// What an allocator adds to each allocation, roughly.
const ALLOCATION_BYTES: usize = 16;
/// A nested value takes about this many bytes of memory for each byte of its JSON.
const BYTES_PER_JSON_BYTE: usize = 4;
/// What each object in a [`Json`](crate::Json) takes beside that, for the first node of its map.
const BYTES_PER_JSON_OBJECT: usize = 640;

pub(super) fn normalize<T: FieldValue>(value: &mut T) -> Result<usize, DecodeError> {
    if is_always_stored_as_it_is(T::SHAPE) {
        return Ok(0);
    }
    let cell = value.to_cell();
    let mut bytes = heap_bytes_of_cell(&cell);
    let stored = match cell {
        Cell::Text(text) if text.contains('\0') => return Err(holds_nul()),
        Cell::Json(json) if json.replace(r"\\", "").contains(r"\u0000") => return Err(holds_nul()),
        Cell::Json(json) if T::SHAPE.holds_json() => {
            bytes += json.matches('{').count() * BYTES_PER_JSON_OBJECT;
            let mut parsed = serde_json::from_str(&json)?;
            normalize_numbers(&mut parsed);
            Cell::Json(parsed.to_string())
        }
        Cell::Json(json) => Cell::Json(json),
        // Adding zero turns -0 into 0, as SQLite would.
        Cell::Float(number) => Cell::Float(finite(number)? + 0.0),
        _ => return Ok(bytes),
    };
    *value = T::from_cell(stored)?;
    Ok(bytes)
}

/// Postgres gives back `1e16` in plain digits, which are then an integer, and `-0.0` without its sign.
fn normalize_numbers(json: &mut Value) {
    /// A smaller float is written with a point, which Postgres keeps.
    const LEAST_WITH_EXPONENT: f64 = 1e16;

    match json {
        Value::Array(items) => items.iter_mut().for_each(normalize_numbers),
        Value::Object(fields) => fields.values_mut().for_each(normalize_numbers),
        Value::Number(number) if number.is_f64() => {
            let float = number.as_f64().unwrap_or_default() + 0.0;
            let digits = (float.abs() >= LEAST_WITH_EXPONENT).then(|| float.to_string());
            let integer = digits.and_then(|digits| Number::from_i128(digits.parse().ok()?));
            *json = integer.map_or(float.into(), Value::Number);
        }
        _ => {}
    }
}

/// Roughly the bytes that `value` has on the heap.
pub(crate) fn heap_bytes<T: FieldValue>(value: &T) -> usize {
    if is_always_stored_as_it_is(T::SHAPE) { 0 } else { heap_bytes_of_cell(&value.to_cell()) }
}

/// Such a value need not even be made a cell, which for an address is slow.
const fn is_always_stored_as_it_is(shape: &Shape) -> bool {
    match shape.required() {
        Shape::Scalar(Scalar::String | Scalar::F32 | Scalar::F64) => false,
        Shape::Scalar(_) => true,
        _ => false,
    }
}

fn heap_bytes_of_cell(cell: &Cell<'_>) -> usize {
    match cell {
        Cell::Json(json) => json.len() * BYTES_PER_JSON_BYTE,
        Cell::Text(_) | Cell::Bytes(_) => ALLOCATION_BYTES + cell.variable_bytes(),
        _ => 0,
    }
}

fn holds_nul() -> DecodeError {
    DecodeError::new("expected text without the character NUL, which Postgres cannot hold")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_database_would_refuse_or_change_is_found() {
        for mut number in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            assert!(normalize(&mut vec![number]).is_err());
            assert!(normalize(&mut Some(number as f32)).is_err());
            assert!(normalize(&mut number).is_err());
        }
        assert!(normalize(&mut "a\0".to_owned()).is_err());
        assert!(normalize(&mut vec!["\\\0".to_owned()]).is_err());
        assert!(normalize(&mut vec![r"\u0000".to_owned()]).is_ok());
        assert!(normalize(&mut vec![0_u8]).is_ok());

        let mut zeros = (-0.0_f64, vec![-0.0_f64]);
        normalize(&mut zeros.0).and(normalize(&mut zeros.1)).unwrap();
        assert!(zeros.0.is_sign_positive() && zeros.1[0].is_sign_positive());
    }

    #[test]
    fn json_gets_the_numbers_that_postgres_would_give_back() {
        let mut json = crate::Json(serde_json::json!({ "a": [1e16, -0.0, 1e15, 1e30, 2] }));
        assert!(normalize(&mut json).unwrap() > BYTES_PER_JSON_OBJECT);
        let numbers = &json.0["a"];
        assert_eq!(numbers[0].as_u64(), Some(10_000_000_000_000_000));
        assert_eq!(numbers[1].to_string(), "0.0");
        assert!(numbers[2].is_f64() && numbers[3].is_f64() && numbers[4].is_u64());
    }

    #[test]
    fn the_size_grows_with_the_value() {
        let size = |length| normalize(&mut Some("x".repeat(length))).unwrap();
        assert_eq!(size(1_010) - size(10), 1_000);
        assert!(normalize(&mut vec![7_u64; 1_000]).unwrap() >= 8_000);
    }
}
