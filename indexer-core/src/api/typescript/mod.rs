//! `client typescript`: `client.ts`, with the program's own tables in place of the sample that it imports.
//!
//! All of the client's types follow from that one constant, so nothing else is generated.

use serde_json::Value;

use super::activity;
use super::tables::{ServedTable, ServedTables};
use crate::query::Relation;

const CLIENT: &str = include_str!("client.ts");
const IMPORT_OF_SAMPLE: &str = r#"import { ACTIVITY_TABLES, TABLES } from "./sample.js";"#;

pub(super) fn client(tables: &ServedTables) -> String {
    let described = tables.documented().map(|(table, relation)| describe(table, &relation));
    let with_activity = activity::relations(tables);
    let constants = format!(
        "export const TABLES = {{\n{}}} as const;\n\nexport const ACTIVITY_TABLES = {} as const;",
        Vec::from_iter(described).concat(),
        Value::from_iter(with_activity.iter().map(|relation| &*relation.name)),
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
