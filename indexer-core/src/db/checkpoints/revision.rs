//! Changing rows that are already behind a checkpoint, and what that means for their consumers.

use std::ops::RangeInclusive;

use diesel::QueryResult;

use super::Checkpoint;
use crate::db::DbConnection;
use crate::height::Height;

/// A collector's checkpoint and those of the consumers of its table, all locked.
pub(crate) struct Revision {
    collector: Checkpoint,
    consumers: Vec<Checkpoint>,
}

impl Revision {
    /// Locks the consumers first, so that the collector goes on while a slow handler is waited for.
    pub fn begin(connection: &mut DbConnection<'_>, table: &str) -> QueryResult<Option<Self>> {
        let consumers = lock_consumers_of(connection, table)?;
        let collector = Checkpoint::lock(connection, table)?;
        Ok(collector.map(|collector| Self { collector, consumers }))
    }

    pub fn collector(&self) -> &Checkpoint {
        &self.collector
    }

    /// Notes that the table now has all blocks from `first_block` on.
    pub fn extend_history(&mut self, first_block: Height) {
        self.collector.first_block = self.collector.first_block.min(first_block);
    }

    /// Notes that the change leaves the table with up to `count` fewer rows, which no user has deleted.
    pub fn note_removed_rows(
        &mut self,
        connection: &mut DbConnection<'_>,
        count: u64,
    ) -> QueryResult<()> {
        for consumer in &mut self.consumers {
            let counts = consumer.owner.row_counts_mut();
            if let Some(read) = counts.and_then(|counts| counts.get_mut(&self.collector.name)) {
                *read = read.saturating_sub(count);
                consumer.save(connection)?;
            }
        }
        Ok(())
    }

    /// Starts a new generation of the table, in which the blocks `changed` may differ.
    pub fn finish(
        mut self,
        connection: &mut DbConnection<'_>,
        changed: RangeInclusive<Height>,
    ) -> QueryResult<()> {
        let lowest = *changed.start();
        for consumer in &self.consumers {
            if let Some(carried_over) = carry_over(consumer, &self.collector, &changed) {
                carried_over.save(connection)?;
            }
        }
        self.collector.generation = self.collector.generation.saturating_add(1);
        self.collector.save(connection)?;

        // A lookup that has gone back may name other keys from that block on, which its own readers must learn.
        let has_gone_back =
            |consumer: &&Checkpoint| consumer.owner.is_lookup() && consumer.block_height >= lowest;
        for lookup in self.consumers.iter().filter(has_gone_back) {
            if let Some(revision) = Self::begin(connection, &lookup.name)? {
                revision.finish(connection, lowest..=Height::MAX)?;
            }
        }
        Ok(())
    }
}

/// The checkpoint of `consumer` in the next generation of `table`, if it need not start afresh.
///
/// A projection is carried over if it has yet to reach the blocks `changed`. A sink or a lookup goes back to
/// the first of them. Any other consumer later finds that its generation is past, and rebuilds.
fn carry_over(
    consumer: &Checkpoint,
    table: &Checkpoint,
    changed: &RangeInclusive<Height>,
) -> Option<Checkpoint> {
    let lowest = *changed.start();
    let mut inputs = consumer.owner.inputs()?.clone();
    if inputs.get(&table.name) != Some(&table.generation) {
        return None;
    }
    let mut consumer = consumer.clone();
    if consumer.owner.is_sink() || consumer.owner.is_lookup() {
        let mut first_block = table.first_block;
        if let Some(state) = consumer.owner.sink_state_mut() {
            state.note_repair(consumer.block_height, changed);
            first_block = first_block.max(state.first_block);
        }
        // The rows that it reads again must not count twice.
        if let Some(counts) = consumer.owner.row_counts_mut() {
            counts.clear();
        }
        consumer.block_height = consumer.block_height.min(lowest.previous());
        consumer.first_block = consumer.first_block.min(first_block);
    }
    inputs.insert(table.name.clone(), table.generation.saturating_add(1));
    consumer.owner.set_inputs(inputs);
    (consumer.block_height < lowest).then_some(consumer)
}

/// Locks the checkpoint of each consumer that has read `table`, in the order of their names.
pub(super) fn lock_consumers_of(
    connection: &mut DbConnection<'_>,
    table: &str,
) -> QueryResult<Vec<Checkpoint>> {
    Checkpoint::lock_all(connection, |stored| stored.has_read(table))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::db::checkpoints::{Generations, Owner};

    /// The height and the generation of `swap` that `consumer` has after a repair from block 50 on.
    fn after_repair(consumer: &Checkpoint) -> Option<(u64, i64)> {
        let table = Checkpoint { generation: 3, ..Checkpoint::of_collector("swap", 10, 90) };
        let carried_over = carry_over(consumer, &table, &(Height::saturating(50)..=Height::MAX))?;
        Some((carried_over.block_height.to_u64(), carried_over.owner.inputs()?["swap"]))
    }

    #[test]
    fn a_projection_is_carried_over_only_before_the_change() {
        let projection = |height| Checkpoint::of_projection("pools", height, &[("swap", 3)]);
        assert_eq!(after_repair(&projection(49)), Some((49, 4)));
        assert_eq!(after_repair(&projection(50)), None);
    }

    #[test]
    fn a_sink_goes_back_to_the_change() {
        let inputs = Generations::from([("swap".to_owned(), 3)]);
        let owner = Owner::Sink { inputs, state: Box::default() };
        let sink = Checkpoint { owner, ..Checkpoint::of_projection("nats:swap", 80, &[]) };
        assert_eq!(after_repair(&sink), Some((49, 4)));
    }

    #[test]
    fn a_consumer_that_was_outdated_stays_so() {
        assert_eq!(after_repair(&Checkpoint::of_projection("pools", 20, &[("swap", 2)])), None);
    }
}
