//! A diff as SQL, for one database.

use super::ddl::{column_definition, create_index, create_table};
use super::index_changes::IndexChanges;
use super::table_diff::changes_nullability;
use super::{Diff, Incompatibility, TableDiff};
use crate::bookkeeping::{pruned_name, version_name, writer_mark};
use crate::names::{qualified_list, quoted, quoted_list};
use crate::table::{Backend, Column, Origin, Table};

/// The statements that carry out `diff`. There are none if only the lock changes.
///
/// Names are freed before they are taken, so one migration may swap or reuse them.
pub fn script(diff: &Diff<'_>, backend: Backend) -> String {
    let mut script = Script { backend, paragraphs: Vec::new() };
    let of_events = diff.kept.iter().map(|kept| IndexChanges::of(*kept, backend));
    let of_entities = diff.entities.iter().map(|entity| IndexChanges::of_entity(*entity, backend));
    let indexes: Vec<_> = of_events.chain(of_entities).collect();

    let renamed =
        diff.kept.iter().filter(|kept| kept.old.name != kept.new.name).map(|kept| kept.old);
    let freed = diff.dropped.iter().copied().chain(renamed);
    for table in freed.filter(|table| table.event().is_some()) {
        script.reset_readers(&table.name);
    }
    for table in &diff.dropped {
        script.drop_table(table);
    }
    script.drop_indexes(&indexes);
    script.rename_tables(diff);
    for kept in &diff.kept {
        script.alter_table(*kept);
    }
    script.rename_indexes(&indexes);
    for (kept, changes) in diff.kept.iter().zip(&indexes) {
        script.add(changes.created.iter().map(|index| create_index(kept.new, index, backend)));
    }
    for table in &diff.created {
        script.create_table(table);
    }
    for entity in &diff.entities {
        script.add(entity.comments());
    }
    let mut lines = script.paragraphs.iter().flat_map(|paragraph| paragraph.lines());
    // The Diesel CLI fails on a script that holds only comments.
    if !script.paragraphs.is_empty() && lines.all(|line| line.starts_with("--")) {
        script.add(["SELECT 1;".to_owned()]);
    }
    script.paragraphs.join("\n")
}

struct Script {
    backend: Backend,
    paragraphs: Vec<String>,
}

impl Script {
    /// Adds a paragraph, unless there are no `lines`.
    fn add(&mut self, lines: impl IntoIterator<Item = String>) {
        let paragraph: String = lines.into_iter().map(|line| line + "\n").collect();
        if !paragraph.is_empty() {
            self.paragraphs.push(paragraph);
        }
    }

    /// Projections and sinks know a table by its name, which another table may take.
    fn reset_readers(&mut self, table: &str) {
        let reads_it = reads(table);
        self.add([
            format!("-- What has read \"{table}\" starts over."),
            format!("DELETE FROM \"block_heights\" WHERE \"fingerprint\" = 'sink' AND {reads_it};"),
            format!("UPDATE \"block_heights\" SET \"inputs\" = '{{}}' WHERE {reads_it};"),
        ]);
    }

    fn create_table(&mut self, table: &Table) {
        let mut lines = match &table.origin {
            Origin::Event(event) => vec![format!("-- {}", event.event_type)],
            Origin::Entity(entity) => vec![format!("-- {}", entity.rust_struct)],
            Origin::Internal | Origin::Query(_) => Vec::new(),
        };
        lines.push(create_table(table, self.backend));
        for index in table.all_indexes() {
            lines.push(create_index(table, &index, self.backend));
        }
        self.add(lines);
    }

    fn drop_table(&mut self, table: &Table) {
        let name = &table.name;
        let mut lines = vec![format!("DROP TABLE {};", quoted(name))];
        match table.origin {
            Origin::Event(_) => lines.extend([
                format!("DELETE FROM \"block_heights\" WHERE \"name\" = '{name}';"),
                delete_errors(name),
            ]),
            Origin::Entity(_) => lines.extend([
                format!("-- What has written \"{name}\" is rebuilt without it, or forgotten if it writes nothing else."),
                replace_in_fingerprints(&writer_mark(name), " "),
                "DELETE FROM \"block_heights\" WHERE \"fingerprint\" LIKE '% into %' AND \"fingerprint\" NOT LIKE '%#%';".to_owned(),
            ]),
            Origin::Internal | Origin::Query(_) => {}
        }
        self.add(lines);
    }

