//! The one set of words in which the terminal and the dashboard say what a worker or a run is doing.

use serde::Serialize;

use super::Cause;
use crate::db::checkpoints::{Problem, State};

/// They are in the order of their urgency, so a run is in the greatest state of its workers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(not(feature = "http"), allow(dead_code))]
pub(crate) enum ShownState {
    /// `--events` leaves it out.
    LeftOut,
    /// This process does not run it, and cannot tell whether another does.
    Unknown,
    /// Another process runs it.
    Standby,
    /// A consumer that has nothing to do, but is not up to date with the chain.
    Idle,
    Done,
    UpToDate,
    Streaming,
    Polling,
    /// A consumer that is reading stored rows.
    CatchingUp,
    Rebuilding,
    BuildingIndexes,
    /// It is far from the chain's tip, or reads a table that is.
    Backfilling,
    Starting,
    Outdated,
    /// A try has failed, too lately for that to count as a hold-up.
    Retrying,
    NoNewBlocks,
    /// Its next event is in `ingestion_errors`.
    Waiting,
    Blocked,
    NodeBehind,
    NodeAway,
    Failing,
    Stopped,
}

/// How much attention a state needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Tone {
    /// It is neither good nor bad.
    Plain,
    Good,
    /// It is on its way, and needs nobody.
    Busy,
    Warning,
    Bad,
}

impl ShownState {
    pub fn of_cause(cause: Cause) -> Self {
        match cause {
            Cause::Lock | Cause::Database | Cause::SlowCode => Self::Blocked,
            Cause::NodeAway => Self::NodeAway,
            Cause::NodeBehind => Self::NodeBehind,
            Cause::FailingCode => Self::Failing,
        }
    }

    pub fn of_problem(problem: &Problem) -> Self {
        match (problem.cause, problem.state) {
            (Some(cause), _) => Self::of_cause(cause),
            (None, State::Failing) => Self::Failing,
            (None, State::Blocked) => Self::Blocked,
            (None, State::Waiting) => Self::Waiting,
            (None, State::Stopped) => Self::Stopped,
        }
    }

    pub fn words(self) -> &'static str {
        self.words_and_tone().0
    }

    pub fn tone(self) -> Tone {
        self.words_and_tone().1
    }

    pub fn is_trouble(self) -> bool {
        self.tone() >= Tone::Warning
    }

    pub fn is_fault_of_nodes(self) -> bool {
        matches!(self, Self::NodeAway | Self::NodeBehind)
    }

    fn words_and_tone(self) -> (&'static str, Tone) {
        match self {
            Self::LeftOut => ("left out", Tone::Plain),
            Self::Unknown => ("unknown", Tone::Plain),
            Self::Standby => ("standby", Tone::Plain),
            Self::Idle => ("idle", Tone::Plain),
            Self::Done => ("done", Tone::Good),
            Self::UpToDate => ("up to date", Tone::Good),
            Self::Streaming => ("streaming", Tone::Good),
            Self::Polling => ("polling", Tone::Good),
            Self::CatchingUp => ("catching up", Tone::Busy),
            Self::Rebuilding => ("rebuilding", Tone::Busy),
            Self::BuildingIndexes => ("building indexes", Tone::Busy),
            Self::Backfilling => ("backfilling", Tone::Busy),
            Self::Starting => ("starting", Tone::Busy),
            Self::Outdated => ("outdated", Tone::Warning),
            Self::Retrying => ("retrying", Tone::Warning),
            Self::NoNewBlocks => ("no new blocks", Tone::Warning),
            Self::Waiting => ("waiting", Tone::Warning),
            Self::Blocked => ("blocked", Tone::Warning),
            Self::NodeBehind => ("node behind", Tone::Bad),
            Self::NodeAway => ("node away", Tone::Bad),
            Self::Failing => ("failing", Tone::Bad),
            Self::Stopped => ("stopped", Tone::Bad),
        }
    }
}
