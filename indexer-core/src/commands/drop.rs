//! `drop`: forgets a projection or sink that the program no longer has, or a rebuild that was given up.

use std::collections::BTreeSet;

use supra_indexer_model::names::{excerpt, printable, suggest};

use super::{Context, print};
use crate::db::checkpoints::Checkpoint;
use crate::db::entity_tables::shadow;
use crate::db::{Access, Failure, set_aside};
use crate::height::Height;
use crate::registry::meant_by;
use crate::{DbConnection, Error, replica};

pub(super) async fn run(context: &Context, names: Vec<String>) -> Result<(), Error> {
    let is_in_program =
        |name: &&String| context.registry.select_consumers(std::slice::from_ref(name)).is_ok();
    if let Some(name) = names.iter().find(is_in_program) {
        return Err(Error::usage(
            format!("this program still has `{}`", excerpt(name)),
            "remove it from the program first; or to start it afresh, run `rebuild`",
        ));
    }
    let running = replica::jobs_of_others(&context.database).await?;
    let drop_all = move |connection: &mut DbConnection<'_>| {
        let mut dropped = Vec::new();
        for name in &names {
            for checkpoint in checkpoints_of(connection, name)? {
                dropped.push(drop_one(connection, &checkpoint, &running)?);
            }
        }
        shadow::drop_unused(connection)?;
        Ok(dropped)
    };
    for name in context.database.when_unlocked(Access::Write, |_| (), drop_all).await? {
        print(format_args!("{}: dropped; no live table was changed", printable(&name)));
    }
    Ok(())
}

/// The checkpoints of all tables of the sink `name`, or else that name itself.
fn checkpoints_of(connection: &mut DbConnection<'_>, name: &str) -> Result<Vec<String>, Failure> {
    let consumers =
        Checkpoint::all(connection)?.into_iter().filter(|stored| stored.owner.is_consumer());
    let all = Vec::from_iter(consumers.map(|stored| stored.name));
    let meant = Vec::from_iter(meant_by(name, &all).into_iter().map(str::to_owned));
    Ok(if meant.is_empty() { vec![name.trim().to_owned()] } else { meant })
}

/// Deletes the checkpoint of the consumer `name` and that of its rebuild, and returns the name as it was stored.
fn drop_one(
    connection: &mut DbConnection<'_>,
    name: &str,
    running: &BTreeSet<String>,
) -> Result<String, Failure> {
    let is_consumer = |stored: &Checkpoint| stored.owner.is_consumer();
    let named = Checkpoint::lock_all(connection, |stored| {
        is_consumer(stored)
            && [stored.live_name(), &stored.name].iter().any(|own| own.eq_ignore_ascii_case(name))
    })?;
    let Some(first) = named.first() else {
        let mut consumers = Checkpoint::all(connection)?;
        consumers.retain(is_consumer);
        let problem = format!("the database has no projection or sink `{}`", excerpt(name));
        return Err(Error::usage(
            problem,
            printable(&suggest(name, consumers.iter().map(Checkpoint::live_name))),
        )
        .into());
    };
    for stored in &named {
        if running.contains(&stored.name) {
            let problem = format!("another replica still runs `{}`", excerpt(name));
            return Err(Error::setup(problem, "stop that one first").into());
        }
        stored.delete(connection)?;
        set_aside::delete_from(connection, &stored.name, Height::GENESIS)?;
    }
    Ok(first.name.clone())
}
