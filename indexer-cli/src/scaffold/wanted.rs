//! From what the command line names to the types of events.

use anyhow::{Result, anyhow, ensure};
use supra_indexer_model::abi::StructAbi;
use supra_indexer_model::address::MoveAddress;
use supra_indexer_model::chain::{Chain, Contracts};
use supra_indexer_model::move_type::{ModuleId, MoveType, StructType};
use supra_indexer_model::names::excerpt;
use supra_indexer_model::solana::parse_key;

use crate::abi::Library;

/// One `TYPE` of the command line.
enum EventSelector {
    /// Every event of every module at an address.
    Package(MoveAddress),
    /// Every event of a module, or of a Solana program.
    Module(ModuleId),
    Event(StructType),
}

impl EventSelector {
    fn parse(text: &str, chain: Chain) -> Result<Self> {
        let first = text.split("::").next().unwrap_or_default().trim();
        let contracts = chain.spec().contracts;
        match contracts {
            Contracts::MoveModules => {}
            Contracts::Programs => ensure!(
                parse_key(first).is_some(),
                "`{}` is not a program's address\nhelp: write `PROGRAM` or `PROGRAM::Name`, in base58",
                excerpt(text)
            ),
        }
        if !text.contains("::") {
            match first.parse() {
                Ok(address) => return Ok(Self::Package(address)),
                Err(error) if first.starts_with("0x") => return Err(error.into()),
                Err(_) => {}
            }
        }
        let is_event = |event: &StructType| match contracts {
            // `dex::pool` is a module and `pool::Swap` an event: only structs start with a capital.
            Contracts::MoveModules => event.name.starts_with(|c: char| c.is_ascii_uppercase()),
            Contracts::Programs => true,
        };
        match (text.parse::<ModuleId>(), text.parse::<StructType>()) {
            (_, Ok(event)) if is_event(&event) => Ok(Self::Event(event)),
            (Ok(module), _) => Ok(Self::Module(module)),
            (_, Ok(event)) => Ok(Self::Event(event)),
            (_, Err(error)) => Err(anyhow!("`{}` is not a type: {error}", excerpt(text))),
        }
    }

    fn module(&self) -> Option<&ModuleId> {
        match self {
            Self::Package(_) => None,
            Self::Module(module) => Some(module),
            Self::Event(event) => Some(&event.module),
        }
    }
}

pub(super) struct Wanted {
    pub events: Vec<StructType>,
    /// Those of them that were named in full, and not by their module or package.
    pub named: Vec<StructType>,
}

/// The events that `texts` name. Of a whole module or package, it prints why any is skipped.
pub(super) fn events(library: &mut Library, texts: &[String]) -> Result<Wanted> {
    let chain = library.abis.chain;
    let wanted: Vec<_> =
        texts.iter().map(|text| EventSelector::parse(text, chain)).collect::<Result<_>>()?;
    library.assign_idls(wanted.iter().filter_map(EventSelector::module))?;

    let mut events = Vec::new();
    let mut named = Vec::new();
    for (wanted, text) in wanted.into_iter().zip(texts) {
        match wanted {
            EventSelector::Package(address) => {
                let modules = library.package(address)?;
                events.extend(all_events(library, &modules, text)?);
            }
            EventSelector::Module(module) => events.extend(all_events(library, &[module], text)?),
            EventSelector::Event(event) => {
                if let Some(event) = one_event(library, event)? {
                    named.push(event.clone());
                    events.push(event);
                }
            }
        }
    }
    events.retain(|event| named.contains(event) || !library.has_moved(event));
    let help = match chain.spec().contracts {
        Contracts::Programs => {
            "see above for any that was skipped, and check that the IDL has `events`"
        }
        Contracts::MoveModules => "name a struct in full, as in `ADDRESS::module::Name`",
    };
    ensure!(!events.is_empty(), "there is no event to index in {}\nhelp: {help}", texts.join(", "));
    Ok(Wanted { events, named })
}

fn all_events(library: &mut Library, modules: &[ModuleId], text: &str) -> Result<Vec<StructType>> {
    let chain = library.abis.chain;
    let mut candidates = Vec::new();
    for module in modules {
        let structs = library.module(module)?.structs.iter();
        let possible = structs.filter(|declared| declared.may_be_event(chain));
        candidates.extend(possible.map(|declared| (module, declared.clone())));
    }
    if candidates.iter().any(|(_, declared)| !declared.is_marked_as_event()) {
        say!(
            "The ABI of `{}` does not say which structs are events, so any that could be is taken; delete those that you do not need.",
            excerpt(text.trim())
        );
    }

    let mut events = Vec::new();
    for (module, declared) in candidates {
        match declared.obstacle() {
            Some(obstacle) => say!("Skipped `{}`: {obstacle}.", declared.name),
            None => {
                if let Some(event) = event_type(library, module, &declared, Vec::new())? {
                    events.push(event);
                }
            }
        }
    }
    Ok(events)
}

fn one_event(library: &mut Library, event: StructType) -> Result<Option<StructType>> {
    let chain = library.abis.chain;
    let structs = &library.module_of(&event)?.structs;
    let exact = structs.iter().find(|declared| declared.name == event.name);
    // What Codama's file calls `tradeEvent` is `TradeEvent` here.
    let is_respelled = |declared: &&StructAbi| {
        declared.is_marked_as_event() && chain.spec().names.is_same(&declared.name, &event.name)
    };
    match exact.or_else(|| structs.iter().find(is_respelled)).cloned() {
        Some(declared) => event_type(library, &event.module, &declared, event.arguments),
        // The look-up of its fields says what is wrong with the name.
        None => Ok(Some(event)),
    }
}

/// The type that the events of `declared` carry, unless it needs `arguments` and has none.
fn event_type(
    library: &mut Library,
    module: &ModuleId,
    declared: &StructAbi,
    mut arguments: Vec<MoveType>,
) -> Result<Option<StructType>> {
    let name = &declared.name;
    let parameters = declared.type_parameters();
    if arguments.is_empty() && library.abis.chain.spec().reads_every_block {
        arguments = vec![MoveType::Any; parameters];
    } else if arguments.is_empty() && parameters > 0 {
        let arguments = vec!["…"; parameters].join(", ");
        say!(
            "Skipped `{name}`: it is generic, and a node finds events only by their full type. Add each `{name}<{arguments}>` that you need, or write `_` for any, which reads every block."
        );
        return Ok(None);
    }
    let mut module = module.clone();
    if let Some(account) = declared.defined_by() {
        say!("`{name}` keeps the address {account} of the package version that first had it.");
        module.account = account;
        library.module(&module)?;
    }
    Ok(Some(StructType { module, name: name.clone(), arguments }))
}
