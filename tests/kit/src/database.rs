//! An empty database for one test.

use std::any::Any;
use std::time::Duration;

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use supra_indexer::__private::load_entities;
use supra_indexer::{
    DbConnection, Entity, Error, Indexer, IndexerConfig, LastBlock, with_connection,
};
use tempfile::TempDir;

#[cfg(unix)]
use crate::postgres::Postgres;

diesel::table! {
    ingestion_errors (collector, block_height, event_index) {
        collector -> Text,
        block_height -> BigInt,
        event_index -> BigInt,
        reason -> Text,
        resolved -> Bool,
    }
}

/// The `Chain` of any of the kit's modules. It is sealed.
pub trait Simulated: Serve {}

impl<C: Serve> Simulated for C {}

pub trait Serve {
    /// Starts a node, which runs until it is dropped, and points `config` at it.
    fn serve(&self, config: IndexerConfig) -> (Box<dyn Any>, IndexerConfig);
}

/// An empty database, which is gone when it is dropped or the process ends.
#[derive(Debug)]
pub struct TestDatabase {
    url: String,
    _folder: Option<TempDir>,
}

impl TestDatabase {
    /// An SQLite file that does not exist yet.
    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        Self {
            url: format!("sqlite://{}", folder.path().join("test.db").display()),
            _folder: Some(folder),
        }
    }

    /// A database in a real Postgres cluster, which is started once for the whole process.
    ///
    /// It needs the server's programs on the `PATH`, in `PG_BIN`, or where Debian puts them.
    #[cfg(unix)]
    pub fn postgres() -> Self {
        static CLUSTER: std::sync::LazyLock<Postgres> = std::sync::LazyLock::new(Postgres::start);
        Self { url: CLUSTER.create_database(), _folder: None }
    }

    /// Its URL, for `--database-url` or for Diesel.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Indexes `chain` up to its tip, and returns once the projections have caught up.
    ///
    /// `program` builds the indexer from a configuration that names the node and this database.
    /// A later call resumes from there. It blocks, in an async test too. The log goes to standard
    /// error; `RUST_LOG=off` hides it.
    ///
    /// # Errors
    ///
    /// Those of [`Indexer::run`]: among them a handler that keeps failing, and a projection that
    /// waits at an event that could not be decoded.
    pub fn index(
        &self,
        chain: &impl Simulated,
        program: impl FnOnce(IndexerConfig) -> Indexer,
    ) -> Result<(), Error> {
        let config = IndexerConfig::new().database_url(&self.url).tip_lag(Duration::ZERO);
        let (_node, config) = chain.serve(config.last_block(LastBlock::Latest));
        let run = program(config).shutdown(std::future::pending()).run();
        let runtime = || tokio::runtime::Runtime::new().expect("a runtime");
        let outcome = std::thread::spawn(move || runtime().block_on(run)).join();
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Every stored `E`, in the order of its key.
    pub fn entities<E: Entity>(&self) -> Vec<E> {
        self.load::<E>().into_iter().map(|(entity, _)| entity).collect()
    }

    /// The same as flat rows, which also have `block_height`, and a rollup's `period` and `start`.
    pub fn entity_rows<E: Entity>(&self) -> Vec<E::Row> {
        self.load::<E>().into_iter().map(|(_, row)| row).collect()
    }

    /// The table and the reason of each event that could not be stored, in chain order.
    ///
    /// [`index`](Self::index) fails for such an event only if a projection waits at it.
    pub fn errors(&self) -> Vec<String> {
        use ingestion_errors::{block_height, collector, event_index, reason, resolved, table};

        let unresolved = table.filter(resolved.eq(false));
        let query =
            unresolved.order((block_height, event_index, collector)).select((collector, reason));
        let rows: Vec<(String, String)> =
            self.with(|db| with_connection!(db, |db| query.load(db))).expect("the table of errors");
        rows.into_iter().map(|(name, text)| format!("{name}: {text}")).collect()
    }

    fn load<E: Entity>(&self) -> Vec<(E, E::Row)> {
        self.with(load_entities).expect("the entity's table")
    }

    /// Runs `work` on a new connection.
    pub fn with<T>(&self, work: impl FnOnce(&mut DbConnection<'_>) -> T) -> T {
        if self.url.starts_with("postgres") {
            return work(
                &mut (&mut PgConnection::establish(&self.url).expect("a connection")).into(),
            );
        }
        let db = &mut SqliteConnection::establish(&self.url).expect("a connection");
        db.batch_execute("PRAGMA busy_timeout = 30000").expect("a busy timeout");
        supra_indexer::sql::register_exact_sum(db).expect("an exact sum");
        work(&mut db.into())
    }
}
