//! What is particular to Postgres.

mod address;
pub(super) mod by_key;
mod copy;
mod options;
mod parameters;
mod tls;
mod vacuum;

use diesel::connection::SimpleConnection;
use diesel::r2d2::{ConnectionManager, Pool};
use diesel::sql_types::{Bool, Text};
use diesel::{Connection as _, PgConnection, RunQueryDsl};
use supra_indexer_model::names::quoted;

pub(crate) use address::Address;
pub(super) use copy::copy_rows;
pub(super) use vacuum::vacuum_if_worthwhile;

use super::{
    Access, BRIEF_LOCK_WAIT, Database, DbConnection, Failure, Role, client_reads, locks, replicas,
};
use crate::StoreError;
use crate::error::StoreErrorKind;

type PgPool = Pool<ConnectionManager<PgConnection>>;

pub(super) fn transaction<T>(
    pool: &PgPool,
    database: &Database,
    access: Access,
    work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let mut unstarted = Some(work);
    // The pool does not test a connection first, which would be one more transaction each time. So
    // after an outage each of its connections may be dead, and fails here before any work is done.
    let mut tries_left = pool.max_size();
    loop {
        let connection = pool.get();
        let db =
            &mut *connection.map_err(|error| StoreError::of_kind(StoreErrorKind::Outage, error))?;
        let run = |db: &mut PgConnection| {
            let work = unstarted.take().expect("work that has started is not tried again");
            in_schema(db, database.schema.as_deref(), |db| {
                db.batch_execute(&safeguards(database, access))?;
                work(&mut db.into())
            })
        };
        let outcome = match database.reads_one_snapshot {
            true => db.build_transaction().repeatable_read().run(run),
            false => db.transaction(run),
        };
        if unstarted.is_none() {
            return outcome;
        }
        if tries_left == 0 {
            return outcome.map_err(as_outage);
        }
        tries_left -= 1;
    }
}

/// Whatever keeps a transaction from beginning is no fault of its work.
fn as_outage(failure: Failure) -> Failure {
    match failure {
        Failure::Transient(error) => StoreError::of_kind(StoreErrorKind::Outage, error).into(),
        fatal => fatal,
    }
}

fn in_schema<T>(
    db: &mut PgConnection,
    schema: Option<&str>,
    work: impl FnOnce(&mut PgConnection) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let Some(schema) = schema else { return work(db) };
    // The connection may be the program's, or a pooler's, so it must end as it began. `SET
    // LOCAL` is not enough: Diesel's migration harness makes the path it finds permanent.
    let usual: String = diesel::select(current_setting("search_path")).get_result(db)?;
    diesel::select(set_config("search_path", quoted(schema), true)).execute(db)?;
    let outcome = work(db)?;
    diesel::select(set_config("search_path", usual, false)).execute(db)?;
    Ok(outcome)
}

/// Sees to it that the locks of a transaction do not outlive a process that freezes or is cut off,
/// and that others can tell whose transaction it is.
fn safeguards(database: &Database, access: Access) -> String {
    let idle_seconds = if matches!(database.role, Role::Housekeeping) { 5 } else { 60 };
    let mut statements = format!(
        "SET LOCAL idle_in_transaction_session_timeout = '{idle_seconds}s';
         SET LOCAL tcp_keepalives_idle = 10;"
    );
    if database.has_brief_lock_wait {
        statements += &format!("SET LOCAL lock_timeout = {};", BRIEF_LOCK_WAIT.as_millis());
    }
    if let Some(time_limit) = database.client_time_limit {
        statements += &client_reads::settings(access, time_limit);
    }
    if let Role::Replica(id) = database.role {
        statements += &replicas::mark(id);
    }
    if let Some(tracker) = &database.tracker {
        statements += &locks::mark(tracker);
    }
    statements
}

#[diesel::declare_sql_function]
extern "SQL" {
    fn current_setting(name: Text) -> Text;
    fn set_config(name: Text, value: Text, is_local: Bool) -> Text;
}
