//! Committed rows, on their way to another system.

#[cfg(feature = "nats")]
mod nats;

use std::pin::Pin;
use std::sync::Arc;

use serde_json::Value;
use supra_indexer_model::names::stable_hash;
use supra_indexer_model::table::Table;

use crate::config::NatsSettings;
use crate::db::column::ClientColumn;
use crate::db::stored::StoredRow;
use crate::db::table::static_name;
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
    pub(crate) fn all_of(
        table: &Table,
        rows: impl Iterator<Item = diesel::QueryResult<StoredRow>>,
    ) -> diesel::QueryResult<Vec<Self>> {
        let columns = ClientColumn::all_of(table);
        let table = static_name(table);
        let message = |row: StoredRow| {
            let (block_height, event_index) = row.chain_position();
            let cells = columns.iter().zip(row.into_cells());
            let mut json =
                Value::from_iter(cells.map(|(column, cell)| (&column.name, column.to_json(cell))));
            // Another crate may have made `serde_json` keep the order of keys, which would change the id.
            json.sort_all_objects();
            let json = json.to_string();
            let id = format!("{table}:{block_height}:{event_index}:{:016x}", stable_hash(&json));
            Self { table, block_height, event_index, id, json }
        };
        rows.map(|row| row.map(message)).collect()
    }
}

type Publishing = Pin<Box<dyn Future<Output = Result<(), StoreError>> + Send>>;

/// A [`Sink`] with its type erased.
pub(crate) trait AnySink: Send + Sync {
    fn name(&self) -> &'static str;

    fn publish(self: Arc<Self>, messages: Arc<[Message]>) -> Publishing;
}

impl<S: Sink> AnySink for S {
    fn name(&self) -> &'static str {
        S::NAME
    }

    fn publish(self: Arc<Self>, messages: Arc<[Message]>) -> Publishing {
        Box::pin(async move { Sink::publish(&*self, &messages).await })
    }
}

/// The sink that `--nats-url` asks for.
#[cfg_attr(not(feature = "nats"), allow(unused_variables))]
pub(crate) fn nats(settings: &NatsSettings) -> Result<Arc<dyn AnySink>, Error> {
    #[cfg(feature = "nats")]
    return Ok(Arc::new(nats::Nats::new(settings)));
    #[cfg(not(feature = "nats"))]
    Err(Error::not_built("NATS", "nats"))
}
