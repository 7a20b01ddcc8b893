//! What is particular to SQLite.

pub(super) mod by_key;
mod functions;
mod insert;
mod json_tests;
mod statement;

use std::num::NonZeroU32;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use diesel::connection::SimpleConnection;
use diesel::r2d2::{self, ConnectionManager};
use diesel::sqlite::ProgressDecision::{Continue, Interrupt};
use diesel::{Connection as _, SqliteConnection};
use supra_indexer_model::names::printable;

pub(super) use insert::insert_rows;

use super::{Access, BRIEF_LOCK_WAIT, Database, DbConnection, Failure};
use crate::error::StoreErrorKind;
use crate::sql::register_exact_sum;
use crate::{Error, Pool, StoreError};

type SqlitePool = r2d2::Pool<ConnectionManager<SqliteConnection>>;

/// Waits this long for another process's lock before backing off and trying again.
const WAIT_FOR_LOCKS: &str = "PRAGMA busy_timeout = 5000";

/// It applies only to a new file. Rows of a few hundred bytes go in faster than with the usual 4 KiB.
const LARGE_PAGES: &str = "PRAGMA page_size = 16384";

const WAL_TRIES: u32 = 4;

/// The file that `sqlite:<rest>` names.
pub(super) fn parse_path(rest: &str) -> Result<String, Error> {
    match rest.strip_prefix("//").unwrap_or(rest) {
        "" => {
            Err(Error::setup("the SQLite URL names no file", "write it as `sqlite://indexer.db`"))
        }
        with_options if with_options.contains('?') => Ok(format!("file:{with_options}")),
        path => Ok(path.to_owned()),
    }
}

/// `path`, unless a file exists at `literal`, which is the same path with its comment.
pub(super) fn prefer_existing(path: String, literal: String) -> String {
    let (meant, existing) = (file_of(&path), file_of(&literal));
    if existing == meant || !Path::new(&existing).is_file() {
        return path;
    }
    let (meant, existing) = (printable(&meant), printable(&existing));
    tracing::warn!(
        "the SQLite file `{existing}` exists, so it stays in use, though `DATABASE_URL` without \
         its comment names `{meant}`; to end this warning, put the whole value in quotes"
    );
    literal
}

/// The file that SQLite opens for `path`, which may be a URI with options.
fn file_of(path: &str) -> String {
    let Some(uri) = path.strip_prefix("file:") else { return path.to_owned() };
    let file = uri.split(['?', '#']).next().unwrap_or_default();
    percent_encoding::percent_decode_str(file).decode_utf8_lossy().into_owned()
}

pub(super) fn is_missing(path: &str) -> bool {
    !path.starts_with("file:") && !Path::new(path).exists()
}

pub(super) fn name(path: &str) -> String {
    format!("the SQLite file {}", printable(path))
}

pub(super) fn has_no_schemas() -> Error {
    Error::usage("SQLite has no schemas", "remove `--schema`, and give each indexer its own file")
}

pub(super) fn connect(path: &str, connections: u32) -> Result<Pool, Error> {
    // The pool would report any failure as a time-out, so the first try is a plain one.
    SqliteConnection::establish(path).map_err(|error| cannot_open(&name(path), &error))?;
    // Kept for good: an in-memory database lives only as long as its connection.
    let pool = SqlitePool::builder().max_size(connections).idle_timeout(None).max_lifetime(None);
    let pool = pool.connection_customizer(Box::new(WithExactSum));
    Ok(pool.build_unchecked(ConnectionManager::new(path)).into())
}

#[derive(Debug)]
struct WithExactSum;

impl r2d2::CustomizeConnection<SqliteConnection, r2d2::Error> for WithExactSum {
    fn on_acquire(&self, db: &mut SqliteConnection) -> Result<(), r2d2::Error> {
        register_exact_sum(db).map_err(r2d2::Error::QueryError)
    }
}

/// In WAL mode, which stays with the file, readers and the writer do not block each other.
pub(super) fn turn_on_wal(pool: &SqlitePool, name: &str) -> Result<(), Error> {
    let mut db = pool.get().map_err(|error| cannot_open(name, &error))?;
    let pragmas = format!("{WAIT_FOR_LOCKS}; {LARGE_PAGES}; PRAGMA journal_mode = WAL");
    // Of two processes that switch a new file at once, one is refused without a wait.
    let mut tries = (0..WAL_TRIES).map(|tried| {
        std::thread::sleep(Duration::from_millis(20) * tried);
        db.batch_execute(&pragmas)
    });
    match tries.next() {
        Some(Err(error)) if !tries.any(|outcome| outcome.is_ok()) => Err(cannot_open(name, &error)),
        _ => Ok(()),
    }
}

/// SQLite reuses its write-ahead log, but never makes it smaller. If this fails, it is tried again later.
pub(super) fn truncate_wal(pool: &SqlitePool) {
    let Ok(mut db) = pool.get() else { return };
    // Waiting for a reader would keep the writers waiting too.
    drop(db.batch_execute("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)"));
    drop(db.batch_execute(WAIT_FOR_LOCKS));
}

/// Runs `work`, whose statements fail once `limit` has passed.
fn with_time_limit<T>(
    db: &mut SqliteConnection,
    limit: Duration,
    work: impl FnOnce(&mut SqliteConnection) -> T,
) -> T {
    const STEPS_BETWEEN_CHECKS: NonZeroU32 = NonZeroU32::new(10_000).unwrap();

    let began = Instant::now();
    db.on_progress(STEPS_BETWEEN_CHECKS, move || {
        if began.elapsed() < limit { Continue } else { Interrupt }
    });
    // The connection outlives a panic, and may be a writer's next.
    let outcome = catch_unwind(AssertUnwindSafe(|| work(db)));
    db.remove_progress_handler();
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

fn cannot_open(name: &str, reason: &dyn std::error::Error) -> Error {
    Error::database(
        format!("cannot open {name}: {reason}"),
        "check `--database-url`, and that the file's folder exists and can be written",
    )
}

pub(super) fn transaction<T>(
    pool: &SqlitePool,
    database: &Database,
    access: Access,
    work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let db =
        &mut *pool.get().map_err(|error| StoreError::of_kind(StoreErrorKind::Outage, error))?;
    // Each time, because the pool may be the program's own.
    match database.has_brief_lock_wait {
        true => {
            db.batch_execute(&format!("PRAGMA busy_timeout = {}", BRIEF_LOCK_WAIT.as_millis()))?
        }
        false => db.batch_execute(WAIT_FOR_LOCKS)?,
    }
    let work = |db: &mut SqliteConnection| match database.client_time_limit {
        Some(time_limit) => {
            functions::register(db)?;
            json_tests::register(db)?;
            with_time_limit(db, time_limit, |db| work(&mut db.into()))
        }
        None => work(&mut db.into()),
    };
    match access {
        Access::Read => db.transaction(work),
        Access::Write => db.immediate_transaction(work),
    }
}
