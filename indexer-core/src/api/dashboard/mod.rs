//! The dashboard: the files of its page, and the routes that only that page reads.
//!
//! Those routes are under `/_dashboard`. They are no part of the API, and change with the page.

mod catalog;
mod files;
mod history;
mod overview;
mod series;
mod summary;
mod workers;

use std::sync::Arc;

use axum::extract::State;
use axum::routing::{MethodRouter, get};

pub(super) use files::files;
use history::History;
use series::SeriesKeys;
pub(super) use workers::ProgramWorkers;

use super::reply::Reply;
use super::routes::{Segment, Shared, text};
use super::{Api, tables};
use crate::query::parse::Parameters;

/// The routes that need the token.
pub(super) fn data_routes() -> [(&'static str, MethodRouter<Arc<Api>>); 4] {
    [
        ("/_dashboard/overview", get(overview::reply)),
        ("/_dashboard/catalog", get(catalog::reply)),
        ("/_dashboard/history/{table}", get(history)),
        ("/_dashboard/series/{table}", get(series_keys)),
    ]
}

async fn history(State(api): Shared, name: Segment, parameters: Parameters) -> Reply {
    let table = tables::find(api.tables.events(), &text(name)?)?;
    api.answer(table, |relation| History::parse(relation, parameters.clone())).await
}

async fn series_keys(State(api): Shared, name: Segment, parameters: Parameters) -> Reply {
    let table = tables::find(api.tables.all(), &text(name)?)?;
    api.answer(table, |relation| SeriesKeys::parse(relation, parameters.clone())).await
}
