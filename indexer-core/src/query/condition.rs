//! What a row must meet. A list of conditions means all of them.

use std::cmp::Ordering;

use crate::value::Cell;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Condition {
    Column(usize, Test),
    /// The entity of the relation's reference at this position exists, and meets the condition.
    Related(usize, Box<Condition>),
}

/// NULL passes none but [`Test::IsNull`], as in SQL.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Test {
    /// It is one value, in any of these spellings.
    Is(Vec<Cell<'static>>),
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

    /// The column that it tests, unless that is another table's.
    pub fn column(&self) -> Option<usize> {
        match self {
            Self::Column(column, _) => Some(*column),
            Self::Related(..) => None,
        }
    }

    /// What the database would say of a `row` of a derived table. The row alone meets no condition on another.
    pub fn matches(&self, row: &[Cell<'_>]) -> bool {
        match self {
            Self::Column(column, test) => test.passes(&row[*column]),
            Self::Related(..) => false,
        }
    }
}

impl Test {
    fn passes(&self, cell: &Cell<'_>) -> bool {
        let is_equal = |value: &Cell<'_>| {
            cell.compare(value).map_or_else(|| cell.is_same(value), Ordering::is_eq)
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
            (Self::Prefix(_), _) => false,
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
