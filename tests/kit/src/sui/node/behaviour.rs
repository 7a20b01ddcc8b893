//! The ways in which a simulated node can differ from a perfect one.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use tonic::Code;

use crate::traffic::at_random;

type FaultScript = dyn FnMut(&Request) -> Option<Fault> + Send;

/// How a node behaves. Change it at any time with [`Node::set`](super::Node::set).
#[non_exhaustive]
pub struct Behaviour {
    /// How long every reply takes. A stream waits only before its headers.
    pub latency: Duration,
    /// The oldest checkpoint that it keeps.
    pub oldest_checkpoint: u64,
    /// The oldest checkpoint whose objects it keeps. Below it, a read mask with a `transactions`
    /// path gets `NOT_FOUND`.
    pub oldest_objects: u64,
    /// The status for a pruned checkpoint: `OutOfRange`, or `NotFound` as on older nodes.
    pub pruned_status: Code,
    /// The newest checkpoint that it has, if it has stopped following the chain.
    pub stuck_at: Option<u64>,
    /// The checkpoints whose events `ListEvents` finds. Without any, it answers `UNIMPLEMENTED`.
    pub event_index: Option<RangeInclusive<u64>>,
    /// The most checkpoints that one `ListEvents` searches.
    pub scan_limit: u64,
    /// What it does with a subscription.
    pub streams: Streams,
    /// The `x-token` header without which it answers `UNAUTHENTICATED`.
    pub token: Option<String>,
    /// The HTTP statuses and bodies, from the last, with which a gateway answers `GetCheckpoint` for it.
    pub gateway_replies: Vec<(u16, &'static str)>,
    pub(super) faults: Box<FaultScript>,
    pub(super) stream_faults: Box<dyn FnMut(u64) -> Option<StreamFault> + Send>,
}

impl Default for Behaviour {
    fn default() -> Self {
        Self {
            latency: Duration::ZERO,
            oldest_checkpoint: 0,
            oldest_objects: 0,
            pruned_status: Code::OutOfRange,
            stuck_at: None,
            event_index: Some(0..=u64::MAX),
            scan_limit: 10_000,
            streams: Streams::FromTip,
            token: None,
            gateway_replies: Vec::new(),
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

    /// Lets `script` decide, by its number, what happens in place of a streamed checkpoint.
    pub fn fail_stream(&mut self, script: impl FnMut(u64) -> Option<StreamFault> + Send + 'static) {
        self.stream_faults = Box::new(script);
    }
}

/// What a node does with a call to `SubscribeCheckpoints`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Streams {
    /// Sends its newest checkpoint at once, and then each new one. This is the default.
    FromTip,
    /// Sends nothing until it has a new checkpoint.
    AfterTip,
    /// Answers `UNIMPLEMENTED`.
    Unimplemented,
    /// Accepts the call, and never sends the response headers.
    NoHeaders,
}

/// A gRPC method that a node offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// `LedgerService.GetServiceInfo`.
    GetServiceInfo,
    /// `LedgerService.GetCheckpoint`.
    GetCheckpoint,
    /// `LedgerService.ListEvents`.
    ListEvents,
    /// `SubscriptionService.SubscribeCheckpoints`.
    SubscribeCheckpoints,
    /// `MovePackageService.GetPackage`.
    GetPackage,
    /// `MovePackageService.ListPackageVersions`.
    ListPackageVersions,
    /// `StateService.GetCoinInfo`.
    GetCoinInfo,
}

/// A request that a node received.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The method that it calls.
    pub method: Method,
    /// The checkpoint that it asks for by number.
    pub sequence_number: Option<u64>,
    /// The fields of that checkpoint that it asks for.
    pub read_mask: Vec<String>,
    /// Its headers, by their lower-case names.
    pub headers: BTreeMap<String, String>,
}

/// What a node does in place of answering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// This status, with a message that repeats the request's headers.
    Status(Code),
    /// Never replies.
    Hang,
    /// Answers as usual, this much later.
    Delay(Duration),
    /// Answers `GetServiceInfo` with a height that is this much too high.
    TipAhead(u64),
    /// Answers `GetCheckpoint` without the summary, and other methods as usual.
    NoSummary,
    /// Answers `GetCheckpoint` with the summary alone, as an archive does that has no bucket.
    OnlySummary,
    /// Answers `GetCheckpoint` without its last transaction.
    LastTransactionMissing,
    /// Ends the stream of `ListEvents` halfway, with no error.
    CutList,
    /// Answers `GetCheckpoint` with this checkpoint, and other methods as usual.
    OtherCheckpoint(u64),
}

impl Fault {
    /// The faults of a real node that pass by themselves, and take no time to happen.
    pub const PASSING: &[Self] = &[
        Self::Status(Code::Unavailable),
        Self::Status(Code::DeadlineExceeded),
        Self::Status(Code::ResourceExhausted),
        Self::Status(Code::Aborted),
        Self::Status(Code::Cancelled),
        Self::Status(Code::Unknown),
    ];
}

/// What a node does in place of streaming a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StreamFault {
    /// Ends the stream without an error, as a node does to a slow reader.
    End,
    /// Ends the stream with this status.
    Error(Code),
    /// Sends its summary alone.
    OnlySummary,
    /// Leaves it out.
    Skip,
    /// Sends it twice.
    Repeat,
    /// Sends nothing more, but keeps the stream open.
    Stall,
}
