//! Which program each of the given IDLs is for.
//!
//! An IDL names one address at most, and the same program may run at others, as a devnet copy does.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use supra_indexer_model::abi::{Idl, Module};
use supra_indexer_model::move_type::ModuleId;

/// The modules that `idls` give, when the command needs the programs `wanted`.
pub(super) fn assign(
    idls: &[Idl],
    wanted: &BTreeSet<&ModuleId>,
    saved: &BTreeMap<ModuleId, Module>,
) -> Result<Vec<Module>> {
    let mut assigned: Vec<_> = idls.iter().filter_map(|idl| Some((idl, idl.program()?))).collect();
    let is_named = |program: &ModuleId| assigned.iter().any(|(_, named)| named == program);
    let mut lacking: Vec<_> = wanted.iter().copied().filter(|program| !is_named(program)).collect();

    match &*Vec::from_iter(idls.iter().filter(|idl| idl.program().is_none())) {
        [] => {}
        _ if lacking.is_empty() => {}
        [only] if lacking.len() == 1 => assigned.push((only, lacking.remove(0).clone())),
        [_] => bail!(
            "an IDL does not say which program it is for\nhelp: add `\"metadata\": {{ \"address\": \"PROGRAM\" }}` to it"
        ),
        _ => bail!(
            "several of the IDLs do not say which program they are for\nhelp: add one program at a time"
        ),
    }

    for program in &lacking {
        let fitting: Vec<_> = match saved.get(program) {
            // A saved IDL is replaced only by one of the same name. A fork often keeps the name, so
            // the IDL of another program of the project does not count.
            Some(saved_idl) => {
                let is_free = |idl: &&Idl| {
                    is_unused(idl, wanted)
                        && idl.program().is_some_and(|id| !saved.contains_key(&id))
                };
                idls.iter().filter(is_free).filter(|idl| idl.title() == saved_idl.title).collect()
            }
            // With two programs and one IDL, it is likelier that a file was forgotten.
            None if lacking.iter().filter(|other| !saved.contains_key(other)).count() > 1 => {
                continue;
            }
            None => idls.iter().filter(|idl| is_unused(idl, wanted)).collect(),
        };
        if let [idl] = &*fitting
            && let Some(named) = idl.program()
        {
            say!("The IDL `{}` is used for {program}, though it names {named}.", idl.title());
            assigned.push((idl, (*program).clone()));
        }
    }
    assigned.iter().map(|(idl, program)| Ok(idl.to_module(program)?)).collect()
}

fn is_unused(idl: &Idl, wanted: &BTreeSet<&ModuleId>) -> bool {
    idl.program().is_some_and(|program| !wanted.contains(&program))
}
