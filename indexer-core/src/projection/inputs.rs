//! The lists of events that a projection can read. The compiler checks that they can be ordered.

use std::marker::PhantomData;

use super::{Handler, InputSpec};
use crate::db::table::{Cells, Row};
use crate::event::HasBlockDetails;
use crate::{DbConnection, Event, StoreError};

/// What [`Projection::Inputs`](super::Projection::Inputs) can be, for the projection `P`.
///
/// - One event, as in `CoinDeposit`.
/// - A tuple of events that all have `block_details`, which come in their exact order on chain.
/// - A tuple of any events in [`ByBlock`].
///
/// It is sealed: those are all its implementations.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the inputs of `{P}`",
    note = "write an event or a tuple of events, and implement `Handler` for each",
    note = "on Supra, the events of a tuple need `#[supra(block_details)]` to be put in exact order",
    note = "if the order of blocks is enough, write `ByBlock<(...)>`"
)]
pub trait Inputs<P> {
    #[doc(hidden)]
    const IS_EXACT: bool = true;

    #[doc(hidden)]
    fn list() -> Vec<Input<P>>;
}

/// Inputs for which the order of blocks is enough, as in `ByBlock<(Deposit, Withdrawal)>`.
///
/// Within a block come all events of the first type, then all of the second, and so on.
#[derive(Debug)]
pub struct ByBlock<T>(PhantomData<T>);

/// One event type, erased.
pub struct Input<P> {
    pub(super) spec: InputSpec,
    pub(super) handle: fn(&mut P, &mut DbConnection<'_>, Cells) -> Result<(), StoreError>,
}

fn input<P: Handler<E>, E: Event>() -> Input<P> {
    let handle = |projection: &mut P, connection: &mut DbConnection<'_>, cells| {
        projection.handle(connection, read_row::<E>(cells)?)
    };
    Input { spec: InputSpec::of::<E>(), handle }
}

/// The stored event that a handler gets.
pub(crate) fn read_row<E: Event>(cells: Cells) -> Result<E::Row, StoreError> {
    E::Row::from_cells(cells)
        .map_err(|error| StoreError::new(format_args!("its row cannot be read: {error}")))
}

impl<P: Handler<E>, E: Event> Inputs<P> for E {
    fn list() -> Vec<Input<P>> {
        vec![input::<P, E>()]
    }
}

impl<P: Handler<E>, E: Event> Inputs<P> for (E,) {
    fn list() -> Vec<Input<P>> {
        E::list()
    }
}

macro_rules! tuples {
    ($only:ident) => {};
    ($first:ident $($event:ident)+) => {
        tuples!(@one $first $($event)+);
        tuples!($($event)+);
    };
    (@one $($event:ident)+) => {
        #[diagnostic::do_not_recommend]
        impl<P: $(Handler<$event> +)+, $($event: Event + HasBlockDetails),+> Inputs<P> for ($($event,)+) {
            fn list() -> Vec<Input<P>> {
                vec![$(input::<P, $event>()),+]
            }
        }

        #[diagnostic::do_not_recommend]
        impl<P: $(Handler<$event> +)+, $($event: Event),+> Inputs<P> for ByBlock<($($event,)+)> {
            const IS_EXACT: bool = false;

            fn list() -> Vec<Input<P>> {
                vec![$(input::<P, $event>()),+]
            }
        }
    };
}

tuples!(A B C D E F G H I J K L);
