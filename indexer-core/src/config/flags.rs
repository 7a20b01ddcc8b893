//! The command line of every indexer program. The doc comments here are its `--help`.

use std::ffi::OsString;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::error::{ContextKind, ContextValue};
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};

use super::dates::parse_duration;
use super::environment::{Trimmed, literal, read_command_line};
use super::literals::Literals;
use super::sink_flags::{NatsFlags, ParquetFlags, WebhookFlags};
use super::values::{FirstBlockOf, parse_height};
use super::{FirstBlock, LastBlock, LogFormat, Network};
use crate::secrets::hide_urls;

/// Indexes blockchain events into a database.
#[derive(Clone, Default, Parser)]
#[command(about = "Indexes blockchain events into a database", long_about = None)]
pub(super) struct Flags {
    /// Use the public node of mainnet, testnet or devnet
    #[arg(long, env = "INDEXER_NETWORK", help_heading = "Node")]
    pub network: Option<Network>,

    /// Use the node at this URL; repeat it for several
    #[arg(long = "rpc-url", value_name = "URL", value_delimiter = ',')]
    #[arg(env = "INDEXER_RPC_URL", hide_env_values = true, help_heading = "Node")]
    pub rpc_urls: Vec<String>,

    /// Sui: read blocks from this HTTP store, in place of a node
    #[arg(long, value_name = "URL", hide = !cfg!(feature = "sui"))]
    #[arg(env = "INDEXER_REMOTE_STORE_URL", hide_env_values = true, help_heading = "Node")]
    pub remote_store_url: Option<String>,

    /// Sui: read blocks from the files in this folder, in place of a node
    #[arg(long, value_name = "PATH", hide = !cfg!(feature = "sui"))]
    #[arg(env = "INDEXER_LOCAL_INGESTION_PATH", help_heading = "Node")]
    pub local_ingestion_path: Option<String>,

    /// Send this header with every request; may be repeated
    #[arg(long = "header", value_name = "NAME: VALUE", value_delimiter = '\n')]
    #[arg(env = "INDEXER_HEADER", hide_env_values = true, help_heading = "Node")]
    pub headers: Vec<String>,

    /// The address of events that leave theirs out, or of a name; may be repeated
    #[arg(long = "contract-address", value_name = "[NAME=]0x…", value_delimiter = ',')]
    #[arg(env = "INDEXER_CONTRACT_ADDRESS", help_heading = "Node")]
    pub contract_addresses: Vec<String>,

    /// Stream from here [default: follows from the node's URL]
    #[arg(long, value_name = "URL")]
    #[arg(env = "INDEXER_STREAMING_URL", hide_env_values = true, help_heading = "Node")]
    pub streaming_url: Option<String>,

    /// Only poll
    #[arg(long, value_parser = Trimmed(BoolishValueParser::new()))]
    #[arg(env = "INDEXER_NO_STREAMING", help_heading = "Node")]
    pub no_streaming: bool,

    /// How often to ask for new blocks while polling [default: 1s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    #[arg(env = "INDEXER_POLL_INTERVAL", help_heading = "Node")]
    pub poll_interval: Option<Duration>,

    /// How long a block must have been known before it is polled [default: 1s on Supra]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    #[arg(env = "INDEXER_TIP_LAG", help_heading = "Node")]
    pub tip_lag: Option<Duration>,

    /// Solana: the newest version of transaction to ask for [default: 1]
    #[arg(long, value_name = "N", value_parser = Trimmed(str::parse::<u8>), hide = !cfg!(feature = "solana"))]
    #[arg(env = "INDEXER_MAX_TRANSACTION_VERSION", help_heading = "Node")]
    pub max_transaction_version: Option<u8>,

    /// Solana: read history from whole blocks, which takes fewer requests for a busy program
    #[arg(long, value_parser = Trimmed(BoolishValueParser::new()), hide = !cfg!(feature = "solana"))]
    #[arg(env = "INDEXER_BACKFILL_BY_BLOCK", help_heading = "Node")]
    pub backfill_by_block: bool,

