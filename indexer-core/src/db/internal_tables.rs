//! The library's own tables, which have versions of their own beside the user's migrations.

use diesel::dsl::sql;
use diesel::sql_types::BigInt;
use diesel::{QueryResult, RunQueryDsl};
use supra_indexer_model::bookkeeping;
use supra_indexer_model::table::Backend;

use super::catalog::{InternalRoute, RouteRows};
use super::live_schema::has_table;
use super::{DbConnection, Failure, with_connection};
use crate::Error;

/// Some tables that are upgraded together.
pub(crate) struct InternalTables {
    /// The table that lists the versions that they have had.
    pub versions: &'static str,
    /// A table whose mere presence means version 1.
    pub marker_table: Option<&'static str>,
    /// Step `n` takes them from version `n` to the next. Steps are only ever added.
    pub steps: &'static [fn(Backend) -> String],
    /// The newest version that this release can use. One past the steps is set only once it is needed.
    pub newest_version: usize,
    /// Those of them that clients may read.
    pub routes: fn() -> Vec<InternalRoute>,
}

pub(super) const COMMON: InternalTables = InternalTables {
    versions: "__supra_indexer_versions",
    // A project's first migration makes the first version, and the Diesel CLI may have run it.
    marker_table: Some("block_heights"),
    steps: &[|_| bookkeeping::CREATE_TABLES.to_owned()],
    newest_version: PRUNED_VERSION,
    routes: common_routes,
};

/// It changes no table. It keeps out the first release, which would take a pruned table for a whole one.
const PRUNED_VERSION: usize = 2;

pub(super) fn require_reader_of_pruned_tables(
    connection: &mut DbConnection<'_>,
) -> QueryResult<()> {
    connection.execute(&COMMON.record_version(PRUNED_VERSION))
}

fn common_routes() -> Vec<InternalRoute> {
    vec![InternalRoute {
        table: bookkeeping::ingestion_errors().into(),
        path: "/errors",
        operation_id: "list_errors",
        summary: "Events that have no row as they were sent, newest first",
        rows: RouteRows::All { is_newest_first: true },
    }]
}

/// The sets of tables that one chain, or several, have beside the common ones.
pub(crate) type TableSets = &'static [&'static InternalTables];

/// The common tables, and then `of_chain`.
pub(crate) fn with_common(of_chain: TableSets) -> impl Iterator<Item = &'static InternalTables> {
    [&COMMON].into_iter().chain(of_chain.iter().copied())
}

/// Whether an indexer has ever used this database. A newer format of any set is an error.
pub(crate) fn is_in_use(
    connection: &mut DbConnection<'_>,
    of_all_chains: TableSets,
) -> Result<bool, Failure> {
    for tables in of_all_chains {
        tables.version(connection)?;
    }
    Ok(COMMON.version(connection)? > 0)
}

impl InternalTables {
    pub(super) fn version(&self, connection: &mut DbConnection<'_>) -> Result<usize, Failure> {
        if !has_table(connection, self.versions)? {
            return Ok(self
                .marker_table
                .map_or(Ok(false), |table| has_table(connection, table))?
                .into());
        }
        let newest =
            sql::<BigInt>(&format!("(SELECT coalesce(max(version), 0) FROM {})", self.versions));
        let newest: i64 =
            with_connection!(connection, |db| diesel::select(newest).get_result(db)?);
        let (newest, ours) = (usize::try_from(newest).unwrap_or(0), self.newest_version);
        if newest > ours {
            let problem = format!(
                "a newer supra-indexer wrote this database: its format is {newest}, and ours is {ours}"
            );
            return Err(Error::superseded(
                problem,
                "run `cargo update supra-indexer` and build again",
            )
            .into());
        }
        Ok(newest)
    }

    pub(super) fn is_current(&self, connection: &mut DbConnection<'_>) -> Result<bool, Failure> {
        Ok(self.version(connection)? >= self.steps.len())
    }

    pub(super) fn upgrade(&self, connection: &mut DbConnection<'_>) -> Result<(), Failure> {
        for (from, step) in self.steps.iter().enumerate().skip(self.version(connection)?) {
            connection.execute(&(step(connection.backend()) + &self.record_version(from + 1)))?;
        }
        Ok(())
    }

    fn record_version(&self, version: usize) -> String {
        let versions = self.versions;
        format!(
            "CREATE TABLE IF NOT EXISTS {versions} (version bigint NOT NULL PRIMARY KEY);
             INSERT INTO {versions} VALUES ({version}) ON CONFLICT DO NOTHING;"
        )
    }
}
