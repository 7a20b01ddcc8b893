//! The command line. The doc comments here are its `--help`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::{BoolishValueParser, StringValueParser};
use clap::{ArgGroup, Parser, Subcommand};
use clap_complete::Shell;
use supra_indexer::__private::Trimmed;
use supra_indexer::{IndexerConfig, Network};
use supra_indexer_model::chain::Chain;
use supra_indexer_model::table::Backend;

/// Scaffolds indexers, saves ABIs and generates migrations. It never opens a database.
#[derive(Parser)]
#[command(name = "supra-indexer", version)]
pub(crate) struct Args {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Create a project that indexes some events, calls or objects, or else an empty one
    New {
        /// The folder to create, which also names the package
        dir: PathBuf,
        /// ADDRESS::module::Name, or ADDRESS[::module] for all the events there; on Solana, PROGRAM[::Name]
        #[arg(long = "event", value_name = "TYPE", num_args = 1..)]
        events: Vec<String>,
        #[command(flatten)]
        others: OtherTypes,
        #[command(flatten)]
        choices: Choices,
        #[command(flatten)]
        source: Source,
        /// Where the project gets supra-indexer [default: where this command came from]
        #[arg(long, value_name = "PATH_OR_GIT_URL")]
        sdk: Option<String>,
    },
    /// Add events, calls or objects to this project, with their ABIs and a migration
    #[command(group = ArgGroup::new("types").args(["events", "calls", "objects"]).multiple(true).required(true))]
    Add {
        /// ADDRESS::module::Name, or ADDRESS[::module] for all the events there; on Solana, PROGRAM[::Name]
        #[arg(value_name = "TYPE")]
        events: Vec<String>,
        #[command(flatten)]
        others: OtherTypes,
        #[command(flatten)]
        choices: Choices,
        #[command(flatten)]
        source: Source,
    },
    /// Work with the saved ABIs
    #[command(subcommand)]
    Abi(AbiCommand),
    /// Work with the migrations
    #[command(subcommand)]
    Migrate(MigrateCommand),
    /// Check, read-only and in a few dozen requests, that a node behaves as the indexer assumes
    Doctor(Doctor),
    /// Print the completion script for a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

/// What is collected beside events.
#[derive(clap::Args)]
pub(crate) struct OtherTypes {
    /// Supra: ADDRESS::module::function, or ADDRESS[::module] for all there; on Solana, PROGRAM[::instruction]
    #[arg(long = "call", value_name = "TYPE", num_args = 1..)]
    pub calls: Vec<String>,
    /// Sui: ADDRESS::module::Name, or ADDRESS[::module] for all the objects there
    #[arg(long = "object", value_name = "TYPE", num_args = 1..)]
    pub objects: Vec<String>,
}

/// What is cheap to choose before the first migration, and costs another one later.
#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Choices {
    /// Supra: give these events `block_time`, which a rollup with periods needs
    #[arg(long)]
    pub block_time: bool,
    /// Supra: give them `block_details`: a time, a sender, and one order across types
    #[arg(long)]
    pub block_details: bool,
    /// Supra: give them `tx_sender`
    #[arg(long)]
    pub tx_sender: bool,
    /// Supra: give them `tx_function`, the entry function that their transaction has called
    #[arg(long)]
    pub tx_function: bool,
    /// Only for postgres, or only for sqlite [default: both]
    #[arg(long, value_name = "KIND", value_parser = Trimmed(str::parse::<Backend>))]
    pub database: Option<Backend>,
}

