//! `__supra_indexer_replicas`: the processes that share a Postgres database.
//!
//! A replica is alive for as long as it has a row. Only the server's clock is ever read.
//!
//! The row also says what holds up the replica's workers, since a worker that waits or runs slowly has
//! its checkpoint locked. The one process of an SQLite file has a row only while it has that to say,
//! or runs sinks, which the subcommands must leave to it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use diesel::prelude::*;
use diesel::sql_types::{Bool, Integer, Text};
use supra_indexer_model::table::Backend;

use super::checkpoints::Problem;
use super::{DbConnection, with_connection};

/// A replica that has not been seen for this long is taken for dead.
const LEASE: Duration = Duration::from_secs(6);

/// A row is written again once it is this old, which is at every second look.
const RENEWAL_AGE: Duration = Duration::from_millis(750);

/// A process that was killed leaves its row, so hold-ups that have not been stored again for this long are ignored.
const HOLD_UP_LIFE: Duration = Duration::from_secs(15);

/// What holds up each worker that is held up, by its name.
pub(crate) type HoldUps = BTreeMap<String, Problem>;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Member {
    pub id: i32,
    /// The names of the checkpoints that it can run.
    pub jobs: BTreeSet<String>,
    pub hold_ups: HoldUps,
}

impl Member {
    /// The column `jobs` is a JSON list of texts. The hold-ups are one more text in it, of JSON
    /// itself, which the first release takes for a job that it does not know.
    fn to_column(&self) -> String {
        let mut texts = Vec::from_iter(self.jobs.iter().cloned());
        if !self.hold_ups.is_empty() {
            texts.push(serde_json::json!(self.hold_ups).to_string());
        }
        serde_json::json!(texts).to_string()
    }

    fn from_row(Row { id, jobs }: Row) -> Self {
        let mut member = Self { id, ..Self::default() };
        for text in serde_json::from_str::<Vec<String>>(&jobs).unwrap_or_default() {
            match serde_json::from_str(&text) {
                Ok(hold_ups) => member.hold_ups = hold_ups,
                Err(_) => {
                    member.jobs.insert(text);
                }
            }
        }
        member
    }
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
    format!("SELECT pg_advisory_xact_lock_shared(to_regclass('block_heights')::oid::int, {id});")
}

/// Says that `member` is alive, unless its row has just said the same.
pub(crate) fn renew(connection: &mut DbConnection<'_>, member: &Member) -> QueryResult<()> {
    let jobs = member.to_column();
    if is_recent(connection, member.id, &jobs)? {
        return Ok(());
    }
    // A crash may lose this, but never while it keeps a commit that came after it.
    connection.execute("SET LOCAL synchronous_commit = off")?;
    let upsert = diesel::sql_query(
        "INSERT INTO __supra_indexer_replicas VALUES ($1, now(), pg_backend_pid(), $2)
         ON CONFLICT (id) DO UPDATE
         SET seen_at = excluded.seen_at, backend = excluded.backend, jobs = excluded.jobs",
    );
    let upsert = upsert.bind::<Integer, _>(member.id).bind::<Text, _>(jobs);
    with_connection!(connection, |db| upsert.execute(db).map(drop))
}

fn is_recent(connection: &mut DbConnection<'_>, id: i32, jobs: &str) -> QueryResult<bool> {
    let age = RENEWAL_AGE.as_millis();
    let exists = diesel::dsl::sql::<Bool>(&format!(
        "EXISTS (SELECT FROM __supra_indexer_replicas
                 WHERE id = {id} AND seen_at > now() - interval '{age} ms'
                   AND backend IN (SELECT pid FROM pg_stat_activity) AND jobs = "
    ));
    let query = diesel::select(exists.bind::<Text, _>(jobs).sql(")"));
    with_connection!(connection, |db| query.get_result(db))
}

/// Makes `member` all that the table of an SQLite file has.
pub(crate) fn replace_all(connection: &mut DbConnection<'_>, member: &Member) -> QueryResult<()> {
    connection.execute("DELETE FROM __supra_indexer_replicas")?;
    if *member == Member::default() {
        return Ok(());
    }
    let insert =
        diesel::sql_query("INSERT INTO __supra_indexer_replicas VALUES (0, datetime(), 0, ?)");
    let insert = insert.bind::<Text, _>(member.to_column());
    with_connection!(connection, |db| insert.execute(db).map(drop))
}

/// What the processes have lately said holds up their workers.
pub(crate) fn hold_ups(connection: &mut DbConnection<'_>) -> QueryResult<HoldUps> {
    let seconds = HOLD_UP_LIFE.as_secs();
    let oldest = match connection.backend() {
        Backend::Postgres => format!("now() - interval '{seconds} s'"),
        Backend::Sqlite => format!("datetime('now', '-{seconds} seconds')"),
    };
    let members = read(connection, &format!("seen_at > {oldest}"))?;
    Ok(members.into_iter().flat_map(|member| member.hold_ups).collect())
}

/// The checkpoints that some replica can run.
pub(crate) fn running_jobs(connection: &mut DbConnection<'_>) -> QueryResult<BTreeSet<String>> {
    Ok(all(connection)?.into_iter().flat_map(|member| member.jobs).collect())
}

/// Like [`running_jobs`] on Postgres, without those of replicas that have died since the last heartbeat.
pub(crate) fn jobs_of_living(connection: &mut DbConnection<'_>) -> QueryResult<BTreeSet<String>> {
    remove_dead(connection, Duration::ZERO)?;
    running_jobs(connection)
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
    end_transactions(connection, "NOT IN (SELECT id FROM __supra_indexer_replicas)")
}

/// Ends the transactions of the replica `id`, even those that wait for a lock.
pub(crate) fn evict(connection: &mut DbConnection<'_>, id: i32) -> QueryResult<()> {
    end_transactions(connection, &format!("= {id}"))
}

fn end_transactions(connection: &mut DbConnection<'_>, condition_on_id: &str) -> QueryResult<()> {
    connection.execute(&format!(
        "SELECT pg_terminate_backend(pid) FROM pg_locks
         WHERE locktype = 'advisory' AND objsubid = 2 AND classid = to_regclass('block_heights')::oid
           AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
           AND objid::int {condition_on_id}"
    ))
}

pub(crate) fn all(connection: &mut DbConnection<'_>) -> QueryResult<Vec<Member>> {
    read(connection, "true")
}

fn read(connection: &mut DbConnection<'_>, condition: &str) -> QueryResult<Vec<Member>> {
    let query = diesel::sql_query(format!(
        "SELECT id, jobs FROM __supra_indexer_replicas WHERE {condition}"
    ));
    let rows: Vec<Row> = with_connection!(connection, |db| query.load(db)?);
    Ok(rows.into_iter().map(Member::from_row).collect())
}

/// Gives the checkpoint `name` to the replica `id`, unless a commit is under way on it.
pub(crate) fn take_lease(
    connection: &mut DbConnection<'_>,
    id: i32,
    name: &str,
) -> QueryResult<bool> {
    let update = diesel::sql_query(
        "UPDATE block_heights SET holder = $1
         WHERE name = (SELECT name FROM block_heights WHERE name = $2 FOR UPDATE SKIP LOCKED)",
    );
    let update = update.bind::<Integer, _>(id).bind::<Text, _>(name);
    with_connection!(connection, |db| update.execute(db).map(|rows| rows == 1))
}
