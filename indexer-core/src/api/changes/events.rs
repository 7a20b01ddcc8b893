//! The rows of collected tables, by block, then by `event_index`, and then by table.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Change, Found, Interest, Message, Notice, Position, Selection, Size, Step, Topic, TopicId,
    Within,
};
use crate::DbConnection;
use crate::db::Failure;
use crate::db::checkpoints::{Checkpoint, Pruned};
use crate::db::stored::block_of_row;
use crate::height::Height;
use crate::query::{Condition, Cursor, Order, Relation, RowQuery, Sign, Test};
use crate::value::Cell;

/// A filter that matches little reads at most about this many rows in one query.
const ROWS_PER_SEARCH: usize = 50_000;

/// A table that is further behind the others is reading history, which is not new to a client.
const NEAR_BLOCKS: u64 = 1_000;

pub(in crate::api) struct Events {
    pub relations: Vec<Arc<Relation>>,
    /// Whether each row and each cursor names its table.
    pub is_activity: bool,
}

impl Events {
    /// The rows of `selections` after `after`, in the blocks up to `through`.
    pub fn find(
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
            let bound = through.map(|through| {
                Condition::Column(
                    relation.key[0],
                    Test::Compare(Sign::AtMost, Cell::BigInt(through.to_i64())),
                )
            });
            let query = RowQuery {
                filters: filters.iter().cloned().chain(bound).collect(),
                order: Order::by_key(relation, is_descending),
                after: after.map(|after| key_before_next(after, *table, is_descending)),
                ..RowQuery::new(relation)
            };
            let found = Found::read(connection, query, size, |cells| self.describe(*table, cells))?;
            all = all.merge(found, is_descending, size);
        }
        Ok(all)
    }

    fn describe(&self, table: usize, cells: Vec<Cell<'static>>) -> Change {
        let relation = &self.relations[table];
        let [height, index] = [0, 1].map(|part| match cells[relation.key[part]] {
            Cell::BigInt(number) => number,
            _ => 0,
        });
        let position =
            Position::START.moved_to(Height::from_i64(height), Within::Event { index, table });
        let mut json = relation.row_json(&Vec::from_iter(relation.visible()), &cells);
        if self.is_activity {
            json = format!(r#"{{"row":{json},"table":{}}}"#, Value::from(&*relation.name));
        }
        Change { cursor: self.write_cursor(&position), position, table, cells, json }
    }

    /// How far each table has come. One that has never been indexed is left out, and holds up no other.
    fn heights(&self, connection: &mut DbConnection<'_>) -> Result<Vec<Height>, Failure> {
        let is_ours = |stored: &Checkpoint| self.relations.iter().any(|it| it.name == stored.name);
        let ours = Checkpoint::all(connection)?.into_iter().filter(is_ours);
        Ok(ours.map(|stored| stored.block_height).collect())
    }

    /// The last block that all tables have.
    pub fn last_common_block(&self, connection: &mut DbConnection<'_>) -> Result<Height, Failure> {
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
            Some(table) if interest.has_filters() && !self.is_activity => {
                Ok(block_of_row(connection, table, after.height.next(), ROWS_PER_SEARCH)?)
            }
            _ => Ok(None),
        }
    }

    /// Leaves out the rows that are being deleted, and says so if the client had yet to get any.
    fn pass_pruned_rows(&self, step: &mut Step, after: &Position, all: &[Checkpoint]) {
        let mark_of = |relation: &Arc<Relation>| Some(Pruned::among(all, &relation.name)?.through);
        let marks = Vec::from_iter(self.relations.iter().map(mark_of));
        let highest = marks.iter().flatten().copied().max();
        step.notice = highest.filter(|&mark| after.last_whole_block() < mark).map(Notice::Pruned);
        step.changes.retain(|change| Some(change.position.height) > marks[change.table]);
        if let Some(&Some(lowest)) = marks.iter().min()
            && step.next.last_whole_block() < lowest
        {
            step.next = after.moved_to(lowest, Within::End);
        }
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
        TopicId::new(if self.is_activity { "activity" } else { "events" }, self.relations.first())
    }

    fn writers(&self) -> Vec<&str> {
        self.relations.iter().map(|relation| &*relation.name).collect()
    }

    fn write_cursor(&self, Position { height, within, .. }: &Position) -> String {
        match *within {
            _ if *height < Height::GENESIS => Cursor::START.to_owned(),
            Within::Event { index, table } if self.is_activity => {
                format!("{height}-{index}-{}", self.relations[table].name)
            }
            Within::Event { index, .. } => format!("{height}-{index}"),
            _ => format!("{height}-{}", i64::MAX),
        }
    }

    fn parse_cursor(&self, cursor: &str) -> Option<Position> {
        let mut parts = cursor.splitn(3, '-');
        let height = Height::from_i64(parts.next()?.parse().ok()?);
        let within = match (parts.next()?.parse().ok()?, parts.next(), self.is_activity) {
            (i64::MAX, None, _) => Within::End,
            (index, None, false) => Within::Event { index, table: 0 },
            (index, Some(name), true) => Within::Event {
                index,
                table: self.relations.iter().position(|it| it.name == name)?,
            },
            _ => return None,
        };
        Some(Position::START.moved_to(height, within))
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
        let present = self.last_common_block(connection)?;
        if after.height > present {
            return Ok(Step::without_changes(after.clone()));
        }
        let through = self
            .end_of_search(connection, after, interest)?
            .map_or(present, |end| end.min(present));
        let found =
            self.find(connection, &interest.selections, Some(after), Some(through), false, size)?;
        let mut step = Step::new(found, after, through);
        step.is_caught_up &= through == present;
        // Read after the rows, so that it covers any that were deleted meanwhile.
        self.pass_pruned_rows(&mut step, after, &Checkpoint::all(connection)?);
        Ok(step)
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
