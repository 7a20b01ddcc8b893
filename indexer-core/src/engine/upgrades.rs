//! Looks at the indexed modules from time to time, for events that an upgrade has added.
//!
//! What a module has at the first look is taken to be known to the program's author, unless its name
//! says that it is a later version of an indexed event.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use diesel::QueryResult;
use supra_indexer_model::abi::{Module, StructAbi};
use supra_indexer_model::chain::{Chain, Encoding};
use supra_indexer_model::move_type::{Account, ModuleId, StructType};
use supra_indexer_model::subject::Subject;
use tokio::sync::watch;
use tokio::time::sleep;

use super::{Engine, PlannedCollector};
use crate::collector_spec::CollectorSpec;
use crate::db::Database;
use crate::db::checkpoints::Checkpoint;
use crate::db::notices::{Notice, without_arguments};
use crate::source::abi::{self, Modules};
use crate::{DbConnection, Error};

/// The time between two looks is that of so many polls of the tip, or else the shortest.
const POLLS_PER_LOOK: u32 = 60;
const SHORTEST_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct UpgradeWatcher {
    modules: Arc<dyn Modules>,
    database: Database,
    chain: Chain,
    interval: Duration,
    indexed: Vec<IndexedType>,
    /// Absent for a module that no look has found yet.
    seen: BTreeMap<ModuleId, Seen>,
    /// Those that the database has yet to take.
    unstored: Vec<Finding>,
    misreadings: watch::Sender<Misreadings>,
}

/// Why each collector must stop, by its name: it would store wrong values.
pub(super) type Misreadings = BTreeMap<&'static str, Error>;

struct IndexedType {
    /// The collector, as it subscribes to this type.
    collector: Arc<CollectorSpec>,
    event: StructType,
}

#[derive(Clone)]
struct Finding {
    notice: Notice,
    /// Whether it is void if some table has the type.
    is_about_unindexed: bool,
    is_logged: bool,
}

/// A module at the last look.
struct Seen {
    /// The address of its package's newest version, where an upgrade gives it another.
    newest_version: Option<Account>,
    struct_names: BTreeSet<String>,
}

impl Engine {
    fn indexed_types(&self) -> Vec<IndexedType> {
        let mut indexed = Vec::new();
        let is_of_events =
            |planned: &&PlannedCollector| planned.spec.subscription.subject() == Subject::Event;
        for planned in self.collectors.iter().filter(is_of_events) {
            let texts = [&planned.event_type].into_iter().chain(&planned.also);
            for (collector, text) in planned.spec.for_each_version().zip(texts) {
                indexed.extend(text.parse().map(|event| IndexedType { collector, event }));
            }
        }
        indexed
    }

    /// A version that is misspelt would be waited for for ever.
    pub async fn warn_of_absent_versions(&self) {
        let Some(modules) = self.source.modules() else { return };
        for IndexedType { collector, event } in
            self.indexed_types().iter().filter(|ty| ty.collector.version > 0)
        {
            let worker = collector.name;
            if let Some(help) = abi::absence_of(&*modules, event).await {
                tracing::warn!(
                    worker,
                    "{worker}: `{event}` is not on chain yet, and is waited for; if it should be there: {help}"
                );
            }
        }
    }
}

impl UpgradeWatcher {
    /// There is none where no node serves ABIs.
    pub fn new(
        engine: &Engine,
        database: &Database,
        misreadings: watch::Sender<Misreadings>,
    ) -> Option<Self> {
        Some(Self {
            modules: engine.source.modules()?,
            database: database.housekeeping().with_brief_lock_wait(),
            chain: engine.collectors.first()?.spec.chain.to_model(),
            interval: SHORTEST_INTERVAL.max(engine.settings.poll_interval * POLLS_PER_LOOK),
            indexed: engine.indexed_types(),
            seen: BTreeMap::new(),
            unstored: Vec::new(),
            misreadings,
        })
    }

    /// Looks until it is dropped. What a node fails to give is asked for at the next look.
    pub async fn run(mut self) {
        let watched = BTreeSet::from_iter(self.indexed.iter().map(|ty| ty.event.module.clone()));
        let mut is_first_look = true;
        loop {
            let mut newest_versions = BTreeMap::new();
            for id in &watched {
                if !newest_versions.contains_key(&id.account) {
                    newest_versions
                        .insert(&id.account, self.modules.newest_version(&id.account).await.ok());
                }
                if let Some(newest_version) = newest_versions[&id.account].clone() {
                    self.look_at(id, newest_version, is_first_look).await;
                }
            }
            self.store_notices().await;
            is_first_look = false;
            sleep(self.interval).await;
        }
    }