    /// Solana: how many transactions to ask for in one request, up to 200 [default: 1]
    #[arg(long, value_name = "N", value_parser = Trimmed(str::parse::<usize>), hide = !cfg!(feature = "solana"))]
    #[arg(env = "INDEXER_RPC_BATCH_SIZE", help_heading = "Node")]
    pub rpc_batch_size: Option<usize>,

    /// The most requests in flight to each node [default: 32 on Supra, 64 on Sui, 8 on Solana]
    #[arg(long, value_name = "N", value_parser = Trimmed(str::parse::<usize>))]
    #[arg(env = "INDEXER_MAX_IN_FLIGHT", help_heading = "Node")]
    pub max_in_flight: Option<usize>,

    /// The most requests a second to each node [default: none, but 3 to Sui's public nodes and 4 to Solana's]
    #[arg(long, value_name = "N", value_parser = Trimmed(str::parse::<f64>))]
    #[arg(env = "INDEXER_MAX_RPS", help_heading = "Node")]
    pub max_rps: Option<f64>,

    /// Solana: store every transaction that mentions this program; may be repeated
    #[arg(long = "program", value_name = "ADDRESS", value_delimiter = ',', hide = !cfg!(feature = "solana"))]
    #[arg(env = "INDEXER_PROGRAM", help_heading = "Range")]
    pub programs: Vec<String>,

    /// Run only these events, by table or by on-chain name [default: all]
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    #[arg(env = "INDEXER_EVENTS", help_heading = "Range")]
    pub events: Vec<String>,

    /// Where an event without a checkpoint begins [default on Supra: earliest]
    #[arg(long, value_name = "N|DATE|earliest|latest", alias = "first-checkpoint")]
    #[arg(env = "INDEXER_FIRST_BLOCK", help_heading = "Range")]
    pub first_block: Option<FirstBlock>,

    /// Where one table without rows begins, in place of --first-block; may be repeated
    #[arg(long, value_name = "TABLE=BLOCK", value_delimiter = ',')]
    #[arg(env = "INDEXER_FIRST_BLOCK_OF", help_heading = "Range")]
    #[arg(value_parser = Trimmed(str::parse::<FirstBlockOf>))]
    pub first_block_of: Vec<FirstBlockOf>,

    /// Exit once this block is indexed
    #[arg(long, value_name = "N|DATE|latest", alias = "last-checkpoint")]
    #[arg(env = "INDEXER_LAST_BLOCK", help_heading = "Range")]
    pub last_block: Option<LastBlock>,

    /// Stop a collector after this many undecodable events in a row; 0 never does [default: 100]
    #[arg(long, value_name = "N", value_parser = Trimmed(str::parse::<usize>))]
    #[arg(env = "INDEXER_MAX_UNDECODABLE", help_heading = "Range")]
    pub max_undecodable: Option<usize>,

    /// Solana: let projections go past transactions whose logs are truncated, but not past other errors
    #[arg(long, value_parser = Trimmed(BoolishValueParser::new()), hide = !cfg!(feature = "solana"))]
    #[arg(global = true, env = "INDEXER_SKIP_POSSIBLE_LOSSES", help_heading = "Range")]
    pub skip_possible_losses: bool,

    /// postgres://… or sqlite://PATH [default: sqlite://indexer.db]
    #[arg(long, value_name = "URL")]
    #[arg(global = true, env = "DATABASE_URL", hide_env_values = true, help_heading = "Database")]
    pub database_url: Option<String>,

    /// Keep all tables in this Postgres schema
    #[arg(long, global = true, env = "INDEXER_SCHEMA", help_heading = "Database")]
    pub schema: Option<String>,

