//! The parameters of the routes that take a query.

use serde_json::{Value, json};

use super::schemas::{plain, schema_of};
use crate::db::column::{ClientColumn, Kind};
use crate::query::parse::Operator;
use crate::query::{DEFAULT_PAGE_ROWS, MAX_PAGE_ROWS, Relation};

pub(super) fn query(name: &str, schema: Value) -> Value {
    json!({ "name": name, "in": "query", "schema": schema })
}

/// A parameter that is some of `names`, with commas between them.
pub(super) fn names(name: &str, names: impl IntoIterator<Item = String>) -> Option<Value> {
    let names = Vec::from_iter(names);
    let is_usable = !names.is_empty();
    let mut parameter =
        query(name, json!({ "type": "array", "items": { "type": "string", "enum": names } }));
    parameter["explode"] = false.into();
    is_usable.then_some(parameter)
}

pub(super) fn sort(columns: &[ClientColumn]) -> Option<Value> {
    let ordered = columns.iter().filter(|column| column.kind != Kind::Json);
    names("sort", ordered.flat_map(|column| [column.name.clone(), format!("-{}", column.name)]))
}

pub(super) fn select(relation: &Relation) -> Option<Value> {
    names("select", relation.visible_columns().iter().map(|column| column.name.clone()))
}

/// `order`, `limit` and `after`.
pub(super) fn paging(is_newest_first: bool) -> Vec<Value> {
    let default = if is_newest_first { "desc" } else { "asc" };
    let order = json!({ "type": "string", "enum": ["asc", "desc"], "default": default });
    let limit = json!({ "type": "integer", "minimum": 1, "maximum": MAX_PAGE_ROWS, "default": DEFAULT_PAGE_ROWS, "description": "A page of large rows has fewer; only a null `next` means the end" });
    vec![query("order", order), query("limit", limit), cursor("after", "last")]
}

/// A parameter that is the cursor of the `which` row that a client has.
pub(super) fn cursor(name: &str, which: &str) -> Value {
    let description = format!("The cursor of the {which} row that you have");
    query(name, json!({ "type": "string", "minLength": 1, "description": description }))
}

/// The ways to resume a stream.
pub(super) fn resuming() -> Vec<Value> {
    let header = json!({ "name": "Last-Event-ID", "in": "header", "schema": plain("string") });
    vec![cursor("after", "last"), header]
}

/// The filters on the columns of `relation`, on a route whose other parameters are `reserved`.
pub(super) fn filters(relation: &Relation, reserved: &[&str]) -> Vec<Value> {
    let of_column = |column| filters_on(column, "", reserved);
    relation.visible_columns().iter().flat_map(of_column).collect()
}

/// The filters on the entities that `relation` refers to.
pub(super) fn related_filters(relation: &Relation) -> Vec<Value> {
    let mut parameters = Vec::new();
    for reference in &relation.references {
        for column in reference.link.target.visible_columns() {
            parameters.extend(filters_on(column, &format!("{}.", reference.name), &[]));
        }
    }
    parameters
}

fn filters_on(column: &ClientColumn, prefix: &str, reserved: &[&str]) -> Vec<Value> {
    // These may be given in any spelling, and JSON is given as text.
    let is_loose = matches!(column.kind, Kind::Address | Kind::Bytes | Kind::Time | Kind::Json);
    let value = || if is_loose { plain("string") } else { schema_of(column.kind) };
    let name = format!("{prefix}{}", column.name);
    let describe = |(suffix, operator): (&str, Operator)| {
        let schema = match operator {
            Operator::Eq if prefix.is_empty() && !reserved.contains(&&*name) => {
                return query(&name, value());
            }
            Operator::Eq | Operator::Ne | Operator::Compare(_) => value(),
            Operator::In => json!({ "type": "array", "items": value() }),
            Operator::Null => plain("boolean"),
            Operator::Prefix => plain("string"),
        };
        query(&format!("{name}.{suffix}"), schema)
    };
    let applies = |(_, operator): &(&str, Operator)| {
        operator.check(column).is_ok() && (column.nullable || *operator != Operator::Null)
    };
    Operator::ALL.into_iter().filter(applies).map(describe).collect()
}
