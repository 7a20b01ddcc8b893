//! Sui files that list every type under the package's first version, even those that an upgrade added.

use std::collections::BTreeSet;

use supra_indexer::__private::AbiClient;
use supra_indexer_model::abi::{Module, SuiPackage};
use tokio::runtime::Runtime;

/// The node's description of `package`, if the file's does not say where its types were defined.
///
/// Without a node that has one, it warns and returns `package`.
pub(super) fn with_defining_addresses(
    package: SuiPackage,
    node: Option<&(AbiClient, Runtime)>,
) -> SuiPackage {
    if package.says_where_defined {
        return package;
    }
    let address = package.address;
    let modules = match node.map(|(node, runtime)| runtime.block_on(node.package(address))) {
        Some(Ok(listing)) => listing.modules,
        Some(Err(error)) => {
            eprintln!("warning: {}", error.to_string().lines().next().unwrap_or_default());
            return with_warning(package);
        }
        None => return with_warning(package),
    };
    let on_chain: BTreeSet<_> = type_names(&modules).collect();
    let later: Vec<_> =
        type_names(&package.modules).filter(|name| !on_chain.contains(name)).collect();
    if !later.is_empty() {
        eprintln!(
            "warning: the node has no `{}` at {address}, so an upgrade added them\n\
             help: to index them, give the address of the package's newest version",
            later.join("`, `")
        );
    }
    SuiPackage { address, says_where_defined: true, modules }
}

fn with_warning(package: SuiPackage) -> SuiPackage {
    eprintln!(
        "warning: the file lists all types under {}, but one that an upgrade added carries that upgrade's address\n\
         help: name such an event in full, as `ADDRESS::module::Name`, or take the newest version from a node",
        package.address
    );
    package
}

/// Every type of `modules`, as `module::Name`.
fn type_names(modules: &[Module]) -> impl Iterator<Item = String> {
    modules.iter().flat_map(|module| {
        module.structs.iter().map(|declared| format!("{}::{}", module.id.name, declared.name))
    })
}
