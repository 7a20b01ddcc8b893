//! The two cases in which a run ends the process itself, in place of returning its error: its
//! command line is wrong, or nobody reads the standard error to which `main` would print it.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Error, ErrorKind, logging};

/// How many indexers of this process are running.
static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// What one run may do to the process. It counts as running until this is dropped.
pub(super) struct ExitPolicy {
    /// Whether the settings are from the command line.
    is_from_command_line: bool,
    /// Whether the program has left the signals to the indexer.
    handles_signals: bool,
}

impl ExitPolicy {
    pub fn new(is_from_command_line: bool, handles_signals: bool) -> Self {
        RUNNING.fetch_add(1, Ordering::Relaxed);
        Self { is_from_command_line, handles_signals }
    }

    /// Writes out the log, and returns unless `outcome` ends the process.
    pub async fn finish(self, outcome: &Result<(), Error>) {
        if let Err(error) = outcome
            && self.is_from_command_line
            && error.kind() == ErrorKind::Usage
        {
            print(error);
            logging::flush().await;
            std::process::exit(2);
        }
        let is_flushed = logging::flush().await;
        let Err(error) = outcome else { return };
        let is_only_run = RUNNING.load(Ordering::Relaxed) == 1;
        let owns_process = self.is_from_command_line && self.handles_signals && is_only_run;
        // If nobody reads standard error, `main` would wait for ever to print the error, and no
        // supervisor would see an exit.
        if owns_process && !(is_flushed && logging::has_room().await) {
            print(error);
            std::process::exit(1);
        }
    }
}

impl Drop for ExitPolicy {
    fn drop(&mut self) {
        RUNNING.fetch_sub(1, Ordering::Relaxed);
    }
}

fn print(error: &Error) {
    logging::print(format!("error: {error}\n").as_bytes());
}
