//! Getting ABIs from files or a node, and saving them in the project.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use supra_indexer::__private::AbiClient;
use supra_indexer_model::abi::{Abis, Idl, MAX_ABI_BYTES, Module, read_modules};
use supra_indexer_model::address::AddressBook;
use supra_indexer_model::chain::Chain;
use supra_indexer_model::lock::abi_path;
use supra_indexer_model::move_type::{Account, ModuleId, StructType};
use tokio::runtime::Runtime;

use crate::args::{Source, given};
use crate::migrate;
use crate::project::Project;
use crate::scan::{self, Found};

pub(crate) fn pull(mut project: Project, source: &Source) -> Result<()> {
    let found = scan::events(&project)?;
    ensure!(
        !found.is_empty(),
        "no struct here has `#[derive(SupraEvent)]`, or the derive of another chain\nhelp: add one with `supra-indexer add`"
    );
    let mut library = Library::open(source, &project, &found)?;
    let modules = found.iter().map(|found| &found.table.event.module);
    let uncovered =
        BTreeSet::from_iter(modules.filter(|module| library.abis.get(module).is_none()));
    ensure!(
        library.unaddressed.is_empty() || uncovered.len() == 1,
        "an IDL does not say which program it is for\nhelp: add `\"metadata\": {{ \"address\": \"PROGRAM\" }}` to it"
    );
    let (mut events, mut missing, chain) = (Vec::new(), Vec::new(), library.abis.chain);
    for event in
        found.iter().filter(|found| found.table.chain == chain).map(|found| &found.table.event)
    {
        match library.module(&event.module) {
            Ok(_) => events.push(library.resolve(event)?),
            Err(error) => missing.push(error),
        }
    }
    ensure!(
        events.len() + missing.len() > 0,
        "no struct here has `#[derive({})]`\nhelp: check `--chain`",
        chain.derive()
    );
    // Files may well hold only some of the modules, but a node has them all.
    if !missing.is_empty() && (events.is_empty() || library.node.is_some()) {
        return Err(missing.remove(0));
    }
    missing.iter().for_each(|error| {
        eprintln!("warning: {}", error.to_string().lines().next().unwrap_or_default())
    });
    library.complete(&events);
    library.save(&mut project, &events);
    if !project.has_lock() {
        migrate::adopt(&mut project)?;
    }
    project.save_and_report()
}

/// The ABIs within reach: those of the given files, and then those of the given node.
pub(crate) struct Library {
    pub abis: Abis,
    addresses: AddressBook,
    /// IDLs that do not say which program they are for.
    unaddressed: Vec<Idl>,
    /// Declared first, since it must go before its runtime does.
    node: Option<(AbiClient, Runtime)>,
}

impl Library {
    pub fn open(source: &Source, project: &Project, existing: &[Found]) -> Result<Self> {
        let chain =
            source.chain.or(existing.first().map(|found| found.table.chain)).unwrap_or_default();
        // A Solana node has no IDLs.
        let has_node = chain != Chain::Solana && source.node.is_given();
        let mut abis = Abis::new(chain);
        if !has_node {
            ensure!(
                !source.files.is_empty() || !project.lock.abis.is_empty(),
                "there is nowhere to get ABIs from\nhelp: pass {}`--abi FILE`",
                if chain == Chain::Solana {
                    "the program's IDL with "
                } else {
                    "`--network mainnet`, `--rpc-url URL` or "
                }
            );
        }
        let mut unaddressed = Vec::new();
        for path in &source.files {
            let idl = read_file(path, &mut abis)
                .with_context(|| format!("cannot use {}", path.display()))?;
            unaddressed.extend(idl);
        }
        // An IDL that names no program takes the place of the saved one that is asked for.
        if !has_node && unaddressed.is_empty() {
            for module in &project.lock.abis {
                if abis.get(module).is_none() {
                    // One that is damaged is missed only if it is needed.
                    let _ = project.lock.load_abi(project.files.root(), module, &mut abis);
                }
            }
        }
        let mut addresses = project.lock.addresses.clone();
        let entries = Vec::from_iter(given(&source.contract_addresses).cloned());
        addresses.0.extend(AddressBook::parse(&entries).context("bad `--contract-address`")?.0);
        Ok(Self {
            abis,
            addresses,
            unaddressed,
            node: has_node.then(|| connect(source, chain)).transpose()?,
        })
    }

