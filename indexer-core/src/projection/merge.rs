//! The stored rows of a projection's inputs, in the order in which it handles them.

use diesel::QueryResult;

use crate::DbConnection;
use crate::db::row_pages::RowPages;
use crate::db::stored::StoredRow;

/// A batch ends at the first new block after this much. What its handlers or its sink keep is then bounded.
const BATCH_BYTES: usize = 8 << 20;

pub(super) struct Merge {
    inputs: Vec<RowPages>,
    /// Whether `event_index` orders a block across inputs. If not, each input's rows come together.
    is_exact: bool,
    /// The last block of the batch. It falls if the batch is ended early.
    last: i64,
    /// The block of the last row that was taken.
    block: Option<i64>,
    bytes: usize,
}

impl Merge {
    pub fn new(inputs: Vec<RowPages>, is_exact: bool, last: i64) -> Self {
        Self { inputs, is_exact, last, block: None, bytes: 0 }
    }

    /// The last block of the batch, once [`Self::next`] has given all its rows.
    pub fn last_block(&self) -> i64 {
        self.last
    }

    /// The next row, with the position of its input. If `is_late`, none that would begin a new block.
    pub fn next(
        &mut self,
        connection: &mut DbConnection<'_>,
        is_late: impl FnOnce() -> bool,
    ) -> QueryResult<Option<(usize, StoredRow)>> {
        let mut first = None;
        for (input, rows) in self.inputs.iter_mut().enumerate() {
            let Some((block, index)) = rows.peek(connection)?.map(StoredRow::chain_position) else {
                continue;
            };
            let place = (block, self.is_exact.then_some(index), input);
            first = Some(first.map_or(place, |earlier| place.min(earlier)));
        }
        let Some((block, _, input)) = first else { return Ok(None) };
        let begins_block = self.block.is_some_and(|previous| previous < block);
        if begins_block && (self.bytes >= BATCH_BYTES || is_late()) {
            self.last = block - 1;
            return Ok(None);
        }
        self.block = Some(block);
        let row = self.inputs[input].pop(connection)?;
        self.bytes += row.as_ref().map_or(0, StoredRow::size);
        Ok(row.map(|row| (input, row)))
    }
}
