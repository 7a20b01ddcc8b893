//! What the live database says of its tables, and how that differs from their definitions.

use diesel::prelude::*;
use diesel::sql_types::{Bool, Text};
use supra_indexer_model::names::{printable, quoted};
use supra_indexer_model::table::{Backend, Column, Table};

use super::{DbConnection, with_connection};

const POSTGRES_COLUMNS: &str = "
    SELECT attname::text AS name, format_type(atttypid, atttypmod) AS sql_type,
           attnotnull AS is_required, atthasdef OR attidentity <> '' AS has_default,
           attcollation IN (SELECT oid FROM pg_collation WHERE collname IN ('C', 'POSIX')) AS has_byte_order
    FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
    ORDER BY attnum";

const SQLITE_COLUMNS: &str = r#"
    SELECT name, lower(type) AS sql_type,
           "notnull" AS is_required, dflt_value IS NOT NULL AS has_default, true AS has_byte_order
    FROM pragma_table_info(?)"#;

#[derive(QueryableByName)]
pub(crate) struct LiveColumn {
    #[diesel(sql_type = Text)]
    pub name: String,
    #[diesel(sql_type = Text)]
    pub sql_type: String,
    #[diesel(sql_type = Bool)]
    pub is_required: bool,
    #[diesel(sql_type = Bool)]
    has_default: bool,
    /// Whether the database sorts its text by bytes.
    #[diesel(sql_type = Bool)]
    pub has_byte_order: bool,
}

pub(super) fn columns(
    connection: &mut DbConnection<'_>,
    table: &str,
) -> QueryResult<Vec<LiveColumn>> {
    let (query, table) = match connection.backend() {
        Backend::Postgres => (POSTGRES_COLUMNS, quoted(table)),
        Backend::Sqlite => (SQLITE_COLUMNS, table.to_owned()),
    };
    with_connection!(connection, |db| diesel::sql_query(query).bind::<Text, _>(table).load(db))
}

pub(crate) fn has_table(connection: &mut DbConnection<'_>, table: &str) -> QueryResult<bool> {
    Ok(!columns(connection, table)?.is_empty())
}

/// Whether `table` exists and may be read. A role may have been given its rights before the table was made.
pub(super) fn can_read(connection: &mut DbConnection<'_>, table: &str) -> QueryResult<bool> {
    const POSTGRES: &str = "SELECT '' AS text WHERE has_table_privilege(to_regclass($1), 'SELECT')";
    const SQLITE: &str = "SELECT name AS text FROM sqlite_master WHERE name = ?";
    Ok(!texts_about(connection, table, [POSTGRES, SQLITE])?.is_empty())
}

/// The names of the columns of its primary key, in order.
pub(super) fn key(connection: &mut DbConnection<'_>, table: &str) -> QueryResult<Vec<String>> {
    const POSTGRES: &str = "
        SELECT attname::text AS text
        FROM pg_index, unnest(indkey) WITH ORDINALITY AS part (number, position), pg_attribute
        WHERE indrelid = to_regclass($1) AND indisprimary AND attrelid = indrelid AND attnum = number
        ORDER BY position";
    const SQLITE: &str = "SELECT name AS text FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk";
    texts_about(connection, table, [POSTGRES, SQLITE])
}

/// The names of the indexes of `table`, apart from that of its key.
pub(super) fn index_names(
    connection: &mut DbConnection<'_>,
    table: &str,
) -> QueryResult<Vec<String>> {
    const POSTGRES: &str = "
        SELECT relname::text AS text FROM pg_index JOIN pg_class ON oid = indexrelid
        WHERE indrelid = to_regclass($1) AND NOT indisprimary";
    const SQLITE: &str = "SELECT name AS text FROM pragma_index_list(?) WHERE origin = 'c'";
    texts_about(connection, table, [POSTGRES, SQLITE])
}

/// The names of the tables in the indexer's schema that begin with `prefix`.
pub(super) fn tables_with_prefix(
    connection: &mut DbConnection<'_>,
    prefix: &str,
) -> QueryResult<Vec<String>> {
    let query = match connection.backend() {
        Backend::Postgres => {
            "SELECT tablename::text AS text FROM pg_tables
             WHERE schemaname = current_schema() AND starts_with(tablename, $1)"
        }
        Backend::Sqlite => {
            "SELECT name AS text FROM sqlite_master WHERE type = 'table' AND instr(name, ?) = 1"
        }
    };
    texts(connection, query, prefix)
}

/// Runs the one of `[postgres, sqlite]` that fits, with the name of `table` as its parameter.
pub(super) fn texts_about(
    connection: &mut DbConnection<'_>,
    table: &str,
    [postgres, sqlite]: [&str; 2],
) -> QueryResult<Vec<String>> {
    match connection.backend() {
        Backend::Postgres => texts(connection, postgres, &quoted(table)),
        Backend::Sqlite => texts(connection, sqlite, table),
    }
}

/// The column `text` of each row that `query` gives for its one `parameter`.
pub(super) fn texts(
    connection: &mut DbConnection<'_>,
    query: &str,
    parameter: &str,
) -> QueryResult<Vec<String>> {
    #[derive(QueryableByName)]
    struct Row {
        #[diesel(sql_type = Text)]
        text: String,
    }

    let query = diesel::sql_query(query).bind::<Text, _>(parameter);
    let rows: Vec<Row> = with_connection!(connection, |db| query.load(db)?);
    Ok(rows.into_iter().map(|row| row.text).collect())
}

/// Whether the live table has the columns and the key of `table`, and no other column.
pub(super) fn has_layout_of(connection: &mut DbConnection<'_>, table: &Table) -> QueryResult<bool> {
    Ok(is_readable_as(connection, table)?
        && columns(connection, &table.name)?.len() == table.columns.len())
}

/// Whether the rows of the live table can be loaded and paged through as those of `table`.
pub(crate) fn is_readable_as(
    connection: &mut DbConnection<'_>,
    table: &Table,
) -> QueryResult<bool> {
    Ok(differences(connection, table)?.is_empty() && key(connection, &table.name)? == table.key)
}

/// Whether the keys of the live table can be compared with those of `table`.
pub(super) fn has_key_of(connection: &mut DbConnection<'_>, table: &Table) -> QueryResult<bool> {
    let live = columns(connection, &table.name)?;
    let backend = connection.backend();
    let has_type = |position: usize| {
        let ours = &table.columns[position];
        live.iter().any(|it| it.name == ours.name && it.sql_type == ours.column_type().sql(backend))
    };
    Ok(key(connection, &table.name)? == table.key
        && table.key_positions().into_iter().all(has_type))
}

/// Whether `table` has the index `name`. One that is still being built does not count.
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
