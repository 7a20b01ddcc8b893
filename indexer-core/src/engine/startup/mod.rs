//! The start of a run: the nodes are asked, and only then is the database changed.

mod prepare;

use tokio::task::JoinSet;

pub(crate) use prepare::Job;
use prepare::{Ready, Startup, Survey, check_chain};

use super::{Engine, UnconnectedEngine};
use crate::db::checkpoints::Checkpoint;
use crate::db::schema::log_applied;
use crate::db::{Access, Database, Location};
use crate::height::Height;
use crate::net::Indexed;
use crate::progress::RunProgress;
use crate::replica::Replica;
use crate::source::StoredBlock;
use crate::{DbConnection, Error, FirstBlock, LastBlock};

/// A first block that is further past the tip is more likely a slip than a plan.
const FAR_PAST_TIP: u64 = 1_000;

/// A run that has passed every check.
pub(super) struct Started {
    pub database: Database,
    pub replica: Replica,
    pub ready: Ready,
    pub last_block: Height,
}

impl UnconnectedEngine {
    /// Opens the source where `stored` left off, and follows its nodes in `services`.
    pub async fn connect(
        self,
        services: &mut JoinSet<()>,
        stored: &[Checkpoint],
    ) -> Result<Engine, Error> {
        let Self { chain, opener, jobs, projections, settings, schema } = self;
        let source = opener.open(newest_block(stored));
        let tip_lag = settings.nodes.tip_lag.unwrap_or(chain.default_tip_lag());
        let chain_id =
            source.nodes().connect(services, settings.nodes.poll_interval, tip_lag).await?;
        Ok(Engine { chain, source, chain_id, jobs, projections, settings, schema })
    }

    pub(super) async fn start(
        self,
        location: Location,
        run_progress: &RunProgress,
        services: &mut JoinSet<()>,
    ) -> Result<(Engine, Started), Error> {
        let report_lock = |reason: &str| run_progress.start_waits_for(reason);
        // A file that does not exist is not created until all else has been checked.
        let (database, stored) = match location.is_missing() {
            true => (Err(location), Vec::new()),
            false => {
                let database = Database::open(location, self.schema.name.clone()).await?;
                let tables = self.schema.tables_of_all_chains;
                let read = move |db: &mut DbConnection<'_>| Checkpoint::all_if_any(db, tables);
                let stored = database.when_unlocked(Access::Read, report_lock, read).await?;
                (Ok(database), stored)
            }
        };
        let engine = self.connect(services, &stored).await?;
        let started = engine.start(database, &stored, run_progress).await?;
        Ok((engine, started))
    }
}

fn newest_block(stored: &[Checkpoint]) -> Option<StoredBlock> {
    let blocks = stored.iter().filter_map(|checkpoint| {
        Some(StoredBlock {
            chain_id: checkpoint.chain_id.clone(),
            block: checkpoint.reference_block()?,
        })
    });
    blocks.max_by_key(|stored| stored.block.height)
}

impl Engine {
    /// Fails unless the nodes and the one collector can go on with the table that `stored` describes.
    pub async fn check_for_repair(&self, stored: &Checkpoint) -> Result<(), Error> {
        let all = std::slice::from_ref(stored);
        check_chain(all, &self.chain_id)?;
        self.jobs.iter().try_for_each(|job| job.check_event_type(stored))?;
        Error::all(self.check(all).await)
    }

    /// Each way in which the nodes are not what the program and `stored` expect.
    async fn check(&self, stored: &[Checkpoint]) -> Vec<Error> {
        let chain_id = &self.chain_id;
        if let Err(error) = self.settings.nodes.check_network(self.source.nodes().rules(), chain_id)
        {
            return vec![error];
        }
        let mut problems = self.source.check(chain_id).await;
        if problems.is_empty() && check_chain(stored, chain_id).is_ok() {
            let mut indexed = Indexed::default();
            for checkpoint in stored {
                indexed.extend(checkpoint.indexed());
            }
            let nodes = self.source.nodes();
            nodes.require_checks_against(indexed);
            problems.extend(nodes.check_all().await.err());
        }
        problems
    }

    async fn start(
        &self,
        database: Result<Database, Location>,
        stored: &[Checkpoint],
        run_progress: &RunProgress,
    ) -> Result<Started, Error> {
        let report_lock = |reason: &str| run_progress.start_waits_for(reason);
        let nodes = self.source.nodes();
        nodes.confirm_oldest(Height::saturating(self.lowest_needed_block(stored))).await;
        let problems = self.check(stored).await;
        if problems.is_empty() && self.changes_tables(stored) {
            run_progress.start_waits_for(
                "no node has yet shown that it has the database's chain; it is behind, or its chain has been reset",
            );
            nodes.wait_until_checked().await?;
        }
        let (tip, oldest) = (nodes.tip(), nodes.oldest());
        let last_block = match self.settings.last_block {
            Some(LastBlock::Height(height)) => Height::saturating(height),
            Some(LastBlock::Latest) => tip,
            None => Height::MAX,
        };
        let is_oldest_certain =
            oldest.checked_sub(1).is_some_and(|before| nodes.has_pruned(before));
        let chain = Survey {
            id: self.chain_id.clone(),
            tip: tip.to_u64(),
            oldest: oldest.to_u64(),
            is_oldest_certain,
        };
        let startup = Startup {
            jobs: self.jobs.clone(),
            projections: self.projections.clone(),
            problems,
            chain: chain.clone(),
            first_block: self.settings.first_block,
            has_default_start: self.chain.has_default_start(),
            archive_help: nodes.rules().archive_help,
            last_block: last_block.to_u64(),
            schema: self.schema.clone(),
        };
        let mut database = match database {
            Ok(database) => database,
            Err(missing) => {
                startup.rehearse()?;
                Database::open(missing, self.schema.name.clone()).await?
            }
        };
        let replica = Replica::new(&mut database).await?;
        let prepare = move |connection: &mut DbConnection<'_>| startup.prepare(connection);
        let ready = tokio::select! {
            ready = database.when_unlocked(Access::Write, report_lock, prepare) => ready?,
            never = replica.clear_the_way() => match never {},
        };
        // A standby has waited since `stored` was read, and the reference block must not be renewed from that.
        ready.checkpoints.iter().for_each(|checkpoint| nodes.record_indexed(checkpoint.indexed()));
        log_applied(&ready.applied);
        tracing::info!("indexing chain {}, now at block {tip}, into {}", chain.id, database.name());
        self.announce(&ready, &chain, last_block.to_u64());
        Ok(Started { database, replica, ready, last_block })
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
            FirstBlock::Latest => Height::MAX.to_u64(),
        };
        let next_block = |job: &Job| {
            let own = stored.iter().find(|own| own.name == job.spec.name);
            own.map_or(start_of_new_table, Checkpoint::next_block)
        };
        self.jobs.iter().map(next_block).min().unwrap_or(Height::MAX.to_u64())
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
            if let Some(cost) = self.source.cost_warning(position, blocks) {
                tracing::warn!("{name}: {cost}");
            }
        }
        ready.notes.iter().for_each(|note| tracing::warn!("{note}"));
    }
}
