//! An SQLite file has one indexer at a time. Any other waits as a standby.

use std::fs::{File, TryLockError};
use std::time::Duration;

use diesel::RunQueryDsl;
use diesel::dsl::sql;
use diesel::sql_types::Text;
use supra_indexer_model::names::printable;

use crate::Error;
use crate::db::{Database, with_connection};

const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// Returns a file whose lock the system frees when it is closed, however the process ends.
/// A database in memory has none.
pub(super) async fn wait_for_lock(database: &Database) -> Result<Option<File>, Error> {
    let path = database.read::<String>(|connection| {
        let path = sql::<Text>("(SELECT file FROM pragma_database_list WHERE name = 'main')");
        Ok(with_connection!(connection, |db| diesel::select(path).get_result::<String>(db)?))
    });
    let path = match path.await? {
        path if path.is_empty() => return Ok(None),
        // Closing the database's own file would drop SQLite's locks on it.
        path => format!("{path}-lock"),
    };
    let cannot_lock = |error: std::io::Error| {
        let help = "keep the database on a local disk, in a folder that can be written";
        Error::new(format!("cannot lock {}: {error}", printable(&path)), help)
    };
    let file = File::options().append(true).create(true).open(&path).map_err(cannot_lock)?;
    let mut has_waited = false;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(error)) => return Err(cannot_lock(error)),
            Err(TryLockError::WouldBlock) if has_waited => {}
            Err(TryLockError::WouldBlock) => {
                tracing::info!(
                    "another process indexes into {}; waiting as its standby",
                    database.name()
                );
                has_waited = true;
            }
        }
        tokio::time::sleep(RETRY_INTERVAL).await;
    }
}
