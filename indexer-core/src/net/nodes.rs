//! The nodes of one chain, used as one: each request goes to a node that can answer it, and is
//! tried again for as long as a fault may pass.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use super::health::Health;
use super::limiter::Limiter;
use super::traffic::{Counts, Traffic};
use super::{Backoff, Caps, Fault, Lane, Node, Route};
use crate::Error;

/// A request that is tied to a node moves to another after failing this often.
const TRIES_BEFORE_MOVING: u32 = 3;
/// A request is given up after this many refusals in a row for each node, which takes seconds.
const REFUSALS_PER_NODE: usize = 6;

const BRIEF_PATIENCE: Duration = Duration::from_secs(8);
/// What a node lacks is asked for over this long, and as often as what it refuses.
const PATIENCE_IF_LACKING: Duration = Duration::from_secs(10);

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
    pub limiter: Limiter,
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
    counts: Mutex<Counts>,
}

impl<N: Node> Nodes<N> {
    pub fn new(nodes: Vec<N>, caps: Caps) -> Arc<Self> {
        let member = |node| Member { node, limiter: Limiter::new(caps), revived: Notify::new() };
        Arc::new(Self {
            health: watch::Sender::new(nodes.iter().map(|_| Health::default()).collect()),
            members: nodes.into_iter().map(member).collect(),
            demand: Arc::default(),
            chain_id: OnceLock::new(),
            news: Notify::new(),
            counts: Mutex::default(),
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &N> {
        self.members.iter().map(|member| &member.node)
    }

    /// The newest block that is safe to ask for.
    pub fn settled(&self) -> Option<u64> {
        self.ours(&self.health.borrow()).filter_map(|(_, health)| health.settled).max()
    }

    /// The newest block that any node has named.
    pub fn tip(&self) -> u64 {
        self.ours(&self.health.borrow()).map(|(_, health)| health.tip).max().unwrap_or(0)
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
        let troubles = self
            .health
            .borrow()
            .iter()
            .map(|health| Some(health.trouble.as_ref()?.since.elapsed()))
            .min();
        self.counts.lock().read(self.tip(), troubles.flatten())
    }

    /// How many requests the nodes take at once, for now.
    pub fn window(&self) -> usize {
        let health = self.health.borrow();
        self.ours(&health).map(|(id, _)| self.members[id.0].limiter.window()).sum::<usize>().max(1)
    }

    /// Keeps one slot of each node from the backfill, however slow its requests are.
    pub fn reserve_slot_for_tip(&self) {
        self.members.iter().for_each(|member| member.limiter.reserve_slot_for_tip());
    }

    /// Something has been heard of a new block, so the tip is worth asking for now.
    pub fn hurry(&self) {
        self.news.notify_one();
    }

    /// Polls the tip until `height` is safe to ask for.
    pub async fn wait_for(&self, height: u64) -> Result<(), Error> {
        let route = Route { blocks: Some(height..=height), ..Route::ANYWHERE };
        match self.choose(&route).await {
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
        let (mut failures, mut refusals) = (0, 0);
        let mut lacks = Vec::new();
        loop {
            let (id, settled) = self.choose(route).await?;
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
            refusals = if matches!(fault, Fault::Refused(_)) { refusals + 1 } else { 0 };
            let may_move =
                refusals > 0 || (failures >= TRIES_BEFORE_MOVING && self.members.len() > 1);
            match fault {
                _ if route.tied_to.is_some() && may_move => return Err(Interruption::Untied),
                Fault::Refused(reason) if refusals >= REFUSALS_PER_NODE * self.members.len() => {
                    let problem = format!("{} refuses the request: {reason}", member.node.name());
                    let help = "check the event's type, the node's URL and any `--header`";
                    return Err(Interruption::Fatal(Error::new(problem, help)));
                }
                Fault::Lacking(reason) => {
                    lacks.push(Instant::now());
                    if lacks.len() >= REFUSALS_PER_NODE * self.members.len()
                        && lacks[0].elapsed() >= PATIENCE_IF_LACKING
                    {
                        let problem = format!("{}: {reason}", member.node.name());
                        let help = format!("{}; no block was skipped", N::ARCHIVE_HELP);
                        return Err(Interruption::Fatal(Error::new(problem, help)));
                    }
                    backoff.wait().await;
                }
                // The limiter does the waiting.
                Fault::Throttled { .. } => {}
                _ => backoff.wait().await,
            }
        }
    }

    /// Like [`Self::call`], for a request that any node can answer and that is not worth a long wait.
    pub async fn ask_briefly<'a, T, F>(&'a self, request: impl Fn(&'a N) -> F) -> Option<T>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let call = self.call(&Route::ANYWHERE, |node, _| request(node));
        tokio::time::timeout(BRIEF_PATIENCE, call).await.ok()?.ok().map(|(reply, _)| reply)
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
        let Member { node, limiter, .. } = &self.members[id.0];
        let outcome = limiter.run(lane, request).await;
        self.counts.lock().count(node.name(), outcome.as_ref().err());
        self.health.send_if_modified(|health| match &outcome {
            Ok(_) => health[id.0].succeeded(node.name()),
            Err(fault) => health[id.0].failed(node.name(), fault),
        });
        outcome
    }

    /// The nodes that are known to be on our chain.
    pub(super) fn ours<'a>(
        &'a self,
        all: &'a [Health],
    ) -> impl Iterator<Item = (NodeId, &'a Health)> {
        let all = all.iter().enumerate().map(|(id, health)| (NodeId(id), health));
        all.filter(|(_, health)| {
            health.chain_id.is_some() && health.chain_id.as_ref() == self.chain_id.get()
        })
    }
}
