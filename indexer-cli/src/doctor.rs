//! `doctor`.

use anyhow::{Context, Result, anyhow, ensure};
use supra_indexer::__private::examine;
use supra_indexer::IndexerConfig;
use supra_indexer_model::address::AddressBook;
use supra_indexer_model::move_type::StructType;

use crate::args::Doctor;

pub(crate) fn run(Doctor { node, streaming_url, event }: Doctor) -> Result<()> {
    let event = event.as_deref().map(whole_type).transpose().context("bad `--event`")?;
    let config = streaming_url.into_iter().fold(node.config()?, IndexerConfig::streaming_url);
    let report = crate::runtime()?.block_on(examine(config, event))?;
    say!("{report}");
    ensure!(
        report.broken_count() == 0,
        "the node failed {} of the checks\nhelp: try another node, and put the lines above in a bug report; they hold no keys",
        report.broken_count()
    );
    ensure!(
        report.has_sample(),
        "most checks need events, and it gave too few\nhelp: name a type that is in use with `--event`; \
         if that gives none either, try another node"
    );
    Ok(())
}

fn whole_type(text: &str) -> Result<StructType> {
    let event = text.parse::<StructType>()?.resolve(&AddressBook::default()).ok();
    event
        .filter(|event| !event.has_wildcard())
        .ok_or_else(|| anyhow!("write each address in hex, and each type argument in full"))
}
