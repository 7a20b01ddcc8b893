//! The way from a row to its related rows, which a reference gives in either direction.

use std::fmt;
use std::sync::Arc;

use super::{Condition, Measure, Relation};

#[derive(Clone)]
pub(crate) struct Link {
    pub target: Arc<Relation>,
    /// Pairs of a column of the row and the column of `target` that has to equal it.
    pub columns: Vec<(usize, usize)>,
}

/// A count of those linked rows that meet `filters`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LinkedCount {
    pub link: Link,
    pub measure: Measure,
    pub filters: Vec<Condition>,
}

impl Link {
    /// The same link, from its target back to `origin`.
    pub fn reversed(&self, origin: &Arc<Relation>) -> Self {
        let columns = self.columns.iter().map(|&(ours, theirs)| (theirs, ours));
        Self { target: Arc::clone(origin), columns: columns.collect() }
    }

    pub fn own_columns(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().map(|&(ours, _)| ours)
    }

    pub fn target_columns(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().map(|&(_, theirs)| theirs)
    }
}

impl PartialEq for Link {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.target, &other.target) && self.columns == other.columns
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Link").field(&self.target.name).field(&self.columns).finish()
    }
}
