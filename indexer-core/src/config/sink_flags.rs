//! The flags that add sinks. The doc comments here are their `--help`.
//!
//! They are global, since the subcommands `rebuild` and `replay` deliver too.

use std::time::Duration;

use clap::Args;

use super::dates::parse_duration;
use super::environment::Trimmed;
use super::{OnRefusal, SinkStart};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Webhook")]
pub(super) struct WebhookFlags {
    /// Post each new row to this URL
    #[arg(long = "webhook", value_name = "URL")]
    #[arg(global = true, env = "INDEXER_WEBHOOK", hide_env_values = true)]
    pub webhook: Option<String>,

    /// Sign each request with this secret; repeat it during a rotation
    #[arg(long = "webhook-secret", value_name = "whsec_…", value_delimiter = ',')]
    #[arg(global = true, env = "INDEXER_WEBHOOK_SECRET", hide_env_values = true)]
    pub webhook_secrets: Vec<String>,

    /// Post only these rows, as in 'swap?x_in.gte=1000'; may be repeated [default: all collected tables]
    #[arg(long = "webhook-filter", value_name = "TABLE[?FILTERS]", value_delimiter = '\n')]
    #[arg(global = true, env = "INDEXER_WEBHOOK_FILTER")]
    pub webhook_filters: Vec<String>,

    /// Where it begins, at its first start [default: tip]
    #[arg(long = "webhook-from", value_name = "tip|earliest|N")]
    #[arg(global = true, env = "INDEXER_WEBHOOK_FROM")]
    pub webhook_from: Option<SinkStart>,

    /// How long a request may take [default: 15s]
    #[arg(long = "webhook-timeout", value_name = "TIME", value_parser = parse_duration)]
    #[arg(global = true, env = "INDEXER_WEBHOOK_TIMEOUT")]
    pub webhook_timeout: Option<Duration>,

    /// What becomes of a row that gets 400, 413 or 422 [default: stop]
    #[arg(long = "webhook-on-refusal", value_name = "stop|set-aside")]
    #[arg(global = true, env = "INDEXER_WEBHOOK_ON_REFUSAL")]
    pub webhook_on_refusal: Option<OnRefusal>,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "NATS")]
pub(super) struct NatsFlags {
    /// Publish committed rows to NATS JetStream at this URL; repeat it for a cluster
    #[arg(long = "nats-url", value_name = "URL", value_delimiter = ',')]
    #[arg(global = true, env = "INDEXER_NATS_URL", hide_env_values = true, hide = !cfg!(feature = "nats"))]
    pub nats_urls: Vec<String>,

    /// Publish each table to the subject PREFIX.TABLE [default: indexer]
    #[arg(long = "nats-prefix", value_name = "PREFIX")]
    #[arg(global = true, env = "INDEXER_NATS_PREFIX", hide = !cfg!(feature = "nats"))]
    pub nats_prefix: Option<String>,

    /// Sign in with this credentials file
    #[arg(long = "nats-credentials", value_name = "PATH")]
    #[arg(global = true, env = "INDEXER_NATS_CREDENTIALS", hide = !cfg!(feature = "nats"))]
    pub nats_credentials: Option<String>,

    /// Publish only these rows, as in 'swap?x_in.gte=1000'; may be repeated [default: all collected tables]
    #[arg(long = "nats-filter", value_name = "TABLE[?FILTERS]", value_delimiter = '\n')]
    #[arg(global = true, env = "INDEXER_NATS_FILTER", hide = !cfg!(feature = "nats"))]
    pub nats_filters: Vec<String>,

    /// Where it begins, at its first start [default: earliest]
    #[arg(long = "nats-from", value_name = "tip|earliest|N")]
    #[arg(global = true, env = "INDEXER_NATS_FROM", hide = !cfg!(feature = "nats"))]
    pub nats_from: Option<SinkStart>,

    /// The most rows in one batch [default: whole blocks, of about 2000 rows]
    #[arg(long = "nats-batch-rows", value_name = "N", value_parser = Trimmed(str::parse::<usize>))]
    #[arg(global = true, env = "INDEXER_NATS_BATCH_ROWS", hide = !cfg!(feature = "nats"))]
    pub nats_batch_rows: Option<usize>,

    /// How long a batch may take [default: no limit]
    #[arg(long = "nats-timeout", value_name = "TIME", value_parser = parse_duration)]
    #[arg(global = true, env = "INDEXER_NATS_TIMEOUT", hide = !cfg!(feature = "nats"))]
    pub nats_timeout: Option<Duration>,

    /// What becomes of a row that is too large for the server [default: stop]
    #[arg(long = "nats-on-refusal", value_name = "stop|set-aside")]
    #[arg(global = true, env = "INDEXER_NATS_ON_REFUSAL", hide = !cfg!(feature = "nats"))]
    pub nats_on_refusal: Option<OnRefusal>,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Parquet")]
pub(super) struct ParquetFlags {
    /// Write the collected tables as Parquet files to this folder, or to s3://BUCKET/PATH
    #[arg(long = "parquet-url", value_name = "DIR_OR_S3_URL")]
    #[arg(global = true, env = "INDEXER_PARQUET_URL", hide_env_values = true, hide = !cfg!(feature = "parquet"))]
    pub parquet_url: Option<String>,

    /// Write only this table; may be repeated [default: all collected tables]
    #[arg(long = "parquet-table", value_name = "TABLE", value_delimiter = ',')]
    #[arg(global = true, env = "INDEXER_PARQUET_TABLE", hide = !cfg!(feature = "parquet"))]
    pub parquet_tables: Vec<String>,

    /// Where it begins, at its first start [default: earliest]
    #[arg(long = "parquet-from", value_name = "tip|earliest|N")]
    #[arg(global = true, env = "INDEXER_PARQUET_FROM", hide = !cfg!(feature = "parquet"))]
    pub parquet_from: Option<SinkStart>,

    /// A file ends with the block that has its row of this number [default: 1000000]
    #[arg(long = "parquet-file-rows", value_name = "N", value_parser = Trimmed(str::parse::<usize>))]
    #[arg(global = true, env = "INDEXER_PARQUET_FILE_ROWS", hide = !cfg!(feature = "parquet"))]
    pub parquet_file_rows: Option<usize>,

    /// The longest that a row waits for its file to fill [default: 1h]
    #[arg(long = "parquet-interval", value_name = "TIME", value_parser = parse_duration)]
    #[arg(global = true, env = "INDEXER_PARQUET_INTERVAL", hide = !cfg!(feature = "parquet"))]
    pub parquet_interval: Option<Duration>,
}
