//! One round for a collected table: how far it may be pruned, the mark that says so, and then the rows.

use std::sync::Arc;
use std::time::Duration;

use diesel::QueryResult;
use supra_indexer_model::built_in::BLOCK_TIME;
use supra_indexer_model::table::Table;
use tokio::time::timeout;

use super::{Retention, Round};
use crate::config::Window;
use crate::cursor::CursorSpec;
use crate::db::checkpoints::{Checkpoint, Pruned};
use crate::db::stored::block_of_row;
use crate::db::{Database, Failure, pruning, replicas};
use crate::height::Height;
use crate::source::time_search::{self, Placement};
use crate::{DbConnection, Error, Timestamp};

/// How long a round waits for the nodes to give the times of blocks.
const MAX_SEARCH_TIME: Duration = Duration::from_secs(25);

#[derive(Clone)]
pub(super) struct KeptEvents {
    pub window: Window,
    /// The program's consumers that read the table.
    pub readers: Vec<Arc<CursorSpec>>,
}

impl KeptEvents {
    pub async fn prune(&self, table: &Arc<Table>, retention: &Retention) -> Result<Round, Failure> {
        let database = &retention.database;
        let of = Arc::clone(table);
        let read = move |db: &mut DbConnection<'_>| {
            let collector = Checkpoint::find(db, &of.name)?.filter(Checkpoint::has_progress);
            Ok((collector, block_of_row(db, &of, Height::GENESIS, 1)?))
        };
        let (Some(collector), Some(oldest_row)) = database.try_read(read).await? else {
            return Ok(Round { window_blocks: Some(0), ..Round::default() });
        };
        let newest = collector.block_height;
        let first_kept = match self.window {
            Window::Blocks(count) => newest.next().saturating_sub(count),
            Window::Time(span) => {
                let search = first_block_within(span, table, oldest_row..=newest, retention);
                let no_answer = || Error::node("no node gives the times of blocks", "");
                timeout(MAX_SEARCH_TIME, search).await.map_err(|_| no_answer())??
            }
        };
        if oldest_row < first_kept {
            let (this, of) = (self.clone(), Arc::clone(table));
            let mark = move |db: &mut DbConnection<'_>| {
                Ok(this.mark(db, &of.name, oldest_row, first_kept)?)
            };
            database.transaction(mark).await?;
        }
        let deleted_rows = delete_marked_rows(table, oldest_row, database).await?;
        Ok(Round { deleted_rows, window_blocks: Some(newest.blocks_above(first_kept)) })
    }

    /// Marks the blocks before `first_kept` that all consumers have read, if that frees any row.
    fn mark(
        &self,
        connection: &mut DbConnection<'_>,
        table: &str,
        oldest_row: Height,
        first_kept: Height,
    ) -> QueryResult<()> {
        let all = Checkpoint::all(connection)?;
        let running = replicas::running_jobs(connection)?;
        let is_running = |name: &str| running.contains(name);
        let through = first_kept.previous().min(self.last_read_by_all(table, &all, is_running));
        if through < oldest_row {
            return Ok(());
        }
        Pruned::extend(connection, table, through)
    }

    /// The rebuild of another version is none of this program's.
    pub fn is_of_reader(&self, stored: &Checkpoint) -> bool {
        self.readers.iter().any(|reader| stored.name == reader.name || reader.defines(stored))
    }

    /// The last block of `table` that no consumer still needs. One that is not this program's counts only
    /// while some replica runs it, unless it writes the files that keep the rows.
    fn last_read_by_all(
        &self,
        table: &str,
        all: &[Checkpoint],
        is_running: impl Fn(&str) -> bool,
    ) -> Height {
        let has_checkpoint =
            |reader: &Arc<CursorSpec>| all.iter().any(|stored| stored.live_name() == reader.name);
        let collector = all.iter().find(|stored| stored.name == table);
        let Some(collector) = collector.filter(|_| self.readers.iter().all(has_checkpoint)) else {
            return Height::BEFORE_GENESIS;
        };
        let last_read = |consumer: &Checkpoint| {
            let inputs = consumer.owner.inputs()?;
            let is_ours = self.is_of_reader(consumer);
            let may_read = inputs.is_empty() || inputs.contains_key(table);
            let is_archive = consumer.owner.sink_state().is_some_and(|state| state.is_archive)
                && consumer.is_sink_of(table);
            let is_up_to_date = inputs.get(table) == Some(&collector.generation);
            let height = if is_up_to_date { consumer.block_height } else { Height::BEFORE_GENESIS };
            (is_ours || is_archive || may_read && is_running(&consumer.name)).then_some(height)
        };
        all.iter().filter_map(last_read).fold(collector.block_height, Height::min)
    }
}

