//! `block_heights`: how far each collector has come.

use diesel::prelude::*;

use super::{Connection, each_database};

diesel::table! {
    block_heights (name) {
        name -> Text,
        block_height -> BigInt,
        first_block -> BigInt,
        chain_id -> Text,
        event_type -> Nullable<Text>,
        fingerprint -> Nullable<Text>,
        generation -> BigInt,
    }
}

/// A row of `block_heights`.
#[derive(Clone, Debug, PartialEq, Queryable, Insertable, AsChangeset)]
#[diesel(table_name = block_heights, primary_key(name), treat_none_as_null = true)]
pub(crate) struct Checkpoint {
    pub name: String,
    /// The last block that is done. Before the first commit it is `first_block - 1`.
    pub block_height: i64,
    pub first_block: i64,
    pub chain_id: String,
    /// NULL after a migration has emptied the table, which may then take another event.
    pub event_type: Option<String>,
    pub fingerprint: Option<String>,
    /// Goes up whenever rows at or below the checkpoint are changed.
    pub generation: i64,
}

impl Checkpoint {
    pub fn next_block(&self) -> u64 {
        u64::try_from(self.block_height).map_or(0, |height| height + 1)
    }

    pub fn all(connection: &mut Connection<'_>) -> QueryResult<Vec<Self>> {
        each_database!(connection, db, block_heights::table.order(block_heights::name).load(db))
    }

    pub fn find(connection: &mut Connection<'_>, name: &str) -> QueryResult<Option<Self>> {
        each_database!(connection, db, block_heights::table.find(name).first(db).optional())
    }

    pub fn save(&self, connection: &mut Connection<'_>) -> QueryResult<()> {
        let upsert = diesel::insert_into(block_heights::table).values(self);
        let upsert = upsert.on_conflict(block_heights::name).do_update().set(self);
        each_database!(connection, db, upsert.execute(db).map(drop))
    }

    /// Moves the stored row to `height`, unless it is no longer what `self` says.
    ///
    /// Every commit starts here, so of two writers one waits for the other and then commits nothing.
    pub fn advance(&self, connection: &mut Connection<'_>, height: i64) -> QueryResult<bool> {
        let unchanged = block_heights::table
            .find(&self.name)
            .filter(block_heights::block_height.eq(self.block_height))
            .filter(block_heights::generation.eq(self.generation))
            .filter(block_heights::fingerprint.eq(&self.fingerprint));
        let update = diesel::update(unchanged).set(block_heights::block_height.eq(height));
        each_database!(connection, db, update.execute(db).map(|rows| rows == 1))
    }
}
