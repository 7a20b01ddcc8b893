//! Parts of JSON that may be absent.

use serde_json::Value;

/// The items of an array, or none.
pub(super) fn list(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a string, or the empty text.
pub(super) fn text(json: &Value) -> &str {
    json.as_str().unwrap_or_default()
}

/// A count or a position. Some writers of JSON spell `8` as `8.0` or as `"8"`.
pub(super) fn whole_number(json: &Value) -> Option<usize> {
    let spelling = if json.is_number() { json.to_string() } else { text(json).to_owned() };
    spelling.strip_suffix(".0").unwrap_or(&spelling).parse().ok()
}
