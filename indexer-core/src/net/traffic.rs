//! How the requests to the nodes have gone, for people to see.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;

use super::Fault;
use crate::height::Height;

#[derive(Clone, Default)]
pub(super) struct Counts {
    pub outcomes: BTreeMap<&'static str, u64>,
    pub last_fault: Option<(String, Instant)>,
    pub listed_at: Option<Instant>,
}

/// The nodes at one moment.
#[derive(Default)]
pub(crate) struct Traffic {
    pub tip: Height,
    pub settled: Option<Height>,
    /// The highest of the tips that the nodes last named, believed or not, with its age.
    pub last_tip: Option<(Height, Duration)>,
    pub outcomes: BTreeMap<&'static str, u64>,
    /// With its age.
    pub last_fault: Option<(String, Duration)>,
    /// For how long no node has answered, if none does.
    pub failing_for: Option<Duration>,
    /// Whether some node is known to have the chain that was indexed.
    pub has_checked_node: bool,
    /// How long ago a reader got further in a long list.
    pub since_listing: Option<Duration>,
}

impl Counts {
    pub fn count(&mut self, node: &str, fault: Option<&Fault>) {
        let outcome = match fault {
            None => "ok",
            Some(Fault::Throttled { .. }) => "throttled",
            Some(Fault::TimedOut | Fault::TooSlow) => "timeout",
            Some(
                Fault::Refused(_)
                | Fault::TooLarge { .. }
                | Fault::Pruned { .. }
                | Fault::OtherChain(_),
            ) => "refused",
            Some(_) => "error",
        };
        *self.outcomes.entry(outcome).or_default() += 1;
        if let Some(fault) = fault {
            self.last_fault = Some((format!("{node}: {fault}"), Instant::now()));
        }
    }
}
