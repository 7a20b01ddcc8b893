//! What changed between two sets of tables, and what that costs in stored data. It does no I/O.

use std::collections::BTreeMap;

use supra_indexer_model::built_in::BuiltIn;
use supra_indexer_model::table::{Column, Table};

pub(super) type Tables = BTreeMap<String, Table>;

#[derive(Default)]
pub(super) struct Diff<'a> {
    pub dropped: Vec<&'a Table>,
    pub kept: Vec<Kept<'a>>,
    pub created: Vec<&'a Table>,
}

/// One table, before and after. Its columns are matched by their on-chain fields.
#[derive(Clone, Copy)]
pub(super) struct Kept<'a> {
    pub old: &'a Table,
    pub new: &'a Table,
    /// Whether its rows are deleted, to be indexed again.
    pub is_emptied: bool,
}

/// Why stored rows do not fit the new struct.
pub(super) enum Misfit<'a> {
    OtherEvent,
    OtherNumbering,
    NewRequired(&'a Column),
    NowRequired(&'a Column),
    OtherField(&'a Column, &'a Column),
    Retyped(&'a Column, &'a Column),
}

impl<'a> Diff<'a> {
    pub fn between(old: &'a Tables, new: &'a Tables) -> Self {
        let mut diff = Self {
            dropped: old.values().collect(),
            kept: Vec::new(),
            created: new.values().collect(),
        };
        // From the surest sign that two tables are one to the weakest.
        let signs: [fn(&Table, &Table) -> bool; 5] = [
            |old, new| old.event == new.event && old.name == new.name,
            |old, new| old.event == new.event && old.rust_struct == new.rust_struct,
            |old, new| old.event == new.event,
            |old, new| old.name == new.name,
            |old, new| old.event.may_equal(&new.event) && old.rust_struct == new.rust_struct,
        ];
        for is_same in signs {
            diff.created.retain(|new| {
                let Some(position) = diff.dropped.iter().position(|old| is_same(old, new)) else {
                    return true;
                };
                let mut kept = Kept { old: diff.dropped.remove(position), new, is_emptied: false };
                kept.is_emptied = !kept.misfits().is_empty();
                diff.kept.push(kept);
                false
            });
        }
        diff
    }

    /// The way back. It keeps the rows wherever the old struct can still describe them.
    pub fn reversed(&self) -> Self {
        let reverse = |kept: &Kept<'a>| {
            let back = Kept { old: kept.new, new: kept.old, is_emptied: false };
            // If such a column holds NULL by then, the migration fails and loses nothing.
            let is_emptied =
                back.misfits().iter().any(|misfit| !matches!(misfit, Misfit::NowRequired(_)));
            Kept { is_emptied, ..back }
        };
        Self {
            dropped: self.created.clone(),
            kept: self.kept.iter().map(reverse).collect(),
            created: self.dropped.clone(),
        }
    }

    /// A line for each change.
    pub fn describe(&self) -> Vec<String> {
        let dropped = self.dropped.iter().map(|table| format!("drop the table `{}`", table.name));
        let created = self
            .created
            .iter()
            .map(|table| format!("create the table `{}` for `{}`", table.name, table.event));
        dropped.chain(self.kept.iter().flat_map(Kept::describe)).chain(created).collect()
    }

    /// A line for each change that needs `--allow-drop`.
    pub fn losses(&self) -> Vec<String> {
        let tables = self
            .dropped
            .iter()
            .map(|table| format!("no struct has the table `{}` any more", table.name));
        let columns = self.kept.iter().flat_map(|kept| {
            // A column that only takes another field is a misfit, not a loss.
            let lost = kept
                .dropped_columns()
                .filter(|old| kept.added_columns().all(|new| new.name != old.name));
            lost.map(|old| {
                format!("no field fills the column `{}.{}` any more", kept.old.name, old.name)
            })
        });
        tables.chain(columns).collect()
    }
}

