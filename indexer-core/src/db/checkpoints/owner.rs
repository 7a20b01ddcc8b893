//! Whose checkpoint a row is.

use std::collections::{BTreeMap, BTreeSet};

use supra_indexer_model::bookkeeping::writer_mark;
use supra_indexer_model::table::Table;

use super::added_version::AddedHistory;
use super::{Lineage, SinkState};
use crate::net::BlockRef;

/// The generation of each table, by its name, as a consumer has read it.
pub(crate) type Generations = BTreeMap<String, i64>;

/// How many rows of each table, by its name, a projection has read or found to be pruned. The table must
/// still account for that many, or some were deleted by hand.
pub(crate) type RowCounts = BTreeMap<String, u64>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Owner {
    Collector {
        /// Absent after a migration has emptied the table, which may then take another event.
        event_type: Option<String>,
        /// Stands for the fields of its struct. It is absent when `event_type` is.
        fingerprint: Option<String>,
        /// A block that it has indexed lately, whose hash tells its chain from any other.
        reference_block: Option<BlockRef>,
    },
    Projection {
        definition: ProjectionDefinition,
        inputs: Generations,
        lineage: Lineage,
        row_counts: RowCounts,
    },
    /// A sink has one checkpoint for each table.
    Sink { inputs: Generations, state: Box<SinkState> },
    /// The reading of a version that was added to a table, for the blocks that the table had by then.
    AddedVersion { event_type: String, history: AddedHistory },
    /// No worker has it. It is the stored form of [`Pruned`](super::Pruned).
    Pruned,
}

/// How a consumer orders the rows of several tables within a block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Order {
    /// By `event_index`, which is then the position among all events of the block.
    Exact,
    /// All rows of the first table, then all of the second, and so on.
    ByBlock,
}

/// A projection's version, order and tables, as in `2 by block of deposit, withdrawal`. A reducer's
/// goes on with its entities, as in ` into balance#HASH`, which migrations look for.
///
/// It is kept as that text, so that one which a newer release has written is not changed by ours.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ProjectionDefinition(pub(super) Option<String>);

/// What ends the hash of a lookup's table.
const LOOKUP_MARK: &str = "-lookup";

impl ProjectionDefinition {
    /// That of the lookup which fills `table`, whose definition has this `hash`, with the keys of `inputs`.
    pub fn of_lookup(table: &str, hash: &str, inputs: &[&str]) -> Self {
        let hash = format!("{hash}{LOOKUP_MARK}");
        Self::new(1, Order::ByBlock, inputs).writing([(table, &*hash)].into_iter())
    }

    pub fn new(version: u32, order: Order, tables: &[&str]) -> Self {
        let order = match order {
            Order::Exact => "of",
            Order::ByBlock => "by block of",
        };
        Self(Some(format!("{version} {order} {}", tables.join(", "))))
    }

    /// Adds the entities that it writes, each as its table's name and a hash of its definition.
    pub fn writing<'a>(self, entities: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        // In order, so that the order of `.writes` does not matter.
        let marks = BTreeSet::from_iter(entities.map(|(table, hash)| writer_mark(table) + hash));
        if marks.is_empty() {
            return self;
        }
        Self(self.0.map(|text| format!("{text} into{}", String::from_iter(marks))))
    }

    /// The name and the hash of each entity that it writes.
    fn entities(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flat_map(|text| text.split(' ')).filter_map(|word| word.split_once('#'))
    }

    fn version(&self) -> Option<u32> {
        let first_word = self.0.as_ref()?.split(' ').next()?;
        first_word.parse().ok()
    }
}

impl Owner {
    /// A projection that has read nothing.
    pub fn projection(definition: ProjectionDefinition) -> Self {
        Self::Projection {
            definition,
            inputs: Generations::new(),
            lineage: Lineage::default(),
            row_counts: RowCounts::new(),
        }
    }

