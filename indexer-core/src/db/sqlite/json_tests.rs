//! Postgres's tests on `jsonb`, for SQLite. Each gives NULL for NULL.
//!
//! | Name | In Postgres |
//! |---|---|
//! | `__contains(a, b)` | `a @> b` |
//! | `__is_contained(a, b)` | `a <@ b` |
//! | `__has_key(a, key)` | `a ? key` |
//! | `__canonical_json(a) = __canonical_json(b)` | `a = b` |

use diesel::sql_types::{Nullable, Text};
use diesel::{QueryResult, SqliteConnection};
use serde_json::Value;

use crate::value::canonical_json::canonical_json;

#[diesel::declare_sql_function]
extern "SQL" {
    #[sql_name = "__contains"]
    fn json_contains(whole: Nullable<Text>, part: Nullable<Text>) -> Nullable<Bool>;
    #[sql_name = "__is_contained"]
    fn json_is_contained(part: Nullable<Text>, whole: Nullable<Text>) -> Nullable<Bool>;
    #[sql_name = "__has_key"]
    fn json_has_key(json: Nullable<Text>, key: Nullable<Text>) -> Nullable<Bool>;
    #[sql_name = "__canonical_json"]
    fn json_canonical(json: Nullable<Text>) -> Nullable<Text>;
}

pub(super) fn register(db: &mut SqliteConnection) -> QueryResult<()> {
    json_contains_utils::register_impl(db, |whole: Option<String>, part: Option<String>| {
        Some(contains(&parse(whole)?, &parse(part)?))
    })?;
    json_is_contained_utils::register_impl(db, |part: Option<String>, whole: Option<String>| {
        Some(contains(&parse(whole)?, &parse(part)?))
    })?;
    json_canonical_utils::register_impl(db, |json: Option<String>| canonical_json(&json?))?;
    json_has_key_utils::register_impl(db, |json: Option<String>, key: Option<String>| {
        Some(has_key(&parse(json)?, &key?))
    })
}

fn parse(json: Option<String>) -> Option<Value> {
    serde_json::from_str(&json?).ok()
}

/// Only at the top does a list contain a plain value that is in it.
fn contains(whole: &Value, part: &Value) -> bool {
    match whole {
        Value::Array(items) if !part.is_array() && !part.is_object() => {
            items.iter().any(|item| contains_alike(item, part))
        }
        _ => contains_alike(whole, part),
    }
}

fn contains_alike(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(members), Value::Object(wanted)) => wanted
            .iter()
            .all(|(key, part)| members.get(key).is_some_and(|value| contains_alike(value, part))),
        (Value::Array(items), Value::Array(wanted)) => {
            wanted.iter().all(|part| items.iter().any(|item| contains_alike(item, part)))
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        _ => whole == part,
    }
}

fn has_key(json: &Value, key: &str) -> bool {
    match json {
        Value::Object(members) => members.contains_key(key),
        Value::Array(items) => items.iter().any(|item| item == key),
        _ => json == key,
    }
}
