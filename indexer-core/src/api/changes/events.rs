//! The rows of collected tables, by block, then by `event_index`, and then by table.

use std::sync::Arc;

use super::{
    Change, Found, Interest, Message, Notice, Position, Selection, Size, Step, Topic, TopicId,
    Within, compare_height, height_in,
};
use crate::DbConnection;
use crate::db::Failure;
use crate::db::checkpoints::{Checkpoint, Pruned};
use crate::db::stored::block_of_row;
use crate::height::Height;
use crate::query::{Cursor, Order, Relation, RowQuery, Sign};
use crate::value::Cell;

/// A filter that matches little reads at most about this many rows in one query.
const ROWS_PER_SEARCH: usize = 50_000;

/// A table that is further behind the others is reading history, which is not new to a client.
const NEAR_BLOCKS: u64 = 1_000;

pub(in crate::api) struct Events {
    pub relations: Vec<Arc<Relation>>,
}

impl Events {
    /// The rows of `selections` after `after`, in the blocks up to `through`.
    pub(super) fn find(
        &self,
        connection: &mut DbConnection<'_>,
        selections: &[Selection],
        after: Option<&Position>,
        through: Option<Height>,
        is_descending: bool,
        size: Size,
    ) -> Result<Found, Failure> {
        let mut all = Found::default();
        for Selection { table, filters } in selections {
            let relation = &self.relations[*table];
            let bound = through.map(|last| compare_height(relation.key[0], Sign::AtMost, last));
            let query = RowQuery {
                filters: filters.iter().cloned().chain(bound).collect(),
                order: Order::by_key(relation, is_descending),
                after: after.map(|after| key_before_next(after, *table, is_descending)),
                ..RowQuery::new(relation)
            };
            let describe = |cells, json| self.describe(*table, cells, json);
            let found = Found::read(connection, query, size, describe)?;
            all = all.merge(found, is_descending, size);
        }
        Ok(all)
    }

    fn describe(&self, table: usize, cells: Vec<Cell<'static>>, json: String) -> Change {
        let key = &self.relations[table].key;
        let within = Within::Event { index: cells[key[1]].place_in_chain(), table };
        let position = Position::START.moved_to(height_in(&cells[key[0]]), within);
        Change { cursor: self.write_cursor(&position), position, table, cells, json }
    }

    /// How far each table has come. One that has never been indexed is left out, and holds up no other.
    fn heights(&self, connection: &mut DbConnection<'_>) -> Result<Vec<Height>, Failure> {
        let mut heights = Vec::new();
        for relation in &self.relations {
            heights.extend(Checkpoint::find(connection, &relation.name)?.map(|it| it.block_height));
        }
        Ok(heights)
    }

    /// The last block that all tables have.
    pub(super) fn last_common_block(
        &self,
        connection: &mut DbConnection<'_>,
    ) -> Result<Height, Failure> {
        Ok(self.heights(connection)?.into_iter().min().unwrap_or(Height::BEFORE_GENESIS))
    }

    /// The block at which a read ends that has to pass over rows without an index.
    fn end_of_search(
        &self,
        connection: &mut DbConnection<'_>,
        after: &Position,
        interest: &Interest,
    ) -> Result<Option<Height>, Failure> {
        match self.relations.first().and_then(|relation| relation.table.as_ref()) {
            Some(table) if interest.has_filters() => {
                Ok(block_of_row(connection, table, after.height.next(), ROWS_PER_SEARCH)?)
            }
            _ => Ok(None),
        }
    }

