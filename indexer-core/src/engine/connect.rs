//! From the settings to nodes that answer, and whether those have the chain of the database.

use std::ops::Range;
use std::sync::Arc;

use supra_indexer_model::bookkeeping::versions_mark;
use supra_indexer_model::move_type::StructType;
use supra_indexer_model::names::{printable, stable_hash};

use crate::collector_spec::CollectorSpec;
use crate::config::{NodeSettings, Settings};
use crate::db::checkpoints::Checkpoint;
use crate::net::{Indexed, NodePool, UNKNOWN_CHAIN};
use crate::progress::RunProgress;
use crate::source::{ChainSupport, Source, SourceOpener, StoredBlock};
use crate::tasks::TaskGroup;
use crate::{Chain, Error, chains};

/// Collectors and settings that fit their chain. No request has been sent yet.
pub(crate) struct EnginePlan {
    chain: &'static dyn ChainSupport,
    opener: Box<dyn SourceOpener>,
    collectors: Vec<PlannedCollector>,
    settings: NodeSettings,
}

/// A source whose nodes have answered.
pub(crate) struct Engine {
    pub chain: &'static dyn ChainSupport,
    pub chain_id: String,
    pub source: Arc<dyn Source>,
    pub collectors: Vec<PlannedCollector>,
    pub(super) settings: NodeSettings,
    /// The tasks that follow the nodes. They serve the collectors, and end with them.
    pub(super) services: TaskGroup,
}

#[derive(Clone)]
pub(crate) struct PlannedCollector {
    pub spec: Arc<CollectorSpec>,
    /// What it subscribes to, in the one spelling that its checkpoint stores.
    pub event_type: String,
    /// The same for each later version of its event.
    pub also: Vec<String>,
    /// The position by which the source knows each of its versions.
    pub positions: Range<usize>,
}

impl EnginePlan {
    pub fn new(
        chain: Chain,
        specs: &[Arc<CollectorSpec>],
        settings: &Settings,
    ) -> Result<Self, Error> {
        settings.refuse_flags_of_others(chain)?;
        let chain = chains::support(chain)?;
        let of_all_versions =
            Vec::from_iter(specs.iter().flat_map(CollectorSpec::for_each_version));
        let opener = chain.source_opener(settings, &of_all_versions)?;
        let mut collectors: Vec<PlannedCollector> = Vec::new();
        for spec in specs {
            let first = collectors.last().map_or(0, |previous| previous.positions.end);
            let positions = first..first + spec.for_each_version().count();
            let also =
                positions.clone().skip(1).map(|position| opener.event_type(position)).collect();
            let planned = PlannedCollector {
                spec: Arc::clone(spec),
                event_type: opener.event_type(first),
                also,
                positions,
            };
            planned.check_versions_differ()?;
            collectors.push(planned);
        }
        Ok(Self { chain, opener, collectors, settings: settings.nodes.clone() })
    }

    /// Starts following the nodes, and returns once they have answered. `stored` are the database's checkpoints.
    pub async fn connect(self, stored: &[Checkpoint]) -> Result<Engine, Error> {
        self.connect_for(&RunProgress::default(), stored).await
    }

    /// Like [`Self::connect`], and `run_progress` sees the nodes from their first request on.
    pub async fn connect_for(
        self,
        run_progress: &RunProgress,
        stored: &[Checkpoint],
    ) -> Result<Engine, Error> {
        let Self { chain, opener, collectors, settings } = self;
        let source = opener.open(newest_reference_block(stored));
        let nodes = Arc::clone(source.nodes());
        run_progress.observe_nodes(move || nodes.traffic());
        let services = TaskGroup::new();
        let tip_lag = settings.tip_lag.unwrap_or(chain.default_tip_lag());
        let chain_id = source.nodes().connect(&services, settings.poll_interval, tip_lag).await?;
        Ok(Engine { chain, chain_id, source, collectors, settings, services })
    }
}

