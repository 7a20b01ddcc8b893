//! What a file that is given with `--abi` holds.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::Value;
use supra_indexer_model::abi::{
    Idl, MAX_ABI_BYTES, Module, SuiPackage, holds_modules, modules_in, parse_json,
};
use supra_indexer_model::chain::{Chain, Contracts};
use supra_indexer_model::names::excerpt;

use super::typescript::{self, Constant};

/// The ABIs of one or more files, by their kind.
#[derive(Default)]
pub(super) struct Contents {
    /// In the form of Supra's nodes, which is also that of the ABIs that a project has saved.
    pub modules: Vec<Module>,
    pub sui_packages: Vec<SuiPackage>,
    pub idls: Vec<Idl>,
}

impl Contents {
    /// Adds the ABIs of the file at `path`, which must be for `chain`.
    pub fn add_file(&mut self, path: &Path, chain: Chain) -> Result<()> {
        let text = read_text(path)?;
        let with_help = |problem: String| anyhow!("{problem}\nhelp: {}", accepted(chain));
        if typescript::is_its_file(path) {
            let constants = typescript::constants(&text)?;
            let mut has_abi = false;
            for Constant { value, code } in &constants {
                let is_abi = self.add(value, chain);
                if let Some(code) = code.as_ref().filter(|_| !matches!(is_abi, Ok(false))) {
                    bail!("{code} is code, which is never run\nhelp: write its value in its place");
                }
                has_abi |= is_abi?;
            }
            if !has_abi {
                for constant in &constants {
                    refuse_other_chain(&constant.value, chain)?;
                }
                bail!(with_help("none of its constants is an ABI".to_owned()));
            }
        } else {
            let json = parse_json(&text).map_err(|error| with_help(error.to_string()))?;
            if !self.add(&json, chain)? {
                refuse_other_chain(&json, chain)?;
                bail!(with_help(why_not_an_abi(&json)));
            }
        }
        Ok(())
    }

    /// Returns whether `json` is an ABI of `chain`.
    fn add(&mut self, json: &Value, chain: Chain) -> Result<bool> {
        if holds_modules(json) {
            let modules = modules_in(json)?;
            let is_for_chain = match chain.spec().contracts {
                Contracts::MoveModules => !are_programs(&modules),
                Contracts::Programs => are_programs(&modules),
            };
            if is_for_chain {
                self.modules.extend(modules);
            }
            return Ok(is_for_chain);
        }
        Ok(match chain {
            Chain::Supra => false,
            Chain::Sui => append(&mut self.sui_packages, SuiPackage::read_all(json)?),
            Chain::Solana => append(&mut self.idls, Idl::read_all(json)),
        })
    }
}

/// Returns whether there were any `more`.
fn append<T>(all: &mut Vec<T>, more: Vec<T>) -> bool {
    let has_any = !more.is_empty();
    all.extend(more);
    has_any
}

fn are_programs(modules: &[Module]) -> bool {
    modules.iter().any(|module| module.id.as_program().is_some())
}

fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_ABI_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_ABI_BYTES, "it is larger than {} MiB", MAX_ABI_BYTES >> 20);
    // This follows a byte-order mark, such as that of the UTF-16 which PowerShell writes.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.into_owned())
}

/// Fails if `json`, which is no ABI of `chain`, is one of another chain.
fn refuse_other_chain(json: &Value, chain: Chain) -> Result<()> {
    let (what, its_chain) = if holds_modules(json) {
        match are_programs(&modules_in(json)?) {
            true => ("the saved IDL of a Solana program", Chain::Solana),
            false => ("a Move module's ABI", Chain::Supra),
        }
    } else if !Idl::read_all(json).is_empty() {
        ("the IDL of a Solana program", Chain::Solana)
    } else if SuiPackage::read_all(json).is_ok_and(|packages| !packages.is_empty()) {
        ("the ABI of a Sui package", Chain::Sui)
    } else {
        return Ok(());
    };
    bail!(
        "it is {what}, and the chain is {chain:?}\nhelp: pass `--chain {its_chain}`\nhelp: or give another file; {}",
        accepted(chain)
    )
}

fn why_not_an_abi(json: &Value) -> String {
    // A failed request that was saved with `curl … > FILE`.
    match json["error"]["message"].as_str().or(json["message"].as_str()) {
        Some(message) => format!("it holds no ABI, but a node's error: {}", excerpt(message)),
        None => "it holds no ABI".to_owned(),
    }
}

fn accepted(chain: Chain) -> String {
    let forms = match chain {
        Chain::Supra => {
            "a Move module's ABI, a node's `{bytecode, abi}` reply, or an array of either"
        }
        Chain::Sui => {
            "a package's normalized modules (from `sui_getNormalizedMoveModulesByPackage`) or its descriptors (from `GetPackage`)"
        }
        Chain::Solana => "a program's IDL, from Anchor of any version or from Codama",
    };
    format!("on {chain:?}, `--abi` takes {forms}, as JSON or as a constant in a `.ts` file")
}
