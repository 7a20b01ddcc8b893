//! The engine, which knows no chain:
//!
//! ```text
//! Source ─ reader (polling) ─┐
//!        └ stream ─ cache ───┴─ feed ─ decoded ─ commit ─ table, errors and checkpoint
//! ```

mod collector;
pub(crate) mod consecutive_failures;
pub(crate) mod decoded;
pub(crate) mod feed;
mod flusher;
mod ledger;
mod live;
mod startup;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, watch};
use tokio::task::JoinSet;
use tokio::time::timeout;

use collector::Collector;
use flusher::{Commits, Flusher};
use ledger::Ledger;
pub(crate) use startup::Job;
use startup::Started;

use crate::config::Settings;
use crate::db::schema::Schema;
use crate::db::{Access, Database, Location};
use crate::progress::{RunProgress, terminal, watchdog};
use crate::projection::{self, Registered, Wakers};
use crate::registry::Registry;
use crate::replica::Replica;
use crate::source::{ChainSupport, Source, SourceOpener, Storage};
use crate::{Error, LastBlock, chains};

/// At the end of a run, a transaction that takes longer is ended.
const LAST_COMMIT_TIME: Duration = Duration::from_secs(1);

pub(crate) type Shutdown = Pin<Box<dyn Future<Output = ()> + Send>>;

/// An engine whose settings are checked, and which has yet to make a request.
pub(crate) struct UnconnectedEngine {
    chain: &'static dyn ChainSupport,
    opener: Box<dyn SourceOpener>,
    jobs: Vec<Job>,
    /// Sinks too.
    projections: Vec<Arc<Registered>>,
    settings: Settings,
    schema: Schema,
}

/// An engine whose nodes have answered.
pub(crate) struct Engine {
    pub chain: &'static dyn ChainSupport,
    pub source: Arc<dyn Source>,
    /// The id of the chain that the nodes are on.
    pub chain_id: String,
    pub jobs: Vec<Job>,
    /// Sinks too.
    pub projections: Vec<Arc<Registered>>,
    pub settings: Settings,
    pub schema: Schema,
}

impl UnconnectedEngine {
    /// Fails for a setting or a subscription that the chain cannot take. It does no I/O.
    pub fn new(registry: Registry, settings: Settings) -> Result<Self, Error> {
        settings.refuse_flags_of_others(registry.chain())?;
        let chain = chains::support(registry.chain())?;
        let opener = chain.source_opener(&settings, &registry.collectors)?;
        let schema = registry.schema(&settings);
        let projections = registry.readers();
        let job = |(position, spec)| Job { spec, event_type: opener.event_type(position) };
        let jobs = registry.collectors.into_iter().enumerate().map(job).collect();
        Ok(Self { chain, opener, jobs, projections, settings, schema })
    }

    pub async fn run(
        self,
        location: Location,
        run_progress: Arc<RunProgress>,
        mut shutdown: Shutdown,
    ) -> Result<(), Error> {
        // Everything that only serves the collectors. It ends when this is dropped.
        let mut services = JoinSet::new();
        let (engine, started) = tokio::select! {
            started = self.start(location, &run_progress, &mut services) => started?,
            () = &mut shutdown => return Ok(()),
        };
        engine.collect(started, services, run_progress, shutdown).await
    }
}

