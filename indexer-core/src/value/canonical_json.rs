//! One spelling for all JSON that Postgres holds to be equal.

use serde_json::{Number, Value};

/// `json` with its keys in order, and `1.0` as `1`. It is absent if that is no JSON.
pub(crate) fn canonical_json(json: &str) -> Option<String> {
    let mut value: Value = serde_json::from_str(json).ok()?;
    value.sort_all_objects();
    drop_zero_fractions(&mut value);
    Some(value.to_string())
}

fn drop_zero_fractions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
        Value::Object(members) => members.values_mut().for_each(drop_zero_fractions),
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().filter(|float| float.fract() == 0.0);
            if let Some(integer) = whole.and_then(|float| Number::from_i128(float as i128)) {
                *number = integer;
            }
        }
        _ => {}
    }
}
