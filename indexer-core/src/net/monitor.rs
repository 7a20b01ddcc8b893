//! A task for each node, which learns its chain and its history, and follows its tip.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::health::Health;
use super::{Backoff, Fault, Lane, Node, NodeId, Nodes};
use crate::Error;

/// At start-up, a URL is taken to be wrong once it has been unusable, or garbled, for this long.
const PATIENCE_IF_UNUSABLE: Duration = Duration::from_secs(5);
const PATIENCE_IF_GARBLED: Duration = Duration::from_secs(20);
/// How long the start waits for the other nodes once one has answered.
const WAIT_FOR_OTHERS: Duration = Duration::from_secs(3);

/// The tip is checked this often even if nobody waits for it, to notice a stream that lags.
const IDLE_POLL: Duration = Duration::from_secs(30);
/// Shorter than for other requests, so that the end of an outage is soon noticed.
const TIP_TIMEOUT: Duration = Duration::from_secs(2);
/// However much news there is, the tip is not asked for more often than this.
const HURRIED_POLL: Duration = Duration::from_millis(200);
/// A node that is failing is asked at least this often.
const FAILING_POLL: Duration = Duration::from_secs(1);

/// How often a node is asked again for its oldest block, if its first answer is too late for us.
const TRIES_FOR_OLDEST: usize = 5;

/// Twenty times the fastest known network. A block this far below the tip is surely old enough.
const BLOCKS_PER_SECOND_OF_LAG: f64 = 100.0;

impl<N: Node> Nodes<N> {
    /// Starts the monitors in `tasks`, and returns the chain's id once the nodes have answered.
    ///
    /// A block counts as settled `lag` after a node named it, when its replicas should have it too.
    pub async fn connect(
        self: &Arc<Self>,
        tasks: &mut JoinSet<()>,
        poll_interval: Duration,
        lag: Duration,
    ) -> Result<String, Error> {
        for id in (0..self.members.len()).map(NodeId) {
            tasks.spawn(Monitor { nodes: Arc::clone(self), id, poll_interval, lag }.run());
        }

        let mut changes = self.health.subscribe();
        let is_known = |health: &Health| health.chain_id.is_some();
        let is_hopeless = |health: &Health| {
            health.trouble.as_ref().is_some_and(|trouble| match trouble.fault {
                Fault::Unusable(_) | Fault::Refused(_) | Fault::TimedOut => {
                    trouble.since.elapsed() >= PATIENCE_IF_UNUSABLE
                }
                Fault::Garbled(_) => trouble.since.elapsed() >= PATIENCE_IF_GARBLED,
                _ => false,
            })
        };
        drop(changes.wait_for(|all| all.iter().any(is_known) || all.iter().all(is_hopeless)).await);
        let is_decided = |health: &Health| {
            is_known(health) || health.trouble.as_ref().is_some_and(|t| t.failures > 2)
        };
        drop(timeout(WAIT_FOR_OTHERS, changes.wait_for(|all| all.iter().all(is_decided))).await);
        self.agree_on_chain()
    }

    /// Asks again each node that has said that it lacks the block `needed`, and keeps its best answer.
    /// One URL may stand before both an archive and a replica that prunes.
    pub async fn confirm_oldest(&self, needed: u64) {
        for (position, member) in self.members.iter().enumerate() {
            for _ in 0..TRIES_FOR_OLDEST {
                let (oldest, tip) = {
                    let health = &self.health.borrow()[position];
                    (health.oldest, health.tip)
                };
                if oldest <= needed {
                    break;
                }
                let request = self.attempt(NodeId(position), Lane::Tip, member.node.oldest(tip));
                match timeout(self.extend(TIP_TIMEOUT), request).await {
                    Ok(Ok(lower)) if lower < oldest => {
                        self.health.send_modify(|all| all[position].oldest = lower);
                    }
                    Ok(_) => {}
                    Err(_) => break,
                }
            }
        }
    }

    fn agree_on_chain(&self) -> Result<String, Error> {
        let health = self.health.borrow();
        let nodes = || self.members.iter().map(|member| member.node.name()).zip(health.iter());
        let mut known =
            nodes().filter_map(|(name, health)| Some((name, health.chain_id.as_ref()?)));
        let Some((name, chain_id)) = known.next() else {
            let faults = nodes().filter_map(|(name, health)| {
                Some(format!("no node answers at {name}: {}", health.trouble.as_ref()?.fault))
            });
            return Err(Error::new(
                faults.collect::<Vec<_>>().join("\n"),
                "check `--rpc-url` or the other source, any `--header`, and that the node is running",
            ));
        };
        if let Some((other, other_id)) = known.find(|(_, other_id)| *other_id != chain_id) {
            return Err(Error::new(
                format!("{name} is on chain {chain_id}, but {other} is on chain {other_id}"),
                "give `--rpc-url` only for nodes of one network",
            ));
        }
        Ok(self.chain_id.get_or_init(|| chain_id.clone()).clone())
    }
}

