//! A task for each node, which learns its chain and its history, and follows its tip.
//!
//! It polls the tip regularly only while a task waits for a higher one, or while the node is failing
//! or has yet to pass its check. It runs until the caller of [`NodePool::connect`] drops its tasks.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::continuity::Check;
use super::health::Health;
use super::tip::Tip;
use super::{Fault, Lane, Node, NodeId, NodePool, UNKNOWN_CHAIN};
use crate::Error;
use crate::height::Height;
use crate::retry::Backoff;
use crate::tasks::TaskGroup;

/// At start-up, a URL is taken to be wrong once it has been unusable, or garbled, for this long.
const RETRY_TIME_IF_UNUSABLE: Duration = Duration::from_secs(5);
const RETRY_TIME_IF_GARBLED: Duration = Duration::from_secs(20);
/// How long the start waits for the other nodes once one has answered.
const WAIT_FOR_OTHERS: Duration = Duration::from_secs(3);

/// The tip is checked this often even if nobody waits for it, to notice a stream that lags.
const IDLE_POLL: Duration = Duration::from_secs(30);
/// Shorter than for other requests, so that the end of an outage is soon noticed.
const TIP_TIMEOUT: Duration = Duration::from_secs(2);
/// However many notifications arrive, the tip is not asked for more often than this.
const SHORTEST_POLL: Duration = Duration::from_millis(200);
/// A node that is failing is asked at least this often.
const FAILING_POLL: Duration = Duration::from_secs(1);

/// How often a node is asked again for its oldest block, if its first answer is too late for us.
const TRIES_FOR_OLDEST: usize = 5;

/// A chain that was not watched for this long may have been reset, and have grown again.
const TIME_FOR_RESET: Duration = Duration::from_secs(10);

/// Two tips that are further apart than this cannot both be taken on trust.
const MAX_PLAUSIBLE_RISE: u64 = 1_000;
/// Enough for two right replies in a row, wherever one wrong reply comes.
const MAX_FIRST_TIPS: usize = 4;

impl NodePool {
    /// Starts the monitors in `tasks`, and returns the chain's id once the nodes have answered.
    ///
    /// A block counts as settled `lag` after a node named it, when its servers should have it too.
    pub async fn connect(
        self: &Arc<Self>,
        tasks: &TaskGroup,
        poll_interval: Duration,
        lag: Duration,
    ) -> Result<String, Error> {
        for id in (0..self.members.len()).map(NodeId) {
            tasks.spawn(Monitor { nodes: Arc::clone(self), id, poll_interval, lag }.run());
        }

        let is_known = |health: &Health| health.chain_id.is_some();
        let seems_wrong_url = |health: &Health| {
            health.outage.as_ref().is_some_and(|outage| match outage.fault {
                Fault::Unusable(_) | Fault::Refused(_) | Fault::TimedOut | Fault::TooSlow => {
                    outage.since.elapsed() >= RETRY_TIME_IF_UNUSABLE
                }
                Fault::Garbled(_) | Fault::TooLarge { .. } => {
                    outage.since.elapsed() >= RETRY_TIME_IF_GARBLED
                }
                _ => false,
            })
        };
        self.wait_until(|all| all.iter().any(is_known) || all.iter().all(seems_wrong_url)).await;
        let is_decided = |health: &Health| {
            is_known(health) || health.outage.as_ref().is_some_and(|t| t.failures > 2)
        };
        let _ = timeout(WAIT_FOR_OTHERS, self.wait_until(|all| all.iter().all(is_decided))).await;
        self.agree_on_chain()
    }

    /// Asks again each node that has said that it lacks the block `needed`, and keeps its best answer.
    /// One URL may stand before both an archive and a server that prunes.
    pub async fn confirm_oldest(&self, needed: Height) {
        for (position, member) in self.members.iter().enumerate() {
            for _ in 0..TRIES_FOR_OLDEST {
                let oldest = self.health.borrow()[position].oldest;
                let tip = self.health.borrow()[position].tip.height();
                if oldest <= needed.min(tip) {
                    break;
                }
                let request = self.attempt(NodeId(position), Lane::Tip, member.node.oldest(tip));
                match timeout(self.paced_timeout(TIP_TIMEOUT), request).await {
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
                Some(format!("no node answers at {name}: {}", health.outage.as_ref()?.fault))
            });
            return Err(Error::node(
                faults.collect::<Vec<_>>().join("\n"),
                "check `--rpc-url` or the other source, any `--header`, and that the node is running",
            ));
        };
        if let Some((other, other_id)) = known.find(|(_, other_id)| *other_id != chain_id) {
            return Err(Error::wrong_chain(
                format!("{name} is on chain {chain_id}, but {other} is on chain {other_id}"),
                "give `--rpc-url` only for nodes of one network",
            ));
        }
        Ok(self.chain_id.get_or_init(|| chain_id.clone()).clone())
    }
}