/// The first of `blocks` that is at most `span` older than the last.
async fn first_block_within(
    span: Duration,
    table: &Arc<Table>,
    blocks: std::ops::RangeInclusive<Height>,
    Retention { database, source, .. }: &Retention,
) -> Result<Height, Error> {
    let (first, last) = blocks.into_inner();
    // A node that names a time in the future must not empty the table.
    let newest_time = source.block_time(last).await?.min(Timestamp::now());
    let Some(moment) = newest_time.checked_sub(span) else { return Ok(first) };

    let has_times = table.built_ins().any(|column| column.name == BLOCK_TIME);
    let first_known = if has_times { first } else { first.max(source.nodes().oldest()).min(last) };
    let time_of = async |height: Height| {
        if !has_times {
            return source.block_time(height).await;
        }
        let of = Arc::clone(table);
        let stored =
            database.read(move |db| Ok(pruning::time_of_next_row(db, &of, height)?)).await?;
        Ok(stored.unwrap_or(newest_time))
    };
    match time_search::place(moment, first_known..=last, &time_of).await? {
        Placement::At(height) => Ok(height),
        Placement::AfterAll(_) => Ok(last),
        Placement::BeforeAll(_) if first_known == first => Ok(first),
        Placement::BeforeAll(time) => Err(Error::pruned(
            format!("its rows have no time, and the node knows none before {time}"),
            "give `--keep` a number of blocks, or give the struct the option `block_time`",
        )),
    }
}

/// Returns how many there were. None lies before the block `oldest_row`.
async fn delete_marked_rows(
    table: &Arc<Table>,
    oldest_row: Height,
    database: &Database,
) -> Result<usize, Failure> {
    let name = table.name.clone();
    let mark = database.try_read(move |db| Ok(Pruned::find(db, &name)?)).await?;
    let mut next = mark.filter(|mark| oldest_row <= mark.through).map(|_| oldest_row);
    let mut deleted_rows = 0;
    while let Some(first) = next {
        let of = Arc::clone(table);
        let (count, rest) =
            database.transaction(move |db| Ok(Pruned::delete_some_rows(db, &of, first)?)).await?;
        deleted_rows += count;
        next = rest;
    }
    Ok(deleted_rows)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cursor::Output;
    use crate::db::checkpoints::Order;

    /// `swap` is at block 90, and the program has the projection `pools`.
    fn last_read(consumers: &[Checkpoint], running: &[&str]) -> i64 {
        let pools = CursorSpec {
            name: "pools".to_owned(),
            owner: reader("pools", 0).owner,
            tables: Vec::new(),
            writers: Vec::new(),
            order: Order::Exact,
            output: Output::LiveTables,
            waits_at_errors: true,
            needs_every_column: false,
        };
        let kept = KeptEvents { window: Window::Blocks(1), readers: vec![Arc::new(pools)] };
        let all = [&[Checkpoint::of_collector("swap", 0, 90)], consumers].concat();
        kept.last_read_by_all("swap", &all, |name| running.contains(&name)).to_i64()
    }

    fn reader(name: &str, height: u64) -> Checkpoint {
        Checkpoint::of_projection(name, height, &[("swap", 0)])
    }

    #[test]
    fn a_projection_of_the_program_keeps_what_it_has_yet_to_read() {
        assert_eq!(last_read(&[reader("pools", 70)], &[]), 70);
        assert_eq!(last_read(&[reader("pools", 70), reader("pools/rebuild", 20)], &[]), 20);
        assert_eq!(last_read(&[Checkpoint::of_projection("pools", 70, &[("swap", -1)])], &[]), -1);
        assert_eq!(last_read(&[], &[]), -1);
    }

    #[test]
    fn any_other_does_so_only_while_it_runs() {
        let consumers = [
            reader("pools", 70),
            reader("old", 5),
            Checkpoint::of_projection("mints", 1, &[("mint", 0)]),
        ];
        assert_eq!(last_read(&consumers, &["mints"]), 70);
        assert_eq!(last_read(&consumers, &["mints", "old"]), 5);
    }
}
