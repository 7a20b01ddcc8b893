//! `VACUUM` of a table that is pruned faster than autovacuum comes.

use std::sync::Arc;

use diesel::connection::SimpleConnection;
use supra_indexer_model::names::quoted;

use super::PgPool;
use crate::db::live_schema::texts;
use crate::db::{Database, DbConnection};

/// A vacuum reads all of a table's indexes and holds up a shutdown, so a larger table is left to autovacuum.
const MAX_TABLE_BYTES: u64 = 256 << 20;
/// The share of a table's rows that must have been deleted.
const MIN_DELETED_SHARE: f64 = 0.05;

/// Returns whether it has vacuumed `table`, from which `deleted` rows have gone since it last did.
pub(in crate::db) async fn vacuum_if_worthwhile(
    database: &Database,
    pool: PgPool,
    table: &str,
    deleted: usize,
) -> bool {
    let query = format!(
        "SELECT format('%s.%I', relnamespace::regnamespace, relname) AS text FROM pg_class
         WHERE oid = to_regclass($1) AND pg_total_relation_size(oid) <= {MAX_TABLE_BYTES}
           AND reltuples * {MIN_DELETED_SHARE} <= {deleted}"
    );
    let table = quoted(table);
    let find = move |db: &mut DbConnection<'_>| Ok(texts(db, &query, &table)?.pop());
    let Ok(Some(full_name)) = database.with_brief_lock_wait().try_read(find).await else {
        return false;
    };

    let permit = Arc::clone(&database.permits).acquire_owned().await;
    // It cannot run in a transaction. Truncating the file would take a lock for which readers wait.
    let vacuum = move || {
        let _permit = permit;
        let statement = format!("VACUUM (SKIP_LOCKED, TRUNCATE false) {full_name}");
        pool.get().is_ok_and(|mut db| db.batch_execute(&statement).is_ok())
    };
    tokio::task::spawn_blocking(vacuum).await.unwrap_or(false)
}
