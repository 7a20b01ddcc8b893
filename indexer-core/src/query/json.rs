//! Rows as JSON objects, with their keys in alphabetical order.

use serde_json::Value;

use crate::db::column::ClientColumn;
use crate::value::Cell;

/// It does once what is the same for all rows.
pub(crate) struct JsonWriter<'a> {
    /// Each column with its position in a row, and its name as JSON.
    members: Vec<(&'a ClientColumn, usize, String)>,
}

impl<'a> JsonWriter<'a> {
    /// For those of `columns` that are at `positions`.
    pub fn new(columns: &'a [ClientColumn], positions: impl IntoIterator<Item = usize>) -> Self {
        let member = |at: usize| (&columns[at], at, Value::from(&*columns[at].name).to_string());
        let mut members = Vec::from_iter(positions.into_iter().map(member));
        members.sort_by_key(|(column, ..)| &column.name);
        Self { members }
    }

    pub fn write(&self, row: &[Cell<'_>]) -> String {
        let mut json = Vec::with_capacity(64 * self.members.len());
        json.push(b'{');
        for (column, position, name) in &self.members {
            if json.len() > 1 {
                json.push(b',');
            }
            json.extend_from_slice(name.as_bytes());
            json.push(b':');
            write_cell(&mut json, column, &row[*position]);
        }
        json.push(b'}');
        json.shrink_to_fit();
        String::from_utf8(json).expect("JSON is UTF-8")
    }
}

/// Adds a `cell` of `column` to `json`.
pub(crate) fn write_cell(json: &mut Vec<u8>, column: &ClientColumn, cell: &Cell<'_>) {
    let outcome = match cell {
        // This saves a copy of the text.
        Cell::Text(text) if column.kind.is_text() => serde_json::to_writer(json, text),
        cell => serde_json::to_writer(json, &column.to_json(cell.clone())),
    };
    outcome.expect("memory takes any JSON");
}
