//! What can be listed: the tables of events, and those of the library.

use supra_indexer_model::built_in::KEY_COLUMNS;
use supra_indexer_model::names::quoted;
use supra_indexer_model::shape::{Scalar, Shape};

use super::hashed::HashedColumn;
use crate::collector_spec::CollectorSpec;
use crate::db::TableSpec;
use crate::db::column::{Column, Kind};

pub(super) struct Relation {
    pub name: &'static str,
    /// Its `FROM` clause, which goes by its name.
    pub source: String,
    pub columns: Vec<Column>,
    /// How many of its first columns are its key, by which it is ordered and paged.
    pub key_length: usize,
    pub is_newest_first: bool,
    /// Its event, as the program wrote it, and its table.
    pub events: Option<(&'static str, &'static TableSpec)>,
    /// The columns with an index that gives the rows of one value in the order of the key.
    pub ordered_columns: Vec<&'static str>,
    /// Those of them that need an index on their hash for that, on Postgres.
    pub hashed_columns: Vec<HashedColumn>,
}

fn of(name: &'static str, scalar: Scalar) -> Column {
    Column::new(name, &Shape::Scalar(scalar))
}

fn nullable(column: Column) -> Column {
    Column { nullable: true, ..column }
}

impl Relation {
    /// A hand-written store has no columns that are known.
    pub fn of_events(collector: &CollectorSpec) -> Option<Self> {
        let table = collector.table?;
        let relation = Self::new(table.name, KEY_COLUMNS.len(), Column::all_of(table));
        let has_own_index = |column: &&Column| table.indexes.contains(&&[column.name][..]);
        let ordered = || relation.columns.iter().filter(has_own_index);
        let strings = ordered().filter(|column| column.kind == Kind::String);
        // The built-in strings are short, and have a plain B-tree.
        let hashed = strings.filter(|column| table.built_ins.column(column.name).is_none());
        Some(Self {
            ordered_columns: ordered().map(|column| column.name).collect(),
            hashed_columns: hashed
                .map(|column| HashedColumn::new(table.name, column.name))
                .collect(),
            is_newest_first: false,
            events: Some((collector.event_type, table)),
            ..relation
        })
    }

    pub fn errors() -> Self {
        let texts =
            ["collector", "tx_hash", "reason", "raw_event"].map(|name| of(name, Scalar::String));
        let columns = KEY_COLUMNS.map(Column::position).into_iter().chain(texts);
        Self::new("ingestion_errors", 3, columns.chain([of("resolved", Scalar::Bool)]).collect())
    }

    pub fn programs() -> Self {
        let columns = vec![
            of("program_id", Scalar::Pubkey),
            nullable(of("last_seen_signature", Scalar::String)),
            nullable(Column::position("last_seen_slot")),
            Column::position("first_slot"),
            Column::position("indexed_slot"),
        ];
        Self { is_newest_first: false, ..Self::new("tracked_programs", 1, columns) }
    }

    pub fn program_transactions() -> Self {
        let key = [
            Column::position("slot"),
            Column::position("position"),
            of("program_id", Scalar::Pubkey),
            of("signature", Scalar::String),
        ];
        let relation =
            Self::new("program_transactions", 2, key.into_iter().chain(outcome()).collect());
        let joined = "SELECT * FROM program_transactions JOIN transactions USING (signature, slot)";
        let source = format!("({joined}) AS {}", relation.name);
        Self { source, ordered_columns: vec!["program_id"], ..relation }
    }

    pub fn transactions() -> Self {
        let key = [of("signature", Scalar::String), Column::position("slot")];
        Self::new(
            "transactions",
            1,
            key.into_iter().chain(outcome()).chain([Column::new("raw", &Shape::Json)]).collect(),
        )
    }

    pub fn key(&self) -> &[Column] {
        &self.columns[..self.key_length]
    }

    pub fn hashed_column(&self, name: &str) -> Option<&HashedColumn> {
        self.hashed_columns.iter().find(|column| column.name == name)
    }

    /// Whether `column` is part of any index that the struct asks for.
    pub fn is_in_an_index(&self, column: &str) -> bool {
        let indexes = self.events.map_or(&[][..], |(_, table)| table.indexes);
        indexes.iter().any(|index| index.contains(&column))
    }

    fn new(name: &'static str, key_length: usize, columns: Vec<Column>) -> Self {
        Self {
            name,
            source: quoted(name),
            columns,
            key_length,
            is_newest_first: true,
            events: None,
            ordered_columns: Vec::new(),
            hashed_columns: Vec::new(),
        }
    }
}

fn outcome() -> [Column; 3] {
    [
        nullable(of("block_time", Scalar::Timestamp)),
        of("success", Scalar::Bool),
        of("fee", Scalar::U64),
    ]
}
