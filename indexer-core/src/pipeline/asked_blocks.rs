//! `--first-block` and `--last-block`, with any date or time turned into a height.

use std::collections::BTreeMap;

use crate::height::Height;
use crate::source::Source;
use crate::source::time_search::{self, Placement};
use crate::{Error, FirstBlock, LastBlock, Timestamp};

/// Where a table without a checkpoint begins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Start {
    Earliest,
    Latest,
    At(Height),
}

/// The tables that `--first-block-of` names, each with a value.
pub(super) type OfTables<T> = BTreeMap<&'static str, T>;

#[derive(Clone)]
pub(super) struct AskedBlocks {
    start: Option<Start>,
    own_starts: OfTables<Option<Start>>,
    pub last_block: Height,
}

impl AskedBlocks {
    /// `has_new_table` says whether any collector needs to know where to begin.
    pub async fn resolve(
        first: Option<FirstBlock>,
        own_firsts: OfTables<FirstBlock>,
        last: Option<LastBlock>,
        source: &dyn Source,
        has_new_table: bool,
    ) -> Result<Self, Error> {
        let start = match first {
            Some(first) => resolve_start(first, source, has_new_table).await?,
            None => None,
        };
        let mut own_starts = OfTables::new();
        for (table, first) in own_firsts {
            own_starts.insert(table, resolve_start(first, source, has_new_table).await?);
        }
        let last_block = match last {
            None => Height::MAX,
            Some(LastBlock::Latest) => source.nodes().tip(),
            Some(LastBlock::Height(number)) => Height::saturating(number),
            Some(LastBlock::Time(time)) => last_block_at(time, source).await?,
        };
        let has_time =
            matches!(first, Some(FirstBlock::Time(_))) || matches!(last, Some(LastBlock::Time(_)));
        if let Some(Start::At(first_block)) = start
            && has_time
            && last_block < first_block
        {
            let problem = format!(
                "`--last-block` is block {last_block}, before the first block, {first_block}"
            );
            return Err(Error::usage(problem, "correct one of the two"));
        }
        Ok(Self { start, own_starts, last_block })
    }

    pub fn has_own_start(&self, table: &str) -> bool {
        self.own_starts.contains_key(table)
    }

    /// Where `table` is asked to begin.
    pub fn start_of(&self, table: &str) -> Option<Start> {
        self.own_starts.get(table).copied().unwrap_or(self.start)
    }
}

async fn resolve_start(
    first: FirstBlock,
    source: &dyn Source,
    is_needed: bool,
) -> Result<Option<Start>, Error> {
    Ok(match first {
        FirstBlock::Earliest => Some(Start::Earliest),
        FirstBlock::Latest => Some(Start::Latest),
        FirstBlock::Height(number) => Some(Start::At(Height::saturating(number))),
        FirstBlock::Time(time) => first_block_at(time, source, is_needed).await?.map(Start::At),
    })
}

/// It is absent if the nodes have pruned that block, and it is not needed.
async fn first_block_at(
    time: Timestamp,
    source: &dyn Source,
    is_needed: bool,
) -> Result<Option<Height>, Error> {
    let height = match place(time, source).await? {
        Placement::At(height) => height,
        Placement::BeforeAll(_) if source.nodes().oldest() == Height::GENESIS => Height::GENESIS,
        Placement::BeforeAll(oldest) if is_needed => {
            return Err(too_old("--first-block", time, oldest, source));
        }
        Placement::BeforeAll(_) => return Ok(None),
        Placement::AfterAll(newest) => return Err(too_new("--first-block", time, newest)),
    };
    tracing::info!(height = height.to_i64(), "the first block from {time} on is {height}");
    Ok(Some(height))
}

async fn last_block_at(time: Timestamp, source: &dyn Source) -> Result<Height, Error> {
    let just_after = Timestamp::from_unix_micros(time.unix_micros() + 1).unwrap_or(time);
    let height = match place(just_after, source).await? {
        Placement::At(next) => next.previous(),
        Placement::BeforeAll(oldest) => return Err(too_old("--last-block", time, oldest, source)),
        Placement::AfterAll(newest) => return Err(too_new("--last-block", time, newest)),
    };
    tracing::info!(height = height.to_i64(), "the last block up to {time} is {height}");
    Ok(height)
}

async fn place(time: Timestamp, source: &dyn Source) -> Result<Placement, Error> {
    let nodes = source.nodes();
    nodes.confirm_oldest(Height::GENESIS).await;
    time_search::place(time, nodes.oldest()..=nodes.tip(), |height| source.block_time(height)).await
}

fn too_old(flag: &str, time: Timestamp, oldest: Timestamp, source: &dyn Source) -> Error {
    Error::pruned(
        format!("`{flag}` is {time}, but the oldest block that the node has is of {oldest}"),
        format!("give a later time, or {}", source.nodes().rules().archive_help),
    )
}

fn too_new(flag: &str, time: Timestamp, newest: Timestamp) -> Error {
    Error::usage(
        format!("`{flag}` is {time}, but the chain's newest block is of {newest}"),
        "give an earlier time, or `latest`",
    )
}
