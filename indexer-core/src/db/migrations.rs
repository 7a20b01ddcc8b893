//! The user's migrations.

use std::fmt;

use diesel::backend::Backend as DieselBackend;
use diesel::connection::BoxableConnection;
use diesel::migration::{self, MigrationMetadata, MigrationName, MigrationVersion};
use diesel::prelude::*;
use diesel_migrations::MigrationHarness;
use supra_indexer_model::migration::changed_entities;
use supra_indexer_model::names::{printable, quoted, stable_hash};
use supra_indexer_model::table::Backend;

use super::internal_tables::{COMMON, InternalTables};
use super::live_schema::has_table;
use super::{DbConnection, Failure, deferred_indexes, entity_tables, with_connection};
use crate::error::StoreErrorKind;
use crate::{Chain, Error, StoreError};

diesel::table! {
    __diesel_schema_migrations (version) { version -> Text }
}

const CORRECT_IT: &str =
    "nothing was changed; correct the file or the database, and run this again";
const AFTER_REDO: &str = "nothing was changed; the database has a migration that this program lacks, and \
    if `migrate redo` has replaced that one, make the database anew";

/// A project's migrations, which [`migrations!`](crate::migrations) embeds in the program.
#[derive(Clone, Copy, Debug, Default)]
pub struct Migrations {
    pub(crate) postgres: &'static [Migration],
    pub(crate) sqlite: &'static [Migration],
    pub(crate) tables: &'static [LockedTable],
}

/// A table that `indexer.lock` lists.
#[derive(Debug)]
#[doc(hidden)]
pub struct LockedTable {
    pub name: &'static str,
    pub rust_struct: &'static str,
    /// Absent for an entity.
    pub chain: Option<Chain>,
}

/// One migration, in the order of its version.
#[derive(Debug)]
#[doc(hidden)]
pub struct Migration {
    pub name: &'static str,
    pub version: &'static str,
    pub up: &'static str,
    pub down: Option<&'static str>,
}

impl Migrations {
    /// Brings the database up to date, and returns the names of the migrations that it ran.
    pub(crate) fn apply(
        self,
        connection: &mut DbConnection<'_>,
        schema: Option<&str>,
        table_sets: &[&InternalTables],
    ) -> Result<Vec<&'static str>, Failure> {
        let migrations = self.of(connection)?;
        lock_migrations(connection)?;
        if let Some(schema) = schema {
            create_schema(connection, schema)?;
        }
        table_sets.iter().try_for_each(|tables| tables.upgrade(connection))?;
        let pending = pending(connection, migrations)?;
        if !pending.is_empty() {
            pause_writers(connection)?;
            deferred_indexes::build_all(connection)?;
        }
        let help = if self.has_unknown_applied(connection)? { AFTER_REDO } else { CORRECT_IT };
        for migration in &pending {
            run(connection, migration, Direction::Up, help)?;
        }
        Ok(pending.iter().map(|migration| migration.name).collect())
    }

    /// Undoes the newest migration that the database has, and returns its name.
    pub(crate) fn revert(self, connection: &mut DbConnection<'_>) -> Result<&'static str, Failure> {
        let migrations = self.of(connection)?;
        lock_migrations(connection)?;
        COMMON.version(connection)?;
        let Some(newest) = applied(connection)?.into_iter().max() else {
            return Err(
                Error::schema("there is no migration to revert", "check `--database-url`").into()
            );
        };
        let migration = migrations.iter().find(|migration| migration.version == newest);
        let migration = migration.ok_or_else(|| {
            let problem =
                format!("this program lacks the newest migration, {}", printable(&newest));
            Error::schema(problem, "revert it with the build that applied it")
        })?;
        pause_writers(connection)?;
        deferred_indexes::build_all(connection)?;
        run(connection, migration, Direction::Down, CORRECT_IT)?;
        Ok(migration.name)
    }

    /// Fails if [`Self::apply`] would have work to do.
    pub(crate) fn require_applied(
        self,
        connection: &mut DbConnection<'_>,
        table_sets: &[&InternalTables],
    ) -> Result<(), Failure> {
        let migrations = self.of(connection)?;
        lock_migrations(connection)?;
        let mut missing: Vec<_> = pending(connection, migrations)?.iter().map(|m| m.name).collect();
        let mut internal_are_current = true;
        for tables in table_sets {
            internal_are_current &= tables.is_current(connection)?;
        }
        if !internal_are_current {
            missing.insert(0, "the indexer's own tables");
        }
        if missing.is_empty() {
            return Ok(());
        }
        let problem = format!("the database lacks migrations: {}", missing.join(", "));
        Err(Error::schema(problem, "run this program with the subcommand `migrate` first").into())
    }

    /// Whether the database has a migration that this program lacks, as a newer version would.
    pub(crate) fn has_unknown_applied(
        self,
        connection: &mut DbConnection<'_>,
    ) -> Result<bool, Failure> {
        let migrations = self.of(connection)?;
        Ok(applied(connection)?
            .iter()
            .any(|version| migrations.iter().all(|known| known.version != version)))
    }

    fn of(self, connection: &DbConnection<'_>) -> Result<&'static [Migration], Error> {
        let backend = connection.backend();
        match (backend, self.postgres, self.sqlite) {
            (Backend::Postgres, [], [_, ..]) | (Backend::Sqlite, [_, ..], []) => {
                Err(Error::schema(
                    format!("this program has no migrations for {backend}"),
                    format!(
                        "check `--database-url`, or add \"{backend}\" to `databases` in Cargo.toml \
                     and run `supra-indexer migrate generate add_{backend}`"
                    ),
                ))
            }
            (Backend::Postgres, migrations, _) | (Backend::Sqlite, _, migrations) => Ok(migrations),
        }
    }
}

/// Makes processes that start together do so one after the other. SQLite has one writer anyway.
pub(crate) fn lock_migrations(connection: &mut DbConnection<'_>) -> QueryResult<()> {
    if connection.backend() == Backend::Sqlite {
        return Ok(());
    }
    let key = stable_hash("supra-indexer migrations").cast_signed();
    connection.execute(&format!("SELECT pg_advisory_xact_lock({key})"))
}

/// Writers lock their checkpoint and then their table. A migration that did the reverse would deadlock.
fn pause_writers(connection: &mut DbConnection<'_>) -> QueryResult<()> {
    if connection.backend() == Backend::Sqlite || !has_table(connection, "block_heights")? {
        return Ok(());
    }
    connection.execute("LOCK TABLE block_heights IN EXCLUSIVE MODE")
}

/// `IF NOT EXISTS` would need the right to create schemas even where this one exists.
fn create_schema(connection: &mut DbConnection<'_>, schema: &str) -> QueryResult<()> {
    let is_missing = diesel::dsl::sql::<diesel::sql_types::Bool>("current_schema() IS NULL");
    if with_connection!(connection, |db| diesel::select(is_missing).get_result(db)?) {
        connection.execute(&format!("CREATE SCHEMA {}", quoted(schema)))?;
    }
    Ok(())
}

/// Diesel's own way to ask creates its table, which `--no-migrate` must not.
fn applied(connection: &mut DbConnection<'_>) -> QueryResult<Vec<String>> {
    use __diesel_schema_migrations::{table, version};

    if !has_table(connection, "__diesel_schema_migrations")? {
        return Ok(Vec::new());
    }
    with_connection!(connection, |db| table.select(version).load(db))
}

fn pending<'a>(
    connection: &mut DbConnection<'_>,
    all: &'a [Migration],
) -> QueryResult<Vec<&'a Migration>> {
    let applied = applied(connection)?;
    Ok(all.iter().filter(|migration| !applied.iter().any(|v| v == migration.version)).collect())
}

