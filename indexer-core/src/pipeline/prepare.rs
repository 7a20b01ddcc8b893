//! Makes the database ready for a run, or leaves it untouched and names everything that is in the way.

use std::sync::Arc;

use supra_indexer_model::bookkeeping::version_name;
use supra_indexer_model::names::printable;

use super::asked_blocks::AskedBlocks;
use super::first_block::{ChainRange, StartRules};
use crate::cursor::{Claim, Consumer};
use crate::db::Failure;
use crate::db::checkpoints::{Checkpoint, CollectorStart};
use crate::db::entity_tables::shadow;
use crate::db::notices::Notice;
use crate::db::schema::Schema;
use crate::db::stored::block_of_row;
use crate::engine::{AddedVersion, PlannedCollector, check_chain};
use crate::height::Height;
use crate::{DbConnection, Error, replica};

#[derive(Clone)]
pub(super) struct Preparation {
    pub collectors: Vec<PlannedCollector>,
    pub consumers: Vec<Arc<dyn Consumer>>,
    pub chain_id: String,
    pub rules: StartRules,
    pub asked: AskedBlocks,
    pub schema: Schema,
    pub allows_loss: bool,
    /// What is known to be wrong so far.
    pub problems: Vec<Error>,
}

#[derive(Default)]
pub(super) struct Prepared {
    /// The names of the migrations that were run.
    pub applied: Vec<&'static str>,
    /// In the order of the [`Preparation`].
    pub collectors: Vec<Checkpoint>,
    pub added_versions: Vec<AddedVersion>,
    /// With the name of each one's collector: what has changed since the last run, or was asked for to no effect.
    pub notes: Vec<(String, String)>,
}

impl Preparation {
    /// Fails as [`Self::apply`] would on an empty database, which need not be created to find out.
    pub fn dry_run(&self) -> Result<(), Error> {
        let refusals =
            self.collectors.iter().filter_map(|collector| self.start_of(collector, None).err());
        Error::all(self.problems.iter().cloned().chain(refusals))
    }

    /// Migrates, checks the tables, and stores the checkpoints. An error undoes all of that.
    ///
    /// It locks only the checkpoints that it changes. A running replica may have one locked for long.
    pub fn apply(mut self, connection: &mut DbConnection<'_>) -> Result<Prepared, Failure> {
        let mut prepared =
            Prepared { applied: self.schema.migrate(connection)?, ..Prepared::default() };
        self.problems.extend(self.schema.mismatch(connection)?);
        Checkpoint::forget_vanished_tables(connection)?;
        let stored = Checkpoint::all(connection)?;
        if let Err(other_chain) = check_chain(&stored, &self.chain_id) {
            self.problems.push(other_chain);
            return Error::all(self.problems).map(|()| prepared).map_err(Failure::Fatal);
        }
        // The two ids are the same, or one is unknown. An unknown one that is stored must stay so,
        // because the nodes may yet turn out to have another chain.
        if let Some(stored) = stored.last() {
            self.chain_id.clone_from(&stored.chain_id);
        }

        let ChainRange { oldest, tip, is_oldest_certain } = self.rules.chain;
        let claim = Claim {
            chain_id: &self.chain_id,
            schema: &self.schema,
            starts_afresh: false,
            allows_loss: self.allows_loss,
            tip: Some(tip),
            oldest_at_nodes: if is_oldest_certain { oldest } else { Height::GENESIS },
        };
        for consumer in &self.consumers {
            match consumer.claim(connection, claim) {
                Ok(()) => {}
                Err(Failure::Fatal(problem)) => self.problems.push(problem),
                Err(transient) => return Err(transient),
            }
        }
        for collector in &self.collectors {
            match self.prepare_collector(connection, collector, &mut prepared) {
                Ok(()) => {}
                Err(Failure::Fatal(problem)) => self.problems.push(problem),
                Err(transient) => return Err(transient),
            }
        }
        self.problems.extend(self.schema.missing_served_tables(connection)?);
        Error::all(self.problems)?;
        shadow::drop_unused(connection)?;
        Ok(prepared)
    }

