//! The start of a run: the nodes are asked, and only then is the database changed.

mod prepare;

use tokio::task::JoinSet;

pub(crate) use prepare::{Job, check_chain};
use prepare::{Ready, Startup, Survey};

use super::Engine;
use super::source::Source;
use crate::db::checkpoints::Checkpoint;
use crate::db::schema::log_applied;
use crate::db::{Access, Database, Location};
use crate::net::{MAX_HEIGHT, Node};
use crate::replica::Replica;
use crate::{Error, FirstBlock, LastBlock};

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

    /// Each way in which the nodes, now connected, are not what the program expects.
    pub async fn check(&self, chain_id: &str) -> Vec<Error> {
        match self.settings.nodes.check_network::<S::Node>(chain_id) {
            Ok(()) => self.source.check(chain_id).await,
            Err(error) => vec![error],
        }
    }

    pub(super) async fn start(
        &self,
        location: Location,
        services: &mut JoinSet<()>,
    ) -> Result<Started, Error> {
        // A file that does not exist is not created until all else has been checked.
        let open = |location| Database::open(location, self.schema.name.clone());
        let (database, stored) = match location.is_missing() {
            true => (Err(location), Vec::new()),
            false => {
                let database = open(location).await?;
                let stored = database.read(Checkpoint::all_if_any).await?;
                (Ok(database), stored)
            }
        };
        let id = self.connect(services, &stored).await?;
        let nodes = self.source.nodes();
        nodes.confirm_oldest(self.lowest_needed_block(&stored)).await;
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
            problems: self.check(&chain.id).await,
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
        let housekeeping = database.housekeeping();
        let ready = tokio::select! {
            ready = housekeeping.once(move |connection| startup.prepare(connection)) => ready?,
            never = replica.clear_the_way() => match never {},
        };
        self.source.attach(&database, Access::Write);
        log_applied(&ready.applied);
        tracing::info!("indexing chain {}, now at block {tip}, into {}", chain.id, database.name());
        self.announce(&ready, &chain, last_block);
        Ok(Started { database, replica, chain_id: chain.id, ready, last_block })
    }

    fn lowest_needed_block(&self, stored: &[Checkpoint]) -> u64 {
        let start_of_new_table = match self.settings.first_block.unwrap_or_default() {
            FirstBlock::Earliest => 0,
            FirstBlock::Height(height) => height,
            FirstBlock::Latest => MAX_HEIGHT,
        };
        let next_block = |job: &Job| {
            let own = stored.iter().find(|own| own.name == job.registration.name);
            own.map_or(start_of_new_table, Checkpoint::next_block)
        };
        self.jobs.iter().map(next_block).min().unwrap_or(MAX_HEIGHT)
    }

    fn announce(&self, ready: &Ready, chain: &Survey, last_block: u64) {
        for (position, (job, checkpoint)) in self.jobs.iter().zip(&ready.checkpoints).enumerate() {
            let (name, event_type, next) =
                (job.registration.name, &job.event_type, checkpoint.next_block());
            let (verb, note) = match self.settings.first_block.unwrap_or_default() {
                _ if checkpoint.block_height >= checkpoint.first_block => ("resumes", ""),
                FirstBlock::Earliest if next == chain.oldest => {
                    ("starts", ", the oldest that the node keeps")
                }
                _ if next > chain.tip => ("starts", ", which the chain has yet to reach"),
                _ => ("starts", ""),
            };
            tracing::info!("{name}: {event_type} {verb} at block {next}{note}");
            let blocks = (chain.tip.min(last_block) + 1).saturating_sub(next);
            if let Some(cost) = self.source.cost(position, blocks) {
                tracing::warn!("{name}: {cost}");
            }
        }
        ready.notes.iter().for_each(|note| tracing::warn!("{note}"));
    }
}
