//! `__supra_indexer_set_aside`: the rows that a sink's receiver has refused for good.
//!
//! A record has the whole message, since its row may be pruned or changed before `replay` sends it again.

use std::collections::BTreeMap;
use std::sync::Arc;

use diesel::dsl::count_star;
use diesel::prelude::*;
use serde::Serialize;
use supra_indexer_model::shape::Scalar;
use supra_indexer_model::table::{Column, Table};

use super::catalog::{InternalRoute, RouteRows};
use super::internal_tables::InternalTables;
use super::live_schema::has_table;
use super::{DbConnection, with_connection};
use crate::height::Height;

const TABLE: &str = "__supra_indexer_set_aside";

/// What to do about the records.
pub(crate) const HELP: &str = "correct the receiver, and run the subcommand `replay`";

/// Only a program with a sink that sets rows aside has them.
pub(crate) const TABLES: InternalTables = InternalTables {
    versions: "__supra_indexer_sink_versions",
    marker_table: None,
    steps: &[|_| CREATE_TABLE.to_owned()],
    newest_version: 1,
    routes,
};

const CREATE_TABLE: &str = "CREATE TABLE __supra_indexer_set_aside (
    sink text NOT NULL,
    block_height bigint NOT NULL,
    event_index bigint NOT NULL,
    id text NOT NULL,
    is_removal boolean NOT NULL,
    row_json text NOT NULL,
    reason text NOT NULL,
    is_due boolean NOT NULL,
    PRIMARY KEY (sink, block_height, event_index, id)
);";

fn routes() -> Vec<InternalRoute> {
    let column = Column::built_in_scalar;
    let columns = vec![
        column("sink", Scalar::String),
        column("block_height", Scalar::I64),
        column("event_index", Scalar::I64),
        column("id", Scalar::String),
        column("is_removal", Scalar::Bool),
        column("row_json", Scalar::String),
        column("reason", Scalar::String),
    ];
    let key = ["sink", "block_height", "event_index", "id"];
    vec![InternalRoute {
        table: Arc::new(Table::internal(TABLE, &key, columns)),
        path: "/set-aside",
        operation_id: "list_set_aside",
        summary: "The rows that receivers have refused, by their sink and newest first",
        rows: RouteRows::All { is_newest_first: true },
    }]
}

diesel::table! {
    #[sql_name = "__supra_indexer_set_aside"]
    set_aside (sink, block_height, event_index, id) {
        sink -> Text,
        block_height -> BigInt,
        event_index -> BigInt,
        id -> Text,
        is_removal -> Bool,
        row_json -> Text,
        reason -> Text,
        is_due -> Bool,
    }
}

const KEY: (set_aside::sink, set_aside::block_height, set_aside::event_index, set_aside::id) =
    (set_aside::sink, set_aside::block_height, set_aside::event_index, set_aside::id);

#[derive(Clone, Insertable, Queryable)]
#[diesel(table_name = set_aside)]
pub(crate) struct Record {
    /// The name of the checkpoint, as in `webhook:swap`.
    pub sink: String,
    pub block_height: i64,
    pub event_index: i64,
    pub id: String,
    pub is_removal: bool,
    pub row_json: String,
    pub reason: String,
    /// Whether `replay` has asked for it, and it has not been tried since.
    pub is_due: bool,
}

/// What `status` says of the records of one checkpoint.
#[derive(Serialize)]
pub(crate) struct Summary {
    pub rows: i64,
    /// The block and the reason of the first.
    pub block_height: i64,
    pub reason: String,
}

impl Record {
    /// Stores it, in place of any record of the same message.
    pub fn save(&self, connection: &mut DbConnection<'_>) -> QueryResult<()> {
        let changes = (set_aside::reason.eq(&self.reason), set_aside::is_due.eq(self.is_due));
        let insert = diesel::insert_into(set_aside::table).values(self);
        let upsert = insert.on_conflict(KEY).do_update().set(changes);
        with_connection!(connection, |db| upsert.execute(db).map(drop))
    }
}

/// One for each checkpoint that has records, by its name.
pub(crate) fn summaries(
    connection: &mut DbConnection<'_>,
) -> QueryResult<BTreeMap<String, Summary>> {
    if !super::live_schema::can_read(connection, TABLE)? {
        return Ok(BTreeMap::new());
    }
    let counts = set_aside::table.group_by(set_aside::sink).select((set_aside::sink, count_star()));
    let counts: Vec<(String, i64)> = with_connection!(connection, |db| counts.load(db)?);
    let mut summaries = BTreeMap::new();
    for (sink, rows) in counts {
        if let Some((block_height, reason)) = first_of(connection, &sink)? {
            summaries.insert(sink, Summary { rows, block_height, reason });
        }
    }
    Ok(summaries)
}

/// The block and the reason of the first record of `sink`.
fn first_of(connection: &mut DbConnection<'_>, sink: &str) -> QueryResult<Option<(i64, String)>> {
    let of_sink = set_aside::table.filter(set_aside::sink.eq(sink));
    let query = of_sink.order(KEY).select((set_aside::block_height, set_aside::reason));
    with_connection!(connection, |db| query.first(db).optional())
}

/// Makes every record of `sink` due, and returns how many there are.
pub(crate) fn make_due(connection: &mut DbConnection<'_>, sink: &str) -> QueryResult<usize> {
    if !has_table(connection, TABLE)? {
        return Ok(0);
    }
    let of_sink = set_aside::table.filter(set_aside::sink.eq(sink));
    let update = diesel::update(of_sink).set(set_aside::is_due.eq(true));
    with_connection!(connection, |db| update.execute(db))
}

/// The first records of `sink` that are due, in chain order.
pub(crate) fn due(
    connection: &mut DbConnection<'_>,
    sink: &str,
    limit: i64,
) -> QueryResult<Vec<Record>> {
    let due = set_aside::table.filter(set_aside::sink.eq(sink)).filter(set_aside::is_due);
    with_connection!(connection, |db| due.order(KEY).limit(limit).load(db))
}

/// Deletes the records of the messages with these `ids`.
pub(crate) fn delete(
    connection: &mut DbConnection<'_>,
    sink: &str,
    ids: &[String],
) -> QueryResult<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let of_sink = set_aside::table.filter(set_aside::sink.eq(sink));
    let delete = diesel::delete(of_sink.filter(set_aside::id.eq_any(ids)));
    with_connection!(connection, |db| delete.execute(db).map(drop))
}

/// Deletes the records of `sink` from the block `first` on.
pub(crate) fn delete_from(
    connection: &mut DbConnection<'_>,
    sink: &str,
    first: Height,
) -> QueryResult<()> {
    if !has_table(connection, TABLE)? {
        return Ok(());
    }
    let of_sink = set_aside::table.filter(set_aside::sink.eq(sink));
    let delete = diesel::delete(of_sink.filter(set_aside::block_height.ge(first)));
    with_connection!(connection, |db| delete.execute(db).map(drop))
}
