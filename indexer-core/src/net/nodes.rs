//! The nodes of one chain, used as one: each request goes to a node that can answer it, and is
//! tried again for as long as a fault may pass.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::health::Health;
use super::traffic::{Counts, Traffic};
use super::{Fault, Indexed, Lane, Limiter, Node, Route};
use crate::Error;
use crate::retry::{Backoff, Streak, Throttle};

/// A request that is tied to a node moves to another after failing this often.
const TRIES_BEFORE_MOVING: u32 = 3;
/// A request is given up only after this many tries for each node, and after one of the times below.
const TRIES_PER_NODE: usize = 6;
/// Some nodes answer their own passing faults as they answer a bad request.
const PATIENCE_IF_REFUSED: Duration = Duration::from_secs(15);
const PATIENCE_IF_LACKING: Duration = Duration::from_secs(10);
/// The node had these blocks at the start, so the answer may be one replica's, or its archive may be down.
const PATIENCE_IF_PRUNED: Duration = Duration::from_secs(30);

const BRIEF_PATIENCE: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NodeId(pub(super) usize);

#[cfg(test)]
impl NodeId {
    pub const FIRST: Self = Self(0);
}

/// Why a request was given up.
#[derive(Debug)]
pub(crate) enum Interruption {
    /// The node that it was tied to cannot go on with it. Ask afresh.
    Untied,
    Fatal(Error),
}

pub(super) struct Member<N> {
    pub node: N,
    /// Fires when the node answers again after a silence, which may have swallowed requests.
    pub revived: Notify,
}

pub(crate) struct Nodes<N> {
    pub(super) members: Vec<Member<N>>,
    pub(super) health: watch::Sender<Vec<Health>>,
    /// Each task that waits for a higher tip holds a clone. Without any, tips are seldom asked for.
    pub(super) demand: Arc<()>,
    pub(super) chain_id: OnceLock<String>,
    /// Cuts short the wait before the next request for the tip.
    pub(super) news: Notify,
    pub(super) indexed: watch::Sender<Indexed>,
    counts: Mutex<Counts>,
    pruning_warnings: Mutex<Throttle>,
}

