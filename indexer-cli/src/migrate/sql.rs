//! A diff as SQL, for one database. It does no I/O.

use supra_indexer_model::built_in::KEY_COLUMNS;
use supra_indexer_model::hash_index;
use supra_indexer_model::names::{qualified_list, quoted, quoted_list};
use supra_indexer_model::shape::Shape;
use supra_indexer_model::table::{Backend, Column, IndexKind, Table};

use super::diff::{Diff, Kept};

/// The statements that carry out `diff`. There are none if only the lock changes.
///
/// Names are freed before they are taken, so one migration may swap or reuse them.
pub(super) fn script(diff: &Diff<'_>, backend: Backend) -> String {
    let mut script = Script { backend, paragraphs: Vec::new() };
    let moved = diff.kept.iter().filter(|kept| kept.old.name != kept.new.name).map(|kept| kept.old);
    for table in diff.dropped.iter().copied().chain(moved) {
        script.add(release_readers(&table.name));
    }
    for table in &diff.dropped {
        let name = &table.name;
        script.add([
            format!("DROP TABLE {};", quoted(name)),
            format!("DELETE FROM \"block_heights\" WHERE \"name\" = '{name}';"),
            forget_errors(name),
        ]);
    }
    let indexes: Vec<_> = diff.kept.iter().map(|kept| IndexChanges::of(*kept, backend)).collect();
    script.add(
        indexes
            .iter()
            .flat_map(|changes| &changes.dropped)
            .map(|name| format!("DROP INDEX {};", quoted(name))),
    );
    let dropped_hashes = indexes.iter().flat_map(|changes| &changes.dropped_hashes);
    script.add(dropped_hashes.map(|name| format!("DROP INDEX IF EXISTS {};", quoted(name))));
    for (from, to) in
        renames(diff.kept.iter().map(|kept| (kept.old.name.clone(), kept.new.name.clone())))
    {
        script.add([
            format!("ALTER TABLE {} RENAME TO {};", quoted(&from), quoted(&to)),
            format!("UPDATE \"block_heights\" SET \"name\" = '{to}' WHERE \"name\" = '{from}';"),
            format!("UPDATE \"ingestion_errors\" SET \"collector\" = '{to}' WHERE \"collector\" = '{from}';"),
        ]);
    }
    diff.kept.iter().for_each(|kept| script.alter_table(*kept));
    let renamed = renames(indexes.iter().flat_map(|changes| changes.renamed.clone()));
    script.add(
        renamed
            .iter()
            .map(|(from, to)| format!("ALTER INDEX {} RENAME TO {};", quoted(from), quoted(to))),
    );
    let renamed_hashes = renames(indexes.iter().flat_map(|changes| changes.renamed_hashes.clone()));
    script.add(renamed_hashes.iter().map(|(from, to)| {
        format!("ALTER INDEX IF EXISTS {} RENAME TO {};", quoted(from), quoted(to))
    }));
    for (kept, changes) in diff.kept.iter().zip(&indexes) {
        script.add(changes.created.iter().map(|index| create_index(kept.new, index, backend)));
    }
    for table in &diff.created {
        let head = [format!("-- {}", table.event), create_table(table, backend)];
        script.add(
            head.into_iter()
                .chain(table.indexes.iter().map(|index| create_index(table, index, backend))),
        );
    }
    script.paragraphs.join("\n")
}

struct Script {
    backend: Backend,
    paragraphs: Vec<String>,
}

impl Script {
    fn add(&mut self, lines: impl IntoIterator<Item = String>) {
        let paragraph: String = lines.into_iter().map(|line| line + "\n").collect();
        self.paragraphs.extend((!paragraph.is_empty()).then_some(paragraph));
    }

