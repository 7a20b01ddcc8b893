//! Application state from stored events, in chain order, exactly once.

mod claim;
mod inputs;
mod projector;
mod session;
mod spec;
mod step;
mod swap;

pub(crate) use inputs::read_row;
pub use inputs::{ByBlock, Inputs};
pub(crate) use session::{NextRow, Session, SessionSettings};
pub(crate) use spec::{Definition, EntitySpec, InputSpec, LookupInput};
pub use spec::{IntoProjection, ProjectionSpec};

use crate::{DbConnection, Event, StoreError};

/// Keeps tables of your own up to date from stored events. Give it to
/// [`Indexer::project`](crate::Indexer::project).
///
/// Each event reaches its [`Handler`] once and in chain order, inside the transaction that moves
/// the projection's checkpoint. A projection reads stored rows and never the chain, so it can be
/// rebuilt at the database's speed.
///
/// This is the low level, for tables and SQL of your own. A [`Reducer`](crate::Reducer) or a
/// [`Rollup`](crate::Rollup) needs neither.
///
/// ```no_run
/// # use diesel::prelude::*;
/// # use supra_indexer::prelude::*;
/// # #[derive(SupraEvent)]
/// # #[supra(event = "0x1::coin::CoinDeposit")]
/// # struct CoinDeposit { coin_type: String, #[supra(index)] account: Address, amount: u64 }
/// # diesel::table! { depositors (account) { account -> Text } }
/// #[derive(Clone)]
/// struct Depositors;
///
/// impl Projection for Depositors {
///     const NAME: &str = "depositors";
///     type Inputs = CoinDeposit;
///
///     fn reset(&self, db: &mut DbConnection<'_>) -> Result<(), StoreError> {
///         with_connection!(db, |db| diesel::delete(depositors::table).execute(db))?;
///         Ok(())
///     }
/// }
///
/// impl Handler<CoinDeposit> for Depositors {
///     fn handle(&mut self, db: &mut DbConnection<'_>, event: CoinDepositRow) -> Result<(), StoreError> {
///         let row = depositors::account.eq(event.account);
///         let insert = diesel::insert_into(depositors::table).values(row).on_conflict_do_nothing();
///         with_connection!(db, |db| insert.execute(db))?;
///         Ok(())
///     }
/// }
/// ```
///
/// # Batches
///
/// Each batch of events goes to a fresh clone of the registered value, which [`flush`](Self::flush)
/// then consumes. So handlers can gather changes in `self`, and `flush` can write them in a few
/// statements. The result must not depend on where batches begin and end.
pub trait Projection: Clone + Send + Sync + 'static {
    /// Names it in `block_heights`, `status`, `rebuild` and the log.
    /// It has only letters, digits, `-` and `_`.
    const NAME: &'static str;

    /// Raise it when the handlers change, and the next start rebuilds the projection.
    const VERSION: u32 = 1;

    /// Whether to pass over events that are in `ingestion_errors`. By default it waits at the first.
    const SKIPS_ERRORS: bool = false;

    /// The events that it reads: one, a tuple of up to twelve, or such a tuple in [`ByBlock`].
    type Inputs: Inputs<Self>;

    /// Undoes all that the handlers have written. It runs before the first event, and before a rebuild.
    ///
    /// # Errors
    ///
    /// An error rolls the transaction back, and it is tried again.
    fn reset(&self, connection: &mut DbConnection<'_>) -> Result<(), StoreError>;

    /// Writes what the handlers have gathered in `self`, at the end of each batch.
    ///
    /// # Errors
    ///
    /// An error rolls the batch back. It is then tried event by event, to find the one at fault.
    fn flush(self, connection: &mut DbConnection<'_>) -> Result<(), StoreError> {
        let _ = connection;
        Ok(())
    }
}

/// What a [`Projection`] does with each event of the type `E`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has `{E}` among its inputs, but no handler for it",
    note = "add `impl Handler<{E}> for {Self}`"
)]
pub trait Handler<E: Event> {
    /// Applies one event. It runs on a blocking thread.
    ///
    /// # Errors
    ///
    /// An error or a panic rolls back to the end of the block before, and shows in `status`. The
    /// event is tried again until it works, while collection and other projections go on.
    fn handle(
        &mut self,
        connection: &mut DbConnection<'_>,
        event: E::Row,
    ) -> Result<(), StoreError>;
}
