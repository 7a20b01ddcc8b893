//! The subcommands of an indexer's binary.
//!
//! Each works in transactions that leave the database sound, and takes the same locks as a running
//! indexer. So each can run beside one, and can be killed at any point.

mod patch;
mod refetch;
mod replay;

use std::sync::Arc;

use crate::collector_spec::PROGRAM_PREFIX;
use crate::config::{Command, Settings};
use crate::db::checkpoints::Checkpoint;
use crate::db::schema::{Schema, log_applied};
use crate::db::{Access, Database, Location, internal_tables};
use crate::engine::supervise;
use crate::progress::{RunProgress, terminal, watchdog};
use crate::projection::{self, Registered, Wakers};
use crate::registry::Registry;
use crate::replica::Lease;
use crate::status::Status;
use crate::{Chain, DbConnection, Error, Migrations, chains};

pub(crate) async fn run(
    command: Command,
    registry: Registry,
    settings: Settings,
    location: Location,
) -> Result<(), Error> {
    match command {
        Command::Migrate { revert } => {
            let migrations = registry.migrations;
            let chain = chain_to_migrate(registry, &settings)?;
            let database = Database::open(location, settings.schema.clone()).await?;
            migrate(&database, migrations, settings.schema, chain, revert).await
        }
        Command::Status { json } => status(&open_used(location, &settings).await?, json).await,
        Command::Replay { tables } => {
            let (registry, database) = open_for_repair(registry, &settings, location).await?;
            replay::run(&registry, settings, &database, &tables).await
        }
        Command::Rebuild { projections } => {
            let (registry, database) = open_for_repair(registry, &settings, location).await?;
            rebuild(&registry, &settings, &database, &projections).await
        }
        Command::Refetch(request) => {
            let (registry, database) = open_for_repair(registry, &settings, location).await?;
            refetch::run(&registry, settings, &database, request).await
        }
    }
}

/// The chain whose own tables `migrate` makes. A program with nothing to index may still have migrations.
fn chain_to_migrate(registry: Registry, settings: &Settings) -> Result<Chain, Error> {
    let Migrations { postgres, sqlite, tables } = registry.migrations;
    let has_migrations = !postgres.is_empty() || !sqlite.is_empty();
    let has_work = !registry.collectors.is_empty()
        || !registry.projections.is_empty()
        || !settings.programs.is_empty();
    if has_work || !has_migrations {
        return Ok(registry.complete(&settings.programs)?.chain());
    }
    if let Some(table) = tables.first() {
        return Ok(table.chain);
    }
    if cfg!(feature = "solana") {
        tracing::warn!(
            "no chain is known, so Solana's own tables are left out; `--program` adds them"
        );
    }
    Ok(Chain::Supra)
}

/// The programs that the database tracks need not be named again.
async fn open_for_repair(
    registry: Registry,
    settings: &Settings,
    location: Location,
) -> Result<(Registry, Database), Error> {
    let database = open_used(location, settings).await?;
    let stored =
        database.read(|db| Checkpoint::all_if_any(db, chains::all_internal_tables())).await?;
    let tracked = stored.iter().filter_map(|stored| stored.name.strip_prefix(PROGRAM_PREFIX));
    let tracked: Vec<_> = tracked.map(str::to_owned).chain(settings.programs.clone()).collect();
    Ok((registry.complete(&tracked)?, database))
}

/// Opens a database that an indexer has used. Any other is a wrong URL, and is left as it is.
async fn open_used(location: Location, settings: &Settings) -> Result<Database, Error> {
    let unused = |name: &str| {
        let help =
            "check `--database-url` and `--schema`, or run the program without a subcommand first";
        Error::schema(format!("nothing has been indexed into {name}"), help)
    };
    if location.is_missing() {
        return Err(unused("that SQLite file, which does not exist"));
    }
    let database = Database::open(location, settings.schema.clone()).await?;
    match database.read(|db| internal_tables::is_in_use(db, chains::all_internal_tables())).await? {
        true => Ok(database),
        false => Err(unused(database.name())),
    }
}

