//! The log that a program gets unless it installs a `tracing` subscriber of its own.

use std::env;
use std::io::{self, IsTerminal};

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