impl<'a> Kept<'a> {
    pub fn dropped_columns(self) -> impl Iterator<Item = &'a Column> {
        self.old.columns.iter().filter(|old| self.new.column_of(&old.field).is_none())
    }

    pub fn added_columns(self) -> impl Iterator<Item = &'a Column> {
        self.new.columns.iter().filter(|new| self.old.column_of(&new.field).is_none())
    }

    pub fn kept_columns(self) -> impl Iterator<Item = (&'a Column, &'a Column)> {
        self.new.columns.iter().filter_map(|new| Some((self.old.column_of(&new.field)?, new)))
    }

    /// The built-in columns that only the new table has.
    pub fn added_built_ins(self) -> impl Iterator<Item = BuiltIn> {
        let old = self.old.built_ins();
        self.new.built_ins().columns().filter(move |new| old.column(new.name) != Some(*new))
    }

    /// The built-in columns that only the old table has.
    pub fn dropped_built_ins(self) -> impl Iterator<Item = BuiltIn> {
        Self { old: self.new, new: self.old, ..self }.added_built_ins()
    }

    /// What the old `index` has become, if it is still there.
    pub fn successor(self, index: &[String]) -> Option<Vec<String>> {
        let rename = |name: &String| match self.old.column(name) {
            Some(old) => Some(self.new.column_of(&old.field)?.name.clone()),
            None => Some(name.clone()),
        };
        index
            .iter()
            .map(rename)
            .collect::<Option<_>>()
            .filter(|index| self.new.indexes.contains(index))
    }

    pub fn misfits(self) -> Vec<Misfit<'a>> {
        let event = (self.old.chain != self.new.chain
            || !self.old.event.may_equal(&self.new.event))
        .then_some(Misfit::OtherEvent);
        let numbering =
            (self.old.block_details != self.new.block_details).then_some(Misfit::OtherNumbering);
        let added = self.added_columns().filter_map(|new| {
            match self.dropped_columns().find(|old| old.name == new.name) {
                Some(old) => Some(Misfit::OtherField(old, new)),
                None => (!new.shape.is_optional()).then_some(Misfit::NewRequired(new)),
            }
        });
        let changed = self.kept_columns().filter(|(old, new)| !old.keeps_rows_as(&new.shape));
        let changed = changed.map(|(old, new)| match *old.shape.required() == new.shape {
            true => Misfit::NowRequired(new),
            false => Misfit::Retyped(old, new),
        });
        event.into_iter().chain(numbering).chain(added).chain(changed).collect()
    }

    pub fn explain(self, misfit: &Misfit<'_>) -> String {
        let table = &self.new.name;
        match misfit {
            Misfit::OtherEvent => {
                format!("`{table}` holds `{}`, not `{}`", self.old.event, self.new.event)
            }
            Misfit::OtherNumbering => {
                format!("`block_details` changes what `{table}.event_index` counts")
            }
            Misfit::NewRequired(new) => {
                format!(
                    "`{table}.{}` is new and required, and stored rows have no value for it",
                    new.name
                )
            }
            Misfit::NowRequired(new) => {
                format!("`{table}.{}` is now required, and stored rows may hold NULL", new.name)
            }
            Misfit::OtherField(old, new) => {
                format!(
                    "`{table}.{}` holds the on-chain `{}`, not `{}`",
                    new.name, old.field, new.field
                )
            }
            Misfit::Retyped(old, new) => {
                format!("`{table}.{}` holds `{}`, not `{}`", new.name, old.shape, new.shape)
            }
        }
    }

    fn describe(&self) -> Vec<String> {
        let (old, new, table) = (self.old, self.new, &self.new.name);
        let mut lines = Vec::new();
        let mut changed = |what: &str, old: &dyn ToString, new: &dyn ToString| {
            let (old, new) = (old.to_string(), new.to_string());
            lines.extend((old != new).then(|| format!("{what} `{old}` to `{new}`")));
        };
        changed("rename the table", &old.name, &new.name);
        changed(
            &format!("rename the struct of `{table}` from"),
            &old.rust_struct,
            &new.rust_struct,
        );
        changed(&format!("change the chain of `{table}` from"), &old.chain, &new.chain);
        changed(&format!("change the event of `{table}` from"), &old.event, &new.event);
        for (old, new) in self.kept_columns() {
            changed(&format!("in `{table}`, rename"), &old.name, &new.name);
            changed(&format!("change `{table}.{}` from", new.name), &old.shape, &new.shape);
        }
        let dropped = self.dropped_columns().map(|old| &*old.name);
        let dropped = dropped.chain(self.dropped_built_ins().map(|old| old.name));
        lines.extend(dropped.map(|name| format!("drop the column `{table}.{name}`")));
        lines.extend(
            self.added_built_ins().map(|new| format!("add the column `{table}.{}`", new.name)),
        );
        lines.extend(
            self.added_columns()
                .map(|new| format!("add the column `{table}.{}`: `{}`", new.name, new.shape)),
        );

        let successors: Vec<_> =
            old.indexes.iter().filter_map(|index| self.successor(index)).collect();
        let dropped = old
            .indexes
            .iter()
            .filter(|index| self.successor(index).is_none())
            .map(|index| ("drop", index));
        let added = new
            .indexes
            .iter()
            .filter(|index| !successors.contains(index))
            .map(|index| ("add", index));
        lines.extend(
            dropped.chain(added).map(|(verb, index)| {
                format!("{verb} the index on `{table}` ({})", index.join(", "))
            }),
        );
        lines.extend(self.is_emptied.then(|| format!("empty `{table}`, to index it again")));
        lines
    }
}
