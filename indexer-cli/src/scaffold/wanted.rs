//! From what the command line names to the types of events and objects, and to functions.

use anyhow::{Context, Result, anyhow, ensure};
use heck::ToSnakeCase;
use supra_indexer_model::abi::{FunctionAbi, FunctionKind, StructAbi};
use supra_indexer_model::address::MoveAddress;
use supra_indexer_model::chain::{Chain, Contracts};
use supra_indexer_model::move_type::{ModuleId, MoveType, StructType};
use supra_indexer_model::names::excerpt;
use supra_indexer_model::solana::parse_key;
use supra_indexer_model::subject::{EventDerive, Subject};

use crate::abi::Library;
use crate::args::OtherTypes;

/// All that the command line names.
pub(crate) struct Types {
    pub events: Vec<String>,
    pub others: OtherTypes,
}

impl Types {
    pub fn is_empty(&self) -> bool {
        self.events.is_empty() && self.others.calls.is_empty() && self.others.objects.is_empty()
    }
}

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

/// What one derive is to collect.
pub(super) struct Wanted {
    pub derive: EventDerive,
    pub events: Vec<StructType>,
    /// Those of them that were named in full, and not by their module or package.
    pub named: Vec<StructType>,
}

/// What `types` name, for each derive. Of a whole module or package, it prints why any is skipped.
pub(super) fn find(library: &mut Library, types: &Types) -> Result<Vec<Wanted>> {
    let chain = library.abis.chain;
    let call = match chain.spec().contracts {
        Contracts::MoveModules => Subject::Call,
        Contracts::Programs => Subject::Instruction,
    };
    let lists = [
        (Subject::Event, &types.events, "--event"),
        (call, &types.others.calls, "--call"),
        (Subject::Object, &types.others.objects, "--object"),
    ];
    let mut groups = Vec::new();
    for (subject, texts, flag) in lists.into_iter().filter(|(_, texts, _)| !texts.is_empty()) {
        let derive = EventDerive::find(chain, subject)
            .with_context(|| format!("`{flag}` is not for {chain}\nhelp: check `--chain`"))?;
        let selectors: Vec<_> =
            texts.iter().map(|text| EventSelector::parse(text, chain)).collect::<Result<_>>()?;
        groups.push((derive, selectors, texts));
    }
    let selectors = groups.iter().flat_map(|(_, selectors, _)| selectors);
    library.assign_idls(selectors.filter_map(EventSelector::module))?;
    groups
        .into_iter()
        .map(|(derive, selectors, texts)| of_one_kind(library, derive, selectors, texts))
        .collect()
}

fn of_one_kind(
    library: &mut Library,
    derive: EventDerive,
    selectors: Vec<EventSelector>,
    texts: &[String],
) -> Result<Wanted> {
    let EventDerive { chain, subject, .. } = derive;
    let mut events = Vec::new();
    let mut named = Vec::new();
    for (selector, text) in selectors.into_iter().zip(texts) {
        let modules = match selector {
            EventSelector::Package(address) => library.package(address)?,
            EventSelector::Module(module) => vec![module],
            EventSelector::Event(ty) => {
                let found = if subject.is_function() {
                    Some(one_function(library, ty)?)
                } else {
                    one_event(library, ty)?
                };
                named.extend(found.clone());
                events.extend(found);
                continue;
            }
        };
        events.extend(match subject.is_function() {
            true => all_functions(library, &modules)?,
            false => all_structs(library, subject, &modules, text)?,
        });
    }
    events.retain(|event| named.contains(event) || !library.has_moved(event));
    let noun = subject.noun();
    let help = match chain.spec().contracts {
        Contracts::Programs => {
            format!("see above for any that was skipped, and check that the IDL has `{noun}s`")
        }
        Contracts::MoveModules if subject.is_function() => {
            "name a module that has entry functions".to_owned()
        }
        Contracts::MoveModules => "name a struct in full, as in `ADDRESS::module::Name`".to_owned(),
    };
    ensure!(
        !events.is_empty(),
        "there is no {noun} to index in {}\nhelp: {help}",
        texts.join(", ")
    );
    Ok(Wanted { derive, events, named })
}

fn all_structs(
    library: &mut Library,
    subject: Subject,
    modules: &[ModuleId],
    text: &str,
) -> Result<Vec<StructType>> {
    let chain = library.abis.chain;
    let is_candidate = |declared: &&StructAbi| match subject {
        Subject::Object => declared.is_object(),
        _ => declared.may_be_event(chain),
    };
    let mut candidates = Vec::new();
    for module in modules {
        let possible = library.module(module)?.structs.iter().filter(is_candidate);
        candidates.extend(possible.map(|declared| (module, declared.clone())));
    }
    if subject == Subject::Event
        && candidates.iter().any(|(_, declared)| !declared.is_marked_as_event())
    {
        say!(
            "The ABI of `{}` does not say which structs are events, so any that could be is taken; delete those that you do not need.",
            excerpt(text.trim())
        );
    }

    let mut events = Vec::new();
    for (module, declared) in candidates {
        match declared.obstacle() {
            Some(obstacle) => say!("Skipped `{}`: {obstacle}.", declared.name),
            None => events.extend(event_type(library, module, &declared, Vec::new())?),
        }
    }
    Ok(events)
}

fn all_functions(library: &mut Library, modules: &[ModuleId]) -> Result<Vec<StructType>> {
    let mut found = Vec::new();
    for module in modules {
        for function in
            functions_of(library, module)?.iter().filter(|it| it.is(FunctionKind::Entry))
        {
            let name = function.name.clone();
            match function.obstacle() {
                Some(obstacle) => say!("Skipped `{name}`: {obstacle}."),
                None => {
                    found.push(StructType { module: module.clone(), name, arguments: Vec::new() })
                }
            }
        }
    }
    Ok(found)
}

/// The look-up of its arguments says what is wrong with a name that the ABI lacks.
fn one_function(library: &mut Library, mut function: StructType) -> Result<StructType> {
    functions_of(library, &function.module)?;
    // What an old IDL calls `swapV2` is `swap_v2` here.
    if function.module.as_program().is_some() {
        function.name = function.name.to_snake_case();
    }
    Ok(function)
}

fn functions_of<'a>(library: &'a mut Library, module: &ModuleId) -> Result<&'a [FunctionAbi]> {
    library.module(module)?.functions.as_deref().with_context(|| {
        format!("the ABI of `{module}` lists no functions\nhelp: take it from a node, or pass a whole one with `--abi`")
    })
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
