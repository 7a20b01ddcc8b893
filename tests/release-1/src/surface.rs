//! Each function, trait and conversion that the release offered. It only has to compile.

#![allow(dead_code)]

use std::collections::HashSet;
use std::error::Error;
use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

use diesel::prelude::*;
use diesel::r2d2::{self, ConnectionManager};
use supra_indexer::prelude::*;
use supra_indexer::sql::{self, ExactSum, exact_sum, register_exact_sum};
use supra_indexer::sui::{self, Checkpoint, CheckpointHandler, Transaction};
use supra_indexer::{Chain, Event, FirstBlock, Inputs, LastBlock, LogFormat, Message, Migrations};
use supra_indexer::{Network, ParseAddressError, ParsePubkeyError, ParseTimestampError, Pool};
use supra_indexer_testkit::{self as kit, Simulated, TestDatabase};

use crate::events::{Deposit, DepositRow, Sample, SampleRow, deposit};

type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

fn configure(time: Duration) -> Outcome<IndexerConfig> {
    let _: (Network, FirstBlock, LastBlock, LogFormat) =
        ("".parse()?, "".parse()?, "".parse()?, "".parse()?);
    let _ = HashSet::from([Network::Mainnet, Network::Testnet, Network::Devnet]);
    let _ =
        [FirstBlock::Earliest, FirstBlock::Latest, FirstBlock::Height(1), FirstBlock::default()];
    let _ = ([LastBlock::Latest, LastBlock::Height(1)], [LogFormat::Text, LogFormat::Json]);
    let _ = [Chain::Supra, Chain::Sui, Chain::Solana]
        .map(|chain| format!("{chain} {}", Network::Devnet));
    let _ = (IndexerConfig::new(), IndexerConfig::default());
    let config = IndexerConfig::from_env()?.network(Network::Testnet).rpc_url("").header("", "");
    let config =
        config.remote_store_url("").local_ingestion_path("").streaming_url("").no_streaming();
    let config = config.contract_address("").program("").max_transaction_version(1).events([""]);
    let config = config.poll_interval(time).tip_lag(time).max_in_flight(1).max_rps(1.0);
    let config = config.first_block(1).last_block(2).max_undecodable(0).log_format(LogFormat::Json);
    let config = config.database_url("").schema("").no_migrate().cache_statements();
    let config = config.nats_url("").nats_prefix("").listen("").cors_origin("").api_token("");
    Ok(config.ready_max_lag(1).ready_max_age(time))
}

async fn embed<E: Event>(
    indexer: Indexer,
    postgres: r2d2::Pool<ConnectionManager<PgConnection>>,
    sqlite: r2d2::Pool<ConnectionManager<SqliteConnection>>,
) -> Outcome {
    let indexer = indexer.pool(postgres).pool(Pool::from(sqlite)).migrations(Migrations::default());
    let indexer =
        indexer.index::<E>().register_collector::<E::Row, E, E::Table>(Default::default());
    let indexer = indexer.register_collector::<Own, Own, _>(Own).project(Own).on_checkpoint(Own);
    let _: axum::Router = indexer.router()?;
    Ok(tokio::spawn(indexer.shutdown(async {}).run()).await??)
}

#[derive(Clone)]
struct Own;

impl HasBlockHeight for Own {
    fn block_height(&self) -> u64 {
        0
    }
}

impl ExtractEventData<Self> for Own {
    const EVENT_TYPE: &str = "";
    const CHAIN: Chain = Chain::Solana;
    const BLOCK_DETAILS: bool = true;
    const DISCRIMINATOR: Option<&[u8]> = None;

    fn extract(event: &RawEvent) -> Result<Self, DecodeError> {
        let _: (u64, u64, &str) = (event.block_height(), event.event_index(), event.tx_hash());
        let _: (Option<Timestamp>, Option<&str>) = (event.block_time(), event.tx_sender());
        let _: (&[String], &[u8]) = (event.type_args(), event.bytes()?);
        let _: (Address, Json, Pubkey, Timestamp, U256) = event.json()?;
        Err(DecodeError::new("".parse::<u8>()?))
    }
}

impl EventStore<Self> for Own {
    const NAME: &str = "";

    fn store(
        &self,
        db: &mut DbConnection<'_>,
        _: RangeInclusive<i64>,
        _: &[Self],
    ) -> Result<(), StoreError> {
        let _: &mut PgConnection = db.postgres()?;
        let _ = DbConnection::from(db.sqlite()?);
        match db {
            DbConnection::Postgres(_) | DbConnection::Sqlite(_) => Err(StoreError::new("")),
            _ => Err(StoreError::rejection("")),
        }
    }
}

impl Projection for Own {
    const NAME: &str = "";
    const VERSION: u32 = 2;
    type Inputs = ByBlock<(Deposit, Sample)>;

    fn reset(&self, _: &mut DbConnection<'_>) -> Result<(), StoreError> {
        fn is_inputs<I: Inputs<Own>>() {}
        let _ = [is_inputs::<Sample>, is_inputs::<(Sample,)>, is_inputs::<(Deposit, Deposit)>];
        Ok(())
    }

    fn flush(self, _: &mut DbConnection<'_>) -> Result<(), StoreError> {
        Ok(())
    }
}

impl Handler<Deposit> for Own {
    fn handle(&mut self, _: &mut DbConnection<'_>, row: DepositRow) -> Result<(), StoreError> {
        let _: (i64, i64, String) = (row.block_height, row.event_index, row.tx_hash);
        let _: (Timestamp, Option<Address>, u64) = (row.block_time, row.tx_sender, row.amount);
        Ok(())
    }
}