    fn rename_tables(&mut self, diff: &Diff<'_>) {
        let events = diff.kept.iter().map(|kept| (kept.old, kept.new));
        let entities = diff.entities.iter().map(|entity| (entity.old, entity.new));
        let tables: Vec<_> = events.chain(entities).collect();
        let renamed = tables.iter().filter(|(old, new)| old.name != new.name);
        let names = renamed.clone().map(|(old, new)| (old.name.clone(), new.name.clone()));
        // Where names are exchanged, each table has a second step after all the first ones.
        for ((from, to), (table, _)) in rename_steps(names).into_iter().zip(renamed.cycle()) {
            let mut lines =
                vec![format!("ALTER TABLE {} RENAME TO {};", quoted(&from), quoted(&to))];
            if table.entity().is_some() {
                lines.push(replace_in_fingerprints(&writer_mark(&from), &writer_mark(&to)));
            } else {
                let rename = |from: &str, to: &str| {
                    format!(
                        "UPDATE \"block_heights\" SET \"name\" = '{to}' WHERE \"name\" = '{from}';"
                    )
                };
                lines.push(rename(&from, &to));
                let notes_about = |name: &str| {
                    let later_versions = table.event().map_or(0, |event| event.also.len());
                    let versions =
                        (1..=later_versions).map(|position| version_name(name, position));
                    Vec::from_iter(versions.chain([pruned_name(name)]))
                };
                for (from, to) in notes_about(&from).iter().zip(notes_about(&to)) {
                    lines.push(format!("DELETE FROM \"block_heights\" WHERE \"name\" = '{to}';"));
                    lines.push(rename(from, &to));
                }
                lines.push(format!("UPDATE \"ingestion_errors\" SET \"collector\" = '{to}' WHERE \"collector\" = '{from}';"));
            }
            self.add(lines);
        }
    }

    fn drop_indexes(&mut self, indexes: &[IndexChanges]) {
        let plain = indexes.iter().flat_map(|changes| &changes.dropped);
        self.add(plain.map(|name| format!("DROP INDEX {};", quoted(name))));
        let hashes = indexes.iter().flat_map(|changes| &changes.dropped_hashes);
        self.add(hashes.map(|name| format!("DROP INDEX IF EXISTS {};", quoted(name))));
    }

    fn rename_indexes(&mut self, indexes: &[IndexChanges]) {
        let plain = rename_steps(indexes.iter().flat_map(|changes| changes.renamed.clone()));
        self.add(
            plain.iter().map(|(from, to)| {
                format!("ALTER INDEX {} RENAME TO {};", quoted(from), quoted(to))
            }),
        );
        let hashes =
            rename_steps(indexes.iter().flat_map(|changes| changes.renamed_hashes.clone()));
        self.add(hashes.iter().map(|(from, to)| {
            format!("ALTER INDEX IF EXISTS {} RENAME TO {};", quoted(from), quoted(to))
        }));
    }

    fn alter_table(&mut self, table: TableDiff<'_>) {
        if table.is_emptied {
            self.empty_table(&table.new.name);
        }
        if table
            .incompatibilities()
            .iter()
            .any(|reason| matches!(reason, Incompatibility::OtherEvent { .. }))
        {
            self.add([forget_row_counts(&table.new.name)]);
        }
        self.add(table.delete_dropped_versions());
        self.add(table.respell_versions());
        self.alter_columns(table);
        if table.recreates_table(self.backend) {
            self.recreate_sqlite_table(table.new);
            return;
        }
        for (old, new) in table.kept_columns() {
            if !table.recreates_column(old, new) && changes_nullability(old, new) {
                self.change_nullability(&table.new.name, new);
            }
        }
    }

    fn empty_table(&mut self, table: &str) {
        let command = match self.backend {
            Backend::Postgres => "TRUNCATE",
            Backend::Sqlite => "DELETE FROM",
        };
        self.add([
            "-- The stored rows do not fit. The indexer fills this table again from its first block.".to_owned(),
            format!(
                "UPDATE \"block_heights\"\n\
                 SET \"block_height\" = \"first_block\" - 1, \"generation\" = \"generation\" + 1,\n    \
                 \"event_type\" = NULL, \"fingerprint\" = NULL\n\
                 WHERE \"name\" = '{table}';"
            ),
            format!("{command} {};", quoted(table)),
            delete_errors(table),
        ]);
    }

