//! A program of the first release, with its lock, migrations and databases. Never change them:
//! every later release must build this, and resume those.

mod events;
mod surface;

use diesel::prelude::*;
use supra_indexer::prelude::*;
use supra_indexer::{Message, Sink};

use events::{Deposit, DepositRow, Fill, Sample, Trade};

diesel::table! {
    /// A row for each deposit that was handled.
    handled (block_height) { block_height -> BigInt }
}

#[derive(Clone)]
struct Handled;

impl Projection for Handled {
    const NAME: &str = "handled";
    const SKIPS_ERRORS: bool = true;
    type Inputs = Deposit;

    fn reset(&self, db: &mut DbConnection<'_>) -> Result<(), StoreError> {
        with_connection!(db, |db| diesel::delete(handled::table).execute(db))?;
        Ok(())
    }
}

impl Handler<Deposit> for Handled {
    fn handle(&mut self, db: &mut DbConnection<'_>, event: DepositRow) -> Result<(), StoreError> {
        let insert = diesel::insert_into(handled::table)
            .values(handled::block_height.eq(event.block_height));
        with_connection!(db, |db| insert.execute(db))?;
        Ok(())
    }
}

struct Print;

impl Sink for Print {
    const NAME: &str = "print";

    async fn publish(&self, messages: &[Message]) -> Result<(), StoreError> {
        messages.iter().for_each(|message| println!("published {} {}", message.id, message.json));
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), supra_indexer::Error> {
    let indexer = Indexer::new(IndexerConfig::from_args().contract_address("own=0xa"))
        .migrations(migrations!())
        .sink(Print);
    match &*std::fs::read_to_string("chain").unwrap_or_default() {
        "sui" => indexer.index::<Fill>().run().await,
        "solana" => indexer.index::<Trade>().run().await,
        _ => indexer.index::<Sample>().project(Handled).run().await,
    }
}
