//! Indexes a program on Solana: all its transactions, and its trades as typed rows.
//!
//! Without arguments it reads a simulated node. With any, it is an ordinary indexer.

use diesel::prelude::*;
use supra_indexer::prelude::*;
use supra_indexer_testkit::TestDatabase;
use supra_indexer_testkit::solana::{Carrier, Chain, Transaction, samples};

const PROGRAM: &str = "TestMarket111111111111111111111111111111111";

/// Borsh has no names, so the fields are in the order of the program's source.
#[derive(SolanaEvent)]
#[solana(program = "TestMarket111111111111111111111111111111111")]
struct TradeEvent {
    #[solana(index)]
    mint: Pubkey,
    trader: Pubkey,
    sequence: u64,
    sol_amount: u64,
    token_amount: u64,
    is_buy: bool,
    timestamp: i64,
    /// An upgrade of the program added this field.
    #[solana(trailing)]
    symbol: Option<String>,
}

diesel::table! {
    /// The columns that this program reads of a table that the library keeps.
    transactions (signature) {
        signature -> Text,
    }
}

fn indexer(config: IndexerConfig) -> Indexer {
    Indexer::new(config.program(PROGRAM))
        .migrations(migrations!())
        .index::<TradeEvent>()
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    if std::env::args_os().len() > 1 {
        return Ok(indexer(IndexerConfig::from_args()).run().await?);
    }

    println!("This node is SIMULATED. For a real one, see --help.\n");
    let (chain, database) = (Chain::new(), TestDatabase::sqlite());
    chain.compute(
        PROGRAM,
        1_000,
        |n| 1 + n / 4,
        |n| {
            let trade = Transaction::emitting(PROGRAM, Carrier::Both, samples::trade(n));
            if n % 10 == 0 { trade.failed() } else { trade }
        },
    );
    chain.grow_to(250);
    database.index(&chain, indexer)?;
    Ok(database.with(|db| {
        with_connection!(db, |db| {
            let all: i64 = transactions::table.count().get_result(db)?;
            let trades: i64 = trade_event::table.count().get_result(db)?;
            println!("\nStored {all} transactions and {trades} trades. The newest:\n");
            let newest = trade_event::table.order(trade_event::block_height.desc());
            for TradeEventRow {
                block_height,
                trader,
                is_buy,
                token_amount,
                mint,
                ..
            } in newest.limit(5).load(db)?
            {
                let verb = if is_buy { "bought" } else { "sold" };
                println!(
                    "  slot {block_height}  {trader:.8}… {verb:>6} {token_amount:>16} of {mint:.8}…"
                );
            }
            QueryResult::Ok(())
        })
    })?)
}
