//! The entry point: what to index, and the run.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::collector_spec::CollectorSpec;
use crate::config::{Mode, Settings};
use crate::db::Location;
use crate::engine::{Shutdown, UnconnectedEngine};
use crate::progress::RunProgress;
use crate::projection::Registered;
use crate::registry::Registry;
use crate::{
    Error, Event, EventStore, ExtractEventData, HasBlockHeight, IndexerConfig, Migrations, Pool,
    Projection, Sink, commands, logging, signals, sink,
};

/// Collects events into a database: one concurrent collector, with its own checkpoint, for each.
///
/// See the [crate's front page](crate) for a whole program.
#[must_use = "an indexer does nothing until it is run"]
pub struct Indexer {
    config: IndexerConfig,
    registry: Registry,
    run_progress: Arc<RunProgress>,
    pool: Option<Pool>,
    shutdown: Option<Shutdown>,
}

impl Indexer {
    /// An indexer with no events yet.
    pub fn new(config: IndexerConfig) -> Self {
        Self {
            config,
            registry: Registry::default(),
            run_progress: Arc::default(),
            pool: None,
            shutdown: None,
        }
    }

    /// Applies these at start-up. Get them from [`migrations!`](crate::migrations).
    pub fn migrations(mut self, migrations: Migrations) -> Self {
        self.registry.migrations = migrations;
        self
    }

    /// Indexes a struct that derives [`SupraEvent`](crate::SupraEvent) into its table.
    ///
    /// It is short for [`register_collector`](Self::register_collector) with the derived parts.
    pub fn index<E: Event>(self) -> Self {
        self.register_collector::<E::Row, E, E::Table>(E::Table::default())
    }

    /// Indexes into a table of your own: the reply type `R` turns each of the node's events into an
    /// `E`, and `store` writes those, in the transaction that moves the checkpoint.
    ///
    /// ```
    /// # use std::ops::RangeInclusive;
    /// # use diesel::prelude::*;
    /// # use supra_indexer::prelude::*;
    /// # diesel::table! { epochs (epoch) { epoch -> BigInt, height -> BigInt } }
    /// struct NewEpoch {
    ///     height: u64,
    ///     epoch: i64,
    /// }
    ///
    /// impl HasBlockHeight for NewEpoch {
    ///     fn block_height(&self) -> u64 {
    ///         self.height
    ///     }
    /// }
    ///
    /// #[derive(serde::Deserialize)]
    /// struct Reply {
    ///     epoch: String,
    /// }
    ///
    /// impl ExtractEventData<NewEpoch> for Reply {
    ///     const EVENT_TYPE: &str = "0x1::reconfiguration::NewEpoch";
    ///
    ///     fn extract(event: &RawEvent) -> Result<NewEpoch, DecodeError> {
    ///         let epoch = event.json::<Self>()?.epoch.parse()?;
    ///         Ok(NewEpoch { height: event.block_height(), epoch })
    ///     }
    /// }
    ///
    /// struct Epochs;
    ///
    /// impl EventStore<NewEpoch> for Epochs {
    ///     const NAME: &str = "epochs";
    ///
    ///     fn store(
    ///         &self,
    ///         db: &mut DbConnection<'_>,
    ///         blocks: RangeInclusive<i64>,
    ///         events: &[NewEpoch],
    ///     ) -> Result<(), StoreError> {
    ///         let old = epochs::height.between(blocks.start(), blocks.end());
    ///         diesel::delete(epochs::table.filter(old)).execute(db.postgres()?)?;
    ///         for NewEpoch { height, epoch } in events {
    ///             let row = (epochs::epoch.eq(epoch), epochs::height.eq(height.cast_signed()));
    ///             diesel::insert_into(epochs::table).values(row).execute(db.postgres()?)?;
    ///         }
    ///         Ok(())
    ///     }
    /// }
    ///
    /// let indexer = Indexer::new(IndexerConfig::new()).register_collector::<NewEpoch, Reply, _>(Epochs);
    /// ```
    pub fn register_collector<E, R, S>(mut self, store: S) -> Self
    where
        E: HasBlockHeight + Send + 'static,
        R: ExtractEventData<E> + 'static,
        S: EventStore<E>,
    {
        self.registry.collectors.push(Arc::new(CollectorSpec::new::<E, R, S>(store)));
        self
    }

