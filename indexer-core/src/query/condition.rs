//! What a row must meet. A list of conditions means all of them.

use std::cmp::Ordering;

use super::{Link, LinkedCount, Pattern};
use crate::value::Cell;
use crate::value::canonical_json::canonical_json;

/// As in SQL, a test of NULL is neither met nor failed, and so neither is its negation.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Condition {
    Column(usize, Test),
    /// The text in this column fits the pattern.
    Like(usize, Pattern),
    Json(usize, JsonTest),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    /// One of the linked rows meets these.
    Related(Link, Vec<Condition>),
    /// The count meets these, in which it is the column 0.
    Count(LinkedCount, Vec<Condition>),
}

/// Each has the meaning that Postgres gives it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum JsonTest {
    Contains(Cell<'static>),
    IsContainedIn(Cell<'static>),
    HasKey(Cell<'static>),
}

/// NULL passes none but [`Test::IsNull`], as in SQL.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Test {
    /// It is one value, in any of these spellings.
    Is(Vec<Cell<'static>>),
    /// It is the value at this position in the key of the row's [parent](super::row_set::Parents).
    IsParents(usize),
    In(Vec<Cell<'static>>),
    NotIn(Vec<Cell<'static>>),
    Compare(Sign, Cell<'static>),
    IsNull(bool),
    /// It begins with one of these.
    Prefix(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sign {
    Greater,
    AtLeast,
    Less,
    AtMost,
}

impl Condition {
    pub fn equals(column: usize, value: Cell<'static>) -> Self {
        Self::Column(column, Test::Is(vec![value]))
    }

    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// The column that it tests, if it is one [`Test`].
    pub fn column(&self) -> Option<usize> {
        match self {
            Self::Column(column, _) => Some(*column),
            _ => None,
        }
    }

    /// Whether it is a [`Test`] that a `row` of a derived table passes. Any other takes the database.
    pub fn matches(&self, row: &[Cell<'_>]) -> bool {
        matches!(self, Self::Column(column, test) if test.passes(&row[*column]))
    }
}

impl Test {
    fn passes(&self, cell: &Cell<'_>) -> bool {
        let is_equal = |value: &Cell<'_>| match (cell, value) {
            (Cell::Json(ours), Cell::Json(theirs)) => {
                canonical_json(ours) == canonical_json(theirs)
            }
            _ => cell.compare(value).is_some_and(Ordering::is_eq),
        };
        match (self, cell) {
            (Self::IsNull(is_null), _) => *is_null == matches!(cell, Cell::Null),
            (_, Cell::Null) => false,
            (Self::Is(values) | Self::In(values), _) => values.iter().any(is_equal),
            (Self::NotIn(values), _) => !values.iter().any(is_equal),
            (Self::Compare(sign, value), _) => {
                cell.compare(value).is_some_and(|ordering| sign.allows(ordering))
            }
            (Self::Prefix(starts), Cell::Text(text)) => {
                starts.iter().any(|start| text.starts_with(start))
            }
            (Self::Prefix(_) | Self::IsParents(_), _) => false,
        }
    }
}

impl Sign {
    pub(super) fn sql(self) -> &'static str {
        match self {
            Self::Greater => ">",
            Self::AtLeast => ">=",
            Self::Less => "<",
            Self::AtMost => "<=",
        }
    }

    fn allows(self, ordering: Ordering) -> bool {
        match self {
            Self::Greater => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
            Self::Less => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
        }
    }
}