    /// Drops, renames and adds columns, in that order.
    fn alter_columns(&mut self, table: TableDiff<'_>) {
        let (recreated, in_place): (Vec<_>, Vec<_>) =
            table.kept_columns().partition(|(old, new)| table.recreates_column(old, new));
        let mut changes = Vec::new();

        let dropped = table.dropped_columns().chain(recreated.iter().map(|(old, _)| *old));
        for old in dropped.chain(table.dropped_built_ins()) {
            changes.push(format!("DROP COLUMN {}", quoted(&old.name)));
        }
        let names = in_place.iter().map(|(old, new)| (old.name.clone(), new.name.clone()));
        for (from, to) in rename_steps(names) {
            changes.push(format!("RENAME COLUMN {} TO {}", quoted(&from), quoted(&to)));
        }
        for new in table.added_built_ins() {
            let default = table.value_of_stored_rows(new).map(|value| format!(" DEFAULT {value}"));
            changes.push(format!(
                "ADD COLUMN {}{}",
                column_definition(new, self.backend),
                default.unwrap_or_default()
            ));
        }
        for new in table.added_columns().chain(recreated.iter().map(|(_, new)| *new)) {
            changes.push(format!("ADD COLUMN {}", column_definition(new, self.backend)));
        }
        self.add(changes.iter().map(|change| alter(&table.new.name, change)));
    }

    fn change_nullability(&mut self, table: &str, new: &Column) {
        const TEMPORARY: &str = "__nullable";
        let column = quoted(&new.name);
        match self.backend {
            Backend::Postgres => {
                let verb = if new.shape.is_optional() { "DROP" } else { "SET" };
                self.add([alter(table, &format!("ALTER COLUMN {column} {verb} NOT NULL"))]);
            }
            // Unlike a new table, this can fail on what the user has added, but never drops it.
            Backend::Sqlite => {
                let temporary = Column { name: TEMPORARY.to_owned(), ..new.clone() };
                let definition = column_definition(&temporary, self.backend);
                self.add([
                    "-- SQLite cannot drop NOT NULL, so the values move to a column without it.".to_owned(),
                    "-- Drop any index, view or trigger of your own on it first, and create it again after.".to_owned(),
                    alter(table, &format!("ADD COLUMN {definition}")),
                    format!("UPDATE {} SET {} = {column};", quoted(table), quoted(TEMPORARY)),
                    alter(table, &format!("DROP COLUMN {column}")),
                    alter(table, &format!("RENAME COLUMN {} TO {column}", quoted(TEMPORARY))),
                ]);
            }
        }
    }

    fn recreate_sqlite_table(&mut self, table: &Table) {
        let name = quoted(&table.name);
        let columns = quoted_list(table.column_names());
        let copies = qualified_list("__rows", table.column_names());
        self.add([
            "-- SQLite cannot add NOT NULL, so the table is made again. Anything added to it by hand goes.".to_owned(),
            format!("CREATE TABLE \"__rows\" AS SELECT * FROM {name};"),
            format!("DROP TABLE {name};"),
            create_table(table, Backend::Sqlite),
            format!("INSERT INTO {name} ({columns})\nSELECT {copies} FROM \"__rows\";"),
            "DROP TABLE \"__rows\";".to_owned(),
        ]);
    }
}

/// The condition on a row of `block_heights` that it is of a consumer of `table`.
fn reads(table: &str) -> String {
    // LIKE would take `_` for any letter.
    format!("replace(\"inputs\", '\"{table}\":', '') <> \"inputs\"")
}

/// Keeps the consumers of `table` from taking the rows that a migration deletes for lost ones.
pub(super) fn forget_row_counts(table: &str) -> String {
    format!("UPDATE \"block_heights\" SET \"landmark\" = NULL WHERE {};", reads(table))
}

fn alter(table: &str, change: &str) -> String {
    format!("ALTER TABLE {} {change};", quoted(table))
}

fn replace_in_fingerprints(from: &str, to: &str) -> String {
    format!(
        "UPDATE \"block_heights\" SET \"fingerprint\" = replace(\"fingerprint\", '{from}', '{to}');"
    )
}

fn delete_errors(table: &str) -> String {
    format!("DELETE FROM \"ingestion_errors\" WHERE \"collector\" = '{table}';")
}

/// The steps that take each old name to its new one.
///
/// If a new name is still in use, everything gets a temporary name first.
pub(super) fn rename_steps(names: impl Iterator<Item = (String, String)>) -> Vec<(String, String)> {
    let renames: Vec<_> = names.filter(|(from, to)| from != to).collect();
    let is_in_use = |name: &str| renames.iter().any(|(from, _)| from.eq_ignore_ascii_case(name));
    if !renames.iter().any(|(_, to)| is_in_use(to)) {
        return renames;
    }
    let mut first_steps = Vec::new();
    let mut second_steps = Vec::new();
    for (position, (from, to)) in renames.into_iter().enumerate() {
        let temporary = format!("__renaming_{position}");
        first_steps.push((from, temporary.clone()));
        second_steps.push((temporary, to));
    }
    [first_steps, second_steps].concat()
}