    /// The next rows of `interest`. With `end_of_search`, none is read past that block.
    pub(super) fn read_up_to(
        &self,
        connection: &mut DbConnection<'_>,
        after: &Position,
        end_of_search: Option<Height>,
        interest: &Interest,
        size: Size,
    ) -> Result<Step, Failure> {
        let present = self.last_common_block(connection)?;
        if after.height > present {
            return Ok(Step::without_changes(after.clone()));
        }
        let through = end_of_search.map_or(present, |end| end.min(present));
        let found =
            self.find(connection, &interest.selections, Some(after), Some(through), false, size)?;
        let mut step = Step::new(found, after, through);
        step.is_caught_up &= through == present;
        // The marks are read after the rows, so that they cover any that were deleted meanwhile.
        self.pass_pruned_rows(connection, &mut step, after)?;
        Ok(step)
    }

    /// Leaves out the rows that are being deleted, and says so if the client had yet to get any.
    fn pass_pruned_rows(
        &self,
        connection: &mut DbConnection<'_>,
        step: &mut Step,
        after: &Position,
    ) -> Result<(), Failure> {
        let mut marks = Vec::new();
        for relation in &self.relations {
            marks.push(Pruned::find(connection, &relation.name)?.map(|mark| mark.through));
        }
        let highest = marks.iter().flatten().copied().max();
        step.notice = highest.filter(|&mark| after.last_whole_block() < mark).map(Notice::Pruned);
        step.changes.retain(|change| Some(change.position.height) > marks[change.table]);
        if let Some(&Some(lowest)) = marks.iter().min()
            && step.next.last_whole_block() < lowest
        {
            step.next = after.moved_to(lowest, Within::End);
        }
        Ok(())
    }
}

/// The key after which the rows of `table` begin that are past `position`.
fn key_before_next(position: &Position, table: usize, is_descending: bool) -> Vec<Cell<'static>> {
    let index = match position.within {
        // With the same block and index, a row of a later table is still to come.
        Within::Event { index, table: last } if is_descending && table < last => {
            index.saturating_add(1)
        }
        Within::Event { index, table: last } if !is_descending && table > last => {
            index.saturating_sub(1)
        }
        Within::Event { index, .. } => index,
        _ => i64::MAX,
    };
    vec![Cell::BigInt(position.height.to_i64()), Cell::BigInt(index)]
}

impl Topic for Events {
    fn id(&self) -> TopicId {
        TopicId::new("events", self.relations.first())
    }

    fn writers(&self) -> Vec<&str> {
        self.relations.iter().map(|relation| &*relation.name).collect()
    }

    fn write_cursor(&self, Position { height, within, .. }: &Position) -> String {
        match *within {
            _ if *height < Height::GENESIS => Cursor::START.to_owned(),
            Within::Event { index, .. } => format!("{height}-{index}"),
            _ => format!("{height}-{}", i64::MAX),
        }
    }

    fn parse_cursor(&self, cursor: &str) -> Option<Position> {
        let (height, index) = cursor.split_once('-')?;
        let within = match index.parse().ok()? {
            i64::MAX => Within::End,
            index => Within::Event { index, table: 0 },
        };
        Some(Position::START.moved_to(Height::from_i64(height.parse().ok()?), within))
    }

    fn present(&self, connection: &mut DbConnection<'_>) -> Result<Position, Failure> {
        let heights = self.heights(connection)?;
        let highest = heights.iter().copied().max().unwrap_or(Height::BEFORE_GENESIS);
        let near_tip =
            heights.into_iter().filter(|&height| highest.blocks_above(height) <= NEAR_BLOCKS);
        let height = near_tip.fold(highest, Height::min);
        Ok(Position::START.moved_to(height, Within::End))
    }

    fn read(
        &self,
        connection: &mut DbConnection<'_>,
        after: &Position,
        interest: &Interest,
        size: Size,
    ) -> Result<Step, Failure> {
        let end_of_search = self.end_of_search(connection, after, interest)?;
        self.read_up_to(connection, after, end_of_search, interest, size)
    }

    fn everything(&self) -> Interest {
        Interest::in_all_of(self.relations.len())
    }

    fn message(&self, change: &Change, interest: &Interest) -> Option<Message> {
        interest
            .matches(change)
            .then(|| interest.row_message(&self.relations[change.table], change))
    }
}
