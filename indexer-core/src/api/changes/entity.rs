//! The newest state of each row of an entity that has changed, and the removals.
//!
//! A row is found by its `block_height`, where it last changed. One that changes again during a read
//! moves past the end of that read, and so is found by the next.

use std::sync::Arc;

use supra_indexer_model::built_in::CHANGED_AT;

use super::{
    Change, Found, Interest, Message, Notice, Position, ReloadReason, Size, Step, Topic, TopicId,
    Within, compare_height, height_in,
};
use crate::DbConnection;
use crate::api::tables::ServedTable;
use crate::db::Failure;
use crate::db::checkpoints::Checkpoint;
use crate::db::removals::{self, Removal};
use crate::height::Height;
use crate::query::{Condition, Cursor, JsonWriter, Order, Relation, RowQuery, Sign};
use crate::value::Cell;

/// The build of a table that its reducer has yet to write.
const NO_BUILD: u32 = 0;

pub(in crate::api) struct EntityChanges {
    table: Arc<ServedTable>,
    relation: Arc<Relation>,
    writer: String,
    /// The position of the column `block_height`.
    changed_at: usize,
}

impl EntityChanges {
    /// Absent if the table lacks the column by which its changes are found.
    pub fn new(table: &Arc<ServedTable>, relation: &Arc<Relation>, writer: &str) -> Option<Self> {
        Some(Self {
            table: Arc::clone(table),
            relation: Arc::clone(relation),
            writer: writer.to_owned(),
            changed_at: relation.position_of(CHANGED_AT.name)?,
        })
    }

    /// The checkpoint of the reducer that writes the live table, once that has done a block.
    fn find_writer(
        &self,
        connection: &mut DbConnection<'_>,
    ) -> Result<Option<Checkpoint>, Failure> {
        let is_live_writer = |stored: &Checkpoint| {
            !stored.is_rebuild() && stored.owner.entity_tables().any(|it| it == self.relation.name)
        };
        Ok(Checkpoint::all(connection)?
            .into_iter()
            .find(is_live_writer)
            .filter(Checkpoint::has_progress))
    }

    /// A row that fails one of these has never been the client's, and never will be.
    fn filters_on_key<'a>(&'a self, interest: &'a Interest) -> impl Iterator<Item = &'a Condition> {
        let filters = interest.selections.iter().flat_map(|selection| &selection.filters);
        filters.filter(|filter| self.relation.is_on_key(filter))
    }

    fn find_rows(
        &self,
        connection: &mut DbConnection<'_>,
        after: &Position,
        through: Height,
        interest: &Interest,
        size: Size,
    ) -> Result<Found, Failure> {
        let Self { relation, changed_at, .. } = self;
        let bounds = [
            compare_height(*changed_at, Sign::Greater, after.last_whole_block()),
            compare_height(*changed_at, Sign::AtMost, through),
        ];
        let query = RowQuery {
            filters: self.filters_on_key(interest).cloned().chain(bounds).collect(),
            order: Order::by(relation, &[*changed_at], false),
            after: match &after.within {
                Within::Row { key } => {
                    Some([&[Cell::BigInt(after.height.to_i64())], &key[..]].concat())
                }
                _ => None,
            },
            ..RowQuery::new(relation)
        };
        let describe = |cells: Vec<Cell<'static>>, json| {
            let key = relation.key_of(&cells);
            let position = after.moved_to(height_in(&cells[*changed_at]), Within::Row { key });
            Change::of_entity(position, cells, json)
        };
        Ok(Found::read(connection, query, size, describe)?)
    }

    fn find_removals(
        &self,
        connection: &mut DbConnection<'_>,
        after: &Position,
        through: Height,
        size: Size,
    ) -> Result<Found, Failure> {
        let relation = &self.relation;
        let last_id = if let Within::Removal { id } = after.within { id } else { i64::MAX };
        let start = (after.height, last_id).max((after.began_at, i64::MAX));
        let removals = removals::read(connection, &relation.name, start, through, size.rows)?;
        let has_more = removals.len() == size.rows;
        let writer = JsonWriter::new(&relation.columns, relation.key.iter().copied());
        let describe = |Removal { block_height, id, key }| {
            let cells = relation.row_with_key(&key)?;
            let json = writer.write(&cells);
            let position = after.moved_to(block_height, Within::Removal { id });
            Some(Change::of_entity(position, cells, json))
        };
        let changes = Vec::from_iter(removals.into_iter().filter_map(describe));
        Ok(Found { has_more: has_more && !changes.is_empty(), changes })
    }

    /// The last change of a block gets the cursor of that block's end, which is short.
    fn add_cursors(&self, step: &mut Step) {
        let mut last_whole_block = step.next.last_whole_block();
        for change in step.changes.iter_mut().rev() {
            if change.position.height <= last_whole_block {
                let end = change.position.moved_to(change.position.height, Within::End);
                change.cursor = self.write_cursor(&end);
            } else {
                change.cursor = self.write_cursor(&change.position);
            }
            last_whole_block = change.position.height.previous();
        }
    }
}

