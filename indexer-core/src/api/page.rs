//! The page of rows that a request asks for, as far as it fits in memory.

use serde_json::Value;
use supra_indexer_model::table::Backend;

use super::budget::{Budget, Share};
use super::reader::Purpose;
use super::reply::{Refusal, Unsent};
use super::request::{Answer, Request, table_notes};
use crate::DbConnection;
use crate::db::Failure;
use crate::query::parse::PageRequest;
use crate::query::{Cursor, JsonWriter, RowQuery};
use crate::value::Cell;

pub(super) struct Page {
    /// The JSON of each row.
    pub rows: Vec<String>,
    /// The places of the first row and of the last in the query's order.
    ends: Option<[Vec<Cell<'static>>; 2]>,
    has_more: bool,
    /// The memory of the rows. Keep it until the client has them.
    pub share: Share,
}

impl Page {
    pub fn load(
        connection: &mut DbConnection<'_>,
        query: &RowQuery,
        budget: &Budget,
    ) -> Result<Result<Self, Refusal>, Failure> {
        let writer = JsonWriter::new(&query.relation.columns, query.columns.iter().copied());
        let mut rows = Vec::new();
        let mut share = budget.empty_share();
        let (mut first_place, mut last_row) = (None, None);
        let has_more = query.read(connection, budget.reply_bytes, |cells| {
            let json = writer.write(&cells);
            if !share.add_row(json.len()) {
                return false;
            }
            rows.push(json);
            first_place.get_or_insert_with(|| query.order.place_of(&cells));
            last_row = Some(cells);
            true
        })?;
        if rows.is_empty() && has_more {
            return Ok(Err(Refusal::no_memory()));
        }
        let ends =
            first_place.zip(last_row).map(|(first, last)| [first, query.order.place_of(&last)]);
        Ok(Ok(Self { rows, ends, has_more, share }))
    }
}

impl Request for PageRequest {
    fn purpose(&self) -> Purpose {
        Purpose::of(self.rows.is_lookup())
    }

    fn advice(&self, backend: Backend) -> Option<String> {
        self.rows.advice(backend)
    }

    fn answer(self, connection: &mut DbConnection<'_>, budget: &Budget) -> Answer {
        let Self { rows: mut query, cursor, goes_back, syntax } = self;
        let order = query.order.clone();
        if let Err(error) = cursor.apply(connection, &mut query)? {
            return Ok(Err(error.into()));
        }
        if goes_back {
            query.order = order.reversed();
        }
        let Page { mut rows, ends, has_more, share } = match Page::load(connection, &query, budget)?
        {
            Ok(page) => page,
            Err(refusal) => return Ok(Err(refusal)),
        };

        let write = |place: &Vec<_>| Cursor::write(&query.relation, &order, place);
        let toward_cursor =
            ends.as_ref().filter(|_| query.after.is_some()).map(|[it, _]| write(it));
        let onward = ends.as_ref().filter(|_| has_more).map(|[_, last]| write(last));
        let (previous, next) = match goes_back {
            true => (onward, toward_cursor),
            false => (toward_cursor, onward),
        };
        if goes_back {
            rows.reverse();
        }
        let mut members = vec![("next", Value::from(next))];
        members.extend(syntax.can_go_back().then(|| ("previous", previous.into())));
        members.extend(table_notes(connection, [&query.relation])?);
        Ok(Ok(Unsent::list(&rows, &members, share)))
    }
}
