//! An event that seems to be the next version of one that the project has, and the offer of `also` for it.

use supra_indexer_model::chain::{Chain, Contracts};
use supra_indexer_model::move_type::StructType;

use crate::abi::Library;
use crate::scan::Found;

/// The struct among `existing` that has an earlier version of `event`, going by their names.
pub(super) fn predecessor<'a>(
    library: &Library,
    event: &StructType,
    existing: &'a [Found],
) -> Option<&'a Found> {
    let keeps_address = match library.abis.chain {
        Chain::Supra | Chain::Solana => true,
        Chain::Sui => false,
    };
    let is_earlier = |version: &StructType| {
        let has_same_module =
            || library.resolve(version).is_ok_and(|version| version.module == event.module);
        event.is_named_as_successor_of(version) && (!keeps_address || has_same_module())
    };
    existing.iter().find(|found| found.event.versions().any(is_earlier))
}

/// Says how to keep the event that is `written` so, and `resolved` so, in the table of `earlier`.
pub(super) fn offer_also(
    library: &Library,
    written: &StructType,
    resolved: &StructType,
    earlier: &Found,
) {
    let Found { table, event, file, .. } = earlier;
    let spec = event.chain.spec();
    let also = match spec.contracts {
        Contracts::MoveModules => written.to_string(),
        Contracts::Programs => written.name.clone(),
    };
    say!(
        "`{}` looks like a later version of `{}`. To keep both in the one table `{}`, in {}:",
        written.name,
        event.event_type.name,
        table.name,
        file.display()
    );
    say!("- add `#[{}(also = \"{also}\")]` to `{}`", spec.name, event.rust_struct);

    let on_chain = library.abis.event_fields(resolved).and_then(Result::ok).unwrap_or_default();
    for new in on_chain
        .iter()
        .filter(|new| table.on_chain_fields().all(|(ours, _)| !spec.names.is_same(ours, &new.name)))
    {
        say!("- add an `Option` for its field `{}: {}`", new.name, new.move_type);
    }
    for (ours, column) in table.on_chain_fields().filter(|(_, column)| !column.shape.is_optional())
    {
        if on_chain.iter().all(|theirs| !spec.names.is_same(ours, &theirs.name)) {
            say!("- make `{}` an `Option`, since it lacks that", column.name);
        }
    }
    say!(
        "Then run `supra-indexer abi pull` and `supra-indexer migrate generate change_{}`.",
        table.name
    );
}
