//! `migrate`: applies the pending migrations, or undoes the newest.

use crate::config::Settings;
use crate::db::schema::log_applied;
use crate::db::{Access, Database, Location};
use crate::registry::Registry;
use crate::{Chain, DbConnection, Error, Migrations, chains};

pub(super) async fn run(
    registry: Registry,
    settings: &Settings,
    location: Location,
    reverts: bool,
) -> Result<(), Error> {
    let migrations = registry.migrations;
    let table_sets = registry.internal_tables(chain_of(registry.clone(), settings)?);
    let schema = settings.database.schema.clone();
    let database = Database::open(location, schema.clone()).await?;
    if reverts {
        let revert = move |db: &mut DbConnection<'_>| migrations.revert(db);
        let name = database.when_unlocked(Access::Write, |_| (), revert).await?;
        tracing::info!("reverted the migration {name}");
    } else {
        let apply =
            move |db: &mut DbConnection<'_>| migrations.apply(db, schema.as_deref(), &table_sets);
        log_applied(&database.when_unlocked(Access::Write, |_| (), apply).await?);
        tracing::info!("{} is up to date", database.name());
    }
    Ok(())
}

/// The chain whose internal tables are made. A program with nothing to index may still have migrations.
fn chain_of(registry: Registry, settings: &Settings) -> Result<Chain, Error> {
    let Migrations { postgres, sqlite, tables } = registry.migrations;
    let programs = &settings.solana.programs;
    let has_migrations = !postgres.is_empty() || !sqlite.is_empty();
    let has_work =
        !registry.collectors.is_empty() || !registry.writers().is_empty() || !programs.is_empty();
    if has_work || !has_migrations {
        return Ok(registry.complete(programs)?.chain());
    }
    if let Some(chain) = tables.iter().find_map(|table| table.chain) {
        return Ok(chain);
    }
    if chains::can_track_programs() {
        tracing::warn!(
            "no chain is known, so Solana's own tables are left out; `--program` adds them"
        );
    }
    Ok(registry.chain())
}
