//! The JSON schemas of values and rows.

use serde_json::{Map, Value, json};

use crate::db::column::{ClientColumn, Kind};

/// An object with these `columns`, all of them required.
pub(super) fn row<'a>(columns: impl IntoIterator<Item = &'a ClientColumn>) -> Value {
    object(columns.into_iter().map(|column| {
        let schema = schema_of(column.kind);
        // The schema of JSON allows null already.
        let needs_null = column.nullable && column.kind != Kind::Json;
        (column.name.as_str(), if needs_null { or_null(schema) } else { schema })
    }))
}

/// `object`, with none of its properties required.
pub(super) fn partial(mut object: Value) -> Value {
    object["required"] = json!([]);
    object
}

pub(super) fn page(row: &Value) -> Value {
    let page = object([("data", array(row)), ("next", or_null(plain("string")))]);
    with_table_notes(page)
}

/// `object`, with the members that say what a table lacks.
pub(super) fn with_table_notes(object: Value) -> Value {
    let object = with_optional(object, "pruned_through", plain("integer"));
    with_optional(object, "pending_indexes", array(&plain("string")))
}

pub(super) fn schema_of(kind: Kind) -> Value {
    let text = |pattern| json!({ "type": "string", "pattern": pattern });
    match kind {
        Kind::Boolean => plain("boolean"),
        Kind::Integer => json!({ "type": "integer", "format": "int64" }),
        Kind::Number => json!({ "type": "number", "format": "double" }),
        Kind::BigInteger => text("^-?[0-9]+$"),
        Kind::Decimal => json!({ "type": "string", "format": "decimal" }),
        Kind::Address => text("^0x[0-9a-f]{64}$"),
        Kind::Pubkey => text("^[1-9A-HJ-NP-Za-km-z]{32,44}$"),
        Kind::String => plain("string"),
        Kind::Bytes => text("^0x([0-9a-f]{2})*$"),
        Kind::Time => json!({ "type": "string", "format": "date-time", "description": "In UTC" }),
        Kind::Json => json!({}),
    }
}

pub(super) fn plain(ty: &str) -> Value {
    json!({ "type": ty })
}

pub(super) fn array(item: &Value) -> Value {
    json!({ "type": "array", "items": item })
}

pub(super) fn or_null(schema: Value) -> Value {
    json!({ "anyOf": [schema, plain("null")] })
}

pub(super) fn object<'a>(properties: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let properties: Map<_, _> =
        properties.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect();
    json!({ "type": "object", "required": Value::from_iter(properties.keys().cloned()), "properties": properties })
}

/// Adds a property that `object` need not have.
pub(super) fn with_optional(mut object: Value, name: &str, schema: Value) -> Value {
    object["properties"][name] = schema;
    object
}
