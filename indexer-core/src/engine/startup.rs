//! Makes the database ready, or leaves it untouched and names everything that is in the way.

use std::sync::Arc;

use supra_indexer_model::names::printable;

use super::rows::Registration;
use crate::db::checkpoints::Checkpoint;
use crate::db::{Failure, catalog};
use crate::{Connection, Error, FirstBlock, Migrations};

/// A collector to run.
#[derive(Clone)]
pub(crate) struct Job {
    pub registration: Arc<Registration>,
    /// Its event's type, with every address spelled out in one way.
    pub event_type: String,
}

/// What the nodes said of the chain.
pub(super) struct Chain {
    pub id: String,
    pub tip: u64,
    pub oldest: u64,
    /// Whether every node has answered, so that none can turn out to keep older blocks.
    pub is_oldest_certain: bool,
}

pub(super) struct Startup {
    pub jobs: Vec<Job>,
    pub chain: Chain,
    pub first_block: FirstBlock,
    pub last_block: u64,
    pub migrations: Migrations,
    pub migrates: bool,
    /// What is already known to be wrong.
    pub problems: Vec<Error>,
}

pub(super) struct Ready {
    pub applied: Vec<&'static str>,
    /// One for each job.
    pub checkpoints: Vec<Checkpoint>,
}

impl Startup {
    /// Fails as [`Self::prepare`] would on an empty database, which need not be created to find out.
    pub fn rehearse(&self) -> Result<(), Error> {
        let refusals = self.jobs.iter().filter_map(|job| self.checkpoint(job, None).err());
        Error::all(self.problems.iter().cloned().chain(refusals))
    }

    /// Migrates, checks and seeds. It is one transaction, so an error undoes all of it.
    pub fn prepare(
        mut self,
        connection: &mut Connection<'_>,
        schema: Option<&str>,
    ) -> Result<Ready, Failure> {
        let mut problems = std::mem::take(&mut self.problems);
        let applied = if self.migrates {
            self.migrations.apply(connection, schema)?
        } else {
            self.migrations.require_applied(connection).map(|()| Vec::new())?
        };
        problems.extend(self.table_differences(connection)?);

        let stored = Checkpoint::all(connection)?;
        let mut checkpoints = Vec::new();
        if let Some(foreign) = stored.iter().find(|stored| stored.chain_id != self.chain.id) {
            problems.push(Error::new(
                format!(
                    "the database holds chain {}, but the node is on chain {}",
                    printable(&foreign.chain_id),
                    self.chain.id
                ),
                "use a node of that chain, or another `--database-url` for this one",
            ));
        } else {
            for job in &self.jobs {
                let stored = stored.iter().find(|stored| stored.name == job.registration.name);
                match self.checkpoint(job, stored) {
                    Ok(checkpoint) => checkpoints.push((checkpoint, stored)),
                    Err(problem) => problems.push(problem),
                }
            }
        }
        Error::all(problems)?;

        for (checkpoint, _) in checkpoints.iter().filter(|(new, stored)| *stored != Some(new)) {
            checkpoint.save(connection)?;
        }
        Ok(Ready { applied, checkpoints: checkpoints.into_iter().map(|(new, _)| new).collect() })
    }

    fn table_differences(&self, connection: &mut Connection<'_>) -> Result<Option<Error>, Failure> {
        let mut differences = Vec::new();
        for table in self.jobs.iter().filter_map(|job| job.registration.table) {
            differences.extend(catalog::differences(connection, table)?);
        }
        let help = if self.migrations.postgres.is_empty() && self.migrations.sqlite.is_empty() {
            "add `.migrations(migrations!())` to the `Indexer`"
        } else {
            "if a newer version of this program migrated the database, run that one; \
             if a table was changed by hand, change it back"
        };
        let problem =
            format!("the database does not match the structs:\n  - {}", differences.join("\n  - "));
        Ok((!differences.is_empty()).then(|| Error::new(problem, help)))
    }

    /// The checkpoint to start from. Progress that is stored is never given up.
    fn checkpoint(&self, job: &Job, stored: Option<&Checkpoint>) -> Result<Checkpoint, Error> {
        let Chain { oldest, tip, .. } = self.chain;
        let name = job.registration.name;
        if let Some(other) = stored.and_then(|stored| stored.event_type.as_ref())
            && *other != job.event_type
        {
            return Err(Error::new(
                format!(
                    "`{name}` holds `{}`, but is now set to `{}`",
                    printable(other),
                    job.event_type
                ),
                "check `--contract-address`; to index both, give this one another table or database",
            ));
        }

        let has_progress = |stored: &&Checkpoint| stored.block_height >= stored.first_block;
        let (first_block, block_height) = match (
            stored.filter(has_progress),
            stored,
            self.first_block,
        ) {
            (Some(stored), _, first_block) => {
                check_same_start(stored, first_block)?;
                (stored.first_block, stored.block_height)
            }
            (None, _, FirstBlock::Height(first)) => starting_at(first),
            // Its table was emptied, or nothing has been committed yet. It starts where it did.
            (None, Some(stored), _) => (stored.first_block, stored.block_height),
            (None, None, FirstBlock::Earliest) if oldest > 0 && !self.chain.is_oldest_certain => {
                return Err(Error::new(
                    format!(
                        "where `{name}` begins is in doubt: a node that has not answered may keep blocks before {oldest}"
                    ),
                    "start again once every `--rpc-url` answers, or give `--first-block`",
                ));
            }
            (None, None, FirstBlock::Earliest) => starting_at(oldest),
            (None, None, FirstBlock::Latest) => starting_at(tip),
        };
        let checkpoint = Checkpoint {
            name: name.to_owned(),
            block_height,
            first_block,
            chain_id: self.chain.id.clone(),
            event_type: Some(job.event_type.clone()),
            fingerprint: Some(job.registration.fingerprint()),
            generation: stored.map_or(0, |stored| stored.generation),
        };

        let next = checkpoint.next_block();
        if next < oldest && next <= self.last_block && self.chain.is_oldest_certain {
            let mut help = "add an archive node with `--rpc-url`".to_owned();
            if block_height < first_block {
                help += &format!(", or start later with `--first-block {oldest}`");
            }
            let problem = format!(
                "`{name}` needs block {next}, but the oldest that the node keeps is {oldest}"
            );
            return Err(Error::new(problem, help));
        }
        Ok(checkpoint)
    }
}

fn starting_at(first: u64) -> (i64, i64) {
    (first.cast_signed(), first.cast_signed() - 1)
}

/// A first block within what is already indexed asks for nothing new. Any other cannot be obeyed.
fn check_same_start(stored: &Checkpoint, first_block: FirstBlock) -> Result<(), Error> {
    let FirstBlock::Height(asked) = first_block else { return Ok(()) };
    let Checkpoint { name, first_block, block_height, .. } = stored;
    let consequence = if asked.cast_signed() < *first_block {
        "would need earlier blocks"
    } else if asked > stored.next_block() {
        "would leave a gap"
    } else {
        return Ok(());
    };
    Err(Error::new(
        format!(
            "`{name}` has blocks {first_block} to {block_height}, so `--first-block {asked}` {consequence}"
        ),
        "leave the flag out to resume; to start only a new event there, add `--events` with its name",
    ))
}
