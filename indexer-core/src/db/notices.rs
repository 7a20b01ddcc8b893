//! `__supra_indexer_notices`: what an indexer has seen on chain that a person should know of.
//!
//! The table is made with the first notice, so a database that never had one has the first release's format.

use std::time::Duration;

use diesel::prelude::*;
use serde::Serialize;

use super::live_schema::{can_read, has_table};
use super::{DbConnection, with_connection};
use crate::Timestamp;

const TABLE: &str = "__supra_indexer_notices";
/// A notice that nobody has acted on is no longer shown after this long. It is kept, so as not to be given again.
const TIME_SHOWN: Duration = Duration::from_secs(7 * 86_400);

diesel::table! {
    #[sql_name = "__supra_indexer_notices"]
    notices (event_type) {
        event_type -> Text,
        message -> Text,
        unix_micros -> BigInt,
    }
}

#[derive(Clone, Queryable, Serialize)]
pub(crate) struct Notice {
    /// The type that it is about. Each has one notice at most.
    pub event_type: String,
    pub message: String,
}

impl Notice {
    /// Returns whether it is the first about its type.
    pub fn add(&self, connection: &mut DbConnection<'_>) -> QueryResult<bool> {
        if !has_table(connection, TABLE)? {
            connection.execute(&format!(
                "CREATE TABLE {TABLE} (event_type text NOT NULL PRIMARY KEY, message text NOT NULL, unix_micros bigint NOT NULL)"
            ))?;
        }
        let values = (
            notices::event_type.eq(&self.event_type),
            notices::message.eq(&self.message),
            notices::unix_micros.eq(Timestamp::now().unix_micros()),
        );
        let insert = diesel::insert_into(notices::table).values(values).on_conflict_do_nothing();
        with_connection!(connection, |db| insert.execute(db).map(|rows| rows == 1))
    }

    pub fn recent(connection: &mut DbConnection<'_>) -> QueryResult<Vec<Self>> {
        if !can_read(connection, TABLE)? {
            return Ok(Vec::new());
        }
        let since = Timestamp::now().checked_sub(TIME_SHOWN).unwrap_or_default();
        let recent = notices::table.filter(notices::unix_micros.ge(since.unix_micros()));
        let query =
            recent.select((notices::event_type, notices::message)).order(notices::event_type);
        with_connection!(connection, |db| query.load(db))
    }

    /// Removes any about `event_type`, which is now indexed. Its type arguments are left aside.
    pub fn remove(connection: &mut DbConnection<'_>, event_type: &str) -> QueryResult<()> {
        if !has_table(connection, TABLE)? {
            return Ok(());
        }
        let delete = diesel::delete(notices::table.find(without_arguments(event_type)));
        with_connection!(connection, |db| delete.execute(db).map(drop))
    }
}

/// `event_type`, as a notice names it.
pub(crate) fn without_arguments(event_type: &str) -> &str {
    event_type.split_once('<').map_or(event_type, |(name, _)| name)
}