    /// On Sui, gives every checkpoint to `handler`, which has a position of its own as a table does.
    #[cfg(feature = "sui")]
    pub fn on_checkpoint<H: crate::sui::CheckpointHandler>(mut self, handler: H) -> Self {
        self.registry.collectors.push(Arc::new(crate::chains::sui::hook(handler)));
        self
    }

    /// Keeps a [`Projection`] up to date. Its inputs are indexed, with or without [`index`](Self::index).
    pub fn project<P: Projection>(mut self, projection: P) -> Self {
        self.registry.projections.push(Arc::new(Registered::new(projection)));
        self
    }

    /// Delivers the rows of every derived table to a [`Sink`], once they are committed.
    pub fn sink(mut self, sink: impl Sink) -> Self {
        self.registry.sinks.push(Arc::new(sink));
        self
    }

    /// Uses the program's own r2d2 pool, in place of the configured database URL.
    ///
    /// An SQLite file is switched to WAL mode, and its connections get a busy timeout.
    ///
    /// A program has one libpq, and this crate builds it. Without the feature `postgres-tls`, none
    /// of the program's Postgres connections can be encrypted, those of this pool included.
    pub fn pool(mut self, pool: impl Into<Pool>) -> Self {
        self.pool = Some(pool.into());
        self
    }

    /// Stops when `signal` ends, and leaves SIGINT and SIGTERM to the program.
    ///
    /// ```no_run
    /// # async fn embed(indexer: supra_indexer::Indexer) -> Result<(), Box<dyn std::error::Error>> {
    /// let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    /// let run = tokio::spawn(indexer.shutdown(async { drop(stopped.await) }).run());
    /// drop(stop);
    /// run.await??;
    /// # Ok(())
    /// # }
    /// ```
    pub fn shutdown(mut self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        self.shutdown = Some(Box::pin(signal));
        self
    }

    /// The HTTP API and the dashboard, to mount in an axum server of your own.
    ///
    /// Call it once the events are registered. It serves whether or not this indexer is then run,
    /// and shows that run's progress if it is. Once that run has ended, a stream ends when it has caught
    /// up. So give the indexer and a server that shuts down gracefully the same signal.
    ///
    /// ```no_run
    /// # async fn mount(indexer: supra_indexer::Indexer) -> Result<(), Box<dyn std::error::Error>> {
    /// let app = axum::Router::new().nest("/chain", indexer.router()?);
    /// tokio::spawn(indexer.run());
    /// axum::serve(tokio::net::TcpListener::bind("127.0.0.1:8080").await?, app).await?;
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// If a setting is malformed, or nothing is registered.
    #[cfg(feature = "http")]
    pub fn router(&self) -> Result<axum::Router, Error> {
        let (settings, location) = self.check()?;
        let registry = self.registry.clone().complete(&settings.programs)?;
        crate::api::Api::new(&registry, &settings, &location, &self.run_progress)?.into_router()
    }

    /// Indexes until the last block, SIGINT or SIGTERM, or runs the subcommand that was given.
    ///
    /// It needs a Tokio runtime, and logs to standard error unless the program has installed a
    /// `tracing` subscriber. Under [`IndexerConfig::from_args`], a usage error ends the process. So
    /// does a failure that `main` could not print because nobody reads standard error, unless the
    /// program has its own [`shutdown`](Self::shutdown) or another indexer running.
    ///
    /// # Errors
    ///
    /// If the configuration, the node and the database do not fit together, in which case nothing
    /// was changed; or if a collector met something that no retry can mend, in which case the
    /// others went on to their end. The same goes for a projection that is still failing or
    /// waiting once the last block is stored. Outages of the node or the database are waited out.
    pub async fn run(self) -> Result<(), Error> {
        self.run_boxed().await
    }

