//! What to index, from where, and into what.

mod dates;
mod environment;
mod flags;
mod keep;
mod literals;
mod settings;
mod sink_flags;
mod sink_methods;
mod sink_options;
mod values;

use std::fmt;
use std::path::Path;
use std::time::Duration;

pub(crate) use dates::{parse_duration, parse_moments};
pub(crate) use environment::{QUOTES, variable};
pub use environment::{Trimmed, read_command_line};
use flags::Flags;
pub(crate) use flags::{ClientLanguage, Command, Mode, Refetch};
pub(crate) use keep::{KeepRule, Window};
#[cfg(feature = "parquet")]
pub(crate) use settings::ParquetPlace;
pub(crate) use settings::{
    ApiSettings, DatabaseSettings, NatsSettings, NodeSettings, ParquetSettings, ProcessSettings,
    Settings, SinkSettings, WebhookSettings, check_schema,
};
pub use sink_options::{OnRefusal, SinkOptions, SinkStart};
pub(crate) use values::parse_url;
pub use values::{FirstBlock, LastBlock, LogFormat, Network};

use crate::Error;

/// The settings of an [`Indexer`](crate::Indexer).
///
/// Each setting is a flag, an environment variable and a method of the same name: `--rpc-url`,
/// `INDEXER_RPC_URL`, [`rpc_url`](Self::rpc_url). A flag wins over its variable, and a method over
/// both, unless it adds to a list or its own text says otherwise. Values are checked when the indexer runs.
///
/// ```
/// use supra_indexer::{IndexerConfig, Network};
///
/// let config = IndexerConfig::new()
///     .network(Network::Testnet)
///     .database_url("postgres://localhost/indexer")
///     .first_block(149_000_000);
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct IndexerConfig {
    flags: Flags,
    /// Whether the program is a command, which exits with status 2 on a usage error.
    pub(crate) is_from_args: bool,
}

impl IndexerConfig {
    /// The defaults, whatever the command line and the environment say.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads the command line and the environment.
    ///
    /// Like any command, it exits after `--help`, and with status 2 after a usage error.
    pub fn from_args() -> Self {
        let flags = Flags::read(std::env::args_os()).unwrap_or_else(|error| error.exit());
        Self { flags, is_from_args: true }
    }

    /// Reads the environment alone, for a program that has a command line of its own.
    ///
    /// # Errors
    ///
    /// If a variable holds something that its setting does not take.
    pub fn from_env() -> Result<Self, Error> {
        let flags = Flags::read(["indexer".into()]).map_err(|error| {
            let problem =
                error.to_string().lines().next().unwrap_or_default().replace("error: ", "");
            Error::usage(problem, "correct the `INDEXER_` variable of that name")
        })?;
        Ok(Self { flags, is_from_args: false })
    }

    /// Uses the public node of a network. Beside [`rpc_url`](Self::rpc_url), it only checks that
    /// the node is on that network.
    pub fn network(mut self, network: Network) -> Self {
        self.flags.network = Some(network);
        self
    }

    /// Adds a node. With several, requests are spread over those that can answer.
    pub fn rpc_url(mut self, url: impl Into<String>) -> Self {
        self.flags.rpc_urls.push(url.into());
        self
    }

    /// On Sui, reads checkpoints from the HTTP store at this URL, in place of a node.
    pub fn remote_store_url(mut self, url: impl Into<String>) -> Self {
        self.flags.remote_store_url = Some(url.into());
        self
    }

    /// On Sui, reads checkpoints from the `.binpb.zst` and `.chk` files in this folder, in place of a node.
    pub fn local_ingestion_path(mut self, path: impl AsRef<Path>) -> Self {
        self.flags.local_ingestion_path = Some(path.as_ref().display().to_string());
        self.flags.literals.folder = None;
        self
    }

