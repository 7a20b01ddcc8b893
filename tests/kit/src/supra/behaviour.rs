//! The ways in which a simulated node can differ from a perfect one.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use crate::traffic::at_random;

type FaultScript = dyn FnMut(&Request) -> Option<Fault> + Send;

/// How a node behaves. Change it at any time with [`Node::set`](super::Node::set).
#[non_exhaustive]
pub struct Behaviour {
    /// The chain that it says it is on. The default is 255, that of a local network.
    pub chain_id: u8,
    /// Whose routes it has, and whose paging rules it follows.
    pub version: Version,
    /// How long every reply takes.
    pub latency: Duration,
    /// The oldest block that it keeps.
    pub oldest_block: u64,
    /// The newest block that it has, if it has stopped following the chain.
    pub stuck_at: Option<u64>,
    /// For this long after a block, the events route answers as if that block were empty.
    pub replica_lag: Duration,
    /// The most events in a page, whatever is asked for.
    pub page_size: u64,
    /// The most calls in a batch of views. Only version 12 has that route.
    pub views_per_batch: usize,
    /// It answers 429 to requests past this many a second.
    pub rate_limit: Option<u32>,
    /// Whether that limit counts the requests of the last second. Otherwise it is a token bucket.
    pub has_sliding_window: bool,
    /// What it lists as `0x1::block::NewBlockEvent`.
    pub block_events: BlockEvents,
    /// The most hashes in a request for transactions. Only version 12 has that route.
    pub hashes_per_request: usize,
    /// The most transactions in a reply to that. It names the other hashes as omitted.
    pub transactions_per_reply: usize,
    /// How its events route differs from what the indexer assumes, if it does.
    pub deviation: Option<Deviation>,
    /// Whether it sends gzip to a client that accepts it.
    pub compresses: bool,
    /// Whether it has the WebSocket route.
    pub streams: bool,
    /// The path under which it is served, such as `/secret-key`.
    pub path_prefix: String,
    pub(super) faults: Box<FaultScript>,
    pub(super) stream_faults: Box<dyn FnMut(u64) -> Option<StreamFault> + Send>,
}

impl Default for Behaviour {
    fn default() -> Self {
        Self {
            chain_id: 255,
            version: Version::V11,
            latency: Duration::ZERO,
            oldest_block: 0,
            stuck_at: None,
            replica_lag: Duration::ZERO,
            page_size: 100,
            views_per_batch: 20,
            rate_limit: None,
            has_sliding_window: false,
            block_events: BlockEvents::Listed,
            hashes_per_request: 100,
            transactions_per_reply: 100,
            deviation: None,
            compresses: false,
            streams: true,
            path_prefix: String::new(),
            faults: Box::new(|_| None),
            stream_faults: Box::new(|_| None),
        }
    }
}

impl Behaviour {
    /// Lets `script` decide which requests fail, and how.
    pub fn fail_requests(
        &mut self,
        script: impl FnMut(&Request) -> Option<Fault> + Send + 'static,
    ) {
        self.faults = Box::new(script);
    }

    /// Fails a `share` of all requests, each with one of [`Fault::PASSING`].
    pub fn fail_at_random(&mut self, seed: u64, share: f64) {
        let mut pick = at_random(seed, share);
        self.fail_requests(move |_| pick(Fault::PASSING));
    }

    /// Lets `script` decide, by its height, what happens in place of a block's notification.
    pub fn fail_stream(&mut self, script: impl FnMut(u64) -> Option<StreamFault> + Send + 'static) {
        self.stream_faults = Box::new(script);
    }
}

/// A major version of the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Version {
    /// Every page with events has a cursor, and an empty header ends the feed.
    V11,
    /// The last page has no cursor header.
    V12,
}

/// What the events route gives for the event that begins each block. Nobody knows what real nodes do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BlockEvents {
    /// One for each block, with the time of its header. This is the default.
    Listed,
    /// None.
    Unlisted,
    /// None for the blocks whose height is a multiple of this.
    MissingEvery(u64),
    /// From this block on, their time is a microsecond after that of the header.
    LateFrom(u64),
    /// All are late, and there is none for the first and the last of each hundred blocks.
    LateOrMissing,
}

/// Something that no real node is known to do, and that could cost an indexer events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Deviation {
    /// It leaves out the block `start_height`.
    ExclusiveStart,
    /// It includes the block `end_height`.
    InclusiveEnd,
    /// Each cursor passes over one event.
    CursorSkips,
    /// It lists no event of every third block.
    OmitsBlocks,
    /// It lists the events that a page has of each block backwards.
    ReversesBlocks,
    /// It answers for pruned blocks as if they were empty, and does not say which it keeps.
    HidesPruning,
    /// It lists the events of transactions that did not finish.
    ListsUnfinished,
    /// It lists no event of a transaction that the chain made itself.
    OmitsSystemTransactions,
    /// Its blocks lack the events that it lists for them.
    EmptiesBlocks,
}