    /// Keeps the engine's code in this crate. An `async fn` is compiled anew in each caller's.
    fn run_boxed(self) -> Pin<Box<dyn Future<Output = Result<(), Error>> + Send>> {
        Box::pin(async move {
            logging::install_default(self.config.chosen_log_format());
            let is_command = self.config.is_from_args;
            let owns_process = is_command && self.shutdown.is_none();
            let running = Running::begin();
            let outcome = self.dispatch().await;
            let Err(error) = &outcome else {
                logging::flush().await;
                return outcome;
            };
            if is_command && error.kind() == crate::ErrorKind::Usage {
                logging::print(format!("error: {error}\n").as_bytes());
                logging::flush().await;
                std::process::exit(2);
            }
            let is_flushed = logging::flush().await;
            // `main` would wait for ever to print the error, and no supervisor would see an exit.
            if owns_process && running.is_alone() && !(is_flushed && logging::has_room().await) {
                logging::print(format!("error: {error}\n").as_bytes());
                std::process::exit(1);
            }
            outcome
        })
    }

    async fn dispatch(self) -> Result<(), Error> {
        let _run = self.run_progress.run();
        let (mut settings, location) = self.check()?;
        let Self { mut registry, run_progress, shutdown, .. } = self;
        registry.sinks.extend(settings.nats.as_ref().map(sink::nats).transpose()?);
        let only_serves = match settings.mode.take() {
            None => false,
            Some(Mode::Serve) => true,
            Some(Mode::Command(command)) => {
                return commands::run(command, registry, settings, location).await;
            }
        };
        if only_serves && settings.api.listen.is_none() {
            return Err(Error::usage("`serve` has nowhere to listen", "pass `--listen 8080`"));
        }
        let work = |shutdown| {
            Self::work(registry, settings, location, run_progress, only_serves, shutdown)
        };
        match shutdown {
            Some(shutdown) => work(shutdown).await,
            None => signals::with_shutdown(work).await,
        }
    }

    /// Indexes, serves, or does both, until `shutdown` ends or the last block is stored.
    async fn work(
        registry: Registry,
        settings: Settings,
        location: Location,
        run_progress: Arc<RunProgress>,
        only_serves: bool,
        shutdown: Shutdown,
    ) -> Result<(), Error> {
        let registry = registry.complete(&settings.programs)?;
        if !only_serves {
            run_progress.begin();
        }
        #[cfg(feature = "http")]
        let _server = match &settings.api.listen {
            Some(address) => {
                let api = crate::api::Api::new(&registry, &settings, &location, &run_progress)?;
                // Beside an engine the database may be yet to be made. Otherwise its absence is a wrong URL.
                if only_serves {
                    api.take_first_look().await?;
                }
                Some(api.listen(address).await?)
            }
            None => None,
        };
        if settings.api.listen.is_some() && !cfg!(feature = "http") {
            return Err(Error::not_built("the HTTP API", "http"));
        }
        if only_serves {
            shutdown.await;
            return Ok(());
        }
        registry.warn_of_unregistered();
        let registry = registry.narrow(&settings.events)?;
        UnconnectedEngine::new(registry, settings)?.run(location, run_progress, shutdown).await
    }

    fn check(&self) -> Result<(Settings, Location), Error> {
        let mut settings = self.config.clone().check()?;
        let location = Location::of(&settings, self.pool.clone())?;
        settings.schema = location.choose_schema(settings.schema)?;
        Ok((settings, location))
    }
}

/// How many indexers of this process are running.
static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// Counts one run in [`RUNNING`] until it is dropped.
struct Running;

impl Running {
    fn begin() -> Self {
        RUNNING.fetch_add(1, Ordering::Relaxed);
        Self
    }

    fn is_alone(&self) -> bool {
        RUNNING.load(Ordering::Relaxed) == 1
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        RUNNING.fetch_sub(1, Ordering::Relaxed);
    }
}

impl fmt::Debug for Indexer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Registry { collectors, projections, .. } = &self.registry;
        f.debug_struct("Indexer")
            .field("config", &self.config)
            .field("collectors", &Vec::from_iter(collectors.iter().map(|collector| collector.name)))
            .field(
                "projections",
                &Vec::from_iter(projections.iter().map(|projection| projection.name)),
            )
            .finish_non_exhaustive()
    }
}