struct Monitor<N> {
    nodes: Arc<Nodes<N>>,
    id: NodeId,
    poll_interval: Duration,
    lag: Duration,
}

impl<N: Node> Monitor<N> {
    async fn run(self) {
        loop {
            self.identify().await;
            self.follow_tip().await;
            let chain_id = self.read(|health| health.chain_id.clone()).unwrap_or_default();
            tracing::error!(
                "{} is on chain {chain_id}, not ours, and is not used",
                self.node().name()
            );
            sleep(IDLE_POLL).await;
        }
    }

    async fn identify(&self) {
        let (chain_id, tip) = tokio::join!(
            self.insist(|_| self.node().chain_id()),
            self.insist(|_| self.node().tip())
        );
        // Either end of the chain may be what a replica cannot serve, so both get their turn.
        let oldest =
            self.insist(|tries| self.node().oldest(if tries % 2 == 0 { tip } else { 0 })).await;
        self.update(|health| {
            (health.chain_id, health.oldest, health.tip, health.settled) =
                (Some(chain_id), oldest, 0, None);
            self.observe(health, tip, true);
        });
    }

    /// Returns if the node turns out to be on another chain.
    async fn follow_tip(&self) {
        let mut observed_at = Instant::now();
        loop {
            let is_failing = self.read(|health| health.trouble.is_some());
            let longest = if is_failing { FAILING_POLL } else { Duration::MAX };
            let hurried = async { tokio::join!(sleep(HURRIED_POLL), self.nodes.news.notified()) };
            drop(timeout(self.poll_interval.min(longest), hurried).await);
            let is_wanted = timeout(IDLE_POLL, self.wanted()).await.is_ok();
            let ours = self.nodes.chain_id.get();
            if ours.is_some() && self.read(|health| health.chain_id.as_ref() != ours) {
                return;
            }
            if let Ok(tip) =
                self.ask_for_tip(if is_wanted { Lane::Tip } else { Lane::Backfill }).await
            {
                let is_first_in_a_while = observed_at.elapsed() > IDLE_POLL / 3;
                self.update(|health| self.observe(health, tip, is_first_in_a_while));
                observed_at = Instant::now();
            }
        }
    }

    /// A request that goes unanswered may have been swallowed by an outage that is over, or the
    /// node may be slow. So it is left to run, and short-lived ones are sent beside it.
    async fn ask_for_tip(&self, lane: Lane) -> Result<u64, Fault> {
        let time_limit = self.node().limiter().extend(TIP_TIMEOUT);
        let again = async {
            sleep(time_limit).await;
            loop {
                let request = async {
                    timeout(time_limit, self.node().tip()).await.unwrap_or(Err(Fault::TimedOut))
                };
                match self.nodes.attempt(self.id, Lane::Tip, request).await {
                    Err(Fault::TimedOut) => {}
                    outcome => {
                        return outcome
                            .inspect(|_| self.nodes.members[self.id.0].revived.notify_waiters());
                    }
                }
            }
        };
        tokio::select! {
            outcome = self.nodes.attempt(self.id, lane, self.node().tip()) => outcome,
            outcome = again => outcome,
        }
    }

    /// Returns once someone waits for a higher tip, or the node is failing.
    async fn wanted(&self) {
        let is_wanted = |all: &Vec<Health>| {
            Arc::strong_count(&self.nodes.demand) > 1 || all[self.id.0].trouble.is_some()
        };
        drop(self.nodes.health.subscribe().wait_for(is_wanted).await);
    }

    fn observe(&self, health: &mut Health, tip: u64, is_first_in_a_while: bool) {
        health.tip = health.tip.max(tip);
        if is_first_in_a_while || self.lag.is_zero() {
            let margin = (self.lag.as_secs_f64() * BLOCKS_PER_SECOND_OF_LAG) as u64;
            health.settled = health.settled.max(tip.checked_sub(margin));
        }
        if health.settled < Some(tip) {
            let (nodes, id, lag) = (Arc::downgrade(&self.nodes), self.id, self.lag);
            tokio::spawn(async move {
                sleep(lag).await;
                if let Some(nodes) = nodes.upgrade() {
                    nodes
                        .health
                        .send_modify(|all| all[id.0].settled = all[id.0].settled.max(Some(tip)));
                }
            });
        }
    }

    async fn insist<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        request: impl Fn(u64) -> F,
    ) -> T {
        let (mut backoff, mut tries) = (Backoff::new(), 0);
        loop {
            if let Ok(reply) = self.nodes.attempt(self.id, Lane::Backfill, request(tries)).await {
                return reply;
            }
            tries += 1;
            backoff.wait().await;
        }
    }

    fn node(&self) -> &N {
        &self.nodes.members[self.id.0].node
    }

    fn read<T>(&self, read: impl FnOnce(&Health) -> T) -> T {
        read(&self.nodes.health.borrow()[self.id.0])
    }

    fn update(&self, update: impl FnOnce(&mut Health)) {
        self.nodes.health.send_modify(|all| update(&mut all[self.id.0]));
    }
}