impl Handler<Sample> for Own {
    fn handle(&mut self, _: &mut DbConnection<'_>, row: SampleRow) -> Result<(), StoreError> {
        let _: (Vec<String>, String) = (row.type_args, row.label);
        Ok(())
    }
}

impl CheckpointHandler for Own {
    const NAME: &str = "";

    fn handle(&self, _: &mut DbConnection<'_>, whole: &Checkpoint) -> Result<(), StoreError> {
        let Checkpoint { sequence_number, digest, epoch, time, transactions, .. } = whole.clone();
        let _: (u64, String, u64, Timestamp) = (sequence_number, digest, epoch, time);
        let _: (Option<Address>, Option<bool>) =
            (transactions[0].sender(), transactions[0].succeeded());
        let Transaction { digest, events, bcs, effects_bcs, .. } = transactions[0].clone();
        let _: (String, Vec<u8>, Vec<u8>) = (digest, bcs, effects_bcs);
        let sui::Event { event_type, package_id, module, sender, bcs, .. } = events[0].clone();
        let _: (String, Address, String, Address, Vec<u8>) =
            (event_type, package_id, module, sender, bcs);
        Ok(())
    }
}

fn values(Message { table, block_height, event_index, id, json, .. }: Message) -> Outcome {
    let _: (&'static str, i64, i64, String, String) = (table, block_height, event_index, id, json);
    let _: Result<Address, ParseAddressError> =
        Address::new(*Address::default().as_bytes()).to_string().parse();
    let _: Result<Pubkey, ParsePubkeyError> =
        Pubkey::new(*Pubkey::default().as_bytes()).to_string().parse();
    let time: Result<Timestamp, ParseTimestampError> = "".parse();
    let _: Option<SystemTime> =
        Timestamp::from_unix_micros(time?.floor(Duration::ZERO).unix_micros()).map(Into::into);
    let _: serde_json::Value = serde_json::to_value(Json(Json::default().0))?;

    let (mut a, b) = (
        U256::from_be_bytes(U256::MAX.to_be_bytes()),
        U256::from_le_bytes(U256::ZERO.to_le_bytes()),
    );
    a += (a + b - "".parse()?) * b / b % U256::from(1_u8);
    let checked = [
        U256::checked_add,
        U256::checked_sub,
        U256::checked_mul,
        U256::checked_div,
        U256::checked_rem,
    ];
    let sum: U256 = checked.iter().filter_map(|operation| operation(a, b)).sum();
    let _: (u64, u128, f64) = (sum.try_into()?, sum.try_into()?, sum.to_f64());
    Ok(())
}

fn query(db: &mut DbConnection<'_>, account: Address, time: Timestamp) -> Outcome {
    let _ = (sql::Uint, sql::Int, sql::Average, sql::JsonValue, sql::UtcTime);
    register_exact_sum(db.sqlite()?)?;
    let some = deposit::table
        .filter(deposit::account.eq(account).and(deposit::block_time.le(time)))
        .filter(deposit::amount.ge(U256::ZERO));
    let sum: ExactSum<_> = exact_sum(deposit::amount);
    with_connection!(db, |db| {
        let _: Vec<DepositRow> = some.clone().select(DepositRow::as_select()).load(db)?;
        let _: (Option<u128>, Option<f64>) =
            some.select((sum, diesel::dsl::avg(deposit::amount))).first(db)?;
    });
    Ok(())
}

fn simulate(time: Duration) -> Outcome {
    fn index(chain: &impl Simulated) -> Result<(), supra_indexer::Error> {
        let database = if cfg!(unix) { TestDatabase::postgres() } else { TestDatabase::sqlite() };
        let _: (&str, u8) = (database.url(), database.with(|_: &mut DbConnection<'_>| 0));
        database.index(chain, Indexer::new)
    }
    macro_rules! common {
        ($module:ident, $chain:ident) => {
            $chain.grow_to($chain.tip());
            let _: Timestamp = kit::$module::Chain::new().time_of(0);
            let node = kit::$module::Node::start(&$chain);
            node.set_latency(time);
            let _: String = node.url();
            index(&$chain)?;
        };
    }

    use kit::{solana, sui, supra};
    let _ = [supra::samples::endless(), supra::samples::exchange(1, 1)];
    let chain = supra::Chain::with_block_time(time);
    let _: u64 = chain
        .push_block([supra::Transaction::new("").emit("", 0.into()), supra::Transaction::system()]);
    chain.compute("", 1, |n| n, |n| n.to_string());
    chain.publish(&serde_json::Value::Null);
    supra::Node::start_on(&chain, 0)?;
    common!(supra, chain);

    let (chain, fill) = (sui::Chain::new(), sui::samples::order_filled(1));
    let _: u64 =
        chain.push_checkpoint([sui::Transaction::new("").emit(sui::samples::ORDER_FILLED, fill)]);
    let _: (RangeInclusive<u64>, String) = (chain.compute(1, |_| Vec::new()), chain.id());
    common!(sui, chain);

    let (chain, program) = (solana::Chain::new(), solana::samples::PROGRAM);
    let inner =
        solana::Invocation::of(program).emit(solana::Carrier::Cpi, solana::Event::new(&[], &[]));
    let outer = solana::Invocation::of("")
        .invoke(inner)
        .emit(solana::Carrier::Both, solana::Event::named("", &[]));
    let _: u64 = chain.push_slot([solana::Transaction::new().paid_by("").invoke(outer).failed()]);
    chain.compute(
        program,
        1,
        |n| n,
        |n| solana::Transaction::emitting("", solana::Carrier::Log, solana::samples::trade(n)),
    );
    common!(solana, chain);
    Ok(())
}
