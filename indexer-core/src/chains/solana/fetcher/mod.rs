//! One transaction from the nodes, and the judgement of whose fault it is if that fails.
//!
//! A transaction is given up only for failures during which the node served others. So an outage
//! is waited out, however it shows. While a node's archive is down it still serves new transactions,
//! and says that it has no old ones. So against that answer, only others of the same age count.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::filter::TransactionFilter;
use super::rpc::{EXTRA_TRIES, Rpc};
use super::served::{Example, Served};
use super::transaction::{self, Programs, Transaction};
use crate::Error;
use crate::height::Height;
use crate::net::{Fault, Lane, Malformed, Nodes, OptionalRoute};
use crate::source::shared::{Fetch, Key, Shared};

/// A transaction is given up after this many counted failures, which take about eight seconds.
const MAX_FAILURES: u32 = 10;
/// The first few failures count at once. They are too common to be worth a request that tests the node.
const FAILURES_WITHOUT_TEST: u32 = 3;
/// Until some transaction has been served, at most one is given up in this time.
const UNPROVEN_GIVE_UP_INTERVAL: Duration = Duration::from_secs(10);
/// How long a transaction may be absent, with no other of its age served, before that is believed.
const LONGEST_ARCHIVE_OUTAGE: Duration = Duration::from_secs(600);

/// A transaction that has been asked for, as the collectors share it.
pub(crate) struct Fetched {
    pub(super) outcome: FetchOutcome,
    /// The collectors that are going to ask for it.
    concerned: Vec<usize>,
}

pub(super) enum FetchOutcome {
    Served(ParsedTransaction),
    /// With its last failure.
    GivenUp(Fault),
}

pub(super) struct ParsedTransaction {
    pub json: Box<RawValue>,
    pub transaction: Transaction,
}

impl FetchOutcome {
    fn transaction(&self) -> Option<&Transaction> {
        match self {
            Self::Served(parsed) => Some(&parsed.transaction),
            Self::GivenUp(_) => None,
        }
    }

    /// Nothing is known of a transaction that was given up, so any collector may have listed it.
    fn concerns(&self, filter: &TransactionFilter) -> bool {
        self.transaction().is_none_or(|transaction| {
            transaction.programs.contains(&filter.program)
                && filter.needs(!transaction.outcome.success)
        })
    }
}

impl Shared for Fetched {
    fn concerns(&self, collector: usize) -> bool {
        self.concerned.contains(&collector)
    }

    fn size(&self) -> usize {
        match &self.outcome {
            FetchOutcome::Served(parsed) => parsed.json.get().len(),
            FetchOutcome::GivenUp(_) => 0,
        }
    }
}

pub(crate) struct Fetcher<R> {
    nodes: Arc<Nodes<R>>,
    filters: Arc<[TransactionFilter]>,
    /// How many transactions to ask for in one request.
    batch_size: usize,
    batches: OptionalRoute,
    served: Mutex<Served>,
    /// When a transaction was last given up although none had been served, or else the start.
    last_unproven_give_up: Mutex<Instant>,
}

/// Why one request gave no transaction.
enum Miss {
    /// The node answered that it does not have it.
    Absent,
    Failed(Fault),
}

impl From<Miss> for Fault {
    fn from(miss: Miss) -> Self {
        match miss {
            Miss::Absent => Self::Busy("it has no result for getTransaction".to_owned()),
            Miss::Failed(fault) => fault,
        }
    }
}

/// The failures of one transaction.
#[derive(Clone, Copy)]
struct Failures {
    /// How many are blamed on the transaction, and not on the node.
    counted: u32,
    /// How many transactions had been served at the last failure.
    served_before: u64,
    first_asked: Instant,
}

impl<R: Rpc> Fetcher<R> {
    pub(super) fn new(
        nodes: Arc<Nodes<R>>,
        filters: Arc<[TransactionFilter]>,
        batch_size: usize,
    ) -> Self {
        Self {
            nodes,
            filters,
            batch_size,
            batches: OptionalRoute::new("batches"),
            served: Mutex::default(),
            last_unproven_give_up: Mutex::new(Instant::now()),
        }
    }

    /// One try. After a fault, the caller tries again.
    async fn try_once(
        &self,
        node: &R,
        signature: &Arc<str>,
        slot: Height,
        failures: &Mutex<Failures>,
    ) -> Result<FetchOutcome, Fault> {
        let miss = match self.ask(node, signature, slot).await {
            Ok(parsed) => return Ok(FetchOutcome::Served(parsed)),
            Err(Miss::Failed(
                fault @ (Fault::Throttled { .. } | Fault::Pruned { .. } | Fault::Refused(_)),
            )) => return Err(fault),
            Err(miss) => miss,
        };
        let gives_up = self.count_failure(node, failures, slot, &miss).await;
        if !gives_up {
            return Err(miss.into());
        }
        // A node does not know a transaction that it has pruned since it listed it.
        match node.oldest(slot).await {
            Ok(oldest) if oldest > slot => Err(Fault::Pruned { oldest }),
            _ => Ok(FetchOutcome::GivenUp(miss.into())),
        }
    }

    async fn ask(
        &self,
        node: &R,
        signature: &Arc<str>,
        slot: Height,
    ) -> Result<ParsedTransaction, Miss> {
        let json = node.transaction(signature, slot).await.map_err(Miss::Failed)?;
        let parsed = self.parse(json.ok_or(Miss::Absent)?, signature, slot);
        parsed.map_err(|error| Miss::Failed(Fault::Busy(node.quote(error.reason()))))
    }