    fn alter_table(&mut self, kept: Kept<'_>) {
        let (backend, table) = (self.backend, &kept.new.name);
        if kept.is_emptied {
            let empty = if backend == Backend::Postgres { "TRUNCATE" } else { "DELETE FROM" };
            self.add([
                "-- The stored rows do not fit. The indexer fills this table again from its first block.".to_owned(),
                format!(
                    "UPDATE \"block_heights\"\n\
                     SET \"block_height\" = \"first_block\" - 1, \"generation\" = \"generation\" + 1,\n    \
                     \"event_type\" = NULL, \"fingerprint\" = NULL\n\
                     WHERE \"name\" = '{table}';"
                ),
                format!("{empty} {};", quoted(table)),
                forget_errors(table),
            ]);
        }

        let alter = |change: String| format!("ALTER TABLE {} {change};", quoted(table));
        let (remade, in_place): (Vec<_>, Vec<_>) =
            kept.kept_columns().partition(|pair| is_remade(kept, *pair));
        let dropped = kept.dropped_columns().chain(remade.iter().map(|(old, _)| *old));
        let renamed =
            renames(in_place.iter().map(|(old, new)| (old.name.clone(), new.name.clone())));
        let added = kept.added_columns().chain(remade.iter().map(|(_, new)| *new));
        let dropped =
            dropped.map(|old| &*old.name).chain(kept.dropped_built_ins().map(|old| old.name));
        let dropped = dropped.map(|name| format!("DROP COLUMN {}", quoted(name)));
        let renamed = renamed
            .iter()
            .map(|(from, to)| format!("RENAME COLUMN {} TO {}", quoted(from), quoted(to)));
        let added = added.map(|new| (&*new.name, &new.shape));
        let added = kept.added_built_ins().map(|new| (new.name, new.shape)).chain(added);
        let added =
            added.map(|(name, shape)| format!("ADD COLUMN {}", definition(name, shape, backend)));
        self.add(dropped.chain(renamed).chain(added).map(alter));

        if is_rebuilt(kept, backend) {
            return self.add(rebuild(kept.new));
        }
        for (_, new) in in_place.into_iter().filter(|pair| changes_nullability(*pair)) {
            let (column, spare) = (quoted(&new.name), "__nullable");
            match backend {
                Backend::Postgres => {
                    let verb = if new.shape.is_optional() { "DROP" } else { "SET" };
                    self.add([alter(format!("ALTER COLUMN {column} {verb} NOT NULL"))]);
                }
                // Unlike a rebuild, this can fail on what the user has added, but never drops it.
                Backend::Sqlite => self.add([
                    "-- SQLite cannot drop NOT NULL, so the values move to a column without it.".to_owned(),
"-- Drop any index, view or trigger of your own on it first, and create it again after.".to_owned(),
                    alter(format!(
                        "ADD COLUMN {}",
                        definition(spare, &new.shape, backend)
                    )),
                    format!("UPDATE {} SET {} = {column};", quoted(table), quoted(spare)),
                    alter(format!("DROP COLUMN {column}")),
                    alter(format!("RENAME COLUMN {} TO {column}", quoted(spare))),
                ]),
            }
        }
    }
}

fn changes_nullability((old, new): (&Column, &Column)) -> bool {
    old.shape.is_optional() != new.shape.is_optional()
}

/// In an empty table, the simplest way to change a column is to drop it and add it again.
fn is_remade(kept: Kept<'_>, (old, new): (&Column, &Column)) -> bool {
    kept.is_emptied && old.shape != new.shape
}

fn is_rebuilt(kept: Kept<'_>, backend: Backend) -> bool {
    let becomes_required =
        |(old, new): (&Column, &Column)| old.shape.is_optional() && !new.shape.is_optional();
    backend == Backend::Sqlite && !kept.is_emptied && kept.kept_columns().any(becomes_required)
}

fn rebuild(table: &Table) -> [String; 6] {
    let names = || table.all_columns().map(|(name, _)| name);
    let (columns, copies) = (quoted_list(names()), qualified_list("__rows", names()));
    let name = quoted(&table.name);
    [
        "-- SQLite cannot add NOT NULL, so the table is made again. Anything added to it by hand goes.".to_owned(),
        format!("CREATE TABLE \"__rows\" AS SELECT * FROM {name};"),
        format!("DROP TABLE {name};"),
        create_table(table, Backend::Sqlite),
        format!("INSERT INTO {name} ({columns})\nSELECT {copies} FROM \"__rows\";"),
        "DROP TABLE \"__rows\";".to_owned(),
    ]
}

#[derive(Default)]
struct IndexChanges {
    dropped: Vec<String>,
    renamed: Vec<(String, String)>,
    created: Vec<Vec<String>>,
    /// The indexes on hashes are listed apart, because a database may lack them.
    dropped_hashes: Vec<String>,
    renamed_hashes: Vec<(String, String)>,
}

impl IndexChanges {
    fn of(kept: Kept<'_>, backend: Backend) -> Self {
        let mut changes =
            Self { created: kept.new.indexes.iter().cloned().collect(), ..Self::default() };
        let is_replaced = |name: &String| {
            let pair = kept.kept_columns().find(|(old, _)| old.name == *name);
            pair.is_some_and(|pair| {
                is_remade(kept, pair) || (backend == Backend::Sqlite && changes_nullability(pair))
            }) || kept.dropped_built_ins().any(|old| old.name == name)
        };
        for index in &kept.old.indexes {
            let name = kept.old.index_name(index);
            let survives = |successor: &Vec<String>| {
                // SQLite cannot rename an index.
                let keeps_name =
                    backend == Backend::Postgres || kept.new.index_name(successor) == name;
                keeps_name && !is_rebuilt(kept, backend) && !index.iter().any(is_replaced)
            };
            let hash_name = hashed_column(kept.old, index, backend)
                .map(|column| hash_index::name(&kept.old.name, column));
            match kept.successor(index).filter(survives) {
                Some(successor) => {
                    let new_hash_name = hash_index::name(&kept.new.name, &successor[0]);
                    changes.renamed_hashes.extend(hash_name.map(|name| (name, new_hash_name)));
                    changes.renamed.push((name, kept.new.index_name(&successor)));
                    changes.created.retain(|index| *index != successor);
                }
                None => {
                    changes.dropped.push(name);
                    changes.dropped_hashes.extend(hash_name);
                }
            }
        }
        if backend == Backend::Postgres {
            changes.renamed.push((kept.old.key_name(), kept.new.key_name()));
        }
        changes
    }
}

