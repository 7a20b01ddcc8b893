//! The changes of an entity in some blocks: the newest state of each row that they have changed, and the removals.
//!
//! A row is found by its `block_height`. One that a later block has changed again is found there.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use diesel::QueryResult;
use supra_indexer_model::built_in::CHANGED_AT;
use supra_indexer_model::table::Table;

use super::message::{Message, MessageWriter};
use super::selection::Selection;
use crate::DbConnection;
use crate::db::by_key;
use crate::db::removals::{self, Removal};
use crate::db::stored::{block_of_row, read_changed_rows};
use crate::height::{ChainPosition, Height};
use crate::value::Cell;

/// The messages of the first of `blocks`, in their order, and the last block that they cover.
///
/// It takes whole blocks, and begins no other once it has about `max_rows` or `max_bytes`.
pub(super) fn read(
    connection: &mut DbConnection<'_>,
    selection: &Selection,
    blocks: RangeInclusive<Height>,
    max_rows: usize,
    max_bytes: usize,
) -> QueryResult<(Vec<Message>, Height)> {
    let (first, mut last) = blocks.into_inner();
    if first > last {
        return Ok((Vec::new(), last));
    }
    let name = &selection.table.name;
    let start = (first.previous(), i64::MAX);
    if first < last {
        let end_of_rows = block_of_row(connection, &selection.table, first, max_rows)?;
        let some_removals = removals::read(connection, name, start, last, max_rows)?;
        let end_of_removals = some_removals.get(max_rows - 1).map(|removal| removal.block_height);
        last = end_of_rows.into_iter().chain(end_of_removals).fold(last, Height::min);
    }
    let writer = MessageWriter::new(&selection.table, &selection.relation);
    let (mut messages, last) =
        changed_rows(connection, selection, &writer, first..=last, max_bytes)?;

    for some in removals::read(connection, name, start, last, usize::MAX)?.chunks(by_key::MAX_ROWS)
    {
        messages.extend(removed_rows(connection, selection, &writer, some)?);
    }
    messages.sort_by_key(|message| message.block_height);
    Ok((messages, last))
}

/// Those of `removals` whose row has not come back. One that has is sent with the block that it now has.
fn removed_rows(
    connection: &mut DbConnection<'_>,
    selection: &Selection,
    writer: &MessageWriter<'_>,
    removals: &[Removal],
) -> QueryResult<Vec<Message>> {
    let Selection { table, relation, .. } = selection;
    let with_row =
        |removal: &Removal| Some((removal.block_height, relation.row_with_key(&removal.key)?));
    let mut removed = Vec::from_iter(removals.iter().filter_map(with_row));
    removed.retain(|(_, row)| selection.includes_key(row));

    if removed.is_empty() {
        return Ok(Vec::new());
    }
    let keys = removed.iter().flat_map(|(_, row)| relation.key_of(row));
    let mut present = HashSet::new();
    by_key::read(connection, table, keys.collect(), |row| {
        present.insert(relation.row_json(&relation.key, &row));
        true
    })?;
    let messages =
        removed.iter().map(|(height, row)| writer.removal(ChainPosition::start_of(*height), row));
    Ok(messages.filter(|message| !present.contains(&message.json)).collect())
}

fn changed_rows(
    connection: &mut DbConnection<'_>,
    selection: &Selection,
    writer: &MessageWriter<'_>,
    blocks: RangeInclusive<Height>,
    max_bytes: usize,
) -> QueryResult<(Vec<Message>, Height)> {
    let (table, (first, mut last)) = (&selection.table, blocks.into_inner());
    let mut messages: Vec<Message> = Vec::new();
    let mut bytes = 0;
    read_changed_rows(connection, table, first..=last, |cells| {
        let height = height_of(table, &cells);
        let begins_block = messages.last().is_some_and(|previous| previous.block_height < height);
        let height = Height::from_i64(height);
        if begins_block && bytes >= max_bytes {
            last = height.previous();
            return false;
        }
        if selection.includes(&cells) {
            let message = writer.row(ChainPosition::start_of(height), &cells);
            bytes += message.json.len();
            messages.push(message);
        }
        true
    })?;
    Ok((messages, last))
}

/// Whether the row of `message` has changed since. Sending that now would undo the later change.
pub(super) fn is_superseded(
    connection: &mut DbConnection<'_>,
    selection: &Selection,
    message: &Message,
) -> QueryResult<bool> {
    let Selection { table, relation, .. } = selection;
    let Ok(key) = message.cells(relation.columns_at(&relation.key)) else { return Ok(true) };
    let mut changed_at = None;
    by_key::read(connection, table, key, |row| {
        changed_at = Some(height_of(table, &row));
        false
    })?;
    Ok(changed_at != (!message.is_removal).then_some(message.block_height))
}

fn height_of(table: &Table, row: &[Cell<'_>]) -> i64 {
    let cell = table.position_of(CHANGED_AT.name).and_then(|column| row.get(column));
    cell.map_or(0, Cell::place_in_chain)
}
