//! The first version of the library's own tables.
//!
//! The library upgrades them from here. A project's first migration holds this text too, because
//! later migrations move checkpoints and must also run where the library never did.

use crate::shape::Scalar;
use crate::table::{Column, Table};

/// `ingestion_errors` as clients see it: in chain order, and without `details`.
pub fn ingestion_errors() -> Table {
    let column = Column::built_in_scalar;
    let columns = vec![
        column("block_height", Scalar::I64),
        column("event_index", Scalar::I64),
        column("collector", Scalar::String),
        column("tx_hash", Scalar::String),
        column("reason", Scalar::String),
        column("raw_event", Scalar::String),
        column("resolved", Scalar::Bool),
    ];
    Table::internal("ingestion_errors", &["block_height", "event_index", "collector"], columns)
}

/// Creates the tables where they are missing, on either database.
pub const CREATE_TABLES: &str = r#"CREATE TABLE IF NOT EXISTS "block_heights" (
    "name" text NOT NULL PRIMARY KEY,
    "block_height" bigint NOT NULL,
    "first_block" bigint NOT NULL,
    "chain_id" text NOT NULL,
    "event_type" text,
    "fingerprint" text,
    "generation" bigint NOT NULL,
    "inputs" text,
    "problem" text,
    "landmark" text,
    "holder" integer NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS "__supra_indexer_replicas" (
    "id" integer NOT NULL PRIMARY KEY,
    "seen_at" timestamptz NOT NULL,
    "backend" integer NOT NULL,
    "jobs" text NOT NULL
);
CREATE TABLE IF NOT EXISTS "ingestion_errors" (
    "collector" text NOT NULL,
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "reason" text NOT NULL,
    "raw_event" text NOT NULL,
    "details" text,
    "resolved" boolean NOT NULL,
    PRIMARY KEY ("collector", "block_height", "event_index")
);"#;

/// What the `fingerprint` of a reducer's checkpoint holds if that reducer writes the entity `table`.
pub fn writer_mark(table: &str) -> String {
    format!(" {table}#")
}

/// The name of the row of `block_heights` that says how far `table` is pruned.
pub fn pruned_name(table: &str) -> String {
    format!("{table}/pruned")
}

/// The name of the row of `block_heights` for the version at `position` of the event in `table`. The
/// first version has position 0, and no row of its own.
pub fn version_name(table: &str, position: usize) -> String {
    format!("{table}/{}", position + 1)
}

/// What ends the `fingerprint` of a collector whose event has `count` versions.
pub fn versions_mark(count: usize) -> String {
    if count > 1 { format!(" in {count} versions") } else { String::new() }
}

/// A pattern for `LIKE`, which the `details` of an error match if its event is of the version at `position`.
pub fn details_of_version(position: usize) -> String {
    format!("%\"version\":{position}}}")
}
