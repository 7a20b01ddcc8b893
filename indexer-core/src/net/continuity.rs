//! Whether a node still has the chain that was indexed.
//!
//! A local or test network that is reset may keep its chain id. So the hash of one indexed
//! block is kept as a *reference block*. A node must show that it has the same block at the start, and
//! after anything that a reset would look like. Until then it is asked for no block.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::health::Health;
use super::{Fault, Lane, NodeId, NodePool};
use crate::Error;
use crate::height::Height;

/// A node is asked this often before another hash, or the loss of the block, is believed.
const TRIES_FOR_HASH: usize = 3;
/// A node that is only a few blocks behind is not worth a warning.
const TOLERATED_TIME_BEHIND: Duration = Duration::from_secs(3);
/// How long the start, or a new stream, waits for the checks.
const CHECK_TIMEOUT: Duration = Duration::from_secs(5);

/// The reference block moves up at intervals that grow from the first to the longest.
const FIRST_RENEWAL: Duration = Duration::from_secs(1);
const LONGEST_RENEWAL: Duration = Duration::from_secs(60);
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(2);

/// A block and its hash, which tell apart two chains that have one id or none. A source that reads
/// no whole blocks gives the hash of its newest transaction in that block.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BlockRef {
    pub height: Height,
    pub hash: String,
}

/// How far the chain has been indexed.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Indexed {
    pub height: Option<Height>,
    pub reference_block: Option<BlockRef>,
}

impl Indexed {
    /// Takes from `other` what is newer, and returns whether anything was.
    pub fn extend(&mut self, other: Self) -> bool {
        let is_higher = other.height > self.height;
        let has_newer_reference_block =
            other.reference_block_height() > self.reference_block_height();
        if is_higher {
            self.height = other.height;
        }
        if has_newer_reference_block {
            self.reference_block = other.reference_block;
        }
        is_higher || has_newer_reference_block
    }

    fn reference_block_height(&self) -> Option<Height> {
        self.reference_block.as_ref().map(|reference_block| reference_block.height)
    }
}

/// How a node stands to the chain that was indexed.
#[derive(Default)]
pub(super) enum Check {
    #[default]
    Passed,
    Due,
    /// It lacks the block that would tell. That block stays the same, so that a node which only lags reaches it.
    Behind(Lag),
    Failed(Error),
}

/// A node that has yet to reach the block by which it will be checked.
#[derive(Clone)]
pub(super) struct Lag {
    target: Indexed,
    since: Instant,
    has_warned: bool,
    tip: Height,
    tip_changed_at: Instant,
    /// Whether it gets no new blocks, as an archive of old ones. A chain that was reset grows.
    pub has_stopped: bool,
}

impl Lag {
    fn new(target: Indexed, tip: Height) -> Self {
        let now = Instant::now();
        Self { target, since: now, has_warned: false, tip, tip_changed_at: now, has_stopped: false }
    }

    fn observe(&mut self, tip: Height) {
        if tip != self.tip {
            self.tip = tip;
            self.tip_changed_at = Instant::now();
        }
        self.has_stopped = self.tip_changed_at.elapsed() >= TOLERATED_TIME_BEHIND;
    }
}

impl NodePool {
    /// Takes what the database holds, and has each node checked against it.
    pub fn require_checks_against(&self, stored: Indexed) {
        let has_blocks = stored.height.is_some();
        self.record_indexed(stored);
        if has_blocks && self.needs_reference_block() {
            self.health.send_modify(|all| all.iter_mut().for_each(Health::require_check));
        }
    }

    /// Takes what a node that has passed its check has given.
    pub fn record_indexed(&self, mut more: Indexed) {
        if !self.needs_reference_block() {
            more.reference_block = None;
        }
        self.indexed.send_if_modified(|indexed| indexed.extend(more));
    }

