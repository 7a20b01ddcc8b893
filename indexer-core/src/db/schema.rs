//! The tables that a program expects, against those that the database has.

use std::sync::Arc;
use std::time::Duration;

use supra_indexer_model::table::Table;

use super::internal_tables::{InternalTables, TableSets};
use super::live_table::{self, LiveTable};
use super::{Database, DbConnection, Failure, internal_tables, live_schema};
use crate::{Error, Migrations};

const WATCH_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct Schema {
    /// The Postgres schema, if it is not the default.
    pub name: Option<String>,
    pub migrations: Migrations,
    /// Whether pending migrations are applied, or are an error.
    pub migrates: bool,
    /// The library's tables that this program needs.
    pub internal_tables: Vec<&'static InternalTables>,
    /// The library's tables of every chain that is built, none of which may be of a newer format.
    pub tables_of_all_chains: TableSets,
    /// The collected tables. That of an entity may differ from its struct until it is rebuilt.
    pub tables: Vec<Arc<Table>>,
    /// The user's own tables and views that the API serves.
    pub served_tables: Vec<String>,
}

impl Schema {
    /// Returns the names of the migrations that it ran.
    pub fn migrate(&self, connection: &mut DbConnection<'_>) -> Result<Vec<&'static str>, Failure> {
        if self.migrates {
            return self.migrations.apply(connection, self.name.as_deref(), &self.internal_tables);
        }
        self.migrations.require_applied(connection, &self.internal_tables).map(|()| Vec::new())
    }

    /// Returns once a newer version has migrated the database to where this one cannot follow.
    pub async fn wait_until_superseded(&self, database: &Database) -> Error {
        loop {
            tokio::time::sleep(WATCH_INTERVAL).await;
            let schema = self.clone();
            let check = move |connection: &mut DbConnection<'_>| {
                internal_tables::is_in_use(connection, schema.tables_of_all_chains)?;
                if schema.migrations.has_unknown_applied(connection)? {
                    Error::all(schema.mismatch(connection)?)?;
                }
                Ok(())
            };
            if let Err(Failure::Fatal(error)) =
                database.with_brief_lock_wait().try_read(check).await
            {
                return error.within("this version stands down");
            }
        }
    }

    /// An error for each of the served tables that the database lacks.
    pub fn missing_served_tables(
        &self,
        connection: &mut DbConnection<'_>,
    ) -> Result<Vec<Error>, Failure> {
        let mut errors = Vec::new();
        for name in &self.served_tables {
            if LiveTable::read(connection, name)?.is_none() {
                errors.push(live_table::missing(name));
            }
        }
        Ok(errors)
    }

    /// How its tables differ from the structs, if they do.
    pub fn mismatch(&self, connection: &mut DbConnection<'_>) -> Result<Option<Error>, Failure> {
        self.mismatch_of(connection, &self.tables)
    }

    pub fn mismatch_of(
        &self,
        connection: &mut DbConnection<'_>,
        tables: &[Arc<Table>],
    ) -> Result<Option<Error>, Failure> {
        let mut differences = Vec::new();
        for table in tables {
            differences.extend(live_schema::differences(connection, table)?);
        }
        let help = if self.migrations.postgres.is_empty() && self.migrations.sqlite.is_empty() {
            "add `.migrations(migrations!())` to the `Indexer`"
        } else {
            "if a newer version of this program migrated the database, run that one; \
             if a table was changed by hand, change it back"
        };
        let problem =
            format!("the database does not match the structs:\n  - {}", differences.join("\n  - "));
        Ok((!differences.is_empty()).then(|| Error::schema(problem, help)))
    }
}

pub(crate) fn log_applied(migrations: &[&str]) {
    migrations.iter().for_each(|name| tracing::info!("applied the migration {name}"));
}
