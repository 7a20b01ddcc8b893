//! What the live database says of its tables, and how that differs from their definitions.

use diesel::prelude::*;
use diesel::sql_types::{Bool, Text};
use supra_indexer_model::names::{printable, quoted};
use supra_indexer_model::table::{Backend, Column, Table};

use super::{DbConnection, with_connection};

const POSTGRES_COLUMNS: &str = "
    SELECT attname::text AS name, format_type(atttypid, atttypmod) AS sql_type,
           attnotnull AS is_required, atthasdef OR attidentity <> '' AS has_default
    FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped";

const SQLITE_COLUMNS: &str = r#"
    SELECT name, lower(type) AS sql_type,
           "notnull" AS is_required, dflt_value IS NOT NULL AS has_default
    FROM pragma_table_info(?)"#;

#[derive(QueryableByName)]
struct LiveColumn {
    #[diesel(sql_type = Text)]
    name: String,
    #[diesel(sql_type = Text)]
    sql_type: String,
    #[diesel(sql_type = Bool)]
    is_required: bool,
    #[diesel(sql_type = Bool)]
    has_default: bool,
}

fn columns(connection: &mut DbConnection<'_>, table: &str) -> QueryResult<Vec<LiveColumn>> {
    let (query, table) = match connection.backend() {
        Backend::Postgres => (POSTGRES_COLUMNS, quoted(table)),
        Backend::Sqlite => (SQLITE_COLUMNS, table.to_owned()),
    };
    with_connection!(connection, |db| diesel::sql_query(query).bind::<Text, _>(table).load(db))
}

pub(crate) fn has_table(connection: &mut DbConnection<'_>, table: &str) -> QueryResult<bool> {
    Ok(!columns(connection, table)?.is_empty())
}

/// Whether `table` has the index `name`. One that is still being built does not count.
#[cfg(feature = "http")]
pub(crate) fn has_postgres_index(
    connection: &mut DbConnection<'_>,
    table: &str,
    name: &str,
) -> QueryResult<bool> {
    const INDEX: &str = "
        SELECT FROM pg_index
        WHERE indrelid = to_regclass($1) AND indexrelid = to_regclass($2) AND indisvalid";
    let query = diesel::sql_query(INDEX).bind::<Text, _>(quoted(table));
    let query = query.bind::<Text, _>(quoted(name));
    with_connection!(connection, |db| query.execute(db).map(|rows| rows > 0))
}

/// Each difference that would stop the rows of `table` from being written or loaded.
///
/// An extra column that can be left out is none: a newer release of the program may have added it.
pub(crate) fn differences(
    connection: &mut DbConnection<'_>,
    table: &Table,
) -> QueryResult<Vec<String>> {
    let mut live = columns(connection, &table.name)?;
    if live.is_empty() {
        return Ok(vec![format!("the table `{}` does not exist", table.name)]);
    }

    let mut differences = Vec::new();
    for defined @ Column { name, shape, .. } in &table.columns {
        let path = format!("`{}.{name}`", table.name);
        let Some(position) = live.iter().position(|column| column.name == *name) else {
            differences.push(format!("{path} does not exist"));
            continue;
        };
        let column = live.remove(position);
        let found = definition(&printable(&column.sql_type), column.is_required);
        let expected =
            definition(defined.column_type().sql(connection.backend()), !shape.is_optional());
        if found != expected {
            differences.push(format!("{path} is `{found}`, but its field needs `{expected}`"));
        }
    }
    let required_extras = live.iter().filter(|column| column.is_required && !column.has_default);
    differences.extend(required_extras.map(|column| {
        format!("`{}.{}` needs a value, but no field has one", table.name, printable(&column.name))
    }));
    Ok(differences)
}

fn definition(sql_type: &str, is_required: bool) -> String {
    let nullability = if is_required { "NOT NULL" } else { "NULL" };
    format!("{sql_type} {nullability}").trim_start().to_owned()
}