impl<N: Node> Nodes<N> {
    pub fn new(nodes: Vec<N>) -> Arc<Self> {
        let member = |node| Member { node, revived: Notify::new() };
        Arc::new(Self {
            health: watch::Sender::new(nodes.iter().map(|_| Health::default()).collect()),
            members: nodes.into_iter().map(member).collect(),
            demand: Arc::default(),
            chain_id: OnceLock::new(),
            news: Notify::new(),
            indexed: watch::Sender::default(),
            counts: Mutex::default(),
            pruning_warnings: Mutex::default(),
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &N> {
        self.members.iter().map(|member| &member.node)
    }

    /// The newest block that is safe to ask for.
    pub fn settled(&self) -> Option<u64> {
        self.highest_settled(&self.health.borrow())
    }

    /// The newest block that any node is believed to have.
    pub fn tip(&self) -> u64 {
        self.highest_tip(&self.health.borrow())
    }

    /// Returns once no node is believed to have the block `height` any longer.
    pub async fn tip_falls_below(&self, height: u64) {
        drop(self.health.subscribe().wait_for(|all| self.highest_tip(all) < height).await);
    }

    fn highest_settled(&self, all: &[Health]) -> Option<u64> {
        self.ours(all).filter_map(|(_, health)| health.tip.settled()).max()
    }

    fn highest_tip(&self, all: &[Health]) -> u64 {
        self.ours(all).map(|(_, health)| health.tip.height()).max().unwrap_or(0)
    }

    /// The oldest block that any node keeps.
    pub fn oldest(&self) -> u64 {
        self.ours(&self.health.borrow()).map(|(_, health)| health.oldest).min().unwrap_or(0)
    }

    /// Whether every node is known to have dropped `height`.
    pub fn has_pruned(&self, height: u64) -> bool {
        self.health.borrow().iter().all(|health| health.oldest > height)
    }

    pub fn traffic(&self) -> Traffic {
        let counts = self.counts.lock().clone();
        let all = self.health.borrow();
        let failing_for = all.iter().map(|health| Some(health.trouble.as_ref()?.since.elapsed()));
        let last_tips = self.ours(&all).filter_map(|(_, health)| health.tip.last_reply());
        Traffic {
            tip: self.highest_tip(&all),
            settled: self.highest_settled(&all),
            last_tip: last_tips.max().map(|(height, at)| (height, at.elapsed())),
            outcomes: counts.outcomes,
            last_fault: counts.last_fault.map(|(fault, at)| (fault, at.elapsed())),
            failing_for: failing_for.min().flatten(),
            has_checked_node: self.ours(&all).any(|(_, health)| health.is_checked()),
            since_listing: counts.listed_at.map(|at| at.elapsed()),
        }
    }

    /// A reader has got further in a list that it must finish before any checkpoint can move.
    #[cfg(feature = "solana")]
    pub fn note_listing(&self) {
        self.counts.lock().listed_at = Some(tokio::time::Instant::now());
    }

    /// How many requests the nodes take at once, for now.
    pub fn window(&self) -> usize {
        let health = self.health.borrow();
        self.ours(&health).map(|(id, _)| self.limiter(id).window()).sum::<usize>().max(1)
    }

    /// Keeps one slot of each node from the backfill, however slow its requests are.
    pub fn reserve_slot_for_tip(&self) {
        self.all().for_each(|node| node.limiter().reserve_slot_for_tip());
    }

    /// A time limit for a few requests, lengthened by what the caps on the rate make them wait.
    pub fn extend(&self, time_limit: Duration) -> Duration {
        self.all().map(|node| node.limiter().extend(time_limit)).max().unwrap_or(time_limit)
    }

    /// Something has been heard of a new block, so the tip is worth asking for now.
    pub fn hurry(&self) {
        self.news.notify_one();
    }

    /// Polls the tip until `height` is safe to ask for.
    pub async fn wait_for(&self, height: u64) -> Result<(), Error> {
        let route = Route { blocks: Some(height..=height), ..Route::ANYWHERE };
        match self.choose(&route, None).await {
            Err(Interruption::Fatal(error)) => Err(error),
            _ => Ok(()),
        }
    }

    /// Waits until `height` is safe to ask for, without causing any request.
    pub async fn notice(&self, height: u64) {
        let mut changes = self.health.subscribe();
        while self.settled() < Some(height) {
            let _ = changes.changed().await;
        }
    }

    /// Sends `request` until a node answers it. It gets the node, and the newest block safe to ask of it.
    pub async fn call<'a, T, F>(
        &'a self,
        route: &Route,
        request: impl Fn(&'a N, u64) -> F,
    ) -> Result<(T, NodeId), Interruption>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let mut backoff = Backoff::new();
        let mut failures = 0;
        let enough_tries = TRIES_PER_NODE * self.members.len();
        let mut refusals = Streak::new(enough_tries, PATIENCE_IF_REFUSED);
        let mut lacks = Streak::new(enough_tries, PATIENCE_IF_LACKING);
        let mut prunings = Streak::new(enough_tries, PATIENCE_IF_PRUNED);
        let mut failed = None;
        loop {
            let (id, settled) = self.choose(route, failed).await?;
            let member = &self.members[id.0];
            let fault = tokio::select! {
                outcome = self.attempt(id, route.lane, request(&member.node, settled)) => match outcome {
                    Ok(reply) => return Ok((reply, id)),
                    Err(fault) => fault,
                },
                () = member.revived.notified() => continue,
                () = self.outclassed(id, route), if self.members.len() > 1 => match route.tied_to {
                    Some(_) => return Err(Interruption::Untied),
                    None => continue,
                },
            };
            failures += 1;
            failed = Some(id);
            let is_refusal = matches!(fault, Fault::Refused(_) | Fault::TooLarge { .. });
            let is_better_elsewhere = failures >= TRIES_BEFORE_MOVING
                || matches!(fault, Fault::Pruned { .. } | Fault::TooSlow);
            let may_move = is_refusal || (is_better_elsewhere && self.members.len() > 1);
            if route.tied_to.is_some() && may_move {
                return Err(Interruption::Untied);
            }
            if !is_refusal {
                refusals.clear();
            }

            let name = member.node.name();
            let lasting_failure = match fault {
                Fault::Refused(reason) => {
                    refusals.add();
                    refusals.has_lasted().then(|| {
                        let help = "check the event's type, the node's URL and any `--header`";
                        Error::node(format!("{name} refuses the request: {reason}"), help)
                    })
                }
                Fault::TooLarge { .. } => {
                    refusals.add();
                    refusals.has_lasted().then(|| {
                        let help = "no block was skipped; that is the most that is read at once, so \
                                    try another node, or index the later blocks into another table";
                        Error::node(format!("{name}: {fault}"), help)
                    })
                }
                Fault::Lacking(reason) => {
                    lacks.add();
                    lacks.has_lasted().then(|| {
                        let help = format!("{}; no block was skipped", N::ARCHIVE_HELP);
                        Error::node(format!("{name}: {reason}"), help)
                    })
                }
                Fault::Pruned { oldest } => self.judge_pruning(route, oldest, &mut prunings),
                // The limiter does the waiting.
                Fault::Throttled { .. } => continue,
                _ => None,
            };
            if let Some(error) = lasting_failure {
                return Err(Interruption::Fatal(error));
            }
            backoff.wait().await;
        }
    }

    /// The error to give up with, once every node has claimed for long to have pruned what `route` needs.
    fn judge_pruning(&self, route: &Route, oldest: u64, prunings: &mut Streak) -> Option<Error> {
        let needed = *route.blocks.as_ref()?.start();
        let may_have_it = |health: &Health| match &health.chain_id {
            Some(_) => self.is_ours(health) && !health.seems_to_have_pruned(needed),
            None => true,
        };
        if self.health.borrow().iter().any(may_have_it) {
            return None;
        }
        prunings.add();
        let error = Self::pruned(needed, oldest);
        if prunings.has_lasted() {
            return Some(error);
        }
        if self.pruning_warnings.lock().allows() {
            tracing::warn!("{}; asking again, in case that passes", error.problem());
        }
        None
    }

    /// Like [`Self::call`], for a request that any node can answer and that is not worth a long wait.
    pub async fn ask_briefly<'a, T, F>(&'a self, request: impl Fn(&'a N) -> F) -> Option<T>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let call = self.call(&Route::ANYWHERE, |node, _| request(node));
        tokio::time::timeout(self.extend(BRIEF_PATIENCE), call)
            .await
            .ok()?
            .ok()
            .map(|(reply, _)| reply)
    }

    /// Like [`Self::call`], for a request that any node with the block `height` can answer.
    pub async fn ask_about<'a, T, F>(
        &'a self,
        height: u64,
        lane: Lane,
        request: impl Fn(&'a N) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let route = Route { lane, blocks: Some(height..=height), tied_to: None };
        loop {
            match self.call(&route, |node, _| request(node)).await {
                Ok((reply, _)) => return Ok(reply),
                Err(Interruption::Fatal(error)) => return Err(error),
                Err(Interruption::Untied) => {}
            }
        }
    }

    /// Sends `request` once, and notes what its outcome says of the node.
    pub(super) async fn attempt<T>(
        &self,
        id: NodeId,
        lane: Lane,
        request: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let node = &self.members[id.0].node;
        let outcome = node.limiter().run(lane, request).await;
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
    pub(super) fn ours<'a>(
        &'a self,
        all: &'a [Health],
    ) -> impl Iterator<Item = (NodeId, &'a Health)> {
        let all = all.iter().enumerate().map(|(id, health)| (NodeId(id), health));
        all.filter(|(_, health)| self.is_ours(health))
    }

    fn is_ours(&self, health: &Health) -> bool {
        let has_our_id =
            health.chain_id.is_some() && health.chain_id.as_ref() == self.chain_id.get();
        has_our_id && health.failed_check().is_none()
    }
}
