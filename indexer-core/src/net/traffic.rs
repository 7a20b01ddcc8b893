//! How the requests to the nodes have gone, for people to see.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;

use super::Fault;

#[derive(Default)]
pub(super) struct Counts {
    outcomes: BTreeMap<&'static str, u64>,
    last_fault: Option<(String, Instant)>,
}

/// The nodes at one moment.
pub(crate) struct Traffic {
    pub tip: u64,
    pub outcomes: BTreeMap<&'static str, u64>,
    /// With its age.
    pub last_fault: Option<(String, Duration)>,
    /// For how long no node has answered, if none does.
    pub failing_for: Option<Duration>,
}

impl Counts {
    pub fn count(&mut self, node: &str, fault: Option<&Fault>) {
        let outcome = match fault {
            None => "ok",
            Some(Fault::Throttled { .. }) => "throttled",
            Some(Fault::TimedOut) => "timeout",
            Some(Fault::Refused(_) | Fault::Pruned { .. } | Fault::OtherChain(_)) => "refused",
            Some(_) => "error",
        };
        *self.outcomes.entry(outcome).or_default() += 1;
        if let Some(fault) = fault {
            self.last_fault = Some((format!("{node}: {fault}"), Instant::now()));
        }
    }

    pub fn read(&self, tip: u64, failing_for: Option<Duration>) -> Traffic {
        let last_fault = self.last_fault.as_ref().map(|(fault, at)| (fault.clone(), at.elapsed()));
        Traffic { tip, outcomes: self.outcomes.clone(), last_fault, failing_for }
    }
}