    /// The module called `id`. An address that is only named may be learnt from the files.
    pub fn module(&mut self, id: &ModuleId) -> Result<&Module> {
        let mut namesakes = self.abis.modules().filter(|module| module.id.name == id.name);
        if let (Account::Named(name), Some(only), None) =
            (&id.account, namesakes.next(), namesakes.next())
            && let Account::Literal(address) = only.id.account
        {
            self.addresses.0.entry(name.clone()).or_insert(address);
        }
        drop(namesakes);
        let id = id.resolve(&self.addresses).map_err(|unknown| anyhow!("`{id}` {unknown}"))?;
        if self.abis.get(&id).is_none()
            && id.as_program().is_some()
            && let Some(idl) = self.unaddressed.pop()
        {
            ensure!(
                self.unaddressed.is_empty(),
                "several of the IDLs do not say which program they are for\nhelp: add one program at a time"
            );
            self.abis.insert(idl.to_module(&id)?);
        }
        if let (None, Some((node, runtime))) = (self.abis.get(&id), &self.node) {
            self.abis.insert(runtime.block_on(node.module(&id))?);
        }
        self.abis.get(&id).with_context(|| {
            let known: Vec<_> = self.abis.modules().map(|module| module.id.to_string()).collect();
            let help = supra_indexer_model::names::suggest(&id.to_string(), known.iter().map(String::as_str));
            format!("no ABI is given for `{id}`\nhelp: {help}\nhelp: or pass its file with `--abi`, or a node with `--network`")
        })
    }

    pub fn resolve(&self, event: &StructType) -> Result<StructType> {
        event.resolve(&self.addresses).map_err(|unknown| anyhow!("`{event}` {unknown}"))
    }

    /// Fetches what the node has of the modules that the fields of `events` use.
    pub fn complete(&mut self, events: &[StructType]) {
        if let Some((node, runtime)) = &self.node {
            runtime.block_on(node.complete(&mut self.abis, events));
        }
    }

    /// Adds the ABIs that `events` use to the project's pending writes, and to its lock.
    pub fn save(&self, project: &mut Project, events: &[StructType]) {
        let used = events.iter().flat_map(|event| self.abis.used_modules(event));
        for module in used.filter_map(|id| self.abis.get(&id)) {
            project.files.write(abi_path(&module.id), module.to_json());
            project.lock.abis.insert(module.id.clone());
        }
        project.lock.addresses = self.addresses.clone();
    }
}

/// Adds the modules of a file to `abis`. An IDL that names no program is returned instead.
fn read_file(path: &Path, abis: &mut Abis) -> Result<Option<Idl>> {
    let mut text = String::new();
    File::open(path)?.take(MAX_ABI_BYTES as u64 + 1).read_to_string(&mut text)?;
    let modules = match (abis.chain, Idl::parse(&text)) {
        (Chain::Solana, idl) => {
            let idl = idl?;
            let Some(program) = idl.program() else { return Ok(Some(idl)) };
            vec![idl.to_module(&program)?]
        }
        (_, Ok(_)) => bail!("it is an Anchor IDL\nhelp: pass `--chain solana`"),
        (_, Err(_)) => read_modules(&text)?,
    };
    ensure!(!modules.is_empty(), "it holds no ABI");
    modules.into_iter().for_each(|module| abis.insert(module));
    Ok(None)
}

fn connect(source: &Source, chain: Chain) -> Result<(AbiClient, Runtime)> {
    let runtime = crate::runtime()?;
    Ok((runtime.block_on(AbiClient::connect(chain, source.node.config()?))?, runtime))
}
