//! The subcommands of an indexer's binary.
//!
//! Each works in transactions that leave the database sound, and takes the same locks as a running
//! indexer. So each can run beside one, and can be killed at any point.

mod catch_up;
mod drop;
mod migrate;
mod patch;
mod refetch;
mod repair;
mod replay;
mod resend;
mod status;

use crate::collector_spec::PROGRAM_PREFIX;
use crate::config::{Command, Settings};
use crate::db::checkpoints::Checkpoint;
use crate::db::schema::log_applied;
use crate::db::{Access, Database, Location, internal_tables};
use crate::registry::Registry;
use crate::{DbConnection, Error, chains};

pub(crate) async fn run(
    command: Command,
    registry: Registry,
    settings: Settings,
    location: Location,
) -> Result<(), Error> {
    match command {
        Command::Migrate { revert } => migrate::run(registry, &settings, location, revert).await,
        Command::Status { json } => status::run(&open_used(location, &settings).await?, json).await,
        Command::Replay { tables } => {
            replay::run(&Context::open(registry, settings, location).await?, &tables).await
        }
        Command::Rebuild { projections } => {
            catch_up::rebuild(&Context::open(registry, settings, location).await?, &projections)
                .await
        }
        Command::Drop { names } => {
            drop::run(&Context::open(registry, settings, location).await?, names).await
        }
        Command::Refetch(request) => {
            refetch::run(Context::open(registry, settings, location).await?, request).await
        }
    }
}

/// What a subcommand that repairs the database works with.
struct Context {
    registry: Registry,
    settings: Settings,
    database: Database,
}

impl Context {
    /// The programs that the database tracks need not be named again with `--program`.
    async fn open(
        registry: Registry,
        settings: Settings,
        location: Location,
    ) -> Result<Self, Error> {
        let database = open_used(location, &settings).await?;
        let stored =
            database.read(|db| Checkpoint::all_if_any(db, chains::all_internal_tables())).await?;
        let tracked = stored.iter().filter_map(|stored| stored.name.strip_prefix(PROGRAM_PREFIX));
        let programs: Vec<_> =
            tracked.map(str::to_owned).chain(settings.solana.programs.clone()).collect();
        Ok(Self { registry: registry.complete(&programs)?, settings, database })
    }

    /// Migrates and checks the tables as a start does, and returns the checkpoints.
    async fn prepare(&self) -> Result<Vec<Checkpoint>, Error> {
        let schema = self.registry.schema(&self.settings.database);
        let prepare = move |connection: &mut DbConnection<'_>| {
            let applied = schema.migrate(connection)?;
            Error::all(schema.mismatch(connection)?)?;
            Checkpoint::forget_vanished_tables(connection)?;
            Ok((applied, Checkpoint::all(connection)?))
        };
        let (applied, checkpoints) =
            self.database.when_unlocked(Access::Write, |_| (), prepare).await?;
        log_applied(&applied);
        Ok(checkpoints)
    }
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
    let database = Database::open(location, settings.database.schema.clone()).await?;
    let is_in_use =
        database.read(|db| internal_tables::is_in_use(db, chains::all_internal_tables())).await?;
    if is_in_use { Ok(database) } else { Err(unused(database.name())) }
}

fn checkpoint_of<'a>(checkpoints: &'a [Checkpoint], table: &str) -> Result<&'a Checkpoint, Error> {
    checkpoints.iter().find(|stored| stored.name == table).ok_or_else(|| {
        Error::schema(
            format!("`{table}` has not been indexed yet"),
            "run the program without a subcommand first",
        )
    })
}

/// Prints a command's result. A reader that has gone, such as `head`, is no failure.
pub(crate) fn print(text: impl std::fmt::Display) {
    use std::io::Write;

    let _ = writeln!(std::io::stdout(), "{text}");
}
