//! Move ABIs from a live node: for the check at start-up, and for the CLI.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::Pin;
use std::sync::Arc;

use supra_indexer_model::abi::{Abis, Module, StructAbi, check_order};
use supra_indexer_model::address::MoveAddress;
use supra_indexer_model::chain::Chain;
use supra_indexer_model::move_type::{Account, ModuleId, StructType};
use supra_indexer_model::names::suggest;
use supra_indexer_model::shape::{Shape, compare};
use supra_indexer_model::table::{Column, Table};
use tokio::task::JoinSet;

use crate::Error;
use crate::collector_spec::CollectorSpec;
use crate::event::VersionField;
use crate::net::NodePool;

/// Bounds the requests that a node can cause by naming ever more modules.
const MAX_MODULES: usize = 500;

/// Somewhere to get ABIs from. They are worth a wait, but not for ever: indexing can do without.
pub(crate) trait Modules: Send + Sync + 'static {
    /// A module that is not required is not worth the requests that say why it is absent.
    fn module<'a>(&'a self, id: &'a ModuleId, is_required: bool) -> Lookup<'a>;

    /// The address of the newest version of the package at `account`, or `None` where an upgrade keeps the address.
    fn newest_version<'a>(&'a self, account: &'a Account) -> Lookup<'a, Option<Account>>;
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
    let is_needed_now = |module: &ModuleId| {
        collectors
            .iter()
            .any(|(collector, event)| collector.version == 0 && event.module == *module)
    };
    for (module, absence) in complete(&source, &mut abis, &events).await {
        match absence {
            Absence::NoSuchModule(_) if !is_needed_now(&module) => {}
            Absence::NoSuchModule(help) => problems.push(no_such_module(&module, help)),
            Absence::NotServed => {
                tracing::warn!("the node serves no ABI for {module}, so its types are not checked")
            }
        }
    }

    let differences = collectors.iter().flat_map(|(collector, event)| {
        let lines = differences(&abis, collector, event).into_iter();
        let version = if collector.versions.is_empty() {
            String::new()
        } else {
            format!(", as `{}`", event.name)
        };
        lines.map(move |line| format!("{}{version}: {line}", collector.name))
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
    // A later version that is not on chain yet is waited for.
    if collector.version > 0 && abis.declaration(event).is_none() {
        return Vec::new();
    }
    let (on_chain, table) =
        match (abis.fields_of(collector.subscription.subject(), event), &collector.table) {
            (Some(Ok(fields)), Some(table)) => (fields, table),
            (Some(Err(problem)), _) => return vec![problem.to_string()],
            _ => return Vec::new(),
        };
    let ours = expected_fields(collector, table);
    let names: Vec<_> = ours.iter().map(|field| field.name).collect();
    if let Err(misplaced) = check_order(abis.chain, &names, &on_chain) {
        return vec![misplaced.problem];
    }
    let mut differences = Vec::new();
    let is_function = collector.subscription.subject().is_function();
    for ExpectedField { name, shape, may_be_absent } in ours {
        // On chain an argument may have only a position, which would tell the reader little.
        let column = table.column_of(name).filter(|_| is_function);
        let label = column.map_or(name, |column| &column.name);
        match on_chain.iter().find(|field| field.name == name) {
            Some(field) => {
                let report = compare(
                    label,
                    shape,
                    &field.layout.shape(),
                    abis.chain.spec().encoding.comparison(),
                );
                differences.extend(report.as_str().lines().map(str::to_owned));
            }
            None if may_be_absent => {}
            None if is_function => {
                differences.push(format!("`{}` has no argument for `{label}`", event.name));
            }
            None => {
                let help = suggest(name, on_chain.iter().map(|field| &*field.name));
                differences.push(format!("`{}` has no field `{name}`; {help}", event.name));
            }
        }
    }
    differences
}

/// A field that a decoder reads.
struct ExpectedField<'a> {
    name: &'a str,
    shape: &'a Shape,
    may_be_absent: bool,
}

fn expected_fields<'a>(collector: &CollectorSpec, table: &'a Table) -> Vec<ExpectedField<'a>> {
    let Some(version) = collector.versions.get(collector.version) else {
        let field = |(name, column): (_, &'a Column)| ExpectedField {
            name,
            shape: &column.shape,
            may_be_absent: false,
        };
        return table.on_chain_fields().map(field).collect();
    };
    let field = |&VersionField { name, adds_option, may_be_absent }: &VersionField| {
        let shape = &table.column_of(name)?.shape;
        Some(ExpectedField {
            name,
            shape: if adds_option { shape.required() } else { shape },
            may_be_absent,
        })
    };
    version.fields.iter().filter_map(field).collect()
}

/// What to do if `event` is misspelt, provided that the node says that it has no such type.
pub(crate) async fn absence_of(source: &dyn Modules, event: &StructType) -> Option<String> {
    match source.module(&event.module, true).await {
        Ok(module) if !module.has(&event.name) => {
            Some(suggest(&event.name, module.structs.iter().map(|declared| &*declared.name)))
        }
        Err(Absence::NoSuchModule(help)) => Some(help),
        Ok(_) | Err(Absence::NotServed) => None,
    }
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
