//! The state of the whole run. Unlike `/status`, it answers in time whatever the database does.

use axum::extract::State;
use axum::response::Response;
use serde_json::{Value, json};
use supra_indexer_model::period;
use tokio::time::timeout;

use super::summary::Summary;
use super::workers::{Role, Worker};
use crate::api::reply;
use crate::api::routes::Shared;
use crate::api::status::Overview;
use crate::config::Window;
use crate::progress::{
    Cause, HOLD_UP_THRESHOLD, NEAR_BLOCKS, ShownState, Snapshot, StreamState, Tone,
};
use crate::retention::Rule;

pub(super) async fn reply(State(api): Shared) -> Response {
    api.run_progress.note_watcher();
    let stored = timeout(HOLD_UP_THRESHOLD, Overview::if_readable(&api)).await.ok().flatten();
    let (status, live) = match stored {
        Some(Overview { status, live, .. }) => (Some(status), live),
        None => (None, api.run_progress.snapshot()),
    };
    let status = status.as_deref();
    let workers = api.program_workers.describe(status, &live);
    let most_blocks_behind = most_blocks_behind(&workers);
    let is_far_behind = most_blocks_behind.is_some_and(|blocks| blocks > NEAR_BLOCKS);
    let notices = status.iter().flat_map(|status| &status.notices);
    reply::json(&json!({
        "chain": api.chain.to_string(),
        "chain_id": status.map(|status| &status.chain_id),
        "newest_block": live.newest_block,
        "last_block": live.last_block,
        "stream": describe_stream(&live),
        "summary": summarise(&live, &workers, status.is_some(), is_far_behind).to_json(),
        "has_ended": live.ending.is_some(),
        "most_blocks_behind": most_blocks_behind,
        "workers": Value::from_iter(workers.iter().map(Worker::to_json)),
        "keep": Value::from_iter(api.retention_rules.iter().map(describe_rule)),
        "notices": Value::from_iter(notices.map(|notice| &*notice.message)),
    }))
}

/// Of the workers whose tables clients read. It is unknown if that of one of them is.
fn most_blocks_behind(workers: &[Worker<'_>]) -> Option<u64> {
    let fills_a_served_table = |worker: &&Worker<'_>| {
        worker.is_chosen && !matches!(worker.role, Role::Rebuild | Role::Sink)
    };
    let all = workers.iter().filter(fills_a_served_table).map(Worker::blocks_behind);
    all.collect::<Option<Vec<_>>>()?.into_iter().max()
}

fn summarise(
    live: &Snapshot,
    workers: &[Worker<'_>],
    is_database_readable: bool,
    is_far_behind: bool,
) -> Summary {
    if let Some(ending) = &live.ending {
        return Summary::of_ending(ending, live);
    }
    if live.is_starting {
        return Summary::of_start(live);
    }
    let states = workers.iter().filter(|it| it.is_chosen).map(|worker| worker.summary.state);
    let most_urgent = states.max().unwrap_or(ShownState::Unknown);
    match most_urgent {
        // The page lists the cause of each worker that is in trouble.
        state if state.is_trouble() => Summary::without_help(state),
        _ if !is_database_readable => Summary::new(ShownState::Blocked)
            .because("the checkpoints cannot be read: the database is away, slow or locked")
            .with_help(Cause::Database.help()),
        _ if !live.is_indexing => Summary::new(ShownState::Unknown).because(
            "this process only serves the database, so it knows neither the chain's newest block \
             nor whether an indexer runs",
        ),
        ShownState::Standby => {
            Summary::new(most_urgent).because("other replicas run all of the workers")
        }
        state if state.tone() == Tone::Busy => Summary::new(state),
        // What is behind is run by another replica.
        _ if is_far_behind => Summary::new(ShownState::Backfilling),
        _ => Summary::new(ShownState::UpToDate),
    }
}

/// Whether the nodes push new blocks, if this process follows the chain.
fn describe_stream(live: &Snapshot) -> Value {
    let (words, tone) = match live.stream {
        _ if !live.is_indexing || live.is_starting || live.ending.is_some() => return Value::Null,
        StreamState::Off => ("off", Tone::Plain),
        StreamState::Opening => ("no block yet", Tone::Plain),
        StreamState::Down(_) => ("down", Tone::Warning),
        StreamState::Silent => ("silent", Tone::Plain),
        StreamState::Flowing => ("flowing", Tone::Good),
    };
    json!({ "words": words, "tone": tone })
}

fn describe_rule(rule: &Rule) -> Value {
    let (period, window) = rule.period_and_window();
    let window = match window {
        Window::Blocks(blocks) => format!("{blocks} blocks"),
        Window::Time(time) => period::to_text(time.as_secs().try_into().unwrap_or(u32::MAX)),
    };
    json!({ "table": rule.table_name(), "period": period.map(period::to_text), "window": window })
}
