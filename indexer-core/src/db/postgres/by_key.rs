//! Rows by their keys. Each column is bound as one array, so a statement's text does not grow with them.

use diesel::pg::{Pg, PgRowByRowLoadingMode};
use diesel::query_builder::{AstPass, QueryFragment};
use diesel::query_dsl::methods::ExecuteDsl;
use diesel::serialize::{self, IsNull, Output, ToSql};
use diesel::sql_types::{Array, BigInt, Binary, Bool, Double, Integer, SmallInt, Text};
use diesel::{PgConnection, QueryResult};
use supra_indexer_model::names::{qualified_list, quoted, quoted_list};
use supra_indexer_model::table::{ColumnType, Table};

use crate::db::read_cells::read_rows;
use crate::db::select::Select;
use crate::db::statements::{insert_into, key_types, select_columns};
use crate::sql::postgres::write_cell;
use crate::sql::{Int, JsonValue, UtcTime};
use crate::value::Cell;

/// The name under which a statement has the keys that were given. No table can have it.
const KEYS: &str = "__keys";

pub(in crate::db) fn read(
    db: &mut PgConnection,
    table: &Table,
    keys: Vec<Cell<'_>>,
    take: impl FnMut(Vec<Cell<'static>>) -> bool,
) -> QueryResult<()> {
    let mut select = Select::new();
    select.sql("SELECT found.* FROM ");
    bind_keys(&mut select, table, keys);
    // The limit has each key looked up in the index. A join might read the whole table.
    select.sql(&format!(
        ", LATERAL ({} FROM {} WHERE {} LIMIT 1) AS found",
        select_columns(table),
        quoted(&table.name),
        has_given_key(table)
    ));
    read_rows::<PgRowByRowLoadingMode, _>(db, select, &table.column_types(), take)
}

pub(in crate::db) fn write(
    db: &mut PgConnection,
    table: &Table,
    rows: Vec<Cell<'_>>,
    on_conflict: &str,
) -> QueryResult<()> {
    let mut insert = Select::new();
    insert.sql(&format!("{} SELECT * FROM ", insert_into(table)));
    bind_rows(&mut insert, &table.column_types(), rows);
    insert.sql(&format!(" {on_conflict}"));
    ExecuteDsl::execute(insert, db).map(drop)
}

pub(in crate::db) fn delete(
    db: &mut PgConnection,
    table: &Table,
    keys: Vec<Cell<'_>>,
) -> QueryResult<()> {
    let mut delete = Select::new();
    delete.sql(&format!("DELETE FROM {} USING ", quoted(&table.name)));
    bind_keys(&mut delete, table, keys);
    delete.sql(&format!(" WHERE {}", has_given_key(table)));
    ExecuteDsl::execute(delete, db).map(drop)
}

fn has_given_key(table: &Table) -> String {
    format!(
        "({}) = ({})",
        qualified_list(&table.name, &table.key),
        qualified_list(KEYS, &table.key)
    )
}

fn bind_keys<'a>(statement: &mut Select<ColumnArray<'a>>, table: &Table, keys: Vec<Cell<'a>>) {
    bind_rows(statement, &key_types(table), keys);
    statement.sql(&format!(" AS {KEYS} ({})", quoted_list(&table.key)));
}

/// Adds an expression that gives `cells` as rows.
fn bind_rows<'a>(
    statement: &mut Select<ColumnArray<'a>>,
    types: &[ColumnType],
    cells: Vec<Cell<'a>>,
) {
    let row_count = cells.len() / types.len();
    let empty = |&column_type| ColumnArray { column_type, elements: Vec::with_capacity(row_count) };
    let mut arrays: Vec<_> = types.iter().map(empty).collect();
    for (position, cell) in cells.into_iter().enumerate() {
        arrays[position % types.len()].elements.push(Element(cell));
    }
    let mut separator = "unnest(";
    for array in arrays {
        statement.sql(separator).bind(array);
        separator = ", ";
    }
    statement.sql(")");
}

/// The values of one column.
struct ColumnArray<'a> {
    column_type: ColumnType,
    elements: Vec<Element<'a>>,
}

#[derive(Debug)]
struct Element<'a>(Cell<'a>);

impl QueryFragment<Pg> for ColumnArray<'_> {
    fn walk_ast<'b>(&'b self, mut pass: AstPass<'_, 'b, Pg>) -> QueryResult<()> {
        let elements = &self.elements;
        match self.column_type {
            ColumnType::Bool => pass.push_bind_param::<Array<Bool>, _>(elements),
            ColumnType::SmallInt => pass.push_bind_param::<Array<SmallInt>, _>(elements),
            ColumnType::Integer => pass.push_bind_param::<Array<Integer>, _>(elements),
            ColumnType::BigInt => pass.push_bind_param::<Array<BigInt>, _>(elements),
            ColumnType::U64
            | ColumnType::U128
            | ColumnType::U256
            | ColumnType::I128
            | ColumnType::SortableI128 => pass.push_bind_param::<Array<Int>, _>(elements),
            ColumnType::Float => pass.push_bind_param::<Array<Double>, _>(elements),
            ColumnType::Text => pass.push_bind_param::<Array<Text>, _>(elements),
            ColumnType::Bytes => pass.push_bind_param::<Array<Binary>, _>(elements),
            ColumnType::Json => pass.push_bind_param::<Array<JsonValue>, _>(elements),
            ColumnType::Time => pass.push_bind_param::<Array<UtcTime>, _>(elements),
        }
    }
}

impl<SqlType> ToSql<SqlType, Pg> for Element<'_> {
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, Pg>) -> serialize::Result {
        write_cell(&self.0, out)?;
        Ok(if self.0 == Cell::Null { IsNull::Yes } else { IsNull::No })
    }
}
