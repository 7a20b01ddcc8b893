//! The way of a query on one table, from its parameters to its reply.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use axum::response::IntoResponse;
use parking_lot::Mutex;
use serde_json::Value;
use supra_indexer_model::table::Backend;

use super::budget::Budget;
use super::reader::Purpose;
use super::reply::{Refusal, Reply, Unsent};
use super::tables::ServedTable;
use super::{Api, MAX_SEARCHES};
use crate::DbConnection;
use crate::db::Failure;
use crate::db::checkpoints::Pruned;
use crate::db::deferred_indexes;
use crate::query::{QueryError, Relation, RelationKind};

/// A table is replaced so seldom that a second try is always enough.
pub(super) const MAX_TRIES: usize = 3;
/// Clients choose their queries, so the log gets only so many lines about them.
const MAX_ADVICE_LINES: usize = 100;

/// A page or an aggregate.
pub(super) trait Request: Send + 'static {
    fn purpose(&self) -> Purpose;

    /// What to log if no index serves it.
    fn advice(&self, backend: Backend) -> Option<String>;

    fn answer(self, connection: &mut DbConnection<'_>, budget: &Budget) -> Answer;
}

/// The outer error is the database's, and the inner one the client's.
pub(super) type Answer = Result<Result<Unsent, Refusal>, Failure>;

impl Api {
    /// Answers the request that `parse` makes for the columns which `table` has.
    pub(super) async fn answer<R: Request>(
        self: &Arc<Self>,
        table: &Arc<ServedTable>,
        parse: impl Fn(&Arc<Relation>) -> Result<R, QueryError>,
    ) -> Reply {
        for _ in 0..MAX_TRIES {
            let (relation, request) = self.parse_for(table, &parse).await?;
            let (api, table, purpose) = (Arc::clone(self), Arc::clone(table), request.purpose());
            let answer_if_unchanged = move |connection: &mut DbConnection<'_>| {
                if !Arc::ptr_eq(&table.refresh(connection)?, &relation) {
                    return Ok(None);
                }
                api.index_advice.log(request.advice(connection.backend()));
                request.answer(connection, &api.page_budget).map(Some)
            };
            if let Some(answer) = self.read(purpose, answer_if_unchanged).await? {
                return Ok(answer?.into_response());
            }
        }
        Err(Refusal::keeps_being_replaced())
    }

    /// Returns the columns of `table` as they were last seen, and what `parse` makes of those.
    pub(super) async fn parse_for<T>(
        &self,
        table: &Arc<ServedTable>,
        parse: impl Fn(&Arc<Relation>) -> Result<T, QueryError>,
    ) -> Result<(Arc<Relation>, T), Refusal> {
        if let Some(relation) = table.relation() {
            match parse(&relation) {
                Ok(parsed) => return Ok((relation, parsed)),
                // The query may be for the columns that a swap has brought since.
                Err(_) if table.is_of_other_version(&relation) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let relation = self.refresh(table).await?;
        let parsed = parse(&relation)?;
        Ok((relation, parsed))
    }

    pub(super) async fn refresh(&self, table: &Arc<ServedTable>) -> Result<Arc<Relation>, Refusal> {
        let table = Arc::clone(table);
        self.reader.read(Purpose::Lookup, move |connection| table.refresh(connection)).await
    }

    pub(super) async fn read_unread_tables(&self) -> Result<(), Refusal> {
        for table in self.tables.unread() {
            self.refresh(&table).await?;
        }
        Ok(())
    }

    /// Runs `work` on one of the API's connections, unless too many searches wait for those.
    pub(super) async fn read<T: Send + 'static>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Refusal> {
        let permit = purpose.is_search().then(|| self.searches.try_acquire()).transpose();
        let _permit =
            permit.map_err(|_| Refusal::too_many(MAX_SEARCHES, "queries without an index"))?;
        self.reader.read(purpose, work).await
    }
}

/// The members of a reply that say what `relations` lack: the rows that `--keep` has deleted, and the indexes that
/// a backfill has deferred.
///
/// Read them after the rows, so that they cover any that were deleted meanwhile.
pub(super) fn table_notes<'a>(
    connection: &mut DbConnection<'_>,
    relations: impl IntoIterator<Item = &'a Arc<Relation>>,
) -> Result<Vec<(&'static str, Value)>, Failure> {
    let mut pruned_through = None;
    let mut pending_indexes = BTreeSet::new();
    for relation in relations.into_iter().filter(|it| it.kind == RelationKind::Event) {
        pruned_through =
            pruned_through.max(Pruned::find(connection, &relation.name)?.map(|it| it.through));
        if relation.table.as_ref().is_some_and(|table| !table.indexes.is_empty()) {
            pending_indexes.extend(deferred_indexes::of_table(connection, &relation.name)?);
        }
    }
    let mut notes =
        Vec::from_iter(pruned_through.map(|height| ("pruned_through", height.to_i64().into())));
    if !pending_indexes.is_empty() {
        notes.push(("pending_indexes", Value::from_iter(pending_indexes)));
    }
    Ok(notes)
}

/// The lines about missing indexes that have been logged.
#[derive(Default)]
pub(super) struct IndexAdvice(Mutex<HashSet<String>>);

impl IndexAdvice {
    pub fn log(&self, advice: Option<String>) {
        let Some(advice) = advice else { return };
        let mut logged = self.0.lock();
        if logged.len() < MAX_ADVICE_LINES && logged.insert(advice.clone()) {
            tracing::warn!("{advice}");
        }
    }
}
