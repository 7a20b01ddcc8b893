//! The page of rows that a query asks for, as far as it fits in memory.

use diesel::QueryResult;
use serde_json::{Map, Value};
use supra_indexer_model::names::{qualified_list, quoted};
use supra_indexer_model::table::{Backend, ColumnType};

use super::budget::{Budget, Share};
use super::hashed::HashedColumn;
use super::query::PageQuery;
use super::relation::Relation;
use super::reply::Refusal;
use super::{DEFAULT_PAGE_ROWS, MAX_QUERY_TIME};
use crate::DbConnection;
use crate::db::checkpoints::Pruned;
use crate::db::column::ClientColumn;
use crate::db::select::Select;
use crate::height::Height;
use crate::value::Cell;

pub(super) struct Page {
    pub rows: Vec<Row>,
    pub has_more: bool,
    /// The last block whose rows the table may have lost to `--keep`.
    pub pruned_through: Option<Height>,
    /// The memory of the rows. Keep it until the client has them.
    pub share: Share,
}

pub(super) struct Row {
    pub key: Vec<Cell<'static>>,
    pub cursor: String,
    pub json: String,
}

impl Page {
    pub fn load(
        connection: &mut DbConnection<'_>,
        query: &PageQuery,
        budget: &Budget,
    ) -> QueryResult<Self> {
        let relation = &*query.relation;
        let limit = query.limit.unwrap_or(DEFAULT_PAGE_ROWS);
        let mut types = relation.table.column_types();
        let mut select = Select::new();
        // The row past the limit shows whether there are more.
        if connection.backend() == Backend::Postgres {
            let hashed = match query.hashed_filter() {
                Some(column) if column.has_index(connection)? => Some(column),
                _ => None,
            };
            let rows = |select: &mut Select| {
                select_rows(select, query, Backend::Postgres, hashed, limit + 1);
            };
            select_within_bytes(&mut select, query, budget.reply_bytes, rows);
            types.push(ColumnType::Bool);
        } else {
            select_rows(&mut select, query, Backend::Sqlite, None, limit + 1);
        }

        let mut page = Self {
            rows: Vec::new(),
            has_more: false,
            pruned_through: None,
            share: budget.empty_share(),
        };
        select.read_for_client(connection, &types, MAX_QUERY_TIME, |cells| {
            let has_next = cells.get(relation.columns.len()) == Some(&Cell::Bool(true));
            let is_taken = page.rows.len() < limit && page.try_push(Row::new(relation, cells));
            page.has_more = has_next || !is_taken;
            is_taken
        })?;
        // Read after the rows, so that it covers any that were deleted meanwhile.
        page.pruned_through =
            Pruned::find(connection, relation.name())?.map(|pruned| pruned.through);
        Ok(page)
    }

    /// Fails if other replies have left no memory even for the first row.
    pub fn require_room(&self) -> Result<(), Refusal> {
        if self.rows.is_empty() && self.has_more {
            return Err(Refusal::overload("other clients have yet to read their large replies"));
        }
        Ok(())
    }

