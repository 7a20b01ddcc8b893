//! Put blockchain events in Postgres or SQLite, from one annotated struct.
//!
//! ```no_run
//! use supra_indexer::prelude::*;
//!
//! #[derive(SupraEvent)]
//! #[supra(event = "0x1::coin::CoinDeposit")]
//! struct CoinDeposit {
//!     coin_type: String,
//!     #[supra(index)]
//!     account: Address,
//!     amount: u64,
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<(), supra_indexer::Error> {
//!     Indexer::new(IndexerConfig::from_args())
//!         .migrations(migrations!())
//!         .index::<CoinDeposit>()
//!         .run()
//!         .await
//! }
//! ```
//!
//! With `diesel` and `tokio` as its other dependencies, that is a whole indexer once
//! `supra-indexer migrate generate init` has written its migrations.
//!
//! - [`SupraEvent`] lists the attributes, and what the derive generates.
//! - [`IndexerConfig`] lists the settings.
//! - [`Entity`](derive@Entity) and [`Reducer`] keep balances, pools and other state up to date from the stored events.
//! - [`Rollup`](derive@Rollup) keeps candles and leaderboards, and [`Projection`] tables of your own.
//! - [`SupraCall`] collects calls as events are collected, and [`Indexer::lookup`] fetches what no event has, such as a [`CoinInfo`].
//! - [`Webhook`] and [`Sink`] deliver the stored rows elsewhere.
//! - [`IndexerConfig::listen`] serves every table over HTTP, with filters, aggregates and streams.
//! - [`sql`] has what queries need for integers wider than 63 bits.
//! - [`Indexer::register_collector`] takes a decoder and a store of your own.
//!
//! # Features
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `postgres`, `sqlite` | on | That database. Its client library is built from source. |
//! | `http` | on | The HTTP API and the dashboard, with axum 0.8. |
//! | `streaming` | on | New blocks by WebSocket. Without it the indexer only polls. |
//! | `graphql` | off | `/graphql`, in the dialect of Hasura, and `client graphql`. |
//! | `solana` | off | Solana: `SolanaEvent`, `SolanaInstruction`, `Pubkey`, and the transactions of each `--program`. |
//! | `sui` | off | Sui: `SuiEvent`, `SuiObject`, and the module `sui`. |
//! | `nats` | off | `--nats-url`, which publishes rows to NATS JetStream. |
//! | `parquet` | off | `--parquet-url`, which writes the tables as Parquet files to a folder or to S3. |
//! | `postgres-tls` | off | TLS to Postgres. It builds OpenSSL, which needs `perl` and `make`. |
//! | `64-column-tables` | off | Tables of 33 to 64 columns. Diesel takes much longer to build. |
//!
//! # Stability
//!
//! What is documented here keeps working in later releases, and so do the databases, locks and
//! migrations that this one writes. Hidden items are for generated code, and may change. The API
//! shows types of Diesel 2, Serde 1, `serde_json` 1 and axum 0.8, and it runs on Tokio 1.
//!
//! The prelude may gain names. If one is also that of a struct which you import with `*`, import yours by its name.

// The CLI uses the node client alone, with no database.
#![cfg_attr(not(any(feature = "postgres", feature = "sqlite")), allow(unused))]
// Parts of the engine serve only what is behind features.
#![cfg_attr(
    not(all(
        feature = "graphql",
        feature = "nats",
        feature = "parquet",
        feature = "solana",
        feature = "sui"
    )),
    allow(dead_code)
)]

#[doc(hidden)]
pub mod __private;
mod abi_client;
#[cfg(feature = "http")]
mod api;
mod chain;
mod chain_state;
mod chains;
mod collector_spec;
mod commands;
mod config;
mod cursor;
mod db;
mod doctor;
mod engine;
mod entity;
mod error;
mod event;
mod height;
mod indexer;
mod item;
mod logging;
mod lookup;
mod net;
mod pipeline;
mod process;
mod progress;
mod projection;
mod query;
mod raw_event;
mod reducer;
mod registry;
mod replica;
mod retention;
mod retry;
mod secrets;
mod sink;
mod source;
mod status;
#[cfg(feature = "sui")]
pub mod sui;
mod tasks;
mod value;

#[cfg(feature = "http")]
pub use api::{RouteContext, RouteError, RouteSettings};
pub use chain::Chain;
pub use config::{
    FirstBlock, IndexerConfig, LastBlock, LogFormat, Network, OnRefusal, SinkOptions, SinkStart,
};
pub use db::migrations::Migrations;
pub use db::{DbConnection, Pool};
pub use entity::{DefaultEntity, Entity, KeyedEntity};
pub use error::{DecodeError, Error, ErrorKind, StoreError};
pub use event::{Event, EventStore, ExtractEventData, HasBlockHeight};
pub use indexer::Indexer;
pub use lookup::coin_info::{CoinInfo, CoinInfoRow, coin_info};
pub use lookup::{Lookup, LookupTable};
pub use projection::{ByBlock, Handler, Inputs, IntoProjection, Projection};
pub use raw_event::RawEvent;
pub use reducer::{Reducer, Rollup, Tables};
#[doc(no_inline)]
pub use serde_json::json;
pub use sink::{Message, Sink, Webhook};
pub use supra_indexer_derive::{
    Entity, MoveStruct, Rollup, SupraCall, SupraEvent, SupraView, migrations,
};
#[cfg(feature = "sui")]
pub use supra_indexer_derive::{SuiEvent, SuiObject};
pub use value::{Address, Json, ParseAddressError, ParseTimestampError, Timestamp, U256, sql};
#[cfg(feature = "solana")]
pub use {
    supra_indexer_derive::{SolanaEvent, SolanaInstruction},
    value::{ParsePubkeyError, Pubkey},
};

/// What nearly every indexer needs: `use supra_indexer::prelude::*`.
pub mod prelude {
    pub use crate::db::with_connection;
    pub use crate::{Address, Json, MoveStruct, SupraEvent, Timestamp, U256};
    pub use crate::{ByBlock, DbConnection, Handler, Projection, StoreError};
    pub use crate::{CoinInfo, Lookup, SupraCall, SupraView};
    pub use crate::{DecodeError, EventStore, ExtractEventData, HasBlockHeight, RawEvent};
    pub use crate::{Entity, Reducer, Rollup};
    pub use crate::{Indexer, IndexerConfig, migrations};
    #[cfg(feature = "solana")]
    pub use crate::{Pubkey, SolanaEvent, SolanaInstruction};
    #[cfg(feature = "sui")]
    pub use crate::{SuiEvent, SuiObject};
}

/// Taking one of these away would break users, and nothing else here would notice.
const _: () = {
    const fn is_shareable<T: Clone + Send + Sync + std::fmt::Debug>() {}
    const fn is_sendable<T: Send + std::fmt::Debug>() {}
    const fn is_unwind_safe<T: std::panic::UnwindSafe + std::panic::RefUnwindSafe>() {}
    is_shareable::<(DecodeError, Error, StoreError)>();
    is_unwind_safe::<(DecodeError, Error, StoreError)>();
    is_shareable::<(IndexerConfig, Message, Migrations, Pool, RawEvent, SinkOptions, Webhook)>();
    is_sendable::<(Indexer, Reducer)>();
};
