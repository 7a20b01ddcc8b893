//! The entry point: what to index, and the run.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use crate::collector_spec::CollectorSpec;
use crate::lookup::LookupSpec;
use crate::process::Process;
use crate::registry::Registry;
use crate::sink::SinkSpec;
use crate::{
    Error, Event, EventStore, ExtractEventData, HasBlockHeight, IndexerConfig, IntoProjection,
    LookupTable, Migrations, Pool, Rollup, Sink, Webhook,
};

/// Collects events into a database: one concurrent collector, with its own checkpoint, for each.
///
/// See the [crate's front page](crate) for a whole program.
#[must_use = "an indexer does nothing until it is run"]
pub struct Indexer {
    process: Process,
}

impl Indexer {
    /// An indexer with no events yet.
    pub fn new(config: IndexerConfig) -> Self {
        let process = Process {
            config,
            registry: Registry::default(),
            pool: None,
            own_routes: Vec::new(),
            shutdown: None,
            run_progress: Arc::default(),
        };
        Self { process }
    }

    /// Applies these at start-up. Get them from [`migrations!`](crate::migrations).
    pub fn migrations(mut self, migrations: Migrations) -> Self {
        self.process.registry.migrations = migrations;
        self
    }

    /// Indexes a struct that derives [`SupraEvent`](crate::SupraEvent), or another event, a call, an
    /// instruction or an object, into its table.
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
        self.process.registry.collectors.push(Arc::new(CollectorSpec::new::<E, R, S>(store)));
        self
    }

    /// On Sui, gives every checkpoint to `handler`, which has a position of its own as a table does.
    #[cfg(feature = "sui")]
    pub fn on_checkpoint<H: crate::sui::CheckpointHandler>(mut self, handler: H) -> Self {
        self.process.registry.collectors.push(Arc::new(crate::chains::sui::hook(handler)));
        self
    }

    /// Keeps a [`Reducer`](crate::Reducer) or a [`Projection`](crate::Projection) up to date. Its
    /// inputs are indexed, with or without [`index`](Self::index).
    pub fn project<P: IntoProjection>(mut self, projection: P) -> Self {
        self.process.registry.projections.push(Arc::new(projection.into_spec()));
        self
    }

    /// Keeps the table of a struct that derives [`Rollup`](derive@crate::Rollup) up to date, and indexes
    /// its event. In `status` and `rebuild` it has the name of its table.
    pub fn rollup<R: Rollup>(self) -> Self {
        self.project(R::__reducer())
    }

    /// Fetches the row of `L` for each key that `keys` finds in a stored `E`, and indexes that event.
    ///
    /// `L` is [`CoinInfo`](crate::CoinInfo), a [`SupraView`](crate::SupraView) or a
    /// [`Lookup`](crate::Lookup). Each key is fetched once, however many events or calls of this method
    /// name it. In `status` and `rebuild` the lookup has the name of its table. After changing `keys`,
    /// run the subcommand `rebuild` for it, which fetches only the keys that are new.
    pub fn lookup<L: LookupTable, E: Event>(
        mut self,
        keys: impl Fn(E::Row) -> Vec<L::Key> + Send + Sync + 'static,
    ) -> Self {
        self.process.registry.add_lookup(LookupSpec::new::<L, E>(keys));
        self
    }

    /// Delivers committed rows to a [`Sink`]: those of every collected table, unless its options say otherwise.
    pub fn sink(mut self, sink: impl Sink) -> Self {
        self.process.registry.sinks.push(SinkSpec::of(sink));
        self
    }

    /// Posts committed rows to a [`Webhook`]. A program may have several, each with a name of its own.
    pub fn webhook(mut self, webhook: Webhook) -> Self {
        self.process.registry.webhooks.push(webhook);
        self
    }

    /// Uses the program's own r2d2 pool, in place of the configured database URL.
    ///
    /// An SQLite file is switched to WAL mode, and its connections get a busy timeout.
    ///
    /// A program has one libpq, and this crate builds it. Without the feature `postgres-tls`, none
    /// of the program's Postgres connections can be encrypted, those of this pool included.
    pub fn pool(mut self, pool: impl Into<Pool>) -> Self {
        self.process.pool = Some(pool.into());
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
        self.process.shutdown = Some(Box::pin(signal));
        self
    }

    /// Serves a table or a view of your own under `/tables`, such as one that a
    /// [`Projection`](crate::Projection) writes. Its columns are read from the database.
    pub fn serve_table(mut self, name: impl Into<String>) -> Self {
        self.process.config = self.process.config.serve_table(name);
        self
    }

    /// Adds axum routes of your own to the HTTP API. They get its port, connections, token and CORS.
    ///
    /// ```no_run
    /// # diesel::table! { pool (pair) { pair -> Text } }
    /// use axum::{Router, extract::State, routing::get};
    /// use diesel::prelude::*;
    /// use supra_indexer::prelude::*;
    /// use supra_indexer::{RouteContext, RouteError};
    ///
    /// async fn pool_count(State(context): State<RouteContext>) -> Result<String, RouteError> {
    ///     let count: i64 =
    ///         context.read(|db| with_connection!(db, |db| pool::table.count().get_result(db))).await?;
    ///     Ok(count.to_string())
    /// }
    ///
    /// let indexer = Indexer::new(IndexerConfig::from_args())
    ///     .routes(|context| Router::new().route("/pool-count", get(pool_count)).with_state(context));
    /// ```
    ///
    /// A route of yours wins over a built-in one with its path. A fallback works only in a router that you have nested.
    #[cfg(feature = "http")]
    pub fn routes(
        mut self,
        routes: impl FnOnce(crate::RouteContext) -> axum::Router + Send + 'static,
    ) -> Self {
        self.process.own_routes.push(crate::api::OwnRoutes::new(Box::new(routes)));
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
    /// let app = axum::Router::new().nest_service("/chain", indexer.router()?);
    /// tokio::spawn(indexer.run());
    /// axum::serve(tokio::net::TcpListener::bind("127.0.0.1:8080").await?, app).await?;
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// With `nest` in place of `nest_service`, axum hands over every path but `/chain/` itself.
    ///
    /// # Errors
    ///
    /// If a setting is malformed, or nothing is registered.
    #[cfg(feature = "http")]
    pub fn router(&self) -> Result<axum::Router, Error> {
        self.process.router()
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
        Box::pin(self.process.run())
    }
}

impl fmt::Debug for Indexer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Registry { collectors, projections, .. } = &self.process.registry;
        f.debug_struct("Indexer")
            .field("config", &self.process.config)
            .field("collectors", &Vec::from_iter(collectors.iter().map(|collector| collector.name)))
            .field(
                "projections",
                &Vec::from_iter(projections.iter().map(|projection| projection.name())),
            )
            .finish_non_exhaustive()
    }
}
