//! One transaction from the nodes, and the judgement of whose fault it is if that fails.
//!
//! A transaction is given up only for failures during which the node served others. So an outage
//! is waited out, however it shows.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::rpc::{Rpc, SECOND_OPINIONS};
use super::transaction::{self, Transaction};
use super::wanted::Wanted;
use crate::Error;
use crate::engine::shared::{Fetch, Shared};
use crate::net::{Fault, Lane, Nodes};

/// With the waits between them, these take about eight seconds.
const STRIKES: u32 = 10;
/// The first few failures are too common to be worth a request that tests the node.
const UNEXAMINED_STRIKES: u32 = 3;
/// Until some transaction has been served, at most one is given up in this time.
const BLIND_PATIENCE: Duration = Duration::from_secs(10);
/// A node whose archive is down still serves transactions that are much newer.
const NEAR_SLOTS: u64 = 1_000;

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
    wanted: Arc<[Wanted]>,
    served: AtomicU64,
    witness: Mutex<Witness>,
}

#[derive(Clone)]
enum Witness {
    /// A transaction that has been served, and so should be again.
    Served(Arc<str>, u64),
    NoneSince(Instant),
}

/// The failures of one transaction.
#[derive(Default)]
struct Record {
    strikes: AtomicU32,
    /// How many transactions had been served at its last failure.
    served: AtomicU64,
}

impl<R: Rpc> Fetcher<R> {
    pub(super) fn new(nodes: Arc<Nodes<R>>, wanted: Arc<[Wanted]>) -> Self {
        let witness = Mutex::new(Witness::NoneSince(Instant::now()));
        Self { nodes, wanted, served: AtomicU64::new(0), witness }
    }

    async fn ask(
        &self,
        node: &R,
        signature: &Arc<str>,
        slot: u64,
    ) -> Result<(Box<RawValue>, Transaction), Fault> {
        let json = node.transaction(signature, slot).await?;
        let programs: Vec<_> = self.wanted.iter().map(|wanted| &*wanted.program).collect();
        let parsed = transaction::parse(&json, signature, &programs);
        let parsed = parsed.map_err(|reason| Fault::Busy(node.quote(&reason)))?;
        self.served.fetch_add(1, Relaxed);
        *self.witness.lock() = Witness::Served(Arc::clone(signature), slot);
        Ok((json, parsed))
    }

    /// Notes a failure, and returns whether to give up.
    async fn strike(&self, node: &R, record: &Record, slot: u64, fault: &Fault) -> bool {
        let served = self.served.load(Relaxed);
        let has_served_others = record.served.swap(served, Relaxed) < served;
        let witness = self.witness.lock().clone();
        let is_down = matches!(fault, Fault::Down(_));
        let counts = match &witness {
            _ if (has_served_others && !is_down)
                || record.strikes.load(Relaxed) < UNEXAMINED_STRIKES =>
            {
                true
            }
            Witness::Served(_, newer) if is_down && newer.saturating_sub(slot) > NEAR_SLOTS => {
                false
            }
            Witness::Served(signature, slot) => {
                let json = node.transaction(signature, *slot).await;
                json.is_ok_and(|json| transaction::parse(&json, signature, &[]).is_ok())
            }
            Witness::NoneSince(_) if is_down || *fault == Fault::TimedOut => false,
            Witness::NoneSince(_) => node.tip().await.is_ok(),
        };
        if !counts || record.strikes.fetch_add(1, Relaxed) + 1 < STRIKES {
            return false;
        }
        match &mut *self.witness.lock() {
            Witness::NoneSince(since) if since.elapsed() < BLIND_PATIENCE => {
                record.strikes.store(UNEXAMINED_STRIKES, Relaxed);
                false
            }
            Witness::NoneSince(since) => {
                *since = Instant::now();
                true
            }
            Witness::Served(..) => true,
        }
    }
}

impl<R: Rpc> Fetch for Fetcher<R> {
    type Block = Fetched;
    type Part = Arc<str>;

    async fn fetch(&self, slot: u64, signature: Arc<str>, lane: Lane) -> Result<Fetched, Error> {
        let (record, signature) = (&Record::default(), &signature);
        let ask = || {
            self.nodes.ask_about(slot, lane, |node| async move {
                match self.ask(node, signature, slot).await {
                    Ok(served) => Ok(Ok(served)),
                    Err(
                        fault
                        @ (Fault::Throttled { .. } | Fault::Pruned { .. } | Fault::Refused(_)),
                    ) => Err(fault),
                    // A node does not know a transaction that it has pruned since it listed it.
                    Err(fault) if self.strike(node, record, slot, &fault).await => {
                        match node.oldest(slot).await {
                            Ok(oldest) if oldest > slot => Err(Fault::Pruned { oldest }),
                            _ => Ok(Err(fault.to_string())),
                        }
                    }
                    Err(fault) => Err(fault),
                }
            })
        };
        let mut outcome = ask().await?;
        for _ in 0..SECOND_OPINIONS {
            if outcome.as_ref().is_ok_and(|(_, own)| own.lacks_inner) {
                outcome = ask().await?.or(outcome);
            }
        }
        let is_concerned = |wanted: &Wanted| {
            outcome.as_ref().ok().is_none_or(|(_, own)| {
                own.programs.contains(&wanted.program) && wanted.needs(!own.outcome.success)
            })
        };
        let concerned =
            (0..self.wanted.len()).filter(|own| is_concerned(&self.wanted[*own])).collect();
        Ok(Fetched { outcome, concerned })
    }

    fn window(&self) -> usize {
        self.nodes.window()
    }
}
