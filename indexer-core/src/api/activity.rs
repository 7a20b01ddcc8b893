//! `/activity`: the rows of all collected tables that have an address in an indexed column.

use std::sync::Arc;

use axum::response::IntoResponse;
use serde_json::Value;
use supra_indexer_model::names::{excerpt, suggest};

use super::changes::{Activity, Found, Interest, Selection, Size};
use super::reader::Purpose;
use super::reply::{Refusal, Reply, Unsent};
use super::request::table_notes;
use super::tables::ServedTables;
use super::{Api, stream};
use crate::DbConnection;
use crate::db::column::Kind;
use crate::query::parse::{Parameters, filter};
use crate::query::{Cursor, DEFAULT_PAGE_ROWS, MAX_PAGE_ROWS, Relation};

/// The tables that have activity, by name.
pub(super) fn relations(tables: &ServedTables) -> Vec<Arc<Relation>> {
    let mut relations = Vec::from_iter(tables.events().filter_map(|table| table.relation()));
    relations.retain(|relation| address_columns(relation).next().is_some());
    relations.sort_by(|a, b| a.name.cmp(&b.name));
    relations
}

fn address_columns(relation: &Relation) -> impl Iterator<Item = usize> {
    relation.visible().filter(|&position| {
        let column = &relation.columns[position];
        column.indexed && matches!(column.kind, Kind::Address | Kind::Pubkey)
    })
}

/// Reads the parameters `address` and `table`.
pub(super) fn parse(
    api: &Api,
    parameters: &mut Parameters,
) -> Result<(Activity, Interest), Refusal> {
    let relations = relations(&api.tables);
    if relations.is_empty() {
        return Err(Refusal::not_found(
            "no table of events has an index on an address; give such a field the option `index`",
        ));
    }
    let [address] = &parameters.take_all("address")[..] else {
        return Err(Refusal::bad_request("give one address, as in `/activity?address=0x1`"));
    };
    let chosen = parameters.take_names("table");
    let is_called = |relation: &Relation, name: &str| relation.name.eq_ignore_ascii_case(name);
    if let Some(name) = chosen.iter().find(|name| !relations.iter().any(|it| is_called(it, name))) {
        let help = suggest(name, relations.iter().map(|relation| &*relation.name));
        return Err(Refusal::bad_request(format!(
            "`{}` is no table with activity; {help}",
            excerpt(name)
        )));
    }

    let mut selections = Vec::new();
    for (table, relation) in relations.iter().enumerate() {
        if chosen.is_empty() || chosen.iter().any(|name| is_called(relation, name)) {
            for column in address_columns(relation) {
                let is_address = filter(relation, column, "address", address)?;
                selections.push(Selection { table, filters: vec![is_address] });
            }
        }
    }
    Ok((Activity::new(relations), Interest { selections, columns: None }))
}

pub(super) async fn page(api: &Api, mut parameters: Parameters) -> Reply {
    let (activity, interest) = parse(api, &mut parameters)?;
    let rows = parameters.take_limit(MAX_PAGE_ROWS)?.unwrap_or(DEFAULT_PAGE_ROWS);
    let is_descending = parameters.take_direction()?.unwrap_or(true);
    let after = parameters.take("after").filter(|cursor| cursor.trim() != Cursor::START);
    let after =
        after.map(|cursor| stream::parse_cursor(&activity, "after", &cursor)).transpose()?;
    parameters.finish(&["address", "table", "order", "limit", "after"])?;

    let size = Size { rows, bytes: api.page_budget.reply_bytes };
    let read = move |db: &mut DbConnection<'_>| {
        let found = activity.page(db, &interest, after.as_ref(), is_descending, size)?;
        Ok((found, table_notes(db, activity.relations())?))
    };
    let (Found { changes, has_more }, notes) = api.read(Purpose::Lookup, read).await?;

    let mut share = api.page_budget.empty_share();
    let fitting_count = changes.iter().take_while(|row| share.add_row(row.json.len())).count();
    let has_more = has_more || fitting_count < changes.len();
    let next = match changes[..fitting_count].last() {
        None if has_more => return Err(Refusal::no_memory()),
        last => Value::from(last.filter(|_| has_more).map(|last| &*last.cursor)),
    };
    let rows = Vec::from_iter(changes.into_iter().take(fitting_count).map(|row| row.json));
    let members = Vec::from_iter([("next", next)].into_iter().chain(notes));
    Ok(Unsent::list(&rows, &members, share).into_response())
}
