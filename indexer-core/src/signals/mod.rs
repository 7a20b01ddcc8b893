//! SIGINT and SIGTERM, for as long as a run lasts.

#[cfg(unix)]
mod unix;

use std::convert::Infallible;
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

#[cfg(unix)]
use unix::Signals;

use crate::Error;
use crate::engine::Shutdown;

/// `timeout` and some supervisors send one signal twice: to the process and to its group. Signals
/// within this time of the first count as that one.
const ECHO: Duration = Duration::from_secs(1);

/// Runs `work` with a shutdown that comes at the first signal. A second one ends the process.
///
/// Once `work` has ended, a signal means what it would have meant without it.
pub(crate) async fn with_shutdown<F: Future<Output = Result<(), Error>>>(
    work: impl FnOnce(Shutdown) -> F,
) -> Result<(), Error> {
    let signals = Signals::listen().map_err(|error| {
        Error::setup(
            format!("cannot listen for signals: {error}"),
            "pass one to `Indexer::shutdown`",
        )
    })?;
    let (stop, stopped) = oneshot::channel();
    let shutdown = Box::pin(async {
        let _ = stopped.await;
    });
    tokio::select! {
        biased;
        outcome = work(shutdown) => outcome,
        never = stop_then_quit(signals, stop) => match never {},
    }
}

async fn stop_then_quit(mut signals: Signals, stop: oneshot::Sender<()>) -> Infallible {
    signals.next().await;
    let first = Instant::now();
    ignore_echoes();
    let _ = stop.send(());
    tracing::info!("stopping; signal again to quit without waiting for the database");
    while first.elapsed() < ECHO {
        signals.next().await;
    }
    std::process::exit(130)
}

/// Keeps an echo from killing the process, even if the run has ended by the time it comes.
fn ignore_echoes() {
    let listener = Signals::listen();
    let listen_a_while = move || {
        thread::sleep(ECHO);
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
