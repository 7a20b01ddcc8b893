//! What has happened to some tables, in the order of the chain. Streams and `/activity` read it.
//!
//! A *topic* is what a client can follow: one table of events, the activity of several, or an entity.

mod activity;
mod entity;
mod events;
mod found;

use std::sync::Arc;

pub(super) use activity::Activity;
pub(super) use entity::EntityChanges;
pub(super) use events::Events;
pub(super) use found::{Found, Size};

use crate::DbConnection;
use crate::db::Failure;
use crate::height::Height;
use crate::query::{Condition, Relation, Sign, Test};
use crate::value::Cell;

pub(super) trait Topic: Send + Sync {
    /// Topics with the same id have the same changes.
    fn id(&self) -> TopicId;

    /// The collectors or the reducer whose commits change it.
    fn writers(&self) -> Vec<&str>;

    fn write_cursor(&self, position: &Position) -> String;

    fn parse_cursor(&self, cursor: &str) -> Option<Position>;

    /// The position after all that is stored.
    fn present(&self, connection: &mut DbConnection<'_>) -> Result<Position, Failure>;

    /// The next changes. They include all that concern `interest`, and may include others.
    fn read(
        &self,
        connection: &mut DbConnection<'_>,
        after: &Position,
        interest: &Interest,
        size: Size,
    ) -> Result<Step, Failure>;

    /// The interest in all of its changes.
    fn everything(&self) -> Interest;

    /// What a client with this `interest` is told of `change`, if anything.
    fn message(&self, change: &Change, interest: &Interest) -> Option<Message>;
}

/// A topic's name, and the address of its first relation, which is new once its table has other columns.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct TopicId(String, usize);

impl TopicId {
    fn new(name: &str, relation: Option<&Arc<Relation>>) -> Self {
        Self(name.to_owned(), relation.map_or(0, |relation| Arc::as_ptr(relation).addr()))
    }
}

/// The rows that a client asks for, which are those of any of its selections.
pub(super) struct Interest {
    pub selections: Vec<Selection>,
    /// Absent if it wants them all.
    pub columns: Option<Vec<usize>>,
}

pub(super) struct Selection {
    /// The position of its table in the topic.
    pub table: usize,
    pub filters: Vec<Condition>,
}

impl Interest {
    fn in_all_of(table_count: usize) -> Self {
        let selections = (0..table_count).map(|table| Selection { table, filters: Vec::new() });
        Self { selections: selections.collect(), columns: None }
    }

    pub fn has_filters(&self) -> bool {
        self.selections.iter().any(|selection| !selection.filters.is_empty())
    }

    fn matches(&self, change: &Change) -> bool {
        let mut of_table = self.selections.iter().filter(|it| it.table == change.table);
        of_table.any(|it| it.filters.iter().all(|filter| filter.matches(&change.cells)))
    }

    fn row_message(&self, relation: &Relation, change: &Change) -> Message {
        let data = match &self.columns {
            Some(columns) => relation.row_json(columns, &change.cells),
            None => change.json.clone(),
        };
        Message { name: None, data }
    }
}

/// The condition that the block in `column` stands to `height` as `sign` says.
fn compare_height(column: usize, sign: Sign, height: Height) -> Condition {
    Condition::Column(column, Test::Compare(sign, Cell::BigInt(height.to_i64())))
}

fn height_in(cell: &Cell<'_>) -> Height {
    Height::from_i64(cell.place_in_chain())
}

/// A server-sent event, apart from its id.
pub(super) struct Message {
    /// A row has none.
    pub name: Option<&'static str>,
    pub data: String,
}

/// A new row, a changed one, or a removal.
pub(super) struct Change {
    pub position: Position,
    pub cursor: String,
    table: usize,
    /// One for each column. A removal has NULL in all but those of the key.
    cells: Vec<Cell<'static>>,
    /// What a client gets that wants every column.
    pub json: String,
}

/// A point between two changes.
#[derive(Clone)]
pub(super) struct Position {
    pub height: Height,
    pub within: Within,
    /// Which build of an entity's table it is in. Events have none, nor has the start.
    pub build: Option<u32>,
    /// The client began at this block, so it has no row that was removed by then.
    began_at: Height,
}

/// The last change that is passed in a block. An entity's removals come before its rows.
#[derive(Clone, PartialEq)]
pub(super) enum Within {
    Event { index: i64, table: usize },
    Removal { id: i64 },
    Row { key: Vec<Cell<'static>> },
    End,
}

impl Position {
    /// Before every change.
    pub const START: Self = Self {
        height: Height::BEFORE_GENESIS,
        within: Within::End,
        build: None,
        began_at: Height::BEFORE_GENESIS,
    };

    /// Another position for the same client.
    pub fn moved_to(&self, height: Height, within: Within) -> Self {
        Self { height, within, build: self.build, began_at: self.began_at }
    }

    /// Whether the client has yet to get some of the rows that were there when it began.
    pub fn is_loading(&self) -> bool {
        self.last_whole_block() < self.began_at
    }

    /// The last block of which all changes are passed.
    pub fn last_whole_block(&self) -> Height {
        if matches!(self.within, Within::End) { self.height } else { self.height.previous() }
    }
}

/// What one read has found.
pub(super) struct Step {
    /// It comes before the changes.
    pub notice: Option<Notice>,
    pub changes: Vec<Change>,
    /// Where to go on from.
    pub next: Position,
    pub is_caught_up: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Notice {
    /// Rows after the client's cursor are gone, up to this block.
    Pruned(Height),
    /// The client has to load its rows again. The step has no changes, and goes to the present.
    Reload(ReloadReason),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ReloadReason {
    Rebuilt,
    /// The table has other columns now, so the stream has to be opened anew as well.
    Replaced,
    /// Not all changes since the cursor are known.
    TooOld,
}

impl Step {
    /// The changes that were `found` between `after` and the end of the block `through`.
    fn new(found: Found, after: &Position, through: Height) -> Self {
        let next = match found.changes.last().filter(|_| found.has_more) {
            Some(last) => last.position.clone(),
            None => after.moved_to(through, Within::End),
        };
        Self { notice: None, next, is_caught_up: !found.has_more, changes: found.changes }
    }

    fn without_changes(next: Position) -> Self {
        Self { notice: None, changes: Vec::new(), next, is_caught_up: true }
    }
}
