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
