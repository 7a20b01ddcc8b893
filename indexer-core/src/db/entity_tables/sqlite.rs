//! Replacing a table of SQLite. Its readers keep the old one until the commit, and never wait.

use diesel::QueryResult;
use supra_indexer_model::migration::ddl::create_table;
use supra_indexer_model::names::{qualified_list, quoted, quoted_list};
use supra_indexer_model::table::{Backend, Table, is_derived_index_name};

use super::{restore, shadow, update_indexes};
use crate::StoreError;
use crate::db::DbConnection;
use crate::db::live_schema::texts;

/// Gives each of two tables the name of the other.
pub(super) fn exchange_names(
    connection: &mut DbConnection<'_>,
    a: &str,
    b: &str,
) -> QueryResult<()> {
    let [a, b] = [a, b].map(quoted);
    // With this setting, a rename leaves views as they are.
    let outcome = connection.execute(&format!(
        "PRAGMA legacy_alter_table = ON;
         ALTER TABLE {a} RENAME TO __exchanged;
         ALTER TABLE {b} RENAME TO {a};
         ALTER TABLE __exchanged RENAME TO {b};"
    ));
    connection.execute("PRAGMA legacy_alter_table = OFF").and(outcome)
}

/// Views name their tables, so they need not be made again. Indexes and triggers go with the old table.
pub(super) fn replace(connection: &mut DbConnection<'_>, table: &Table) -> Result<(), StoreError> {
    let additions = indexes_and_triggers(connection, table)?;
    let mut view_checks = Vec::new();
    for view in texts(connection, "SELECT name AS text FROM sqlite_master WHERE type = ?", "view")?
    {
        let check = format!("SELECT * FROM {} LIMIT 0", quoted(&view));
        view_checks.extend(connection.execute(&check).is_ok().then_some(check));
    }

    let shadow = shadow::name_of(&table.name);
    let columns = quoted_list(table.column_names());
    let shadow_columns = qualified_list(&shadow, table.column_names());
    let [live, shadow] = [&table.name, &shadow].map(|name| quoted(name));
    connection.execute(&format!(
        "DROP TABLE {live};
         {}
         INSERT INTO {live} ({columns}) SELECT {shadow_columns} FROM {shadow};
         DROP TABLE {shadow};",
        create_table(table, Backend::Sqlite)
    ))?;
    update_indexes(connection, table)?;
    additions.iter().chain(&view_checks).try_for_each(|sql| restore(connection, table, sql))
}

/// The statements that have made the user's own.
fn indexes_and_triggers(
    connection: &mut DbConnection<'_>,
    table: &Table,
) -> QueryResult<Vec<String>> {
    const NAMES: &str = "
        SELECT name AS text FROM sqlite_master
        WHERE tbl_name = ? COLLATE NOCASE AND type IN ('index', 'trigger') AND sql IS NOT NULL";
    const STATEMENT: &str = "SELECT sql AS text FROM sqlite_master WHERE name = ?";

    let mut statements = Vec::new();
    for name in texts(connection, NAMES, &table.name)? {
        if !is_derived_index_name(&name) {
            statements.extend(texts(connection, STATEMENT, &name)?);
        }
    }
    Ok(statements)
}