/// The steps of some renames. If one needs a name that another has yet to give up, all take two.
fn renames(pairs: impl Iterator<Item = (String, String)>) -> Vec<(String, String)> {
    let pairs: Vec<_> = pairs.filter(|(from, to)| from != to).collect();
    if !pairs.iter().any(|(_, to)| pairs.iter().any(|(from, _)| from.eq_ignore_ascii_case(to))) {
        return pairs;
    }
    let spare = |position: usize| format!("__renaming_{position}");
    let aside =
        pairs.iter().enumerate().map(|(position, (from, _))| (from.clone(), spare(position)));
    aside
        .chain(pairs.iter().enumerate().map(|(position, (_, to))| (spare(position), to.clone())))
        .collect()
}

/// Readers know a table by its name, which another may take.
fn release_readers(table: &str) -> [String; 3] {
    // LIKE would take `_` for any letter.
    let reads_it = format!("replace(\"inputs\", '\"{table}\":', '') <> \"inputs\"");
    [
        format!("-- What has read \"{table}\" starts over."),
        format!("DELETE FROM \"block_heights\" WHERE \"fingerprint\" = 'sink' AND {reads_it};"),
        format!("UPDATE \"block_heights\" SET \"inputs\" = '{{}}' WHERE {reads_it};"),
    ]
}

fn forget_errors(table: &str) -> String {
    format!("DELETE FROM \"ingestion_errors\" WHERE \"collector\" = '{table}';")
}

fn create_table(table: &Table, backend: Backend) -> String {
    let columns = table.all_columns().map(|(name, shape)| definition(name, shape, backend));
    let columns: String = columns.map(|column| format!("    {column},\n")).collect();
    let (constraint, options) = match backend {
        Backend::Postgres => (format!("CONSTRAINT {} ", quoted(&table.key_name())), ""),
        Backend::Sqlite => (String::new(), " WITHOUT ROWID"),
    };
    let (name, key) = (quoted(&table.name), quoted_list(KEY_COLUMNS));
    format!("CREATE TABLE {name} (\n{columns}    {constraint}PRIMARY KEY ({key})\n){options};")
}

fn definition(name: &str, shape: &Shape, backend: Backend) -> String {
    let (name, constraint) = (quoted(name), if shape.is_optional() { "" } else { "NOT NULL" });
    let words = [&name, shape.column_type().sql(backend), constraint];
    words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

fn create_index(table: &Table, index: &[String], backend: Backend) -> String {
    let columns = index.iter().map(String::as_str);
    let method = match (backend, table.index_kind(index)) {
        (Backend::Postgres, IndexKind::AnyString) => {
            format!("USING spgist ({})", quoted_list(columns))
        }
        // With the key at its end, it gives the matching rows in chain order. SQLite adds it itself.
        (Backend::Postgres, _) => {
            let key =
                KEY_COLUMNS.into_iter().filter(|key| !index.iter().any(|column| column == key));
            format!("({})", quoted_list(columns.chain(key)))
        }
        (Backend::Sqlite, _) => format!("({})", quoted_list(columns)),
    };
    let mut statements = format!(
        "CREATE INDEX {}\n    ON {} {method};",
        quoted(&table.index_name(index)),
        quoted(&table.name)
    );
    if let Some(column) = hashed_column(table, index, backend) {
        // One that was made by hand outlives a migration that was written without it.
        statements += &format!(
            "\nCREATE INDEX IF NOT EXISTS {}\n    {};",
            quoted(&hash_index::name(&table.name, column)),
            hash_index::definition(&table.name, column)
        );
    }
    statements
}

/// The column of `index`, if it also gets an index on its hash.
fn hashed_column<'a>(table: &Table, index: &'a [String], backend: Backend) -> Option<&'a str> {
    let is_hashed = backend == Backend::Postgres && table.index_kind(index) == IndexKind::AnyString;
    is_hashed.then(|| &*index[0])
}
