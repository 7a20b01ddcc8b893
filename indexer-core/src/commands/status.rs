//! `status`: how far everything has come, as a table or as JSON.

use supra_indexer_model::names::printable;

use super::print;
use crate::Error;
use crate::db::Database;
use crate::db::checkpoints::HELP_FOR_ERRORS;
use crate::db::set_aside::Summary;
use crate::progress::ShownState;
use crate::status::{Entry, Kind, Status};

const HEADINGS: [&str; 6] = ["NAME", "STATE", "FIRST BLOCK", "AT BLOCK", "ERRORS", "SOURCE"];

pub(super) async fn run(database: &Database, as_json: bool) -> Result<(), Error> {
    let status = database.read(Status::read).await?;
    if as_json {
        print(format_args!("{:#}", serde_json::json!(status)));
    } else {
        let mut paragraphs = vec![table(&status)];
        paragraphs.extend(status.entries().filter_map(describe_problem));
        paragraphs.extend(status.projections.iter().filter_map(describe_set_aside));
        paragraphs.extend(status.collectors.iter().filter_map(describe_errors));
        paragraphs.extend(status.collectors.iter().filter_map(describe_possible_losses));
        paragraphs.extend(status.collectors.iter().filter_map(describe_pruning));
        paragraphs.extend(status.collectors.iter().filter_map(describe_pending_indexes));
        paragraphs.extend(
            status.notices.iter().map(|notice| format!("Notice: {}", printable(&notice.message))),
        );
        print(paragraphs.join("\n\n"));
    }
    Ok(())
}

fn table(status: &Status) -> String {
    let mut rows = vec![HEADINGS.map(String::from)];
    rows.extend(status.entries().map(cells));
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let [a, b, c, d, e] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let lines = rows.iter().map(|[name, state, first, height, errors, source]| {
        format!("{name:a$}  {state:b$}  {first:>c$}  {height:>d$}  {errors:>e$}  {source}")
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn cells(entry: &Entry) -> [String; 6] {
    let errors = match &entry.kind {
        Kind::Collector { unresolved_errors, .. } => unresolved_errors.to_string(),
        Kind::Consumer { set_aside: Some(set_aside), .. } => set_aside.rows.to_string(),
        Kind::Consumer { .. } => "-".to_owned(),
    };
    let source = match &entry.kind {
        Kind::Collector { event_type, .. } => event_type.clone().unwrap_or_default(),
        Kind::Consumer { version: None, inputs, .. } => format!("sink: {}", inputs.join(", ")),
        Kind::Consumer { is_lookup: true, inputs, .. } => format!("lookup: {}", inputs.join(", ")),
        Kind::Consumer { version: Some(version), inputs, .. } => {
            format!("projection, version {version}: {}", inputs.join(", "))
        }
    };
    let height = entry.block_height.map_or("-".to_owned(), |height| height.to_string());
    let first_block = entry.first_block.to_string();
    let state = match entry.rebuild() {
        Some(rebuild) => format!("{} {}%", entry.state, (rebuild.share_done * 100.0).floor()),
        None => entry.state.to_owned(),
    };
    [&entry.name, &state, &first_block, &height, &errors, &source].map(|cell| printable(cell))
}

fn describe_problem(Entry { name, state, problem, .. }: &Entry) -> Option<String> {
    let problem = problem.as_ref()?;
    let at_event = problem.event.as_ref().map(|event| format!(" at {event}")).unwrap_or_default();
    let (reason, help) = problem.reason_and_help();
    // `blocked` alone would hide the words that the dashboard has for the two faults of a node.
    let shown = ShownState::of_problem(problem).words();
    let in_other_words = if shown == *state { String::new() } else { format!(" ({shown})") };
    let text = format!("`{name}` is {state}{in_other_words}{at_event}: {reason}\nhelp: {help}");
    Some(text.lines().map(printable).collect::<Vec<_>>().join("\n"))
}

fn describe_errors(entry: &Entry) -> Option<String> {
    let Kind::Collector { unresolved_errors, possible_losses, .. } = entry.kind else {
        return None;
    };
    let count = Some(unresolved_errors - possible_losses).filter(|count| *count > 0)?;
    let name = printable(&entry.name);
    Some(format!("`{name}` has events in `ingestion_errors`: {count}.\nhelp: {HELP_FOR_ERRORS}"))
}

fn describe_set_aside(entry: &Entry) -> Option<String> {
    let Summary { rows, block_height, reason } = entry.set_aside()?;
    Some(printable(&format!(
        "`{}` has rows set aside, which `replay` sends again: {rows}. The first is of block {block_height}: {reason}",
        entry.name
    )))
}

fn describe_possible_losses(entry: &Entry) -> Option<String> {
    let Kind::Collector { possible_losses: count @ 1.., .. } = entry.kind else { return None };
    Some(format!(
        "`{}` has possible losses among its errors: {count}. Each is a transaction whose logs are \
         truncated, or that came without its inner instructions.\n\
         Projections go past those, and only those, under `--skip-possible-losses`.",
        printable(&entry.name)
    ))
}

fn describe_pruning(entry: &Entry) -> Option<String> {
    let Kind::Collector { pruned_through: Some(through), .. } = entry.kind else { return None };
    Some(format!("`{}` is pruned through block {through}.", printable(&entry.name)))
}

fn describe_pending_indexes(entry: &Entry) -> Option<String> {
    let Kind::Collector { pending_indexes, .. } = &entry.kind else { return None };
    (!pending_indexes.is_empty()).then(|| {
        printable(&format!(
            "`{}` gets these indexes once it has caught up, and until then a filter on it may be slow: {}.",
            entry.name,
            pending_indexes.join(", ")
        ))
    })
}