    /// The newest reference block, on a chain whose nodes are checked against one.
    pub fn reference_block(&self) -> Option<BlockRef> {
        self.indexed.borrow().reference_block.clone()
    }

    /// Fails for each node that has another chain. One that cannot be checked yet is no failure.
    pub async fn check_all(&self) -> Result<(), Error> {
        let is_decided =
            |health: &Health| health.chain_id.is_none() || !matches!(health.check, Check::Due);
        let decided = self.wait_until(|all| all.iter().all(is_decided));
        let _ = timeout(self.paced_timeout(CHECK_TIMEOUT), decided).await;
        Error::all(self.health.borrow().iter().filter_map(Health::failed_check).cloned())
    }

    /// Waits until some node has passed its check. It fails once none is left that could.
    pub async fn wait_until_checked(&self) -> Result<(), Error> {
        let mut changes = self.health.subscribe();
        loop {
            if self.has_checked_node(&changes.borrow_and_update())? {
                return Ok(());
            }
            let _ = changes.changed().await;
        }
    }

    fn has_checked_node(&self, all: &[Health]) -> Result<bool, Error> {
        let is_unknown = all.iter().any(|health| health.chain_id.is_none());
        if !is_unknown && self.on_agreed_chain(all).next().is_none() {
            return Err(Self::all_on_other_chains(all));
        }
        Ok(self.on_agreed_chain(all).any(|(_, health)| health.is_checked()))
    }

    pub(super) fn all_on_other_chains(all: &[Health]) -> Error {
        let failed = all.iter().find_map(Health::failed_check).cloned();
        failed.unwrap_or_else(|| {
            Error::wrong_chain("the node now answers for another chain", "check `--rpc-url`")
        })
    }

    /// A stream that has just opened may be from a node that has been reset. This checks the node
    /// called `name`, or else all, and returns whether one has passed.
    pub async fn check_for_stream(&self, name: &str) -> bool {
        if !self.needs_reference_block() || self.indexed.borrow().height.is_none() {
            return true;
        }
        let is_named = |position: &usize| self.members[*position].node.name() == name;
        let mut positions: Vec<_> = (0..self.members.len()).filter(is_named).collect();
        if positions.is_empty() {
            positions.extend(0..self.members.len());
        }
        self.health.send_modify(|all| {
            for position in &positions {
                all[*position].require_check();
            }
        });
        let has_passed = |all: &[Health]| {
            self.on_agreed_chain(all)
                .any(|(id, health)| positions.contains(&id.0) && health.is_checked())
        };
        timeout(self.paced_timeout(CHECK_TIMEOUT), self.wait_until(has_passed)).await.is_ok()
    }

    /// Checks the node `id`, whose newest block is `tip`. If a request fails, the check stays due.
    pub(super) async fn check(&self, id: NodeId, tip: Height) -> Result<Check, Fault> {
        if !self.needs_reference_block() {
            return Ok(Check::Passed);
        }
        let name = self.members[id.0].node.name();
        let mut lag = match &self.health.borrow()[id.0].check {
            Check::Behind(lag) => lag.clone(),
            _ => Lag::new(self.indexed.borrow().clone(), tip),
        };
        lag.observe(tip);
        let needed =
            lag.target.reference_block_height().or(lag.target.height).unwrap_or(Height::GENESIS);
        if tip < needed {
            if !lag.has_warned && lag.since.elapsed() >= TOLERATED_TIME_BEHIND {
                tracing::warn!(
                    height = tip.to_i64(),
                    "{name} is at block {tip}: it is behind, or its chain has been reset; it is \
                     checked once it has block {needed}, which is indexed"
                );
                lag.has_warned = true;
            }
            return Ok(Check::Behind(lag));
        }
        match &lag.target.reference_block {
            Some(reference_block) => self.compare(id, reference_block).await,
            None => {
                if lag.has_warned {
                    tracing::warn!(
                        "the database has no block's hash yet, so {name} is taken to have its chain"
                    );
                }
                Ok(Check::Passed)
            }
        }
    }

