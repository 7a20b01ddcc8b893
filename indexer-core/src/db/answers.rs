//! `__supra_indexer_lookups`: each key that a lookup has asked about, with the first answer that it got.
//!
//! Reducers read that answer, which never changes, so a rebuild gives the same rows. A lookup's own
//! table is for queries: it may have a newer answer, and has no place for a refusal.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use diesel::sql_types::Text;
use diesel::{QueryResult, RunQueryDsl};
use supra_indexer_model::migration::ddl::{create_index, create_table};
use supra_indexer_model::shape::{Scalar, Shape};
use supra_indexer_model::table::{Backend, Column, Table};

use super::by_key::{self, Existing};
use super::catalog::{InternalRoute, RouteRows};
use super::internal_tables::InternalTables;
use super::select::Select;
use super::statements::select_columns;
use super::{DbConnection, with_connection};
use crate::height::Height;
use crate::value::{Cell, FieldValue};
use crate::{StoreError, Timestamp};

/// Of a key as text. Postgres cannot index one that is much longer.
pub(crate) const MAX_KEY_BYTES: usize = 2_000;

pub(crate) const TABLES: InternalTables = InternalTables {
    versions: "__supra_indexer_lookup_versions",
    marker_table: None,
    steps: &[create],
    newest_version: 1,
    routes,
};

static TABLE: LazyLock<Arc<Table>> = LazyLock::new(|| {
    let text = || Shape::Scalar(Scalar::String);
    let columns = vec![
        Column::built_in("lookup", text()),
        Column::built_in("key", text()),
        Column::built_in("block_height", Shape::Scalar(Scalar::I64)),
        Column::built_in("asked_at", Shape::Scalar(Scalar::Timestamp)),
        Column::built_in("first_answer", Shape::option(text())),
        Column::built_in("error", Shape::option(text())),
    ];
    Arc::new(Table::internal("__supra_indexer_lookups", &["lookup", "key"], columns))
});

fn create(backend: Backend) -> String {
    let by_age = ["lookup", "asked_at"].map(str::to_owned);
    create_table(&TABLE, backend) + &create_index(&TABLE, &by_age, backend)
}

fn routes() -> Vec<InternalRoute> {
    vec![InternalRoute {
        table: Arc::clone(&TABLE),
        path: "/lookups",
        operation_id: "list_lookups",
        summary: "Each key that a lookup has asked about, with its first answer or its refusal",
        rows: RouteRows::All { is_newest_first: false },
    }]
}

/// One key of one lookup. Keys and answers are as [`write_values`](super::column::write_values) gives them.
pub(crate) struct Record {
    pub key: String,
    /// The first block that has named the key. A reducer gets no answer before it. It is
    /// [`Height::MAX`] while no block does.
    pub block_height: Height,
    pub asked_at: Timestamp,
    /// Absent if that was a refusal.
    pub first_answer: Option<String>,
    /// The reason for that refusal, or else why its last refresh has failed.
    pub error: Option<String>,
}

impl Record {
    fn of(cells: Vec<Cell<'static>>) -> Option<Self> {
        let [_, key, block_height, asked_at, first_answer, error] = cells.try_into().ok()?;
        Some(Self {
            key: FieldValue::from_cell(key).ok()?,
            block_height: Height::from_i64(FieldValue::from_cell(block_height).ok()?),
            asked_at: FieldValue::from_cell(asked_at).ok()?,
            first_answer: FieldValue::from_cell(first_answer).ok()?,
            error: FieldValue::from_cell(error).ok()?,
        })
    }
}

/// The record of each of `keys` that has one, by its key.
pub(crate) fn read(
    connection: &mut DbConnection<'_>,
    lookup: &str,
    keys: &[&str],
) -> QueryResult<HashMap<String, Record>> {
    let mut records = HashMap::new();
    for keys in keys.chunks(by_key::MAX_ROWS) {
        let cells = keys.iter().flat_map(|&key| [lookup, key].map(|text| Cell::Text(text.into())));
        by_key::read(connection, &TABLE, cells.collect(), |cells| {
            records.extend(Record::of(cells).map(|record| (record.key.clone(), record)));
            true
        })?;
    }
    Ok(records)
}

pub(crate) fn write(
    connection: &mut DbConnection<'_>,
    lookup: &str,
    records: &[Record],
) -> Result<(), StoreError> {
    for records in records.chunks(by_key::MAX_ROWS) {
        let cells = records.iter().flat_map(|record| {
            [
                Cell::Text(lookup.into()),
                record.key.to_cell(),
                Cell::BigInt(record.block_height.to_i64()),
                record.asked_at.to_cell(),
                record.first_answer.to_cell(),
                record.error.to_cell(),
            ]
        });
        by_key::write(connection, &TABLE, cells.collect(), Existing::Replaced)?;
    }
    Ok(())
}

/// The `limit` records of `lookup` that a block names, and that have waited longest since they were asked for.
pub(crate) fn oldest(
    connection: &mut DbConnection<'_>,
    lookup: &str,
    limit: usize,
) -> QueryResult<Vec<Record>> {
    let mut select = Select::new();
    select.sql(&format!("{} FROM {} WHERE lookup = ", select_columns(&TABLE), TABLE.name));
    select.bind(Cell::Text(lookup.to_owned().into()));
    select.sql(&format!(" AND block_height < {} ORDER BY asked_at LIMIT {limit}", Height::MAX));
    let rows = select.read_all(connection, &TABLE.column_types())?;
    Ok(rows.into_iter().filter_map(Record::of).collect())
}

/// Notes that no block has named a key of `lookup` yet. The answers stay.
pub(crate) fn forget_blocks(connection: &mut DbConnection<'_>, lookup: &str) -> QueryResult<()> {
    let update =
        format!("UPDATE {} SET block_height = {} WHERE lookup = $1", TABLE.name, Height::MAX);
    let update = diesel::sql_query(update).bind::<Text, _>(lookup);
    with_connection!(connection, |db| update.execute(db).map(drop))
}

/// Deletes the records of `lookup`.
pub(crate) fn forget(connection: &mut DbConnection<'_>, lookup: &str) -> QueryResult<()> {
    let delete = diesel::sql_query(format!("DELETE FROM {} WHERE lookup = $1", TABLE.name));
    let delete = delete.bind::<Text, _>(lookup);
    with_connection!(connection, |db| delete.execute(db).map(drop))
}

/// Gives the records of the lookup `old` to `new`, in place of its own.
pub(crate) fn rename(connection: &mut DbConnection<'_>, old: &str, new: &str) -> QueryResult<()> {
    forget(connection, new)?;
    let update =
        diesel::sql_query(format!("UPDATE {} SET lookup = $1 WHERE lookup = $2", TABLE.name));
    let update = update.bind::<Text, _>(new).bind::<Text, _>(old);
    with_connection!(connection, |db| update.execute(db).map(drop))
}