    fn prepare_collector(
        &self,
        connection: &mut DbConnection<'_>,
        collector: &PlannedCollector,
        prepared: &mut Prepared,
    ) -> Result<(), Failure> {
        let name = collector.spec.name;
        let stays = |stored: &Checkpoint| {
            self.start_of(collector, Some(stored)).is_ok_and(|start| start == *stored)
        };
        let unchanged = Checkpoint::find(connection, name)?.filter(stays);
        let mut stored = match unchanged.clone() {
            Some(unchanged) => Some(unchanged),
            // Without the lock, a write could undo what another process commits in the meantime.
            None => Checkpoint::lock(connection, name)?.filter(Checkpoint::is_collector),
        };
        // A scan of the chain's early blocks that has found nothing yet may be given up for a later start.
        if let (Some(stored), Some(table)) = (&mut stored, &collector.spec.table)
            && self.rules_of(name).skips_ahead_of(stored)
            && block_of_row(connection, table, Height::GENESIS, 1)?.is_none()
        {
            stored.block_height = stored.first_block.previous();
        }
        let start = self.start_of(collector, stored.as_ref())?;
        match &stored {
            None => start.create(connection)?,
            Some(stored) if unchanged.is_none() => {
                self.refuse_if_newer_version_runs(connection, stored, &start)?;
                start.redefine(connection)?;
            }
            Some(_) => {}
        }
        let notes = stored.iter().flat_map(|stored| self.rules_of(name).notes(stored, &start));
        prepared.notes.extend(notes.map(|note| (name.to_owned(), note)));
        let known_versions = stored.as_ref().map_or(1, Checkpoint::version_count);
        prepared.added_versions.extend(prepare_versions(
            connection,
            collector,
            &start,
            known_versions,
        )?);
        prepared.collectors.push(start);
        for event_type in [&collector.event_type].into_iter().chain(&collector.also) {
            Notice::remove(connection, event_type)?;
        }
        Ok(())
    }

    fn rules_of(&self, table: &str) -> StartRules {
        self.rules.of_table(table, &self.asked)
    }

    /// The checkpoint that `collector` starts from.
    fn start_of(
        &self,
        collector: &PlannedCollector,
        stored: Option<&Checkpoint>,
    ) -> Result<Checkpoint, Error> {
        let name = collector.spec.name;
        if let Some(stored) = stored {
            collector.check_event_type(stored)?;
        }
        let start = CollectorStart {
            name: name.to_owned(),
            chain_id: self.chain_id.clone(),
            event_type: collector.event_type.clone(),
            fingerprint: collector.fingerprint(),
            first_block: self.rules_of(name).first_block(name, stored)?,
        };
        let checkpoint = Checkpoint::start(start, stored);
        self.rules_of(name).check_not_pruned(&checkpoint)?;
        Ok(checkpoint)
    }

    /// An old version that restarts during a deploy must not take a table back from the new one.
    fn refuse_if_newer_version_runs(
        &self,
        connection: &mut DbConnection<'_>,
        stored: &Checkpoint,
        wanted: &Checkpoint,
    ) -> Result<(), Failure> {
        if !stored.has_definition_of(wanted)
            && self.schema.migrations.has_unknown_applied(connection)?
            && replica::is_run_elsewhere(connection, stored)?
        {
            let problem = format!("a newer version of this program is indexing `{}`", wanted.name);
            let help = "run that version; or to go back to this one, stop that one first";
            return Err(Error::superseded(problem, help).into());
        }
        Ok(())
    }
}

/// Gives each later version a checkpoint, and returns those that have yet to read their past.
///
/// Until now, the first `known_versions` were being read into the table, which is at `start`.
fn prepare_versions(
    connection: &mut DbConnection<'_>,
    collector: &PlannedCollector,
    start: &Checkpoint,
    known_versions: usize,
) -> Result<Vec<AddedVersion>, Failure> {
    let table = &start.name;
    if let Some(unknown) =
        Checkpoint::find(connection, &version_name(table, collector.positions.len()))?
    {
        let event_type = printable(unknown.owner.event_type().unwrap_or_default());
        let problem = format!("`{table}` also holds `{event_type}`, which this program would miss");
        let help = "run the newer version; or to go back, have that one undo its migration with `migrate --revert`";
        return Err(Error::superseded(problem, help).into());
    }
    let mut incomplete = Vec::new();
    for (version, event_type) in collector.spec.for_each_version().skip(1).zip(&collector.also) {
        let stored = Checkpoint::find(connection, &version_name(table, version.version))?;
        let checkpoint = match stored.filter(|_| version.version < known_versions) {
            Some(stored) => stored,
            None => start.add_version(connection, version.version, event_type)?,
        };
        collector.check_version(&checkpoint, event_type)?;
        if !checkpoint.is_complete() {
            incomplete.push(AddedVersion {
                collector: Arc::clone(&collector.spec),
                fingerprint: collector.fingerprint(),
                version,
                checkpoint,
            });
        }
    }
    Ok(incomplete)
}