impl Engine {
    async fn collect(
        self,
        started: Started,
        mut services: JoinSet<()>,
        run_progress: Arc<RunProgress>,
        mut shutdown: Shutdown,
    ) -> Result<(), Error> {
        let Started { database, mut replica, ready, last_block } = started;
        let nodes = Arc::clone(self.source.nodes());
        let (cache_writer, stream_cache) = watch::channel(live::StreamCache::default());
        // A run that ends at a block which exists already has no use for new ones.
        if last_block > nodes.tip() {
            services.spawn(live::follow(
                Arc::clone(&self.source),
                self.chain_id,
                cache_writer,
                Arc::clone(&run_progress),
            ));
            let source = Arc::clone(&self.source);
            services.spawn(async move { source.listen_for_news().await });
            // One collector may be at the tip while another is far behind.
            if self.jobs.len() > 1 {
                nodes.reserve_slot_for_tip();
            }
        }

        let commits = Arc::new(Commits::new(self.projections.iter().any(|p| p.tables.len() > 1)));
        let mut collectors = JoinSet::new();
        let mut ledgers = Vec::new();
        run_progress.end_at(last_block.to_i64());
        for (position, (job, checkpoint)) in
            self.jobs.into_iter().zip(ready.checkpoints).enumerate()
        {
            let name = job.spec.name;
            let progress = run_progress.add(name, Vec::new());
            progress.resume(checkpoint.first_block, checkpoint.block_height);
            let collector = Collector {
                chain: self.chain,
                source: Arc::clone(&self.source),
                storage: Storage { database: database.clone(), access: Access::Write },
                position,
                spec: job.spec,
                database: database.tracked_by(&progress.transactions),
                progress: Arc::clone(&progress),
                lease: replica.lease(&checkpoint),
                ledger: Arc::new(Mutex::new(Ledger::unclaimed(checkpoint))),
                commits: Arc::clone(&commits),
                stream_cache: stream_cache.clone(),
                last_block,
                ends_at_tip: self.settings.last_block == Some(LastBlock::Latest),
                max_undecodable: self.settings.max_undecodable,
                trial_size: Arc::default(),
            };
            ledgers.push(Arc::clone(&collector.ledger));
            collectors.spawn(async move {
                let outcome = collector.run().await;
                progress.end(&outcome);
                outcome.map_err(|error| error.within(format_args!("`{name}` stopped")))
            });
        }
        let leases = ready.of_projections.iter().map(|own| replica.lease(own));
        let (checkpoints_sender, checkpoints) = watch::channel(Arc::default());
        let mut projectors = projection::start(
            self.projections.into_iter().zip(leases),
            &database,
            &run_progress,
            Wakers { commits: commits.moved.subscribe(), checkpoints: checkpoints.clone() },
            self.settings.skips_possible_losses,
        );
        let mut flushes = JoinSet::new();
        let flusher = Arc::new(Flusher {
            database: database.impatient(),
            nodes: Arc::clone(&nodes),
            ledgers,
        });
        let regular = Arc::clone(&flusher);
        let holder = replica.id();
        flushes.spawn(async move { regular.flush_regularly(commits, checkpoints, holder).await });
        let (observed, renewed) = (Arc::clone(&nodes), Arc::clone(&nodes));
        run_progress.observe_nodes(move || observed.traffic());
        services.spawn(async move { renewed.renew_reference_block_regularly().await });
        services.spawn(watchdog::watch(Arc::clone(&run_progress), replica.database().clone()));
        services.spawn(terminal::show(Arc::clone(&run_progress)));

        let (mut failures, mut of_projections) = (Vec::new(), Vec::new());
        let collecting = async {
            supervise(&mut collectors, &mut failures).await;
            // With that task goes the sender of commits, so the projections end once they catch up.
            flushes.shutdown().await;
        };
        let projecting = supervise(&mut projectors, &mut of_projections);
        let superseded = tokio::select! {
            _ = async { tokio::join!(collecting, projecting) } => None,
            () = &mut shutdown => None,
            error = self.schema.superseded(&database) => Some(error),
            never = replica.beat_regularly(&run_progress, checkpoints_sender) => match never {},
        };
        tokio::join!(
            collectors.shutdown(),
            projectors.shutdown(),
            flushes.shutdown(),
            services.shutdown()
        );
        tokio::join!(nodes.renew_reference_block(), end_transactions(&database, &replica));
        flusher.flush_all().await;
        replica.leave().await;
        run_progress.report_totals();
        Error::all(failures.into_iter().chain(of_projections).chain(superseded))
    }
}

/// Returns once no transaction of the workers is left. They outlive their tasks, and may be waiting for a lock.
async fn end_transactions(database: &Database, replica: &Replica) {
    while timeout(LAST_COMMIT_TIME, database.settle()).await.is_err() {
        replica.end_transactions().await;
    }
}

/// Waits until every task has ended. One that fails ends no other.
pub(crate) async fn supervise(tasks: &mut JoinSet<Result<(), Error>>, failures: &mut Vec<Error>) {
    while let Some(ended) = tasks.join_next().await {
        if let Err(failure) = ended.map_err(Error::crash).flatten() {
            // The run may go on for long, and returns its failures only then.
            tracing::error!("{}", failure.problem());
            failures.push(failure);
        }
    }
}
