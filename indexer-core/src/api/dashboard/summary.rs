//! A state with its cause and what to do, for one worker or for the whole run.

use serde_json::{Value, json};

use crate::db::checkpoints::{EventLocation, Problem};
use crate::progress::{Cause, Ending, HOLD_UP_THRESHOLD, ShownState, Snapshot, WorkerStatus};

#[derive(Clone)]
pub(super) struct Summary {
    pub state: ShownState,
    cause: Option<String>,
    help: Option<String>,
    /// The event at fault, if one is known.
    event: Option<EventLocation>,
}

impl Summary {
    pub fn new(state: ShownState) -> Self {
        let help = match state {
            ShownState::Outdated => Some("start the indexer, which rebuilds it"),
            ShownState::NoNewBlocks => {
                Some("if the chain has gone on, the node is stuck; add another with `--rpc-url`")
            }
            ShownState::Retrying => Some("nothing is lost, and it is tried again by itself"),
            ShownState::Blocked => Some(Cause::Lock.help()),
            ShownState::NodeAway => Some(Cause::NodeAway.help()),
            ShownState::NodeBehind => Some(Cause::NodeBehind.help()),
            _ => None,
        };
        Self { state, cause: None, help: help.map(str::to_owned), event: None }
    }

    pub fn without_help(state: ShownState) -> Self {
        Self { help: None, ..Self::new(state) }
    }

    pub fn because(self, cause: impl Into<String>) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn of_problem(problem: &Problem) -> Self {
        let (reason, help) = problem.reason_and_help();
        let summary = Self::new(ShownState::of_problem(problem)).because(reason).with_help(help);
        Self { event: problem.event.clone(), ..summary }
    }

    /// That of a worker of this process. `stored` is what the database says is wrong with it.
    pub fn of_worker(worker: &WorkerStatus, stored: Option<&Problem>) -> Self {
        // A stored problem has the event and the whole message, but may be left from an earlier run.
        let is_current = |problem: &&Problem| match ShownState::of_problem(problem) {
            ShownState::Failing if worker.shown == ShownState::Retrying => true,
            state => [state, ShownState::Standby].contains(&worker.shown),
        };
        match (stored.filter(is_current), &worker.hold_up) {
            (Some(problem), None) => Self::of_problem(problem),
            (Some(problem), Some(_)) if problem.event.is_some() => Self::of_problem(problem),
            (_, Some(hold_up)) => Self::of_problem(&hold_up.to_problem()),
            (None, None) if worker.shown == ShownState::Standby => {
                Self::new(worker.shown).because("another replica runs it")
            }
            (None, None) => Self { cause: worker.reason.clone(), ..Self::new(worker.shown) },
        }
    }

    /// That of a run which has yet to start its workers.
    pub fn of_start(live: &Snapshot) -> Self {
        let starting = Self::new(ShownState::Starting);
        if let Some(wait) = &live.start_waits_for {
            return Self::new(wait.state).because(&wait.reason);
        }
        let Some(traffic) = &live.traffic else {
            return starting.because("it is reading the database");
        };
        let is_away = traffic.failing_for.is_some_and(|time| time >= HOLD_UP_THRESHOLD);
        match &traffic.last_fault {
            Some((fault, _)) if is_away => Self::new(ShownState::NodeAway).because(fault),
            _ if traffic.last_tip.is_none() => starting.because("it is waiting for the node"),
            _ => starting.because("it is checking the node, and preparing the tables"),
        }
    }

    pub fn of_ending(ending: &Ending, live: &Snapshot) -> Self {
        match ending {
            Ending::AtLastBlock => {
                let block = live.last_block.map(|last| format!(", {last}")).unwrap_or_default();
                Self::new(ShownState::Done)
                    .because(format!("it has reached its last block{block}"))
                    .with_help(
                        "once the process has exited, the subcommand `serve` shows its tables",
                    )
            }
            Ending::ToldToStop => Self::new(ShownState::Stopped)
                .because("it was told to stop")
                .with_help("start it again, which resumes at its checkpoints"),
            Ending::Failed(error) => {
                let summary = Self::new(ShownState::Stopped).because(error.problem());
                summary.with_help(error.help())
            }
        }
    }

    pub fn to_json(&self) -> Value {
        json!({
            "words": self.state.words(),
            "tone": self.state.tone(),
            "cause": self.cause,
            "help": self.help,
            "event": self.event,
        })
    }
}