    /// Adds a header to every request to every node.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.flags.headers.push(format!("{name}: {value}"));
        self
    }

    /// Adds `0x…`, the address of the events that leave theirs out, or `NAME=0x…`, that of a name.
    pub fn contract_address(mut self, address: impl Into<String>) -> Self {
        self.flags.contract_addresses.push(address.into());
        self
    }

    /// Like [`contract_address`](Self::contract_address), for the runs on one `network`. So one
    /// binary serves several, and `--network` chooses. A `--contract-address` for the same name replaces it.
    ///
    /// ```
    /// use supra_indexer::{IndexerConfig, Network};
    ///
    /// let config = IndexerConfig::new()
    ///     .contract_address_on(Network::Mainnet, "dex=0xa11ce")
    ///     .contract_address_on(Network::Testnet, "dex=0xb0b");
    /// ```
    pub fn contract_address_on(mut self, network: Network, address: impl Into<String>) -> Self {
        self.flags.contract_addresses_by_network.push((network, address.into()));
        self
    }

    /// On Solana, adds a program whose transactions are stored, with no struct needed.
    pub fn program(mut self, address: impl Into<String>) -> Self {
        self.flags.programs.push(address.into());
        self
    }

    /// On Solana, the newest version of transaction to ask for. The default is 1.
    pub fn max_transaction_version(mut self, version: u8) -> Self {
        self.flags.max_transaction_version = Some(version);
        self
    }

    /// On Solana, reads history from whole blocks. For a busy program that takes fewer requests, and more bytes.
    pub fn backfill_by_block(mut self) -> Self {
        self.flags.backfill_by_block = true;
        self
    }

    /// On Solana, how many transactions to ask for in one request, up to 200. The default is 1.
    pub fn rpc_batch_size(mut self, transactions: usize) -> Self {
        self.flags.rpc_batch_size = Some(transactions);
        self
    }

    /// Runs only these of the registered events, each given by its table or its on-chain name.
    pub fn events(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.flags.events = names.into_iter().map(Into::into).collect();
        self
    }

    /// Streams from this URL, in place of the one that follows from the node's. A Sui store or
    /// folder has no stream, unless this gives one.
    pub fn streaming_url(mut self, url: impl Into<String>) -> Self {
        self.flags.streaming_url = Some(url.into());
        self
    }

    /// Only polls.
    pub fn no_streaming(mut self) -> Self {
        self.flags.no_streaming = true;
        self
    }

    /// How often to ask for new blocks while polling. The default is one second.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.flags.poll_interval = Some(interval);
        self
    }

    /// How long a block must have been known before it is polled. On Supra the default is one second.
    ///
    /// Behind one URL there may be several servers, and one that lags can answer as if a block were empty.
    pub fn tip_lag(mut self, lag: Duration) -> Self {
        self.flags.tip_lag = Some(lag);
        self
    }

    /// The most requests in flight to each node. The default is 32 on Supra, 64 on Sui and 8 on Solana.
    pub fn max_in_flight(mut self, requests: usize) -> Self {
        self.flags.max_in_flight = Some(requests);
        self
    }

    /// The most requests a second to each node. By default only the node's 429s set a limit,
    /// but Sui's public nodes get 3 and Solana's 4.
    pub fn max_rps(mut self, requests_per_second: f64) -> Self {
        self.flags.max_rps = Some(requests_per_second);
        self
    }

    /// Where an event that has no checkpoint yet begins. On Supra the default is
    /// [`FirstBlock::Earliest`]; the other chains have none.
    pub fn first_block(mut self, block: impl Into<FirstBlock>) -> Self {
        self.flags.first_block = Some(block.into());
        self
    }

    /// Like [`first_block`](Self::first_block), for one table. It lets a table of calls, which reads
    /// every block, begin later than the others. A `--first-block-of` for the same table replaces it.
    pub fn first_block_of(
        mut self,
        table: impl Into<String>,
        block: impl Into<FirstBlock>,
    ) -> Self {
        // The last one for a table counts, and a flag is to win over the program's choice.
        self.flags
            .first_block_of
            .insert(0, values::FirstBlockOf { table: table.into(), block: block.into() });
        self
    }

    /// Returns once this block is indexed. By default the indexer follows the chain for ever.
    pub fn last_block(mut self, block: impl Into<LastBlock>) -> Self {
        self.flags.last_block = Some(block.into());
        self
    }

    /// Stops a collector after this many undecodable events in a row, which means that its struct
    /// is wrong. The default is 100, and 0 never stops.
    pub fn max_undecodable(mut self, events: usize) -> Self {
        self.flags.max_undecodable = Some(events);
        self
    }

    /// On Solana, lets projections go past a transaction whose logs are truncated, or that came without
    /// its inner instructions. They still wait at an event that cannot be decoded.
    pub fn skip_possible_losses(mut self) -> Self {
        self.flags.skip_possible_losses = true;
        self
    }

    /// The memory, in MiB, that each reducer and rollup may keep rows in. The default is 32. It
    /// changes only their speed.
    pub fn cache_mib(mut self, mib: f64) -> Self {
        self.flags.cache_mib = Some(mib);
        self
    }

    /// Adds a rule by which old rows are deleted: `30d` for every collected table, `swap=100000blocks`
    /// or `swap=forever` for one, or `candle:1m=7d` for one period of a rollup.
    ///
    /// A `--keep` for the same table replaces it, so that whoever runs the program can keep more.
    pub fn keep(mut self, rule: impl Into<String>) -> Self {
        self.flags.keep_of_program.push(rule.into());
        self
    }

    /// Lets a rebuild go without the events that neither the database nor any node has any longer.
    pub fn allow_loss(mut self) -> Self {
        self.flags.allow_loss = true;
        self
    }

    /// `postgres://…` or `sqlite://PATH`. Its variable is `DATABASE_URL`, and the default is
    /// `sqlite://indexer.db`.
    pub fn database_url(mut self, url: impl Into<String>) -> Self {
        self.flags.database_url = Some(url.into());
        self.flags.literals.database_url = None;
        self
    }

    /// Keeps all tables in this Postgres schema, which is created if it is missing.
    pub fn schema(mut self, schema: impl Into<String>) -> Self {
        self.flags.schema = Some(schema.into());
        self.flags.literals.schema = None;
        self
    }

    /// Fails on a pending migration, in place of applying it.
    pub fn no_migrate(mut self) -> Self {
        self.flags.no_migrate = true;
        self
    }

    /// Leaves a new table's indexes in place during its backfill. By default they are built after it, which is faster.
    pub fn keep_indexes(mut self) -> Self {
        self.flags.keep_indexes = true;
        self
    }

    /// Keeps statements prepared on Postgres. That speeds up handlers that run a statement for each
    /// event, but needs a direct connection, or a pooler that supports prepared statements.
    pub fn cache_statements(mut self) -> Self {
        self.flags.cache_statements = true;
        self
    }

    /// Serves the HTTP API and the dashboard at `HOST:PORT`. A port alone is on loopback.
    pub fn listen(mut self, address: impl Into<String>) -> Self {
        self.flags.listen = Some(address.into());
        self
    }

    /// Adds an origin whose pages may call the API, such as `https://app.example.com`, or `*` for any.
    pub fn cors_origin(mut self, origin: impl Into<String>) -> Self {
        self.flags.cors_origins.push(origin.into());
        self
    }

    /// Requires `Authorization: Bearer TOKEN` for all but the probes and the dashboard's page.
    pub fn api_token(mut self, token: impl Into<String>) -> Self {
        self.flags.api_token = Some(token.into());
        self.flags.literals.api_token = None;
        self
    }

    /// Adds a table or a view of your own to those under `/tables`.
    pub fn serve_table(mut self, name: impl Into<String>) -> Self {
        self.flags.served_tables.push(name.into());
        self
    }

    /// The most streams that may be open at once. The default is 256.
    pub fn max_streams(mut self, streams: usize) -> Self {
        self.flags.max_streams = Some(streams);
        self
    }

    /// The most blocks behind at which `/ready` still succeeds. The default is 100.
    pub fn ready_max_lag(mut self, blocks: u64) -> Self {
        self.flags.ready_max_lag = Some(blocks);
        self
    }

    /// The longest time without progress after which `/ready` still succeeds. The default is a
    /// minute, and zero allows any.
    pub fn ready_max_age(mut self, age: Duration) -> Self {
        self.flags.ready_max_age = Some(age);
        self
    }

    /// How the log is written, unless the program installs a `tracing` subscriber of its own.
    pub fn log_format(mut self, format: LogFormat) -> Self {
        self.flags.log_format = Some(format);
        self
    }

    pub(crate) fn chosen_log_format(&self) -> LogFormat {
        self.flags.log_format.unwrap_or_default()
    }
}

/// Leaves out the URLs and headers, which may hold secrets.
impl fmt::Debug for IndexerConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Flags { network, contract_addresses, events, first_block, last_block, .. } =
            &self.flags;
        f.debug_struct("IndexerConfig")
            .field("network", network)
            .field("contract_addresses", contract_addresses)
            .field("events", events)
            .field("first_block", first_block)
            .field("last_block", last_block)
            .finish_non_exhaustive()
    }
}
