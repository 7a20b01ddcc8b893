//! Whether a request that has failed is sent again, and when.

use std::time::Duration;

use super::health::Health;
use super::{Fault, NodeId, NodePool, Route};
use crate::Error;
use crate::height::Height;
use crate::retry::{Backoff, Streak};

/// A request that is pinned to a node moves to another after failing this often.
const TRIES_BEFORE_MOVING: u32 = 3;
/// A request is given up only after this many tries for each node, and after one of the times below.
const TRIES_PER_NODE: usize = 6;
/// Some nodes answer their own transient faults as they answer a bad request.
const RETRY_TIME_IF_REFUSED: Duration = Duration::from_secs(15);
const RETRY_TIME_IF_LACKING: Duration = Duration::from_secs(10);
/// The node had these blocks at the start, so the answer may be one server's, or its archive may be down.
const RETRY_TIME_IF_PRUNED: Duration = Duration::from_secs(30);

/// Why a request was given up.
#[derive(Debug)]
pub(crate) enum Interruption {
    /// The node that the request was pinned to cannot go on with it. Ask again without the cursor.
    NodeUnavailable,
    Fatal(Error),
}

/// The failures of one request so far.
pub(super) struct Retries<'a> {
    pool: &'a NodePool,
    route: &'a Route,
    backoff: Backoff,
    failures: u32,
    last_failed_node: Option<NodeId>,
    refused: Streak,
    lacking: Streak,
    pruned: Streak,
}

impl<'a> Retries<'a> {
    pub fn new(pool: &'a NodePool, route: &'a Route) -> Self {
        let enough_tries = TRIES_PER_NODE * pool.members.len();
        Self {
            pool,
            route,
            backoff: Backoff::new(),
            failures: 0,
            last_failed_node: None,
            refused: Streak::new(enough_tries, RETRY_TIME_IF_REFUSED),
            lacking: Streak::new(enough_tries, RETRY_TIME_IF_LACKING),
            pruned: Streak::new(enough_tries, RETRY_TIME_IF_PRUNED),
        }
    }

    pub fn last_failed_node(&self) -> Option<NodeId> {
        self.last_failed_node
    }

    /// Notes that the node `id` has failed the request, and returns when it is time to try again.
    pub async fn wait_or_give_up(&mut self, id: NodeId, fault: Fault) -> Result<(), Interruption> {
        self.failures += 1;
        self.last_failed_node = Some(id);
        let is_refusal = matches!(fault, Fault::Refused(_) | Fault::TooLarge { .. });
        let is_better_elsewhere = self.failures >= TRIES_BEFORE_MOVING
            || matches!(fault, Fault::Pruned { .. } | Fault::TooSlow);
        let may_move = is_refusal || (is_better_elsewhere && self.pool.members.len() > 1);
        if self.route.pinned_to.is_some() && may_move {
            return Err(Interruption::NodeUnavailable);
        }
        if !is_refusal {
            self.refused.clear();
        }
        self.fail_if_lasting(id, &fault).map_err(Interruption::Fatal)?;
        // After a throttled request, the limiter does the waiting.
        if !matches!(fault, Fault::Throttled { .. }) {
            self.backoff.wait().await;
        }
        Ok(())
    }

    /// Counts `fault`, and fails if its kind has gone on for too long to be transient.
    fn fail_if_lasting(&mut self, id: NodeId, fault: &Fault) -> Result<(), Error> {
        let name = self.pool.members[id.0].node.name();
        match fault {
            Fault::Refused(reason) => {
                self.refused.add();
                if self.refused.has_lasted() {
                    let help = "check the event's type, the node's URL and any `--header`";
                    return Err(Error::node(format!("{name} refuses the request: {reason}"), help));
                }
            }
            Fault::TooLarge { .. } => {
                self.refused.add();
                if self.refused.has_lasted() {
                    let help = "no block was skipped; that is the most that is read at once, so \
                                try another node, or index the later blocks into another table";
                    return Err(Error::node(format!("{name}: {fault}"), help));
                }
            }
            Fault::Lacking(reason) => {
                self.lacking.add();
                if self.lacking.has_lasted() {
                    let help = format!("{}; no block was skipped", self.pool.rules().archive_help);
                    return Err(Error::node(format!("{name}: {reason}"), help));
                }
            }
            Fault::Pruned { oldest } => return self.fail_if_pruned_everywhere(*oldest),
            _ => {}
        }
        Ok(())
    }

    /// Fails once every node has claimed for long to have pruned the first block of the request.
    fn fail_if_pruned_everywhere(&mut self, oldest: Height) -> Result<(), Error> {
        let Some(blocks) = &self.route.blocks else { return Ok(()) };
        let needed = *blocks.start();
        let may_have_it = |health: &Health| match &health.chain_id {
            Some(_) => self.pool.is_on_agreed_chain(health) && !health.seems_to_have_pruned(needed),
            None => true,
        };
        if self.pool.health.borrow().iter().any(may_have_it) {
            return Ok(());
        }
        self.pruned.add();
        let error = self.pool.pruned(needed, oldest);
        if self.pruned.has_lasted() {
            return Err(error);
        }
        if self.pool.pruning_warnings.lock().allows() {
            let height = needed.to_i64();
            tracing::warn!(height, "{}; asking again, in case that passes", error.problem());
        }
        Ok(())
    }
}
