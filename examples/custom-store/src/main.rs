//! A collector made of hand-written parts, which keeps only large deposits, in a table of its own.
//!
//! The table's migration was started with `supra-indexer migrate new large_deposits`.

use std::ops::RangeInclusive;

use diesel::prelude::*;
use serde::Deserialize;
use supra_indexer::prelude::*;
use supra_indexer::{DbConnection, DecodeError, RawEvent, StoreError, with_connection};

diesel::table! {
    large_deposits (block_height, event_index) {
        block_height -> BigInt,
        event_index -> BigInt,
        account -> Text,
        amount -> supra_indexer::sql::Uint,
    }
}

/// The event, as we want it.
#[derive(Insertable)]
#[diesel(table_name = large_deposits, treat_none_as_default_value = false)]
struct Deposit {
    block_height: i64,
    event_index: i64,
    account: Address,
    amount: U256,
}

impl HasBlockHeight for Deposit {
    fn block_height(&self) -> u64 {
        self.block_height.cast_unsigned()
    }
}

/// The event, as the node sends it.
#[derive(Deserialize)]
struct DepositReply {
    account: Address,
    amount: U256,
}

impl ExtractEventData<Deposit> for DepositReply {
    const EVENT_TYPE: &str = "0x1::coin::CoinDeposit";

    fn extract(event: &RawEvent) -> Result<Deposit, DecodeError> {
        let Self { account, amount } = event.json()?;
        Ok(Deposit {
            block_height: event.block_height().try_into()?,
            event_index: event.event_index().try_into()?,
            account,
            amount,
        })
    }
}

struct LargeDeposits {
    at_least: U256,
}

impl EventStore<Deposit> for LargeDeposits {
    const NAME: &str = "large_deposits";

    fn store(
        &self,
        connection: &mut DbConnection<'_>,
        blocks: RangeInclusive<i64>,
        deposits: &[Deposit],
    ) -> Result<(), StoreError> {
        use large_deposits::{block_height, table};

        let large: Vec<_> = deposits
            .iter()
            .filter(|deposit| deposit.amount >= self.at_least)
            .collect();
        with_connection!(connection, |db| {
            // Replacing whole blocks is what makes it safe to index one twice.
            let stored = table.filter(block_height.between(blocks.start(), blocks.end()));
            diesel::delete(stored).execute(db)?;
            // One statement takes only so many values.
            for chunk in large.chunks(1_000) {
                diesel::insert_into(table)
                    .values(chunk.to_vec())
                    .execute(db)?;
            }
        });
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), supra_indexer::Error> {
    let store = LargeDeposits {
        at_least: U256::from(500_000_000_u64),
    };
    Indexer::new(IndexerConfig::from_args())
        .migrations(migrations!())
        .register_collector::<Deposit, DepositReply, _>(store)
        .run()
        .await
}