    /// Fail on a pending migration, in place of applying it
    #[arg(long, value_parser = Trimmed(BoolishValueParser::new()))]
    #[arg(global = true, env = "INDEXER_NO_MIGRATE", help_heading = "Database")]
    pub no_migrate: bool,

    /// Leave a new table's indexes in place during its backfill, which is slower
    #[arg(long, value_parser = Trimmed(BoolishValueParser::new()))]
    #[arg(env = "INDEXER_KEEP_INDEXES", help_heading = "Database")]
    pub keep_indexes: bool,

    /// Keep statements prepared on Postgres, which is faster, but which some poolers break
    #[arg(long, value_parser = Trimmed(BoolishValueParser::new()))]
    #[arg(env = "INDEXER_CACHE_STATEMENTS", help_heading = "Database")]
    pub cache_statements: bool,

    /// The memory that each reducer and rollup may keep rows in [default: 32]
    #[arg(long, value_name = "MIB", value_parser = Trimmed(str::parse::<f64>))]
    #[arg(global = true, env = "INDEXER_CACHE_MIB", help_heading = "Database")]
    pub cache_mib: Option<f64>,

    /// Delete older rows, as in 30d, swap=100000blocks, swap=forever or candle:1m=7d; may be repeated
    #[arg(long, value_name = "[TABLE=]WINDOW", value_delimiter = ',')]
    #[arg(env = "INDEXER_KEEP", help_heading = "Database")]
    pub keep: Vec<String>,

    /// Let a rebuild go without the events that neither the database nor a node has any longer
    #[arg(long, value_parser = Trimmed(BoolishValueParser::new()))]
    #[arg(global = true, env = "INDEXER_ALLOW_LOSS", help_heading = "Database")]
    pub allow_loss: bool,

    /// Serve the API and the dashboard here; a port alone is on loopback
    #[arg(long, value_name = "[HOST:]PORT")]
    #[arg(global = true, env = "INDEXER_LISTEN", help_heading = "HTTP API")]
    pub listen: Option<String>,

    /// Let pages of this origin call the API, or of any with `*`; may be repeated
    #[arg(long = "cors-origin", value_name = "ORIGIN", value_delimiter = ',')]
    #[arg(global = true, env = "INDEXER_CORS_ORIGIN", help_heading = "HTTP API")]
    pub cors_origins: Vec<String>,

    /// Require `Authorization: Bearer TOKEN`
    #[arg(long, value_name = "TOKEN")]
    #[arg(
        global = true,
        env = "INDEXER_API_TOKEN",
        hide_env_values = true,
        help_heading = "HTTP API"
    )]
    pub api_token: Option<String>,

    /// Also serve this table or view of your own; may be repeated
    #[arg(long = "serve-table", value_name = "NAME", value_delimiter = ',')]
    #[arg(global = true, env = "INDEXER_SERVE_TABLE", help_heading = "HTTP API")]
    pub served_tables: Vec<String>,

    /// The most streams that may be open at once [default: 256]
    #[arg(long, value_name = "N", value_parser = Trimmed(str::parse::<usize>))]
    #[arg(global = true, env = "INDEXER_MAX_STREAMS", help_heading = "HTTP API")]
    pub max_streams: Option<usize>,

    /// The most blocks behind that still count as ready [default: 100]
    #[arg(long, value_name = "N", value_parser = Trimmed(str::parse::<u64>))]
    #[arg(global = true, env = "INDEXER_READY_MAX_LAG", help_heading = "HTTP API")]
    pub ready_max_lag: Option<u64>,

    /// The longest without progress that still counts as ready; 0 allows any [default: 1min]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    #[arg(global = true, env = "INDEXER_READY_MAX_AGE", help_heading = "HTTP API")]
    pub ready_max_age: Option<Duration>,

    /// How the log is written [default: text]
    #[arg(long, value_name = "text|json", global = true, env = "INDEXER_LOG_FORMAT")]
    pub log_format: Option<LogFormat>,

    #[command(flatten)]
    pub webhook: WebhookFlags,

    #[command(flatten)]
    pub nats: NatsFlags,

    #[command(flatten)]
    pub parquet: ParquetFlags,

    #[command(subcommand)]
    pub mode: Option<Mode>,

    #[arg(skip)]
    pub literals: Literals,

    /// What the program has given for `--keep`. A flag replaces a rule of these.
    #[arg(skip)]
    pub keep_of_program: Vec<String>,

    /// What stands in for a missing `--contract-address` on each network.
    #[arg(skip)]
    pub contract_addresses_by_network: Vec<(Network, String)>,
}

