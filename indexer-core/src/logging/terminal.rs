//! Progress on standard error: bars on a terminal, and elsewhere a line every few seconds.

use std::sync::Arc;
use std::time::Duration;

use indicatif::{HumanCount, MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use tokio::time::sleep;

use crate::height::Height;
use crate::progress::{Activity, NEAR_BLOCKS, RunProgress, ShownState, Tone, WorkerStatus};
use crate::tasks::TaskGroup;

const LINE_INTERVAL: Duration = Duration::from_secs(5);
const FRAME_INTERVAL: Duration = Duration::from_millis(200);
const BAR_STEPS: u64 = 1_000;
const MAX_NAME_CHARS: usize = 24;

/// Shows `run_progress` until the result is stopped or dropped.
///
/// It has a task of its own, because drawing blocks while the terminal is paused.
#[must_use]
pub(crate) fn show(run_progress: &Arc<RunProgress>) -> TaskGroup {
    let run_progress = Arc::clone(run_progress);
    let display = TaskGroup::new();
    display.spawn(async move {
        match super::bars() {
            Some(bars) => draw_bars(&run_progress, bars).await,
            None => log_lines(&run_progress).await,
        }
    });
    display
}

async fn log_lines(run_progress: &RunProgress) {
    loop {
        sleep(LINE_INTERVAL).await;
        for worker in
            run_progress.snapshot().workers.iter().filter(|worker| is_worth_a_line(worker))
        {
            let WorkerStatus { name, height, .. } = worker;
            tracing::info!(
                worker = name,
                height = height.to_i64(),
                "{name}: {}%, {}",
                percent(worker),
                describe(worker)
            );
        }
    }
}

fn is_worth_a_line(worker: &WorkerStatus) -> bool {
    let is_behind = worker.lag > NEAR_BLOCKS || worker.activity == Activity::Retrying;
    let has_ended = matches!(worker.shown, ShownState::Done | ShownState::Stopped);
    (is_behind || worker.events_per_second > 0.0) && !has_ended
}

async fn draw_bars(run_progress: &RunProgress, all: &MultiProgress) {
    let mut bars = Vec::new();
    loop {
        let workers = run_progress.snapshot().workers;
        let new = || all.add(ProgressBar::new(BAR_STEPS).with_finish(ProgressFinish::AndClear));
        bars.resize_with(workers.len(), new);
        let width =
            workers.iter().map(|worker| worker.name.len()).max().unwrap_or(0).min(MAX_NAME_CHARS);
        for (bar, worker) in bars.iter().zip(&workers) {
            let colour = match worker.shown.tone() {
                Tone::Plain => "white",
                Tone::Good => "green",
                Tone::Busy => "cyan",
                Tone::Warning => "yellow",
                Tone::Bad => "red",
            };
            let template = format!("{{prefix:{width}!.bold}} {{bar:16.{colour}}} {{wide_msg}}");
            if let Ok(style) = ProgressStyle::with_template(&template) {
                bar.set_style(style.progress_chars("━╸─"));
            }
            bar.set_prefix(worker.name.clone());
            bar.set_position((worker.share_done * BAR_STEPS as f64) as u64);
            bar.set_message(format!("{:>3}% {}", percent(worker), describe(worker)));
        }
        sleep(FRAME_INTERVAL).await;
    }
}

/// Rounded down, so that 100 means done or up to date.
fn percent(worker: &WorkerStatus) -> u8 {
    match worker.shown.tone() {
        Tone::Good => 100,
        _ => (worker.share_done * 100.0) as u8,
    }
}

fn describe(worker: &WorkerStatus) -> String {
    let mut text = worker.shown.words().to_owned();
    if worker.height >= Height::GENESIS {
        text += &format!(" at block {}", HumanCount(worker.height.to_u64()));
    }
    match worker.events_per_second {
        0.0 => {}
        rate @ ..10.0 => text += &format!(", {rate:.1} events/s"),
        rate => text += &format!(", {} events/s", HumanCount(rate as u64)),
    }
    if let Some(left) = worker.time_left.filter(|left| left.as_secs() > 0) {
        text += &format!(", {:#} left", indicatif::HumanDuration(left));
    }
    if let Some(reason) = &worker.reason {
        text += &format!(" ({reason})");
    }
    text
}
