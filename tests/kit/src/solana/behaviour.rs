//! The ways in which a simulated node can differ from a perfect one.

use std::time::Duration;

use super::{Chain, Fault, Request, made_up};
use crate::traffic::at_random;

type FaultScript = dyn FnMut(&Request) -> Option<Fault> + Send;

/// How a node behaves. Change it at any time with [`Node::set`](super::Node::set).
#[non_exhaustive]
pub struct Behaviour {
    /// The chain that it says it is on. The default is `samples::GENESIS_HASH`.
    pub genesis_hash: String,
    /// Whose paging rules it follows.
    pub release: Release,
    /// How long every reply takes.
    pub latency: Duration,
    /// The oldest slot that it keeps. It knows no signature from before.
    pub first_available_slot: u64,
    /// While its archive is down, the oldest slot in its own storage. It then says that it has no
    /// older transaction, gives this slot as its first, and fails a list that reaches further back.
    pub archive_down_below: Option<u64>,
    /// The newest slot that it has, if it has stopped following the chain.
    pub stuck_at: Option<u64>,
    /// The most signatures in a page, whatever is asked for.
    pub page_size: usize,
    /// The most calls in a batch. It answers a larger one with 403, as some providers do.
    pub batch_size: usize,
    /// A slot whose block it lacks, and which it reports as skipped.
    pub lacks_block: Option<u64>,
    /// It answers 429 to requests past this many a second.
    pub rate_limit: Option<u32>,
    /// It allows each method that reads history this many calls in each 10 s, says so in
    /// `x-ratelimit-*` headers, and answers further calls with a bare 429.
    pub history_limit: Option<u32>,
    /// Whether it sends gzip to a client that accepts it.
    pub compresses: bool,
    /// Whether its WebSocket is on the port after its own, as a bare validator's is.
    pub streams_on_next_port: bool,
    /// Whether it has a WebSocket. Turning this off also closes those that are open.
    pub streams: bool,
    /// Whether it keeps transactions. If not, asking for any gives -32011.
    pub keeps_history: bool,
    /// The path under which it is served, such as `/secret-key`.
    pub path_prefix: String,
    pub(super) faults: Box<FaultScript>,
}

impl Default for Behaviour {
    fn default() -> Self {
        Self {
            genesis_hash: made_up::GENESIS_HASH.to_owned(),
            release: Release::New,
            latency: Duration::ZERO,
            first_available_slot: 0,
            archive_down_below: None,
            stuck_at: None,
            page_size: 1000,
            batch_size: 200,
            lacks_block: None,
            rate_limit: None,
            history_limit: None,
            compresses: false,
            streams_on_next_port: false,
            streams: true,
            keeps_history: true,
            path_prefix: String::new(),
            faults: Box::new(|_| None),
        }
    }
}

impl Behaviour {
    /// Lets `script` decide which HTTP requests fail, and how.
    pub fn fail_requests(
        &mut self,
        script: impl FnMut(&Request) -> Option<Fault> + Send + 'static,
    ) {
        self.faults = Box::new(script);
    }

    /// Fails a `share` of all requests, each with one of [`Fault::PASSING`] that suits its method.
    pub fn fail_at_random(&mut self, seed: u64, share: f64) {
        let mut pick = at_random(seed, share);
        self.fail_requests(move |request| {
            let mut faults = Fault::PASSING.to_vec();
            if !request.is_for_transaction() {
                faults.retain(|fault| !matches!(fault, Fault::NullResult | Fault::NullMeta));
            }
            pick(&faults)
        });
    }

    pub(super) fn tip_of(&self, chain: &Chain) -> u64 {
        chain.tip().min(self.stuck_at.unwrap_or(u64::MAX))
    }
}

/// The age of a node's software.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Release {
    /// Like [`Old`](Self::Old), and it lists a slot by falling signature, not in block order.
    VeryOld,
    /// It ignores an unknown `until`, answers an unknown `before` with an empty list, and has no
    /// `transactionIndex`.
    Old,
    /// It answers -32020 to either unknown bound, and has `transactionIndex`.
    New,
}
