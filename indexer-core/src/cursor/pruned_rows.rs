//! The rows that a consumer needs and its table no longer has. They come from the nodes, between steps.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;

use async_trait::async_trait;

use crate::Error;
use crate::db::stored::StoredRow;
use crate::height::Height;

/// Where pruned rows come from.
#[async_trait]
pub(crate) trait PrunedRows: Send + Sync {
    /// Begins to read `blocks` of `table`. It fails if no node has them, and their loss is not allowed.
    async fn open(
        &self,
        table: &str,
        blocks: RangeInclusive<Height>,
    ) -> Result<Box<dyn ChunkReader>, Error>;
}

#[async_trait]
pub(crate) trait ChunkReader: Send {
    /// The next of its blocks.
    async fn next(&mut self) -> Result<Chunk, Error>;
}

/// All rows of some blocks of one table, in chain order.
pub(crate) struct Chunk {
    pub blocks: RangeInclusive<Height>,
    pub rows: Vec<StoredRow>,
    /// Whether its reader has no more, even if more blocks were asked for.
    pub is_last: bool,
}

/// The pruned blocks of one table that a consumer has yet to read.
pub(crate) struct Missing {
    /// The position of the table among the consumer's.
    pub(super) input: usize,
    /// The table's generation. A chunk is of no use in any other.
    pub(super) generation: i64,
    pub(super) blocks: RangeInclusive<Height>,
}

/// The reader of one table's pruned blocks.
pub(super) struct OpenReader {
    reader: Box<dyn ChunkReader>,
    /// The first block of its next chunk.
    next: Height,
}

impl Chunk {
    pub(super) fn rows_in(&self, blocks: &RangeInclusive<Height>) -> VecDeque<StoredRow> {
        let is_wanted = |row: &&StoredRow| blocks.contains(&row.chain_position().block_height);
        self.rows.iter().filter(is_wanted).cloned().collect()
    }
}

impl OpenReader {
    /// The first of `blocks`, and a reader of the rest. `open` is used if it stands at the first.
    pub async fn read(
        open: Option<Self>,
        source: &dyn PrunedRows,
        table: &str,
        blocks: RangeInclusive<Height>,
    ) -> Result<(Arc<Chunk>, Option<Self>), Error> {
        let mut reader = match open.filter(|open| open.next == *blocks.start()) {
            Some(open) => open.reader,
            None => source.open(table, blocks).await?,
        };
        let chunk = reader.next().await?;
        let rest = (!chunk.is_last).then(|| Self { reader, next: chunk.blocks.end().next() });
        Ok((Arc::new(chunk), rest))
    }
}
