//! Move ABIs from a live node: for the check at start-up, and for the CLI.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::Pin;
use std::sync::Arc;

use supra_indexer_model::abi::{Abis, Module, StructAbi, check_order};
use supra_indexer_model::address::MoveAddress;
use supra_indexer_model::chain::Chain;
use supra_indexer_model::move_type::{ModuleId, StructType};
use supra_indexer_model::names::suggest;
use supra_indexer_model::shape::compare;
use tokio::task::JoinSet;

use crate::Error;
use crate::collector_spec::CollectorSpec;
use crate::net::NodePool;

/// Bounds the requests that a node can cause by naming ever more modules.
const MAX_MODULES: usize = 500;

/// Somewhere to get ABIs from. They are worth a wait, but not for ever: indexing can do without.
pub(crate) trait Modules: Send + Sync + 'static {
    /// A module that is not required is not worth the requests that say why it is absent.
    fn module<'a>(&'a self, id: &'a ModuleId, is_required: bool) -> Lookup<'a>;
}

/// A source that can also give all the modules at an address.
pub(crate) trait Packages: Modules {
    fn package(&self, address: MoveAddress) -> Lookup<'_, PackageAbis>;
}

/// Nodes that have yet to be connected, and the packages that they then serve.
pub(crate) struct AbiNodes {
    pub pool: Arc<NodePool>,
    pub packages: Arc<dyn Packages>,
}

pub(crate) type Lookup<'a, T = Module> =
    Pin<Box<dyn Future<Output = Result<T, Absence>> + Send + 'a>>;

/// The modules at an address.
#[derive(Default)]
#[doc(hidden)]
pub struct PackageAbis {
    pub modules: Vec<Module>,
    /// How many more there are, which came without an ABI that can be read.
    pub without_abi: usize,
}

/// Why there is no ABI for a module.
pub(crate) enum Absence {
    /// The node serves ABIs, and has no such module. With what to do about it.
    NoSuchModule(String),
    NotServed,
}

pub(crate) const NOTHING_PUBLISHED: &str =
    "nothing is published at that address; check it, and that this is the right network";

pub(crate) fn no_such_module(id: &ModuleId, help: String) -> Error {
    Error::decode(format!("the chain has no module `{id}`"), help)
}

/// Compares each collector with the chain. A misspelt type would just match nothing, for ever.
pub(crate) async fn check(
    chain: Chain,
    source: Arc<dyn Modules>,
    collectors: Vec<(&CollectorSpec, &StructType)>,
) -> Vec<Error> {
    let mut abis = Abis::new(chain);
    let events: Vec<_> = collectors.iter().map(|(_, event)| (*event).clone()).collect();
    let mut problems = Vec::new();
    for (module, absence) in complete(&source, &mut abis, &events).await {
        match absence {
            Absence::NoSuchModule(help) => problems.push(no_such_module(&module, help)),
            Absence::NotServed => {
                tracing::warn!("the node serves no ABI for {module}, so its types are not checked")
            }
        }
    }

    let differences = collectors.iter().flat_map(|(collector, event)| {
        let lines = differences(&abis, collector, event).into_iter();
        lines.map(|line| format!("{}: {line}", collector.name))
    });
    let differences: Vec<_> = differences.collect();
    if !differences.is_empty() {
        problems.push(Error::decode(
            format!("the structs do not match the chain:\n  - {}", differences.join("\n  - ")),
            "correct them; after `supra-indexer abi pull` the compiler makes this check",
        ));
    }
    problems
}

fn differences(abis: &Abis, collector: &CollectorSpec, event: &StructType) -> Vec<String> {
    // A flaw in the node's ABI says nothing against the struct.
    if let Some(obstacle) = abis.declaration(event).and_then(StructAbi::obstacle) {
        tracing::warn!("{event} is not checked against the node's ABI: {obstacle}");
        return Vec::new();
    }
    let (fields, table) = match (abis.event_fields(event), &collector.table) {
        (Some(Ok(fields)), Some(table)) => (fields, table),
        (Some(Err(problem)), _) => return vec![problem.to_string()],
        _ => return Vec::new(),
    };
    let names: Vec<_> = table.fields().map(|(name, _)| name).collect();
    if let Err(misplaced) = check_order(abis.chain, &names, &fields) {
        return vec![misplaced.problem];
    }
    let mut differences = Vec::new();
    for (name, column) in table.fields() {
        match fields.iter().find(|field| field.name == name) {
            Some(field) => {
                let report = compare(
                    name,
                    &column.shape,
                    &field.layout.shape(),
                    abis.chain.spec().encoding.comparison(),
                );
                differences.extend(report.as_str().lines().map(str::to_owned));
            }
            None => {
                let help = suggest(name, fields.iter().map(|field| &*field.name));
                differences.push(format!("`{}` has no field `{name}`; {help}", event.name));
            }
        }
    }
    differences
}

/// Adds the modules that `events` and their nested types need. Returns those that cannot be had.
pub(crate) async fn complete(
    source: &Arc<dyn Modules>,
    abis: &mut Abis,
    events: &[StructType],
) -> BTreeMap<ModuleId, Absence> {
    let mut absent = BTreeMap::new();
    let mut asked = BTreeSet::new();
    loop {
        let mut requests = JoinSet::new();
        for module in events.iter().flat_map(|event| abis.missing_modules(event)) {
            if asked.len() < MAX_MODULES && !asked.contains(&module) {
                asked.insert(module.clone());
                let is_required = events.iter().any(|event| event.module == module);
                let source = Arc::clone(source);
                requests.spawn(async move { (source.module(&module, is_required).await, module) });
            }
        }
        if requests.is_empty() {
            return absent;
        }
        for (outcome, id) in requests.join_all().await {
            match outcome {
                Ok(module) => abis.insert(module),
                Err(absence) => {
                    absent.insert(id, absence);
                }
            }
        }
    }
}
