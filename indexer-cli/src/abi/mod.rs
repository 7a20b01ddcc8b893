//! Getting ABIs from files or a node, and saving them in the project.

mod file;
mod idls;
mod library;
mod typescript;
mod upgrades;

use anyhow::{Result, ensure};
use supra_indexer_model::chain::Chain;
use supra_indexer_model::subject::{EventDerive, Subject};

pub(crate) use library::Library;

use crate::args::Source;
use crate::migrate;
use crate::project::Project;
use crate::scan;

pub(crate) fn pull(mut project: Project, source: &Source) -> Result<()> {
    let found = scan::events(&project)?;
    ensure!(
        !found.is_empty(),
        "no struct here has `#[derive(SupraEvent)]`, or the derive of another chain\nhelp: add one with `supra-indexer add`"
    );
    let mut library = Library::open(source, &project, &found)?;
    let chain = library.abis.chain;
    let origins = found.iter().map(|found| &found.event).filter(|event| event.chain == chain);
    let views = if chain == Chain::Supra { scan::views(&project)? } else { Vec::new() };
    let wanted: Vec<_> = origins.clone().map(|event| &event.event_type).chain(&views).collect();
    ensure!(
        !wanted.is_empty(),
        "no struct here has `#[derive({})]`\nhelp: check `--chain`",
        EventDerive::find(chain, Subject::Event).map_or("", |derive| derive.name)
    );
    library.assign_idls(wanted.iter().map(|event| &event.module))?;

    let mut events = Vec::new();
    let mut missing = Vec::new();
    for event in wanted {
        match library.module_of(event) {
            Ok(_) => events.push(library.resolve(event)?),
            Err(error) => missing.push(error),
        }
    }
    // Files may well hold only some of the modules, but a node has them all.
    if !missing.is_empty() && (events.is_empty() || library.has_node()) {
        return Err(missing.remove(0));
    }
    for error in &missing {
        eprintln!("warning: {}", error.to_string().lines().next().unwrap_or_default());
    }
    for version in origins.flat_map(|event| &event.also) {
        match library.module_of(version).is_ok_and(|module| module.has(&version.name)) {
            true => events.push(library.resolve(version)?),
            false => eprintln!(
                "warning: there is no ABI for `{version}` yet, so the compiler does not check it"
            ),
        }
    }
    library.complete(&events);
    library.save(&mut project, &events);
    if !project.has_lock() {
        migrate::adopt(&mut project)?;
    }
    project.save_and_report()
}
