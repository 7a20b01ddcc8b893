//! From the types on the command line to the events to scaffold.

use anyhow::{Result, anyhow, ensure};
use supra_indexer_model::abi::{EventField, Layout, StructAbi};
use supra_indexer_model::built_in::BuiltIns;
use supra_indexer_model::chain::Chain;
use supra_indexer_model::move_type::{ModuleId, MoveType, StructType};
use supra_indexer_model::names::excerpt;
use supra_indexer_model::solana::parse_key;
use supra_indexer_model::table::WIDE_MAX_COLUMNS;

use crate::abi::Library;
use crate::scan::Found;

pub(super) struct Selected {
    pub chain: Chain,
    /// As the user gave it, with any named address.
    pub written: StructType,
    pub resolved: StructType,
    /// What its module or program is called.
    pub home: String,
    pub discriminator: Option<Vec<u8>>,
    pub fields: Vec<EventField>,
}

impl Selected {
    pub fn built_ins(&self) -> BuiltIns {
        BuiltIns::of(self.chain, Some(&self.written), false)
    }

    /// Why no struct can read it. JSON can be kept unread, but bytes cannot be passed over.
    fn obstacle(&self) -> Option<String> {
        if self.chain == Chain::Sui
            && self.built_ins().count() + self.fields.len() > WIDE_MAX_COLUMNS
        {
            return Some(format!("a table has at most {WIDE_MAX_COLUMNS} columns"));
        }
        let mut fields = self.fields.iter().filter(|_| self.chain.is_binary());
        fields.find_map(|EventField { name, move_type, layout }| match layout.first_unknown()? {
            Layout::Missing(ty) => Some(format!("`{name}` needs the ABI of `{}`", ty.module)),
            _ => Some(format!(
                "the type of `{name}`, `{move_type}`, is not supported or depends on a `_`"
            )),
        })
    }
}

/// The events that `wanted` names, but for those that the project has already.
pub(super) fn select(
    library: &mut Library,
    wanted: &[String],
    existing: &[Found],
) -> Result<Vec<Selected>> {
    let mut events = Vec::new();
    for text in wanted {
        events.extend(expand(library, text)?);
    }
    ensure!(
        !events.is_empty(),
        "there is no event to index in {}\nhelp: name a struct in full, as in `ADDRESS::module::Name`",
        wanted.join(", ")
    );

    let (mut written, mut resolved) = (Vec::new(), Vec::new());
    for event in events {
        let on_chain = library.resolve(&event)?;
        let is_it = |found: &&Found| {
            library.resolve(&found.table.event).is_ok_and(|other| other == on_chain)
        };
        if let Some(found) = existing.iter().find(is_it) {
            say!("Skipped `{event}`: {} has it already.", found.file.display());
        } else if !resolved.contains(&on_chain) {
            written.push(event);
            resolved.push(on_chain);
        }
    }
    library.complete(&resolved);
    let select = |(written, resolved): (StructType, StructType)| {
        let fields = library.abis.event_fields(&resolved).unwrap_or(Ok(Vec::new()));
        Ok(Selected {
            chain: library.abis.chain,
            home: library
                .abis
                .get(&resolved.module)
                .map(|module| module.title.clone())
                .unwrap_or_default(),
            discriminator: library
                .abis
                .declaration(&resolved)
                .and_then(|own| own.discriminator.clone()),
            fields: fields.map_err(|problem| anyhow!(problem))?,
            written,
            resolved,
        })
    };
    let mut selected: Vec<_> =
        written.into_iter().zip(resolved).map(select).collect::<Result<_>>()?;
    let count = selected.len();
    selected.retain(|event| {
        event.obstacle().inspect(|why| say!("Skipped `{}`: {why}.", event.written)).is_none()
    });
    ensure!(
        count == 0 || !selected.is_empty(),
        "none of these events can be read\nhelp: see why above"
    );
    Ok(selected)
}

fn expand(library: &mut Library, text: &str) -> Result<Vec<StructType>> {
    // `dex::pool` is a module and `pool::Swap` an event: in Move only structs start with a capital.
    let is_module = |module: &ModuleId| {
        !module.name.starts_with(|c: char| c.is_ascii_uppercase())
            || text.parse::<StructType>().is_err()
    };
    let module = text.parse().ok().filter(is_module);
    let chain = library.abis.chain;
    let program = text.split("::").next().and_then(|first| parse_key(first.trim()));
    ensure!(
        program.is_some() || chain != Chain::Solana,
        "`{}` is not a program's address\nhelp: write `PROGRAM` or `PROGRAM::Name`, in base58",
        excerpt(text)
    );
    let (module, only) = match module {
        Some(module) => (module, None),
        None => {
            let event: StructType = text
                .parse()
                .map_err(|error| anyhow!("`{}` is not a type: {error}", excerpt(text)))?;
            (event.module.clone(), Some(event))
        }
    };
    let is_chosen = |declared: &&StructAbi| match &only {
        Some(event) => declared.name == event.name,
        None => declared.may_be_event(chain),
    };
    let chosen: Vec<_> =
        library.module(&module)?.structs.iter().filter(is_chosen).cloned().collect();
    if chosen.is_empty() {
        // The look-up of its fields says what is wrong with the name.
        return Ok(only.into_iter().collect());
    }
    if only.is_none() && chosen.iter().any(|declared| !declared.is_marked_as_event()) {
        say!(
            "The ABI of `{module}` does not say which structs are events, so any that could be is taken; delete those that you do not need."
        );
    }

    let mut events = Vec::new();
    for declared in chosen {
        if let Some(obstacle) = declared.obstacle().filter(|_| only.is_none()) {
            say!("Skipped `{}`: {obstacle}.", declared.name);
            continue;
        }
        let mut arguments = only.as_ref().map(|event| event.arguments.clone()).unwrap_or_default();
        if arguments.is_empty() && chain == Chain::Sui {
            // Every checkpoint is read anyway, so `_` costs nothing.
            arguments = vec![MoveType::Any; declared.type_parameters()];
        } else if arguments.is_empty() && skip_if_generic(&declared) {
            continue;
        }
        let mut module = module.clone();
        if let Some(account) = declared.defined_by() {
            say!(
                "`{}` keeps the address {account} of the package version that first had it.",
                declared.name
            );
            module.account = account;
            library.module(&module)?;
        }
        events.push(StructType { module, name: declared.name, arguments });
    }
    Ok(events)
}

fn skip_if_generic(declared: &StructAbi) -> bool {
    let is_generic = declared.type_parameters() > 0;
    if is_generic {
        let (name, arguments) = (&declared.name, vec!["…"; declared.type_parameters()].join(", "));
        say!(
            "Skipped `{name}`: it is generic, and a node finds events only by their full type. Add each `{name}<{arguments}>` that you need, or write `_` for any, which reads every block."
        );
    }
    is_generic
}