    fn parse(
        &self,
        json: Box<RawValue>,
        signature: &Arc<str>,
        slot: Height,
    ) -> Result<ParsedTransaction, Malformed> {
        let programs = TransactionFilter::programs(&self.filters);
        let transaction = transaction::parse(&json, signature, &programs)?;
        self.served.lock().add(Arc::clone(signature), slot);
        Ok(ParsedTransaction { json, transaction })
    }

    fn shared(&self, outcome: FetchOutcome) -> Fetched {
        let collectors = 0..self.filters.len();
        let concerned =
            collectors.filter(|collector| outcome.concerns(&self.filters[*collector])).collect();
        Fetched { outcome, concerned }
    }

    /// The transaction as a batch has brought it, if that is whole. Otherwise it is asked for alone.
    async fn take_or_fetch(
        &self,
        (slot, signature): &Key<Self>,
        from_batch: Option<Box<RawValue>>,
        lane: Lane,
    ) -> Result<Fetched, Error> {
        let parsed = from_batch.and_then(|json| self.parse(json, signature, *slot).ok());
        match parsed.filter(|parsed| !parsed.transaction.lacks_inner) {
            Some(parsed) => Ok(self.shared(FetchOutcome::Served(parsed))),
            None => Box::pin(self.fetch(*slot, Arc::clone(signature), lane)).await,
        }
    }

    /// Counts `miss` if it is the transaction's fault, and returns whether to give up.
    async fn count_failure(
        &self,
        node: &R,
        failures: &Mutex<Failures>,
        slot: Height,
        miss: &Miss,
    ) -> bool {
        let earlier = *failures.lock();
        failures.lock().served_before = self.served.lock().count();
        let counts = earlier.counted < FAILURES_WITHOUT_TEST
            || self.is_node_working(node, earlier, slot, miss).await;
        if !counts {
            return false;
        }
        let mut failures = failures.lock();
        failures.counted += 1;
        if failures.counted < MAX_FAILURES {
            return false;
        }
        if self.served.lock().count() > 0 {
            return true;
        }
        // Nothing shows that the node can serve any transaction, so they are given up only slowly.
        let mut last_give_up = self.last_unproven_give_up.lock();
        if last_give_up.elapsed() < UNPROVEN_GIVE_UP_INTERVAL {
            failures.counted = FAILURES_WITHOUT_TEST;
            return false;
        }
        *last_give_up = Instant::now();
        true
    }

    /// Whether the node is seen to work, so that `miss` can be blamed on the transaction.
    async fn is_node_working(
        &self,
        node: &R,
        earlier: Failures,
        slot: Height,
        miss: &Miss,
    ) -> bool {
        let is_down = matches!(miss, Miss::Failed(Fault::Down(_)));
        let may_be_archive_outage = match miss {
            Miss::Absent => earlier.first_asked.elapsed() < LONGEST_ARCHIVE_OUTAGE,
            Miss::Failed(_) => is_down,
        };
        let Some(latest) = self.served.lock().latest() else {
            let is_silent = matches!(miss, Miss::Failed(Fault::TimedOut));
            return !is_down && !is_silent && node.tip().await.is_ok();
        };
        let example = if may_be_archive_outage {
            self.served.lock().latest_about(slot)
        } else {
            Some(latest)
        };
        let Some(example) = example else { return false };
        let was_served_since = example.count > earlier.served_before;
        (was_served_since && !is_down) || serves_again(node, &example).await
    }
}

async fn serves_again(node: &impl Rpc, example: &Example) -> bool {
    match node.transaction(&example.signature, example.slot).await {
        Ok(Some(json)) => {
            transaction::parse(&json, &example.signature, &Programs::default()).is_ok()
        }
        Ok(None) | Err(_) => false,
    }
}

impl<R: Rpc> Fetch for Fetcher<R> {
    type Block = Fetched;
    type Part = Arc<str>;

    async fn fetch(&self, slot: Height, signature: Arc<str>, lane: Lane) -> Result<Fetched, Error> {
        let failures =
            Mutex::new(Failures { counted: 0, served_before: 0, first_asked: Instant::now() });
        let ask = || {
            self.nodes
                .ask_about(slot, lane, |node| self.try_once(node, &signature, slot, &failures))
        };
        let mut outcome = ask().await?;
        // Another server may have the inner instructions that this one left out.
        for _ in 0..EXTRA_TRIES {
            if !outcome.transaction().is_some_and(|transaction| transaction.lacks_inner) {
                break;
            }
            if let served @ FetchOutcome::Served(_) = ask().await? {
                outcome = served;
            }
        }
        Ok(self.shared(outcome))
    }

    fn parts_per_request(&self, _: &Arc<str>) -> usize {
        if self.batches.is_on() { self.batch_size } else { 1 }
    }

    async fn fetch_together(&self, keys: &[Key<Self>], lane: Lane) -> Result<Vec<Fetched>, Error> {
        let Some((newest, _)) = keys.last() else { return Ok(Vec::new()) };
        let signatures = Vec::from_iter(keys.iter().map(|(_, signature)| &**signature));
        let request = |node| R::transactions(node, &signatures);
        let batch = self.batches.ask(&self.nodes, *newest, lane, request).await?;
        let batch = batch.unwrap_or_else(|| vec![None; keys.len()]);
        try_join_all(keys.iter().zip(batch).map(|(key, json)| self.take_or_fetch(key, json, lane)))
            .await
    }

    fn window(&self) -> usize {
        self.nodes.pool().window()
    }
}

#[cfg(test)]
mod tests;
