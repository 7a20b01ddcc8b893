//! The log that a program gets unless it installs a `tracing` subscriber of its own.

use std::env;
use std::io::{self, IsTerminal};
use std::time::Duration;

use tokio::time::Instant;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub(crate) fn install_default() {
    let requested = env::var("RUST_LOG").ok().filter(|filter| !filter.trim().is_empty());
    let filter = requested.and_then(|filter| filter.parse().ok());
    let filter = filter.unwrap_or_else(|| Targets::new().with_default(Level::INFO));
    let colour = io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none_or(|v| v.is_empty());
    let lines = tracing_subscriber::fmt::layer()
        .with_target(false)
        .with_ansi(colour)
        .with_writer(io::stderr)
        // Reporting a failed write would panic once standard error is closed.
        .log_internal_errors(false);
    // This fails only when there is a subscriber already, which then stays.
    let _ = tracing_subscriber::registry().with(filter).with(lines).try_init();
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
