//! The rows of several tables, in the order in which a consumer takes them.

use std::collections::VecDeque;

use diesel::QueryResult;

use crate::DbConnection;
use crate::db::checkpoints::Order;
use crate::db::row_pages::RowPages;
use crate::db::stored::StoredRow;
use crate::height::Height;

pub(super) struct Merge {
    inputs: Vec<RowPages>,
    order: Order,
    /// The last block of the batch. It falls if the batch is ended early.
    last_block: Height,
    /// The block of the last row that was taken.
    current_block: Option<Height>,
}

/// Where a row comes among those of all inputs. Ranks are compared field by field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    block_height: Height,
    /// Absent where it does not order the rows of different tables.
    place: Option<PlaceInBlock>,
    input: usize,
}

/// A call, an instruction or an object comes just before the event that its `next_event_index` names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PlaceInBlock {
    nearest_event: i64,
    is_that_event: bool,
    own_index: i64,
}

impl PlaceInBlock {
    fn of(row: &StoredRow, own_index: i64) -> Self {
        let next_event = row.next_event_index();
        Self {
            nearest_event: next_event.unwrap_or(own_index),
            is_that_event: next_event.is_none(),
            own_index,
        }
    }
}

impl Merge {
    pub fn new(inputs: Vec<RowPages>, order: Order, last_block: Height) -> Self {
        Self { inputs, order, last_block, current_block: None }
    }

    /// The last block of the batch, once [`Self::next`] has given all its rows.
    pub fn last_block(&self) -> Height {
        self.last_block
    }

    /// The next row, with the position of its input. Once `is_full`, it begins no new block.
    pub fn next(
        &mut self,
        connection: &mut DbConnection<'_>,
        is_full: impl FnOnce() -> bool,
    ) -> QueryResult<Option<(usize, StoredRow)>> {
        let Some(Rank { block_height, input, .. }) = self.lowest_rank(connection)? else {
            return Ok(None);
        };
        let begins_block = self.current_block.is_some_and(|current| current < block_height);
        if begins_block && is_full() {
            self.last_block = block_height.previous();
            return Ok(None);
        }
        let Some(row) = self.inputs[input].pop(connection)? else { return Ok(None) };
        self.current_block = Some(block_height);
        Ok(Some((input, row)))
    }

    /// The rows of `input` that come next, as far as they have been read.
    pub fn upcoming(&self, input: usize) -> &VecDeque<StoredRow> {
        self.inputs[input].rest_of_page()
    }

    fn lowest_rank(&mut self, connection: &mut DbConnection<'_>) -> QueryResult<Option<Rank>> {
        let mut lowest: Option<Rank> = None;
        for (input, rows) in self.inputs.iter_mut().enumerate() {
            let Some(row) = rows.peek(connection)? else { continue };
            let position = row.chain_position();
            let place =
                (self.order == Order::Exact).then(|| PlaceInBlock::of(row, position.event_index));
            let rank = Rank { block_height: position.block_height, place, input };
            if lowest.is_none_or(|lowest| rank < lowest) {
                lowest = Some(rank);
            }
        }
        Ok(lowest)
    }
}