#[derive(Clone, Copy)]
enum Direction {
    Up,
    Down,
}

fn run(
    connection: &mut DbConnection<'_>,
    migration: &Migration,
    direction: Direction,
    help: &str,
) -> Result<(), Failure> {
    let outcome: migration::Result<MigrationVersion<'_>> = with_connection!(connection, |db| {
        migration::MigrationConnection::setup(db)?;
        match direction {
            Direction::Up => db.run_migration(migration),
            Direction::Down => db.revert_migration(migration),
        }
    });
    let (file, sql) = match direction {
        Direction::Up => ("up.sql", migration.up),
        Direction::Down => ("down.sql", migration.down.unwrap_or_default()),
    };
    let outcome = match outcome {
        Ok(_) => update_entities(connection, sql),
        Err(error) => {
            let kind = error.downcast_ref().map_or(StoreErrorKind::Other, StoreErrorKind::of);
            Err(StoreError::of_kind(kind, error))
        }
    };
    outcome.map_err(|error| {
        if error.kind() == StoreErrorKind::Lock {
            return error.into();
        }
        let (backend, name, reason) = (connection.backend(), migration.name, error.to_string());
        let problem = format!("migrations/{backend}/{name}/{file} failed: {}", printable(&reason));
        Error::schema(problem, help).into()
    })
}

/// Carries out the comments of `sql`, so that later migrations find a new database as they expect it.
fn update_entities(connection: &mut DbConnection<'_>, sql: &str) -> Result<(), StoreError> {
    let tables = changed_entities(sql).map_err(StoreError::new)?;
    tables.iter().try_for_each(|table| entity_tables::update(connection, table))
}

impl<DB: DieselBackend> migration::Migration<DB> for Migration {
    fn run(&self, db: &mut dyn BoxableConnection<DB>) -> migration::Result<()> {
        run_script(db, self.up)
    }

    fn revert(&self, db: &mut dyn BoxableConnection<DB>) -> migration::Result<()> {
        run_script(db, self.down.ok_or("there is no such file")?)
    }

    fn metadata(&self) -> &dyn MigrationMetadata {
        self
    }

    fn name(&self) -> &dyn MigrationName {
        self
    }
}

fn run_script<DB: DieselBackend>(
    db: &mut dyn BoxableConnection<DB>,
    sql: &str,
) -> migration::Result<()> {
    // Diesel fails on a script that holds only comments.
    Ok(db.batch_execute(&format!("{}\n;SELECT 1", sql.trim_start_matches('\u{feff}')))?)
}

impl MigrationMetadata for Migration {}

impl MigrationName for Migration {
    fn version(&self) -> MigrationVersion<'_> {
        self.version.into()
    }
}

impl fmt::Display for Migration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