    /// Whether both are as one version of the program defines them, however far each has come.
    pub fn has_definition_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Collector { .. }, Self::Collector { .. })
            | (Self::AddedVersion { .. }, Self::AddedVersion { .. }) => {
                self.event_type() == other.event_type() && self.fingerprint() == other.fingerprint()
            }
            (Self::Projection { definition, .. }, Self::Projection { definition: other, .. }) => {
                definition == other
            }
            (Self::Sink { .. }, Self::Sink { .. }) => true,
            _ => false,
        }
    }

    pub(super) fn definition(&self) -> Option<&ProjectionDefinition> {
        match self {
            Self::Projection { definition, .. } => Some(definition),
            _ => None,
        }
    }

    /// The names of the entities that a reducer writes.
    pub fn entity_tables(&self) -> impl Iterator<Item = &str> {
        self.definition().into_iter().flat_map(ProjectionDefinition::entities).map(|(name, _)| name)
    }

    /// Whether it is a reducer that writes `table`, with these very columns.
    pub fn writes(&self, table: &Table) -> bool {
        let mut entities = self.definition().into_iter().flat_map(ProjectionDefinition::entities);
        entities.any(|(name, hash)| name == table.name && hash.starts_with(&table.fingerprint()))
    }

    /// Whether it reads stored rows: a projection or a sink.
    pub fn is_consumer(&self) -> bool {
        self.is_projection() || self.is_sink()
    }

    /// Reducers, rollups and lookups are projections too.
    pub fn is_projection(&self) -> bool {
        matches!(self, Self::Projection { .. })
    }

    pub fn is_sink(&self) -> bool {
        matches!(self, Self::Sink { .. })
    }

    pub fn is_lookup(&self) -> bool {
        let mut entities = self.definition().into_iter().flat_map(ProjectionDefinition::entities);
        entities.any(|(_, hash)| hash.ends_with(LOOKUP_MARK))
    }

    /// Whether both write the same entities, each with the same definition.
    pub fn has_entities_of(&self, other: &Self) -> bool {
        let both = self.definition().zip(other.definition());
        both.is_some_and(|(ours, theirs)| ours.entities().eq(theirs.entities()))
    }

    /// Whether both are reducers that write one table.
    pub(super) fn shares_an_entity_with(&self, other: &Self) -> bool {
        self.entity_tables().any(|table| other.entity_tables().any(|other| other == table))
    }

    /// The event that a collector's table holds.
    pub fn event_type(&self) -> Option<&str> {
        match self {
            Self::Collector { event_type, .. } => event_type.as_deref(),
            Self::AddedVersion { event_type, .. } => Some(event_type),
            _ => None,
        }
    }

    /// The fingerprint of a collector's struct.
    pub fn fingerprint(&self) -> Option<&str> {
        match self {
            Self::Collector { fingerprint, .. } => fingerprint.as_deref(),
            _ => None,
        }
    }

    /// A projection's version.
    pub fn version(&self) -> Option<u32> {
        match self {
            Self::Projection { definition, .. } => definition.version(),
            _ => None,
        }
    }

    /// The tables that a consumer has read.
    pub fn inputs(&self) -> Option<&Generations> {
        match self {
            Self::Projection { inputs, .. } | Self::Sink { inputs, .. } => Some(inputs),
            _ => None,
        }
    }

    /// Only a projection has them.
    pub fn row_counts(&self) -> Option<&RowCounts> {
        if let Self::Projection { row_counts, .. } = self { Some(row_counts) } else { None }
    }

    pub fn row_counts_mut(&mut self) -> Option<&mut RowCounts> {
        if let Self::Projection { row_counts, .. } = self { Some(row_counts) } else { None }
    }

    pub(super) fn set_inputs(&mut self, generations: Generations) {
        if let Self::Projection { inputs, .. } | Self::Sink { inputs, .. } = self {
            *inputs = generations;
        }
    }
}
