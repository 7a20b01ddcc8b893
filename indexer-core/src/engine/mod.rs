//! The engine, which knows no chain:
//!
//! ```text
//! Source ─ reader (polling) ─┐
//!        └ stream ─ window ──┴─ feed ─ decoded ─ commit ─ table, errors and checkpoint
//! ```

mod collector;
pub(crate) mod decoded;
pub(crate) mod failure_run;
pub(crate) mod feed;
mod ledger;
pub(crate) mod listing;
mod live;
pub(crate) mod scanner;
pub(crate) mod shared;
pub(crate) mod source;
mod startup;

use std::pin::Pin;
use std::sync::Arc;

use tokio::sync::{Mutex, watch};
use tokio::task::JoinSet;

use collector::Collector;
use ledger::{Commits, Ledger};
use source::Source;
use startup::Started;
pub(crate) use startup::{Job, check_chain};

use crate::Error;
use crate::config::Settings;
use crate::db::Location;
use crate::db::schema::Schema;
use crate::program::Program;
use crate::progress::{Board, terminal};
use crate::projection::{self, Registered};

pub(crate) type Shutdown = Pin<Box<dyn Future<Output = ()> + Send>>;

pub(crate) struct Engine<S> {
    pub source: Arc<S>,
    pub jobs: Vec<Job>,
    /// Sinks too.
    pub projections: Vec<Arc<Registered>>,
    pub settings: Settings,
    pub schema: Schema,
}

impl<S: Source> Engine<S> {
    pub fn new(source: S, program: Program, settings: Settings) -> Self {
        let (schema, projections) = (program.schema(&settings), program.readers());
        let job = |(position, registration)| Job {
            registration,
            event_type: source.event_type(position),
        };
        let jobs = program.collectors.into_iter().enumerate().map(job).collect();
        Self { source: Arc::new(source), jobs, projections, settings, schema }
    }

    pub async fn run(
        self,
        location: Location,
        board: Arc<Board>,
        mut shutdown: Shutdown,
    ) -> Result<(), Error> {
        // Everything that only serves the collectors. It ends when this is dropped.
        let mut services = JoinSet::new();
        let started = tokio::select! {
            started = self.start(location, &mut services) => started?,
            () = &mut shutdown => return Ok(()),
        };
        self.collect(started, services, board, shutdown).await
    }

    async fn collect(
        self,
        started: Started,
        mut services: JoinSet<()>,
        board: Arc<Board>,
        mut shutdown: Shutdown,
    ) -> Result<(), Error> {
        let Started { database, mut replica, chain_id, ready, last_block } = started;
        let nodes = Arc::clone(self.source.nodes());
        let (window, window_reader) = watch::channel(live::Window::default());
        // A run that ends at a block which exists already has no use for new ones.
        if last_block > nodes.tip() {
            services.spawn(live::follow(
                Arc::clone(&self.source),
                chain_id,
                window,
                Arc::clone(&board),
            ));
            services.spawn(Arc::clone(&self.source).run_beside());
            // One collector may be at the tip while another is far behind.
            if self.jobs.len() > 1 {
                nodes.reserve_slot_for_tip();
            }
        }

        let commits = Arc::new(Commits::new(self.projections.iter().any(|p| p.tables.len() > 1)));
        let mut collectors = JoinSet::new();
        let mut ledgers = Vec::new();
        for (position, (job, checkpoint)) in
            self.jobs.into_iter().zip(ready.checkpoints).enumerate()
        {
            let name = job.registration.name;
            let progress = board.add(name, Vec::new());
            progress.resume(checkpoint.first_block, checkpoint.block_height);
            let collector = Collector {
                source: Arc::clone(&self.source),
                position,
                registration: job.registration,
                database: database.clone(),
                progress: Arc::clone(&progress),
                lease: replica.lease(&checkpoint),
                ledger: Arc::new(Mutex::new(Ledger::new(checkpoint))),
                commits: Arc::clone(&commits),
                window: window_reader.clone(),
                last_block,
                max_undecodable: self.settings.max_undecodable,
            };
            ledgers.push(Arc::clone(&collector.ledger));
            collectors.spawn(async move {
                let outcome = collector.run().await;
                progress.end(&outcome);
                outcome.map_err(|error| error.within(format_args!("`{name}` stopped")))
            });
        }
        let leases = ready.of_projections.iter().map(|own| replica.lease(own));
        let mut projectors = projection::start(
            self.projections.into_iter().zip(leases),
            &database,
            &board,
            commits.moved.subscribe(),
            self.settings.skips_possible_losses,
        );
        let mut flushes = JoinSet::new();
        flushes.spawn(ledger::flush_regularly(database.clone(), ledgers.clone(), commits));
        board.end_at(last_block.cast_signed());
        board.observe_nodes(move || nodes.traffic());
        services.spawn(terminal::show(Arc::clone(&board)));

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
            never = replica.keep_leases() => match never {},
        };
        tokio::join!(
            collectors.shutdown(),
            projectors.shutdown(),
            flushes.shutdown(),
            services.shutdown()
        );
        database.settle().await;
        ledger::flush(&database, &ledgers).await;
        replica.leave().await;
        board.report_totals();
        Error::all(failures.into_iter().chain(of_projections).chain(superseded))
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
