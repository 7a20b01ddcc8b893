//! Indexes the fills of an order book on Sui, and counts what each checkpoint holds.
//!
//! Without arguments it reads a simulated network. With any, it is an ordinary indexer.

use diesel::prelude::*;
use supra_indexer::prelude::*;
use supra_indexer::sui::{Checkpoint, CheckpointHandler};
use supra_indexer_testkit::TestDatabase;
use supra_indexer_testkit::sui::{Chain, Transaction, samples};

/// BCS has no names, so the struct has every field, in the order of the Move source.
#[derive(SuiEvent)]
#[sui(event = "book::order_info::OrderFilled")]
struct OrderFilled {
    #[sui(index)]
    pool_id: Address,
    order_id: u128,
    price: u64,
    quantity: u64,
    taker_is_bid: bool,
    asset: String,
    timestamp: u64,
}

diesel::table! {
    activity (checkpoint) {
        checkpoint -> BigInt,
        transactions -> BigInt,
        events -> BigInt,
    }
}

struct Activity;

impl CheckpointHandler for Activity {
    const NAME: &str = "activity";

    fn handle(&self, db: &mut DbConnection<'_>, checkpoint: &Checkpoint) -> Result<(), StoreError> {
        let transactions = &checkpoint.transactions;
        let events: usize = transactions.iter().map(|each| each.events.len()).sum();
        let insert = diesel::insert_into(activity::table).values((
            activity::checkpoint.eq(i64::try_from(checkpoint.sequence_number)?),
            activity::transactions.eq(i64::try_from(transactions.len())?),
            activity::events.eq(i64::try_from(events)?),
        ));
        with_connection!(db, |db| insert.execute(db))?;
        Ok(())
    }
}

fn indexer(config: IndexerConfig) -> Indexer {
    Indexer::new(config)
        .migrations(migrations!())
        .index::<OrderFilled>()
        .on_checkpoint(Activity)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    if std::env::args_os().len() > 1 {
        return Ok(indexer(IndexerConfig::from_args()).run().await?);
    }

    println!("This network is SIMULATED. For a real one, see --help.\n");
    let (chain, database) = (Chain::new(), TestDatabase::sqlite());
    chain.compute(2_000, |n| {
        vec![Transaction::new("0xa11ce").emit(samples::ORDER_FILLED, samples::order_filled(n))]
    });
    database.index(&chain, |config| {
        indexer(config.contract_address("book=0xde"))
    })?;
    Ok(database.with(|db| {
        with_connection!(db, |db| {
            let fills: i64 = order_filled::table.count().get_result(db)?;
            let checkpoints: i64 = activity::table.count().get_result(db)?;
            println!("\nStored {fills} fills from {checkpoints} checkpoints. The newest:\n");
            let newest = order_filled::table.order(order_filled::block_height.desc());
            for OrderFilledRow {
                block_time,
                pool_id,
                quantity,
                price,
                ..
            } in newest.limit(5).load(db)?
            {
                println!("  {block_time:.23}  pool {pool_id:.10}…  {quantity:>14} at {price}");
            }
            QueryResult::Ok(())
        })
    })?)
}
