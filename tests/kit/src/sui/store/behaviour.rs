//! The ways in which a simulated checkpoint store can differ from a perfect one.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::traffic::at_random;

type FaultScript = dyn FnMut(&StoreRequest) -> Option<StoreFault> + Send;

/// How a store behaves. Change it at any time with [`Store::set`](super::Store::set).
#[non_exhaustive]
pub struct StoreBehaviour {
    /// How long every reply takes.
    pub latency: Duration,
    /// The oldest checkpoint that it keeps. An expired file is a 404, like one not yet written.
    pub oldest_checkpoint: u64,
    /// The newest checkpoint that it has, if it has stopped following the chain.
    pub stuck_at: Option<u64>,
    /// Whether it has the file that names its newest checkpoint.
    pub watermark: bool,
    /// How far that file is behind. It holds null while the chain is shorter than this.
    pub watermark_lag: u64,
    /// How many checkpoints an epoch has, if it has the file that lists their ends.
    pub epoch_length: Option<u64>,
    /// The path under which it is served, such as `/secret-key`.
    pub path_prefix: String,
    pub(super) faults: Box<FaultScript>,
}

impl Default for StoreBehaviour {
    fn default() -> Self {
        Self {
            latency: Duration::ZERO,
            oldest_checkpoint: 0,
            stuck_at: None,
            watermark: true,
            watermark_lag: 0,
            epoch_length: None,
            path_prefix: String::new(),
            faults: Box::new(|_| None),
        }
    }
}

impl StoreBehaviour {
    /// Lets `script` decide which requests fail, and how.
    pub fn fail_requests(
        &mut self,
        script: impl FnMut(&StoreRequest) -> Option<StoreFault> + Send + 'static,
    ) {
        self.faults = Box::new(script);
    }

    /// Fails a `share` of all requests, each with one of [`StoreFault::PASSING`].
    pub fn fail_at_random(&mut self, seed: u64, share: f64) {
        let mut pick = at_random(seed, share);
        self.fail_requests(move |_| pick(StoreFault::PASSING));
    }
}

/// A request that a store received.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StoreRequest {
    /// Its path.
    pub path: String,
    /// Whether it asks only whether the file exists.
    pub is_head: bool,
    /// The checkpoint whose `.binpb.zst` file it asks for.
    pub sequence_number: Option<u64>,
    /// Its headers, by their lower-case names.
    pub headers: BTreeMap<String, String>,
}

/// What a store does in place of answering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StoreFault {
    /// The 404 of a file that is written later than its successors.
    NotFound,
    /// This status, with a message that repeats the request's path and headers.
    Status(u16),
    /// 429, with these seconds in `Retry-After`.
    RetryAfter(u64),
    /// Closes the connection.
    Reset,
    /// A complete reply that holds the first half of the file.
    CutFile,
    /// The file with everything after its zstd header overwritten.
    CorruptFile,
    /// 200 without a body.
    EmptyBody,
    /// 200 with a web page.
    Html,
    /// 200 with a small zstd file that expands to 2 GiB.
    ZstdBomb,
    /// The file of this checkpoint, in place of one that exists.
    OtherCheckpoint(u64),
    /// Keeps the connection open, and never replies.
    Hang,
    /// Answers as usual, at a byte a second.
    Drip,
    /// Answers as usual, this much later.
    Delay(Duration),
}

impl StoreFault {
    /// The faults of a real store that pass by themselves, and take no time to happen.
    pub const PASSING: &[Self] = &[
        Self::NotFound,
        Self::Status(408),
        Self::Status(429),
        Self::Status(500),
        Self::Status(502),
        Self::Status(503),
        Self::Reset,
        Self::CutFile,
        Self::CorruptFile,
        Self::EmptyBody,
        Self::Html,
    ];
}
