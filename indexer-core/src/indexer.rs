//! The entry point: what to index, and the run.

use std::collections::BTreeSet;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use supra_indexer_model::names::{excerpt, suggest};

use crate::config::Command;
use crate::db::{Database, Location};
use crate::engine::{Engine, Registration, Shutdown};
use crate::supra::Supra;
use crate::{
    Error, Event, EventStore, ExtractEventData, HasBlockHeight, IndexerConfig, Migrations, Pool,
};
use crate::{logging, signals};

/// Collects events into a database: one concurrent collector, with its own checkpoint, for each.
///
/// See the [crate's front page](crate) for a whole program.
#[must_use = "an indexer does nothing until it is run"]
pub struct Indexer {
    config: IndexerConfig,
    migrations: Migrations,
    registrations: Vec<Registration>,
    pool: Option<Pool>,
    shutdown: Option<Shutdown>,
}

impl Indexer {
    /// An indexer with no events yet.
    pub fn new(config: IndexerConfig) -> Self {
        let migrations = Migrations::default();
        Self { config, migrations, registrations: Vec::new(), pool: None, shutdown: None }
    }

    /// Applies these at start-up. Get them from [`migrations!`](crate::migrations).
    pub fn migrations(mut self, migrations: Migrations) -> Self {
        self.migrations = migrations;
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
    pub fn register_collector<E, R, S>(mut self, store: S) -> Self
    where
        E: HasBlockHeight + Send + 'static,
        R: ExtractEventData<E> + 'static,
        S: EventStore<E>,
    {
        self.registrations.push(Registration::new::<E, R, S>(store));
        self
    }

    /// Uses the program's own r2d2 pool, in place of the configured database URL.
    ///
    /// An SQLite file is switched to WAL mode, and its connections get a busy timeout.
    pub fn pool(mut self, pool: impl Into<Pool>) -> Self {
        self.pool = Some(pool.into());
        self
    }

    /// Stops when `signal` ends, and leaves SIGINT and SIGTERM to the program.
    pub fn shutdown(mut self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        self.shutdown = Some(Box::pin(signal));
        self
    }

    /// Indexes until the last block, SIGINT or SIGTERM, or runs the subcommand that was given.
    ///
    /// It logs to standard error, unless the program has installed a `tracing` subscriber.
    ///
    /// # Errors
    ///
    /// If the configuration, the node and the database do not fit together, in which case nothing
    /// was changed; or if a collector met something that no retry can mend, in which case the
    /// others went on to their end. Outages of the node or the database are waited out.
    pub async fn run(self) -> Result<(), Error> {
        self.run_boxed().await
    }

    /// Keeps the engine's code in this crate. An `async fn` is compiled anew in each caller's.
    fn run_boxed(self) -> Pin<Box<dyn Future<Output = Result<(), Error>> + Send>> {
        Box::pin(async move {
            logging::install_default();
            let is_command = self.config.is_from_args;
            let outcome = self.dispatch().await;
            match outcome {
                Err(error) if is_command && error.is_usage() => {
                    eprintln!("error: {error}");
                    std::process::exit(2)
                }
                outcome => outcome,
            }
        })
    }

    async fn dispatch(self) -> Result<(), Error> {
        let Self { config, migrations, registrations, pool, shutdown } = self;
        let settings = config.check()?;
        let location = match pool {
            Some(pool) => Location::Pool(pool),
            None => Location::parse(&settings.database_url)?,
        };
        if let Some(Command::Migrate { revert }) = settings.command {
            return migrate(Database::open(location, settings.schema).await?, migrations, revert)
                .await;
        }

        let shutdown = match shutdown {
            Some(shutdown) => shutdown,
            None => Box::pin(signals::first().map_err(|error| {
                Error::new(
                    format!("cannot listen for signals: {error}"),
                    "pass one to `Indexer::shutdown`",
                )
            })?),
        };
        let (source, jobs) = Supra::new(&settings, select(registrations, &settings.events)?)?;
        Engine { source: Arc::new(source), jobs, settings, migrations }
            .run(location, shutdown)
            .await
    }
}

impl fmt::Debug for Indexer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let collectors: Vec<_> =
            self.registrations.iter().map(|registration| registration.name).collect();
        f.debug_struct("Indexer")
            .field("config", &self.config)
            .field("collectors", &collectors)
            .finish_non_exhaustive()
    }
}

/// The registrations that `--events` names, or all of them.
fn select(mut all: Vec<Registration>, wanted: &[String]) -> Result<Vec<Registration>, Error> {
    if all.is_empty() {
        return Err(Error::new(
            "there is nothing to index",
            "add `.index::<YourEvent>()` to the `Indexer`",
        ));
    }
    let mut names = BTreeSet::new();
    if let Some(twice) = all.iter().find(|registration| !names.insert(registration.name)) {
        let problem = format!("two collectors write to `{}`", twice.name);
        return Err(Error::new(problem, "register each struct once, and give each its own table"));
    }

    let is_called = |registration: &Registration, wanted: &str| {
        let path = registration.event_type.split('<').next().unwrap_or_default().trim();
        let on_chain = path.rsplit("::").next().unwrap_or_default();
        [registration.name, on_chain, path].iter().any(|name| name.eq_ignore_ascii_case(wanted))
    };
    if let Some(unknown) = wanted.iter().find(|wanted| !all.iter().any(|r| is_called(r, wanted))) {
        let problem =
            format!("`--events` names `{}`, which this program does not index", excerpt(unknown));
        return Err(Error::usage(problem, suggest(unknown, names)));
    }
    all.retain(|registration| {
        wanted.is_empty() || wanted.iter().any(|wanted| is_called(registration, wanted))
    });
    Ok(all)
}

async fn migrate(database: Database, migrations: Migrations, revert: bool) -> Result<(), Error> {
    if revert {
        let name = database.once(move |connection| migrations.revert(connection)).await?;
        tracing::info!("reverted the migration {name}");
        return Ok(());
    }
    let schema = database.schema().map(str::to_owned);
    for name in
        database.once(move |connection| migrations.apply(connection, schema.as_deref())).await?
    {
        tracing::info!("applied the migration {name}");
    }
    tracing::info!("{} is up to date", database.name());
    Ok(())
}
