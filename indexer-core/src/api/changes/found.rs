//! The first changes of one source, and the merge of several sources into one order.

use diesel::QueryResult;

use super::{Change, Position, Within};
use crate::DbConnection;
use crate::query::{JsonWriter, RowQuery};
use crate::value::Cell;

/// How much to read at once. The first change is taken whatever its size.
#[derive(Clone, Copy)]
pub(in crate::api) struct Size {
    pub rows: usize,
    pub bytes: usize,
}

#[derive(Default)]
pub(in crate::api) struct Found {
    pub changes: Vec<Change>,
    /// Whether others follow the last. There is then at least one.
    pub has_more: bool,
}

impl Found {
    /// The rows of `query`, each as `describe` makes a change of its cells and its JSON.
    pub(super) fn read(
        connection: &mut DbConnection<'_>,
        query: RowQuery,
        size: Size,
        describe: impl Fn(Vec<Cell<'static>>, String) -> Change,
    ) -> QueryResult<Self> {
        let mut changes = Vec::new();
        let mut bytes = 0;
        let query = RowQuery { limit: size.rows, ..query };
        let writer = JsonWriter::new(&query.relation.columns, query.columns.iter().copied());
        let has_more = query.read(connection, size.bytes, |cells| {
            let json = writer.write(&cells);
            let change = describe(cells, json);
            bytes += change.json.len();
            let fits = changes.is_empty() || bytes <= size.bytes;
            changes.extend(fits.then_some(change));
            fits
        })?;
        Ok(Self { changes, has_more })
    }

    /// The changes of both, as far as both are complete and `size` allows.
    pub(super) fn merge(self, other: Self, is_descending: bool, size: Size) -> Self {
        let compare = |a: &Rank, b: &Rank| if is_descending { b.cmp(a) } else { a.cmp(b) };
        let incomplete = [&self, &other].into_iter().filter(|found| found.has_more);
        let ends = incomplete.filter_map(|found| Some(rank(&found.changes.last()?.position)));
        let end = ends.min_by(compare);

        let mut changes = self.changes;
        changes.extend(other.changes);
        changes.sort_by(|a, b| compare(&rank(&a.position), &rank(&b.position)));
        // A row that has an address in two columns is found twice.
        changes.dedup_by(|a, b| {
            matches!(a.position.within, Within::Event { .. })
                && rank(&a.position) == rank(&b.position)
        });

        let mut bytes = 0;
        let is_kept = |change: &&Change| {
            let is_first = bytes == 0;
            bytes += change.json.len();
            let is_complete = end.is_none_or(|end| compare(&rank(&change.position), &end).is_le());
            is_complete && (is_first || bytes <= size.bytes)
        };
        let kept_count = changes.iter().take(size.rows).take_while(is_kept).count();
        let has_more = end.is_some() || kept_count < changes.len();
        changes.truncate(kept_count);
        Self { changes, has_more }
    }
}

/// It sorts as positions do. The rows of an entity's block rank the same, and stay in the order of their read.
type Rank = (i64, u8, i64, usize);

fn rank(position: &Position) -> Rank {
    let height = position.height.to_i64();
    match position.within {
        Within::Event { index, table } => (height, 0, index, table),
        Within::Removal { id } => (height, 0, id, 0),
        Within::Row { .. } => (height, 1, 0, 0),
        Within::End => (height, 2, 0, 0),
    }
}
