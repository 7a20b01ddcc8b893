//! Each function, trait and conversion that the release added. It only has to compile.

#![allow(dead_code)]

use std::collections::{BTreeMap, HashSet};
use std::error::Error;
use std::fmt::Debug;
use std::hash::Hash;
use std::path::Path;
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use diesel::prelude::*;
use supra_indexer::prelude::*;
use supra_indexer::sql::{self, I128};
use supra_indexer::{CoinInfoRow, DefaultEntity, ErrorKind, Event, FirstBlock, IntoProjection};
use supra_indexer::{KeyedEntity, LastBlock, LookupTable, Message, Network, OnRefusal};
use supra_indexer::{RouteContext, RouteError, RouteSettings, SinkOptions, SinkStart};
use supra_indexer::{Tables, Webhook, coin_info, json};
use supra_indexer_testkit::{TestDatabase, solana, sui, supra};

use crate::tables::*;

type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

fn is_plain_value<T: Copy + Debug + Eq + Hash + Send + Sync>(_: impl IntoIterator<Item = T>) {}
fn is_shareable<T: Clone + Debug + Send + Sync + 'static>(_: &T) {}
fn is_sendable<T: Send>(value: T) -> T {
    value
}

fn configure(time: Duration, moment: Timestamp) -> Outcome<IndexerConfig> {
    let (start, policy): (SinkStart, OnRefusal) = ("".parse()?, "".parse()?);
    is_plain_value([SinkStart::Tip, SinkStart::Earliest, SinkStart::Height(1), 1.into()]);
    is_plain_value([OnRefusal::Stop, OnRefusal::SetAside, OnRefusal::default()]);
    let _ = (FirstBlock::Time(moment), LastBlock::Time(moment));

    let config = IndexerConfig::new().contract_address_on(Network::Mainnet, "");
    let config = config.first_block(moment).last_block(moment).first_block_of("", 1);
    let config = config.backfill_by_block().rpc_batch_size(1).skip_possible_losses();
    let config = config.cache_mib(1.0).keep("").allow_loss().keep_indexes();
    let config = config.serve_table("").max_streams(1);
    let config = config.webhook("").webhook_secret("").webhook_filter("").webhook_from(start);
    let config = config.webhook_timeout(time).webhook_on_refusal(policy);
    let config = config.nats_credentials(Path::new("")).nats_filter("").nats_from(1);
    let config = config.nats_batch_rows(1).nats_timeout(time).nats_on_refusal(policy);
    let config = config.parquet_url("").parquet_table("").parquet_from(1);
    Ok(config.parquet_file_rows(1).parquet_interval(time))
}

fn register<E: Event, L: LookupTable, R: Rollup>(
    indexer: Indexer,
    projection: impl IntoProjection,
) -> Indexer {
    let options = SinkOptions::default().name("").table("").start(1).batch_rows(1);
    let options = options.timeout(Duration::ZERO).on_refusal(OnRefusal::Stop);
    is_shareable(&options);
    let webhook = Webhook::new("", "").secret("").options(options);
    let webhook = webhook.on::<E>(|_: E::Row| Some(json!({}))).on_change::<R>(|_: R::Row| None);
    is_shareable(&webhook);
    let indexer = indexer.webhook(webhook).webhook(Webhook::from_flags());
    let indexer = indexer.project(projection).project(is_sendable(Reducer::new("").skip_errors()));
    let indexer = indexer.rollup::<R>().lookup::<L, E>(|_: E::Row| Vec::<L::Key>::new());
    indexer.serve_table("").routes(|_: RouteContext| axum::Router::new())
}

fn reduce<E: KeyedEntity, D: DefaultEntity>(
    tables: &mut Tables<'_>,
    keys: (E::Key, D::Key),
) -> Result<(), StoreError> {
    let _ = HashSet::from([keys.0.clone()]);
    let _: &mut D = tables.entry::<D>(keys.1)?;
    if let Some(row) = tables.get::<E>(keys.0.clone())? {
        tables.set(row)?;
    }
    let _: &mut DbConnection<'_> = tables.connection()?;
    tables.remove::<E>(keys.0)
}

impl Lookup for Seller {
    const CONCURRENCY: usize = 1;
    const REFRESH: Option<Duration> = None;
    const VERSION: u32 = 2;

    async fn fetch(_: Address) -> Result<Self, StoreError> {
        Err(StoreError::rejection(""))
    }
}

struct Own;

impl ExtractEventData<Self> for Own {
    const EVENT_TYPE: &str = "";
    const BLOCK_TIME: bool = true;
    const TX_SENDER: bool = true;
    const TX_FUNCTION: bool = true;

    fn extract(event: &RawEvent) -> Result<Self, DecodeError> {
        let _: Option<&str> = event.tx_function();
        Ok(Self)
    }
}