struct Monitor {
    nodes: Arc<NodePool>,
    id: NodeId,
    poll_interval: Duration,
    lag: Duration,
}

impl Monitor {
    async fn run(self) {
        tokio::join!(self.follow(), self.settle_regularly());
    }

    async fn follow(&self) {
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
        let (chain_id, tip) =
            tokio::join!(self.ask_until_answered(|_| self.node().chain_id()), self.first_tip());
        // Either end of the chain may be what a server cannot serve, so the tries alternate.
        let probe =
            |tries: u64| if tries.is_multiple_of(2) { tip.height() } else { Height::GENESIS };
        let ask_for_oldest = || self.ask_until_answered(|tries| self.node().oldest(probe(tries)));
        let mut oldest = ask_for_oldest().await;
        // A node that joins later does not go through `confirm_oldest`, nor through the start's check.
        let joins_later = self.nodes.chain_id.get().is_some();
        if joins_later && oldest > Height::GENESIS {
            oldest = oldest.min(ask_for_oldest().await);
        }
        self.update(|health| {
            health.chain_id = Some(chain_id);
            health.oldest = oldest;
            health.tip = tip;
            if joins_later {
                health.check = Check::Due;
            }
        });
    }

    /// Asks until two replies in a row are close, since `latest` as a first or last block rests on this tip.
    async fn first_tip(&self) -> Tip {
        let trusted_rise =
            if self.nodes.rules().refuses_blocks_past_tip { MAX_PLAUSIBLE_RISE } else { 0 };
        let mut tip = Tip::new(self.lag, trusted_rise);
        let mut previous = None;
        for _ in 0..MAX_FIRST_TIPS {
            let named = self.ask_until_answered(|_| self.node().tip()).await;
            tip.observe(named, Instant::now());
            if previous.is_some_and(|before: Height| before.distance(named) <= MAX_PLAUSIBLE_RISE) {
                break;
            }
            previous = Some(named);
        }
        tip
    }

    /// Returns if the node turns out to be on another chain.
    async fn follow_tip(&self) {
        let mut is_confirming = false;
        loop {
            // The reply that confirms one rise may bring the next, which then waits for a regular poll.
            is_confirming = !is_confirming && self.read(|health| health.tip.has_unconfirmed_rise());
            let lane = self.wait_for_next_poll(is_confirming).await;

            let checks_required = self.read(|health| health.checks_required);
            let is_checking = !self.read(Health::is_checked);
            if self.read(|health| matches!(health.check, Check::Due))
                && self.refresh_chain_id().await.is_err()
            {
                continue;
            }
            let agreed = self.nodes.chain_id.get();
            if agreed.is_some() && self.read(|health| health.chain_id.as_ref() != agreed) {
                return;
            }

            let indexed = self.nodes.indexed.borrow().height;
            let Ok(tip) = self.ask_in_time(|| self.node().tip(), lane).await else { continue };
            self.update(|health| {
                let last_reply = health.tip.last_reply();
                let has_gone_back =
                    last_reply.is_some_and(|(before, _)| tip < before && Some(tip) < indexed);
                let was_unwatched = last_reply.is_some_and(|(_, at)| at.elapsed() > TIME_FOR_RESET);
                if !is_checking && (has_gone_back || (was_unwatched && lane == Lane::Tip)) {
                    health.require_check();
                }
                health.tip.observe(tip, Instant::now());
            });
            if is_checking && let Ok(check) = self.nodes.check(self.id, tip).await {
                self.record_check(check, checks_required);
            }
        }
    }

    /// Returns the lane of the next request for the tip, once that is due.
    async fn wait_for_next_poll(&self, is_confirming: bool) -> Lane {
        if self.read(|health| health.failed_check().is_some()) {
            sleep(IDLE_POLL).await;
            return Lane::Backfill;
        }
        let regular = async {
            let needs_watching =
                self.read(|health| health.outage.is_some() || !health.is_checked());
            let interval = if needs_watching {
                self.poll_interval.min(FAILING_POLL)
            } else if is_confirming {
                self.poll_interval.min(self.lag)
            } else {
                self.poll_interval
            };
            let after_news = async {
                tokio::join!(sleep(SHORTEST_POLL), self.nodes.tip_poll_requested.notified())
            };
            let _ = timeout(interval, after_news).await;
            let is_wanted = timeout(IDLE_POLL, self.wait_until_tip_is_wanted()).await.is_ok();
            if is_wanted { Lane::Tip } else { Lane::Backfill }
        };
        let is_check_due = |health: &Health| matches!(health.check, Check::Due);
        // A check that has just failed for want of a reply waits like any other request.
        let is_failing = self.read(|health| health.outage.is_some() && is_check_due(health));
        let mut changes = self.nodes.health.subscribe();
        tokio::select! {
            lane = regular => lane,
            _ = changes.wait_for(|all| is_check_due(&all[self.id.0])), if !is_failing => Lane::Tip,
        }
    }

