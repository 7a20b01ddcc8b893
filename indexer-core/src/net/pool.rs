//! The nodes of one chain, and what is known of each. The pool knows nothing of their protocol.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use super::health::Health;
use super::traffic::{Counts, Traffic};
use super::{ActiveCount, Fault, Indexed, Interruption, Lane, Limiter, Node, NodeRules, Route};
use crate::Error;
use crate::height::Height;
use crate::retry::Throttle;

/// The position of a node in its pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NodeId(pub(super) usize);

#[cfg(test)]
impl NodeId {
    pub const FIRST: Self = Self(0);
}

pub(super) struct Member {
    pub node: Arc<dyn Node>,
    /// Fires when the node answers again after a silence, in which requests may have been lost.
    pub answers_again: Notify,
}

pub(crate) struct NodePool {
    pub(super) members: Vec<Member>,
    pub(super) health: watch::Sender<Vec<Health>>,
    /// The tasks that wait for a higher tip. Without any, tips are seldom asked for.
    pub(super) tip_waiters: ActiveCount,
    pub(super) chain_id: OnceLock<String>,
    /// Cuts short the wait before the next request for the tip.
    pub(super) tip_poll_requested: Notify,
    pub(super) indexed: watch::Sender<Indexed>,
    counts: Mutex<Counts>,
    pub(super) pruning_warnings: Mutex<Throttle>,
}

impl NodePool {
    /// `nodes` are of one chain, and there is at least one.
    pub(super) fn new(nodes: Vec<Arc<dyn Node>>) -> Arc<Self> {
        let member = |node| Member { node, answers_again: Notify::new() };
        Arc::new(Self {
            health: watch::Sender::new(nodes.iter().map(|_| Health::default()).collect()),
            members: nodes.into_iter().map(member).collect(),
            tip_waiters: ActiveCount::default(),
            chain_id: OnceLock::new(),
            tip_poll_requested: Notify::new(),
            indexed: watch::Sender::default(),
            counts: Mutex::default(),
            pruning_warnings: Mutex::default(),
        })
    }

