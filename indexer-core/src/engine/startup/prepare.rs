//! Makes the database ready, or leaves it untouched and names everything that is in the way.

use std::sync::Arc;

use supra_indexer_model::names::printable;

use crate::collector_spec::CollectorSpec;
use crate::db::checkpoints::Checkpoint;
use crate::db::schema::Schema;
use crate::db::{Failure, revision};
use crate::net::UNKNOWN_CHAIN;
use crate::projection::Registered;
use crate::{DbConnection, Error, FirstBlock, replica};

/// A collector to run.
#[derive(Clone)]
pub(crate) struct Job {
    pub spec: Arc<CollectorSpec>,
    /// Its event's type, with every address spelled out in one way.
    pub event_type: String,
}

impl Job {
    /// Fails if the table was filled from another event.
    pub fn check_event_type(&self, stored: &Checkpoint) -> Result<(), Error> {
        match &stored.event_type {
            Some(other) if *other != self.event_type => Err(Error::schema(
                format!(
                    "`{}` holds `{}`, but is now set to `{}`",
                    self.spec.name,
                    printable(other),
                    self.event_type
                ),
                "check `--contract-address`; to index the other, use another database, or delete this \
                 table's rows, and those of its name in `block_heights` and `ingestion_errors`",
            )),
            _ => Ok(()),
        }
    }
}

/// What the nodes said of the chain.
#[derive(Clone)]
pub(super) struct Survey {
    pub id: String,
    pub tip: u64,
    pub oldest: u64,
    /// Whether every node has answered, so that none can turn out to keep older blocks.
    pub is_oldest_certain: bool,
}

#[derive(Clone)]
pub(super) struct Startup {
    pub jobs: Vec<Job>,
    pub projections: Vec<Arc<Registered>>,
    pub chain: Survey,
    pub first_block: Option<FirstBlock>,
    pub has_default_start: bool,
    pub archive_help: &'static str,
    pub last_block: u64,
    pub schema: Schema,
    /// What is already known to be wrong.
    pub problems: Vec<Error>,
}

pub(in crate::engine) struct Ready {
    pub applied: Vec<&'static str>,
    /// One for each job.
    pub checkpoints: Vec<Checkpoint>,
    /// One for each projection.
    pub of_projections: Vec<Checkpoint>,
    /// What has changed since the last run, or was asked for to no effect.
    pub notes: Vec<String>,
}

/// Fails if the database was filled from another chain.
pub(super) fn check_chain(stored: &[Checkpoint], chain_id: &str) -> Result<(), Error> {
    let ids = |stored: &Checkpoint| [&stored.chain_id, chain_id].map(|id| id == UNKNOWN_CHAIN);
    let is_foreign =
        |stored: &&Checkpoint| stored.chain_id != chain_id && ids(stored) == [false; 2];
    let Some(foreign) = stored.iter().find(is_foreign) else {
        return Ok(());
    };
    Err(Error::wrong_chain(
        format!(
            "the database holds chain {}, but the node is on chain {chain_id}",
            printable(&foreign.chain_id)
        ),
        "use a node of that chain, or another `--database-url` for this one",
    ))
}

impl Startup {
    /// Fails as [`Self::prepare`] would on an empty database, which need not be created to find out.
    pub fn rehearse(&self) -> Result<(), Error> {
        let refusals = self.jobs.iter().filter_map(|job| self.checkpoint(job, None).err());
        Error::all(self.problems.iter().cloned().chain(refusals))
    }

    /// Migrates, checks and seeds. It is one transaction, so an error undoes all of it.
    ///
    /// It locks only the checkpoints that it changes. A running replica may have one locked for long.
    pub fn prepare(mut self, connection: &mut DbConnection<'_>) -> Result<Ready, Failure> {
        let mut problems = std::mem::take(&mut self.problems);
        let applied = self.schema.migrate(connection)?;
        problems.extend(self.schema.mismatch(connection)?);
        if let Err(foreign) = check_chain(&Checkpoint::all(connection)?, &self.chain.id) {
            Error::all(problems.drain(..).chain([foreign]))?;
        }

        // A source that names its chain may yet turn out to be of another than the nameless one stored.
        if let Some(stored) = Checkpoint::all(connection)?.pop() {
            self.chain.id = stored.chain_id;
        }
        let mut of_projections = Vec::new();
        for projection in &self.projections {
            match projection.claim(connection, &self.chain.id) {
                Err(Failure::Fatal(problem)) => problems.push(problem),
                claimed => of_projections.push(claimed?),
            }
        }
        let (mut checkpoints, mut notes) = (Vec::new(), Vec::new());
        for job in &self.jobs {
            let stored = Checkpoint::find(connection, job.spec.name)?;
            let is_unchanged =
                stored.is_some() && self.checkpoint(job, stored.as_ref()).ok() == stored;
            let stored = match is_unchanged {
                true => stored,
                // Unlocked, a save could undo what another process commits in the meantime.
                false => Checkpoint::lock(connection, job.spec.name)?,
            };
            let stored = stored.filter(Checkpoint::is_collector);
            match self.checkpoint(job, stored.as_ref()) {
                Ok(checkpoint) => {
                    match &stored {
                        Some(stored) => {
                            problems.extend(self.rival(connection, stored, &checkpoint)?);
                            notes.extend(self.notes(stored, &checkpoint));
                        }
                        None => revision::outdate_readers(connection, &checkpoint.name)?,
                    }
                    if !is_unchanged {
                        checkpoint.save(connection)?;
                    }
                    checkpoints.push(checkpoint);
                }
                Err(problem) => problems.push(problem),
            }
        }
        Error::all(problems)?;
        Ok(Ready { applied, checkpoints, of_projections, notes })
    }