/// Migrates and checks the tables as a start does, and returns the checkpoints.
async fn prepare(database: &Database, schema: Schema) -> Result<Vec<Checkpoint>, Error> {
    let prepared = database.when_unlocked(
        Access::Write,
        |_| (),
        move |connection| {
            let applied = schema.migrate(connection)?;
            Error::all(schema.mismatch(connection)?)?;
            Ok((applied, Checkpoint::all(connection)?))
        },
    );
    let (applied, checkpoints) = prepared.await?;
    log_applied(&applied);
    Ok(checkpoints)
}

fn checkpoint_of<'a>(checkpoints: &'a [Checkpoint], table: &str) -> Result<&'a Checkpoint, Error> {
    checkpoints.iter().find(|stored| stored.name == table).ok_or_else(|| {
        Error::schema(
            format!("`{table}` has not been indexed yet"),
            "run the program without a subcommand first",
        )
    })
}

async fn status(database: &Database, as_json: bool) -> Result<(), Error> {
    let status = database.read(Status::read).await?;
    match as_json {
        true => print(format_args!("{:#}", serde_json::json!(status))),
        false => print(status.table()),
    }
    Ok(())
}

async fn migrate(
    database: &Database,
    migrations: Migrations,
    schema: Option<String>,
    chain: Chain,
    revert: bool,
) -> Result<(), Error> {
    if revert {
        let revert = move |connection: &mut DbConnection<'_>| migrations.revert(connection);
        let name = database.when_unlocked(Access::Write, |_| (), revert).await?;
        tracing::info!("reverted the migration {name}");
        return Ok(());
    }
    let apply = move |connection: &mut DbConnection<'_>| {
        migrations.apply(connection, schema.as_deref(), chains::internal_tables(chain))
    };
    log_applied(&database.when_unlocked(Access::Write, |_| (), apply).await?);
    tracing::info!("{} is up to date", database.name());
    Ok(())
}

async fn rebuild(
    registry: &Registry,
    settings: &Settings,
    database: &Database,
    names: &[String],
) -> Result<(), Error> {
    let projections = registry.select_projections(names)?;
    let checkpoints = prepare(database, registry.schema(settings)).await?;
    let mut chain_id = String::new();
    for table in projections.iter().flat_map(|projection| &projection.tables) {
        chain_id.clone_from(&checkpoint_of(&checkpoints, &table.name)?.chain_id);
    }
    for projection in &projections {
        let (own, chain_id) = (Arc::clone(projection), chain_id.clone());
        database.write_with_retry(projection.name, move |db| own.restart(db, &chain_id)).await?;
    }
    catch_up(settings, database, &projections, &checkpoints).await
}

/// Brings the projections that read any of `tables` up to date, in case no indexer is running.
async fn catch_up_readers(
    registry: &Registry,
    settings: &Settings,
    database: &Database,
    tables: &[&str],
) -> Result<(), Error> {
    let checkpoints = database.read(|connection| Ok(Checkpoint::all(connection)?)).await?;
    let readers = registry.projections.iter().filter(|projection| {
        projection.tables.iter().any(|table| tables.contains(&table.name.as_str()))
            && checkpoints.iter().any(|stored| projection.owns(stored))
    });
    catch_up(settings, database, &Vec::from_iter(readers.cloned()), &checkpoints).await
}

async fn catch_up(
    settings: &Settings,
    database: &Database,
    projections: &[Arc<Registered>],
    checkpoints: &[Checkpoint],
) -> Result<(), Error> {
    let run_progress = Arc::new(RunProgress::default());
    let collectors = checkpoints.iter().filter(|stored| stored.is_collector());
    run_progress.end_at(collectors.map(|stored| stored.block_height).max().unwrap_or(0));
    let unleased = projections.iter().map(|projection| (Arc::clone(projection), Lease::unshared()));
    let mut projectors = projection::start(
        unleased,
        database,
        &run_progress,
        Wakers::none(),
        settings.skips_possible_losses,
    );
    let mut failures = Vec::new();
    tokio::select! {
        () = supervise(&mut projectors, &mut failures) => {}
        () = terminal::show(Arc::clone(&run_progress)) => {}
        () = watchdog::watch(Arc::clone(&run_progress), database.impatient()) => {}
    }
    run_progress.report_totals();
    Error::all(failures)
}

/// Prints a command's result. A reader that has gone, such as `head`, is no failure.
fn print(text: impl std::fmt::Display) {
    use std::io::Write;
    let _ = writeln!(std::io::stdout(), "{text}");
}
