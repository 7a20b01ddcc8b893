//! SIGINT and SIGTERM, for as long as a run lasts.

#[cfg(unix)]
mod unix;

use std::convert::Infallible;
use std::thread;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

#[cfg(unix)]
use unix::Signals;

use crate::Error;

/// `timeout` and some supervisors send one signal twice: to the process and to its group. Signals
/// within this time of the first count as that one.
const REPEAT_TIME: Duration = Duration::from_secs(1);

/// Listens from now on. The future cancels `stop` at the first signal, and ends the process at the second.
///
/// Once it is dropped, a signal means what it would have meant without it.
pub(super) fn listen(stop: CancellationToken) -> Result<impl Future<Output = Infallible>, Error> {
    let signals = Signals::listen().map_err(|error| {
        let problem = format!("cannot listen for signals: {error}");
        Error::setup(problem, "pass one to `Indexer::shutdown`").caused_by(error)
    })?;
    Ok(stop_then_quit(signals, stop))
}

async fn stop_then_quit(mut signals: Signals, stop: CancellationToken) -> Infallible {
    signals.next().await;
    let first = Instant::now();
    ignore_repeats();
    stop.cancel();
    tracing::info!("stopping; signal again to quit without waiting for the database");
    while first.elapsed() < REPEAT_TIME {
        signals.next().await;
    }
    std::process::exit(130)
}

/// Keeps such a repeat from killing the process, even if the run has ended by the time it comes.
fn ignore_repeats() {
    let listener = Signals::listen();
    let listen_a_while = move || {
        thread::sleep(REPEAT_TIME);
        drop(listener);
    };
    // The runtime may not last that long. Without the thread, only the exit status is at stake.
    drop(thread::Builder::new().spawn(listen_a_while));
}

/// On Windows, Tokio itself lets Ctrl-C end a process in which nobody listens.
#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn listen() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
