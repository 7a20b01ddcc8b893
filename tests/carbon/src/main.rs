//! Indexes pump.fun's trades with Carbon's RPC crawler, for the benchmark's case `carbon`.
//!
//! Its arguments are the node's URL and the number of requests in flight. It runs until it is killed.

use std::env;
use std::error::Error;
use std::pin::pin;
use std::time::Duration;

use carbon_core::error::{CarbonResult, Error as CarbonError};
use carbon_core::instruction::InstructionProcessorInputType as Instruction;
use carbon_core::pipeline::Pipeline;
use carbon_core::processor::Processor;
use carbon_pumpfun_decoder::events::trade_event::TradeEventEvent;
use carbon_pumpfun_decoder::instructions::{CpiEvent, PumpfunInstruction};
use carbon_pumpfun_decoder::{PROGRAM_ID, PumpfunDecoder};
use carbon_rpc_transaction_crawler_datasource::{
    ConnectionConfig, Filters, RetryConfig, RpcTransactionCrawler,
};
use solana_commitment_config::CommitmentConfig;
use tokio::sync::mpsc;
use tokio_postgres::binary_copy::BinaryCopyInWriter;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, NoTls};

/// The most that a node lists in one page.
const SIGNATURES_PER_PAGE: usize = 1_000;
/// No queue is so short that it holds up the requests.
const QUEUE_LENGTH: usize = 10_000;

const CREATE_TABLE: &str = "
    CREATE TABLE pump_trades (
        block_height bigint NOT NULL, tx_hash text NOT NULL, path bytea NOT NULL,
        mint text NOT NULL, sol_amount bigint NOT NULL, token_amount bigint NOT NULL,
        is_buy boolean NOT NULL, \"user\" text NOT NULL, timestamp bigint NOT NULL,
        PRIMARY KEY (block_height, tx_hash, path)
    )";
const COLUMNS: [Type; 9] = [
    Type::INT8,
    Type::TEXT,
    Type::BYTEA,
    Type::TEXT,
    Type::INT8,
    Type::INT8,
    Type::BOOL,
    Type::TEXT,
    Type::INT8,
];

struct Trade {
    slot: u64,
    signature: String,
    /// The place of its instruction in the transaction.
    path: Vec<u8>,
    event: TradeEventEvent,
}

/// Hands each trade to the store, so that the pipeline never waits for the database.
struct Trades(mpsc::Sender<Trade>);

impl Processor<Instruction<'_, PumpfunInstruction>> for Trades {
    async fn process(&mut self, input: &Instruction<'_, PumpfunInstruction>) -> CarbonResult<()> {
        let PumpfunInstruction::CpiEvent { data: CpiEvent::TradeEvent(event), .. } =
            input.decoded_instruction
        else {
            return Ok(());
        };
        let transaction = &input.metadata.transaction_metadata;
        let trade = Trade {
            slot: transaction.slot,
            signature: transaction.signature.to_string(),
            path: input.metadata.absolute_path.clone(),
            event: event.clone(),
        };
        self.0.send(trade).await.map_err(|error| CarbonError::Custom(error.to_string()))
    }
}

/// Writes all that is waiting with one binary `COPY`, again and again.
async fn store(db: Client, mut trades: mpsc::Receiver<Trade>) -> Result<(), tokio_postgres::Error> {
    let mut waiting = Vec::new();
    while trades.recv_many(&mut waiting, QUEUE_LENGTH).await > 0 {
        let sink = db.copy_in("COPY pump_trades FROM STDIN BINARY").await?;
        let mut copy = pin!(BinaryCopyInWriter::new(sink, &COLUMNS));
        for Trade { slot, signature, path, event } in waiting.drain(..) {
            let [slot, sol, tokens] =
                [slot, event.sol_amount, event.token_amount].map(u64::cast_signed);
            let [mint, user] = [event.mint, event.user].map(|key| key.to_string());
            let TradeEventEvent { is_buy, timestamp, .. } = event;
            copy.as_mut()
                .write(&[
                    &slot, &signature, &path, &mint, &sol, &tokens, &is_buy, &user, &timestamp,
                ])
                .await?;
        }
        copy.finish().await?;
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let [_, node, in_flight] = &Vec::from_iter(env::args())[..] else {
        return Err("give the node's URL and the number of requests in flight".into());
    };
    let (db, connection) = tokio_postgres::connect(&env::var("DATABASE_URL")?, NoTls).await?;
    tokio::spawn(connection);
    db.batch_execute(CREATE_TABLE).await?;

    // Without the last setting, the crawler drops transactions whenever the pipeline is busy.
    let waits_for_pipeline = true;
    let connection = ConnectionConfig::new(
        SIGNATURES_PER_PAGE,
        Duration::from_secs(5),
        in_flight.parse()?,
        RetryConfig::default(),
        Some(QUEUE_LENGTH),
        Some(QUEUE_LENGTH),
        waits_for_pipeline,
    );
    let crawler = RpcTransactionCrawler::new(
        node.clone(),
        PROGRAM_ID,
        connection,
        Filters::new(None, None, None),
        Some(CommitmentConfig::finalized()),
    );
    let (sender, trades) = mpsc::channel(QUEUE_LENGTH);
    let mut pipeline = Pipeline::builder()
        .datasource(crawler)
        .channel_buffer_size(QUEUE_LENGTH)
        .instruction(PumpfunDecoder, Trades(sender))
        .build()?;
    let storing = tokio::spawn(store(db, trades));
    tokio::select! {
        ended = pipeline.run() => ended?,
        ended = storing => ended??,
    }
    Ok(())
}
