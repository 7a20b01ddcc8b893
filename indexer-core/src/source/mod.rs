//! What the engine needs of a chain, and the parts from which a chain builds that.

pub(crate) mod abi;
pub(crate) mod listing;
pub(crate) mod scanner;
pub(crate) mod shared;

use std::sync::Arc;
use std::time::Duration;

use crate::db::checkpoints::Checkpoint;
use crate::db::{Access, Database};
use crate::net::{BlockRef, Fault, Lane, Node, Nodes};
use crate::{Error, RawEvent};

/// The events of one collector in some blocks, which as a rule begin where its last batch ended.
pub(crate) struct Batch {
    /// In chain order, with their `event_index` set.
    pub events: Vec<RawEvent>,
    /// A node has answered for every block up to this one, and each is here whole.
    pub through: u64,
    /// The last of these blocks that has one.
    pub reference_block: Option<BlockRef>,
    /// Set if it begins at this earlier block, because what was delivered from there on was wrong.
    pub replaces_from: Option<u64>,
}

impl Batch {
    pub fn new(events: Vec<RawEvent>, through: u64) -> Self {
        Self { events, through, reference_block: None, replaces_from: None }
    }
}

/// A chain. Collectors are known to it by their position in the list that it was made with.
pub(crate) trait Source: Send + Sync + 'static {
    type Node: Node;
    type Reader: Reader;
    type Stream: Stream;

    /// Whether a first run may leave out `--first-block`, and read all that the node has.
    const HAS_DEFAULT_START: bool = false;
    /// How long a block must have been known before it is polled, unless the user says.
    const TIP_LAG: Duration = Duration::ZERO;

    fn nodes(&self) -> &Arc<Nodes<Self::Node>>;

    /// The event of `collector`, spelled in one way.
    fn event_type(&self, collector: usize) -> String;

    /// Tells it how far earlier runs have come, before any request.
    fn resume_from(&self, _stored: &[Checkpoint]) {}

    /// Gives it the database, once that is ready, for notes of its own.
    fn attach(&self, _database: &Database, _access: Access) {}

    /// Tells it that `collector` has caught up with the chain, or that it no longer follows the tip.
    fn set_caught_up(&self, _collector: usize, _has_caught_up: bool) {}

    /// Runs for as long as the tip is followed.
    fn run_beside(self: Arc<Self>) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// Each way in which the nodes, now connected, are not what the program expects.
    fn check(&self, _chain_id: &str) -> impl Future<Output = Vec<Error>> + Send {
        async { Vec::new() }
    }

    /// Polls for the events of `collector`, from the block `first` on.
    fn reader(&self, collector: usize, first: u64) -> Self::Reader;

    /// A warning of what it takes to poll `blocks` blocks for `collector`, if that is a lot.
    fn cost(&self, _collector: usize, _blocks: u64) -> Option<String> {
        None
    }

    /// How many places there are to stream from.
    fn stream_count(&self) -> usize;

    /// The name of one of those places, as a [`Node`] on the same host and port has it.
    fn stream_name(&self, _place: usize) -> Option<&str> {
        None
    }

    /// Asks one of those places for each new block.
    fn subscribe(
        &self,
        place: usize,
        chain_id: &str,
    ) -> impl Future<Output = Result<Self::Stream, Fault>> + Send;
}

/// Plans and sends the requests for one collector, in bounded memory.
pub(crate) trait Reader: Send {
    /// The next batch, which covers at least one block. No new request goes past `last`.
    ///
    /// Faults that may pass are waited out. Dropping the future loses nothing.
    fn next(&mut self, last: u64, lane: Lane) -> impl Future<Output = Result<Batch, Error>> + Send;
}

/// New blocks as a node pushes them. It may skip some.
pub(crate) trait Stream: Send {
    /// The next block, or why the stream is over. Dropping the future loses nothing.
    fn next(&mut self) -> impl Future<Output = Result<Block, String>> + Send;
}

/// For a chain that has no stream of blocks.
impl Stream for std::convert::Infallible {
    async fn next(&mut self) -> Result<Block, String> {
        match *self {}
    }
}

/// A whole block, down to the events that some collector wants.
pub(crate) struct Block {
    pub height: u64,
    /// Absent on a chain that needs no [`BlockRef`].
    pub hash: Option<String>,
    /// In chain order, each with its collector.
    pub events: Vec<(usize, RawEvent)>,
}

impl shared::Shared for Block {
    fn concerns(&self, collector: usize) -> bool {
        self.events_of(collector).next().is_some()
    }

    fn size(&self) -> usize {
        self.events.iter().map(|(_, event)| event.size()).sum()
    }
}

impl Block {
    pub fn reference_block(&self) -> Option<BlockRef> {
        Some(BlockRef { height: self.height, hash: self.hash.clone()? })
    }

    pub fn events_of(&self, collector: usize) -> impl Iterator<Item = &RawEvent> {
        self.events.iter().filter(move |(owner, _)| *owner == collector).map(|(_, event)| event)
    }
}

impl AsRef<Self> for Block {
    fn as_ref(&self) -> &Self {
        self
    }
}

/// Numbers the events of each block from 0. They must be whole blocks of one collector.
pub(crate) fn number_events<'a>(events: impl IntoIterator<Item = &'a mut RawEvent>) {
    let (mut height, mut index) = (None, 0);
    for event in events {
        index = if height == Some(event.block_height) { index + 1 } else { 0 };
        (height, event.event_index) = (Some(event.block_height), index);
    }
}
