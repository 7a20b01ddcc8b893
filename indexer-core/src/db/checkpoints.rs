//! `block_heights`: how far each collector, projection and sink has come.

use std::collections::BTreeMap;
use std::fmt;

use diesel::prelude::*;
use serde::{Deserialize, Serialize};

use super::{DbConnection, Failure, internal_tables, with_connection};
use crate::height::Height;
use crate::net::{BlockRef, Indexed};

diesel::table! {
    block_heights (name) {
        name -> Text,
        block_height -> BigInt,
        first_block -> BigInt,
        chain_id -> Text,
        event_type -> Nullable<Text>,
        fingerprint -> Nullable<Text>,
        generation -> BigInt,
        inputs -> Nullable<Text>,
        problem -> Nullable<Text>,
        landmark -> Nullable<Text>,
        holder -> Integer,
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
    /// A projection's [`Generations`], in JSON. A collector has none.
    pub inputs: Option<String>,
    /// A [`Problem`], in JSON, until the checkpoint next moves.
    pub problem: Option<String>,
    /// The height and hash of a block that was indexed lately, as `HEIGHT HASH`.
    #[diesel(column_name = landmark)]
    pub reference_block: Option<String>,
    /// The replica that last took its lease, or 0.
    pub holder: i32,
}

/// The fingerprint of every sink.
pub(crate) const SINK: &str = "sink";

/// The generation of each table, as far as a projection has read it.
pub(crate) type Generations = BTreeMap<String, i64>;

/// Why a checkpoint does not move.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct Problem {
    pub state: State,
    pub reason: String,
    pub event: Option<Position>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    /// A handler, a store or a sink fails, and is tried again.
    Failing,
    /// It waits for a lock, a node, the database, or code that is slow. No checkpoint stores this.
    Blocked,
    /// The next event is in `ingestion_errors`.
    Waiting,
    /// A collector has given up.
    Stopped,
}

/// Where an event is stored.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct Position {
    pub table: String,
    pub block_height: i64,
    pub event_index: i64,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "event {} of block {} in `{}`", self.event_index, self.block_height, self.table)
    }
}

impl Checkpoint {
    pub fn next_block(&self) -> u64 {
        u64::try_from(self.block_height).map_or(0, |height| height + 1)
    }

    /// A projection's version, with which its fingerprint begins.
    pub fn version(&self) -> Option<u32> {
        self.inputs.as_ref().and(self.fingerprint.as_ref())?.split(' ').next()?.parse().ok()
    }

    pub fn is_collector(&self) -> bool {
        self.inputs.is_none()
    }

    pub fn is_sink(&self) -> bool {
        !self.is_collector() && self.fingerprint.as_deref() == Some(SINK)
    }

    /// Whether both are of one table or projection, as one version of the program defines it.
    pub fn has_definition_of(&self, other: &Self) -> bool {
        (&self.name, &self.event_type, &self.fingerprint)
            == (&other.name, &other.event_type, &other.fingerprint)
    }

    pub fn generations(&self) -> Option<Generations> {
        self.inputs.as_deref().map(|json| serde_json::from_str(json).unwrap_or_default())
    }

    pub fn set_generations(&mut self, generations: &Generations) {
        self.inputs = serde_json::to_string(generations).ok();
    }

    pub fn reference_block(&self) -> Option<BlockRef> {
        let (height, hash) = self.reference_block.as_ref()?.split_once(' ')?;
        Some(BlockRef { height: Height::new(height.parse().ok()?)?, hash: hash.to_owned() })
    }

    /// Whether any block is done.
    pub fn has_progress(&self) -> bool {
        self.block_height >= self.first_block
    }

    /// How far a collector has come.
    pub fn indexed(&self) -> Indexed {
        let has_progress = self.is_collector() && self.has_progress();
        let height =
            (has_progress && self.block_height >= 0).then_some(Height::from_i64(self.block_height));
        Indexed { height, reference_block: self.reference_block().filter(|_| has_progress) }
    }

    /// The next [`Self::advance`] stores it.
    pub fn pass(&mut self, reference_block: Option<BlockRef>) {
        if let Some(BlockRef { height, hash }) = reference_block {
            self.reference_block = Some(format!("{height} {hash}"));
        }
    }

    pub fn problem(&self) -> Option<Problem> {
        serde_json::from_str(self.problem.as_deref()?).ok()
    }

    pub fn all(connection: &mut DbConnection<'_>) -> QueryResult<Vec<Self>> {
        with_connection!(connection, |db| block_heights::table.order(block_heights::name).load(db))
    }

    /// Like [`Self::all`], before any migration has run.
    pub fn all_if_any(
        connection: &mut DbConnection<'_>,
        tables_of_all_chains: internal_tables::TableSets,
    ) -> Result<Vec<Self>, Failure> {
        Ok(if internal_tables::is_in_use(connection, tables_of_all_chains)? {
            Self::all(connection)?
        } else {
            Vec::new()
        })
    }

    pub fn find(connection: &mut DbConnection<'_>, name: &str) -> QueryResult<Option<Self>> {
        with_connection!(connection, |db| block_heights::table.find(name).first(db).optional())
    }

    /// Like [`Self::find`], and nobody else can change the row until this transaction ends.
    pub fn lock(connection: &mut DbConnection<'_>, name: &str) -> QueryResult<Option<Self>> {
        match connection {
            #[cfg(feature = "postgres")]
            DbConnection::Postgres(db) => {
                block_heights::table.find(name).for_update().first(*db).optional()
            }
            // SQLite has one writer anyway.
            #[allow(unreachable_patterns)]
            _ => Self::find(connection, name),
        }
    }

    pub fn save(&self, connection: &mut DbConnection<'_>) -> QueryResult<()> {
        let upsert = diesel::insert_into(block_heights::table).values(self);
        let upsert = upsert.on_conflict(block_heights::name).do_update().set(self);
        with_connection!(connection, |db| upsert.execute(db).map(drop))
    }

    /// Moves the stored row to `height`, unless it is no longer what `self` says.
    ///
    /// Every commit starts here, so of two writers one waits for the other and then commits nothing.
    /// Nor does one whose lease has gone to another holder.
    /// A new generation does not count: a repair of old blocks has no bearing on new ones.
    pub fn advance(&self, connection: &mut DbConnection<'_>, height: i64) -> QueryResult<bool> {
        let unchanged = block_heights::table
            .find(&self.name)
            .filter(block_heights::block_height.eq(self.block_height))
            .filter(block_heights::holder.eq(self.holder))
            .filter(block_heights::event_type.eq(&self.event_type))
            .filter(block_heights::fingerprint.eq(&self.fingerprint));
        let moved = (
            block_heights::block_height.eq(height),
            block_heights::problem.eq(None::<String>),
            block_heights::landmark.eq(&self.reference_block),
        );
        let update = diesel::update(unchanged).set(moved);
        with_connection!(connection, |db| update.execute(db).map(|rows| rows == 1))
    }

    /// Records why the checkpoint does not move, unless it has moved.
    pub fn report(&self, connection: &mut DbConnection<'_>, problem: &Problem) -> QueryResult<()> {
        let unchanged = block_heights::table
            .find(&self.name)
            .filter(block_heights::block_height.eq(self.block_height))
            .filter(block_heights::holder.eq(self.holder))
            .filter(block_heights::fingerprint.eq(&self.fingerprint));
        let problem = block_heights::problem.eq(serde_json::to_string(problem).ok());
        with_connection!(connection, |db| diesel::update(unchanged)
            .set(problem)
            .execute(db)
            .map(drop))
    }
}