#[derive(clap::Args)]
pub(crate) struct Doctor {
    /// supra, sui or solana [default: the one that another flag is for, or else supra]
    #[arg(long)]
    pub chain: Option<Chain>,
    #[command(flatten)]
    pub node: Node,
    /// Sui: examine this checkpoint store, in place of a node
    #[arg(long, value_name = "URL", env = "INDEXER_REMOTE_STORE_URL", hide_env_values = true)]
    pub remote_store_url: Option<String>,
    /// Stream from here [default: follows from the node's URL]
    #[arg(long, value_name = "URL", env = "INDEXER_STREAMING_URL", hide_env_values = true)]
    pub streaming_url: Option<String>,
    /// Do not examine the stream
    #[arg(long, env = "INDEXER_NO_STREAMING", value_parser = Trimmed(BoolishValueParser::new()))]
    pub no_streaming: bool,
    /// The most requests a second [default: as for an indexer]
    #[arg(long, value_name = "N", env = "INDEXER_MAX_RPS", value_parser = Trimmed(str::parse::<f64>))]
    pub max_rps: Option<f64>,
    /// Solana: the newest version of transaction to ask for [default: 1]
    #[arg(long, value_name = "N", value_parser = Trimmed(str::parse::<u8>))]
    #[arg(env = "INDEXER_MAX_TRANSACTION_VERSION")]
    pub max_transaction_version: Option<u8>,
    /// Supra: take its samples from events of this type [default: deposits]
    #[arg(long, value_name = "ADDRESS::module::Name")]
    pub event: Option<String>,
    /// Solana: take its samples from this program [default: the Token program]
    #[arg(long, value_name = "ADDRESS", value_parser = Trimmed(StringValueParser::new()))]
    pub program: Option<String>,
    /// Save the requests and replies, without secrets, in this new or empty folder
    #[arg(long, value_name = "DIR")]
    pub record: Option<PathBuf>,
}

#[derive(Subcommand)]
pub(crate) enum AbiCommand {
    /// Save the ABIs of this crate's events, calls, objects and views, so that every build checks the structs against them
    Pull {
        #[command(flatten)]
        source: Source,
    },
}

#[derive(Subcommand)]
pub(crate) enum MigrateCommand {
    /// Write a migration for what the structs have changed since indexer.lock
    Generate {
        /// What the migration does, such as init or add_fee
        name: String,
        #[command(flatten)]
        permissions: Permissions,
    },
    /// Write the newest migration again from the structs; only for one that no database has applied
    Redo {
        #[command(flatten)]
        permissions: Permissions,
    },
    /// Write an empty migration, for tables of your own
    New {
        /// What the migration does
        name: String,
    },
    /// Exit with status 1 if `generate` would write anything, or a migration would fail the build
    Check,
}

#[derive(Clone, Copy, Default, clap::Args)]
pub(crate) struct Permissions {
    /// Drop the tables and columns that no struct has any more, with their data
    #[arg(long)]
    pub allow_drop: bool,
    /// Empty and index again each table whose stored rows no longer fit its struct
    #[arg(long)]
    pub reindex: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Where ABIs come from")]
pub(crate) struct Source {
    /// supra, sui or solana [default: that of the project's events, or else supra]
    #[arg(long)]
    pub chain: Option<Chain>,
    /// A .json or .ts file with Move ABIs, a Sui package's modules, or an Anchor or Codama IDL; may be repeated
    #[arg(long = "abi", value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub node: Node,
    /// The address of types that leave theirs out, or of a name; may be repeated
    #[arg(long = "contract-address", value_name = "[NAME=]0x…", value_delimiter = ',')]
    #[arg(env = "INDEXER_CONTRACT_ADDRESS")]
    pub contract_addresses: Vec<String>,
}

#[derive(clap::Args)]
pub(crate) struct Node {
    /// The public node of mainnet, testnet or devnet
    #[arg(long, env = "INDEXER_NETWORK")]
    pub network: Option<Network>,
    /// The node at this URL
    #[arg(
        long,
        value_name = "URL",
        env = "INDEXER_RPC_URL",
        hide_env_values = true,
        value_delimiter = ','
    )]
    pub rpc_url: Vec<String>,
    /// Send this header to the node; may be repeated
    #[arg(long = "header", value_name = "NAME: VALUE", value_delimiter = '\n')]
    #[arg(env = "INDEXER_HEADER", hide_env_values = true)]
    pub headers: Vec<String>,
}

/// An empty value is a variable that was left blank, as it is to an indexer.
pub(crate) fn given(values: &[String]) -> impl Iterator<Item = &String> {
    values.iter().filter(|value| !value.trim().is_empty())
}

impl Node {
    pub fn is_given(&self) -> bool {
        self.network.is_some() || given(&self.rpc_url).next().is_some()
    }

    pub fn config(&self) -> Result<IndexerConfig> {
        let mut config = self.rpc_url.iter().fold(IndexerConfig::new(), IndexerConfig::rpc_url);
        config = self.network.into_iter().fold(config, IndexerConfig::network);
        for header in given(&self.headers) {
            let (name, value) = header
                .split_once(':')
                .context("a `--header` is malformed\nhelp: write `Name: value`")?;
            config = config.header(name, value);
        }
        Ok(config)
    }
}
