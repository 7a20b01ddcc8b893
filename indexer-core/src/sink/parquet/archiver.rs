//! The loop that writes the files of one table. Its checkpoint passes a row only once that is in a file.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::Instant;

use super::Archive;
use super::file::FileWriter;
use super::plan::{FilePlan, Known, Outcome, Planner};
use super::store::{Blocks, file_name};
use crate::cursor::{Claim, Consumer, CursorSpec, CursorTask, FailedTry, Retries};
use crate::db::checkpoints::Checkpoint;
use crate::db::{Failure, Worker};
use crate::height::Height;
use crate::progress::{Activity, Cause};
use crate::secrets::hide_urls;
use crate::sink::table_sink::{MAX_FAILURES, TableSink};
use crate::{DbConnection, Error, StoreError};

/// How often it counts the rows that wait for a file.
const COUNT_INTERVAL: Duration = Duration::from_secs(2);

pub(super) struct Archiver {
    pub sink: TableSink,
    pub archive: Arc<Archive>,
}

#[async_trait]
impl Consumer for Archiver {
    fn cursor(&self) -> &Arc<CursorSpec> {
        &self.sink.cursor
    }

    fn claim(&self, connection: &mut DbConnection<'_>, claim: Claim<'_>) -> Result<(), Failure> {
        self.sink.claim(connection, claim)
    }

    async fn run(self: Arc<Self>, task: &mut CursorTask) -> Result<(), Error> {
        let worker = task.name();
        tracing::info!(
            worker,
            "{worker}: its files go to {}/{}",
            self.archive.store.name,
            self.sink.selection.table.name
        );
        let mut known = None;
        while self.take_step(task, &mut known).await?.is_continue() {}
        Ok(())
    }
}

impl Archiver {
    /// Returns when the next step is due, or says that none will be.
    async fn take_step(
        &self,
        task: &mut CursorTask,
        known: &mut Option<Known>,
    ) -> Result<ControlFlow<()>, Error> {
        task.begin_step_alone().await;
        let planner = Planner {
            table: Arc::clone(&self.sink.selection.table),
            file_rows: self.archive.file_rows,
            longest_wait: if task.is_at_end_of_run() {
                Duration::ZERO
            } else {
                self.archive.interval
            },
            known: known.clone(),
        };
        let step = move |db: &mut DbConnection<'_>, cursor| planner.plan(db, cursor);
        let (outcome, took) = task.step_or_idle(MAX_FAILURES, Outcome::Idle, step).await?;

        let files = known.as_ref().map(|known| Arc::clone(&known.files)).unwrap_or_default();
        match outcome {
            Outcome::Reset(checkpoint, pruned) => {
                self.sink.log_reset(&checkpoint);
                if let Some(pruned) = pruned {
                    self.warn_of_missing_blocks(task, &checkpoint, pruned).await?;
                }
            }
            Outcome::NeedsFiles(checkpoint) => {
                let files = self.list_files(task, &checkpoint).await?;
                *known = files.map(|files| Known::new(checkpoint, files.into()));
            }
            Outcome::Write(plan) => {
                *known = self.write(task, plan).await?.map(|moved| Known::new(moved, files))
            }
            Outcome::Filling(counted, time_left) => {
                *known = Some(counted);
                task.rest(time_left.min(COUNT_INTERVAL)).await;
            }
            Outcome::AwaitsEndOf(file) if task.is_at_end_of_run() => {
                let (worker, name) = (task.name(), file_name(&file));
                tracing::warn!(
                    worker,
                    "{worker}: `{name}` stays as it is, until the table has all its blocks"
                );
                return Ok(ControlFlow::Break(()));
            }
            Outcome::AwaitsEndOf(_) => task.rest(COUNT_INTERVAL).await,
            Outcome::Moved(checkpoint, moved) => {
                *known = Some(Known::new(checkpoint, files));
                task.record_move(moved, took).await;
            }
            Outcome::Idle(idle) => return task.wait(idle).await,
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Warns unless the stored files reach the block `pruned`, after which the table's rows begin.
    async fn warn_of_missing_blocks(
        &self,
        task: &mut CursorTask,
        checkpoint: &Checkpoint,
        pruned: Height,
    ) -> Result<(), Error> {
        let Some(files) = self.list_files(task, checkpoint).await? else { return Ok(()) };
        let last_file = files.iter().rfind(|file| *file.start() <= pruned);
        let first_missing = last_file.map_or(Height::GENESIS, |file| file.end().next());
        if first_missing <= pruned {
            let worker = task.name();
            tracing::warn!(
                worker,
                "{worker}: the blocks {first_missing} to {pruned} are pruned and in no file, so the files lack any rows of those"
            );
        }
        Ok(())
    }

    async fn list_files(
        &self,
        task: &mut CursorTask,
        checkpoint: &Checkpoint,
    ) -> Result<Option<Vec<Blocks>>, Error> {
        let progress = Arc::clone(&task.progress);
        let list = || {
            let listing =
                self.archive.store.take_over(&self.sink.selection.table.name, &checkpoint.chain_id);
            progress.time_waiting(
                Cause::SlowCode,
                "its store has yet to list its files".to_owned(),
                listing,
            )
        };
        retry(task, checkpoint, list).await
    }

    /// Returns the checkpoint after the file. There is none if the plan was given up.
    async fn write(
        &self,
        task: &mut CursorTask,
        plan: FilePlan,
    ) -> Result<Option<Checkpoint>, Error> {
        task.progress.set_activity(Activity::CatchingUp);
        let (database, progress) = (task.database.clone(), Arc::clone(&task.progress));
        let write = || async {
            let _only_writer = self.archive.writing.lock().await;
            let writer = FileWriter {
                plan: &plan,
                table: &self.sink.selection.table,
                store: &self.archive.store,
                database: database.clone(),
                progress: Arc::clone(&progress),
            };
            writer.write().await
        };
        let Some(rows) = retry(task, &plan.checkpoint, write).await?.flatten() else {
            return Ok(None);
        };

        let FilePlan { checkpoint, blocks, .. } = plan;
        let (worker, height) = (progress.name(), *blocks.end());
        tracing::info!(
            worker,
            height = height.to_i64(),
            rows,
            "{worker}: wrote {rows} rows to `{}`",
            file_name(&blocks)
        );
        let acknowledge =
            move |db: &mut DbConnection<'_>| Ok(checkpoint.acknowledge(db, height, None)?);
        let moved = database.transaction_with_retry(&*progress, acknowledge).await?;
        if moved.is_some() {
            progress.record(height, rows);
        }
        Ok(moved)
    }
}

/// Tries `work` until it succeeds. There is no result if the lease is lost, or `checkpoint` is changed.
async fn retry<T, Work: Future<Output = Result<T, StoreError>>>(
    task: &mut CursorTask,
    checkpoint: &Checkpoint,
    work: impl Fn() -> Work,
) -> Result<Option<T>, Error> {
    let mut retries = Retries::new(MAX_FAILURES);
    loop {
        let began = Instant::now();
        let error = match task.while_leased(work()).await {
            None => return Ok(None),
            Some(Ok(outcome)) => return Ok(Some(outcome)),
            Some(Err(error)) => error,
        };
        let reason =
            error.reworded(format_args!("cannot write its files: {error}")).cleaned(hide_urls);
        let failure =
            FailedTry { reason, began, checkpoint: Some(checkpoint.clone()), event: None };
        task.back_off(failure, &mut retries).await?;
        if !task.is_still_at(checkpoint).await {
            return Ok(None);
        }
    }
}
