//! The rows that a table had before it was pruned, decoded from the nodes' events once more.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use async_trait::async_trait;

use super::Engine;
use super::consecutive_failures::ConsecutiveFailures;
use super::decoded::Decoded;
use super::feed::Feed;
use super::history::Part;
use crate::collector_spec::CollectorSpec;
use crate::config::Settings;
use crate::cursor::{Chunk, ChunkReader, PrunedRows, pruned_everywhere};
use crate::db::checkpoints::{Checkpoint, Revision};
use crate::db::ingestion_errors::{self, IngestionError};
use crate::db::stored::StoredRow;
use crate::db::{Access, Database};
use crate::height::Height;
use crate::source::Storage;
use crate::{DbConnection, Error};

pub(crate) struct RowsFromNodes {
    pub collectors: Vec<Arc<CollectorSpec>>,
    pub settings: Settings,
    pub database: Database,
}

/// Reads some pruned blocks of one table.
struct NodeReader {
    collector: Arc<CollectorSpec>,
    database: Database,
    allows_loss: bool,
    /// All that it is to read.
    blocks: RangeInclusive<Height>,
    feed: Feed,
    /// Its tasks follow the nodes for `feed`.
    _engine: Engine,
}

/// Blocks that no node has, as one chunk without rows.
struct LostBlocks(RangeInclusive<Height>);

#[async_trait]
impl PrunedRows for RowsFromNodes {
    async fn open(
        &self,
        table: &str,
        blocks: RangeInclusive<Height>,
    ) -> Result<Box<dyn ChunkReader>, Error> {
        let (first, last) = blocks.into_inner();
        let allows_loss = self.settings.database.allows_loss;
        if !self.settings.has_source() {
            let problem = format!(
                "`{table}` is pruned through block {last}, and no node is given to read those blocks from"
            );
            let help = "no table was changed; pass `--rpc-url`, or `--allow-loss` to build without those events";
            return if allows_loss {
                Ok(lose(table, first..=last))
            } else {
                Err(Error::pruned(problem, help))
            };
        }
        let (collector, stored) = self.find(table).await?;
        let engine = Engine::for_history(&collector, &stored, &self.settings).await?;
        let nodes = engine.nodes();
        nodes.confirm_oldest(first).await;
        if nodes.has_pruned(first) {
            let oldest = nodes.oldest();
            return match allows_loss {
                true => Ok(lose(table, first..=oldest.previous().clamp(first, last))),
                false => Err(pruned_everywhere(table, first, oldest)),
            };
        }
        let storage = Storage { database: self.database.clone(), access: Access::Read };
        let feed = engine.history(storage, Feed::ALL_VERSIONS, first..=last);
        let database = self.database.clone();
        Ok(Box::new(NodeReader {
            collector,
            database,
            allows_loss,
            blocks: first..=last,
            feed,
            _engine: engine,
        }))
    }
}

impl RowsFromNodes {
    async fn find(&self, table: &str) -> Result<(Arc<CollectorSpec>, Checkpoint), Error> {
        let name = table.to_owned();
        let stored = self.database.read(move |db| Ok(Checkpoint::find(db, &name)?)).await?;
        let collector = self.collectors.iter().find(|collector| collector.name == table).cloned();
        collector.zip(stored).ok_or_else(|| {
            Error::superseded(
                format!("a migration has taken `{table}` away"),
                "run the newer version",
            )
        })
    }
}

fn lose(table: &str, blocks: RangeInclusive<Height>) -> Box<dyn ChunkReader> {
    let (first, last) = (blocks.start(), blocks.end());
    tracing::warn!(
        height = first.to_i64(),
        "going on without blocks {first} to {last} of `{table}`, as `--allow-loss` allows"
    );
    Box::new(LostBlocks(blocks))
}

#[async_trait]
impl ChunkReader for LostBlocks {
    async fn next(&mut self) -> Result<Chunk, Error> {
        Ok(Chunk { blocks: self.0.clone(), rows: Vec::new(), is_last: true })
    }
}

#[async_trait]
impl ChunkReader for NodeReader {
    async fn next(&mut self) -> Result<Chunk, Error> {
        let expected = self.feed.next_block();
        if expected == *self.blocks.start() {
            let (table, last) = (self.collector.name, self.blocks.end());
            tracing::info!(
                height = expected.to_i64(),
                "reading the pruned blocks {expected} to {last} of `{table}` from the node"
            );
        }
        let mut no_limit = ConsecutiveFailures::new(self.collector.subscription.as_written(), 0);
        let Part { blocks, decoded } =
            Part::read(&mut self.feed, &self.collector, &mut no_limit).await?;
        if *blocks.start() < expected {
            return Err(self.take_back(*blocks.start()).await);
        }
        let rows = self.rows_as_they_were(decoded, blocks.clone()).await?;
        Ok(Chunk { blocks, rows, is_last: self.feed.is_finished() })
    }
}

impl NodeReader {
    /// Has each consumer that is past the block `wrong` start afresh, since an earlier chunk was wrong.
    async fn take_back(&mut self, wrong: Height) -> Error {
        let table = self.collector.name;
        let revise = move |db: &mut DbConnection<'_>| {
            let Some(revision) = Revision::begin(db, table)? else { return Ok(()) };
            Ok(revision.finish(db, wrong..=Height::MAX)?)
        };
        let problem = format!("the node has given block {wrong} of `{table}` in two ways");
        let outcome = self.database.transaction_with_retry(table, revise).await;
        outcome.err().unwrap_or_else(|| Error::node(problem, "run this again"))
    }

    /// Leaves out the events that had no row. It fails if one that had a row now has none.
    async fn rows_as_they_were(
        &mut self,
        decoded: Decoded,
        blocks: RangeInclusive<Height>,
    ) -> Result<Vec<StoredRow>, Error> {
        let name = self.collector.name;
        let records =
            self.database.read(move |db| Ok(ingestion_errors::load(db, name, &blocks)?)).await?;
        let records =
            BTreeMap::from_iter(records.into_iter().map(|record| (record.position(), record)));

        let mut new_errors =
            decoded.errors().iter().filter(|error| !records.contains_key(&error.position()));
        if let Some(IngestionError { block_height, event_index, reason, .. }) = new_errors.next() {
            let problem = format!(
                "event {event_index} of the pruned block {block_height} of `{name}` cannot be read again: {reason}"
            );
            if !self.allows_loss {
                let help = "correct the struct or use another node; or pass `--allow-loss` to build without it";
                return Err(Error::decode(problem, help));
            }
            tracing::warn!(
                height = block_height.to_i64(),
                "{problem}; going on, as `--allow-loss` allows"
            );
        }
        let had_row = |position| records.get(&position).is_none_or(|record| record.resolved);
        let rows = decoded.rows().filter(|(item, _)| had_row(item.position()));
        let table = self.collector.table.as_deref();
        Ok(rows.filter_map(|(_, row)| Some(StoredRow::of(table?, row?))).collect())
    }
}
