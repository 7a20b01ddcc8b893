//! The indexers of the tests that need a process of their own. `PROGRAM` says which.

use supra_indexer::prelude::*;
use supra_indexer_tests::delivery::{Careless, alerts, with_two_webhooks};
use supra_indexer_tests::events::{AnyFee, Deposit, Everything, Order, Swap, TimedDeposit, UsdFee};
use supra_indexer_tests::journal::{Batched, Direct};
use supra_indexer_tests::simulated::{Lines, tallies, with_readers};
use supra_indexer_tests::{calls, changes, hosts, lookups, queries, relations, solana, state, sui};

#[tokio::main]
async fn main() -> Result<(), supra_indexer::Error> {
    if std::env::var_os("OWN_LOG").is_some() {
        tracing_subscriber::fmt().with_ansi(false).init();
    }
    let config = IndexerConfig::from_args();
    let ours = || Indexer::new(config.clone()).migrations(migrations!());
    let indexer = match &*std::env::var("PROGRAM").unwrap_or_default() {
        "dex" => dex::indexer(config.contract_address("dex=0xde")),
        "agave" => ours().index::<solana::Trade>().index::<calls::AnyOrder>(),
        "calls" => ours().project(calls::supra_trace()).index::<calls::SupraSale>(),
        "options" => {
            let of_blocks = ours().index::<calls::Hop>();
            let timed = of_blocks.index::<calls::TimedHop>().index::<calls::TimedQuote>();
            timed.index::<calls::SignedHop>().index::<calls::TracedHop>()
        }
        "instructions" => ours().project(calls::solana_trace()).index::<calls::TransferChecked>(),
        "objects" => ours().project(calls::sui_trace()).rollup::<calls::LatestVault>(),
        "coin-objects" => ours().index::<calls::CoinObject>().index::<calls::StoredBalance>(),
        "lookups" => lookups::with_lookups(ours()),
        "details" => ours().index::<TimedDeposit>().index::<AnyFee>().index::<UsdFee>(),
        "host-without-handler" => return hosts::without_handler(config).await,
        "host-with-handler" => {
            let when = std::env::var("HANDLER").unwrap_or_default();
            return hosts::with_handler(config, &when).await;
        }
        "host-with-two-indexers" => return hosts::with_two_indexers(config).await,
        "journal" => ours().project(Direct::<1>).project(Batched::default()),
        "journal-2" => ours().project(Direct::<2>).project(Batched::default()),
        "ledger-1" => ours().project(changes::ledger(1)),
        "ledger-2" => ours().project(changes::ledger(2)),
        "bars" => ours().rollup::<state::Bar>(),
        "operated" => {
            let version = if std::env::var_os("GATE").is_some() { 2 } else { 1 };
            queries::with_tables(ours()).rollup::<state::Leader>().project(changes::ledger(version))
        }
        "queries" => queries::with_tables(ours()),
        "relations" => relations::with_tables(ours()),
        "sales" => ours().index::<changes::Sale>().index::<changes::DetailedSale>(),
        "sui-sales" => ours().index::<changes::SuiSale>(),
        "solana-sales" => ours().index::<changes::SolanaSale>(),
        "sink" => ours().index::<Deposit>().sink(Lines),
        "tallies" => ours().project(tallies::<Deposit>()),
        "alerts" => ours().webhook(alerts()),
        "two-webhooks" => with_two_webhooks(ours()),
        "careless" => ours()
            .index::<Deposit>()
            .sink(Careless { panics: false })
            .sink(Careless { panics: true }),
        "sui" => ours().index::<sui::Fill>().index::<sui::Routed>().on_checkpoint(sui::Scribe),
        "deepbook" => ours()
            .index::<sui::OrderFilled>()
            .index::<sui::FlashLoan>()
            .index::<sui::DeepBurned>()
            .on_checkpoint(sui::Scribe),
        "activity" => Indexer::new(config),
        "solana" => ours().index::<solana::Trade>().index::<solana::Funding>(),
        "solana-state" => ours().project(solana::Sequences),
        "mainnet" => ours()
            .index::<solana::PumpTrade>()
            .index::<solana::PumpCreate>()
            .index::<solana::JupiterSwap>()
            .index::<solana::JupiterFee>()
            .index::<solana::RaydiumSwap>(),
        "simulated-supra" => with_readers::<Deposit>(ours().index::<TimedDeposit>()),
        "simulated-sui" => with_readers::<sui::Fill>(ours().on_checkpoint(sui::Scribe)),
        "simulated-solana" => with_readers::<solana::Trade>(ours()),
        _ => ours().index::<Deposit>().index::<Swap>().index::<Everything>().index::<Order>(),
    };
    indexer.run().await
}