    async fn look_at(
        &mut self,
        id: &ModuleId,
        newest_version: Option<Account>,
        is_first_look: bool,
    ) {
        let before = self.seen.get(id);
        if newest_version.is_some()
            && before.is_some_and(|before| before.newest_version == newest_version)
        {
            return;
        }
        let account = newest_version.clone().unwrap_or_else(|| id.account.clone());
        let Ok(module) = self.modules.module(&ModuleId { account, ..id.clone() }, false).await
        else {
            return;
        };
        let struct_names = module.structs.iter().map(|declared| declared.name.clone()).collect();
        let before = self.seen.insert(id.clone(), Seen { newest_version, struct_names });
        let was_there =
            |name: &String| before.as_ref().map(|before| before.struct_names.contains(name));

        for event in self.events_of(&module) {
            let predecessor = self.predecessor_of(&event, id);
            if !was_there(&event.name).unwrap_or(predecessor.is_none()) {
                self.unstored.push(Finding {
                    notice: unindexed(&event, predecessor),
                    is_about_unindexed: true,
                    is_logged: false,
                });
            }
        }
        let has_appeared = |ty: &&IndexedType| {
            let name = &ty.event.name;
            ty.collector.version > 0
                && ty.event.module == *id
                && module.has(name)
                && !was_there(name).unwrap_or(is_first_look)
        };
        for version in self.indexed.iter().filter(has_appeared) {
            if let Some(notice) = self.check_new_version(version).await {
                self.unstored.push(Finding { notice, is_about_unindexed: false, is_logged: false });
            }
        }
    }

    /// Each type of `module` that may be an event, under the address that its events carry.
    fn events_of(&self, module: &Module) -> Vec<StructType> {
        let possible = module.structs.iter().filter(|declared| declared.may_be_event(self.chain));
        let type_of = |declared: &StructAbi| {
            let account = declared.defined_by().unwrap_or_else(|| module.id.account.clone());
            let module = ModuleId { account, ..module.id.clone() };
            StructType { module, name: declared.name.clone(), arguments: Vec::new() }
        };
        possible.map(type_of).collect()
    }

    /// The table of an event of the module `id` that `event` seems to be a later version of.
    fn predecessor_of(&self, event: &StructType, id: &ModuleId) -> Option<&'static str> {
        let is_earlier =
            |ty: &&IndexedType| ty.event.module == *id && event.is_named_as_successor_of(&ty.event);
        self.indexed.iter().find(is_earlier).map(|ty| ty.collector.name)
    }

    /// Compares a version that was waited for with its ABI, as a start would.
    async fn check_new_version(
        &self,
        IndexedType { collector, event }: &IndexedType,
    ) -> Option<Notice> {
        let worker = collector.name;
        let mismatches =
            abi::check(self.chain, Arc::clone(&self.modules), vec![(collector, event)]).await;
        let Some(mismatch) = mismatches.first() else {
            tracing::info!(worker, "{worker}: `{event}` is now on chain");
            return None;
        };
        let problem =
            format!("`{event}` is now on chain, and {}", mismatch.problem().replace("\n  - ", " "));
        // JSON that does not fit goes to `ingestion_errors`, but bytes may be read as wrong values.
        let repair = match self.chain.spec().encoding {
            Encoding::Json => "replay",
            Encoding::Binary(_) => "refetch",
        };
        let error = Error::decode(
            problem,
            format!("correct the struct, and then run the subcommand `{repair} {worker}`"),
        );
        let notice = Notice {
            event_type: without_arguments(&event.to_string()).to_owned(),
            message: error.in_one_line(),
        };
        if self.chain.spec().encoding != Encoding::Json {
            self.misreadings.send_modify(|all| drop(all.insert(worker, error)));
        }
        Some(notice)
    }

    /// Stores each notice, and logs it unless some replica has. One that cannot be stored is kept for the next look.
    async fn store_notices(&mut self) {
        for finding in std::mem::take(&mut self.unstored) {
            let to_store = finding.clone();
            let outcome = self.database.transaction(move |db| Ok(to_store.store(db)?)).await;
            if !finding.is_logged && !matches!(outcome, Ok(false)) {
                tracing::warn!("{}", finding.notice.message);
            }
            if outcome.is_err() {
                self.unstored.push(Finding { is_logged: true, ..finding });
            }
        }
    }
}

impl Finding {
    /// Returns whether it is news.
    fn store(&self, connection: &mut DbConnection<'_>) -> QueryResult<bool> {
        let all = Checkpoint::all(connection)?;
        let mut stored_types = all.iter().filter_map(|stored| stored.owner.event_type());
        if self.is_about_unindexed
            && stored_types.any(|stored| without_arguments(stored) == self.notice.event_type)
        {
            return Ok(false);
        }
        self.notice.add(connection)
    }
}

/// `predecessor` is the table that it probably belongs in.
fn unindexed(event: &StructType, predecessor: Option<&str>) -> Notice {
    let help = match predecessor {
        Some(table) => format!(
            "if it is a later version of the event in `{table}`, add `also = \"{event}\"` to that struct"
        ),
        None => format!("to index it, run `supra-indexer add {event}`"),
    };
    Notice {
        event_type: event.to_string(),
        message: format!("the contract has an event that nothing indexes, `{event}`; {help}"),
    }
}
