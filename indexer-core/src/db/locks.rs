//! Locks that others hold: finding out who holds one, and waiting for one without keeping any.

use std::collections::BTreeMap;
use std::time::Duration;

use diesel::prelude::*;
use diesel::sql_types::{BigInt, Integer, Nullable, Text};
use supra_indexer_model::names::{excerpt, printable};
use supra_indexer_model::table::Backend;
use tokio::time::{Instant, sleep};

use super::{Access, BRIEF_LOCK_WAIT, Database, DbConnection, Failure, Tracker, with_connection};
use crate::Error;
use crate::error::StoreErrorKind;
use crate::retry::{Backoff, Throttle};

pub(crate) const SQLITE_LOCK: &str = "another process holds the write lock of the SQLite file";

/// The high half of the advisory lock that marks a tracked transaction. The low half is its tracker's key.
const MARK_CLASS: u32 = 0x5355_5052;

/// A wait that is shorter, as when replicas start together, is not reported.
const REPORTED_WAIT: Duration = Duration::from_secs(3);
/// Between two tries others work unhindered, for up to this long.
const LONGEST_PAUSE: Duration = Duration::from_secs(4);

/// For each marked transaction that waits: the table, and the session at the end of the chain of waits.
/// One that waits for a row holds a lock on that row's tuple, which names the table.
const WAITS: &str = "
    WITH RECURSIVE waits (key, waiter, holder, depth) AS (
        SELECT objid::bigint, pid, (pg_blocking_pids(pid))[1], 1 FROM pg_locks
        WHERE locktype = 'advisory' AND objsubid = 1 AND classid::bigint = $1
      UNION ALL
        SELECT key, holder, (pg_blocking_pids(holder))[1], depth + 1 FROM waits
        WHERE holder IS NOT NULL AND depth < 8
    )
    SELECT DISTINCT ON (key) key, holder, usename::text AS role, application_name AS application,
           (SELECT relation::regclass::text FROM pg_locks
            WHERE pid = waiter AND relation IS NOT NULL AND (NOT granted OR locktype = 'tuple')
            ORDER BY granted LIMIT 1) AS table_name
    FROM waits LEFT JOIN pg_stat_activity ON pid = holder
    WHERE holder IS NOT NULL ORDER BY key, depth DESC";

#[derive(QueryableByName)]
struct Wait {
    #[diesel(sql_type = BigInt)]
    key: i64,
    #[diesel(sql_type = Integer)]
    holder: i32,
    #[diesel(sql_type = Nullable<Text>)]
    role: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    application: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    table_name: Option<String>,
}

impl Wait {
    /// The holder's statement is left out, since it may hold data or a password.
    fn describe(&self) -> String {
        let table = self.table_name.as_ref().map(|table| format!(" on `{table}`"));
        let mut holder = format!("Postgres process {}", self.holder);
        if let Some(role) = &self.role {
            holder += &format!(" of the role `{role}`");
        }
        if let Some(application) = self.application.as_ref().filter(|name| !name.is_empty()) {
            holder += &format!(" ({})", excerpt(application));
        }
        printable(&format!("{holder} holds a lock{}", table.unwrap_or_default()))
    }
}

/// A statement that marks its transaction as one of `tracker`. The lock excludes nobody.
#[cfg(feature = "postgres")]
pub(super) fn mark(tracker: &Tracker) -> String {
    let key = u64::from(MARK_CLASS) << 32 | u64::from(tracker.key());
    format!("SELECT pg_advisory_xact_lock_shared({key});")
}

/// Makes the rest of a Postgres transaction fail on a lock that is not free within `limit`. SQLite has its own limit.
pub(crate) fn limit_wait(connection: &mut DbConnection<'_>, limit: Duration) -> QueryResult<()> {
    match connection.backend() {
        Backend::Postgres => {
            connection.execute(&format!("SET LOCAL lock_timeout = {}", limit.as_millis()))
        }
        Backend::Sqlite => Ok(()),
    }
}

impl Database {
    /// Who holds the lock that each tracked transaction waits for, by its tracker's key. SQLite cannot say.
    pub async fn lock_holders(&self) -> Result<BTreeMap<u32, String>, Failure> {
        if self.backend() == Backend::Sqlite {
            return Ok(BTreeMap::new());
        }
        let query = diesel::sql_query(WAITS).bind::<BigInt, _>(i64::from(MARK_CLASS));
        let load = |connection: &mut DbConnection<'_>| -> Result<Vec<Wait>, Failure> {
            with_connection!(connection, |db| Ok(query.load(db)?))
        };
        let described = |wait: Wait| Some((u32::try_from(wait.key).ok()?, wait.describe()));
        Ok(self.try_read(load).await?.into_iter().filter_map(described).collect())
    }

    /// Runs `work` once the locks that it needs are free, and gives `report` the reason for a long wait.
    ///
    /// A transaction that waited for one lock would keep those that it has, and others would queue
    /// behind it. So this one soon lets go of all, and begins again.
    pub async fn when_unlocked<T: Send + 'static>(
        &self,
        access: Access,
        report: impl Fn(&str),
        work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure> + Clone + Send + 'static,
    ) -> Result<T, Error> {
        let tracker = Tracker::new();
        let database = self.housekeeping().with_brief_lock_wait().tracked_by(&tracker);
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        let mut warnings = Throttle::default();
        let began = Instant::now();
        let mut holder = (self.backend() == Backend::Sqlite).then(|| SQLITE_LOCK.to_owned());
        loop {
            let find_holder = async {
                sleep(BRIEF_LOCK_WAIT / 2).await;
                let found = self.lock_holders().await.unwrap_or_default().remove(&tracker.key());
                holder = found.or(holder.take());
                std::future::pending().await
            };
            let outcome = tokio::select! {
                outcome = database.run(access, work.clone()) => outcome,
                never = find_holder => never,
            };
            let error = match outcome {
                Err(Failure::Transient(error)) if error.kind() == StoreErrorKind::Lock => error,
                outcome => return outcome.map_err(|failure| self.explain(failure)),
            };
            if began.elapsed() >= REPORTED_WAIT {
                let reason = holder.clone().unwrap_or_else(|| error.to_string());
                report(&reason);
                if warnings.allows() {
                    tracing::warn!("waiting for {}: {reason}", self.name());
                }
            }
            backoff.wait().await;
        }
    }
}
