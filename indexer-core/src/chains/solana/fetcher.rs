//! One transaction from the nodes, and the judgement of whose fault it is if that fails.
//!
//! A transaction is given up only for failures during which the node served others. So an outage
//! is waited out, however it shows. While a node's archive is down it still serves new transactions,
//! and says that it has no old ones. So against that answer, only others of the same age count.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::filter::TransactionFilter;
use super::rpc::{Rpc, SECOND_OPINIONS};
use super::served::{Example, Served};
use super::transaction::{self, Transaction};
use crate::Error;
use crate::height::Height;
use crate::net::{Fault, Lane, Nodes};
use crate::source::shared::{Fetch, Shared};

/// With the waits between them, these take about eight seconds.
const STRIKES: u32 = 10;
/// The first few failures are too common to be worth a request that tests the node.
const UNEXAMINED_STRIKES: u32 = 3;
/// Until some transaction has been served, at most one is given up in this time.
const BLIND_PATIENCE: Duration = Duration::from_secs(10);
/// How long a transaction may be absent, with no other of its age served, before that is believed.
const ARCHIVE_PATIENCE: Duration = Duration::from_secs(600);

pub(crate) struct Fetched {
    /// Its JSON and what that says, or why it was given up.
    pub(super) outcome: Result<(Box<RawValue>, Transaction), String>,
    concerned: Vec<usize>,
}

impl Shared for Fetched {
    fn concerns(&self, collector: usize) -> bool {
        self.concerned.contains(&collector)
    }

    fn size(&self) -> usize {
        self.outcome.as_ref().map_or(0, |(json, _)| json.get().len())
    }
}

pub(crate) struct Fetcher<R> {
    nodes: Arc<Nodes<R>>,
    filters: Arc<[TransactionFilter]>,
    served: Mutex<Served>,
    /// When a transaction was last given up although none had been served, or else the start.
    blind_since: Mutex<Instant>,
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
struct Record {
    strikes: u32,
    /// How many transactions had been served at its last failure.
    served_before: u64,
    since: Instant,
}

impl<R: Rpc> Fetcher<R> {
    pub(super) fn new(nodes: Arc<Nodes<R>>, filters: Arc<[TransactionFilter]>) -> Self {
        Self { nodes, filters, served: Mutex::default(), blind_since: Mutex::new(Instant::now()) }
    }

    async fn ask(
        &self,
        node: &R,
        signature: &Arc<str>,
        slot: Height,
    ) -> Result<(Box<RawValue>, Transaction), Miss> {
        let json = node.transaction(signature, slot).await.map_err(Miss::Failed)?;
        let json = json.ok_or(Miss::Absent)?;
        let programs: Vec<_> = self.filters.iter().map(|filter| &*filter.program).collect();
        let parsed = transaction::parse(&json, signature, &programs);
        let parsed = parsed.map_err(|reason| Miss::Failed(Fault::Busy(node.quote(&reason))))?;
        self.served.lock().add(Arc::clone(signature), slot);
        Ok((json, parsed))
    }

    /// Notes a failure, and returns whether to give up.
    async fn strike(&self, node: &R, record: &Mutex<Record>, slot: Height, miss: &Miss) -> bool {
        let before = *record.lock();
        record.lock().served_before = self.served.lock().count();
        let counts = before.strikes < UNEXAMINED_STRIKES
            || self.is_node_sound(node, before, slot, miss).await;
        if !counts {
            return false;
        }
        let mut record = record.lock();
        record.strikes += 1;
        if record.strikes < STRIKES {
            return false;
        }
        if self.served.lock().count() > 0 {
            return true;
        }
        let mut blind_since = self.blind_since.lock();
        if blind_since.elapsed() < BLIND_PATIENCE {
            record.strikes = UNEXAMINED_STRIKES;
            return false;
        }
        *blind_since = Instant::now();
        true
    }

    /// Whether the node is seen to work, so that `miss` can be blamed on the transaction.
    async fn is_node_sound(&self, node: &R, record: Record, slot: Height, miss: &Miss) -> bool {
        let is_down = matches!(miss, Miss::Failed(Fault::Down(_)));
        let may_be_archive = match miss {
            Miss::Absent => record.since.elapsed() < ARCHIVE_PATIENCE,
            Miss::Failed(_) => is_down,
        };
        let Some(latest) = self.served.lock().latest() else {
            let is_silent = matches!(miss, Miss::Failed(Fault::TimedOut));
            return !is_down && !is_silent && node.tip().await.is_ok();
        };
        let example =
            if may_be_archive { self.served.lock().latest_about(slot) } else { Some(latest) };
        match example {
            None => false,
            Some(example) if example.count > record.served_before && !is_down => true,
            Some(Example { signature, slot, .. }) => {
                let json = node.transaction(&signature, slot).await.ok().flatten();
                json.is_some_and(|json| transaction::parse(&json, &signature, &[]).is_ok())
            }
        }
    }

    /// One try. The inner error is the reason for which the transaction is given up.
    async fn try_once(
        &self,
        node: &R,
        signature: &Arc<str>,
        slot: Height,
        record: &Mutex<Record>,
    ) -> Result<Result<(Box<RawValue>, Transaction), String>, Fault> {
        let miss = match self.ask(node, signature, slot).await {
            Ok(served) => return Ok(Ok(served)),
            Err(Miss::Failed(
                fault @ (Fault::Throttled { .. } | Fault::Pruned { .. } | Fault::Refused(_)),
            )) => return Err(fault),
            Err(miss) => miss,
        };
        if !self.strike(node, record, slot, &miss).await {
            return Err(miss.into());
        }
        // A node does not know a transaction that it has pruned since it listed it.
        match node.oldest(slot).await {
            Ok(oldest) if oldest > slot => Err(Fault::Pruned { oldest }),
            _ => Ok(Err(Fault::from(miss).to_string())),
        }
    }
}

impl<R: Rpc> Fetch for Fetcher<R> {
    type Block = Fetched;
    type Part = Arc<str>;

    async fn fetch(&self, slot: Height, signature: Arc<str>, lane: Lane) -> Result<Fetched, Error> {
        let record = Mutex::new(Record { strikes: 0, served_before: 0, since: Instant::now() });
        let ask = || {
            self.nodes.ask_about(slot, lane, |node| self.try_once(node, &signature, slot, &record))
        };
        let mut outcome = ask().await?;
        for _ in 0..SECOND_OPINIONS {
            if outcome.as_ref().is_ok_and(|(_, own)| own.lacks_inner) {
                outcome = ask().await?.or(outcome);
            }
        }
        let is_concerned = |filter: &TransactionFilter| {
            outcome.as_ref().ok().is_none_or(|(_, own)| {
                own.programs.contains(&filter.program) && filter.needs(!own.outcome.success)
            })
        };
        let concerned =
            (0..self.filters.len()).filter(|own| is_concerned(&self.filters[*own])).collect();
        Ok(Fetched { outcome, concerned })
    }

    fn window(&self) -> usize {
        self.nodes.pool().window()
    }
}
