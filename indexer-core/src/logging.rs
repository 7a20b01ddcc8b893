//! The log that a program gets unless it installs a `tracing` subscriber of its own.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::time::Duration;

use indicatif::MultiProgress;
use tokio::time::Instant;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::LogFormat;

/// Set if the log is ours and goes to a terminal. Another's lines would tear through the bars.
static BARS: OnceLock<MultiProgress> = OnceLock::new();

pub(crate) fn bars() -> Option<&'static MultiProgress> {
    BARS.get()
}

pub(crate) fn install_default(format: LogFormat) {
    let requested = env::var("RUST_LOG").ok().filter(|filter| !filter.trim().is_empty());
    let filter = requested.and_then(|filter| filter.parse().ok());
    let filter = filter.unwrap_or_else(|| Targets::new().with_default(Level::INFO));
    let is_terminal = io::stderr().is_terminal() && format == LogFormat::Text;
    let wants_bars = is_terminal && filter.would_enable(module_path!(), &Level::INFO);
    let lines = tracing_subscriber::fmt::layer()
        .with_target(false)
        .with_ansi(is_terminal && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()))
        .with_writer(|| AboveBars)
        // Reporting a failed write would panic once standard error is closed.
        .log_internal_errors(false);
    let lines = match format {
        LogFormat::Text => lines.boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    // This fails only when there is a subscriber already, which then stays.
    let is_ours = tracing_subscriber::registry().with(filter).with(lines).try_init().is_ok();
    if is_ours && wants_bars {
        let bars = MultiProgress::new();
        // A terminal may be too plain for them.
        if !bars.is_hidden() {
            BARS.get_or_init(|| bars);
        }
    }
}

/// Standard error, with the bars out of the way.
struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let write = || io::stderr().write_all(line).map(|()| line.len());
        bars().map_or_else(write, |bars| bars.suspend(write))
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

/// Keeps a lasting fault to one line every ten seconds.
#[derive(Default)]
pub(crate) struct Throttle(Option<Instant>);

impl Throttle {
    pub fn allows(&mut self) -> bool {
        self.0.take_if(|last| last.elapsed() >= Duration::from_secs(10));
        let is_due = self.0.is_none();
        self.0.get_or_insert_with(Instant::now);
        is_due
    }
}
