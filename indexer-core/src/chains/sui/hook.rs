//! Whole checkpoints for the user's own code. To the engine, each is one event of one more collector.

use std::ops::RangeInclusive;

use prost::Message;

use super::{Checkpoint, proto};
use crate::collector_spec::CollectorSpec;
use crate::{
    Chain, DbConnection, DecodeError, EventStore, ExtractEventData, HasBlockHeight, RawEvent,
    StoreError,
};

/// Handles every checkpoint, once and in order. Give it to
/// [`Indexer::on_checkpoint`](crate::Indexer::on_checkpoint).
///
/// ```
/// # use diesel::prelude::*;
/// # use supra_indexer::prelude::*;
/// use supra_indexer::sui::{Checkpoint, CheckpointHandler};
/// # diesel::table! { activity (checkpoint) { checkpoint -> BigInt, transactions -> BigInt } }
///
/// struct Activity;
///
/// impl CheckpointHandler for Activity {
///     const NAME: &str = "activity";
///
///     fn handle(&self, db: &mut DbConnection<'_>, checkpoint: &Checkpoint) -> Result<(), StoreError> {
///         let row = (
///             activity::checkpoint.eq(i64::try_from(checkpoint.sequence_number)?),
///             activity::transactions.eq(i64::try_from(checkpoint.transactions.len())?),
///         );
///         diesel::insert_into(activity::table).values(row).execute(db.postgres()?)?;
///         Ok(())
///     }
/// }
/// ```
pub trait CheckpointHandler: Send + Sync + 'static {
    /// Names it in `block_heights`, `status` and the log. It has only letters, digits, `-` and `_`.
    const NAME: &'static str;

    /// Runs on a blocking thread, inside the transaction that moves the handler's own position.
    ///
    /// # Errors
    ///
    /// An error or a panic rolls back, and is tried again until it works. Nothing is skipped. A run
    /// with a last block gives up after ten seconds of that.
    fn handle(
        &self,
        connection: &mut DbConnection<'_>,
        checkpoint: &Checkpoint,
    ) -> Result<(), StoreError>;
}

/// The collector that gives every checkpoint to `handler`.
pub(crate) fn hook(handler: impl CheckpointHandler) -> CollectorSpec {
    let mut spec = CollectorSpec::new::<Whole, Whole, _>(Hook(handler));
    spec.is_repeatable = false;
    spec
}

/// What a hook has in the place of an event type.
pub(super) const EVERYTHING: &str = "every checkpoint";

struct Whole(Checkpoint);

impl HasBlockHeight for Whole {
    fn block_height(&self) -> u64 {
        self.0.sequence_number
    }
}

impl ExtractEventData<Self> for Whole {
    const EVENT_TYPE: &str = EVERYTHING;
    const CHAIN: Chain = Chain::Sui;

    fn extract(event: &RawEvent) -> Result<Self, DecodeError> {
        let checkpoint = proto::Checkpoint::decode(event.bytes()?)?;
        Checkpoint::read(&checkpoint).map(Self).map_err(DecodeError::new)
    }
}

struct Hook<H>(H);

impl<H: CheckpointHandler> EventStore<Whole> for Hook<H> {
    const NAME: &str = H::NAME;

    fn store(
        &self,
        connection: &mut DbConnection<'_>,
        _: RangeInclusive<i64>,
        checkpoints: &[Whole],
    ) -> Result<(), StoreError> {
        checkpoints.iter().try_for_each(|Whole(checkpoint)| {
            // A rejection would have the checkpoint set aside.
            self.0.handle(connection, checkpoint).map_err(|error| {
                error
                    .reworded(format_args!("at checkpoint {}: {error}", checkpoint.sequence_number))
            })
        })
    }
}
