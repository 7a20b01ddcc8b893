//! Whole checkpoints for the user's own code. To the engine, a hook is one more collector.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::Checkpoint;
use crate::collector_spec::{CollectorSpec, Subscription};
use crate::item::Item;
use crate::{Chain, DbConnection, DecodeError, EventStore, StoreError};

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
pub(crate) fn hook<H: CheckpointHandler>(handler: H) -> CollectorSpec {
    CollectorSpec::with_decoder(
        H::NAME,
        Chain::Sui,
        Subscription::WholeBlocks,
        checkpoint_in,
        Hook(handler),
    )
}

/// The source has decoded the checkpoint already, so this only shares it.
fn checkpoint_in(item: &Item) -> Result<Arc<Checkpoint>, DecodeError> {
    if let Item::Block(block) = item
        && let Ok(checkpoint) = Arc::clone(&block.content).downcast()
    {
        return Ok(checkpoint);
    }
    Err(DecodeError::new("it is not a checkpoint"))
}

struct Hook<H>(H);

impl<H: CheckpointHandler> EventStore<Arc<Checkpoint>> for Hook<H> {
    const NAME: &str = H::NAME;

    fn store(
        &self,
        connection: &mut DbConnection<'_>,
        _: RangeInclusive<i64>,
        checkpoints: &[Arc<Checkpoint>],
    ) -> Result<(), StoreError> {
        checkpoints.iter().try_for_each(|checkpoint| {
            // A rejection would have the checkpoint set aside.
            self.0.handle(connection, checkpoint).map_err(|error| {
                error
                    .reworded(format_args!("at checkpoint {}: {error}", checkpoint.sequence_number))
            })
        })
    }
}
