//! What is particular to Postgres.

mod address;
mod copy;
mod options;
mod parameters;
mod tls;

use diesel::connection::SimpleConnection;
use diesel::r2d2::{ConnectionManager, Pool};
use diesel::sql_types::{Bool, Text};
use diesel::{Connection as _, PgConnection, RunQueryDsl};
use supra_indexer_model::names::quoted;

pub(crate) use address::Address;
pub(super) use copy::copy_rows;

use super::{DbConnection, Failure, Role, replicas};
use crate::StoreError;

pub(super) fn transaction<T>(
    pool: &Pool<ConnectionManager<PgConnection>>,
    schema: Option<&str>,
    role: Role,
    work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let db = &mut *pool.get().map_err(StoreError::new)?;
    let work = |db: &mut PgConnection| {
        db.batch_execute(&safeguards(role))?;
        work(&mut db.into())
    };
    db.transaction(|db| {
        let Some(schema) = schema else { return work(db) };
        // The connection may be the program's, or a pooler's, so it must end as it began. `SET
        // LOCAL` is not enough: Diesel's migration harness makes the path it finds permanent.
        let usual: String = diesel::select(current_setting("search_path")).get_result(db)?;
        diesel::select(set_config("search_path", quoted(schema), true)).execute(db)?;
        let outcome = work(db)?;
        diesel::select(set_config("search_path", usual, false)).execute(db)?;
        Ok(outcome)
    })
}

/// Sees to it that the locks of a transaction do not outlive a process that freezes or is cut off.
fn safeguards(role: Role) -> String {
    let (seconds, mark) = match role {
        Role::Housekeeping => (5, String::new()),
        Role::Command => (60, String::new()),
        Role::Replica(id) => (60, replicas::mark(id)),
    };
    format!(
        "SET LOCAL idle_in_transaction_session_timeout = '{seconds}s';
         SET LOCAL tcp_keepalives_idle = 10;
         {mark}"
    )
}

#[diesel::declare_sql_function]
extern "SQL" {
    fn current_setting(name: Text) -> Text;
    fn set_config(name: Text, value: Text, is_local: Bool) -> Text;
}
