//! `ingestion_errors`: the events that are not in their table as they were sent, and why.

use std::fmt::Display;
use std::ops::RangeInclusive;

use diesel::prelude::*;
use supra_indexer_model::names::printable;

use super::{DbConnection, with_connection};
use crate::raw_event::{Details, possible_loss};
use crate::{DecodeError, RawEvent};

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
        details -> Nullable<Text>,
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
    /// What its block said of it, in JSON.
    pub details: Option<String>,
    /// Whether the event has its row all the same.
    pub resolved: bool,
}

impl IngestionError {
    pub fn new(collector: &str, event: &RawEvent, reason: impl Display) -> Self {
        Self {
            collector: collector.to_owned(),
            block_height: event.block_height.cast_signed(),
            event_index: event.event_index.cast_signed(),
            tx_hash: event.tx_hash().to_owned(),
            reason: fit(&reason.to_string()),
            raw_event: event.as_sent(),
            details: event
                .details
                .as_deref()
                .and_then(|details| serde_json::to_string(details).ok()),
            resolved: false,
        }
    }

    pub fn key(&self) -> (i64, i64) {
        (self.block_height, self.event_index)
    }

    /// Whether both record one event, which two routes may have spelled in two ways.
    pub fn is_same_event(&self, other: &Self) -> bool {
        let json = |own: &Self| serde_json::from_str::<serde_json::Value>(&own.raw_event).ok();
        self.tx_hash == other.tx_hash
            && (self.raw_event == other.raw_event
                || json(self).is_some_and(|own| Some(own) == json(other)))
    }

    /// Whether the source failed to give the event, so that there was nothing to decode.
    pub fn is_fault(&self) -> bool {
        self.event().is_ok_and(|event| event.fault().is_some())
    }

    /// The event as it was before it failed.
    pub fn event(&self) -> Result<RawEvent, DecodeError> {
        let (height, hash) = (self.block_height.cast_unsigned(), self.tx_hash.clone());
        let mut event = RawEvent::from_text(height, hash, &self.raw_event)?;
        event.event_index = self.event_index.cast_unsigned();
        let details = self.details.as_deref().map(serde_json::from_str::<Details>).transpose()?;
        event.details = details.map(Into::into);
        Ok(event)
    }

    /// Notes that the event has its row now, or else why it still has none.
    pub fn settle(
        &self,
        connection: &mut DbConnection<'_>,
        failure: Option<&str>,
    ) -> QueryResult<()> {
        let row =
            ingestion_errors::table.find((&self.collector, self.block_height, self.event_index));
        let reason = ingestion_errors::reason.eq(failure.map_or_else(|| self.reason.clone(), fit));
        let update =
            diesel::update(row).set((reason, ingestion_errors::resolved.eq(failure.is_none())));
        with_connection!(connection, |db| update.execute(db).map(drop))
    }

    /// The note that keeps the original of an event whose row holds U+FFFD in place of NUL.
    pub fn for_nul(collector: &str, event: &RawEvent) -> Self {
        Self {
            resolved: true,
            ..Self::new(collector, event, "NUL in a string is stored as U+FFFD")
        }
    }
}

/// `reason`, cut to a size and made safe to store and to print.
pub(crate) fn fit(reason: &str) -> String {
    printable(&reason.chars().take(MAX_REASON_CHARS).collect::<String>())
}

/// Which of the unresolved records are meant.
#[derive(Clone, Copy)]
pub(crate) enum Records {
    All,
    /// Not those that only say that a transaction may have had more events.
    WithoutPossibleLosses,
}

impl Records {
    /// Those that hold up a projection, and that `replay` has to mend.
    pub fn blocking(skips_possible_losses: bool) -> Self {
        if skips_possible_losses { Self::WithoutPossibleLosses } else { Self::All }
    }

    fn excluded_reasons(self) -> &'static [&'static str] {
        match self {
            Self::All => &[],
            Self::WithoutPossibleLosses => &possible_loss::ALL,
        }
    }
}

/// The first `limit` events of `collector` without a row, from the key `first` to the block `last`.
pub(crate) fn unresolved(
    connection: &mut DbConnection<'_>,
    collector: &str,
    records: Records,
    (first, first_index): (i64, i64),
    last: i64,
    limit: i64,
) -> QueryResult<Vec<IngestionError>> {
    use ingestion_errors::{block_height, event_index, resolved, table};

    let query = table
        .filter(ingestion_errors::collector.eq(collector).and(resolved.eq(false)))
        .filter(ingestion_errors::reason.ne_all(records.excluded_reasons()))
        .filter(block_height.between(first, last))
        .filter(block_height.gt(first).or(event_index.ge(first_index)))
        .order((block_height, event_index))
        .limit(limit);
    with_connection!(connection, |db| query.load(db))
}

/// The blocks up to `last` in which `collector` has an event without a row, or only those where
/// that is a fault of the source.
pub(crate) fn unresolved_blocks(
    connection: &mut DbConnection<'_>,
    collector: &str,
    records: Records,
    last: i64,
    only_faults: bool,
) -> QueryResult<Vec<i64>> {
    use ingestion_errors::{block_height, details, resolved, table};

    let query = table
        .filter(ingestion_errors::collector.eq(collector).and(resolved.eq(false)))
        .filter(ingestion_errors::reason.ne_all(records.excluded_reasons()))
        .filter(block_height.le(last))
        .filter(
            details.like("%\"fault\":%").or((!only_faults).into_sql::<diesel::sql_types::Bool>()),
        );
    with_connection!(connection, |db| query
        .select(block_height)
        .distinct()
        .order(block_height)
        .load(db))
}

/// How many events of `collector` up to the block `last` are without a row.
pub(crate) fn count_unresolved(
    connection: &mut DbConnection<'_>,
    collector: &str,
    records: Records,
    last: i64,
) -> QueryResult<i64> {
    use ingestion_errors::{block_height, resolved, table};

    let query = table
        .filter(ingestion_errors::collector.eq(collector).and(resolved.eq(false)))
        .filter(ingestion_errors::reason.ne_all(records.excluded_reasons()))
        .filter(block_height.le(last));
    with_connection!(connection, |db| query.count().get_result(db))
}

/// All that is recorded for `collector` in `blocks`.
pub(crate) fn load(
    connection: &mut DbConnection<'_>,
    collector: &str,
    blocks: &RangeInclusive<i64>,
) -> QueryResult<Vec<IngestionError>> {
    let query = ingestion_errors::table
        .filter(ingestion_errors::collector.eq(collector))
        .filter(ingestion_errors::block_height.between(*blocks.start(), *blocks.end()));
    with_connection!(connection, |db| query.load(db))
}

/// Makes `errors` all that is recorded for `collector` in `blocks`.
pub(crate) fn replace(
    connection: &mut DbConnection<'_>,
    collector: &str,
    blocks: RangeInclusive<i64>,
    errors: &[&IngestionError],
) -> QueryResult<()> {
    let old = ingestion_errors::table
        .filter(ingestion_errors::collector.eq(collector))
        .filter(ingestion_errors::block_height.between(*blocks.start(), *blocks.end()));
    with_connection!(connection, |db| {
        diesel::delete(old).execute(db)?;
        for errors in errors.chunks(ROWS_PER_INSERT) {
            diesel::insert_into(ingestion_errors::table).values(errors.to_vec()).execute(db)?;
        }
        Ok(())
    })
}
