//! Any value, kept as JSON.

use serde::{Deserialize, Serialize};
use supra_indexer_model::shape::Shape;

use super::{Binary, FieldValue, Input};
use crate::DecodeError;

/// A value of any Move type, in the JSON that the node sent.
///
/// Use it for a field whose type you do not want to declare. Nothing in it is converted, so its
/// addresses keep their short form and its options stay `{"vec": […]}`.
#[derive(
    Clone,
    Debug,
    Default,
    PartialEq,
    Eq,
    Deserialize,
    Serialize,
    diesel::AsExpression,
    diesel::FromSqlRow,
)]
#[diesel(sql_type = crate::sql::JsonValue)]
#[serde(transparent)]
pub struct Json(pub serde_json::Value);

impl FieldValue for Json {
    const SHAPE: &'static Shape = &Shape::Json;

    fn decode(input: Input<'_>) -> Result<Self, DecodeError> {
        Ok(serde_json::from_str(input.text())?)
    }

    fn read(_: &mut Binary<'_>) -> Result<Self, DecodeError> {
        Err(DecodeError::new("bytes cannot be read as `Json`"))
    }

    fn encode(&self, json: &mut String) {
        json.push_str(&self.0.to_string());
    }
}
