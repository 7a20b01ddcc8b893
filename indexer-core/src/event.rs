//! The traits that take an event from the node's reply to a table.

use std::ops::RangeInclusive;
use std::sync::Arc;

use supra_indexer_model::solana::Via;
use supra_indexer_model::subject::Subject;
use supra_indexer_model::table::Table;

use crate::db::table::Row;
use crate::{Chain, DbConnection, DecodeError, RawEvent, StoreError, Timestamp};

/// A typed event that knows its block.
pub trait HasBlockHeight {
    /// The height of the block that holds this event.
    fn block_height(&self) -> u64;
}

/// The node's reply for one event type, and how to turn each event in it into an `E`.
///
/// [`Indexer::register_collector`](crate::Indexer::register_collector) has an example.
pub trait ExtractEventData<E> {
    /// The on-chain type, written as in `#[supra(event = "…")]`. On Solana it is `PROGRAM::Name`.
    const EVENT_TYPE: &'static str;

    /// The chain of the event. All events of one [`Indexer`](crate::Indexer) have the same.
    const CHAIN: Chain = Chain::Supra;

    /// Whether each event comes with its time, its sender and its position among all types.
    /// On Sui and Solana it always does.
    const BLOCK_DETAILS: bool = false;

    /// Whether each event comes with its time, even without [`BLOCK_DETAILS`](Self::BLOCK_DETAILS).
    const BLOCK_TIME: bool = false;

    /// Whether each event comes with its sender, even without [`BLOCK_DETAILS`](Self::BLOCK_DETAILS).
    const TX_SENDER: bool = false;

    /// On Supra, whether each event comes with the function that its transaction has called.
    const TX_FUNCTION: bool = false;

    #[doc(hidden)]
    const __SUBJECT: Subject = Subject::Event;

    /// On Solana, the bytes that begin the event, if they are not Anchor's default for its name.
    const DISCRIMINATOR: Option<&'static [u8]> = None;

    #[doc(hidden)]
    const VIA: Via = Via::Any;

    /// Every version of an event that has several, with the first.
    #[doc(hidden)]
    const __VERSIONS: &'static [Version] = &[];

    /// Decodes one event. The same event must always give the same result.
    ///
    /// # Errors
    ///
    /// An error sends this event to `ingestion_errors`, and the rest go on.
    fn extract(event: &RawEvent) -> Result<E, DecodeError>;
}

/// Writes events of type `E` to a table.
///
/// [`Indexer::register_collector`](crate::Indexer::register_collector) has an example.
pub trait EventStore<E>: Send + Sync + 'static {
    /// Names the collector in `block_heights`, `ingestion_errors` and the log. Use the table's name.
    /// It has only letters, digits, `-` and `_`.
    const NAME: &'static str;

    #[doc(hidden)]
    fn table_definition() -> Option<Arc<Table>> {
        None
    }

    /// Makes `events` all that the table holds for `blocks`.
    ///
    /// `events` are in chain order, and are every event of those blocks, so there may be none.
    /// Delete what is stored for `blocks`, then insert, and indexing a block twice changes nothing.
    /// After a [rejection](StoreError::rejection) it is called with only some of a block's events, to
    /// find those at fault, and such calls may be rolled back. In a large block with many at fault,
    /// they need not begin at its first event.
    ///
    /// This runs on a blocking thread, inside the transaction that moves the checkpoint.
    ///
    /// # Errors
    ///
    /// An error rolls back the rows and the checkpoint together. See [`StoreError`] for what follows.
    fn store(
        &self,
        connection: &mut DbConnection<'_>,
        blocks: RangeInclusive<i64>,
        events: &[E],
    ) -> Result<(), StoreError>;

    #[doc(hidden)]
    fn as_row(_: &E) -> Option<&dyn Row> {
        None
    }
}

/// A struct that derives an event, a call, an instruction or an object, on any chain.
///
/// It is sealed: nothing but a derive may implement it. Use it as a bound, in code for any event.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an event",
    label = "this needs `#[derive(SupraEvent)]`"
)]
pub trait Event: ExtractEventData<Self::Row> + Derived + 'static {
    /// The flat row of its table, such as `CoinDepositRow`.
    type Row: HasBlockHeight + Row + Send + 'static;
    /// Its Diesel table, such as `coin_deposit::table`.
    type Table: EventStore<Self::Row> + Default;
}

/// One version of an event, as its derive reads it.
#[doc(hidden)]
pub struct Version {
    pub event_type: &'static str,
    pub discriminator: Option<&'static [u8]>,
    /// As bytes, they come in this order.
    pub fields: &'static [VersionField],
}

#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct VersionField {
    pub name: &'static str,
    /// Whether the struct has an `Option` around the type that the chain has.
    pub adds_option: bool,
    pub may_be_absent: bool,
}

/// What seals [`Event`].
#[doc(hidden)]
pub trait Derived {
    fn table_definition() -> Arc<Table>;
}

/// An event whose `event_index` orders it among the events of other types.
#[doc(hidden)]
pub trait HasBlockDetails {}

/// The row of an event that has the column `block_time`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no time to put it into a period by",
    label = "this needs a time",
    note = "add the option `block_time` to the event, as in `#[supra(event = \"...\", block_time)]`",
    note = "or take a `Timestamp` from its fields, as in `#[rollup(at = method())]`, which costs no requests"
)]
#[doc(hidden)]
pub trait HasBlockTime {
    fn time_of_block(&self) -> Option<Timestamp>;
}
