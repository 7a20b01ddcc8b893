//! What each *worker* of a run is doing, for the terminal and the API. A worker is the task of one
//! collector, projection or sink.

mod histogram;
mod hold_up;
mod run;
mod shown_state;
mod snapshot;
pub(crate) mod watchdog;
mod worker;

pub(crate) use histogram::Histogram;
pub(crate) use hold_up::HoldUp;
#[cfg(feature = "http")]
pub(crate) use hold_up::THRESHOLD as HOLD_UP_THRESHOLD;
#[cfg(feature = "http")]
pub(crate) use run::WorkerHeights;
pub(crate) use run::{Ending, RunProgress, StreamState};
pub(crate) use shown_state::{ShownState, Tone};
pub(crate) use snapshot::{NEAR_BLOCKS, Snapshot, WorkerStatus};
use worker::WorkerState;
pub(crate) use worker::{Activity, WorkerProgress};

pub(crate) use crate::db::checkpoints::Cause;
