//! The tables that a program expects, against those that the database has.

use super::{DbConnection, Failure, TableSpec, catalog};
use crate::{Chain, Error, Migrations};

#[derive(Clone)]
pub(crate) struct Schema {
    /// The Postgres schema, if it is not the default.
    pub name: Option<String>,
    pub migrations: Migrations,
    /// Whether pending migrations are applied, or are an error.
    pub migrates: bool,
    pub chain: Chain,
    pub tables: Vec<&'static TableSpec>,
}

impl Schema {
    /// Returns the names of the migrations that it ran.
    pub fn migrate(&self, connection: &mut DbConnection<'_>) -> Result<Vec<&'static str>, Failure> {
        if self.migrates {
            return self.migrations.apply(connection, self.name.as_deref(), self.chain);
        }
        self.migrations.require_applied(connection, self.chain).map(|()| Vec::new())
    }

    /// How the tables differ from the structs, if they do.
    pub fn mismatch(&self, connection: &mut DbConnection<'_>) -> Result<Option<Error>, Failure> {
        let mut differences = Vec::new();
        for table in &self.tables {
            differences.extend(catalog::differences(connection, table)?);
        }
        let help = if self.migrations.postgres.is_empty() && self.migrations.sqlite.is_empty() {
            "add `.migrations(migrations!())` to the `Indexer`"
        } else {
            "if a newer version of this program migrated the database, run that one; \
             if a table was changed by hand, change it back"
        };
        let problem =
            format!("the database does not match the structs:\n  - {}", differences.join("\n  - "));
        Ok((!differences.is_empty()).then(|| Error::new(problem, help)))
    }
}

pub(crate) fn log_applied(migrations: &[&str]) {
    migrations.iter().for_each(|name| tracing::info!("applied the migration {name}"));
}