    /// The JSON of `{"data": rows, "next": cursor}`, with `"pruned_through"` if the table is pruned.
    pub fn to_json(&self) -> String {
        let last = self.rows.last().filter(|_| self.has_more);
        let next = Value::from(last.map(|row| &*row.cursor)).to_string();
        let mut parts = vec![r#"{"data":["#];
        parts.extend(self.rows.iter().flat_map(|row| [",", &row.json]).skip(1));
        let pruned = self.pruned_through.map(|height| format!(r#","pruned_through":{height}"#));
        parts.extend([r#"],"next":"#, &next, pruned.as_deref().unwrap_or_default(), "}"]);
        parts.concat()
    }

    /// Returns false, without adding the row, if there is no memory for it.
    fn try_push(&mut self, row: Row) -> bool {
        let fits = self.share.add_row(row.json.len());
        if fits {
            self.rows.push(row);
        }
        fits
    }
}

impl Row {
    fn new(relation: &Relation, cells: Vec<Cell<'static>>) -> Self {
        let key = relation.key_positions.iter().map(|&position| cells[position].clone()).collect();
        let values = relation.columns.iter().zip(cells);
        let row: Map<_, _> =
            values.map(|(column, cell)| (column.name.clone(), column.to_json(cell))).collect();
        let parts = relation.key().map(|column| &row[&column.name]);
        let parts: Vec<_> = parts
            .map(|part| part.as_str().map_or_else(|| part.to_string(), str::to_owned))
            .collect();
        let mut json = Value::from(row).to_string();
        json.shrink_to_fit();
        Self { key, cursor: parts.join("-"), json }
    }
}

fn select_rows(
    select: &mut Select,
    query: &PageQuery,
    backend: Backend,
    hashed: Option<&HashedColumn>,
    limit: usize,
) {
    let relation = &*query.relation;
    let columns = qualified_list(relation.name(), relation.table.column_names());
    select.sql(&format!("SELECT {columns} FROM {} WHERE true", relation.source()));
    for filter in &query.filters {
        select.sql(" AND ");
        match hashed.filter(|hashed| filter.is_equality_on(&hashed.name)) {
            Some(hashed) => hashed.require(select, &filter.value),
            None => select.compare(
                backend,
                &name(relation, &filter.column),
                filter.sign,
                filter.value.clone(),
            ),
        }
    }
    if let Some(after) = query.after.as_deref().filter(|key| !key.is_empty()) {
        let sign = if query.is_descending { "<" } else { ">" };
        let key = qualified_list(relation.name(), &relation.table.key);
        select.sql(&format!(" AND ({key}) {sign} ")).bind_row(after);
    }
    select.sql(&format!(" ORDER BY {} LIMIT {limit}", order(query, hashed)));
}

/// Has Postgres send only about `max_bytes` of the `rows`, since a client cannot make it stop.
///
/// Each row gets a last column, which says whether another follows it, sent or not.
fn select_within_bytes(
    select: &mut Select,
    query: &PageQuery,
    max_bytes: usize,
    rows: impl FnOnce(&mut Select),
) {
    let relation = &*query.relation;
    // Neither function reads a long value. The size of JSON is the stored one, and so a guess.
    let size = |column: &ClientColumn| match column.stored_as {
        ColumnType::Text | ColumnType::Bytes => Some(("octet_length", name(relation, column))),
        ColumnType::Json => Some(("pg_column_size", name(relation, column))),
        _ => None,
    };
    let sizes = relation.columns.iter().filter_map(size);
    let sizes: String =
        sizes.map(|(function, column)| format!(" + coalesce({function}({column}), 0)")).collect();
    let columns = qualified_list(relation.name(), relation.table.column_names());
    let table = quoted(relation.name());
    let order = order(query, None);
    // No column of a struct has a space in its name.
    select.sql(&format!(
        r#"SELECT {columns}, "has next" FROM (
           SELECT *, lead(true, 1, false) OVER earlier AS "has next",
                  sum(0::bigint{sizes}) OVER earlier AS "bytes before"
           FROM ("#
    ));
    rows(select);
    select.sql(&format!(
        r#") AS {table}
           WINDOW earlier AS (ORDER BY {order} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
           ) AS {table} WHERE coalesce("bytes before", 0) <= {max_bytes} ORDER BY {order}"#
    ));
}

fn order(query: &PageQuery, hashed: Option<&HashedColumn>) -> String {
    let direction = if query.is_descending { " DESC" } else { "" };
    let key = query.relation.key().map(|column| name(&query.relation, column));
    let terms = hashed.map(HashedColumn::hash).into_iter().chain(key);
    terms.map(|term| term + direction).collect::<Vec<_>>().join(", ")
}

fn name(relation: &Relation, column: &ClientColumn) -> String {
    qualified_list(relation.name(), [&column.name])
}
