//! The start of a run. The settings are checked, the checkpoints read and the nodes asked, and only
//! then is the database created or changed.

use std::sync::Arc;

use super::Pipeline;
use super::asked_blocks::{AskedBlocks, OfTables, Start};
use super::first_block::{ChainRange, StartRules};
use super::prepare::{Preparation, Prepared};
use crate::cursor::Consumer;
use crate::db::checkpoints::{Checkpoint, Owner};
use crate::db::schema::{Schema, log_applied};
use crate::db::{Access, Database};
use crate::engine::{AddedVersion, Engine, EnginePlan, PlannedCollector};
use crate::height::Height;
use crate::progress::ShownState;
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
    pub added_versions: Vec<AddedVersion>,
    pub consumers: Vec<Arc<dyn Consumer>>,
    pub last_block: Height,
}

impl Pipeline {
    /// `--first-block-of`, by the names of the collectors.
    pub(super) fn own_first_blocks(&self) -> Result<OfTables<FirstBlock>, Error> {
        let mut blocks = OfTables::new();
        for own in &self.settings.collection.first_block_of {
            let named =
                self.registry.select(std::slice::from_ref(&own.table), "--first-block-of")?;
            blocks.extend(named.iter().map(|collector| (collector.name, own.block)));
        }
        Ok(blocks)
    }

    pub(super) async fn start(
        &self,
        own_first_blocks: OfTables<FirstBlock>,
    ) -> Result<Started, Error> {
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
        let engine = plan.connect_for(&self.run_progress, &stored).await?;
        let asked = self.asked_blocks(&engine, &stored, own_first_blocks).await?;
        let problems = self.check_nodes(&engine, &stored, &asked).await?;

        let consumers = self.registry.consumers();
        let rules = self.start_rules(&engine, &asked);
        let preparation = Preparation {
            collectors: engine.collectors.clone(),
            consumers: consumers.clone(),
            chain_id: engine.chain_id.clone(),
            rules,
            asked: asked.clone(),
            schema,
            allows_loss: self.settings.database.allows_loss,
            problems,
        };
        let mut database = match existing {
            Some(database) => database,
            None => {
                preparation.dry_run()?;
                self.open_database().await?
            }
        };
        let replica = self.join_replicas(&mut database).await?;
        let prepare = move |connection: &mut DbConnection<'_>| preparation.apply(connection);
        let report_lock =
            |reason: &str| self.run_progress.start_waits_for(ShownState::Blocked, reason);
        let prepared = tokio::select! {
            prepared = database.when_unlocked(Access::Write, report_lock, prepare) => prepared?,
            never = replica.evict_dead_regularly() => match never {},
        };
        // A standby may have waited long since `stored` was read, while another process went on.
        for checkpoint in &prepared.collectors {
            engine.nodes().record_indexed(checkpoint.indexed());
        }

        log_start(&engine, &database, &rules, &asked, &prepared);
        engine.warn_of_absent_versions().await;
        Ok(Started {
            engine,
            database,
            replica,
            collectors: prepared.collectors,
            added_versions: prepared.added_versions,
            consumers,
            last_block: rules.last_block,
        })
    }

    async fn open_database(&self) -> Result<Database, Error> {
        Database::open(self.location.clone(), self.settings.database.schema.clone()).await
    }

    async fn join_replicas(&self, database: &mut Database) -> Result<Replica, Error> {
        if let Some(replica) = Replica::join_at_once(database).await? {
            return Ok(replica);
        }
        let reason =
            "another process indexes into this SQLite file, and this one takes over when that ends";
        self.run_progress.start_waits_for(ShownState::Standby, reason);
        let replica = Replica::join(database).await?;
        self.run_progress.start_goes_on();
        Ok(replica)
    }

    async fn read_checkpoints(
        &self,
        database: &Database,
        schema: &Schema,
    ) -> Result<Vec<Checkpoint>, Error> {
        let internal_tables = schema.tables_of_all_chains;
        let read = move |db: &mut DbConnection<'_>| Checkpoint::all_if_any(db, internal_tables);
        let report_lock =
            |reason: &str| self.run_progress.start_waits_for(ShownState::Blocked, reason);
        let stored = database.when_unlocked(Access::Read, report_lock, read).await;
        self.run_progress.start_goes_on();
        stored
    }

    async fn asked_blocks(
        &self,
        engine: &Engine,
        stored: &[Checkpoint],
        own_first_blocks: OfTables<FirstBlock>,
    ) -> Result<AskedBlocks, Error> {
        let has_rows = |collector: &PlannedCollector| {
            stored.iter().any(|stored| stored.name == collector.spec.name && stored.has_progress())
        };
        let has_new_table = !engine.collectors.iter().all(has_rows);
        let settings = &self.settings.collection;
        AskedBlocks::resolve(
            settings.first_block,
            own_first_blocks,
            settings.last_block,
            &*engine.source,
            has_new_table,
        )
        .await
    }

