//! What each *worker* of a run is doing, for the terminal and the API. A worker is the task of one
//! collector, projection or sink.

mod histogram;
mod hold_up;
mod run;
mod snapshot;
pub(crate) mod watchdog;
mod worker;

pub(crate) use histogram::Histogram;
pub(crate) use hold_up::{Cause, HoldUp};
#[cfg(feature = "http")]
pub(crate) use run::WorkerHeights;
pub(crate) use run::{RunProgress, StreamState};
pub(crate) use snapshot::{Snapshot, WorkerStatus};
use worker::WorkerState;
pub(crate) use worker::{Activity, WorkerProgress};
