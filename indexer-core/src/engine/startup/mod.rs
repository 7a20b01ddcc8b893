//! The start of a run: the nodes are asked, and only then is the database changed.

mod prepare;

use tokio::task::JoinSet;

pub(crate) use prepare::{Job, check_chain};
use prepare::{Ready, Startup, Survey};

use super::Engine;
use crate::db::checkpoints::Checkpoint;
use crate::db::schema::log_applied;
use crate::db::{Access, Database, Location};
use crate::net::{Indexed, MAX_HEIGHT, Node};
use crate::progress::RunProgress;
use crate::replica::Replica;
use crate::source::Source;
use crate::{DbConnection, Error, FirstBlock, LastBlock};

/// A first block that is further past the tip is more likely a slip than a plan.
const FAR_PAST_TIP: u64 = 1_000;

/// A run that has passed every check.
pub(super) struct Started {
    pub database: Database,
    pub replica: Replica,
    pub chain_id: String,
    pub ready: Ready,
    pub last_block: u64,
}

impl<S: Source> Engine<S> {
    /// Starts following the nodes in `services`, and returns the id of their chain.
    pub async fn connect(
        &self,
        services: &mut JoinSet<()>,
        stored: &[Checkpoint],
    ) -> Result<String, Error> {
        let settings = &self.settings.nodes;
        self.source.resume_from(stored);
        self.source
            .nodes()
            .connect(services, settings.poll_interval, settings.tip_lag.unwrap_or(S::TIP_LAG))
            .await
    }

    /// Each way in which the nodes, now connected, are not what the program and `stored` expect.
    pub async fn check(&self, chain_id: &str, stored: &[Checkpoint]) -> Vec<Error> {
        if let Err(error) = self.settings.nodes.check_network::<S::Node>(chain_id) {
            return vec![error];
        }
        let mut problems = self.source.check(chain_id).await;
        if problems.is_empty() && check_chain(stored, chain_id).is_ok() {
            let mut indexed = Indexed::default();
            for checkpoint in stored {
                indexed.extend(checkpoint.indexed());
            }
            let nodes = self.source.nodes();
            nodes.expect(indexed);
            problems.extend(nodes.check_all().await.err());
        }
        problems
    }

    pub(super) async fn start(
        &self,
        location: Location,
        run_progress: &RunProgress,
        services: &mut JoinSet<()>,
    ) -> Result<Started, Error> {
        let report_lock = |reason: &str| run_progress.start_waits_for(reason);
        // A file that does not exist is not created until all else has been checked.
        let open = |location| Database::open(location, self.schema.name.clone());
        let (database, stored) = match location.is_missing() {
            true => (Err(location), Vec::new()),
            false => {
                let database = open(location).await?;
                let stored = database
                    .when_unlocked(Access::Read, report_lock, Checkpoint::all_if_any)
                    .await?;
                (Ok(database), stored)
            }
        };
        let id = self.connect(services, &stored).await?;
        let nodes = self.source.nodes();
        nodes.confirm_oldest(self.lowest_needed_block(&stored)).await;
        let problems = self.check(&id, &stored).await;
        if problems.is_empty() && self.changes_tables(&stored) {
            run_progress.start_waits_for(
                "no node has yet shown that it has the database's chain; it is behind, or its chain has been reset",
            );
            nodes.wait_until_checked().await?;
        }
        let (tip, oldest) = (nodes.tip(), nodes.oldest());
        let last_block = match self.settings.last_block {
            Some(LastBlock::Height(height)) => height,
            Some(LastBlock::Latest) => tip,
            None => MAX_HEIGHT,
        };
        let is_oldest_certain =
            oldest.checked_sub(1).is_some_and(|before| nodes.has_pruned(before));
        let chain = Survey { id, tip, oldest, is_oldest_certain };
        let startup = Startup {
            jobs: self.jobs.clone(),
            projections: self.projections.clone(),
            problems,
            chain: chain.clone(),
            first_block: self.settings.first_block,
            has_default_start: S::HAS_DEFAULT_START,
            archive_help: S::Node::ARCHIVE_HELP,
            last_block,
            schema: self.schema.clone(),
        };
        let mut database = match database {
            Ok(database) => database,
            Err(missing) => {
                startup.rehearse()?;
                open(missing).await?
            }
        };
        let replica = Replica::new(&mut database).await?;
        let prepare = move |connection: &mut DbConnection<'_>| startup.prepare(connection);
        let ready = tokio::select! {
            ready = database.when_unlocked(Access::Write, report_lock, prepare) => ready?,
            never = replica.clear_the_way() => match never {},
        };
        // A standby has waited since `stored` was read, and the reference block must not be renewed from that.
        ready.checkpoints.iter().for_each(|checkpoint| nodes.extend_indexed(checkpoint.indexed()));
        self.source.attach(&database, Access::Write);
        log_applied(&ready.applied);
        tracing::info!("indexing chain {}, now at block {tip}, into {}", chain.id, database.name());
        self.announce(&ready, &chain, last_block);
        Ok(Started { database, replica, chain_id: chain.id, ready, last_block })
    }

    /// Whether some table is new or has other fields. Any other start can wait for the nodes later,
    /// where `status` shows that.
    fn changes_tables(&self, stored: &[Checkpoint]) -> bool {
        let is_unchanged = |job: &Job| {
            let own = stored.iter().find(|own| own.name == job.spec.name);
            own.is_some_and(|own| own.fingerprint == Some(job.spec.fingerprint()))
        };
        !self.jobs.iter().all(is_unchanged)
    }

    fn lowest_needed_block(&self, stored: &[Checkpoint]) -> u64 {
        let start_of_new_table = match self.settings.first_block.unwrap_or_default() {
            FirstBlock::Earliest => 0,
            FirstBlock::Height(height) => height,
            FirstBlock::Latest => MAX_HEIGHT,
        };
        let next_block = |job: &Job| {
            let own = stored.iter().find(|own| own.name == job.spec.name);
            own.map_or(start_of_new_table, Checkpoint::next_block)
        };
        self.jobs.iter().map(next_block).min().unwrap_or(MAX_HEIGHT)
    }

    fn announce(&self, ready: &Ready, chain: &Survey, last_block: u64) {
        for (position, (job, checkpoint)) in self.jobs.iter().zip(&ready.checkpoints).enumerate() {
            let (name, event_type, next) =
                (job.spec.name, &job.event_type, checkpoint.next_block());
            let (verb, note) = match self.settings.first_block.unwrap_or_default() {
                _ if checkpoint.has_progress() => ("resumes", ""),
                FirstBlock::Earliest if next == chain.oldest => {
                    ("starts", ", the oldest that the node keeps")
                }
                _ if next > chain.tip => ("starts", ", which the chain has yet to reach"),
                _ => ("starts", ""),
            };
            tracing::info!("{name}: {event_type} {verb} at block {next}{note}");
            if next.saturating_sub(chain.tip) > FAR_PAST_TIP && !checkpoint.has_progress() {
                tracing::warn!(
                    "{name}: its first block, {next}, is far past the chain's newest, {}, so nothing is \
                     indexed for now; `--first-block` takes a block's height, and digits are never a date",
                    chain.tip
                );
            }
            let blocks = (chain.tip.min(last_block) + 1).saturating_sub(next);
            if let Some(cost) = self.source.cost(position, blocks) {
                tracing::warn!("{name}: {cost}");
            }
        }
        ready.notes.iter().for_each(|note| tracing::warn!("{note}"));
    }
}
