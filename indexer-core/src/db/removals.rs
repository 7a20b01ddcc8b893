//! `__supra_indexer_removals`: the keys of the rows that reducers have lately removed, for streams and sinks.
//!
//! A changed row shows in its own `block_height`, but a removed one leaves nothing behind. A record
//! without a key is its entity's *horizon*: the changes up to that block are not all known.

use std::time::Duration;

use diesel::prelude::*;
use supra_indexer_model::shape::Scalar;
use supra_indexer_model::table::{Backend, Column, Table};

use super::by_key::{self, Existing};
use super::checkpoints::Checkpoint;
use super::column::{ClientColumn, write_values};
use super::internal_tables::InternalTables;
use super::{DbConnection, with_connection};
use crate::height::Height;
use crate::value::Cell;
use crate::{StoreError, Timestamp};

const KEPT_TIME: Duration = Duration::from_secs(24 * 3_600);
/// Of each entity. Without it a backfill would keep the removals of all history for a day.
const KEPT_COUNT: i64 = 100_000;

pub(crate) const TABLES: InternalTables = InternalTables {
    versions: "__supra_indexer_entity_versions",
    marker_table: None,
    steps: &[create_table],
    newest_version: 1,
    routes: Vec::new,
};

fn create_table(backend: Backend) -> String {
    let id = match backend {
        Backend::Postgres => "bigint GENERATED ALWAYS AS IDENTITY",
        Backend::Sqlite => "integer",
    };
    format!(
        "CREATE TABLE __supra_indexer_removals (
             id {id} PRIMARY KEY,
             entity text NOT NULL,
             block_height bigint NOT NULL,
             unix_micros bigint NOT NULL,
             key text
         );
         CREATE INDEX __supra_indexer_removals_in_order
             ON __supra_indexer_removals (entity, block_height, id);
         CREATE UNIQUE INDEX __supra_indexer_removals_horizon
             ON __supra_indexer_removals (entity) WHERE key IS NULL;"
    )
}

diesel::table! {
    #[sql_name = "__supra_indexer_removals"]
    removals (id) {
        id -> BigInt,
        entity -> Text,
        block_height -> BigInt,
        unix_micros -> BigInt,
        key -> Nullable<Text>,
    }
}

#[derive(Queryable)]
pub(crate) struct Removal {
    pub block_height: Height,
    /// It orders the removals of one block.
    pub id: i64,
    /// As [`write_values`] gives it.
    pub key: String,
}

/// Notes the `keys` that are gone from `table`, each with the block that has removed it.
pub(crate) fn record(
    connection: &mut DbConnection<'_>,
    table: &Table,
    keys: &[(Vec<Cell<'_>>, Height)],
) -> Result<(), StoreError> {
    // An entity's columns begin with its key.
    let columns = ClientColumn::all_of(table);
    let records = keys
        .iter()
        .map(|(key, height)| (Cell::Text(write_values(columns.iter().zip(key)).into()), *height));
    insert(connection, &table.name, records)
}

fn insert(
    connection: &mut DbConnection<'_>,
    entity: &str,
    records: impl Iterator<Item = (Cell<'static>, Height)>,
) -> Result<(), StoreError> {
    let columns = [
        ("entity", Scalar::String),
        ("block_height", Scalar::I64),
        ("unix_micros", Scalar::I64),
        ("key", Scalar::String),
    ];
    let columns = columns.map(|(name, scalar)| Column::built_in_scalar(name, scalar));
    let table = Table::internal("__supra_indexer_removals", &[], columns.into());
    let now = Timestamp::now().unix_micros();
    let cells = records.flat_map(|(key, height)| {
        [Cell::Text(entity.into()), Cell::BigInt(height.to_i64()), Cell::BigInt(now), key]
    });
    by_key::write(connection, &table, cells.collect(), Existing::Impossible)
}

/// Makes the block `height` the horizon of `entity`, and forgets the removals up to it.
pub(crate) fn move_horizon(
    connection: &mut DbConnection<'_>,
    entity: &str,
    height: Height,
) -> Result<(), StoreError> {
    let height = horizon(connection, entity)?.map_or(height, |horizon| horizon.max(height));
    forget_through(connection, entity, height)?;
    insert(connection, entity, [(Cell::Null, height)].into_iter())
}

/// Forgets the removals of `entity` that are too old or too many.
pub(crate) fn trim(connection: &mut DbConnection<'_>, entity: &str) -> Result<(), StoreError> {
    let oldest_kept = Timestamp::now().checked_sub(KEPT_TIME).unwrap_or_default().unix_micros();
    let newest_first = removals::table
        .filter(removals::entity.eq(entity).and(removals::key.is_not_null()))
        .order(removals::block_height.desc())
        .select(removals::block_height);
    let too_old = newest_first.filter(removals::unix_micros.lt(oldest_kept));
    let heights: [Option<Height>; 2] = with_connection!(connection, |db| [
        too_old.first(db).optional()?,
        newest_first.offset(KEPT_COUNT).first(db).optional()?,
    ]);
    match heights.into_iter().flatten().max() {
        Some(height) => move_horizon(connection, entity, height),
        None => Ok(()),
    }
}

/// For a table that begins anew. Its streams learn of that from its checkpoint.
pub(crate) fn forget(connection: &mut DbConnection<'_>, entity: &str) -> QueryResult<()> {
    forget_through(connection, entity, Height::MAX)
}

/// Deletes the horizon, and the removals up to the block `height` that every sink has delivered.
fn forget_through(
    connection: &mut DbConnection<'_>,
    entity: &str,
    height: Height,
) -> QueryResult<()> {
    let height =
        slowest_sink(connection, entity)?.map_or(height, |delivered| delivered.min(height));
    let is_old = removals::block_height.le(height).or(removals::key.is_null());
    let delete = diesel::delete(removals::table.filter(removals::entity.eq(entity).and(is_old)));
    with_connection!(connection, |db| delete.execute(db).map(drop))
}

/// The block that the slowest sink of `entity` is at, if it has any.
pub(crate) fn slowest_sink(
    connection: &mut DbConnection<'_>,
    entity: &str,
) -> QueryResult<Option<Height>> {
    let sinks = Checkpoint::all(connection)?.into_iter().filter(|stored| stored.is_sink_of(entity));
    Ok(sinks.map(|sink| sink.block_height).min())
}

pub(crate) fn horizon(
    connection: &mut DbConnection<'_>,
    entity: &str,
) -> QueryResult<Option<Height>> {
    let query = removals::table
        .filter(removals::entity.eq(entity).and(removals::key.is_null()))
        .select(removals::block_height);
    with_connection!(connection, |db| query.first(db).optional())
}

/// Up to `limit` removals of `entity`, from after the given block and id through the block `last`.
pub(crate) fn read(
    connection: &mut DbConnection<'_>,
    entity: &str,
    (height, id): (Height, i64),
    last: Height,
    limit: usize,
) -> QueryResult<Vec<Removal>> {
    let query = removals::table
        .filter(removals::entity.eq(entity).and(removals::key.is_not_null()))
        .filter(removals::block_height.between(height, last))
        .filter(removals::block_height.gt(height).or(removals::id.gt(id)))
        .order((removals::block_height, removals::id))
        .select((removals::block_height, removals::id, removals::key.assume_not_null()))
        .limit(limit.try_into().unwrap_or(i64::MAX));
    with_connection!(connection, |db| query.load(db))
}
