//! The stored form of a checkpoint, and the statements that read and write it.
//!
//! The form cannot change. Users' migrations edit these columns, and a view reads `landmark`.

use diesel::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::added_version::AddedHistory;
use super::{Checkpoint, Lineage, Owner, Problem, ProjectionDefinition, SinkState};
use crate::db::internal_tables::TableSets;
use crate::db::{DbConnection, Failure, internal_tables, with_connection};
use crate::height::Height;
use crate::net::BlockRef;

/// What every sink has in the column `fingerprint`.
const SINK: &str = "sink";
const ADDED_VERSION: &str = "added version";
const PRUNED: &str = "pruned";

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

#[derive(Clone, Debug, PartialEq, Queryable, Insertable, AsChangeset)]
#[diesel(table_name = block_heights, primary_key(name), treat_none_as_null = true)]
struct Row {
    name: String,
    block_height: Height,
    first_block: Height,
    chain_id: String,
    /// A projection has its lineage here, and a sink its state, in JSON.
    event_type: Option<String>,
    fingerprint: Option<String>,
    generation: i64,
    /// A consumer's generations, in JSON. Any other row has NULL.
    inputs: Option<String>,
    /// In JSON.
    problem: Option<String>,
    /// A collector's reference block, as `HEIGHT HASH`. A projection's row counts and an added version's
    /// history are in JSON.
    landmark: Option<String>,
    holder: i32,
}

impl From<Row> for Checkpoint {
    fn from(row: Row) -> Self {
        // Inputs that cannot be read match no table, so their consumer starts afresh.
        let inputs = row.inputs.map(|json| serde_json::from_str(&json).unwrap_or_default());
        let owner = match inputs {
            None if row.fingerprint.as_deref() == Some(PRUNED) => Owner::Pruned,
            None if row.fingerprint.as_deref() == Some(ADDED_VERSION) => Owner::AddedVersion {
                event_type: row.event_type.unwrap_or_default(),
                history: from_json(row.landmark).unwrap_or(AddedHistory::WHOLE_TABLE),
            },
            None => Owner::Collector {
                event_type: row.event_type,
                fingerprint: row.fingerprint,
                reference_block: row.landmark.as_deref().and_then(parse_block),
            },
            Some(inputs) if row.fingerprint.as_deref() == Some(SINK) => {
                Owner::Sink { inputs, state: from_json(row.event_type).unwrap_or_default() }
            }
            Some(inputs) => Owner::Projection {
                definition: ProjectionDefinition(row.fingerprint),
                inputs,
                lineage: from_json(row.event_type).unwrap_or_default(),
                row_counts: from_json(row.landmark).unwrap_or_default(),
            },
        };
        Self {
            name: row.name,
            owner,
            chain_id: row.chain_id,
            first_block: row.first_block,
            block_height: row.block_height,
            generation: row.generation,
            problem: from_json(row.problem),
            holder: row.holder,
        }
    }
}

impl From<&Checkpoint> for Row {
    fn from(checkpoint: &Checkpoint) -> Self {
        let owner = &checkpoint.owner;
        let fingerprint = match owner {
            Owner::Collector { fingerprint, .. } => fingerprint.clone(),
            Owner::Projection { definition, .. } => definition.0.clone(),
            Owner::Sink { .. } => Some(SINK.to_owned()),
            Owner::AddedVersion { .. } => Some(ADDED_VERSION.to_owned()),
            Owner::Pruned => Some(PRUNED.to_owned()),
        };
        let event_type = match owner {
            Owner::Projection { lineage, .. } if *lineage != Lineage::default() => to_json(lineage),
            Owner::Sink { state, .. } if **state != SinkState::default() => to_json(state),
            _ => owner.event_type().map(str::to_owned),
        };
        let landmark = match owner {
            Owner::Collector { reference_block: Some(BlockRef { height, hash }), .. } => {
                Some(format!("{height} {hash}"))
            }
            Owner::Projection { row_counts, .. } if !row_counts.is_empty() => to_json(row_counts),
            Owner::AddedVersion { history, .. } => to_json(history),
            _ => None,
        };
        Self {
            name: checkpoint.name.clone(),
            block_height: checkpoint.block_height,
            first_block: checkpoint.first_block,
            chain_id: checkpoint.chain_id.clone(),
            event_type,
            fingerprint,
            generation: checkpoint.generation,
            inputs: owner.inputs().and_then(to_json),
            problem: checkpoint.problem.as_ref().and_then(to_json),
            landmark,
            holder: checkpoint.holder,
        }
    }
}

