//! What a source delivers to a collector. Each item becomes a row, or a record in `ingestion_errors`.

use std::any::Any;
use std::sync::Arc;

use crate::RawEvent;
use crate::height::{ChainPosition, Height};
use crate::raw_event::NodeJson;

/// Its height and index are its key among the items of one collector. Clones share all that is large.
#[derive(Clone)]
pub(crate) enum Item {
    Event(RawEvent),
    Transaction(RawTransaction),
    Block(WholeBlock),
    Gap(Gap),
}

/// A transaction as the node sent it.
#[derive(Clone)]
pub(crate) struct RawTransaction {
    pub height: Height,
    pub index: u64,
    pub hash: Arc<str>,
    pub json: NodeJson,
}

/// A block that its source has decoded, once for all the collectors that want it.
#[derive(Clone)]
pub(crate) struct WholeBlock {
    pub height: Height,
    pub hash: Arc<str>,
    /// Its type is the chain's, and only that chain's collectors read it.
    pub content: Arc<dyn Any + Send + Sync>,
    /// Roughly the memory that `content` takes.
    pub content_bytes: usize,
}

/// Stands for items that the source could not get. Only fetching the block again can fill it.
#[derive(Clone)]
pub(crate) struct Gap {
    pub height: Height,
    pub index: u64,
    pub tx_hash: Arc<str>,
    pub reason: Arc<str>,
}

/// The reasons of gaps that say only that a transaction may have had more events. Databases hold
/// these very words, and are searched for them.
pub(crate) mod possible_loss {
    pub const TRUNCATED_LOGS: &str =
        "the logs of this transaction are truncated, so events may be missing";
    pub const NO_INNER_INSTRUCTIONS: &str =
        "this transaction came without its inner instructions, so events may be missing";
    pub const ALL: [&str; 2] = [TRUNCATED_LOGS, NO_INNER_INSTRUCTIONS];
}

impl Item {
    pub fn height(&self) -> Height {
        match self {
            Self::Event(event) => event.block_height,
            Self::Transaction(transaction) => transaction.height,
            Self::Block(block) => block.height,
            Self::Gap(gap) => gap.height,
        }
    }

    /// Its position in its block, which is stored as `event_index`.
    pub fn index(&self) -> u64 {
        match self {
            Self::Event(event) => event.event_index,
            Self::Transaction(transaction) => transaction.index,
            Self::Block(_) => 0,
            Self::Gap(gap) => gap.index,
        }
    }

    pub fn position(&self) -> ChainPosition {
        ChainPosition { block_height: self.height(), event_index: self.index().cast_signed() }
    }

    /// The hash of its transaction, or a whole block's own hash.
    pub fn tx_hash(&self) -> &str {
        match self {
            Self::Event(event) => event.tx_hash(),
            Self::Transaction(transaction) => &transaction.hash,
            Self::Block(block) => &block.hash,
            Self::Gap(gap) => &gap.tx_hash,
        }
    }

    /// Whether a NUL in it has been replaced, so that its row differs from what the node sent.
    pub fn had_nul(&self) -> bool {
        match self {
            Self::Event(event) => event.had_nul(),
            Self::Transaction(transaction) => transaction.json.had_nul(),
            Self::Block(_) | Self::Gap(_) => false,
        }
    }

    /// Roughly the memory that it takes.
    pub fn size(&self) -> usize {
        let content = match self {
            Self::Event(event) => return event.size(),
            Self::Transaction(transaction) => transaction.json.len(),
            Self::Block(block) => block.content_bytes,
            Self::Gap(gap) => gap.reason.len(),
        };
        size_of::<Self>() + self.tx_hash().len() + content
    }
}
