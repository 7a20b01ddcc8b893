//! Committed rows, on their way to another system.

#[cfg(feature = "nats")]
mod nats;
mod publisher;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use supra_indexer_model::names::stable_hash;
use supra_indexer_model::table::Table;

pub(crate) use publisher::Publisher;

use crate::config::{NatsSettings, SinkSettings};
use crate::db::column::ClientColumn;
use crate::db::stored::StoredRow;
use crate::db::table::static_name;
use crate::height::ChainPosition;
use crate::{Error, StoreError};

/// Delivers committed rows elsewhere, such as to a broker. Give it to
/// [`Indexer::sink`](crate::Indexer::sink).
///
/// It has a checkpoint for each derived table, which moves once [`publish`](Self::publish) has
/// succeeded. So each row comes at least once and in chain order, and a sink that is slow or down
/// holds up nothing else. A row that comes again has the same [`Message::id`].
///
/// ```
/// use supra_indexer::{Message, Sink, StoreError};
///
/// struct Print;
///
/// impl Sink for Print {
///     const NAME: &str = "print";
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

    /// Delivers the next rows of one table, which are whole blocks and never none.
    ///
    /// Calls for different tables run at once. The future is dropped when the indexer stops.
    ///
    /// # Errors
    ///
    /// After an error or a panic it gets the same rows again, and `status` shows the reason.
    fn publish(&self, messages: &[Message]) -> impl Future<Output = Result<(), StoreError>> + Send;
}

/// One stored row, for a [`Sink`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// The table that holds it.
    pub table: &'static str,
    /// Its block.
    pub block_height: i64,
    /// Its place in that block.
    pub event_index: i64,
    /// `TABLE:BLOCK_HEIGHT:EVENT_INDEX:HASH`. The hash is of the row, so one that a repair has
    /// changed is not taken for a repeat.
    pub id: String,
    /// The row as a JSON object, in the form that the HTTP API gives it.
    pub json: String,
}

impl Message {
    /// What turns each row of `table` into its message.
    fn writer_for(table: &Table) -> impl Fn(StoredRow) -> Self + use<> {
        let columns = ClientColumn::all_of(table);
        let table = static_name(table);
        move |row| {
            let ChainPosition { block_height, event_index } = row.chain_position();
            let cells = columns.iter().zip(row.into_cells());
            let mut json =
                Value::from_iter(cells.map(|(column, cell)| (&column.name, column.to_json(cell))));
            // Another crate may have made `serde_json` keep the order of keys, which would change the id.
            json.sort_all_objects();
            let json = json.to_string();
            let id = format!("{table}:{block_height}:{event_index}:{:016x}", stable_hash(&json));
            Self { table, block_height: block_height.to_i64(), event_index, id, json }
        }
    }
}

/// A [`Sink`] with its type erased.
#[async_trait]
pub(crate) trait AnySink: Send + Sync {
    fn name(&self) -> &'static str;

    async fn publish(&self, messages: &[Message]) -> Result<(), StoreError>;
}

#[async_trait]
impl<S: Sink> AnySink for S {
    fn name(&self) -> &'static str {
        S::NAME
    }

    async fn publish(&self, messages: &[Message]) -> Result<(), StoreError> {
        Sink::publish(self, messages).await
    }
}

/// The sinks that flags ask for.
pub(crate) fn from_settings(settings: &SinkSettings) -> Result<Vec<Arc<dyn AnySink>>, Error> {
    let SinkSettings { nats } = settings;
    nats.iter().map(nats_sink).collect()
}

#[cfg(feature = "nats")]
fn nats_sink(settings: &NatsSettings) -> Result<Arc<dyn AnySink>, Error> {
    Ok(Arc::new(nats::Nats::new(settings)))
}

#[cfg(not(feature = "nats"))]
fn nats_sink(_: &NatsSettings) -> Result<Arc<dyn AnySink>, Error> {
    Err(Error::not_built("NATS", "nats"))
}