    /// Another id than before takes two replies. One that is unknown, then or now, shows no change.
    async fn refresh_chain_id(&self) -> Result<(), Fault> {
        let known = self.read(|health| health.chain_id.clone());
        let mut named = None;
        for _ in 0..2 {
            named = Some(self.ask_in_time(|| self.node().chain_id(), Lane::Tip).await?);
            let is_unknown = [&named, &known].iter().any(|id| id.as_deref() == Some(UNKNOWN_CHAIN));
            if named == known || is_unknown {
                return Ok(());
            }
        }
        self.update(|health| health.chain_id = named);
        Ok(())
    }

    /// Records the outcome of a check that began when `checks_required` was as given.
    fn record_check(&self, check: Check, checks_required: u64) {
        if let Check::Failed(error) = &check
            && self.nodes.members.len() > 1
        {
            tracing::error!("{}; that node is not used", error.problem());
        }
        self.update(|health| {
            let is_outdated = health.checks_required != checks_required;
            health.check = match check {
                Check::Passed if is_outdated => Check::Due,
                check => check,
            };
        });
    }

    /// Counts each confirmed block as settled once the servers have had their time.
    async fn settle_regularly(&self) {
        let mut changes = self.nodes.health.subscribe();
        loop {
            let due = changes.borrow_and_update()[self.id.0].tip.next_settlement();
            match due {
                Some(due) => {
                    sleep_until(due).await;
                    self.update(|health| health.tip.settle(Instant::now()));
                }
                None => {
                    // It cannot fail, since the pool holds the sender.
                    let _ = changes.changed().await;
                }
            }
        }
    }

    /// A request that goes unanswered may have been lost in an outage that is over, or the
    /// node may be slow. So it is left to run, and short-lived ones are sent beside it.
    async fn ask_in_time<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        ask: impl Fn() -> F,
        lane: Lane,
    ) -> Result<T, Fault> {
        let time_limit = self.node().limiter().paced_timeout(TIP_TIMEOUT);
        let again = async {
            sleep(time_limit).await;
            loop {
                let request =
                    async { timeout(time_limit, ask()).await.unwrap_or(Err(Fault::TimedOut)) };
                match self.nodes.attempt(self.id, Lane::Tip, request).await {
                    Err(Fault::TimedOut) => {}
                    Err(fault) => return Err(fault),
                    Ok(reply) => {
                        self.nodes.members[self.id.0].answers_again.notify_waiters();
                        return Ok(reply);
                    }
                }
            }
        };
        tokio::select! {
            outcome = self.nodes.attempt(self.id, lane, ask()) => outcome,
            outcome = again => outcome,
        }
    }

    /// Returns once someone waits for a higher tip, or the node is failing or has yet to pass its check.
    async fn wait_until_tip_is_wanted(&self) {
        let is_wanted = |all: &[Health]| {
            let health = &all[self.id.0];
            let has_waiters = self.nodes.tip_waiters.get() > 0;
            has_waiters || health.outage.is_some() || !health.is_checked()
        };
        self.nodes.wait_until(is_wanted).await;
    }

    /// Sends `request` until it is answered. It gets the number of earlier tries.
    async fn ask_until_answered<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        request: impl Fn(u64) -> F,
    ) -> T {
        let mut backoff = Backoff::new();
        let mut tries = 0;
        loop {
            if let Ok(reply) = self.nodes.attempt(self.id, Lane::Backfill, request(tries)).await {
                return reply;
            }
            tries += 1;
            backoff.wait().await;
        }
    }

    fn node(&self) -> &dyn Node {
        &*self.nodes.members[self.id.0].node
    }

    fn read<T>(&self, read: impl FnOnce(&Health) -> T) -> T {
        read(&self.nodes.health.borrow()[self.id.0])
    }

    fn update(&self, update: impl FnOnce(&mut Health)) {
        self.nodes.health.send_modify(|all| update(&mut all[self.id.0]));
    }
}
