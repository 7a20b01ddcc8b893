//! A table or a view as the database describes it, for one whose struct this program does not have.

use diesel::QueryResult;
use supra_indexer_model::names::{excerpt, quoted};

use super::DbConnection;
use super::live_schema::{self, LiveColumn, texts_about};
use crate::Error;

pub(crate) struct LiveTable {
    pub name: String,
    pub is_view: bool,
    pub columns: Vec<LiveColumn>,
    /// The columns of its primary key, if it has one.
    pub key: Vec<String>,
    /// The columns of each plain index.
    pub indexes: Vec<Vec<String>>,
}

impl LiveTable {
    /// `name` may be in any letter case, as in SQL.
    pub fn read(connection: &mut DbConnection<'_>, name: &str) -> QueryResult<Option<Self>> {
        const KINDS: [&str; 2] = [
            "SELECT CASE WHEN relkind IN ('v', 'm') THEN 'view' ELSE 'table' END AS text
             FROM pg_class WHERE oid = to_regclass($1) AND relkind IN ('r', 'p', 'f', 'v', 'm')",
            "SELECT type AS text FROM sqlite_master
             WHERE name = ? COLLATE NOCASE AND type IN ('table', 'view')",
        ];
        for name in [name.to_owned(), name.to_ascii_lowercase()] {
            if let Some(kind) = texts_about(connection, &name, KINDS)?.pop() {
                let is_view = kind == "view";
                let mut columns = live_schema::columns(connection, &name)?;
                // In a view, SQLite gives this name to the lack of a type, which our wide integers have.
                for column in
                    columns.iter_mut().filter(|column| is_view && column.sql_type == "blob")
                {
                    column.sql_type.clear();
                }
                return Ok(Some(Self {
                    is_view,
                    columns,
                    key: live_schema::key(connection, &name)?,
                    indexes: indexes(connection, &name)?,
                    name,
                }));
            }
        }
        Ok(None)
    }
}

fn indexes(connection: &mut DbConnection<'_>, table: &str) -> QueryResult<Vec<Vec<String>>> {
    const POSTGRES: &str = "
        SELECT json_agg(attname ORDER BY position)::text AS text
        FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid JOIN pg_am ON pg_am.oid = relam,
             unnest(indkey) WITH ORDINALITY AS part (number, position), pg_attribute
        WHERE indrelid = to_regclass($1) AND attrelid = indrelid AND attnum = number
          AND amname = 'btree' AND indisvalid AND indpred IS NULL AND indexprs IS NULL
        GROUP BY indexrelid";
    const SQLITE: &str = "
        SELECT (SELECT json_group_array(name ORDER BY seqno) FROM pragma_index_info(list.name)) AS text
        FROM pragma_index_list(?) AS list WHERE NOT partial";
    let lists = texts_about(connection, table, [POSTGRES, SQLITE])?;
    // An index on an expression has a null for its name, and is passed over.
    Ok(lists.iter().filter_map(|list| serde_json::from_str(list).ok()).collect())
}

/// Text that changes when `table` is replaced. No swap replaces it until this transaction ends.
pub(crate) fn identity(connection: &mut DbConnection<'_>, table: &str) -> QueryResult<String> {
    let postgres = format!(
        "SELECT to_regclass($1)::oid::text AS text WHERE NOT EXISTS (SELECT FROM {} WHERE false)",
        quoted(table)
    );
    const SQLITE: &str = "SELECT sql AS text FROM sqlite_master WHERE name = ? COLLATE NOCASE";
    Ok(texts_about(connection, table, [&postgres, SQLITE])?.concat())
}

pub(crate) fn missing(name: &str) -> Error {
    Error::schema(
        format!("the database has no table or view `{}` to serve", excerpt(name)),
        "create it in a migration, or correct the name in `--serve-table` or `serve_table`",
    )
}
