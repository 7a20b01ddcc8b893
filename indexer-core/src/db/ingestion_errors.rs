//! `ingestion_errors`: the events that are not in their table as they were sent, and why.

use std::fmt::Display;
use std::ops::RangeInclusive;

use diesel::prelude::*;
use serde::{Deserialize, Serialize};

use super::{DbConnection, with_connection};
use crate::error::printable_reason;
use crate::height::{ChainPosition, Height};
use crate::item::{Gap, Item, possible_loss};
use crate::raw_event::Details;
use crate::{DecodeError, RawEvent};

/// Keeps a batch of inserts within the 65,535 binds that Postgres allows.
const ROWS_PER_INSERT: usize = 1_000;
/// The `raw_event` of an item that has no raw form.
const NO_BYTES: &str = "0x";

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
    pub block_height: Height,
    pub event_index: i64,
    pub tx_hash: String,
    pub reason: String,
    pub raw_event: String,
    /// What its block said of it, in JSON.
    pub details: Option<String>,
    /// Whether the event has its row all the same, or may be passed over.
    pub resolved: bool,
}

/// What begins the reason of a call that has failed on chain, for as long as it has no row.
const FAILED_CALL: &str = "a failed call has no row: ";

/// The `details` of a [`Gap`]: those of an event, all empty, and then its reason.
#[derive(Serialize)]
struct GapDetails<'a> {
    #[serde(flatten)]
    empty: Details,
    fault: &'a str,
}

/// The part of any `details` that tells a [`Gap`] from an event.
#[derive(Deserialize)]
struct GapReason {
    fault: Option<String>,
}

impl IngestionError {
    pub fn new(collector: &str, item: &Item, reason: impl Display) -> Self {
        let raw_event = match item {
            Item::Event(event) => event.as_sent(),
            Item::Transaction(transaction) => transaction.json.as_sent().to_owned(),
            Item::Block(_) | Item::Gap(_) => NO_BYTES.to_owned(),
        };
        let details = match item {
            Item::Event(event) => event.details.as_deref().map(serde_json::to_string),
            Item::Gap(gap) => {
                let details = GapDetails { empty: Details::default(), fault: &gap.reason };
                Some(serde_json::to_string(&details))
            }
            Item::Transaction(_) | Item::Block(_) => None,
        };
        Self {
            collector: collector.to_owned(),
            block_height: item.height(),
            event_index: item.index().cast_signed(),
            tx_hash: item.tx_hash().to_owned(),
            reason: printable_reason(&reason.to_string()),
            raw_event,
            details: details.and_then(Result::ok),
            resolved: false,
        }
    }

    pub fn position(&self) -> ChainPosition {
        ChainPosition { block_height: self.block_height, event_index: self.event_index }
    }

    /// Whether both record one event, which two routes may have spelled in two ways.
    pub fn is_same_event(&self, other: &Self) -> bool {
        let json =
            |record: &Self| serde_json::from_str::<serde_json::Value>(&record.raw_event).ok();
        self.tx_hash == other.tx_hash
            && (self.raw_event == other.raw_event
                || json(self).is_some_and(|ours| Some(ours) == json(other)))
    }

    /// Whether the source failed to give the event, so that there was nothing to decode.
    pub fn is_gap(&self) -> bool {
        matches!(self.item(), Ok(Item::Gap(_)))
    }

    /// The position of its event's version. A gap counts as of the first.
    pub fn version(&self) -> usize {
        if let Ok(Item::Event(event)) = self.item() { event.version() } else { 0 }
    }

    /// The event as it was before it failed, or the gap that stood for it.
    pub fn item(&self) -> Result<Item, DecodeError> {
        let height = self.block_height;
        let index = self.event_index.cast_unsigned();
        let event = RawEvent::from_text(height, index, &self.tx_hash, &self.raw_event)?;
        let Some(json) = &self.details else { return Ok(Item::Event(event)) };
        let details: Details = serde_json::from_str(json)?;
        let GapReason { fault } = serde_json::from_str(json)?;
        Ok(match fault {
            Some(reason) => {
                let tx_hash = self.tx_hash.as_str().into();
                Item::Gap(Gap { height, index, tx_hash, reason: reason.into() })
            }
            None => Item::Event(event.with_details(Some(details.into()))),
        })
    }

    /// The record of a call that has failed on chain and cannot be decoded.
    ///
    /// Anyone can send a call with wrong arguments. It changes nothing, so it must hold up nothing.
    pub fn for_failed_call(collector: &str, item: &Item, reason: impl Display) -> Self {
        Self { resolved: true, ..Self::new(collector, item, format_args!("{FAILED_CALL}{reason}")) }
    }

    /// Notes that the event has its row now, or may be passed over.
    pub fn mark_resolved(&self, connection: &mut DbConnection<'_>) -> QueryResult<()> {
        let reason = self.reason.strip_prefix(FAILED_CALL).unwrap_or(&self.reason);
        let row =
            ingestion_errors::table.find((&self.collector, self.block_height, self.event_index));
        let update = diesel::update(row)
            .set((ingestion_errors::resolved.eq(true), ingestion_errors::reason.eq(reason)));
        with_connection!(connection, |db| update.execute(db).map(drop))
    }

