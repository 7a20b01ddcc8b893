//! The part of `replay` for sinks: another try for the rows that they have set aside.
//!
//! It only marks those rows. Whichever process runs the sink then sends them, which may be this one.

use supra_indexer_model::names::printable;

use super::{Context, catch_up, print};
use crate::db::checkpoints::Checkpoint;
use crate::db::{Failure, set_aside};
use crate::{DbConnection, Error};

/// What `replay` has asked of one table of a sink.
struct Request {
    name: String,
    rows: usize,
    was_disabled: bool,
}

/// Whether `name` is that of the checkpoint `sink`, of its sink, or of its table.
pub(super) fn is_name_of(name: &str, sink: &Checkpoint) -> bool {
    let Some((sink_name, table)) = sink.sink_and_table() else { return false };
    [&sink.name, sink_name, table].iter().any(|own| own.eq_ignore_ascii_case(name.trim()))
}

/// Replays the sinks that `names` names, or all. It returns whether any had something to replay.
pub(super) async fn run(context: &Context, names: &[String]) -> Result<bool, Error> {
    let names = names.to_vec();
    let ask = move |db: &mut DbConnection<'_>| ask_sinks(db, &names);
    let requests = context.database.transaction_with_retry("replay", ask).await?;
    let mut sinks = context.registry.sink_consumers();
    sinks.retain(|sink| requests.iter().any(|request| request.name == sink.cursor().name));
    let delivered = catch_up::deliver(context, sinks).await?;

    let mut failures = Vec::new();
    for Request { name, rows, was_disabled } in &requests {
        let shown = printable(name);
        if *was_disabled {
            print(format_args!("{shown}: enabled again"));
        }
        if *rows > 0 && delivered.contains(name) {
            failures.extend(report(context, name, *rows).await?);
        } else if *rows > 0 {
            print(format_args!(
                "{shown}: the indexer that runs it sends {rows} rows again; `status` shows any that are left"
            ));
        }
    }
    Error::all(failures).map(|()| !requests.is_empty())
}

fn ask_sinks(connection: &mut DbConnection<'_>, names: &[String]) -> Result<Vec<Request>, Failure> {
    let is_named = |stored: &Checkpoint| names.iter().any(|name| is_name_of(name, stored));
    let is_meant =
        |stored: &Checkpoint| stored.owner.is_sink() && (names.is_empty() || is_named(stored));
    let mut requests = Vec::new();
    for mut sink in Checkpoint::lock_all(connection, is_meant)? {
        // A receiver that has asked for no more gets none, unless its sink is named.
        let is_disabled = sink.disabled_problem().is_some();
        let table = sink.sink_and_table().map_or("", |(_, table)| table);
        let names_sink =
            |name: &String| is_name_of(name, &sink) && !name.trim().eq_ignore_ascii_case(table);
        if is_disabled && !names.iter().any(names_sink) {
            continue;
        }
        let rows = set_aside::make_due(connection, &sink.name)?;
        if rows > 0 || is_disabled {
            sink.change_sink_state(connection, |state| {
                state.has_rows_to_resend = rows > 0;
                state.disabled_by = None;
            })?;
            requests.push(Request { name: sink.name, rows, was_disabled: is_disabled });
        }
    }
    Ok(requests)
}

/// Says how many of the `rows` of the checkpoint `name` were taken. If some are left, it returns what to say of them.
async fn report(context: &Context, name: &str, rows: usize) -> Result<Option<Error>, Error> {
    let left = context.database.read(|db| Ok(set_aside::summaries(db)?)).await?.remove(name);
    let left_rows = left.as_ref().map_or(0, |left| left.rows.unsigned_abs());
    let taken = (rows as u64).saturating_sub(left_rows);
    print(format_args!("{name}: {taken} of {rows} rows that were set aside are now taken"));
    Ok(left.map(|set_aside::Summary { block_height, reason, .. }| {
        Error::handler(
            format!(
                "`{name}` still has {left_rows} set aside; the first is of block {block_height}: {}",
                printable(&reason)
            ),
            "remove the cause and replay again; or delete it from `__supra_indexer_set_aside`",
        )
    }))
}