    /// An old version that restarts during a deploy must not take a table back from the new one.
    fn rival(
        &self,
        connection: &mut DbConnection<'_>,
        stored: &Checkpoint,
        ours: &Checkpoint,
    ) -> Result<Option<Error>, Failure> {
        let is_outdated = !stored.has_definition_of(ours)
            && self.schema.migrations.are_overtaken(connection)?
            && replica::is_run_elsewhere(connection, stored)?;
        Ok(is_outdated.then(|| {
            Error::superseded(
                format!("a newer version of this program is indexing `{}`", ours.name),
                "run that version; or to go back to this one, stop that one first",
            )
        }))
    }

    fn notes(&self, stored: &Checkpoint, new: &Checkpoint) -> Vec<String> {
        let Checkpoint { name, first_block, block_height, .. } = new;
        let mut notes = Vec::new();
        if stored.fingerprint != new.fingerprint && block_height >= first_block {
            notes.push(format!(
                "{name}: its definition has changed, but its rows up to block {block_height} have not; \
                 the subcommand `refetch {name}` brings them up to date"
            ));
        }
        if stored.first_block != *first_block {
            notes.push(format!(
                "{name}: it is empty, so `--first-block` moves its start from block {} to {first_block}",
                stored.first_block
            ));
        }
        let is_obeyed = |asked: &FirstBlock| match asked {
            FirstBlock::Height(height) => height.cast_signed() == *first_block,
            FirstBlock::Earliest => first_block.cast_unsigned() <= self.chain.oldest,
            FirstBlock::Latest => false,
        };
        if self.first_block.is_some_and(|asked| !is_obeyed(&asked)) {
            notes.push(format!(
                "{name}: it began at block {first_block} and goes on from there; `--first-block` \
                 only applies to a table without a checkpoint"
            ));
        }
        notes
    }

    /// The checkpoint to start from. Progress that is stored is never given up.
    fn checkpoint(&self, job: &Job, stored: Option<&Checkpoint>) -> Result<Checkpoint, Error> {
        let Survey { oldest, tip, .. } = self.chain;
        let name = job.spec.name;
        stored.map_or(Ok(()), |stored| job.check_event_type(stored))?;

        let (first_block, block_height) = match (
            stored.filter(|stored| stored.has_progress()),
            stored,
            self.first_block.unwrap_or_default(),
        ) {
            (Some(stored), ..) => {
                match self.first_block {
                    Some(FirstBlock::Height(asked)) => check_same_start(stored, asked)?,
                    Some(FirstBlock::Earliest) if oldest.cast_signed() < stored.first_block => {
                        check_same_start(stored, oldest)?
                    }
                    _ => {}
                }
                (stored.first_block, stored.block_height)
            }
            (None, _, FirstBlock::Height(first)) => starting_at(first),
            // Its table was emptied, or nothing has been committed yet. It starts where it did.
            (None, Some(stored), _) => (stored.first_block, stored.block_height),
            (None, None, _) if self.first_block.is_none() && !self.has_default_start => {
                return Err(Error::usage(
                    format!(
                        "`{name}` has no checkpoint yet, and this chain is too long to read from its start unasked"
                    ),
                    format!(
                        "pass `--first-block` with a number, `latest` (now {tip}) or `earliest`"
                    ),
                ));
            }
            (None, None, FirstBlock::Earliest) if oldest > 0 && !self.chain.is_oldest_certain => {
                return Err(Error::node(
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
            fingerprint: Some(job.spec.fingerprint()),
            // A projection may already be past a first block that has moved.
            generation: stored.map_or(0, |old| {
                old.generation.saturating_add((old.first_block != first_block).into())
            }),
            inputs: None,
            problem: None,
            // A table that was emptied may be filled from another chain.
            reference_block: stored
                .filter(|_| block_height >= first_block)
                .and_then(|stored| stored.reference_block.clone()),
            holder: stored.map_or(0, |stored| stored.holder),
        };

        let next = checkpoint.next_block();
        if next < oldest && next <= self.last_block && self.chain.is_oldest_certain {
            let mut help = self.archive_help.to_owned();
            if block_height < first_block {
                help += &format!(", or start later with `--first-block {oldest}`");
            }
            let problem = format!(
                "`{name}` needs block {next}, but the oldest that the node keeps is {oldest}"
            );
            return Err(Error::pruned(problem, help));
        }
        Ok(checkpoint)
    }
}

fn starting_at(first: u64) -> (i64, i64) {
    (first.cast_signed(), first.cast_signed() - 1)
}

/// A first block within what is already indexed asks for nothing new. Any other cannot be obeyed.
fn check_same_start(stored: &Checkpoint, asked: u64) -> Result<(), Error> {
    let Checkpoint { name, first_block, block_height, .. } = stored;
    let (consequence, help) = if asked.cast_signed() < *first_block {
        let (to, from) = (first_block - 1, asked);
        let command = format!("refetch {name} --from {from} --to {to}");
        ("would need earlier blocks", format!("add them with the subcommand `{command}`"))
    } else if asked > stored.next_block() {
        (
            "would leave a gap",
            "to start only a new event there, add `--events` with its name".into(),
        )
    } else {
        return Ok(());
    };
    Err(Error::setup(
        format!(
            "`{name}` has blocks {first_block} to {block_height}, so a start at block {asked} {consequence}"
        ),
        format!("leave out `--first-block` to resume; or {help}"),
    ))
}
