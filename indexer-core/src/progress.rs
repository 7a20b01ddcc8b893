//! What each collector and projection has done in this run, and the log lines about it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicUsize};
use std::time::Duration;

use crate::db::ingestion_errors::IngestionError;

const REPORT_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) struct Progress {
    name: &'static str,
    height: AtomicI64,
    rows: AtomicUsize,
    errors: AtomicUsize,
}

impl Progress {
    pub fn new(name: &'static str, height: i64) -> Self {
        Self { name, height: height.into(), rows: 0.into(), errors: 0.into() }
    }

    /// Notes a commit.
    pub fn record(&self, height: i64, rows: usize, errors: &[IngestionError]) {
        self.height.store(height, Relaxed);
        self.rows.fetch_add(rows, Relaxed);
        self.errors.fetch_add(errors.len(), Relaxed);
        if let [IngestionError { block_height, event_index, reason, .. }, others @ ..] = errors {
            let others = if others.is_empty() {
                String::new()
            } else {
                format!(" (and {} more)", others.len())
            };
            tracing::warn!(
                "{}: event {event_index} of block {block_height} went to ingestion_errors{others}: {reason}",
                self.name
            );
        }
    }

    pub fn report_handled(&self) {
        let (height, rows) = (self.height.load(Relaxed), self.rows.load(Relaxed));
        tracing::info!("{}: at block {height}; this run handled {rows} events", self.name);
    }

    pub fn report_stored(&self) {
        let (height, rows, errors) =
            (self.height.load(Relaxed), self.rows.load(Relaxed), self.errors.load(Relaxed));
        tracing::info!(
            "{}: at block {height}; this run stored {rows} events and {errors} errors",
            self.name
        );
    }
}

/// Logs a line for each that is behind `goal` or has stored something.
pub(crate) async fn report_regularly(goal: impl Fn() -> u64, collectors: Vec<Arc<Progress>>) {
    let mut reported = vec![0; collectors.len()];
    loop {
        tokio::time::sleep(REPORT_INTERVAL).await;
        for (progress, reported) in collectors.iter().zip(&mut reported) {
            let (height, rows) = (progress.height.load(Relaxed), progress.rows.load(Relaxed));
            let rate =
                (rows - std::mem::replace(reported, rows)) as f64 / REPORT_INTERVAL.as_secs_f64();
            let tip = goal().cast_signed().max(height);
            if rate > 0.0 || tip - height > 100 {
                tracing::info!(
                    "{}: block {height} of {tip}, {rows} events, {rate:.1} a second",
                    progress.name
                );
            }
        }
    }
}