fn parse_block(text: &str) -> Option<BlockRef> {
    let (height, hash) = text.split_once(' ')?;
    Some(BlockRef { height: Height::new(height.parse().ok()?)?, hash: hash.to_owned() })
}

fn to_json(value: &impl Serialize) -> Option<String> {
    serde_json::to_string(value).ok()
}

fn from_json<T: DeserializeOwned>(json: Option<String>) -> Option<T> {
    serde_json::from_str(&json?).ok()
}

impl Checkpoint {
    pub fn all(connection: &mut DbConnection<'_>) -> QueryResult<Vec<Self>> {
        let query = block_heights::table.order(block_heights::name);
        let rows: Vec<Row> = with_connection!(connection, |db| query.load(db)?);
        Ok(rows.into_iter().map(Self::from).collect())
    }

    /// Like [`Self::all`], before any migration has run.
    pub fn all_if_any(
        connection: &mut DbConnection<'_>,
        tables_of_all_chains: TableSets,
    ) -> Result<Vec<Self>, Failure> {
        Ok(if internal_tables::is_in_use(connection, tables_of_all_chains)? {
            Self::all(connection)?
        } else {
            Vec::new()
        })
    }

    pub fn find(connection: &mut DbConnection<'_>, name: &str) -> QueryResult<Option<Self>> {
        let query = block_heights::table.find(name);
        let row: Option<Row> = with_connection!(connection, |db| query.first(db).optional()?);
        Ok(row.map(Self::from))
    }

    /// Like [`Self::find`], and nobody else can change the row until this transaction ends.
    pub fn lock(connection: &mut DbConnection<'_>, name: &str) -> QueryResult<Option<Self>> {
        match connection {
            #[cfg(feature = "postgres")]
            DbConnection::Postgres(db) => {
                let query = block_heights::table.find(name).for_update();
                Ok(query.first::<Row>(*db).optional()?.map(Self::from))
            }
            // SQLite has one writer anyway.
            #[allow(unreachable_patterns)]
            _ => Self::find(connection, name),
        }
    }

    /// Locks each checkpoint that `is_wanted`, in the order of their names.
    pub fn lock_all(
        connection: &mut DbConnection<'_>,
        is_wanted: impl Fn(&Self) -> bool,
    ) -> QueryResult<Vec<Self>> {
        let wanted = Self::all(connection)?.into_iter().filter(is_wanted);
        let mut names: Vec<_> = wanted.map(|stored| stored.name).collect();
        // The order in which the database gives them depends on its collation.
        names.sort();
        names.iter().filter_map(|name| Self::lock(connection, name).transpose()).collect()
    }

    /// Writes all of it. The transaction must have locked the row, if there is one.
    pub(super) fn save(&self, connection: &mut DbConnection<'_>) -> QueryResult<()> {
        let row = Row::from(self);
        let insert = diesel::insert_into(block_heights::table).values(&row);
        let upsert = insert.on_conflict(block_heights::name).do_update().set(&row);
        with_connection!(connection, |db| upsert.execute(db).map(drop))
    }

    pub fn delete(&self, connection: &mut DbConnection<'_>) -> QueryResult<()> {
        let delete = diesel::delete(block_heights::table.find(&self.name));
        with_connection!(connection, |db| delete.execute(db).map(drop))
    }

