//! What becomes of the versions of a table's event.
//!
//! A version's position is part of its rows' keys. So the versions that both tables begin with are
//! kept, and any other is dropped, or added and read from the chain.

use super::TableDiff;
use super::script::{forget_row_counts, rename_steps};
use crate::bookkeeping::{details_of_version, version_name, versions_mark};
use crate::built_in::{EVENT_TYPE, TYPE_ARGS};
use crate::move_type::StructType;
use crate::names::quoted;
use crate::table::{Column, EventOrigin, Table};

fn versions(table: &Table) -> Vec<&StructType> {
    table.event().into_iter().flat_map(EventOrigin::versions).collect()
}

impl<'a> TableDiff<'a> {
    /// How many versions both tables begin with. Another first one is a matter of its own.
    fn kept_version_count(self) -> usize {
        let later_pairs = versions(self.old).into_iter().zip(versions(self.new)).skip(1);
        1 + later_pairs.take_while(|(old, new)| old.may_equal(new)).count()
    }

    pub(super) fn dropped_versions(self) -> Vec<&'a StructType> {
        versions(self.old).split_off(self.kept_version_count())
    }

    pub(super) fn added_versions(self) -> Vec<&'a StructType> {
        versions(self.new).split_off(self.kept_version_count())
    }

    /// The value that the stored rows get in the built-in `column`, if a new version brings it.
    pub(super) fn value_of_stored_rows(self, column: &Column) -> Option<String> {
        let first = versions(self.new).into_iter().next().filter(|_| !self.is_emptied)?;
        match &*column.name {
            name if name == EVENT_TYPE.name => Some(format!("'{first}'")),
            name if name == TYPE_ARGS.name => Some("'[]'".to_owned()),
            _ => None,
        }
    }

    /// The statements that delete all traces of the dropped versions. The table has its new name by then.
    pub(super) fn delete_dropped_versions(self) -> Vec<String> {
        let dropped = self.dropped_versions();
        if dropped.is_empty() || self.is_emptied {
            return Vec::new();
        }
        let table = &self.new.name;
        let kept = self.kept_version_count();
        let mut lines = vec![
            "-- The rows of the dropped versions go, and what was built from them is rebuilt."
                .to_owned(),
            forget_row_counts(table),
            format!(
                "UPDATE \"block_heights\"\n\
                 SET \"generation\" = \"generation\" + 1, \"fingerprint\" = replace(\"fingerprint\", '{}', '{}')\n\
                 WHERE \"name\" = '{table}';",
                versions_mark(kept + dropped.len()),
                versions_mark(kept)
            ),
        ];
        for (position, version) in (kept..).zip(dropped) {
            lines.extend([
                format!("DELETE FROM \"block_heights\" WHERE \"name\" = '{}';", version_name(table, position)),
                format!("DELETE FROM {} WHERE \"event_type\" = '{version}';", quoted(table)),
                format!(
                    "DELETE FROM \"ingestion_errors\" WHERE \"collector\" = '{table}' AND \"details\" LIKE '{}';",
                    details_of_version(position)
                ),
            ]);
        }
        lines
    }

    /// The statements for the versions whose address is now written in another way.
    pub(super) fn respell_versions(self) -> Vec<String> {
        let (old, new) = (versions(self.old), versions(self.new));
        if old.len() == 1 || new.len() == 1 || self.is_emptied {
            return Vec::new();
        }
        let table = quoted(&self.new.name);
        let kept = old.into_iter().zip(new).take(self.kept_version_count());
        let respelled = kept
            .filter(|(old, new)| old != new)
            .map(|(old, new)| (old.to_string(), new.to_string()));
        let update = |(from, to)| {
            format!("UPDATE {table} SET \"event_type\" = '{to}' WHERE \"event_type\" = '{from}';")
        };
        rename_steps(respelled).into_iter().map(update).collect()
    }
}