fn read_rows(sale: SaleRow, buy: BuyRow, order: OrderRow, vault: VaultRow, bar: BarRow) {
    let _: (String, Timestamp) = (sale.event_type, sale.block_time);
    let _: (Option<Address>, Option<String>) = (sale.tx_sender, sale.tx_function);
    let _: (Timestamp, Option<Address>, Vec<String>) =
        (buy.block_time, buy.tx_sender, buy.type_args);
    let _: (bool, String, u64, String) = (buy.success, buy.vm_status, buy.gas_used, buy.tx_kind);
    let _: (Option<Address>, i64) = (buy.multisig_address, buy.next_event_index);
    let _: (i64, Option<i64>, i64) = (order.outer_index, order.inner_index, order.next_event_index);
    let _: (Timestamp, Address, u64) = (vault.block_time, vault.object_id, vault.version);
    let _: (String, bool, String) = (vault.change, vault.is_gone, vault.owner_kind);
    let _: (Option<Address>, Option<String>, i64) =
        (vault.owner, vault.field_key, vault.next_event_index);
    let _: (i64, Timestamp, i64) = (bar.period, bar.start, bar.block_height);
    let _: <Bar as Entity>::Key = (bar.coin, bar.period, bar.start);
    let _ = |listed: ListedRow| -> BTreeMap<u8, u64> { listed.ordered_prices };
    let _ = |opened: OpenedRow| -> String { opened.event_type };
}

fn read_values(message: &Message, coin: CoinInfo, error: supra_indexer::Error) -> Outcome {
    let _: (bool, Option<SellerRow>) = (message.is_removal, message.entity::<Seller>()?);
    is_shareable(&coin);
    let CoinInfo { coin, name, symbol, decimals, .. } = coin;
    let _: (String, Option<String>, Option<String>, Option<u8>) = (coin, name, symbol, decimals);
    let _ = [Timestamp::from_unix_millis(1_u64), Timestamp::from_unix_seconds(1_i64)];
    let _ = Timestamp::default();

    use ErrorKind::*;
    is_plain_value([error.kind(), Usage, Setup, Node, Pruned, WrongChain, Database, Schema]);
    is_plain_value([Decode, Handler, Superseded, RowsDiffer, Internal]);
    let failure = StoreError::new("");
    let _: (bool, Option<&(dyn Error + 'static)>) = (failure.is_rejection(), failure.source());
    Ok(())
}

fn query(db: &mut DbConnection<'_>) -> QueryResult<()> {
    let _ = sql::SortableInt;
    with_connection!(db, |db| {
        let richest = seller::table.filter(seller::profit.gt(I128(0)));
        let _: Vec<SellerRow> = richest.order(seller::profit.desc()).load(db)?;
        let _: Vec<i128> = seller::table.select(seller::profit).load(db)?;
        let row = coin_info::table.find("").select(CoinInfoRow::as_select()).first(db)?;
        let CoinInfoRow { coin, name, symbol, decimals, block_height, .. } = row;
        let _: (String, Option<String>, Option<String>) = (coin, name, symbol);
        let _: (Option<u8>, i64) = (decimals, block_height);
    });
    let _ = (coin_info::coin, coin_info::name, coin_info::symbol);
    let _ = (coin_info::decimals, coin_info::block_height);
    Ok(())
}

async fn serve(context: RouteContext) -> Result<(), RouteError> {
    is_shareable(&context);
    is_sendable(context.read(query)).await?;
    is_sendable(context.write(query)).await?;
    let settings: RouteSettings<'_> = context.settings();
    let _: (Option<Network>, Vec<&str>) = (settings.network(), settings.rpc_urls());
    let _: (&str, Option<&str>) = (settings.database_url(), settings.schema());
    let _: Option<Address> = settings.contract_address("");
    let error = RouteError::new(StatusCode::NOT_FOUND, "");
    let _ = (error.clone().into_response(), &error as &dyn Error);
    Err(error)
}

fn simulate(database: &TestDatabase) {
    let _: (Vec<Bar>, Vec<BarRow>) = (database.entities::<Bar>(), database.entity_rows::<Bar>());
    let _: (Vec<String>, Pubkey) = (database.errors(), [0; 32].into());

    let chain = supra::samples::live(1, Duration::ZERO);
    chain.issue_coin("", "", "", 0);
    chain.answer_view("", |_: &[String], _: &[serde_json::Value]| Err(1_u64));
    let call = supra::Transaction::new("").call("", &[""], json!([]));
    let _ = call.failed("").automated().multisig("");

    sui::Chain::new().issue_coin("", "", "", 0);
    let object = sui::Object::new("", "", [0]).owned_by("");
    let field = sui::Object::dynamic_field("", ("", &[0]), ("", &[0]));
    let transaction = sui::Transaction::new("").create_object(field).change_object(object.clone());
    let transaction = transaction.wrap_object(object.clone()).unwrap_object(object.clone());
    let _ = transaction.delete_object(object);

    solana::Chain::new().issue_coin("", "", "", 0);
    let invocation = solana::Invocation::named("", "", &[0]).data([0]).accounts(&[""]);
    let _ = invocation.emit(solana::Carrier::LegacyLog, solana::Event::named("", &[]));
}
