//! `--keep`: the task that deletes old rows, beside the workers.
//!
//! It has no lease. Every replica that has a rule prunes by it, and each of its transactions is short
//! and gives way to any lock, since the next *round* will do what this one has left.

mod events;
mod periods;
mod rules;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

pub(crate) use rules::Rule;
use rules::Subject;

use crate::db::checkpoints::Checkpoint;
use crate::db::{Database, Failure};
use crate::height::Height;
use crate::replica::Checkpoints;
use crate::retry::Throttle;
use crate::source::Source;

const LONGEST_INTERVAL: Duration = Duration::from_secs(30);
const RETRY_INTERVAL: Duration = Duration::from_secs(2);
/// A round is due early once a table has grown by this part of its window, which bounds its size in a backfill.
const PARTS_OF_WINDOW: u64 = 20;

/// What the pruning of all tables shares.
#[derive(Clone)]
pub(crate) struct Retention {
    pub database: Database,
    /// It knows the times of blocks.
    pub source: Arc<dyn Source>,
    pub checkpoints: watch::Receiver<Checkpoints>,
    /// Cancelled once no checkpoint of this run will move.
    pub workers_ended: CancellationToken,
}

/// What one round has done.
#[derive(Default)]
struct Round {
    deleted_rows: usize,
    /// How many blocks the rule keeps, if that is known.
    window_blocks: Option<u64>,
}

impl Retention {
    /// Prunes by `rule` at once, from time to time, and once more when the workers have ended.
    pub async fn run(mut self, rule: Rule) {
        let table = &*rule.table.name;
        let mut warnings = Throttle::default();
        let mut deleted_since_vacuum = 0;
        loop {
            let is_last = self.workers_ended.is_cancelled();
            let height = rule.slowest_height(&self.checkpoints.borrow_and_update());
            let began = Instant::now();
            let outcome = match &rule.subject {
                Subject::Events(events) => events.prune(&rule.table, &self).await,
                Subject::Period(period) => period.prune(&rule.table, &self.database).await,
            };
            let (interval, due_at) = match outcome {
                Ok(Round { deleted_rows, window_blocks }) => {
                    tracing::debug!(
                        "pruned {deleted_rows} rows of `{table}` in {:.1?}",
                        began.elapsed()
                    );
                    deleted_since_vacuum += deleted_rows;
                    if deleted_rows > 0
                        && self.database.reuse_space(table, deleted_since_vacuum).await
                    {
                        deleted_since_vacuum = 0;
                    }
                    let growth = window_blocks.map(|blocks| blocks / PARTS_OF_WINDOW + 1);
                    (LONGEST_INTERVAL, growth.map_or(Height::MAX, |growth| height + growth))
                }
                Err(failure) => {
                    if warnings.allows() {
                        tracing::warn!("`{table}` is not pruned for now: {failure}");
                    }
                    let is_transient = matches!(failure, Failure::Transient(_));
                    (if is_transient { RETRY_INTERVAL } else { LONGEST_INTERVAL }, Height::MAX)
                }
            };
            if is_last {
                return;
            }
            let has_grown = |all: &Checkpoints| rule.slowest_height(all) >= due_at;
            tokio::select! {
                () = sleep(interval) => {}
                true = async { self.checkpoints.wait_for(has_grown).await.is_ok() } => {}
                () = self.workers_ended.cancelled() => {}
            }
        }
    }
}

impl Rule {
    /// How far the slowest of the workers has come that the pruning waits for.
    fn slowest_height(&self, all: &[Checkpoint]) -> Height {
        let is_waited_for = |stored: &&Checkpoint| match &self.subject {
            Subject::Events(events) => {
                stored.name == self.table.name || events.is_of_reader(stored)
            }
            Subject::Period(_) => stored.name == self.table.name,
        };
        all.iter()
            .filter(is_waited_for)
            .map(|stored| stored.block_height)
            .min()
            .unwrap_or(Height::BEFORE_GENESIS)
    }
}
