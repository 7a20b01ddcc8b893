//! `__supra_indexer_replicas`: the processes that share a Postgres database.
//!
//! A replica is alive for as long as it has a row. Only the server's clock is ever read.

use std::collections::BTreeSet;
use std::time::Duration;

use diesel::prelude::*;
use diesel::sql_types::{Integer, Text};

use super::{DbConnection, with_connection};

/// A replica that has not been seen for this long is taken for dead.
const LEASE: Duration = Duration::from_secs(6);

pub(crate) struct Member {
    pub id: i32,
    /// The names of the checkpoints that it can run.
    pub jobs: BTreeSet<String>,
}

#[derive(QueryableByName)]
struct Row {
    #[diesel(sql_type = Integer)]
    id: i32,
    #[diesel(sql_type = Text)]
    jobs: String,
}

/// A statement that marks its transaction as one of the replica `id`. The lock excludes nobody:
/// it only shows in `pg_locks`, under a key that is this schema's own.
pub(super) fn mark(id: i32) -> String {
    format!("SELECT pg_advisory_xact_lock_shared(to_regclass('block_heights')::oid::int, {id})")
}

/// Says that `member` is alive.
pub(crate) fn renew(connection: &mut DbConnection<'_>, member: &Member) -> QueryResult<()> {
    // A crash may lose this, but never while it keeps a commit that came after it.
    connection.execute("SET LOCAL synchronous_commit = off")?;
    let upsert = diesel::sql_query(
        "INSERT INTO __supra_indexer_replicas VALUES ($1, now(), pg_backend_pid(), $2)
         ON CONFLICT (id) DO UPDATE
         SET seen_at = excluded.seen_at, backend = excluded.backend, jobs = excluded.jobs",
    );
    let jobs = serde_json::json!(member.jobs).to_string();
    let upsert = upsert.bind::<Integer, _>(member.id).bind::<Text, _>(jobs);
    with_connection!(connection, |db| upsert.execute(db).map(drop))
}

pub(crate) fn remove(connection: &mut DbConnection<'_>, id: i32) -> QueryResult<()> {
    connection.execute(&format!("DELETE FROM __supra_indexer_replicas WHERE id = {id}"))
}

/// Removes those whose lease is over, and those whose connection has been gone for `grace`.
pub(crate) fn remove_dead(connection: &mut DbConnection<'_>, grace: Duration) -> QueryResult<()> {
    let [lease, grace] =
        [LEASE, grace].map(|age| format!("now() - interval '{} ms'", age.as_millis()));
    connection.execute(&format!(
        "DELETE FROM __supra_indexer_replicas WHERE id IN (
             SELECT id FROM __supra_indexer_replicas
             WHERE seen_at < {lease}
                OR seen_at < {grace} AND backend NOT IN (SELECT pid FROM pg_stat_activity)
             FOR UPDATE SKIP LOCKED)"
    ))
}

/// Ends the transactions of those that were removed, which frees their locks.
pub(crate) fn evict_removed(connection: &mut DbConnection<'_>) -> QueryResult<()> {
    connection.execute(
        "SELECT pg_terminate_backend(pid) FROM pg_locks
         WHERE locktype = 'advisory' AND objsubid = 2 AND classid = to_regclass('block_heights')::oid
           AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
           AND objid::int NOT IN (SELECT id FROM __supra_indexer_replicas)",
    )
}

pub(crate) fn all(connection: &mut DbConnection<'_>) -> QueryResult<Vec<Member>> {
    let query = diesel::sql_query("SELECT id, jobs FROM __supra_indexer_replicas");
    let rows: Vec<Row> = with_connection!(connection, |db| query.load(db)?);
    let member =
        |Row { id, jobs }| Member { id, jobs: serde_json::from_str(&jobs).unwrap_or_default() };
    Ok(rows.into_iter().map(member).collect())
}

/// Gives the checkpoint `name` to the replica `id`, unless a commit is under way on it.
pub(crate) fn take(connection: &mut DbConnection<'_>, id: i32, name: &str) -> QueryResult<bool> {
    let update = diesel::sql_query(
        "UPDATE block_heights SET holder = $1
         WHERE name = (SELECT name FROM block_heights WHERE name = $2 FOR UPDATE SKIP LOCKED)",
    );
    let update = update.bind::<Integer, _>(id).bind::<Text, _>(name);
    with_connection!(connection, |db| update.execute(db).map(|rows| rows == 1))
}
