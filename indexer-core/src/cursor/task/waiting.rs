//! How a consumer waits when a step has found nothing to do.

use std::ops::ControlFlow;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::retries::{LONGEST_RETRY, explain};
use super::{CursorTask, FailedTry, Retries};
use crate::cursor::Idle;
use crate::cursor::pruned_rows::{Missing, OpenReader};
use crate::db::Worker;
use crate::db::checkpoints::{Checkpoint, Problem};
use crate::progress::{Activity, Cause};
use crate::replica::Checkpoints;
use crate::{Error, StoreError};

/// How often a consumer looks again while it waits at an error, or for another replica.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// Once collection has ended, the run fails after finding this often in a row that the replica which
/// has the lease is held up. That is longer than the replica takes to give up by itself.
const MAX_POLLS_OF_HELD_UP_REPLICA: u32 = 50;

impl CursorTask {
    /// Waits until another step is worth taking, or says that none will be.
    pub async fn wait(&mut self, idle: Idle) -> Result<ControlFlow<()>, Error> {
        match idle {
            Idle::CaughtUp if self.collection_had_ended => return Ok(ControlFlow::Break(())),
            Idle::CaughtUp => self.wait_for_rows().await,
            Idle::AtError(problem) if self.collection_had_ended => return Err(explain(&problem)),
            Idle::AtError(problem) => self.wait_at_error(problem).await,
            Idle::Disabled(problem) if self.collection_had_ended => return Err(explain(&problem)),
            Idle::Disabled(problem) => self.wait_until_enabled(&problem).await,
            Idle::NeedsPrunedRows(missing, checkpoint) => {
                self.read_pruned_rows(missing, *checkpoint).await?
            }
            Idle::NoCheckpoint => return Ok(self.wait_for_checkpoint().await),
            Idle::NotOurs(problem) => self.wait_for_other_replica(problem).await?,
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Gets the next chunk for the next step, or reports why not.
    async fn read_pruned_rows(
        &mut self,
        Missing { input, generation, blocks }: Missing,
        checkpoint: Checkpoint,
    ) -> Result<(), Error> {
        let table = &self.cursor.spec.tables[input].name;
        let began = Instant::now();
        self.progress.set_activity(Activity::CatchingUp);
        let waits_for =
            format!("no node has yet given block {} of `{table}`, which is pruned", blocks.start());
        let reading =
            OpenReader::read(self.readers[input].take(), &*self.pruned_rows, table, blocks);
        match self.progress.time_waiting(Cause::NodeAway, waits_for, reading).await {
            Ok((chunk, reader)) => {
                self.cursor.chunks[input] = Some((chunk, generation));
                self.readers[input] = reader;
                Ok(())
            }
            Err(error) if self.collection_had_ended => Err(error.within(self.name())),
            Err(error) => {
                let reason = StoreError::new(error.in_one_line());
                let failure =
                    FailedTry { reason, began, checkpoint: Some(checkpoint), event: None };
                self.back_off(failure, &mut Retries::new(u32::MAX)).await?;
                self.collection_ended.run_until_cancelled(sleep(LONGEST_RETRY)).await;
                Ok(())
            }
        }
    }

    /// Frees the memory of pruned rows, once no step is about to need them.
    pub(super) fn forget_pruned_rows(&mut self) {
        self.cursor.chunks.fill(None);
        self.readers.fill_with(|| None);
    }

    pub(super) async fn wait_for_rows(&mut self) {
        self.forget_pruned_rows();
        self.progress.set_activity(Activity::Idle);
        let commit_of_another_process =
            next_reading(&mut self.checkpoints, |all| self.cursor.spec.needs_step(all));
        tokio::select! {
            Ok(()) = self.commits.changed() => {}
            () = commit_of_another_process => {}
            () = self.collection_ended.cancelled() => {}
            () = self.cursor.lease.clone().lost() => {}
        }
    }

    /// Meanwhile it is no worker of this run, and shows nowhere.
    async fn wait_for_checkpoint(&mut self) -> ControlFlow<()> {
        self.forget_pruned_rows();
        self.progress.clear_failure();
        self.progress.set_hidden(true);
        if self.collection_had_ended {
            return ControlFlow::Break(());
        }
        let spec = &self.cursor.spec;
        let is_back =
            next_reading(&mut self.checkpoints, |all| all.iter().any(|stored| spec.owns(stored)));
        if self.collection_ended.run_until_cancelled(is_back).await.is_some() {
            self.progress.set_hidden(false);
        }
        ControlFlow::Continue(())
    }

    async fn wait_at_error(&mut self, problem: Problem) {
        let error = explain(&problem);
        self.progress.halt(Activity::Waiting, error.problem());
        if self.logged_error.as_ref() != Some(&problem) {
            let worker = self.name();
            let height = problem.event.as_ref().map(|event| event.block_height.to_i64());
            tracing::warn!(worker, height, "{worker}: {error}");
            self.logged_error = Some(problem);
        }
        // No checkpoint changes when someone sets a record's `resolved`, so that is polled for.
        tokio::select! {
            () = sleep(POLL_INTERVAL) => {}
            Ok(()) = self.commits.changed() => {}
            () = self.collection_ended.cancelled() => {}
        }
    }

    async fn wait_until_enabled(&mut self, problem: &Problem) {
        self.progress.halt(Activity::Stopped, &problem.reason);
        let worker = self.name();
        tracing::warn!(worker, "{worker}: {}", problem.reason);
        let spec = &self.cursor.spec;
        let is_disabled =
            |stored: &Checkpoint| spec.owns(stored) && stored.disabled_problem().is_some();
        let is_enabled = next_reading(&mut self.checkpoints, |all| !all.iter().any(is_disabled));
        tokio::select! {
            () = is_enabled => {}
            () = self.collection_ended.cancelled() => {}
            () = self.cursor.lease.clone().lost() => {}
        }
    }

    async fn wait_for_other_replica(&mut self, problem: Option<Problem>) -> Result<(), Error> {
        match problem {
            None => self.polls_of_held_up_replica = 0,
            Some(problem) => {
                self.polls_of_held_up_replica += 1;
                if self.collection_had_ended
                    && self.polls_of_held_up_replica > MAX_POLLS_OF_HELD_UP_REPLICA
                {
                    return Err(explain(&problem));
                }
            }
        }
        sleep(POLL_INTERVAL).await;
        Ok(())
    }
}

/// Returns once a heartbeat has read checkpoints that `are_awaited`. The last reading does not count,
/// since it may be older than the step that has just ended.
async fn next_reading(
    checkpoints: &mut watch::Receiver<Checkpoints>,
    are_awaited: impl Fn(&[Checkpoint]) -> bool,
) {
    checkpoints.mark_unchanged();
    while checkpoints.changed().await.is_ok() {
        if are_awaited(&checkpoints.borrow_and_update()) {
            return;
        }
    }
    std::future::pending().await
}
