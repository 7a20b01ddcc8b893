//! What changed in one table, and whether its stored rows still fit.

use std::fmt::Display;

use crate::move_type::StructType;
use crate::table::{Backend, Column, Table};

/// The table of one event, before and after. Its columns are matched by their on-chain fields.
#[derive(Clone, Copy)]
pub struct TableDiff<'a> {
    /// The table before.
    pub old: &'a Table,
    /// The table after.
    pub new: &'a Table,
    /// Whether its rows are deleted, to be indexed again.
    pub is_emptied: bool,
}

/// Why stored rows do not fit the new table.
#[allow(missing_docs)]
pub enum Incompatibility<'a> {
    /// It holds another event.
    OtherEvent { old: &'a StructType, new: &'a StructType },
    /// `event_index` counts other events.
    OtherNumbering,
    /// An option has given it this column.
    NewBuiltIn(&'static str),
    /// A column is new, and cannot be NULL.
    NewRequired(&'a Column),
    /// A column can no longer be NULL.
    NowRequired(&'a Column),
    /// A column holds another on-chain field.
    OtherField { column: &'a str, old: &'a str, new: &'a str },
    /// A field has a type that cannot hold its stored values.
    OtherType { old: &'a Column, new: &'a Column },
}

impl<'a> TableDiff<'a> {
    pub(super) fn between(old: &'a Table, new: &'a Table) -> Self {
        let mut diff = Self { old, new, is_emptied: false };
        diff.is_emptied = !diff.incompatibilities().is_empty();
        diff
    }

    /// The columns of the fields that only the old table has.
    pub(super) fn dropped_columns(self) -> impl Iterator<Item = &'a Column> {
        fields_only_in(self.old, self.new).map(|(_, column)| column)
    }

    /// The columns of the fields that only the new table has.
    pub(super) fn added_columns(self) -> impl Iterator<Item = &'a Column> {
        fields_only_in(self.new, self.old).map(|(_, column)| column)
    }

    /// The old and the new column of each field that both tables have.
    pub(super) fn kept_columns(self) -> impl Iterator<Item = (&'a Column, &'a Column)> {
        self.new.fields().filter_map(|(field, new)| Some((self.old.column_of(field)?, new)))
    }

    /// The built-in columns that only the old table has.
    pub(super) fn dropped_built_ins(self) -> impl Iterator<Item = &'a Column> {
        self.old.built_ins().filter(|old| !self.new.columns.contains(old))
    }

    /// The built-in columns that only the new table has.
    pub(super) fn added_built_ins(self) -> impl Iterator<Item = &'a Column> {
        self.new.built_ins().filter(|new| !self.old.columns.contains(new))
    }

    /// The old `index` under the new names of its columns, if the new table still has it.
    pub(super) fn kept_index(self, index: &[String]) -> Option<Vec<String>> {
        let new_name = |name: &String| match self.old.field_in(name) {
            Some(field) => Some(self.new.column_of(field)?.name.clone()),
            None => Some(name.clone()),
        };
        let renamed: Vec<_> = index.iter().map(new_name).collect::<Option<_>>()?;
        self.new.indexes.contains(&renamed).then_some(renamed)
    }

    /// Each reason why the stored rows do not fit the new table.
    pub fn incompatibilities(self) -> Vec<Incompatibility<'a>> {
        let mut reasons = Vec::new();
        if let (Some(old), Some(new)) = (self.old.event(), self.new.event()) {
            if old.chain != new.chain || !old.event_type.may_equal(&new.event_type) {
                reasons.push(Incompatibility::OtherEvent {
                    old: &old.event_type,
                    new: &new.event_type,
                });
            }
            let (old, new) = (old.block_options, new.block_options);
            if old.block_details != new.block_details {
                reasons.push(Incompatibility::OtherNumbering);
            } else {
                reasons.extend(new.first_new_column(old).map(Incompatibility::NewBuiltIn));
            }
        }
        for (new_field, new) in fields_only_in(self.new, self.old) {
            let mut dropped = fields_only_in(self.old, self.new);
            if let Some((old_field, _)) = dropped.find(|(_, old)| old.name == new.name) {
                reasons.push(Incompatibility::OtherField {
                    column: &new.name,
                    old: old_field,
                    new: new_field,
                });
            } else if !new.shape.is_optional() {
                reasons.push(Incompatibility::NewRequired(new));
            }
        }
        for (old, new) in self.kept_columns().filter(|(old, new)| !old.keeps_rows_as(&new.shape)) {
            if *old.shape.required() == new.shape {
                reasons.push(Incompatibility::NowRequired(new));
            } else {
                reasons.push(Incompatibility::OtherType { old, new });
            }
        }
        reasons
    }

    /// `reason` in words.
    pub fn explain(self, reason: &Incompatibility<'_>) -> String {
        let table = &self.new.name;
        match reason {
            Incompatibility::OtherEvent { old, new } => {
                format!("`{table}` holds `{old}`, not `{new}`")
            }
            Incompatibility::OtherNumbering => {
                format!("`block_details` changes what `{table}.event_index` counts")
            }
            Incompatibility::NewBuiltIn(column) => {
                format!("`{table}.{column}` is new, and stored rows have no value for it")
            }
            Incompatibility::NewRequired(Column { name, .. }) => {
                format!(
                    "`{table}.{name}` is new and required, and stored rows have no value for it"
                )
            }
            Incompatibility::NowRequired(Column { name, .. }) => {
                format!("`{table}.{name}` is now required, and stored rows may hold NULL")
            }
            Incompatibility::OtherField { column, old, new } => {
                format!("`{table}.{column}` holds the on-chain `{old}`, not `{new}`")
            }
            Incompatibility::OtherType { old, new } => {
                format!("`{table}.{}` holds `{}`, not `{}`", new.name, old.shape, new.shape)
            }
        }
    }

    /// A line for each change.
    pub(super) fn describe(self) -> Vec<String> {
        let table = &self.new.name;
        let mut lines = self.describe_replacements();
        for version in self.dropped_versions() {
            lines.push(format!("delete the events `{version}` from `{table}`"));
        }
        for version in self.added_versions() {
            lines.push(format!("also keep `{version}` in `{table}`"));
        }
        for old in self.dropped_columns().chain(self.dropped_built_ins()) {
            lines.push(format!("drop the column `{table}.{}`", old.name));
        }
        for new in self.added_built_ins() {
            lines.push(format!("add the column `{table}.{}`", new.name));
        }
        for new in self.added_columns() {
            lines.push(format!("add the column `{table}.{}`: `{}`", new.name, new.shape));
        }
        let mut kept_indexes = Vec::new();
        for index in &self.old.indexes {
            match self.kept_index(index) {
                Some(kept) => kept_indexes.push(kept),
                None => lines.push(format!("drop the index on `{table}` ({})", index.join(", "))),
            }
        }
        for index in self.new.indexes.iter().filter(|index| !kept_indexes.contains(index)) {
            lines.push(format!("add the index on `{table}` ({})", index.join(", ")));
        }
        if self.is_emptied {
            lines.push(format!("empty `{table}`, to index it again"));
        }
        lines
    }

    /// A line for each name or type that another has replaced.
    fn describe_replacements(self) -> Vec<String> {
        let table = &self.new.name;
        let mut lines = Vec::new();
        let mut add_if_changed = |action: &str, old: &dyn Display, new: &dyn Display| {
            if old.to_string() != new.to_string() {
                lines.push(format!("{action} `{old}` to `{new}`"));
            }
        };
        add_if_changed("rename the table", &self.old.name, table);
        if let (Some(old), Some(new)) = (self.old.rust_struct(), self.new.rust_struct()) {
            add_if_changed(&format!("rename the struct of `{table}` from"), &old, &new);
        }
        if let (Some(old), Some(new)) = (self.old.event(), self.new.event()) {
            add_if_changed(&format!("change the chain of `{table}` from"), &old.chain, &new.chain);
            add_if_changed(
                &format!("change the event of `{table}` from"),
                &old.event_type,
                &new.event_type,
            );
            for (old, new) in old.also.iter().zip(&new.also).filter(|(old, new)| old.may_equal(new))
            {
                add_if_changed(&format!("change a version of `{table}` from"), old, new);
            }
        }
        for (old, new) in self.kept_columns() {
            add_if_changed(&format!("in `{table}`, rename"), &old.name, &new.name);
            add_if_changed(&format!("change `{table}.{}` from", new.name), &old.shape, &new.shape);
        }
        lines
    }
}

fn fields_only_in<'a>(
    table: &'a Table,
    other: &'a Table,
) -> impl Iterator<Item = (&'a str, &'a Column)> {
    table.fields().filter(|(field, _)| other.column_of(field).is_none())
}

impl TableDiff<'_> {
    /// In an empty table, the simplest way to change a column is to drop it and add it again.
    pub(super) fn recreates_column(self, old: &Column, new: &Column) -> bool {
        self.is_emptied && old.shape != new.shape
    }

    /// SQLite cannot add `NOT NULL` to a column, so there the whole table is made again.
    pub(super) fn recreates_table(self, backend: Backend) -> bool {
        let becomes_required =
            |(old, new): (&Column, &Column)| old.shape.is_optional() && !new.shape.is_optional();
        backend == Backend::Sqlite && !self.is_emptied && self.kept_columns().any(becomes_required)
    }
}

pub(super) fn changes_nullability(old: &Column, new: &Column) -> bool {
    old.shape.is_optional() != new.shape.is_optional()
}
