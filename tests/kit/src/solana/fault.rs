//! What can go wrong with one request.

use std::time::Duration;

/// What a node does in place of answering.
///
/// A fault that speaks of a transaction or of `before` leaves other methods alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// `"result": null`.
    NullResult,
    /// The transaction, with `"meta": null`.
    NullMeta,
    /// The transaction, with `"innerInstructions": null`.
    NullInnerInstructions,
    /// The result, with a number in place of its `transaction`.
    MalformedTransaction,
    /// A sound transaction of the same slot, with another signature and no events.
    OtherTransaction,
    /// Lists as if there were no `before`, so that paging goes round in a circle.
    IgnoreBefore,
    /// An empty list of signatures, as an old replica sends for a `before` that it does not know.
    EmptyList,
    /// Only the first signature of the list, as a replica sends that has no older ones.
    ShortList,
    /// Answers as a replica whose newest slot is this one.
    LagAt(u64),
    /// Answers `getSlot` with a slot that is this much too high.
    TipAhead(u64),
    /// Answers as a replica whose oldest slot is this one.
    PrunedBelow(u64),
    /// Lists as if there were no `minContextSlot`.
    IgnoreMinContextSlot,
    /// A JSON-RPC error with this code.
    Error(i64),
    /// This status, with plain text that repeats the request's path and headers.
    Status(u16),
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
    /// Keeps the connection open, and never replies.
    Hang,
    /// Answers as usual, at a byte a second.
    Drip,
    /// Answers as usual, this much later.
    Delay(Duration),
}

impl Fault {
    /// The faults of a real node that pass by themselves, and take no time to happen.
    pub const PASSING: &[Self] = &[
        Self::NullResult,
        Self::NullMeta,
        Self::Error(-32_004),
        Self::Error(-32_005),
        Self::Error(-32_014),
        Self::Error(-32_016),
        Self::Error(-32_019),
        Self::Error(-32_603),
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
