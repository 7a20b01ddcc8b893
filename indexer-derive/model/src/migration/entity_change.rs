//! An entity that has changed, and the comment that stands for that in a migration.
//!
//! SQL would have to empty the table while it is being read. So the migration only states the new
//! definition, and the library carries it out: at once if it can, or else at the end of a rebuild.

use std::collections::BTreeMap;

use crate::lock_entries::EntityEntry;
use crate::table::Table;

const MARKER: &str = "-- supra-indexer entity:";

/// One entity, before and after.
#[derive(Clone, Copy)]
pub struct EntityChange<'a> {
    /// The table before.
    pub old: &'a Table,
    /// The table after.
    pub new: &'a Table,
}

impl EntityChange<'_> {
    /// A line for each change.
    pub(super) fn describe(self) -> Vec<String> {
        let Self { old, new } = self;
        let table = &new.name;
        let mut lines = Vec::new();
        if old.name != new.name {
            lines.push(format!("rename the table `{}` to `{table}`", old.name));
        }
        if let (Some(old), Some(new)) = (old.rust_struct(), new.rust_struct())
            && old != new
        {
            lines.push(format!("rename the struct of `{table}` from `{old}` to `{new}`"));
        }
        for (verb, has, lacks) in [("drop", old, new), ("add", new, old)] {
            let indexes = has.indexes.iter().filter(|index| !lacks.indexes.contains(index));
            lines.extend(
                indexes
                    .map(|index| format!("{verb} the index on `{table}` ({})", index.join(", "))),
            );
        }
        if self.needs_rebuild() {
            lines.push(format!("replace the table `{table}`, once the indexer has rebuilt it"));
        }
        lines
    }

    /// The comments that state the new definition, unless the database has nothing to change.
    pub(super) fn comments(self) -> Vec<String> {
        let Self { old, new } = self;
        let has_same_indexes = old.indexes.len() == new.indexes.len()
            && old.indexes.iter().all(|index| new.indexes.contains(index));
        let is_unchanged = old.name == new.name && has_same_indexes && !self.needs_rebuild();
        let Some(entity) = new.entity().filter(|_| !is_unchanged) else { return Vec::new() };
        let entries = BTreeMap::from([(&new.name, EntityEntry::of(new, entity))]);
        vec![
            format!("-- The indexer gives \"{}\" the definition below. Keep that line.", new.name),
            format!("{MARKER} {}", serde_json::json!(entries)),
        ]
    }

    fn needs_rebuild(self) -> bool {
        self.old.fingerprint() != self.new.fingerprint()
    }
}

/// The new definitions that the comments of a migration's `sql` state.
pub fn changed_entities(sql: &str) -> Result<Vec<Table>, String> {
    let damaged = |error: &dyn std::fmt::Display| format!("a line `{MARKER}` is damaged: {error}");
    let mut tables = Vec::new();
    for json in sql.lines().filter_map(|line| line.trim().strip_prefix(MARKER)) {
        let entries: BTreeMap<String, EntityEntry> =
            serde_json::from_str(json).map_err(|error| damaged(&error))?;
        for (name, entry) in entries {
            tables.push(entry.into_table(name).map_err(|error| damaged(&error))?);
        }
    }
    Ok(tables)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{Column, EntityOrigin};

    fn candle(value: &str) -> Table {
        let entity = EntityOrigin { rust_struct: "Candle".to_owned(), has_periods: true };
        let column = |name, shape: &str| vec![Column::of_entity(name, shape.parse().unwrap())];
        let indexes = vec![vec!["period".to_owned(), "value".to_owned()]];
        Table::of_entity(
            "candle".to_owned(),
            entity,
            column("pair", "String"),
            column("value", value),
            indexes,
        )
    }

    #[test]
    fn the_comments_give_back_the_new_table_with_any_line_ends() {
        let (old, new) = (candle("u64"), candle("Option<i128>"));
        let sql = EntityChange { old: &old, new: &new }.comments().join("\r\n") + "\r\n";
        assert_eq!(changed_entities(&sql), Ok(vec![new]));
        assert!(changed_entities(&sql.replace("pair", "a;b")).unwrap_err().contains("damaged"));
        assert_eq!(EntityChange { old: &old, new: &old }.comments(), [""; 0]);
    }
}
