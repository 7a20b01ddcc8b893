//! All that the page can list: the tables under `/tables`, and the library's own lists.

use axum::extract::State;
use serde_json::{Value, json};

use crate::api::reply::{self, Reply};
use crate::api::routes::Shared;
use crate::api::tables::{ServedTable, Source};
use crate::db::catalog::InternalRoute;
use crate::query::Relation;

pub(super) async fn reply(State(api): Shared) -> Reply {
    // While the database is away, the page still needs the tables that structs define.
    drop(api.read_unread_tables().await);
    let tables = api.tables.all().filter_map(|table| Some(describe(table, &*table.relation()?)));
    Ok(reply::json(&json!({
        "tables": Value::from_iter(tables),
        "lists": Value::from_iter(api.internal_routes.iter().map(describe_list)),
        "has_graphql": cfg!(feature = "graphql"),
    })))
}

/// Its entry in `/tables`, with what the page needs beside that.
fn describe(table: &ServedTable, relation: &Relation) -> Value {
    let mut json = table.to_json(relation);
    let built_in = relation.visible_columns().iter().filter(|column| column.is_built_in);
    json["built_in"] = built_in.map(|column| &*column.name).collect();
    json["noun"] = json["kind"].clone();
    match &table.source {
        Source::Event { .. } => {
            let origin = relation.table.as_ref().and_then(|table| table.event());
            json["noun"] = origin.map_or("event", |origin| origin.subject.noun()).into();
            json["writer"] = json!(table.name);
        }
        Source::Entity { writer, is_lookup, formulas, .. } => {
            json["writer"] = json!(writer);
            json["formulas"] = json!(formulas);
            if *is_lookup {
                json["noun"] = "lookup".into();
            }
        }
        Source::Own { .. } | Source::Internal => {}
    }
    json
}

fn describe_list(route: &InternalRoute) -> Value {
    let table = ServedTable::internal(&route.table);
    let mut json =
        table.definition().map(|relation| describe(&table, relation)).unwrap_or_default();
    json["path"] = route.path.into();
    json
}
