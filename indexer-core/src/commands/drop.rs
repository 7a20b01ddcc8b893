//! `drop`: forgets a projection or sink that the program no longer has, or a rebuild that was given up.

use supra_indexer_model::names::{excerpt, printable, suggest};

use super::{Context, print};
use crate::db::checkpoints::Checkpoint;
use crate::db::entity_tables::shadow;
use crate::db::{Access, Failure};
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
    let drop_all = move |connection: &mut DbConnection<'_>| {
        let dropped = names
            .iter()
            .map(|name| drop_one(connection, name.trim()))
            .collect::<Result<Vec<_>, _>>()?;
        shadow::drop_unused(connection)?;
        Ok(dropped)
    };
    for name in context.database.when_unlocked(Access::Write, |_| (), drop_all).await? {
        print(format_args!("{}: dropped; no live table was changed", printable(&name)));
    }
    Ok(())
}

/// Deletes the checkpoint of the consumer `name` and that of its rebuild, and returns the name as it was stored.
fn drop_one(connection: &mut DbConnection<'_>, name: &str) -> Result<String, Failure> {
    let is_consumer = |stored: &Checkpoint| stored.owner.inputs().is_some();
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
        if replica::is_run_elsewhere(connection, stored)? {
            let problem = format!("another replica still runs `{}`", excerpt(name));
            return Err(Error::setup(problem, "stop that one first").into());
        }
        stored.delete(connection)?;
    }
    Ok(first.name.clone())
}
