//! The methods that stand for the flags of sinks.

use std::path::Path;
use std::time::Duration;

use super::{IndexerConfig, OnRefusal, SinkStart};

impl IndexerConfig {
    /// Posts each new row to `url`. For several URLs or a body of your own, see [`Webhook`](crate::Webhook).
    pub fn webhook(mut self, url: impl Into<String>) -> Self {
        self.flags.webhook.webhook = Some(url.into());
        self
    }

    /// Adds a secret, as in `whsec_…`, with which the webhook signs its requests.
    pub fn webhook_secret(mut self, secret: impl Into<String>) -> Self {
        self.flags.webhook.webhook_secrets.push(secret.into());
        self
    }

    /// Adds a [table or some of its rows](crate::SinkOptions::table) to what the webhook posts.
    pub fn webhook_filter(mut self, filter: impl Into<String>) -> Self {
        self.flags.webhook.webhook_filters.push(filter.into());
        self
    }

    /// Where the webhook begins. The default is the tip.
    pub fn webhook_from(mut self, start: impl Into<SinkStart>) -> Self {
        self.flags.webhook.webhook_from = Some(start.into());
        self
    }

    /// How long a request of the webhook may take. The default is 15 seconds.
    pub fn webhook_timeout(mut self, timeout: Duration) -> Self {
        self.flags.webhook.webhook_timeout = Some(timeout);
        self
    }

    /// What becomes of a row that the webhook's receiver refuses for good.
    pub fn webhook_on_refusal(mut self, policy: OnRefusal) -> Self {
        self.flags.webhook.webhook_on_refusal = Some(policy);
        self
    }

    /// Adds a NATS server, to whose JetStream committed rows are published. It needs the feature `nats`.
    pub fn nats_url(mut self, url: impl Into<String>) -> Self {
        self.flags.nats.nats_urls.push(url.into());
        self
    }

    /// Publishes each table to the subject `PREFIX.TABLE`. The default is `indexer`.
    pub fn nats_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.flags.nats.nats_prefix = Some(prefix.into());
        self
    }

    /// Signs in to NATS with the credentials file at `path`.
    pub fn nats_credentials(mut self, path: impl AsRef<Path>) -> Self {
        self.flags.nats.nats_credentials = Some(path.as_ref().display().to_string());
        self
    }

    /// Adds a [table or some of its rows](crate::SinkOptions::table) to what NATS gets.
    pub fn nats_filter(mut self, filter: impl Into<String>) -> Self {
        self.flags.nats.nats_filters.push(filter.into());
        self
    }

    /// Where publishing to NATS begins. The default is the earliest row.
    pub fn nats_from(mut self, start: impl Into<SinkStart>) -> Self {
        self.flags.nats.nats_from = Some(start.into());
        self
    }

    /// The most rows in one batch for NATS.
    pub fn nats_batch_rows(mut self, rows: usize) -> Self {
        self.flags.nats.nats_batch_rows = Some(rows);
        self
    }

    /// How long a batch for NATS may take. By default there is no limit.
    pub fn nats_timeout(mut self, timeout: Duration) -> Self {
        self.flags.nats.nats_timeout = Some(timeout);
        self
    }

    /// What becomes of a row that is too large for NATS.
    pub fn nats_on_refusal(mut self, policy: OnRefusal) -> Self {
        self.flags.nats.nats_on_refusal = Some(policy);
        self
    }

    /// Writes the collected tables as Parquet files to a folder, or to `s3://BUCKET/PATH`. It needs the
    /// feature `parquet`.
    pub fn parquet_url(mut self, url: impl Into<String>) -> Self {
        self.flags.parquet.parquet_url = Some(url.into());
        self
    }

    /// Adds a table to those that are written as Parquet. Without any, all collected tables are.
    pub fn parquet_table(mut self, table: impl Into<String>) -> Self {
        self.flags.parquet.parquet_tables.push(table.into());
        self
    }

    /// Where the Parquet files begin. The default is the earliest row.
    pub fn parquet_from(mut self, start: impl Into<SinkStart>) -> Self {
        self.flags.parquet.parquet_from = Some(start.into());
        self
    }

    /// A Parquet file ends with the block that has its row of this number. The default is a million.
    pub fn parquet_file_rows(mut self, rows: usize) -> Self {
        self.flags.parquet.parquet_file_rows = Some(rows);
        self
    }

    /// The longest that a row waits for its Parquet file to fill. The default is an hour.
    pub fn parquet_interval(mut self, interval: Duration) -> Self {
        self.flags.parquet.parquet_interval = Some(interval);
        self
    }
}
