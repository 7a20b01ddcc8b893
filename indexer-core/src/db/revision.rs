//! Changing rows that are already behind a checkpoint, and what that means for their readers.

use diesel::QueryResult;

use super::DbConnection;
use super::checkpoints::Checkpoint;

/// A collector's checkpoint and those of the projections that read its table, all locked.
pub(crate) struct Revision {
    pub collector: Checkpoint,
    readers: Vec<Checkpoint>,
}

impl Revision {
    /// The readers come first, so that the collector goes on while a slow handler is waited for.
    pub fn begin(connection: &mut DbConnection<'_>, name: &str) -> QueryResult<Option<Self>> {
        let readers = lock_readers(connection, name)?;
        Ok(Checkpoint::lock(connection, name)?.map(|collector| Self { collector, readers }))
    }

    /// Starts a new generation, in which the blocks from `lowest` on may differ.
    ///
    /// A reader that has yet to reach them is carried over into it, and a sink goes back to them.
    /// Any other finds that its generation is past, and rebuilds.
    pub fn finish(mut self, connection: &mut DbConnection<'_>, lowest: i64) -> QueryResult<()> {
        let Checkpoint { name, generation: old, .. } = &self.collector;
        let new = old.saturating_add(1);
        for sink in self.readers.iter_mut().filter(|reader| reader.is_sink()) {
            sink.block_height = sink.block_height.min(lowest - 1);
            sink.first_block = sink.first_block.min(self.collector.first_block);
        }
        for reader in self.readers.iter_mut().filter(|reader| reader.block_height < lowest) {
            let mut generations = reader.generations().unwrap_or_default();
            if generations.insert(name.clone(), new) == Some(*old) {
                reader.set_generations(&generations);
                reader.save(connection)?;
            }
        }
        Checkpoint { generation: new, ..self.collector }.save(connection)
    }
}

/// Makes every reader of the table `name` rebuild. A new table's generation says nothing of an old one's.
pub(crate) fn outdate_readers(connection: &mut DbConnection<'_>, name: &str) -> QueryResult<()> {
    for mut reader in lock_readers(connection, name)? {
        reader.set_generations(&Default::default());
        reader.save(connection)?;
    }
    Ok(())
}

fn lock_readers(connection: &mut DbConnection<'_>, name: &str) -> QueryResult<Vec<Checkpoint>> {
    let reads_it =
        |other: &Checkpoint| other.generations().is_some_and(|read| read.contains_key(name));
    let mut readers: Vec<_> = Checkpoint::all(connection)?.into_iter().filter(reads_it).collect();
    // The order of the database depends on its collation.
    readers.sort_by(|a, b| a.name.cmp(&b.name));
    readers
        .iter()
        .filter_map(|reader| Checkpoint::lock(connection, &reader.name).transpose())
        .collect()
}