    /// Notes why the event still has no row.
    pub fn set_reason(&self, connection: &mut DbConnection<'_>, reason: &str) -> QueryResult<()> {
        let row =
            ingestion_errors::table.find((&self.collector, self.block_height, self.event_index));
        let update = diesel::update(row).set(ingestion_errors::reason.eq(printable_reason(reason)));
        with_connection!(connection, |db| update.execute(db).map(drop))
    }

    /// The note that keeps the original of an event whose row holds U+FFFD in place of NUL.
    pub fn for_nul(collector: &str, item: &Item) -> Self {
        Self { resolved: true, ..Self::new(collector, item, "NUL in a string is stored as U+FFFD") }
    }
}

/// Which of the unresolved records are meant.
#[derive(Clone, Copy)]
pub(crate) enum ErrorFilter {
    All,
    /// Not those that only say that a transaction may have had more events.
    WithoutPossibleLosses,
}

impl ErrorFilter {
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

/// The first `limit` events of `collector` without a row, from the position `first` to the block `last`.
pub(crate) fn unresolved(
    connection: &mut DbConnection<'_>,
    collector: &str,
    filter: ErrorFilter,
    first: ChainPosition,
    last: Height,
    limit: i64,
) -> QueryResult<Vec<IngestionError>> {
    let query = page(collector, first, last, limit)
        .filter(ingestion_errors::resolved.eq(false))
        .filter(ingestion_errors::reason.ne_all(filter.excluded_reasons()));
    with_connection!(connection, |db| query.load(db))
}

/// Like [`unresolved`], for the records of [`IngestionError::for_failed_call`].
pub(crate) fn failed_calls(
    connection: &mut DbConnection<'_>,
    collector: &str,
    first: ChainPosition,
    last: Height,
    limit: i64,
) -> QueryResult<Vec<IngestionError>> {
    let is_failed_call = ingestion_errors::reason.like(format!("{FAILED_CALL}%"));
    let query = page(collector, first, last, limit).filter(is_failed_call);
    with_connection!(connection, |db| query.load(db))
}

/// The first `limit` records of `collector` from the position `first` to the block `last`. A filter
/// that is added applies before the limit.
#[diesel::dsl::auto_type(no_type_alias)]
fn page<'a>(collector: &'a str, first: ChainPosition, last: Height, limit: i64) -> _ {
    let first_block: Height = first.block_height;
    let first_index: i64 = first.event_index;
    ingestion_errors::table
        .filter(ingestion_errors::collector.eq(collector))
        .filter(ingestion_errors::block_height.between(first_block, last))
        .filter(
            ingestion_errors::block_height
                .gt(first_block)
                .or(ingestion_errors::event_index.ge(first_index)),
        )
        .order((ingestion_errors::block_height, ingestion_errors::event_index))
        .limit(limit)
}

/// The blocks up to `last` in which `collector` has an event without a row, or only those with a gap.
pub(crate) fn unresolved_blocks(
    connection: &mut DbConnection<'_>,
    collector: &str,
    filter: ErrorFilter,
    last: Height,
    only_gaps: bool,
) -> QueryResult<Vec<Height>> {
    use ingestion_errors::{block_height, details, resolved, table};

    let query = table
        .filter(ingestion_errors::collector.eq(collector).and(resolved.eq(false)))
        .filter(ingestion_errors::reason.ne_all(filter.excluded_reasons()))
        .filter(block_height.le(last))
        .filter(
            details.like("%\"fault\":%").or((!only_gaps).into_sql::<diesel::sql_types::Bool>()),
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
    filter: ErrorFilter,
    last: Height,
) -> QueryResult<i64> {
    use ingestion_errors::{block_height, resolved, table};

    let query = table
        .filter(ingestion_errors::collector.eq(collector).and(resolved.eq(false)))
        .filter(ingestion_errors::reason.ne_all(filter.excluded_reasons()))
        .filter(block_height.le(last));
    with_connection!(connection, |db| query.count().get_result(db))
}

/// All that is recorded for `collector` in `blocks`.
pub(crate) fn load(
    connection: &mut DbConnection<'_>,
    collector: &str,
    blocks: &RangeInclusive<Height>,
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
    blocks: RangeInclusive<Height>,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_is_stored_as_an_empty_event_with_a_fault_and_is_read_back() {
        let gap =
            Gap { height: Height::GENESIS, index: 7, tx_hash: "t".into(), reason: "lost".into() };
        let record = IngestionError::new("swaps", &Item::Gap(gap), "lost");
        assert_eq!(record.raw_event, "0x");
        assert_eq!(
            record.details.as_deref(),
            Some(r#"{"block_time":null,"tx_sender":null,"type_args":[],"fault":"lost"}"#)
        );
        assert!(record.is_gap());
        assert!(!IngestionError { details: Some("{}".to_owned()), ..record }.is_gap());
    }
}
