//! Projections that write down each event that they get, and fail where a test tells them to.

use diesel::prelude::*;
use supra_indexer::prelude::*;

use crate::events::{Deposit, DepositRow, Swap, SwapRow};

diesel::table! {
    journal (projection, position) {
        projection -> Text,
        position -> BigInt,
        entry -> Text,
    }
}

diesel::table! {
    traps (projection) {
        projection -> Text,
        amount -> BigInt,
        kind -> Text,
    }
}

/// Appends `entry`, and then springs any trap that is set for `amount`.
pub(crate) fn write(
    db: &mut DbConnection<'_>,
    name: &str,
    entry: &str,
    amount: u64,
) -> Result<(), StoreError> {
    let own = journal::table.filter(journal::projection.eq(name));
    let trap = traps::table.find(name).filter(traps::amount.eq(amount.cast_signed()));
    let trap: Option<String> = with_connection!(db, |db| {
        let position: i64 = own.count().get_result(db)?;
        let entry = journal::entry.eq(format!("{entry} {amount}"));
        let row = (journal::projection.eq(name), journal::position.eq(position), entry);
        diesel::insert_into(journal::table).values(row).execute(db)?;
        trap.select(traps::kind).first(db).optional()?
    });
    match trap.as_deref() {
        Some("panic") => panic!("a careless handler"),
        Some("sleep") => {
            std::thread::sleep(std::time::Duration::from_secs(3_600));
            Ok(())
        }
        Some(reason) => Err(StoreError::new(reason)),
        None => Ok(()),
    }
}

pub(crate) fn clear(db: &mut DbConnection<'_>, name: &str) -> Result<(), StoreError> {
    let own = journal::table.filter(journal::projection.eq(name));
    with_connection!(db, |db| diesel::delete(own).execute(db))?;
    Ok(())
}

/// Writes in its handlers.
#[derive(Clone)]
pub struct Direct<const VERSION: u32>;

impl<const VERSION: u32> Projection for Direct<VERSION> {
    const NAME: &str = "direct";
    const VERSION: u32 = VERSION;
    type Inputs = ByBlock<(Swap, Deposit)>;

    fn reset(&self, db: &mut DbConnection<'_>) -> Result<(), StoreError> {
        clear(db, Self::NAME)
    }
}

impl<const VERSION: u32> Handler<Deposit> for Direct<VERSION> {
    fn handle(&mut self, db: &mut DbConnection<'_>, event: DepositRow) -> Result<(), StoreError> {
        write(db, Self::NAME, &format!("v{VERSION} deposit"), event.amount)
    }
}

impl<const VERSION: u32> Handler<Swap> for Direct<VERSION> {
    fn handle(&mut self, db: &mut DbConnection<'_>, event: SwapRow) -> Result<(), StoreError> {
        write(db, Self::NAME, &format!("v{VERSION} swap"), event.x_in)
    }
}

/// Writes in `flush`, and passes over errors.
#[derive(Clone, Default)]
pub struct Batched(Vec<u64>);

impl Projection for Batched {
    const NAME: &str = "batched";
    const SKIPS_ERRORS: bool = true;
    type Inputs = Deposit;

    fn reset(&self, db: &mut DbConnection<'_>) -> Result<(), StoreError> {
        clear(db, Self::NAME)
    }

    fn flush(self, db: &mut DbConnection<'_>) -> Result<(), StoreError> {
        self.0.into_iter().try_for_each(|amount| write(db, Self::NAME, "deposit", amount))
    }
}

impl Handler<Deposit> for Batched {
    fn handle(&mut self, _: &mut DbConnection<'_>, event: DepositRow) -> Result<(), StoreError> {
        self.0.push(event.amount);
        Ok(())
    }
}
