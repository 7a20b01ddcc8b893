//! `refetch`: reads indexed blocks again, and replaces those that differ.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::repair::{Repair, Repaired};
use super::{Context, catch_up, checkpoint_of, print};
use crate::collector_spec::CollectorSpec;
use crate::config::Refetch;
use crate::db::Access;
use crate::db::checkpoints::{Checkpoint, Pruned};
use crate::height::Height;
use crate::{DbConnection, Error};

pub(super) async fn run(mut context: Context, request: Refetch) -> Result<(), Error> {
    let collector = choose_collector(&context, &request)?;
    let name = collector.name;
    let access = if request.check { Access::Read } else { Access::Write };
    context.settings.database.migrates &= access == Access::Write;
    let checkpoints = context.prepare().await?;
    let stored = checkpoint_of(&checkpoints, name)?;
    let blocks =
        blocks_to_fetch(stored, Pruned::among(&checkpoints, name), request.from, request.to)?;

    let repair = Repair { context: &context, collector: &collector, stored, access };
    let Repaired { differing, new_errors } = repair.run(std::slice::from_ref(&blocks)).await?;
    let has_restored_all =
        access == Access::Write && request.from.is_none() && request.to.is_none();
    if let Some(table) = collector.table.clone().filter(|_| has_restored_all) {
        let recount =
            move |db: &mut DbConnection<'_>| Ok(Pruned::take_missing_rows_as_pruned(db, &table)?);
        context.database.transaction_with_retry(name, recount).await?;
    }

    let blocks = format!("blocks {} to {}", blocks.start(), blocks.end());
    let count = differing.count();
    if collector.table.is_none() {
        print(format_args!("{name}: wrote {blocks} again"));
    } else if count == 0 {
        print(format_args!("{name}: {blocks} are as the node has them"));
    } else if access == Access::Write {
        print(format_args!("{name}: replaced {count} of {blocks}: {differing}"));
    } else {
        let problem = format!("`{name}` differs from the node in {count} of {blocks}: {differing}");
        return Err(Error::rows_differ(problem, "run this without `--check` to replace them"));
    }

    let mut failures = Vec::new();
    if new_errors > 0 {
        failures.push(Error::decode(
            format!(
                "{new_errors} more events of `{name}` are now in `ingestion_errors`, without a row"
            ),
            "see the reasons there, correct the struct, and run `replay`",
        ));
    }
    if access == Access::Write {
        failures.extend(catch_up::projections_of(&context, &[name]).await.err());
    }
    Error::all(failures)
}

/// The one collector that `request` names, if it can do what is asked.
fn choose_collector(context: &Context, request: &Refetch) -> Result<Arc<CollectorSpec>, Error> {
    let mut named = context.registry.select(std::slice::from_ref(&request.table), "refetch")?;
    // A table may have the name of an event that others hold too.
    if named.iter().any(|collector| collector.name == request.table.trim()) {
        named.retain(|collector| collector.name == request.table.trim());
    }
    let [collector] = &*named else {
        let names: Vec<_> = named.iter().map(|collector| collector.name).collect();
        return Err(Error::usage(
            "several tables hold that event",
            format!("name one of {}", names.join(", ")),
        ));
    };
    let name = collector.name;
    if !collector.subscription.is_repeatable() {
        let problem =
            format!("`{name}` handles each checkpoint once, and would count a second time too");
        return Err(Error::usage(problem, "to start it over, give it another `NAME`"));
    }
    if request.check && collector.table.is_none() {
        let problem = format!("`{name}` has a hand-written store, whose rows cannot be compared");
        return Err(Error::usage(problem, "leave out `--check` to write them all again"));
    }
    Ok(Arc::clone(collector))
}

/// The blocks that `--from` and `--to` mean. They end at the checkpoint, and leave no gap before the first block.
fn blocks_to_fetch(
    stored: &Checkpoint,
    pruned: Option<Pruned>,
    from: Option<u64>,
    to: Option<u64>,
) -> Result<RangeInclusive<Height>, Error> {
    let Checkpoint { name, first_block, block_height, .. } = stored;
    let first_block = pruned.map_or(*first_block, |pruned| pruned.through.next());
    let from = from.map_or(first_block, Height::saturating);
    if pruned.is_some() && from < first_block {
        let problem = format!("`{name}` is pruned through block {}", first_block.previous());
        return Err(Error::usage(problem, "leave out `--from` to begin after that"));
    }
    let asked_to = to.map_or(*block_height, Height::saturating);
    let to = asked_to.min(*block_height);
    let holds = if stored.has_progress() {
        format!("`{name}` has blocks {first_block} to {block_height}")
    } else {
        format!("`{name}` has no blocks yet, and begins at {first_block}")
    };
    if from > to {
        let help = "correct `--from` and `--to`; later blocks come from running the indexer";
        return Err(Error::usage(
            format!("{holds}, so there is nothing from {from} to {asked_to}"),
            help,
        ));
    }
    if to < first_block.previous() {
        let help = format!("pass `--to {}`, or leave it out", first_block.previous());
        return Err(Error::usage(format!("{holds}, so ending at {to} would leave a gap"), help));
    }
    Ok(from..=to)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The table has the blocks 50 to 80.
    fn blocks(from: Option<u64>, to: Option<u64>) -> Option<RangeInclusive<u64>> {
        let blocks =
            blocks_to_fetch(&Checkpoint::of_collector("swap", 50, 80), None, from, to).ok()?;
        Some(blocks.start().to_u64()..=blocks.end().to_u64())
    }

    #[test]
    fn the_range_ends_at_the_checkpoint_and_leaves_no_gap() {
        assert_eq!(blocks(None, None), Some(50..=80));
        assert_eq!(blocks(Some(60), Some(u64::MAX)), Some(60..=80));
        assert_eq!(blocks(Some(10), Some(49)), Some(10..=49));
        assert_eq!(blocks(Some(10), Some(48)), None);
        assert_eq!(blocks(Some(81), None), None);
    }
}