impl Flags {
    /// Reads `arguments` and the environment.
    pub fn read(arguments: impl IntoIterator<Item = OsString>) -> Result<Self, clap::Error> {
        let command = Self::command();
        let matches = read_command_line(command.clone(), arguments).map_err(without_secrets)?;
        let literal = |id| literal(&command, &matches, id);
        let literals = Literals {
            database_url: literal("database_url"),
            schema: literal("schema"),
            api_token: literal("api_token"),
            folder: literal("local_ingestion_path"),
        };
        Ok(Self { literals, ..Self::from_arg_matches(&matches)? })
    }
}

/// A second URL or secret after one flag is taken for a subcommand, which the error would repeat.
fn without_secrets(mut error: clap::Error) -> clap::Error {
    for kind in [ContextKind::InvalidSubcommand, ContextKind::InvalidArg] {
        if let Some(ContextValue::String(word)) = error.get(kind) {
            let hidden =
                if word.starts_with("whsec_") { "whsec_***".to_owned() } else { hide_urls(word) };
            error.insert(kind, ContextValue::String(hidden));
        }
    }
    error
}

/// What to do in place of indexing.
#[derive(Clone, Debug, Subcommand)]
pub(crate) enum Mode {
    /// Serve the HTTP API at `--listen`, and index nothing
    Serve,
    /// Print a client of the HTTP API, as one file
    Client {
        #[arg(ignore_case = true)]
        language: ClientLanguage,
    },
    #[command(flatten)]
    Command(Command),
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum ClientLanguage {
    /// A typed client with no dependencies
    #[value(alias = "ts")]
    Typescript,
    /// The schema of `/graphql`
    Graphql,
}

#[derive(Clone, Debug, Subcommand)]
pub(crate) enum Command {
    /// Show how far each table and projection has come, and what holds it up
    Status {
        /// Print JSON in place of a table
        #[arg(long)]
        json: bool,
    },
    /// Apply the pending migrations, and exit
    Migrate {
        /// Undo the newest migration instead
        #[arg(long)]
        revert: bool,
    },
    /// Try the events in `ingestion_errors` again, and the rows that sinks have set aside
    Replay {
        /// Only those of these tables or sinks; a disabled webhook that is named goes on [default: all]
        #[arg(value_name = "TABLE")]
        tables: Vec<String>,
    },
    /// Run reducers, rollups, projections or sinks again from their first event
    Rebuild {
        /// Their names
        #[arg(value_name = "PROJECTION", required = true)]
        projections: Vec<String>,
    },
    /// Forget projections or sinks that the program no longer has; their tables stay
    Drop {
        /// Their names, as `status` shows them
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
    /// Read a table's blocks from the node again, and replace those that differ
    Refetch(Refetch),
}

#[derive(Clone, Debug, Args)]
pub(crate) struct Refetch {
    /// The table, or its event's on-chain name
    pub table: String,

    /// The first block; one below the table's first extends its history [default: its first]
    #[arg(long, value_name = "N", value_parser = parse_height)]
    pub from: Option<u64>,

    /// The last block [default: the table's checkpoint]
    #[arg(long, value_name = "N", value_parser = parse_height)]
    pub to: Option<u64>,

    /// Change nothing, and exit with status 1 if a block differs
    #[arg(long)]
    pub check: bool,
}
