//! `ingestion_errors`: the events that are not in their table as they were sent, and why.

use std::fmt::Display;
use std::ops::RangeInclusive;

use diesel::prelude::*;
use supra_indexer_model::names::printable;

use super::{Connection, each_database};
use crate::RawEvent;

/// Keeps a batch of inserts within the 65,535 binds that Postgres allows.
const ROWS_PER_INSERT: usize = 1_000;
const MAX_REASON_CHARS: usize = 1_000;

diesel::table! {
    ingestion_errors (collector, block_height, event_index) {
        collector -> Text,
        block_height -> BigInt,
        event_index -> BigInt,
        tx_hash -> Text,
        reason -> Text,
        raw_event -> Text,
        resolved -> Bool,
    }
}

/// A row of `ingestion_errors`.
#[derive(Debug, Queryable, Insertable)]
#[diesel(table_name = ingestion_errors, treat_none_as_default_value = false)]
pub(crate) struct IngestionError {
    pub collector: String,
    pub block_height: i64,
    pub event_index: i64,
    pub tx_hash: String,
    pub reason: String,
    pub raw_event: String,
    /// Whether the event has its row all the same.
    pub resolved: bool,
}

impl IngestionError {
    pub fn new(collector: &str, event: &RawEvent, reason: impl Display) -> Self {
        let reason: String = reason.to_string().chars().take(MAX_REASON_CHARS).collect();
        Self {
            collector: collector.to_owned(),
            block_height: event.block_height.cast_signed(),
            event_index: event.event_index.cast_signed(),
            tx_hash: event.tx_hash().to_owned(),
            reason: printable(&reason),
            raw_event: event.as_sent().to_owned(),
            resolved: false,
        }
    }

    /// The note that keeps the original of an event whose row holds U+FFFD in place of NUL.
    pub fn for_nul(collector: &str, event: &RawEvent) -> Self {
        Self {
            resolved: true,
            ..Self::new(collector, event, "NUL in a string is stored as U+FFFD")
        }
    }
}

/// Makes `errors` all that is recorded for `collector` in `blocks`.
pub(crate) fn replace(
    connection: &mut Connection<'_>,
    collector: &str,
    blocks: RangeInclusive<i64>,
    errors: &[&IngestionError],
) -> QueryResult<()> {
    let old = ingestion_errors::table
        .filter(ingestion_errors::collector.eq(collector))
        .filter(ingestion_errors::block_height.between(*blocks.start(), *blocks.end()));
    each_database!(connection, db, {
        diesel::delete(old).execute(db)?;
        for errors in errors.chunks(ROWS_PER_INSERT) {
            diesel::insert_into(ingestion_errors::table).values(errors.to_vec()).execute(db)?;
        }
        Ok(())
    })
}
