//! What is particular to Postgres.

mod address;
mod copy;

use diesel::r2d2::{ConnectionManager, Pool};
use diesel::sql_types::{Bool, Text};
use diesel::{Connection as _, PgConnection, RunQueryDsl};
use supra_indexer_model::names::quoted;

pub(crate) use address::Address;
pub(super) use copy::copy_rows;

use super::{DbConnection, Failure};
use crate::StoreError;

pub(super) fn transaction<T>(
    pool: &Pool<ConnectionManager<PgConnection>>,
    schema: Option<&str>,
    work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let db = &mut *pool.get().map_err(StoreError::new)?;
    db.transaction(|db| {
        let Some(schema) = schema else { return work(&mut db.into()) };
        // The connection may be the program's, or a pooler's, so it must end as it began. `SET
        // LOCAL` is not enough: Diesel's migration harness makes the path it finds permanent.
        let usual: String = diesel::select(current_setting("search_path")).get_result(db)?;
        diesel::select(set_config("search_path", quoted(schema), true)).execute(db)?;
        let outcome = work(&mut db.into())?;
        diesel::select(set_config("search_path", usual, false)).execute(db)?;
        Ok(outcome)
    })
}

#[diesel::declare_sql_function]
extern "SQL" {
    fn current_setting(name: Text) -> Text;
    fn set_config(name: Text, value: Text, is_local: Bool) -> Text;
}
