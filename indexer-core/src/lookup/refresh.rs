//! Asks again for the answers that have grown old. It runs beside the lookup's loop, so that it holds up no reducer.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use supra_indexer_model::names::printable;
use tokio::time::sleep;

use super::LookupSpec;
use super::asker::{Answer, Asker, Wanted};
use super::requests::{Failures, Requests};
use super::store::Occasion;
use crate::cursor::SideWork;
use crate::db::answers::{self, Record};
use crate::db::checkpoints::Checkpoint;
use crate::retry::Throttle;
use crate::{DbConnection, Error, Timestamp};

const KEYS_PER_ROUND: usize = 1_000;
/// The wait after a failure and for the lease, and the shortest time between two answers for one key.
const PAUSE: Duration = Duration::from_secs(1);

impl LookupSpec {
    pub(super) async fn refresh_regularly(self: Arc<Self>, work: SideWork) -> Infallible {
        let mut warnings = Throttle::default();
        while let Some(period) =
            self.method.refresh.filter(|_| !work.collection_ended.is_cancelled())
        {
            let outcome = match work.lease.is_ours() {
                true => self.refresh_some(&work, period.max(PAUSE), &mut warnings).await,
                false => Ok(PAUSE),
            };
            let wait = outcome.unwrap_or_else(|error| {
                self.warn(&mut warnings, error.problem());
                PAUSE
            });
            sleep(wait).await;
        }
        std::future::pending().await
    }

    /// Refreshes some of the keys that are due, and returns how long it is until the next is.
    async fn refresh_some(
        self: &Arc<Self>,
        work: &SideWork,
        period: Duration,
        warnings: &mut Throttle,
    ) -> Result<Duration, Error> {
        let this = Arc::clone(self);
        let oldest = work
            .database
            .read(move |db| Ok(answers::oldest(db, this.name(), KEYS_PER_ROUND)?))
            .await?;
        let now = Timestamp::now().unix_micros();
        let time_left = |record: &Record| {
            let age = now.saturating_sub(record.asked_at.unix_micros());
            period.saturating_sub(Duration::from_micros(age.try_into().unwrap_or(0)))
        };
        let wanted = |record: &Record| {
            let cells = self.keys.read_key(&record.key)?;
            Some(Wanted { text: record.key.clone(), cells, block: record.block_height })
        };
        let due = Vec::from_iter(
            oldest.iter().filter(|record| time_left(record).is_zero()).filter_map(wanted),
        );
        if due.is_empty() {
            return Ok(oldest.first().map_or(period, time_left).max(PAUSE));
        }

        let mut requests = Requests::new(&Asker::new(self, &*work.chain_state).await?, due);
        loop {
            let answers = requests.next_answers().await;
            if answers.is_empty() {
                break;
            }
            self.store_refreshed(work, answers).await?;
        }
        // The table keeps its last answer, and the key gets its next try with all the others.
        if let Some(Failures { keys, reason }) = requests.into_failures() {
            self.warn(warnings, &reason.to_string());
            let failed =
                keys.into_iter().map(|key| (key, Err("the last refresh has failed".to_owned())));
            self.store_refreshed(work, failed.collect()).await?;
        }
        Ok(Duration::ZERO)
    }

    async fn store_refreshed(
        self: &Arc<Self>,
        work: &SideWork,
        answers: Vec<(Wanted, Answer)>,
    ) -> Result<(), Error> {
        let this = Arc::clone(self);
        let store = move |db: &mut DbConnection<'_>| {
            let stored =
                Checkpoint::lock(db, this.name())?.filter(|stored| this.cursor.owns(stored));
            let Some(checkpoint) = stored else {
                return Err(
                    Error::superseded("another version of this program has taken it", "").into()
                );
            };
            Ok(this.store(db, &checkpoint, &answers, Occasion::Refresh)?)
        };
        work.database.transaction(store).await.map_err(|failure| work.database.explain(failure))
    }

    fn warn(&self, warnings: &mut Throttle, reason: &str) {
        if warnings.allows() {
            let worker = self.name();
            tracing::warn!(
                worker,
                "{worker}: a refresh has failed, and the table keeps what it has: {}",
                printable(reason)
            );
        }
    }
}
