//! What is known of one node, and what its replies add to that.

use std::time::Duration;

use tokio::time::Instant;

use super::Fault;
use super::continuity::Check;
use super::tip::Tip;
use crate::Error;
use crate::height::Height;
use crate::retry::{Backoff, Throttle};

/// A claim to have pruned more blocks is forgotten after this long, unless the node repeats it.
const CLAIM_MEMORY: Duration = Duration::from_secs(30);
/// After a reply that came too slowly, other nodes are preferred for this long, even if short replies come in time.
const SLOWNESS_MEMORY: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Health {
    pub chain_id: Option<String>,
    /// The oldest block that it kept when it was first asked.
    pub oldest: Height,
    /// The oldest block that it has claimed to keep since then, and when it last did.
    claimed_oldest: Option<(Height, Instant)>,
    pub tip: Tip,
    pub check: Check,
    /// How often a check has been required. One that began before the last time does not count.
    pub checks_required: u64,
    pub outage: Option<Outage>,
    /// The end of the wait that it asked for.
    paused_until: Option<Instant>,
    slow_until: Option<Instant>,
    warnings: Throttle,
    has_warned_of_outage: bool,
}

/// A run of failures that no success has ended.
pub(super) struct Outage {
    pub fault: Fault,
    pub since: Instant,
    pub failures: u32,
    /// Until then other nodes are preferred.
    avoid_until: Instant,
    backoff: Backoff,
}

impl Health {
    /// Whether it has no `block`, going by its answer at the start or by a recent one.
    pub fn seems_to_have_pruned(&self, block: Height) -> bool {
        let recent = self.claimed_oldest.filter(|(_, at)| at.elapsed() < CLAIM_MEMORY);
        block < self.oldest || recent.is_some_and(|(oldest, _)| block < oldest)
    }

    /// Whether it failed so recently that other nodes are preferred.
    pub fn is_avoided(&self) -> bool {
        let avoid_until = self.outage.as_ref().map(|outage| outage.avoid_until);
        avoid_until.max(self.slow_until).is_some_and(|until| Instant::now() < until)
    }

    /// Something has happened that a reset of its chain would also cause.
    pub fn require_check(&mut self) {
        self.checks_required += 1;
        if self.is_checked() {
            self.check = Check::Due;
        }
    }

    pub fn is_checked(&self) -> bool {
        matches!(self.check, Check::Passed)
    }

    pub fn failed_check(&self) -> Option<&Error> {
        if let Check::Failed(error) = &self.check { Some(error) } else { None }
    }

    pub fn is_paused(&self) -> bool {
        self.paused_until.is_some_and(|until| Instant::now() < until)
    }

    /// A silent node would leave requests unanswered, so its monitor alone asks until it answers.
    pub fn is_silent(&self) -> bool {
        self.outage.as_ref().is_some_and(|outage| outage.fault == Fault::TimedOut)
    }

    /// Notes a good reply. Returns whether anything changed that other tasks wait for.
    pub fn succeeded(&mut self, name: &str) -> bool {
        if self.has_warned_of_outage {
            tracing::info!("{name} answers again");
            self.has_warned_of_outage = false;
        }
        let was_failing = self.outage.is_some();
        self.outage = None;
        was_failing
    }

    /// Notes a failure. Returns whether anything changed that other tasks wait for.
    pub fn failed(&mut self, name: &str, fault: &Fault) -> bool {
        let now = Instant::now();
        match fault {
            // The node works, and says which blocks are better taken elsewhere.
            Fault::Pruned { oldest } => {
                self.claimed_oldest = Some((*oldest, now));
                return true;
            }
            // A node that is restarted refuses connections for a while.
            Fault::OtherChain(_) | Fault::Unusable(_) => self.require_check(),
            Fault::TooSlow => self.slow_until = Some(now + SLOWNESS_MEMORY),
            Fault::Throttled { wait: Some(wait) } => self.paused_until = Some(now + *wait),
            _ => {}
        }
        let outage = self.outage.get_or_insert_with(|| Outage {
            fault: fault.clone(),
            since: now,
            failures: 0,
            avoid_until: now,
            backoff: Backoff::new(),
        });
        outage.fault = fault.clone();
        outage.failures += 1;
        outage.avoid_until = now + outage.backoff.delay() * 2;
        if self.warnings.allows() {
            tracing::warn!("{name}: {fault}; trying again");
            self.has_warned_of_outage = true;
        }
        true
    }
}
