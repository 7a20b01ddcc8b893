//! Guesses which keys the next events will ask for, so that one query can read them all.
//!
//! No handler is run for this. A wrong guess costs a read, and changes no result.

use std::collections::VecDeque;

use crate::db::stored::StoredRow;
use crate::entity::Key;
use crate::height::ChainPosition;
use crate::value::Cell;

/// Bounds the wasted reads of a handler whose keys follow no pattern.
const MAX_PATTERNS_PER_PAGE: usize = 8;

/// The event that is being handled, and the rest of its page.
#[derive(Clone, Copy)]
pub(super) struct CurrentRow<'a> {
    /// The position of its table among the reducer's inputs.
    pub input: usize,
    pub row: &'a StoredRow,
    pub upcoming: &'a VecDeque<StoredRow>,
}

impl CurrentRow<'_> {
    pub fn end_of_page(self) -> ChainPosition {
        self.upcoming.back().unwrap_or(self.row).chain_position()
    }
}

pub(super) trait KeyGuesser<K>: Send {
    /// The keys to read along with `missed`, which the `current` event has asked for.
    fn guess(&mut self, missed: &K, current: CurrentRow<'_>) -> Vec<K>;
}

/// A key is nearly always made of the event's own fields. So this finds the columns of the event that
/// hold the parts of the missed key, and takes the same columns of the events that follow.
#[derive(Default)]
pub(super) struct LearnedKeys {
    applied: Vec<AppliedPattern>,
}

/// A pattern whose keys have been guessed up to the end of a page.
struct AppliedPattern {
    input: usize,
    parts: Vec<Part>,
    through: ChainPosition,
}

/// Where one part of a key comes from.
#[derive(PartialEq)]
enum Part {
    Column(usize),
    /// No column has it. It may well be the same for the next events, as a day is.
    Constant(Cell<'static>),
}

impl<K: Key> KeyGuesser<K> for LearnedKeys {
    fn guess(&mut self, missed: &K, current: CurrentRow<'_>) -> Vec<K> {
        let CurrentRow { input, row, upcoming } = current;
        let position = row.chain_position();
        self.applied.retain(|pattern| pattern.input != input || pattern.through >= position);
        let on_this_page = || self.applied.iter().filter(|pattern| pattern.input == input);

        let parts: Vec<_> = missed.to_cells().into_iter().map(|cell| Part::of(cell, row)).collect();
        let is_worth_applying = parts.iter().any(|part| matches!(part, Part::Column(_)))
            && on_this_page().all(|pattern| pattern.parts != parts)
            && on_this_page().count() < MAX_PATTERNS_PER_PAGE;
        if !is_worth_applying {
            return Vec::new();
        }
        let key_in = |row: &StoredRow| {
            let cells: Vec<_> = parts.iter().map(|part| part.value_in(row)).collect();
            K::from_cells(&mut cells.into_iter()).ok()
        };
        let keys = upcoming.iter().filter_map(key_in).collect();
        self.applied.push(AppliedPattern { input, parts, through: current.end_of_page() });
        keys
    }
}

impl Part {
    fn of(value: Cell<'_>, row: &StoredRow) -> Self {
        // From the end, where the fields are: a small number may equal `event_index` by chance.
        match row.cells().iter().rposition(|cell| *cell == value) {
            Some(column) => Self::Column(column),
            None => Self::Constant(value.into_owned()),
        }
    }

    fn value_in(&self, row: &StoredRow) -> Cell<'static> {
        match self {
            Self::Column(column) => row.cells()[*column].clone(),
            Self::Constant(value) => value.clone(),
        }
    }
}
