//! What a process has one of: the log, the signals, the HTTP server and the exit status.
//!
//! The indexing itself is a [`Pipeline`], which touches none of those. It is given a token that stops
//! it, and a [`RunProgress`] to write to.

mod exit;
mod http;
mod signals;

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use exit::ExitPolicy;
use http::{DatabaseRule, OwnRoutes, Server};

use crate::config::{Mode, ProcessSettings};
use crate::db::Location;
use crate::logging::terminal;
use crate::pipeline::Pipeline;
use crate::progress::{Ending, RunProgress};
use crate::registry::Registry;
use crate::{Error, IndexerConfig, Pool, commands, logging};

/// An open dashboard asks for the progress at least this often, in a hidden tab and on a busy machine too.
const DASHBOARD_INTERVAL: Duration = Duration::from_secs(5);
/// The time for a dashboard to load the last rows, and for other tabs to ask too.
const LAST_REQUESTS_TIME: Duration = Duration::from_millis(1_500);

/// A future whose end stops the run.
pub(crate) type Shutdown = Pin<Box<dyn Future<Output = ()> + Send>>;

/// All that the program has given to its [`Indexer`](crate::Indexer).
pub(crate) struct Process {
    pub config: IndexerConfig,
    pub registry: Registry,
    /// The program's pool, in place of the database URL.
    pub pool: Option<Pool>,
    pub own_routes: Vec<OwnRoutes>,
    /// What the program has in place of SIGINT and SIGTERM.
    pub shutdown: Option<Shutdown>,
    pub run_progress: Arc<RunProgress>,
}

impl Process {
    pub async fn run(self) -> Result<(), Error> {
        logging::install_default(self.config.chosen_log_format());
        let exit_policy = ExitPolicy::new(self.config.is_from_args, self.shutdown.is_none());
        let outcome = self.run_mode().await;
        exit_policy.finish(&outcome).await;
        outcome
    }

    /// The API, for a server of the program's.
    #[cfg(feature = "http")]
    pub fn router(&self) -> Result<axum::Router, Error> {
        let (ProcessSettings { pipeline: settings, api, .. }, location) = self.check_settings()?;
        let mut registry = self.registry.clone();
        registry.add_sinks_of_flags(&settings.sinks)?;
        let registry = registry.complete(&settings.solana.programs)?;
        crate::api::Api::new(&registry, &settings, api, &location, &self.run_progress)?
            .into_router(&self.own_routes)
    }

    fn check_settings(&self) -> Result<(ProcessSettings, Location), Error> {
        let mut settings = self.config.clone().check()?;
        let database = &mut settings.pipeline.database;
        let location = Location::of(database, self.pool.clone())?;
        database.schema = location.choose_schema(database.schema.take())?;
        Ok((settings, location))
    }

    /// Runs the subcommand, or else indexes or serves until a shutdown or the last block.
    async fn run_mode(self) -> Result<(), Error> {
        let _ends_on_drop = self.run_progress.ended.clone().drop_guard();
        let (ProcessSettings { pipeline: settings, api, mode }, location) =
            self.check_settings()?;
        let Self { mut registry, own_routes, shutdown, run_progress, .. } = self;
        let server = Server { settings: api, own_routes };
        registry.add_sinks_of_flags(&settings.sinks)?;

        let only_serves = match mode {
            Some(Mode::Command(command)) => {
                return commands::run(command, registry, settings, location).await;
            }
            Some(Mode::Client { language }) => {
                let registry = registry.complete(&settings.solana.programs)?;
                let pipeline = Pipeline { registry, settings, location, run_progress };
                return server.client(&pipeline, language).await.map(commands::print);
            }
            Some(Mode::Serve) if server.settings.listen.is_none() => {
                return Err(Error::usage("`serve` has nowhere to listen", "pass `--listen 8080`"));
            }
            Some(Mode::Serve) => true,
            None => false,
        };
        let stop = CancellationToken::new();
        let stop_when_told = stop_when_told(shutdown, stop.clone())?;
        let registry = registry.complete(&settings.solana.programs)?;
        let pipeline = Pipeline { registry, settings, location, run_progress };
        let work = async {
            if only_serves {
                serve(&pipeline, server, &stop).await
            } else {
                index(pipeline, server, &stop).await
            }
        };
        tokio::select! {
            biased;
            outcome = work => outcome,
            never = stop_when_told => match never {},
        }
    }
}

/// A future that cancels `stop` at the end of `shutdown`, or without one at a signal.
fn stop_when_told(
    shutdown: Option<Shutdown>,
    stop: CancellationToken,
) -> Result<Pin<Box<dyn Future<Output = Infallible> + Send>>, Error> {
    let Some(shutdown) = shutdown else { return Ok(Box::pin(signals::listen(stop)?)) };
    Ok(Box::pin(async move {
        shutdown.await;
        stop.cancel();
        std::future::pending().await
    }))
}

async fn index(pipeline: Pipeline, server: Server, stop: &CancellationToken) -> Result<(), Error> {
    let run_progress = Arc::clone(&pipeline.run_progress);
    run_progress.begin_indexing();
    let _server = server.listen(&pipeline, DatabaseRule::MayBeMissing).await?;
    let display = terminal::show(&run_progress);
    let outcome = pipeline.run(stop).await;
    display.stop().await;
    run_progress.log_totals();
    run_progress.end(match &outcome {
        Err(error) => Ending::Failed(error.clone()),
        Ok(()) if stop.is_cancelled() => Ending::ToldToStop,
        Ok(()) => Ending::AtLastBlock,
    });
    stop.run_until_cancelled(wait_for_dashboards(&run_progress)).await;
    outcome
}

/// Keeps the server up until an open dashboard knows that the run has ended, which it could not tell from an outage.
async fn wait_for_dashboards(run_progress: &RunProgress) {
    let ended_at = Instant::now();
    while run_progress.was_watched_within(DASHBOARD_INTERVAL) {
        if run_progress.was_watched_within(ended_at.elapsed()) {
            return sleep(LAST_REQUESTS_TIME).await;
        }
        sleep(Duration::from_millis(50)).await;
    }
}

async fn serve(pipeline: &Pipeline, server: Server, stop: &CancellationToken) -> Result<(), Error> {
    let _server = server.listen(pipeline, DatabaseRule::MustExist).await?;
    stop.cancelled().await;
    Ok(())
}
