//! The engine, which knows no chain:
//!
//! ```text
//! Source ─ reader (polling) ─┐
//!        └ stream ─ window ──┴─ feed ─ decoded ─ commit ─ table, errors and checkpoint
//! ```

mod collector;
mod decoded;
mod failure_run;
mod feed;
mod ledger;
mod live;
mod progress;
mod rows;
pub(crate) mod source;
mod startup;

use std::pin::{Pin, pin};
use std::sync::Arc;

use tokio::sync::{Mutex, watch};
use tokio::task::JoinSet;

use collector::Collector;
use ledger::Ledger;
use progress::Progress;
pub(crate) use rows::Registration;
pub(crate) use source::MAX_HEIGHT;
use source::Source;
pub(crate) use startup::Job;
use startup::{Chain, Startup};

use crate::config::Settings;
use crate::db::checkpoints::Checkpoint;
use crate::db::{Database, Location};
use crate::{Error, FirstBlock, LastBlock, Migrations};

pub(crate) type Shutdown = Pin<Box<dyn Future<Output = ()> + Send>>;

pub(crate) struct Engine<S> {
    pub source: Arc<S>,
    pub jobs: Vec<Job>,
    pub settings: Settings,
    pub migrations: Migrations,
}

/// A run that has passed every check.
struct Started {
    database: Database,
    chain_id: String,
    checkpoints: Vec<Checkpoint>,
    last_block: u64,
}

impl<S: Source> Engine<S> {
    pub async fn run(self, location: Location, mut shutdown: Shutdown) -> Result<(), Error> {
        // Everything that only serves the collectors. It ends when this is dropped.
        let mut services = JoinSet::new();
        let started = tokio::select! {
            started = self.start(location, &mut services) => started?,
            () = &mut shutdown => return Ok(()),
        };
        self.collect(started, services, shutdown).await
    }

    async fn start(
        &self,
        location: Location,
        services: &mut JoinSet<()>,
    ) -> Result<Started, Error> {
        let (nodes, settings) = (self.source.nodes(), &self.settings);
        let chain_id =
            nodes.connect(services, settings.nodes.poll_interval, settings.nodes.tip_lag).await?;
        let (tip, oldest) = (nodes.tip(), nodes.oldest());
        let last_block = match settings.last_block {
            Some(LastBlock::Height(height)) => height,
            Some(LastBlock::Latest) => tip,
            None => MAX_HEIGHT,
        };
        let is_oldest_certain =
            oldest.checked_sub(1).is_some_and(|before| nodes.has_pruned(before));
        let startup = Startup {
            jobs: self.jobs.clone(),
            problems: self.source.check(&chain_id).await,
            chain: Chain { id: chain_id.clone(), tip, oldest, is_oldest_certain },
            first_block: settings.first_block,
            last_block,
            migrations: self.migrations,
            migrates: settings.migrates,
        };
        if location.is_missing() {
            startup.rehearse()?;
        }

        let database = Database::open(location, settings.schema.clone()).await?;
        let schema = settings.schema.clone();
        let ready =
            database.once(move |connection| startup.prepare(connection, schema.as_deref())).await?;
        for migration in ready.applied {
            tracing::info!("applied the migration {migration}");
        }
        tracing::info!("indexing chain {chain_id}, now at block {tip}, into {}", database.name());
        for (job, checkpoint) in self.jobs.iter().zip(&ready.checkpoints) {
            let (name, event_type, next) =
                (job.registration.name, &job.event_type, checkpoint.next_block());
            let (verb, note) = match settings.first_block {
                _ if checkpoint.block_height >= checkpoint.first_block => ("resumes", ""),
                FirstBlock::Earliest if next == oldest => {
                    ("starts", ", the oldest that the node keeps")
                }
                _ if next > tip => ("starts", ", which the chain has yet to reach"),
                _ => ("starts", ""),
            };
            tracing::info!("{name}: {event_type} {verb} at block {next}{note}");
        }
        Ok(Started { database, chain_id, checkpoints: ready.checkpoints, last_block })
    }

    async fn collect(
        self,
        started: Started,
        mut services: JoinSet<()>,
        shutdown: Shutdown,
    ) -> Result<(), Error> {
        let Started { database, chain_id, checkpoints, last_block } = started;
        let nodes = Arc::clone(self.source.nodes());
        let (window, window_reader) = watch::channel(live::Window::default());
        // A run that ends at a block which exists already has no use for new ones.
        if last_block > nodes.tip() {
            services.spawn(live::follow(Arc::clone(&self.source), chain_id, window));
            // One collector may be at the tip while another is far behind.
            if self.jobs.len() > 1 {
                nodes.reserve_slot_for_tip();
            }
        }

        let mut collectors = JoinSet::new();
        let (mut ledgers, mut progress) = (Vec::new(), Vec::new());
        for (position, (job, checkpoint)) in self.jobs.into_iter().zip(checkpoints).enumerate() {
            let name = job.registration.name;
            let collector = Collector {
                source: Arc::clone(&self.source),
                position,
                registration: job.registration,
                database: database.clone(),
                progress: Arc::new(Progress::new(name, checkpoint.block_height)),
                ledger: Arc::new(Mutex::new(Ledger::new(checkpoint))),
                window: window_reader.clone(),
                last_block,
                max_undecodable: self.settings.max_undecodable,
            };
            ledgers.push(Arc::clone(&collector.ledger));
            progress.push(Arc::clone(&collector.progress));
            collectors.spawn(async move {
                collector
                    .run()
                    .await
                    .map_err(|error| error.within(format_args!("`{name}` stopped")))
            });
        }
        services.spawn(ledger::flush_regularly(database.clone(), ledgers.clone()));
        services.spawn(progress::report_regularly(nodes, progress.clone()));

        let failures = supervise(&mut collectors, shutdown).await;
        collectors.shutdown().await;
        services.shutdown().await;
        database.settle().await;
        ledger::flush(&database, &ledgers).await;
        progress.iter().for_each(|progress| progress.report_total());
        Error::all(failures)
    }
}

/// Waits until every collector has ended, or for `shutdown`. One that fails ends no other.
async fn supervise(collectors: &mut JoinSet<Result<(), Error>>, shutdown: Shutdown) -> Vec<Error> {
    let mut shutdown = pin!(shutdown);
    let mut failures = Vec::new();
    loop {
        let ended = tokio::select! {
            ended = collectors.join_next() => ended,
            () = &mut shutdown => None,
        };
        let failure = match ended {
            None => return failures,
            Some(Ok(Ok(()))) => continue,
            Some(Ok(Err(error))) => error,
            Some(Err(panic)) => {
                Error::new(format!("a collector crashed: {panic}"), "please report this")
            }
        };
        if !collectors.is_empty() {
            tracing::error!("{failure}");
        }
        failures.push(failure);
    }
}
