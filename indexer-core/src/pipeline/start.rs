//! The start of a run. The settings are checked, the checkpoints read and the nodes asked, and only
//! then is the database created or changed.

use std::sync::Arc;

use super::Pipeline;
use super::first_block::{ChainRange, StartRules};
use super::prepare::{Preparation, Prepared};
use crate::cursor::Consumer;
use crate::db::checkpoints::Checkpoint;
use crate::db::schema::{Schema, log_applied};
use crate::db::{Access, Database};
use crate::engine::{Engine, EnginePlan, PlannedCollector};
use crate::height::Height;
use crate::replica::Replica;
use crate::{DbConnection, Error, FirstBlock, LastBlock};

/// A first block that is further past the tip is more likely a slip than a plan.
const FAR_PAST_TIP: u64 = 1_000;

/// A run that has passed every check.
pub(super) struct Started {
    pub engine: Engine,
    pub database: Database,
    pub replica: Replica,
    /// The checkpoint of each of the engine's collectors.
    pub collectors: Vec<Checkpoint>,
    pub consumers: Vec<(Arc<dyn Consumer>, Checkpoint)>,
    pub last_block: Height,
}

impl Pipeline {
    pub(super) async fn start(&self) -> Result<Started, Error> {
        let plan =
            EnginePlan::new(self.registry.chain(), &self.registry.collectors, &self.settings)?;
        let schema = self.registry.schema(&self.settings.database);

        // An SQLite file that does not exist is not created until all else has been checked.
        let existing =
            if self.location.is_missing() { None } else { Some(self.open_database().await?) };
        let stored = match &existing {
            Some(database) => self.read_checkpoints(database, &schema).await?,
            None => Vec::new(),
        };
        let engine = plan.connect(&stored).await?;
        let problems = self.check_nodes(&engine, &stored).await?;

        let consumers = self.registry.consumers();
        let rules = self.start_rules(&engine);
        let preparation = Preparation {
            collectors: engine.collectors.clone(),
            consumers: consumers.iter().map(|consumer| Arc::clone(consumer.cursor())).collect(),
            chain_id: engine.chain_id.clone(),
            rules,
            schema,
            problems,
        };
        let mut database = match existing {
            Some(database) => database,
            None => {
                preparation.dry_run()?;
                self.open_database().await?
            }
        };
        let replica = Replica::join(&mut database).await?;
        let prepare = move |connection: &mut DbConnection<'_>| preparation.apply(connection);
        let report_lock = |reason: &str| self.run_progress.start_waits_for(reason);
        let prepared = tokio::select! {
            prepared = database.when_unlocked(Access::Write, report_lock, prepare) => prepared?,
            never = replica.evict_dead_regularly() => match never {},
        };
        // A standby may have waited long since `stored` was read, while another process went on.
        for checkpoint in &prepared.collectors {
            engine.nodes().record_indexed(checkpoint.indexed());
        }

        log_start(&engine, &database, &rules, &prepared);
        Ok(Started {
            engine,
            database,
            replica,
            collectors: prepared.collectors,
            consumers: consumers.into_iter().zip(prepared.consumers).collect(),
            last_block: rules.last_block,
        })
    }

    async fn open_database(&self) -> Result<Database, Error> {
        Database::open(self.location.clone(), self.settings.database.schema.clone()).await
    }

    async fn read_checkpoints(
        &self,
        database: &Database,
        schema: &Schema,
    ) -> Result<Vec<Checkpoint>, Error> {
        let internal_tables = schema.tables_of_all_chains;
        let read = move |db: &mut DbConnection<'_>| Checkpoint::all_if_any(db, internal_tables);
        let report_lock = |reason: &str| self.run_progress.start_waits_for(reason);
        database.when_unlocked(Access::Read, report_lock, read).await
    }

    /// Each way in which the nodes are not what the program and `stored` expect.
    async fn check_nodes(
        &self,
        engine: &Engine,
        stored: &[Checkpoint],
    ) -> Result<Vec<Error>, Error> {
        let find = |collector: &PlannedCollector| {
            stored.iter().find(|stored| stored.name == collector.spec.name)
        };
        let start_of_new_table = match self.settings.collection.first_block.unwrap_or_default() {
            FirstBlock::Earliest => Height::GENESIS,
            FirstBlock::Height(number) => Height::saturating(number),
            FirstBlock::Latest => Height::MAX,
        };
        let next_block =
            |collector| find(collector).map_or(start_of_new_table, Checkpoint::next_block);
        let lowest_needed = engine.collectors.iter().map(next_block).min().unwrap_or(Height::MAX);
        engine.nodes().confirm_oldest(lowest_needed).await;
        let problems = engine.check(stored).await;

        // A start that changes no table can wait for the nodes later, where `status` shows that.
        let is_unchanged = |collector: &PlannedCollector| {
            let stored = find(collector).and_then(|stored| stored.owner.fingerprint());
            stored == Some(&collector.spec.fingerprint())
        };
        if problems.is_empty() && !engine.collectors.iter().all(is_unchanged) {
            self.run_progress.start_waits_for(
                "no node has yet shown that it has the database's chain; it is behind, or its chain has been reset",
            );
            engine.nodes().wait_until_checked().await?;
        }
        Ok(problems)
    }

    fn start_rules(&self, engine: &Engine) -> StartRules {
        let nodes = engine.nodes();
        let oldest = nodes.oldest();
        let is_oldest_certain =
            oldest.checked_sub(1).is_some_and(|before| nodes.has_pruned(before));
        let chain = ChainRange { oldest, tip: nodes.tip(), is_oldest_certain };
        let last_block = match self.settings.collection.last_block {
            Some(LastBlock::Height(number)) => Height::saturating(number),
            Some(LastBlock::Latest) => chain.tip,
            None => Height::MAX,
        };
        StartRules {
            chain,
            asked: self.settings.collection.first_block,
            last_block,
            has_default_start: engine.chain.has_default_start(),
            archive_help: nodes.rules().archive_help,
        }
    }
}

fn log_start(engine: &Engine, database: &Database, rules: &StartRules, prepared: &Prepared) {
    let tip = rules.chain.tip;
    log_applied(&prepared.applied);
    tracing::info!(
        height = tip.to_i64(),
        "indexing chain {}, now at block {tip}, into {}",
        engine.chain_id,
        database.name()
    );
    for (position, (collector, checkpoint)) in
        engine.collectors.iter().zip(&prepared.collectors).enumerate()
    {
        let worker = &*checkpoint.name;
        let next = checkpoint.next_block();
        let height = next.to_i64();
        tracing::info!(
            worker,
            height,
            "{worker}: {} {}",
            collector.event_type,
            rules.describe(checkpoint)
        );
        if next.blocks_above(tip) > FAR_PAST_TIP && !checkpoint.has_progress() {
            tracing::warn!(
                worker,
                height,
                "{worker}: its first block, {next}, is far past the chain's newest, {tip}, so nothing is \
                 indexed for now; `--first-block` takes a block's height, and digits are never a date"
            );
        }
        let blocks_to_poll = tip.min(rules.last_block).next().blocks_above(next);
        if let Some(cost) = engine.source.cost_warning(position, blocks_to_poll) {
            tracing::warn!(worker, "{worker}: {cost}");
        }
    }
    for (worker, note) in &prepared.notes {
        tracing::warn!(worker, "{worker}: {note}");
    }
}
