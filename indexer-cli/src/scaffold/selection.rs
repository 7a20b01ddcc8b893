//! From the types on the command line to the events to scaffold.

use anyhow::{Result, anyhow, ensure};
use supra_indexer_model::abi::{EventField, StructAbi};
use supra_indexer_model::built_in::BuiltIns;
use supra_indexer_model::move_type::{ModuleId, StructType};
use supra_indexer_model::names::excerpt;

use crate::abi::Library;
use crate::scan::Found;

pub(super) struct Selected {
    /// As the user gave it, with any named address.
    pub written: StructType,
    pub resolved: StructType,
    pub fields: Vec<EventField>,
}

impl Selected {
    pub fn built_ins(&self) -> BuiltIns {
        BuiltIns { block_details: false, type_args: self.written.has_wildcard() }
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
        Ok(Selected { fields: fields.map_err(|problem| anyhow!(problem))?, written, resolved })
    };
    written.into_iter().zip(resolved).map(select).collect()
}

fn expand(library: &mut Library, text: &str) -> Result<Vec<StructType>> {
    // `dex::pool` is a module and `pool::Swap` an event: in Move only structs start with a capital.
    let is_module = |module: &ModuleId| {
        !module.name.starts_with(|c: char| c.is_ascii_uppercase())
            || text.parse::<StructType>().is_err()
    };
    let module = text.parse().ok().filter(is_module);
    let Some(module) = module else {
        let event: StructType =
            text.parse().map_err(|error| anyhow!("`{}` is not a type: {error}", excerpt(text)))?;
        let declared = library
            .module(&event.module)?
            .structs
            .iter()
            .find(|declared| declared.name == event.name);
        let is_skipped = event.arguments.is_empty() && declared.is_some_and(skip_if_generic);
        return Ok(if is_skipped { Vec::new() } else { vec![event] });
    };

    let structs = &library.module(&module)?.structs;
    let events: Vec<_> = structs
        .iter()
        .filter(|declared| declared.may_be_event() && !skip_if_generic(declared))
        .collect();
    if events.iter().any(|declared| !declared.is_marked_as_event()) {
        say!(
            "The ABI of `{module}` does not say which structs are events, so any that could be is taken; delete those that you do not need."
        );
    }
    Ok(events
        .iter()
        .map(|declared| StructType {
            module: module.clone(),
            name: declared.name.clone(),
            arguments: Vec::new(),
        })
        .collect())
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
