//! Makes the database ready for a run, or leaves it untouched and names everything that is in the way.

use std::sync::Arc;

use super::first_block::StartRules;
use crate::cursor::CursorSpec;
use crate::db::Failure;
use crate::db::checkpoints::{Checkpoint, CollectorStart};
use crate::db::schema::Schema;
use crate::engine::{PlannedCollector, check_chain};
use crate::{DbConnection, Error, replica};

#[derive(Clone)]
pub(super) struct Preparation {
    pub collectors: Vec<PlannedCollector>,
    pub consumers: Vec<Arc<CursorSpec>>,
    pub chain_id: String,
    pub rules: StartRules,
    pub schema: Schema,
    /// What is known to be wrong so far.
    pub problems: Vec<Error>,
}

/// The checkpoints are in the order of the [`Preparation`].
#[derive(Default)]
pub(super) struct Prepared {
    /// The names of the migrations that were run.
    pub applied: Vec<&'static str>,
    pub collectors: Vec<Checkpoint>,
    pub consumers: Vec<Checkpoint>,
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

        for consumer in &self.consumers {
            match Checkpoint::claim(connection, &consumer.name, &consumer.owner, &self.chain_id) {
                Ok(checkpoint) => prepared.consumers.push(checkpoint),
                Err(Failure::Fatal(problem)) => self.problems.push(problem),
                Err(transient) => return Err(transient),
            }
        }
        for collector in &self.collectors {
            match self.prepare_collector(connection, collector, &mut prepared.notes) {
                Ok(checkpoint) => prepared.collectors.push(checkpoint),
                Err(Failure::Fatal(problem)) => self.problems.push(problem),
                Err(transient) => return Err(transient),
            }
        }
        Error::all(self.problems)?;
        Ok(prepared)
    }

    fn prepare_collector(
        &self,
        connection: &mut DbConnection<'_>,
        collector: &PlannedCollector,
        notes: &mut Vec<(String, String)>,
    ) -> Result<Checkpoint, Failure> {
        let name = collector.spec.name;
        let stays = |stored: &Checkpoint| {
            self.start_of(collector, Some(stored)).is_ok_and(|start| start == *stored)
        };
        let unchanged = Checkpoint::find(connection, name)?.filter(stays);
        let stored = match unchanged.clone() {
            Some(unchanged) => Some(unchanged),
            // Without the lock, a write could undo what another process commits in the meantime.
            None => Checkpoint::lock(connection, name)?.filter(Checkpoint::is_collector),
        };
        let start = self.start_of(collector, stored.as_ref())?;
        let Some(stored) = stored else {
            start.create(connection)?;
            return Ok(start);
        };
        if unchanged.is_none() {
            self.refuse_if_newer_version_runs(connection, &stored, &start)?;
            start.redefine(connection)?;
        }
        notes.extend(
            self.rules.notes(&stored, &start).into_iter().map(|note| (name.to_owned(), note)),
        );
        Ok(start)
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
            fingerprint: collector.spec.fingerprint(),
            first_block: self.rules.first_block(name, stored)?,
        };
        let checkpoint = Checkpoint::start(start, stored);
        self.rules.check_not_pruned(&checkpoint)?;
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
