//! How far everything has come, from the database alone.

use serde::Serialize;
use supra_indexer_model::names::printable;

use crate::DbConnection;
use crate::db::checkpoints::{Checkpoint, Problem, State};
use crate::db::ingestion_errors::{Records, count_unresolved};
use crate::db::{Failure, replicas};

#[derive(Serialize)]
pub(crate) struct Status {
    pub chain_id: Option<String>,
    pub collectors: Vec<Entry>,
    pub projections: Vec<Entry>,
}

#[derive(Serialize)]
pub(crate) struct Entry {
    pub name: String,
    pub state: &'static str,
    first_block: i64,
    /// Absent until a block is done.
    pub block_height: Option<i64>,
    #[serde(flatten)]
    pub kind: Kind,
    pub problem: Option<Problem>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Kind {
    Collector {
        event_type: Option<String>,
        unresolved_errors: i64,
        /// Those of the errors that only say that a transaction may have had more events.
        possible_losses: i64,
    },
    Projection {
        version: Option<u32>,
        inputs: Vec<String>,
        lag_blocks: i64,
    },
}

impl Entry {
    fn new(
        own: &Checkpoint,
        all: &[Checkpoint],
        hold_up: Option<Problem>,
        unresolved_errors: i64,
        possible_losses: i64,
    ) -> Self {
        let (kind, state) = match own.generations() {
            None => {
                let event_type = own.event_type.clone();
                (Kind::Collector { event_type, unresolved_errors, possible_losses }, "ok")
            }
            Some(read) => {
                let inputs = || all.iter().filter(|input| read.contains_key(&input.name));
                let ready = inputs().map(|input| input.block_height).min();
                let lag_blocks =
                    ready.map_or(0, |ready| ready.saturating_sub(own.block_height).max(0));
                let is_outdated = inputs().any(|input| read[&input.name] != input.generation);
                let state = match lag_blocks {
                    _ if is_outdated || read.is_empty() => "outdated",
                    0 => "ok",
                    _ => "behind",
                };
                let inputs = read.keys().cloned().collect();
                (Kind::Projection { version: own.version(), inputs, lag_blocks }, state)
            }
        };
        // A failure that the checkpoint records names its event, but a lock may have come since.
        let problem = match hold_up {
            Some(blocked @ Problem { state: State::Blocked, .. }) => Some(blocked),
            failing => own.problem().or(failing),
        };
        let state = match problem.as_ref().map(|problem| problem.state) {
            Some(State::Failing) => "failing",
            Some(State::Blocked) => "blocked",
            Some(State::Waiting) => "waiting",
            Some(State::Stopped) => "stopped",
            None => state,
        };
        let block_height = (own.block_height >= own.first_block).then_some(own.block_height);
        Self {
            name: own.name.clone(),
            state,
            first_block: own.first_block,
            block_height,
            kind,
            problem,
        }
    }

    fn cells(&self) -> [String; 6] {
        let (errors, source) = match &self.kind {
            Kind::Collector { event_type, unresolved_errors, .. } => {
                (unresolved_errors.to_string(), event_type.clone().unwrap_or_default())
            }
            Kind::Projection { version, inputs, .. } => {
                let kind = version
                    .map_or("sink".to_owned(), |version| format!("projection, version {version}"));
                ("-".to_owned(), format!("{kind}: {}", inputs.join(", ")))
            }
        };
        let height = self.block_height.map_or("-".to_owned(), |height| height.to_string());
        let first = self.first_block.to_string();
        [&self.name, self.state, &first, &height, &errors, &source].map(printable)
    }
}

impl Status {
    pub fn read(connection: &mut DbConnection<'_>) -> Result<Self, Failure> {
        let all = Checkpoint::all(connection)?;
        let mut hold_ups = replicas::hold_ups(connection)?;
        let mut entries = Vec::new();
        for own in &all {
            let mut count = |records| count_unresolved(connection, &own.name, records, i64::MAX);
            let errors = count(Records::All)?;
            let other_errors = if errors > 0 { count(Records::WithoutPossibleLosses)? } else { 0 };
            let hold_up = hold_ups.remove(&own.name);
            entries.push(Entry::new(own, &all, hold_up, errors, (errors - other_errors).max(0)));
        }
        let (collectors, projections) =
            entries.into_iter().partition(|entry| matches!(entry.kind, Kind::Collector { .. }));
        Ok(Self {
            chain_id: all.first().map(|first| first.chain_id.clone()),
            collectors,
            projections,
        })
    }

    pub fn table(&self) -> String {
        let entries = || self.collectors.iter().chain(&self.projections);
        let head =
            ["NAME", "STATE", "FIRST BLOCK", "AT BLOCK", "ERRORS", "SOURCE"].map(String::from);
        let rows: Vec<_> = [head].into_iter().chain(entries().map(Entry::cells)).collect();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let [a, b, c, d, e] = std::array::from_fn(|column| width(column).unwrap_or(0));
        let mut lines: Vec<_> = rows
            .iter()
            .map(|[name, state, first, height, errors, source]| {
                format!("{name:a$}  {state:b$}  {first:>c$}  {height:>d$}  {errors:>e$}  {source}")
            })
            .collect();
        for Entry { name, state, problem, .. } in entries() {
            let Some(Problem { reason, event, .. }) = problem else { continue };
            let place = event.as_ref().map(|event| format!(" at {event}")).unwrap_or_default();
            lines.push(String::new());
            lines.extend(format!("`{name}` is {state}{place}: {reason}").lines().map(printable));
        }
        for Entry { name, kind, .. } in &self.collectors {
            let Kind::Collector { possible_losses: count @ 1.., .. } = kind else { continue };
            lines.push(String::new());
            lines.push(format!(
                "`{}` has possible losses among its errors: {count}. Each is a transaction whose logs \
                 are truncated, or that came without its inner instructions.",
                printable(name)
            ));
            lines.push(
                "Projections go past those, and only those, under `--skip-possible-losses`.".into(),
            );
        }
        lines.join("\n")
    }
}