impl Change {
    /// Its cursor is left to [`EntityChanges::add_cursors`].
    fn of_entity(position: Position, cells: Vec<Cell<'static>>, json: String) -> Self {
        Self { position, cursor: String::new(), table: 0, cells, json }
    }
}

fn position_of(writer: Option<&Checkpoint>) -> Position {
    let height = writer.map_or(Height::BEFORE_GENESIS, |writer| writer.block_height);
    let build = writer.map_or(NO_BUILD, Checkpoint::build_id);
    Position { height, within: Within::End, build: Some(build), began_at: height }
}

impl Topic for EntityChanges {
    fn id(&self) -> TopicId {
        TopicId::new("entity", Some(&self.relation))
    }

    fn writers(&self) -> Vec<&str> {
        vec![&self.writer]
    }

    /// `BUILD.BEGAN.HEIGHT`, and within a block `.removal.ID` or `.row.KEY`.
    fn write_cursor(&self, Position { height, within, build, began_at }: &Position) -> String {
        let Some(build) = build else { return Cursor::START.to_owned() };
        let rest = match within {
            Within::Removal { id } => format!(".removal.{id}"),
            Within::Row { key } => format!(".row.{}", Cursor::write_key(&self.relation, key)),
            Within::Event { .. } | Within::End => String::new(),
        };
        format!("{build:08x}.{began_at}.{height}{rest}")
    }

    fn parse_cursor(&self, cursor: &str) -> Option<Position> {
        let parts = Vec::from_iter(cursor.split('.'));
        let ([build, began_at, height], rest) = parts.split_first_chunk()?;
        let within = match rest {
            [] => Within::End,
            ["removal", id] => Within::Removal { id: id.parse().ok()? },
            ["row", key] => {
                let key = Cursor::parse_key(&self.relation, key);
                // A key of other columns is of another build, which the first read finds out.
                key.map_or(Within::Removal { id: 0 }, |key| Within::Row { key })
            }
            _ => return None,
        };
        Some(Position {
            height: Height::from_i64(height.parse().ok()?),
            within,
            build: Some(u32::from_str_radix(build, 16).ok()?),
            began_at: Height::from_i64(began_at.parse().ok()?),
        })
    }

    fn present(&self, connection: &mut DbConnection<'_>) -> Result<Position, Failure> {
        Ok(position_of(self.find_writer(connection)?.as_ref()))
    }

    fn read(
        &self,
        connection: &mut DbConnection<'_>,
        after: &Position,
        interest: &Interest,
        size: Size,
    ) -> Result<Step, Failure> {
        let is_replaced = !Arc::ptr_eq(&self.table.refresh(connection)?, &self.relation);
        let writer = self.find_writer(connection)?;
        let is_first_build = writer.as_ref().is_some_and(|writer| writer.generation <= 1);
        let present = position_of(writer.as_ref());
        let reload = |reason| {
            Ok(Step {
                notice: Some(Notice::Reload(reason)),
                ..Step::without_changes(present.clone())
            })
        };
        let after = match after.build {
            _ if is_replaced => return reload(ReloadReason::Replaced),
            None => present.moved_to(Height::BEFORE_GENESIS, Within::End),
            Some(NO_BUILD) if is_first_build => Position { build: present.build, ..after.clone() },
            build if build != present.build => return reload(ReloadReason::Rebuilt),
            Some(_) => after.clone(),
        };
        if after.last_whole_block() >= present.height {
            return Ok(Step::without_changes(after));
        }

        let rows = self.find_rows(connection, &after, present.height, interest, size)?;
        let removals = self.find_removals(connection, &after, present.height, size)?;
        // Read after the removals, so that it covers any that were forgotten meanwhile.
        let horizon = removals::horizon(connection, &self.relation.name)?;
        if horizon > Some(after.last_whole_block().max(after.began_at)) {
            return reload(ReloadReason::TooOld);
        }
        let mut step = Step::new(rows.merge(removals, false, size), &after, present.height);
        self.add_cursors(&mut step);
        Ok(step)
    }

    fn everything(&self) -> Interest {
        Interest::in_all_of(1)
    }

    fn message(&self, change: &Change, interest: &Interest) -> Option<Message> {
        let Change { position, cells, .. } = change;
        if !self.filters_on_key(interest).all(|filter| filter.matches(cells)) {
            return None;
        }
        let is_removal = matches!(position.within, Within::Removal { .. });
        if !is_removal && interest.matches(change) {
            return Some(interest.row_message(&self.relation, change));
        }
        if position.height <= position.began_at {
            return None;
        }
        let data = match is_removal {
            true => change.json.clone(),
            // A row that no longer meets the filters may be one that the client has.
            false => self.relation.row_json(&self.relation.key, cells),
        };
        Some(Message { name: Some("removed"), data })
    }
}
