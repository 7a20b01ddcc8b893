//! An indexer of all the test events, for the tests that need a process of their own.

use supra_indexer::prelude::*;
use supra_indexer_tests::events::{Deposit, Everything, Order, Swap};

#[tokio::main]
async fn main() -> Result<(), supra_indexer::Error> {
    Indexer::new(IndexerConfig::from_args())
        .migrations(migrations!())
        .index::<Deposit>()
        .index::<Swap>()
        .index::<Everything>()
        .index::<Order>()
        .run()
        .await
}