    pub fn rules(&self) -> &'static NodeRules {
        self.members[0].node.rules()
    }

    fn limiters(&self) -> impl Iterator<Item = &Limiter> {
        self.members.iter().map(|member| member.node.limiter())
    }

    /// The newest block that is safe to ask for.
    pub fn settled(&self) -> Option<Height> {
        self.highest_settled(&self.health.borrow())
    }

    /// The newest block that any node is believed to have.
    pub fn tip(&self) -> Height {
        self.highest_tip(&self.health.borrow())
    }

    /// Returns once no node is believed to have the block `height` any longer.
    pub async fn tip_falls_below(&self, height: Height) {
        self.wait_until(|all| self.highest_tip(all) < height).await;
    }

    fn highest_settled(&self, all: &[Health]) -> Option<Height> {
        self.on_agreed_chain(all).filter_map(|(_, health)| health.tip.settled()).max()
    }

    fn highest_tip(&self, all: &[Health]) -> Height {
        self.on_agreed_chain(all)
            .map(|(_, health)| health.tip.height())
            .max()
            .unwrap_or(Height::GENESIS)
    }

    /// The oldest block that any node keeps.
    pub fn oldest(&self) -> Height {
        self.on_agreed_chain(&self.health.borrow())
            .map(|(_, health)| health.oldest)
            .min()
            .unwrap_or(Height::GENESIS)
    }

    /// Whether every node is known to have dropped `height`.
    pub fn has_pruned(&self, height: Height) -> bool {
        self.health.borrow().iter().all(|health| health.oldest > height)
    }

    pub fn traffic(&self) -> Traffic {
        let counts = self.counts.lock().clone();
        let all = self.health.borrow();
        let failing_for = all.iter().map(|health| Some(health.outage.as_ref()?.since.elapsed()));
        let last_tips =
            self.on_agreed_chain(&all).filter_map(|(_, health)| health.tip.last_reply());
        Traffic {
            tip: self.highest_tip(&all),
            settled: self.highest_settled(&all),
            last_tip: last_tips.max().map(|(height, at)| (height, at.elapsed())),
            outcomes: counts.outcomes,
            last_fault: counts.last_fault.map(|(fault, at)| (fault, at.elapsed())),
            failing_for: failing_for.min().flatten(),
            has_checked_node: self.on_agreed_chain(&all).any(|(_, health)| health.is_checked()),
            since_listing: counts.listed_at.map(|at| at.elapsed()),
        }
    }

    /// A reader has got further in a list that it must finish before any checkpoint can move.
    pub fn note_listing(&self) {
        self.counts.lock().listed_at = Some(Instant::now());
    }

    /// How many requests the nodes take at once, for now.
    pub fn window(&self) -> usize {
        let health = self.health.borrow();
        self.on_agreed_chain(&health).map(|(id, _)| self.limiter(id).window()).sum::<usize>().max(1)
    }

    /// Keeps one slot of each node from the backfill, however slow its requests are.
    pub fn reserve_slot_for_tip(&self) {
        self.limiters().for_each(Limiter::reserve_slot_for_tip);
    }

    /// A time limit for a few requests, lengthened by what the caps on the rate make them wait.
    pub fn paced_timeout(&self, time_limit: Duration) -> Duration {
        self.limiters().map(|limiter| limiter.paced_timeout(time_limit)).max().unwrap_or(time_limit)
    }

    /// Something has been heard of a new block, so the tip is worth asking for now.
    pub fn poll_tip_soon(&self) {
        self.tip_poll_requested.notify_one();
    }

    /// Polls the tip until `height` is safe to ask for.
    pub async fn wait_for(&self, height: Height) -> Result<(), Error> {
        let route = Route { blocks: Some(height..=height), ..Route::ANYWHERE };
        match self.choose(&route, None).await {
            Err(Interruption::Fatal(error)) => Err(error),
            _ => Ok(()),
        }
    }

    /// Waits until `height` is safe to ask for, without causing any request.
    pub async fn wait_passively_for(&self, height: Height) {
        self.wait_until(|all| self.highest_settled(all) >= Some(height)).await;
    }

    /// Returns once `condition` holds for the health of the nodes, which are in the pool's order.
    pub(super) async fn wait_until(&self, condition: impl Fn(&[Health]) -> bool) {
        let mut changes = self.health.subscribe();
        // It cannot fail, since `self` holds the sender.
        let _ = changes.wait_for(|all| condition(all)).await;
    }

    /// Sends `request` once, and notes what its outcome says of the node.
    pub(super) async fn attempt<T>(
        &self,
        id: NodeId,
        lane: Lane,
        request: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let node = &self.members[id.0].node;
        let began = Instant::now();
        let outcome = node.limiter().run(lane, request).await;
        if let Err(fault) = &outcome {
            let name = node.name();
            let elapsed_ms = began.elapsed().as_millis() as u64;
            tracing::debug!(
                node = name,
                elapsed_ms,
                "{name}: a request failed after {elapsed_ms} ms: {fault}"
            );
        }
        self.counts.lock().count(node.name(), outcome.as_ref().err());
        self.health.send_if_modified(|health| match &outcome {
            Ok(_) => health[id.0].succeeded(node.name()),
            Err(fault) => health[id.0].failed(node.name(), fault),
        });
        outcome
    }

    pub(super) fn limiter(&self, id: NodeId) -> &Limiter {
        self.members[id.0].node.limiter()
    }

    /// The nodes that have our chain id, and have not failed their check.
    pub(super) fn on_agreed_chain<'a>(
        &'a self,
        all: &'a [Health],
    ) -> impl Iterator<Item = (NodeId, &'a Health)> {
        let all = all.iter().enumerate().map(|(id, health)| (NodeId(id), health));
        all.filter(|(_, health)| self.is_on_agreed_chain(health))
    }

    pub(super) fn is_on_agreed_chain(&self, health: &Health) -> bool {
        let has_our_id =
            health.chain_id.is_some() && health.chain_id.as_ref() == self.chain_id.get();
        has_our_id && health.failed_check().is_none()
    }
}