    /// Writes `height` and the reference block, if the row has this height, holder and definition.
    pub(super) fn set_height_if_unchanged(
        &self,
        connection: &mut DbConnection<'_>,
        height: Height,
    ) -> QueryResult<bool> {
        let row = Row::from(self);
        let unchanged = block_heights::table
            .find(&row.name)
            .filter(block_heights::block_height.eq(row.block_height))
            .filter(block_heights::holder.eq(row.holder))
            .filter(block_heights::event_type.eq(&row.event_type))
            .filter(block_heights::fingerprint.eq(&row.fingerprint));
        let changes = (
            block_heights::block_height.eq(height),
            block_heights::problem.eq(None::<String>),
            block_heights::landmark.eq(&row.landmark),
        );
        let update = diesel::update(unchanged).set(changes);
        with_connection!(connection, |db| update.execute(db).map(|rows| rows == 1))
    }

    /// Writes `problem`, if the row has this height, holder and fingerprint.
    pub(super) fn set_problem_if_unchanged(
        &self,
        connection: &mut DbConnection<'_>,
        problem: &Problem,
    ) -> QueryResult<()> {
        let row = Row::from(self);
        let unchanged = block_heights::table
            .find(&row.name)
            .filter(block_heights::block_height.eq(row.block_height))
            .filter(block_heights::holder.eq(row.holder))
            .filter(block_heights::fingerprint.eq(&row.fingerprint));
        let update = diesel::update(unchanged).set(block_heights::problem.eq(to_json(problem)));
        with_connection!(connection, |db| update.execute(db).map(drop))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::db::checkpoints::Order;

    fn row(fingerprint: Option<&str>, inputs: Option<&str>) -> Row {
        Row {
            name: "swap".to_owned(),
            block_height: Height::saturating(9),
            first_block: Height::saturating(3),
            chain_id: "8".to_owned(),
            event_type: None,
            fingerprint: fingerprint.map(str::to_owned),
            generation: 2,
            inputs: inputs.map(str::to_owned),
            problem: None,
            landmark: None,
            holder: 7,
        }
    }

    #[test]
    fn each_kind_of_row_is_written_as_it_was_read() {
        let problem = r#"{"state":"waiting","reason":"x","event":{"table":"swap","block_height":4,"event_index":0}}"#;
        let collector = Row {
            event_type: Some("0x1::pool::Swap".to_owned()),
            landmark: Some("8 0xab".to_owned()),
            ..row(Some("00ff"), None)
        };
        let projection = Row {
            problem: Some(problem.to_owned()),
            landmark: Some(r#"{"a":7}"#.to_owned()),
            ..row(Some("2 of a, b"), Some(r#"{"a":0,"b":1}"#))
        };
        let others = [
            row(None, None),
            row(Some("pruned"), None),
            Row {
                event_type: Some("0x1::pool::SwapV2".to_owned()),
                landmark: Some(r#"{"last_block":20,"lowest_change":5}"#.to_owned()),
                ..row(Some("added version"), None)
            },
            row(Some("sink"), Some(r#"{"a":0}"#)),
            row(Some("new form"), Some("{}")),
        ];
        for row in [collector, projection].into_iter().chain(others) {
            assert_eq!(Row::from(&Checkpoint::from(row.clone())), row);
        }
    }

    #[test]
    fn the_owner_follows_from_the_inputs_and_the_fingerprint() {
        let owner = |fingerprint, inputs| Checkpoint::from(row(Some(fingerprint), inputs)).owner;
        assert!(matches!(owner("sink", None), Owner::Collector { .. }));
        assert_eq!(owner("sink", Some("damaged")), Owner::sink(SinkState::default()));

        let definition = ProjectionDefinition::new(2, Order::ByBlock, &["a", "b"]);
        let projection = owner("2 by block of a, b", Some("{}"));
        assert_eq!(projection, Owner::projection(definition));
        assert_eq!(projection.version(), Some(2));
    }
}
