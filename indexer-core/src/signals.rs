//! SIGINT and SIGTERM.

use std::io;
use std::time::{Duration, Instant};

use tokio::signal;
use tokio::sync::oneshot;

const ECHO: Duration = Duration::from_secs(1);

/// Listens from now on. The future ends at the first signal; a second one ends the process.
pub(crate) fn first() -> io::Result<impl Future<Output = ()> + Send> {
    let mut signals = Signals::listen()?;
    let (stop, stopped) = oneshot::channel();
    tokio::spawn(async move {
        signals.next().await;
        // Once the run is over, the signal means what it would have meant without us.
        if stop.send(()).is_ok() {
            tracing::info!("stopping; signal again to quit without waiting for the database");
            // `timeout` and some supervisors send one signal twice: to the process and to its group.
            let first = Instant::now();
            while first.elapsed() < ECHO {
                signals.next().await;
            }
        }
        std::process::exit(130);
    });
    Ok(async {
        let _ = stopped.await;
    })
}

#[cfg(unix)]
struct Signals([signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn listen() -> io::Result<Self> {
        use signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn listen() -> io::Result<Self> {
        signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
