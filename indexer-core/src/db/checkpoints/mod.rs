//! `block_heights`: how far each collector, projection and sink has come.
//!
//! A *checkpoint* is one row of that table. Projections and sinks are both *consumers*: they read the
//! tables that collectors fill. A name with a slash, such as `swap/pruned`, belongs to the name before it.
//!
//! Only this module writes a checkpoint, apart from its lease and from migrations.
//! A transaction that locks several takes the consumers' first and then the collectors', each in the
//! order of their names, so that no two wait for each other. The exceptions are rare: a start, a swap,
//! and a collector that writes stored blocks again, have their own checkpoint first. If that ends in a
//! deadlock, Postgres fails one of the two transactions, and it is tried again.

mod added_version;
mod lineage;
mod owner;
mod problem;
mod pruned;
mod rebuild;
mod revision;
mod row;
mod sink;
mod transitions;

use lineage::Lineage;
pub(crate) use owner::{Generations, Order, Owner, ProjectionDefinition};
pub(crate) use problem::{Cause, EventLocation, HELP_FOR_ERRORS, Problem, State};
pub(crate) use pruned::Pruned;
pub(crate) use rebuild::{is_name_of_rebuild, rebuild_name};
pub(crate) use revision::Revision;
pub(crate) use sink::{SinkState, Start, sink_checkpoint_name};
pub(crate) use transitions::CollectorStart;

use crate::height::Height;
use crate::net::{BlockRef, Indexed};

/// How far one collector, projection or sink has come.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Checkpoint {
    pub name: String,
    pub owner: Owner,
    pub chain_id: String,
    pub first_block: Height,
    /// The last block that is done. Until one is, it is the height before the first block.
    pub block_height: Height,
    /// Goes up whenever rows at or below the checkpoint are changed.
    pub generation: i64,
    /// Why it does not move. The next move clears it.
    pub problem: Option<Problem>,
    /// The replica that last took its lease, or 0.
    pub holder: i32,
}

impl Checkpoint {
    pub fn next_block(&self) -> Height {
        self.block_height.next().max(Height::GENESIS)
    }

    /// Whether any block is done.
    pub fn has_progress(&self) -> bool {
        self.block_height >= self.first_block
    }

    pub fn is_collector(&self) -> bool {
        matches!(self.owner, Owner::Collector { .. })
    }

    /// Whether it is a consumer's that has begun to read `table`.
    pub fn has_read(&self, table: &str) -> bool {
        self.owner.inputs().is_some_and(|inputs| inputs.contains_key(table))
    }

    /// The table that it is about, if it is none of a collector's or a consumer's own.
    fn subject_table(&self) -> Option<&str> {
        let is_about_table = matches!(self.owner, Owner::AddedVersion { .. } | Owner::Pruned);
        self.name.split_once('/').filter(|_| is_about_table).map(|(table, _)| table)
    }

    /// Whether both are of one collector or consumer, as one version of the program defines it.
    pub fn has_definition_of(&self, other: &Self) -> bool {
        self.name == other.name && self.owner.has_definition_of(&other.owner)
    }

    /// Whether a consumer's tables were the same at both.
    pub fn has_output_of(&self, other: &Self) -> bool {
        (self.generation, self.block_height) == (other.generation, other.block_height)
            && self.lineage() == other.lineage()
    }

    /// A block that a collector has indexed lately, with its hash.
    pub fn reference_block(&self) -> Option<BlockRef> {
        match &self.owner {
            Owner::Collector { reference_block, .. } => reference_block.clone(),
            _ => None,
        }
    }

    /// Gives a collector the reference block that its next [`advance`](Self::advance) stores.
    pub fn set_reference_block(&mut self, block: BlockRef) {
        if let Owner::Collector { reference_block, .. } = &mut self.owner {
            *reference_block = Some(block);
        }
    }

    /// What it shows to be indexed of the chain. A consumer's shows nothing.
    pub fn indexed(&self) -> Indexed {
        if !self.is_collector() || !self.has_progress() {
            return Indexed::default();
        }
        Indexed { height: Some(self.block_height), reference_block: self.reference_block() }
    }
}

/// Checkpoints for the tests of decisions that rest on them.
#[cfg(test)]
impl Checkpoint {
    pub fn of_collector(name: &str, first_block: u64, block_height: u64) -> Self {
        let start = CollectorStart {
            name: name.to_owned(),
            chain_id: "8".to_owned(),
            event_type: "0x1::pool::Swap".to_owned(),
            fingerprint: "fields".to_owned(),
            first_block: Height::saturating(first_block),
        };
        Self { block_height: Height::saturating(block_height), ..Self::start(start, None) }
    }

    pub fn of_projection(name: &str, block_height: u64, inputs: &[(&str, i64)]) -> Self {
        let tables: Vec<_> = inputs.iter().map(|(table, _)| *table).collect();
        let owner = Owner::Projection {
            definition: ProjectionDefinition::new(1, Order::Exact, &tables),
            inputs: inputs
                .iter()
                .map(|&(table, generation)| (table.to_owned(), generation))
                .collect(),
            lineage: Lineage::default(),
            row_counts: owner::RowCounts::new(),
        };
        Self { owner, ..Self::of_collector(name, 0, block_height) }
    }
}
