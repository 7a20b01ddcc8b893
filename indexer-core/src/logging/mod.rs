//! The log that a program gets unless it installs a `tracing` subscriber of its own.

mod queue;
pub(crate) mod terminal;

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fmt, panic};

use indicatif::MultiProgress;
use tracing::field::{Field, Visit};
use tracing::{Level, Metadata};
use tracing_subscriber::field::{RecordFields, VisitOutput};
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::fmt::format::{DefaultVisitor, FormatFields, Writer};
use tracing_subscriber::prelude::*;

use queue::Queue;

use crate::LogFormat;
use crate::config::variable;

/// How long the end of a run waits for a reader of the log that has fallen behind.
const FLUSH_LIMIT: Duration = Duration::from_secs(3);
/// How long the report of a panic waits for such a reader.
const PANIC_LIMIT: Duration = Duration::from_millis(200);

/// The lines on their way to standard error. It holds `None` if its thread could not be started.
static QUEUE: OnceLock<Option<Arc<Queue>>> = OnceLock::new();

/// Set if the log is ours and goes to a terminal. Another's lines would tear through the bars.
static BARS: OnceLock<MultiProgress> = OnceLock::new();

fn bars() -> Option<&'static MultiProgress> {
    BARS.get()
}

pub(crate) fn install_default(format: LogFormat) {
    let filter = variable("RUST_LOG").and_then(|filter| filter.parse().ok());
    let filter = filter.unwrap_or_else(|| Targets::new().with_default(Level::INFO));
    let is_terminal = io::stderr().is_terminal() && format == LogFormat::Text;
    let wants_bars = is_terminal && filter.would_enable(module_path!(), &Level::INFO);
    let has_colour = is_terminal && variable("NO_COLOR").is_none();
    let lines = || {
        tracing_subscriber::fmt::layer()
            .with_target(false)
            .with_ansi(has_colour)
            .with_writer(|| Queued)
            // Reporting a failed write would panic once standard error is closed.
            .log_internal_errors(false)
    };
    let lines = match format {
        LogFormat::Json => lines().json().flatten_event(true).boxed(),
        // Our messages say all that their fields do, so as text they go without them.
        LogFormat::Text => {
            // A line is shown with only those of the program's spans that its filter lets through.
            let ours = lines()
                .fmt_fields(MessageOnly)
                .with_filter(filter_fn(|line| line.is_span() || is_our_line(line)));
            let others = lines().with_filter(filter_fn(|line| !is_our_line(line)));
            ours.and_then(others).boxed()
        }
    };
    // This fails only when there is a subscriber already, which then stays.
    let is_ours = tracing_subscriber::registry().with(filter).with(lines).try_init().is_ok();
    if is_ours {
        skip_panic_hook_while_full();
    }
    if is_ours && wants_bars {
        let bars = MultiProgress::new();
        // A terminal may be too plain for them.
        if !bars.is_hidden() {
            BARS.get_or_init(|| bars);
        }
    }
}

fn is_our_line(line: &Metadata<'_>) -> bool {
    line.target().split("::").next() == Some(env!("CARGO_CRATE_NAME"))
}

/// Writes the message of a line as the default does, which escapes control characters, and no other field.
struct MessageOnly;

impl<'w> FormatFields<'w> for MessageOnly {
    fn format_fields<R: RecordFields>(&self, writer: Writer<'w>, fields: R) -> fmt::Result {
        let mut visitor = DefaultVisitor::new(writer, true);
        fields.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            if field.name() == "message" {
                visitor.record_debug(field, value);
            }
        });
        visitor.finish()
    }
}

/// The panic hook writes past the queue, and would block a handler in its transaction. That
/// handler's panic is logged anyway.
fn skip_panic_hook_while_full() {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if wait_for_room(PANIC_LIMIT) {
            hook(info);
        }
    }));
}

/// Writes `text` to standard error, after the lines before it. A full pipe does not hold it up.
pub(crate) fn print(text: &[u8]) {
    match QUEUE.get_or_init(|| Queue::start(write_above_bars, report_dropped).ok()) {
        Some(queue) => queue.send(text),
        None => write_above_bars(text),
    }
}

/// Waits a while for the lines that are yet to be written, and returns whether all were.
pub(crate) async fn flush() -> bool {
    let Some(Some(queue)) = QUEUE.get() else { return true };
    if queue.flush(Duration::ZERO) {
        return true;
    }
    tokio::task::spawn_blocking(|| queue.flush(FLUSH_LIMIT)).await.unwrap_or(false)
}

/// Waits a while until standard error can be written to without blocking, and returns whether it can.
pub(crate) async fn has_room() -> bool {
    tokio::task::spawn_blocking(|| wait_for_room(FLUSH_LIMIT)).await.unwrap_or(true)
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn wait_for_room(limit: Duration) -> bool {
    let mut stderr = libc::pollfd { fd: libc::STDERR_FILENO, events: libc::POLLOUT, revents: 0 };
    let milliseconds = limit.as_millis() as libc::c_int;
    // SAFETY: it is given one `pollfd`, and told so.
    let ready = unsafe { libc::poll(&raw mut stderr, 1, milliseconds) };
    // Zero is a time-out. A failure says nothing of the reader.
    ready != 0
}

#[cfg(not(unix))]
fn wait_for_room(_limit: Duration) -> bool {
    true
}

fn write_above_bars(text: &[u8]) {
    // A closed standard error leaves nowhere to report the failure.
    let write = || drop(io::stderr().write_all(text));
    bars().map_or_else(write, |bars| bars.suspend(write));
}

fn report_dropped(lines: u64) {
    tracing::warn!("{lines} lines of the log were dropped, because standard error was not read");
}

/// Standard error, by way of the queue. The subscriber gives it one whole line at a time.
struct Queued;

impl Write for Queued {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        print(line);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
