//! ABIs from a live node: for the check at start-up, and for the CLI.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use supra_indexer_model::abi::{Abis, Module};
use supra_indexer_model::address::MoveAddress;
use supra_indexer_model::move_type::{Account, ModuleId, StructType};
use supra_indexer_model::names::suggest;
use supra_indexer_model::shape::{Against, compare};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::client::Client;
use super::rpc::{ModuleReply, Rpc};
use crate::engine::Job;
use crate::net::{Fault, Nodes, Route};
use crate::{Error, IndexerConfig};

/// An ABI is worth waiting for, but not for ever: indexing can do without.
const PATIENCE: Duration = Duration::from_secs(8);
const MAX_MODULES_LISTED: usize = 100;
/// Bounds the requests that a node can cause by naming ever more modules.
const MAX_MODULES: usize = 500;

/// Why there is no ABI for a module.
enum Absence {
    /// The node serves ABIs, and has no such module.
    NoSuchModule(Error),
    NotServed,
}

/// Compares each job with the chain. A node answers a misspelt type with empty pages for ever.
pub(super) async fn check<R: Rpc>(
    nodes: &Arc<Nodes<R>>,
    jobs: Vec<(&Job, &StructType)>,
) -> Vec<Error> {
    let mut abis = Abis::default();
    let events: Vec<_> = jobs.iter().map(|(_, event)| (*event).clone()).collect();
    let mut problems = Vec::new();
    for (module, absence) in complete(nodes, &mut abis, &events).await {
        match absence {
            Absence::NoSuchModule(problem) => problems.push(problem),
            Absence::NotServed => {
                tracing::warn!("the node serves no ABI for {module}, so its types are not checked")
            }
        }
    }

    let mut differences = Vec::new();
    for (job, event) in jobs {
        let name = job.registration.name;
        let fields = match abis.event_fields(event) {
            None => continue,
            Some(Ok(fields)) => fields,
            Some(Err(problem)) => {
                differences.push(format!("{name}: {problem}"));
                continue;
            }
        };
        for column in job.registration.table.iter().flat_map(|table| table.columns) {
            match fields.iter().find(|field| field.name == column.field) {
                Some(field) => {
                    let report =
                        compare(column.field, column.shape, &field.layout.shape(), Against::Chain);
                    differences
                        .extend(report.as_str().lines().map(|line| format!("{name}: {line}")));
                }
                None => {
                    let help = suggest(column.field, fields.iter().map(|field| &*field.name));
                    differences.push(format!(
                        "{name}: `{}` has no field `{}`; {help}",
                        event.name, column.field
                    ));
                }
            }
        }
    }
    if !differences.is_empty() {
        problems.push(Error::new(
            format!("the structs do not match the chain:\n  - {}", differences.join("\n  - ")),
            "correct them; after `supra-indexer abi pull` the compiler makes this check",
        ));
    }
    problems
}

/// Adds the modules that `events` and their nested types need. Returns those that cannot be had.
async fn complete<R: Rpc>(
    nodes: &Arc<Nodes<R>>,
    abis: &mut Abis,
    events: &[StructType],
) -> BTreeMap<ModuleId, Absence> {
    let mut absent = BTreeMap::new();
    let mut asked = BTreeSet::new();
    loop {
        let mut requests = JoinSet::new();
        for module in events.iter().flat_map(|event| abis.missing_modules(event)) {
            if asked.len() < MAX_MODULES && asked.insert(module.clone()) {
                let is_required = events.iter().any(|event| event.module == module);
                let nodes = Arc::clone(nodes);
                requests.spawn(async move { (fetch(&nodes, &module, is_required).await, module) });
            }
        }
        if requests.is_empty() {
            return absent;
        }
        for (outcome, id) in requests.join_all().await {
            match outcome {
                Ok(module) => abis.insert(module),
                Err(absence) => drop(absent.insert(id, absence)),
            }
        }
    }
}

async fn fetch<R: Rpc>(
    nodes: &Nodes<R>,
    id: &ModuleId,
    is_required: bool,
) -> Result<Module, Absence> {
    match ask(nodes, |node| node.module(id)).await {
        Some(ModuleReply::Abi(module)) => return Ok(module),
        Some(ModuleReply::NotFound) if is_required => {}
        _ => return Err(Absence::NotServed),
    }
    // A missing module and a missing route look alike, until the node lists some other module.
    let names = |account, count| async move {
        ask(nodes, |node| node.module_names(account, count)).await.unwrap_or_default()
    };
    let framework = Account::Literal(MoveAddress::ONE);
    let (siblings, of_framework) =
        tokio::join!(names(&id.account, MAX_MODULES_LISTED), names(&framework, 1));
    let help = if siblings.contains(&id.name) {
        return Err(Absence::NotServed);
    } else if !siblings.is_empty() {
        suggest(&id.name, siblings.iter().map(String::as_str))
    } else if !of_framework.is_empty() {
        "nothing is published at that address; check it, and that this is the right network"
            .to_owned()
    } else {
        return Err(Absence::NotServed);
    };
    Err(Absence::NoSuchModule(Error::new(format!("the chain has no module `{id}`"), help)))
}

async fn ask<'a, R: Rpc, T, F>(nodes: &'a Nodes<R>, request: impl Fn(&'a R) -> F) -> Option<T>
where
    F: Future<Output = Result<T, Fault>>,
{
    let reply = timeout(PATIENCE, nodes.call(&Route::ANYWHERE, |node, _| request(node))).await;
    reply.ok()?.ok().map(|(reply, _)| reply)
}

/// The CLI's way to a node, with the retries and limits of an indexer.
#[doc(hidden)]
pub struct AbiClient {
    nodes: Arc<Nodes<Client>>,
    _monitors: JoinSet<()>,
}

#[doc(hidden)]
impl AbiClient {
    pub async fn connect(config: IndexerConfig) -> Result<Self, Error> {
        let settings = config.check()?.nodes;
        let nodes = Nodes::new(super::clients(&settings)?, settings.caps);
        let mut monitors = JoinSet::new();
        let connected = nodes.connect(&mut monitors, settings.poll_interval, settings.tip_lag);
        let chain_id = timeout(PATIENCE * 3, connected).await.map_err(|_| {
            Error::new("the node is too busy to answer", "try again later, or pass `--abi FILE`")
        })??;
        super::check_network(settings.network, &chain_id)?;
        Ok(Self { nodes, _monitors: monitors })
    }

    pub async fn module(&self, id: &ModuleId) -> Result<Module, Error> {
        fetch(&self.nodes, id, true).await.map_err(|absence| match absence {
            Absence::NoSuchModule(error) => error,
            Absence::NotServed => Error::new(
                format!("the node serves no ABI for `{id}`"),
                "check the address, the module and the network, or pass `--abi FILE`",
            ),
        })
    }

    /// Adds what can be had of the modules that the fields of `events` need.
    pub async fn complete(&self, abis: &mut Abis, events: &[StructType]) {
        complete(&self.nodes, abis, events).await;
    }
}
