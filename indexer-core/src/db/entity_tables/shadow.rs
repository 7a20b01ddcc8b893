//! The *shadow* of an entity's table: a second table, which a rebuild fills while the first is read.

use std::sync::Arc;

use diesel::QueryResult;
use supra_indexer_model::migration::ddl::create_table;
use supra_indexer_model::names::quoted;
use supra_indexer_model::table::{Backend, Table, derived_name};

use super::{postgres, sqlite, update_indexes};
use crate::db::checkpoints::Checkpoint;
use crate::db::{DbConnection, live_schema};

const PREFIX: &str = "__rebuild";

pub(super) fn name_of(table: &str) -> String {
    derived_name(&[PREFIX, table], "table")
}

pub(crate) fn of(table: &Table) -> Table {
    Table { name: name_of(&table.name), ..table.clone() }
}

/// Makes an empty shadow of `table`, in place of any that it has. Indexes are quicker to make at the end.
pub(crate) fn create(connection: &mut DbConnection<'_>, table: &Table) -> QueryResult<()> {
    let shadow = of(table);
    let backend = connection.backend();
    connection.execute(&format!("DROP TABLE IF EXISTS {}", quoted(&shadow.name)))?;
    connection.execute(&create_table(&shadow, backend))?;
    match backend {
        Backend::Postgres => postgres::revoke_default_grants(connection, &shadow),
        Backend::Sqlite => Ok(()),
    }
}

/// Gives the shadow of `table` those of its indexes that it lacks.
pub(crate) fn add_indexes(connection: &mut DbConnection<'_>, table: &Table) -> QueryResult<()> {
    update_indexes(connection, &of(table))
}

/// Drops each shadow table that no checkpoint is rebuilding.
pub(crate) fn drop_unused(connection: &mut DbConnection<'_>) -> QueryResult<()> {
    // The tables are listed first. A rebuild that begins meanwhile has its checkpoint before its tables.
    let mut shadows = live_schema::tables_with_prefix(connection, &format!("{PREFIX}_"))?;
    for rebuild in Checkpoint::all(connection)?.iter().filter(|stored| stored.is_rebuild()) {
        shadows
            .retain(|shadow| rebuild.owner.entity_tables().all(|table| name_of(table) != *shadow));
    }
    let drop_table = |shadow: &String| format!("DROP TABLE IF EXISTS {}", quoted(shadow));
    shadows.iter().try_for_each(|shadow| connection.execute(&drop_table(shadow)))
}

/// Runs `work` while the name of each of `tables` means its shadow, in this transaction alone.
///
/// So a handler's own queries need not know of the rebuild. If `work` fails, roll the transaction back.
pub(crate) fn in_place_of<T, E: From<diesel::result::Error>>(
    connection: &mut DbConnection<'_>,
    tables: &[Arc<Table>],
    work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, E>,
) -> Result<T, E> {
    let backend = connection.backend();
    for Table { name, .. } in tables.iter().map(Arc::as_ref) {
        match backend {
            Backend::Postgres => postgres::hide_behind_view(connection, name, &name_of(name))?,
            Backend::Sqlite => sqlite::exchange_names(connection, name, &name_of(name))?,
        }
    }
    let outcome = work(connection)?;
    for Table { name, .. } in tables.iter().map(Arc::as_ref) {
        match backend {
            Backend::Postgres => {
                connection.execute(&format!("DROP VIEW pg_temp.{}", quoted(name)))?
            }
            Backend::Sqlite => sqlite::exchange_names(connection, name, &name_of(name))?,
        }
    }
    Ok(outcome)
}