    async fn compare(&self, id: NodeId, reference_block: &BlockRef) -> Result<Check, Fault> {
        let name = self.members[id.0].node.name();
        let BlockRef { height, hash } = reference_block;
        let mut other_hashes = Vec::new();
        for _ in 0..TRIES_FOR_HASH {
            match self.hash_of(id, *height).await? {
                Some(found) if found == *hash => return Ok(Check::Passed),
                found => other_hashes.extend(found),
            }
        }
        // A lone other hash, among replies that lack the block, may be one wrong reply.
        let [_, .., other] = &*other_hashes else {
            tracing::warn!(
                height = height.to_i64(),
                "{name} no longer keeps block {height}, so it cannot be shown to have the database's chain"
            );
            return Ok(Check::Passed);
        };
        Ok(Check::Failed(Error::wrong_chain(
            format!(
                "{name} has another chain than the database: its block {height} is {other}, not {hash}"
            ),
            "if the chain was reset, start again with an empty database: give another `--database-url` \
             or `--schema`, or delete this one; otherwise check `--rpc-url`",
        )))
    }

    /// `None` means that the node has pruned the block, or names no hash.
    async fn hash_of(&self, id: NodeId, height: Height) -> Result<Option<String>, Fault> {
        let request = self.members[id.0].node.block_hash(height);
        match self.attempt(id, Lane::Tip, request).await {
            Err(Fault::Pruned { .. }) => Ok(None),
            outcome => outcome,
        }
    }

    /// Keeps the reference block near the newest indexed block, where batches bring none.
    pub async fn renew_reference_block_regularly(&self) {
        let mut changes = self.indexed.subscribe();
        let mut interval = FIRST_RENEWAL;
        while self.needs_reference_block() {
            let _ =
                changes.wait_for(|indexed| indexed.height > indexed.reference_block_height()).await;
            self.renew_reference_block().await;
            sleep(self.paced_timeout(interval)).await;
            interval = (4 * interval).min(LONGEST_RENEWAL);
        }
    }

    /// Moves the reference block up to the newest indexed block, if a node gives its hash at once.
    pub async fn renew_reference_block(&self) {
        let indexed = self.indexed.borrow().clone();
        let is_newer = |height: &Height| Some(*height) > indexed.reference_block_height();
        let Some(height) = indexed.height.filter(is_newer).filter(|_| self.needs_reference_block())
        else {
            return;
        };
        let Some(id) = self.checked_node_with(height) else { return };
        let renewal = async {
            let hash = self.hash_of(id, height).await.ok()??;
            // A wrong hash that was stored would have every later start refused.
            if self.hash_of(id, height).await.ok()?? != hash {
                return None;
            }
            // The old reference block is asked for last, so that a reset at any earlier time shows.
            if let Some(old) = &indexed.reference_block
                && self.hash_of(id, old.height).await.ok()?.is_some_and(|found| found != old.hash)
            {
                self.health.send_modify(|all| all[id.0].require_check());
                return None;
            }
            Some(BlockRef { height, hash })
        };
        let reference_block =
            timeout(self.paced_timeout(RENEWAL_TIMEOUT), renewal).await.ok().flatten();
        self.record_indexed(Indexed { height: None, reference_block });
    }

    fn checked_node_with(&self, height: Height) -> Option<NodeId> {
        let all = self.health.borrow();
        let has_it = |(_, health): &(NodeId, &Health)| {
            health.is_checked() && (health.oldest..=health.tip.height()).contains(&height)
        };
        let eligible = self.on_agreed_chain(&all).filter(has_it);
        eligible.min_by_key(|(_, health)| health.outage.is_some()).map(|(id, _)| id)
    }

    fn needs_reference_block(&self) -> bool {
        self.chain_id.get().is_some_and(|chain_id| (self.rules().needs_reference_block)(chain_id))
    }
}
