//! Committed rows, on their way to another system.
//!
//! ```text
//! SinkSpec ─ a TableSink for each table ─┬─ Publisher ─ batch ─ delivery ─ caller ─ a Sink: webhook, NATS, the user's
//!                                        └─ parquet::Archiver ─ files
//! ```

mod batch;
mod caller;
mod delivery;
mod entity_changes;
mod message;
#[cfg(feature = "nats")]
mod nats;
#[cfg(feature = "parquet")]
mod parquet;
mod publisher;
mod selection;
mod spec;
mod table_sink;
mod webhook;

pub use message::Message;
pub(crate) use spec::SinkSpec;
pub use webhook::Webhook;

use crate::config::{NatsSettings, ParquetSettings, SinkSettings};
use crate::{Error, SinkOptions, StoreError};

/// Delivers committed rows elsewhere, such as to a broker. Give it to
/// [`Indexer::sink`](crate::Indexer::sink).
///
/// It has a checkpoint for each of its tables, which moves once [`publish`](Self::publish) has
/// succeeded. So each row comes at least once and in chain order, and a sink that is slow or down
/// holds up nothing else. A row that comes again has the same [`Message::id`].
///
/// ```
/// use supra_indexer::{Message, Sink, SinkOptions, SinkStart, StoreError};
///
/// struct Print;
///
/// impl Sink for Print {
///     const NAME: &str = "print";
///
///     fn options(&self) -> SinkOptions {
///         SinkOptions::new().table("swap").start(SinkStart::Tip)
///     }
///
///     async fn publish(&self, messages: &[Message]) -> Result<(), StoreError> {
///         messages.iter().for_each(|message| println!("{} {}", message.table, message.json));
///         Ok(())
///     }
/// }
/// ```
pub trait Sink: Send + Sync + 'static {
    /// Its checkpoints are named `NAME:TABLE`. It has only letters, digits, `-` and `_`.
    const NAME: &'static str;

    /// Its tables, its start and the rest. By default it gets all rows of every collected table.
    fn options(&self) -> SinkOptions {
        SinkOptions::new()
    }

    /// Delivers the next rows of one table, which are never none. They are whole blocks, unless it has
    /// [`batch_rows`](SinkOptions::batch_rows) or [sets rows aside](crate::OnRefusal::SetAside).
    ///
    /// Calls for different tables run at once. The future is dropped when the indexer stops.
    ///
    /// # Errors
    ///
    /// After an error or a panic it gets the same rows again. `status` shows the reason, with any URL
    /// in it hidden. A [rejection](StoreError::rejection) says that one of the rows is refused for good.
    fn publish(&self, messages: &[Message]) -> impl Future<Output = Result<(), StoreError>> + Send;
}

/// The sinks that flags ask for, but for the webhook, to which a program may add closures.
pub(crate) fn from_settings(settings: &SinkSettings) -> Result<Vec<SinkSpec>, Error> {
    let SinkSettings { webhook: _, nats, parquet } = settings;
    nats.iter().map(nats_sink).chain(parquet.iter().map(parquet_sink)).collect()
}

#[cfg(feature = "nats")]
fn nats_sink(settings: &NatsSettings) -> Result<SinkSpec, Error> {
    nats::Nats::new(settings).map(SinkSpec::of)
}

#[cfg(not(feature = "nats"))]
fn nats_sink(_: &NatsSettings) -> Result<SinkSpec, Error> {
    Err(Error::not_built("NATS", "nats"))
}

#[cfg(feature = "parquet")]
fn parquet_sink(settings: &ParquetSettings) -> Result<SinkSpec, Error> {
    parquet::sink(settings)
}

#[cfg(not(feature = "parquet"))]
fn parquet_sink(_: &ParquetSettings) -> Result<SinkSpec, Error> {
    Err(Error::not_built("Parquet", "parquet"))
}
