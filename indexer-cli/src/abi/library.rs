//! The ABIs that one command can reach.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow, ensure};
use supra_indexer::__private::AbiClient;
use supra_indexer_model::abi::{Abis, Idl, Module, SuiPackage, framework_module};
use supra_indexer_model::address::{AddressBook, MoveAddress};
use supra_indexer_model::chain::{Chain, Contracts};
use supra_indexer_model::lock::abi_path;
use supra_indexer_model::move_type::{Account, ModuleId, StructType};
use supra_indexer_model::names::suggest;
use tokio::runtime::Runtime;

use super::file::Contents;
use super::{idls, upgrades};
use crate::args::{Source, given};
use crate::project::Project;
use crate::scan::Found;

/// Looks for a module in the given files, and then at the given node or among the saved ABIs.
pub(crate) struct Library {
    /// The modules of the files, and all that have been looked up since.
    pub abis: Abis,
    addresses: AddressBook,
    /// Until [`Self::assign_idls`] has found their programs.
    idls: Vec<Idl>,
    /// These also give the modules of their earlier versions.
    sui_packages: Vec<SuiPackage>,
    /// The types of those packages that have been given another address: the module and the name of each.
    moved: BTreeSet<(ModuleId, String)>,
    /// Empty if there is a node, whose ABIs are newer.
    saved: BTreeMap<ModuleId, Module>,
    /// The client is declared first, since it must go before its runtime does.
    node: Option<(AbiClient, Runtime)>,
}

impl Library {
    pub fn open(source: &Source, project: &Project, existing: &[Found]) -> Result<Self> {
        let chain =
            source.chain.or(existing.first().map(|found| found.event.chain)).unwrap_or_default();
        let has_node = chain.spec().nodes_serve_abis && source.node.is_given();
        ensure!(
            has_node || !source.files.is_empty() || !project.lock.abis.is_empty(),
            "there is nowhere to get ABIs from\nhelp: pass {}",
            ways_to_give(chain)
        );
        let mut contents = Contents::default();
        for path in &source.files {
            let added = contents.add_file(path, chain);
            added.with_context(|| format!("cannot use {}", path.display()))?;
        }
        let mut addresses = project.lock.addresses.clone();
        let entries = Vec::from_iter(given(&source.contract_addresses).cloned());
        addresses.0.extend(AddressBook::parse(&entries).context("bad `--contract-address`")?.0);

        let mut this = Self {
            abis: Abis::new(chain),
            addresses,
            idls: contents.idls,
            sui_packages: Vec::new(),
            moved: BTreeSet::new(),
            saved: if has_node { BTreeMap::new() } else { saved_modules(project, chain) },
            node: has_node.then(|| connect(source, chain)).transpose()?,
        };
        for module in contents.modules {
            this.abis.insert(module);
        }
        for package in contents.sui_packages {
            let package = upgrades::with_defining_addresses(package, this.node.as_ref());
            this.add_sui_package(package);
        }
        Ok(this)
    }

    pub fn has_node(&self) -> bool {
        self.node.is_some()
    }