/// A request that a node received.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// Its path, percent-decoded.
    pub path: String,
    /// Its query parameters.
    pub query: BTreeMap<String, String>,
    /// Its headers, by their lower-case names.
    pub headers: BTreeMap<String, String>,
    /// Its JSON, or null.
    pub body: Value,
}

impl Request {
    /// Whether it asks for a page of events.
    pub fn is_for_events(&self) -> bool {
        self.path.contains("/rpc/v3/events/")
    }

    /// The height of the block that it asks for, if it asks for one with its transactions.
    pub fn block_height(&self) -> Option<u64> {
        self.query.get("with_finalized_transactions")?;
        self.path.split_once("/rpc/v3/block/height/")?.1.parse().ok()
    }

    /// Whether it asks for a page of the events that begin blocks.
    pub fn is_for_block_events(&self) -> bool {
        self.is_for_events() && self.path.ends_with("::block::NewBlockEvent")
    }

    /// The height of the block that it asks for, if it asks for one without its transactions.
    pub fn header_height(&self) -> Option<u64> {
        let height = self.path.split_once("/rpc/v3/block/height/")?.1;
        height.parse().ok().filter(|_| self.block_height().is_none())
    }

    /// The hashes of the transactions that it asks for.
    pub fn hashes(&self) -> Vec<&str> {
        self.body["hashes"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }

    /// Whether it asks for a resource, for a view or for a batch of views.
    pub fn is_for_state(&self) -> bool {
        self.path.contains("/resources/") || self.path.contains("/view")
    }

    /// Whether it asks for the newest block.
    pub fn is_for_tip(&self) -> bool {
        self.path.ends_with("/rpc/v3/block")
    }

    /// Whether it asks to open the WebSocket.
    pub fn is_for_stream(&self) -> bool {
        self.path.ends_with("/rpc/v4/ws")
    }

    /// The number in the query parameter `name`.
    pub fn number(&self, name: &str) -> Option<u64> {
        self.query.get(name)?.parse().ok()
    }
}

/// What a node does in place of answering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// The 404 of a replica that lags.
    NotYetAvailable,
    /// This status, with a message that repeats the request's path and headers.
    Status(u16),
    /// A failure of its own storage: 400 from version 11, and 500 from version 12.
    StorageFailure,
    /// Answers as a replica whose oldest block is this one.
    PrunedBelow(u64),
    /// 429, with these seconds in `Retry-After`.
    RetryAfter(u64),
    /// Closes the connection.
    Reset,
    /// 200 without a body.
    EmptyBody,
    /// 200, and closes the connection halfway through the body.
    CutBody,
    /// 200 with a web page.
    Html,
    /// 200 with a body that has no end.
    EndlessBody,
    /// Answers without the cursor header, as a careless proxy would.
    NoCursor,
    /// Keeps the connection open, and never replies.
    Hang,
    /// Answers as usual, at a byte a second.
    Drip,
    /// Answers as usual, but names a newest block that is this much too high.
    TipAhead(u64),
    /// Answers as usual, but names this block as its newest.
    TipAt(u64),
    /// Answers as usual, but gives each block another hash.
    WrongHash,
    /// Answers as usual, this much later.
    Delay(Duration),
}

impl Fault {
    /// The faults of a real node that pass by themselves, and take no time to happen.
    pub const PASSING: &[Self] = &[
        Self::NotYetAvailable,
        Self::Status(408),
        Self::Status(429),
        Self::Status(500),
        Self::Status(502),
        Self::Status(503),
        Self::Reset,
        Self::EmptyBody,
        Self::CutBody,
        Self::Html,
    ];
}

/// What a node does in place of pushing a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StreamFault {
    /// Leaves it out, as a node does to a slow reader.
    Skip,
    /// Sends it under a height that is this much too high.
    HeightAhead(u64),
    /// Sends it twice.
    Repeat,
    /// Closes the WebSocket.
    Close,
    /// Drops the connection.
    Reset,
    /// Sends a JSON-RPC error.
    Error,
    /// Sends text that is not JSON.
    Garbage,
    /// Sends it without its transactions.
    WithoutTransactions,
    /// Sends a message of 65 MiB.
    Oversized,
    /// Sends no more blocks on this connection, but keeps pinging and answering pings.
    Silence,
}
