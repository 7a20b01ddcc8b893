//! Progress on standard error: bars on a terminal, and elsewhere a line every few seconds.

use std::sync::Arc;
use std::time::Duration;

use indicatif::{HumanCount, MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use tokio::time::sleep;

use super::{Activity, Board, Reading};

const LINE_INTERVAL: Duration = Duration::from_secs(5);
const FRAME_INTERVAL: Duration = Duration::from_millis(200);
const BAR_STEPS: u64 = 1_000;
const MAX_NAME_CHARS: usize = 24;

/// Shows `board` for as long as it is polled.
pub(crate) async fn show(board: Arc<Board>) {
    match crate::logging::bars() {
        Some(bars) => draw_bars(&board, bars).await,
        None => log_lines(&board).await,
    }
}

async fn log_lines(board: &Board) {
    loop {
        sleep(LINE_INTERVAL).await;
        for reading in board.snapshot().readings.iter().filter(|reading| is_news(reading)) {
            let (name, percent) = (reading.name, percent(reading));
            tracing::info!("{name}: {percent}%, {}", describe(reading));
        }
    }
}

fn is_news(reading: &Reading) -> bool {
    let is_behind = reading.lag > 100 || reading.activity == Activity::Retrying;
    (is_behind || reading.events_per_second > 0.0) && reading.activity != Activity::Stopped
}

async fn draw_bars(board: &Board, all: &MultiProgress) {
    let mut bars = Vec::new();
    loop {
        let readings = board.snapshot().readings;
        let new = || all.add(ProgressBar::new(BAR_STEPS).with_finish(ProgressFinish::AndClear));
        bars.resize_with(readings.len(), new);
        let width = readings
            .iter()
            .map(|reading| reading.name.len())
            .max()
            .unwrap_or(0)
            .min(MAX_NAME_CHARS);
        for (bar, reading) in bars.iter().zip(&readings) {
            let colour = match reading.activity {
                Activity::Stopped => "red",
                Activity::Retrying | Activity::Waiting => "yellow",
                Activity::Starting | Activity::Backfilling | Activity::CatchingUp => "cyan",
                _ => "green",
            };
            let template = format!("{{prefix:{width}!.bold}} {{bar:16.{colour}}} {{wide_msg}}");
            if let Ok(style) = ProgressStyle::with_template(&template) {
                bar.set_style(style.progress_chars("━╸─"));
            }
            bar.set_prefix(reading.name);
            bar.set_position((reading.share_done * BAR_STEPS as f64) as u64);
            bar.set_message(format!("{:>3}% {}", percent(reading), describe(reading)));
        }
        sleep(FRAME_INTERVAL).await;
    }
}

/// Rounded down, so that 100 means done.
fn percent(reading: &Reading) -> u8 {
    (reading.share_done * 100.0) as u8
}

fn describe(reading: &Reading) -> String {
    let mut text = reading.activity.name().replace('_', " ");
    if let Ok(height) = u64::try_from(reading.height) {
        text += &format!(" at block {}", HumanCount(height));
    }
    match reading.events_per_second {
        0.0 => {}
        rate @ ..10.0 => text += &format!(", {rate:.1} events/s"),
        rate => text += &format!(", {} events/s", HumanCount(rate as u64)),
    }
    if let Some(left) = reading.time_left.filter(|left| left.as_secs() > 0) {
        text += &format!(", {:#} left", indicatif::HumanDuration(left));
    }
    if let Some(reason) = &reading.reason {
        text += &format!(" ({reason})");
    }
    text
}