    /// Decides which program each given IDL is for, now that it is known which are `wanted`.
    pub fn assign_idls<'a>(&mut self, wanted: impl Iterator<Item = &'a ModuleId>) -> Result<()> {
        let lacking = wanted.filter(|program| self.abis.get(program).is_none()).collect();
        for module in idls::assign(&self.idls, &lacking, &self.saved)? {
            self.abis.insert(module);
        }
        Ok(())
    }

    /// The module called `id`. An address that is only named may be learnt from the files.
    pub fn module(&mut self, id: &ModuleId) -> Result<&Module> {
        let id = self.resolve_module(id)?;
        if !self.find_offline(&id)
            && let Some((node, runtime)) = &self.node
        {
            self.abis.insert(runtime.block_on(node.module(&id))?);
        }
        self.abis.get(&id).ok_or_else(|| self.not_given(&id.to_string(), ModuleId::to_string))
    }

    /// The module that declares `event`.
    ///
    /// Some Sui files list every type under one address, so the user may give a type another.
    pub fn module_of(&mut self, event: &StructType) -> Result<&Module> {
        let id = self.resolve_module(&event.module)?;
        self.find_offline(&id);
        let is_declared = self.abis.get(&id).is_some_and(|module| module.has(&event.name));
        if !is_declared && !self.has_node() {
            self.move_from_sui_file(&id, &event.name);
        }
        self.module(&id)
    }

    /// Whether a file lists `event` under its address, though the user has given it another.
    pub fn has_moved(&self, event: &StructType) -> bool {
        self.moved.contains(&(event.module.clone(), event.name.clone()))
    }

    /// All the modules that are published at `address`.
    pub fn package(&mut self, address: MoveAddress) -> Result<Vec<ModuleId>> {
        let account = Account::Literal(address);
        let is_there = |id: &&ModuleId| id.account == account;
        let has_sui_package = self.sui_packages.iter().any(|package| package.address == address);
        if let Some((node, runtime)) = self.node.as_ref().filter(|_| !has_sui_package) {
            let listing = runtime.block_on(node.package(address))?;
            if listing.without_abi > 0 {
                let count = listing.without_abi;
                eprintln!(
                    "warning: the node gives no usable ABI for {count} of the modules at {address}"
                );
            }
            self.add_listed(address, listing.modules);
        }

        let mut ids: BTreeSet<_> =
            self.abis.modules().map(|module| &module.id).filter(is_there).cloned().collect();
        for package in self.sui_packages.iter().filter(|package| package.is_at(address)) {
            let names = package.modules.iter().map(|module| module.id.name.clone());
            ids.extend(names.map(|name| ModuleId { account: account.clone(), name }));
        }
        if ids.is_empty() {
            ids.extend(self.saved.keys().filter(is_there).cloned());
            ensure!(
                !ids.is_empty(),
                self.not_given(&address.to_string(), |id| id.account.to_string())
            );
            let ways = ways_to_give(self.abis.chain);
            eprintln!(
                "warning: only the saved modules of {address} are at hand; for all, pass {ways}"
            );
        }
        Ok(ids.into_iter().collect())
    }

    pub fn resolve(&self, event: &StructType) -> Result<StructType> {
        event.resolve(&self.addresses).map_err(|unknown| anyhow!("`{event}` {unknown}"))
    }

    /// Adds what can be had of the modules that the fields of `events` use.
    pub fn complete(&mut self, events: &[StructType]) {
        self.complete_offline(events, |_| None);
        if let Some((node, runtime)) = &self.node {
            runtime.block_on(node.complete(&mut self.abis, events));
        }
        match self.abis.chain {
            Chain::Sui => self.complete_offline(events, framework_module),
            Chain::Supra | Chain::Solana => {}
        }
    }

    /// Adds the ABIs that `events` use to the project's pending writes, and to its lock.
    pub fn save(&self, project: &mut Project, events: &[StructType]) {
        let used: BTreeSet<_> =
            events.iter().flat_map(|event| self.abis.used_modules(event)).collect();
        for module in used.iter().filter_map(|id| self.abis.get(id)) {
            project.files.write(abi_path(&module.id), module.to_json());
            project.lock.abis.insert(module.id.clone());
        }
        project.lock.addresses = self.addresses.clone();
    }

    /// Each module that is added may use others, so this goes on until none is.
    fn complete_offline(
        &mut self,
        events: &[StructType],
        last_resort: fn(&ModuleId) -> Option<Module>,
    ) {
        loop {
            let missing: BTreeSet<_> =
                events.iter().flat_map(|event| self.abis.missing_modules(event)).collect();
            let found =
                missing.iter().filter_map(|id| self.offline(id).or_else(|| last_resort(id)));
            let found: Vec<_> = found.collect();
            if found.is_empty() {
                return;
            }
            for module in found {
                self.abis.insert(module);
            }
        }
    }

    /// Returns whether the module `id` is among `abis`, or could be added without a node.
    fn find_offline(&mut self, id: &ModuleId) -> bool {
        if self.abis.get(id).is_none()
            && let Some(module) = self.offline(id)
        {
            self.abis.insert(module);
        }
        self.abis.get(id).is_some()
    }

    /// Adds the type `name` to the module `id`, if just one file has it and cannot say at which address.
    fn move_from_sui_file(&mut self, id: &ModuleId, name: &str) {
        let unsure = self.sui_packages.iter().filter(|package| !package.says_where_defined);
        let modules = unsure.flat_map(|package| &package.modules);
        let holders: Vec<_> =
            modules.filter(|module| module.id.name == id.name && module.has(name)).collect();
        let [origin] = holders[..] else { return };

        say!("`{name}` is taken to be from the package version {}.", id.account);
        let empty = || Module {
            id: id.clone(),
            title: origin.title.clone(),
            structs: Vec::new(),
            functions: None,
        };
        let mut module = self.abis.get(id).cloned().unwrap_or_else(empty);
        if let Some(declared) = origin.structs.iter().find(|declared| declared.name == name) {
            module.structs.push(declared.clone());
        }
        self.abis.insert(module);
        self.moved.insert((origin.id.clone(), name.to_owned()));
    }

    fn offline(&self, id: &ModuleId) -> Option<Module> {
        let Account::Literal(address) = id.account else { return None };
        let mut packages = self.sui_packages.iter().filter(|package| package.is_at(address));
        let given = packages.find_map(|package| package.module_at(address, &id.name));
        given.or_else(|| self.saved.get(id).cloned())
    }

    fn known_modules(&self) -> BTreeSet<&ModuleId> {
        self.abis.modules().map(|module| &module.id).chain(self.saved.keys()).collect()
    }

    fn resolve_module(&mut self, id: &ModuleId) -> Result<ModuleId> {
        let namesakes = self.known_modules().into_iter().filter(|known| known.name == id.name);
        let accounts: Vec<_> = namesakes.map(|known| known.account.clone()).collect();
        if let (Account::Named(name), [Account::Literal(address)]) = (&id.account, &*accounts) {
            self.addresses.0.entry(name.clone()).or_insert(*address);
        }
        id.resolve(&self.addresses).map_err(|unknown| anyhow!("`{id}` {unknown}"))
    }

    /// Adds the modules that the node lists at `address`, but for those that a file has given.
    fn add_listed(&mut self, address: MoveAddress, modules: Vec<Module>) {
        match self.abis.chain {
            Chain::Sui => {
                self.add_sui_package(SuiPackage { address, says_where_defined: true, modules })
            }
            Chain::Supra | Chain::Solana => {
                for module in modules {
                    if self.abis.get(&module.id).is_none() {
                        self.abis.insert(module);
                    }
                }
            }
        }
    }

    fn add_sui_package(&mut self, package: SuiPackage) {
        for module in &package.modules {
            self.abis.insert(module.clone());
        }
        self.sui_packages.push(package);
    }

    /// The error for a module or a package that is nowhere. `name` gives the like of it for any module.
    fn not_given(&self, wanted: &str, name: fn(&ModuleId) -> String) -> anyhow::Error {
        let known: BTreeSet<_> = self.known_modules().into_iter().map(name).collect();
        let help = suggest(wanted, known.iter().map(String::as_str));
        match self.abis.chain.spec().contracts {
            Contracts::Programs => anyhow!(
                "no IDL is given for `{wanted}`\nhelp: {help}\n\
                 help: or pass its IDL with `--abi`; one that names another address is used if it and this program are given alone"
            ),
            Contracts::MoveModules => anyhow!(
                "no ABI is given for `{wanted}`\nhelp: {help}\nhelp: or pass {}",
                ways_to_give(self.abis.chain)
            ),
        }
    }
}

fn ways_to_give(chain: Chain) -> &'static str {
    match chain {
        Chain::Solana => "the program's IDL with `--abi FILE`",
        Chain::Supra | Chain::Sui => "`--network mainnet`, `--rpc-url URL` or `--abi FILE`",
    }
}

fn saved_modules(project: &Project, chain: Chain) -> BTreeMap<ModuleId, Module> {
    let mut abis = Abis::new(chain);
    for module in &project.lock.abis {
        // One that is damaged is missed only if it is needed.
        let _ = project.lock.load_abi(project.files.root(), module, &mut abis);
    }
    abis.modules().map(|module| (module.id.clone(), module.clone())).collect()
}

fn connect(source: &Source, chain: Chain) -> Result<(AbiClient, Runtime)> {
    let runtime = crate::runtime()?;
    Ok((runtime.block_on(AbiClient::connect(chain, source.node.config()?))?, runtime))
}
