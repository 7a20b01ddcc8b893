//! `signature_bookmarks`: places in a program's list of signatures, from which a walk can go on.
//!
//! They say nothing of what has been indexed, so deleting them costs only time.

use diesel::prelude::*;

use crate::DbConnection;
use crate::db::with_connection;

diesel::table! {
    signature_bookmarks (program_id, slot) {
        program_id -> Text,
        slot -> BigInt,
        signature -> Text,
    }
}

use signature_bookmarks::{program_id, signature, slot, table};

/// A signature that has an older one after it in the list.
#[derive(Clone, Queryable)]
pub(super) struct Bookmark {
    pub slot: i64,
    pub signature: String,
}

pub(super) fn lowest_above(
    connection: &mut DbConnection<'_>,
    program: &str,
    floor: i64,
) -> QueryResult<Option<Bookmark>> {
    let query = table
        .filter(program_id.eq(program).and(slot.gt(floor)))
        .order(slot)
        .select((slot, signature));
    with_connection!(connection, |db| query.first(db).optional())
}

pub(super) fn save(
    connection: &mut DbConnection<'_>,
    program: &str,
    bookmark: &Bookmark,
) -> QueryResult<()> {
    let row = (program_id.eq(program), slot.eq(bookmark.slot), signature.eq(&bookmark.signature));
    with_connection!(connection, |db| diesel::insert_into(table)
        .values(row)
        .on_conflict_do_nothing()
        .execute(db)
        .map(drop))
}

pub(super) fn forget(connection: &mut DbConnection<'_>, program: &str, at: i64) -> QueryResult<()> {
    with_connection!(connection, |db| diesel::delete(table.find((program, at)))
        .execute(db)
        .map(drop))
}
