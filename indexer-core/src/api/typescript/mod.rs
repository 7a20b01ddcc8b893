//! `client typescript`: `client.ts`, with the program's own tables in place of the sample that it imports.
//!
//! The client's types follow from that one constant, and from the types of the JSON columns.

mod json_types;

use serde_json::Value;
use supra_indexer_model::table::ColumnType;

use super::activity;
use super::tables::{ServedTable, ServedTables};
use crate::query::Relation;

const CLIENT: &str = include_str!("client.ts");
const IMPORT_OF_SAMPLE: &str =
    r#"import { ACTIVITY_TABLES, type JsonColumns, TABLES } from "./sample.js";"#;

pub(super) fn client(tables: &ServedTables) -> String {
    let described = tables.documented().map(|(table, relation)| describe(table, &relation));
    let with_activity = activity::relations(tables);
    let constants = format!(
        "export const TABLES = {{\n{}}} as const;\n\nexport const ACTIVITY_TABLES = {} as const;\n\n\
         export interface JsonColumns {{\n{}}}",
        Vec::from_iter(described).concat(),
        Value::from_iter(with_activity.iter().map(|relation| &*relation.name)),
        String::from_iter(tables.documented().map(|(_, relation)| json_columns(&relation))),
    );
    CLIENT.replacen(IMPORT_OF_SAMPLE, &constants, 1).trim_end().to_owned()
}

/// Every name is written as JSON, so none can be taken for code.
fn describe(table: &ServedTable, relation: &Relation) -> String {
    let entry = table.to_json(relation);
    let items = |name: &str| entry[name].as_array().into_iter().flatten();
    let columns = items("columns").map(|column| {
        let [name, kind, nullable] = ["name", "type", "nullable"].map(|member| &column[member]);
        format!("      {name}: {{ type: {kind}, nullable: {nullable} }},\n")
    });
    let references = items("references").map(|it| format!(" {}: {},", it["name"], it["table"]));
    format!(
        "  {}: {{\n    kind: {},\n    key: {},\n    references: {{{} }},\n    columns: {{\n{}    }},\n  }},\n",
        entry["name"],
        entry["kind"],
        entry["key"],
        Vec::from_iter(references).concat(),
        Vec::from_iter(columns).concat(),
    )
}

/// A line for each JSON column that a struct defines, under the name `TABLE.COLUMN`.
fn json_columns(relation: &Relation) -> String {
    let columns = relation.table.iter().flat_map(|table| &table.columns);
    let lines = columns.filter(|column| column.column_type() == ColumnType::Json).map(|column| {
        let name = Value::from(format!("{}.{}", relation.name, column.name));
        format!("  {name}: {};\n", json_types::type_of(&column.shape))
    });
    lines.collect()
}