    /// Each way in which the nodes are not what the program and `stored` expect.
    async fn check_nodes(
        &self,
        engine: &Engine,
        stored: &[Checkpoint],
        asked: &AskedBlocks,
    ) -> Result<Vec<Error>, Error> {
        let find = |collector: &PlannedCollector| {
            stored.iter().find(|stored| stored.name == collector.spec.name)
        };
        let start_of_new_table =
            |collector: &PlannedCollector| match asked.start_of(collector.spec.name) {
                None | Some(Start::Earliest) => Height::GENESIS,
                Some(Start::At(height)) => height,
                Some(Start::Latest) => Height::MAX,
            };
        let next_block = |collector| {
            find(collector).map_or(start_of_new_table(collector), Checkpoint::next_block)
        };
        // A rebuild may need the pruned blocks too.
        let pruned = stored
            .iter()
            .filter(|stored| stored.owner == Owner::Pruned)
            .map(|mark| mark.first_block);
        let lowest_needed =
            engine.collectors.iter().map(next_block).chain(pruned).min().unwrap_or(Height::MAX);
        engine.nodes().confirm_oldest(lowest_needed).await;
        let mut problems = engine.check(stored).await;
        for lookup in &self.registry.lookups {
            problems
                .extend(lookup.check(&*engine.source, &self.settings.collection.addresses).await);
        }

        // A start that changes no table can wait for the nodes later, where `status` shows that.
        let is_unchanged = |collector: &PlannedCollector| {
            let stored = find(collector).and_then(|stored| stored.owner.fingerprint());
            stored == Some(&collector.fingerprint())
        };
        if problems.is_empty() && !engine.collectors.iter().all(is_unchanged) {
            self.run_progress.start_waits_for(
                ShownState::NodeBehind,
                "no node has yet shown that it has the database's chain; it is behind, or its chain has been reset",
            );
            engine.nodes().wait_until_checked().await?;
            self.run_progress.start_goes_on();
        }
        Ok(problems)
    }

    /// The rules for all tables, apart from where each is asked to begin.
    fn start_rules(&self, engine: &Engine, asked: &AskedBlocks) -> StartRules {
        let nodes = engine.nodes();
        let oldest = nodes.oldest();
        let is_oldest_certain =
            oldest.checked_sub(1).is_some_and(|before| nodes.has_pruned(before));
        let chain = ChainRange { oldest, tip: nodes.tip(), is_oldest_certain };
        // The checks may have found a node with a higher tip, or ruled one out.
        let ends_at_tip = self.settings.collection.last_block == Some(LastBlock::Latest);
        StartRules {
            chain,
            asked: None,
            is_own_start: false,
            last_block: if ends_at_tip { chain.tip } else { asked.last_block },
            has_default_start: engine.chain.has_default_start(),
            archive_help: nodes.rules().archive_help,
        }
    }
}

fn log_start(
    engine: &Engine,
    database: &Database,
    rules: &StartRules,
    asked: &AskedBlocks,
    prepared: &Prepared,
) {
    let tip = rules.chain.tip;
    log_applied(&prepared.applied);
    tracing::info!(
        height = tip.to_i64(),
        "indexing chain {}, now at block {tip}, into {}",
        engine.chain_id,
        database.name()
    );
    for (collector, checkpoint) in engine.collectors.iter().zip(&prepared.collectors) {
        let worker = &*checkpoint.name;
        let next = checkpoint.next_block();
        let height = next.to_i64();
        let also =
            String::from_iter(collector.also.iter().map(|version| format!(" and {version}")));
        tracing::info!(
            worker,
            height,
            "{worker}: {}{also} {}",
            collector.event_type,
            rules.of_table(worker, asked).describe(checkpoint)
        );
        if next.blocks_above(tip) > FAR_PAST_TIP && !checkpoint.has_progress() {
            tracing::warn!(
                worker,
                height,
                "{worker}: its first block, {next}, is far past the chain's newest, {tip}, so nothing is \
                 indexed for now; digits alone are never a date, which is written as `2026-10-19`"
            );
        }
        let blocks_to_poll = tip.min(rules.last_block).next().blocks_above(next);
        let cost_of = |position| engine.source.cost_warning(position, blocks_to_poll);
        if let Some(cost) = collector.positions.clone().find_map(cost_of) {
            tracing::warn!(worker, "{worker}: {cost}");
        }
    }
    for (worker, note) in &prepared.notes {
        tracing::warn!(worker, "{worker}: {note}");
    }
}