fn newest_reference_block(checkpoints: &[Checkpoint]) -> Option<StoredBlock> {
    let stored_block = |checkpoint: &Checkpoint| {
        Some(StoredBlock {
            block: checkpoint.reference_block()?,
            chain_id: checkpoint.chain_id.clone(),
        })
    };
    checkpoints.iter().filter_map(stored_block).max_by_key(|stored| stored.block.height)
}

impl Engine {
    pub fn nodes(&self) -> &Arc<NodePool> {
        self.source.nodes()
    }

    /// Each way in which the nodes are not what the program and the `stored` checkpoints expect.
    /// Another chain id is left to [`check_chain`].
    pub async fn check(&self, stored: &[Checkpoint]) -> Vec<Error> {
        let nodes = self.nodes();
        if let Err(other_network) = self.settings.check_network(nodes.rules(), &self.chain_id) {
            return vec![other_network];
        }
        let problems = self.source.check(&self.chain_id).await;
        if !problems.is_empty() || check_chain(stored, &self.chain_id).is_err() {
            return problems;
        }
        let mut indexed = Indexed::default();
        for checkpoint in stored {
            indexed.extend(checkpoint.indexed());
        }
        nodes.require_checks_against(indexed);
        Vec::from_iter(nodes.check_all().await.err())
    }
}

impl PlannedCollector {
    /// What its checkpoint stores. A replica with any other versions then has another, and cannot commit.
    pub fn fingerprint(&self) -> String {
        let fields = self.spec.fingerprint();
        if self.also.is_empty() {
            return fields;
        }
        format!(
            "{fields} also {:016x}{}",
            stable_hash(&self.also.join(" ")),
            versions_mark(self.positions.len())
        )
    }

    /// Two named addresses may have been given one value.
    fn check_versions_differ(&self) -> Result<(), Error> {
        let texts = [&self.event_type].into_iter().chain(&self.also);
        let versions = Vec::from_iter(texts.filter_map(|text| text.parse::<StructType>().ok()));
        for (position, version) in versions.iter().enumerate() {
            if versions[..position].iter().any(|earlier| earlier.may_overlap(version)) {
                let problem = format!("two versions of `{}` both take `{version}`", self.spec.name);
                return Err(Error::usage(problem, "check `--contract-address`"));
            }
        }
        Ok(())
    }

    /// Fails if its table was filled from another event.
    pub fn check_event_type(&self, stored: &Checkpoint) -> Result<(), Error> {
        self.check_version(stored, &self.event_type)
    }

    /// Fails if `stored`, which is its checkpoint or that of a later version, is not for the type `ours`.
    pub fn check_version(&self, stored: &Checkpoint, ours: &str) -> Result<(), Error> {
        let Some(other) = stored.owner.event_type().filter(|stored| *stored != ours) else {
            return Ok(());
        };
        let way_out = match stored.is_collector() {
            true => {
                "use another database, or delete this table's rows, and those of its name in `block_heights` and `ingestion_errors`"
            }
            false => "remove its `also` in one migration, and add it again in the next",
        };
        Err(Error::schema(
            format!(
                "`{}` holds `{}`, but is now set to `{ours}`",
                self.spec.name,
                printable(other),
            ),
            format!("check `--contract-address`; to index the other, {way_out}"),
        ))
    }
}

/// Fails if the database was filled from a chain with another id. An unknown id may be any.
pub(crate) fn check_chain(stored: &[Checkpoint], chain_id: &str) -> Result<(), Error> {
    let differs = |stored_id: &&str| {
        *stored_id != chain_id && ![*stored_id, chain_id].contains(&UNKNOWN_CHAIN)
    };
    let Some(other) = stored.iter().map(|checkpoint| &*checkpoint.chain_id).find(differs) else {
        return Ok(());
    };
    Err(Error::wrong_chain(
        format!(
            "the database holds chain {}, but the node is on chain {chain_id}",
            printable(other)
        ),
        "use a node of that chain, or another `--database-url` for this one",
    ))
}
