//! `doctor`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use supra_indexer::__private::{DoctorSubject, Examination, examine};
use supra_indexer::IndexerConfig;
use supra_indexer_model::address::AddressBook;
use supra_indexer_model::chain::Chain;
use supra_indexer_model::move_type::StructType;

use crate::args::Doctor;

pub(crate) fn run(doctor: Doctor) -> Result<()> {
    let subject = subject(&doctor)?;
    let config = config(&doctor)?;
    let record = doctor.record;
    if let Some(folder) = &record {
        prepare_folder(folder)?;
    }

    let examination = crate::runtime()?.block_on(examine(config, subject));
    if let Ok(report) = &examination.report {
        say!("{report}");
    }
    if let Some(folder) = &record {
        save(&examination, folder)?;
    }
    let report = examination.report?;
    ensure!(
        report.broken_count() == 0,
        "the node failed {} of the checks\nhelp: try another node, and put the lines above in a bug report, \
         with the folder that `--record DIR` writes; they hold no keys",
        report.broken_count()
    );
    if let Some(help) = report.help_without_sample() {
        bail!("most checks need samples, and it gave too few\nhelp: {help}");
    }
    Ok(())
}

fn config(doctor: &Doctor) -> Result<IndexerConfig> {
    let mut config = doctor.node.config()?;
    config = doctor.streaming_url.iter().fold(config, IndexerConfig::streaming_url);
    config = doctor.remote_store_url.iter().fold(config, IndexerConfig::remote_store_url);
    config = doctor.max_rps.into_iter().fold(config, IndexerConfig::max_rps);
    if let Some(version) = doctor.max_transaction_version {
        config = config.max_transaction_version(version);
    }
    Ok(if doctor.no_streaming { config.no_streaming() } else { config })
}

fn subject(doctor: &Doctor) -> Result<DoctorSubject> {
    let flags = [
        ("--event", Chain::Supra, doctor.event.is_some()),
        ("--remote-store-url", Chain::Sui, doctor.remote_store_url.is_some()),
        ("--program", Chain::Solana, doctor.program.is_some()),
        ("--max-transaction-version", Chain::Solana, doctor.max_transaction_version.is_some()),
    ];
    let given = || flags.iter().filter(|(.., is_given)| *is_given);
    let implied = given().next().map(|(_, owner, _)| *owner);
    let chain = doctor.chain.or(implied).unwrap_or(Chain::Supra);
    if let Some((flag, owner, _)) = given().find(|(_, owner, _)| *owner != chain) {
        bail!(
            "`{flag}` is for {owner:?}, and a {chain:?} node is to be examined\nhelp: leave it out, or correct `--chain`"
        );
    }
    Ok(match chain {
        Chain::Supra => {
            let event = doctor.event.as_deref().map(whole_type).transpose();
            DoctorSubject::Supra { event: event.context("bad `--event`")? }
        }
        Chain::Sui => DoctorSubject::Sui,
        Chain::Solana => DoctorSubject::Solana { program: doctor.program.clone() },
    })
}

/// Fails before any request is spent, and never lets one recording replace another.
fn prepare_folder(folder: &Path) -> Result<()> {
    let cannot_use = || format!("cannot record into {}", folder.display());
    fs::create_dir_all(folder).with_context(cannot_use)?;
    let is_empty = fs::read_dir(folder).with_context(cannot_use)?.next().is_none();
    ensure!(is_empty, "{}: it is not empty\nhelp: give `--record` a new folder", cannot_use());
    Ok(())
}

fn save(examination: &Examination, folder: &Path) -> Result<()> {
    for (name, text) in examination.files() {
        let path = folder.join(name);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    say!("The requests and replies are in {}, without keys.", folder.display());
    Ok(())
}

fn whole_type(text: &str) -> Result<StructType> {
    let event = text.parse::<StructType>()?.resolve(&AddressBook::default()).ok();
    event
        .filter(|event| !event.has_wildcard())
        .ok_or_else(|| anyhow!("write each address in hex, and each type argument in full"))
}
