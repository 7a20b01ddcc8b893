//! A row's place in an order, as text that a client gives back.
//!
//! Where rows are in chain order it is the key, as in `120-3`, which a stream takes too. Any other
//! is `TAG.VALUES`, where the tag stands for the order.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use diesel::QueryResult;
use supra_indexer_model::names::stable_hash;

use super::{Condition, Order, QueryError, Relation, RelationKind, RowQuery};
use crate::DbConnection;
use crate::db::column::{read_values, write_values};
use crate::value::Cell;

/// Longer values would not fit in the head of a request, so the cursor then names its row instead.
const MAX_VALUE_BYTES: usize = 4_096;

#[derive(Clone)]
pub(crate) enum Cursor {
    /// Before every row.
    Start,
    Place(Vec<Cell<'static>>),
    /// The place of the row with this key, as long as that place has this hash.
    Row {
        key: Vec<Cell<'static>>,
        hash: u64,
    },
}

impl Cursor {
    pub const START: &str = "start";

    pub fn write(relation: &Relation, order: &Order, place: &[Cell<'static>]) -> String {
        let columns = order.columns();
        let values = || relation.columns_at(&columns).zip(place);
        if is_plain(relation, order) {
            let texts = values().filter_map(|(column, cell)| column.to_text(cell));
            return Vec::from_iter(texts).join("-");
        }
        let tag = tag(relation, order);
        let json = write_values(values());
        if json.len() <= MAX_VALUE_BYTES {
            return format!("{tag}.{}", BASE64.encode(json));
        }
        let in_place = |column| columns.iter().position(|sorted| sorted == column);
        let key = relation.key.iter().filter_map(in_place).map(|position| &place[position]);
        format!("{tag}.{}.{:x}", Self::write_key(relation, key), stable_hash(&json))
    }

    /// The `key` of a row, as a part of a cursor.
    pub fn write_key<'a>(
        relation: &'a Relation,
        key: impl IntoIterator<Item = &'a Cell<'a>>,
    ) -> String {
        BASE64.encode(write_values(relation.columns_at(&relation.key).zip(key)))
    }

    /// The reverse of [`Self::write_key`].
    pub fn parse_key(relation: &Relation, text: &str) -> Option<Vec<Cell<'static>>> {
        parse_values(relation, &relation.key, text)
    }

    /// Reads `text`, which came as `parameter`.
    pub fn parse(
        relation: &Relation,
        order: &Order,
        parameter: &str,
        text: &str,
    ) -> Result<Self, QueryError> {
        let text = text.trim();
        let cursor = match text {
            Self::START => Some(Self::Start),
            _ if is_plain(relation, order) => {
                let mut parts = text.splitn(relation.key.len(), '-');
                let key = relation.columns_at(&relation.key);
                key.map(|column| column.parse(parts.next()?).ok())
                    .collect::<Option<_>>()
                    .map(Self::Place)
            }
            _ => Self::parse_tagged(relation, order, text),
        };
        let expected = "a cursor that this route has given, for the same order";
        cursor.ok_or_else(|| QueryError::bad_value(parameter, text, expected))
    }

    fn parse_tagged(relation: &Relation, order: &Order, text: &str) -> Option<Self> {
        let rest = text.strip_prefix(&tag(relation, order))?.strip_prefix('.')?;
        Some(match rest.split_once('.') {
            None => Self::Place(parse_values(relation, &order.columns(), rest)?),
            Some((key, hash)) => Self::Row {
                key: Self::parse_key(relation, key)?,
                hash: u64::from_str_radix(hash, 16).ok()?,
            },
        })
    }

    /// Has `query` begin after it.
    pub fn apply(
        self,
        connection: &mut DbConnection<'_>,
        query: &mut RowQuery,
    ) -> QueryResult<Result<(), QueryError>> {
        query.after = match self {
            Self::Start => None,
            Self::Place(place) => Some(place),
            Self::Row { key, hash } => match place_of_row(connection, query, key, hash)? {
                Some(place) => Some(place),
                None => {
                    let problem = "the cursor's row has changed; begin again with the first page";
                    return Ok(Err(QueryError(problem.to_owned())));
                }
            },
        };
        Ok(Ok(()))
    }
}

fn parse_values(relation: &Relation, columns: &[usize], text: &str) -> Option<Vec<Cell<'static>>> {
    let json = String::from_utf8(BASE64.decode(text).ok()?).ok()?;
    read_values(relation.columns_at(columns), &json)
}

fn place_of_row(
    connection: &mut DbConnection<'_>,
    query: &RowQuery,
    key: Vec<Cell<'static>>,
    hash: u64,
) -> QueryResult<Option<Vec<Cell<'static>>>> {
    let RowQuery { relation, order, .. } = query;
    let is_key =
        relation.key.iter().zip(key).map(|(&column, cell)| Condition::equals(column, cell));
    let columns = order.columns();
    let by_key =
        RowQuery { filters: is_key.collect(), columns: columns.clone(), ..RowQuery::new(relation) };
    let mut place = None;
    by_key.read(connection, MAX_VALUE_BYTES, |row| {
        place = Some(order.place_of(&row));
        false
    })?;
    let is_unchanged = |place: &Vec<Cell<'static>>| {
        stable_hash(&write_values(relation.columns_at(&columns).zip(place))) == hash
    };
    Ok(place.filter(is_unchanged))
}

fn is_plain(relation: &Relation, order: &Order) -> bool {
    // Text may hold the `-` that separates the values, so only the last may be text.
    let mut leading = relation.columns_at(&relation.key[..relation.key.len().saturating_sub(1)]);
    matches!(relation.kind, RelationKind::Event | RelationKind::Internal)
        && order.columns() == relation.key
        && leading.all(|column| !column.kind.is_text())
}

fn tag(relation: &Relation, order: &Order) -> String {
    let mut text = relation.name.clone();
    for term in &order.terms {
        text += if term.is_descending { " -" } else { " +" };
        text += &relation.columns[term.column].name;
    }
    format!("{:08x}", stable_hash(&text) as u32)
}
