//! The check of a module's names. They end up in code, SQL and paths, so only plain words get through.

use std::collections::{BTreeMap, BTreeSet};

use super::{Obstacle, StructAbi};
use crate::names::{excerpt, is_identifier, is_word, is_word_char};

/// Move's own limit on the length of an identifier.
const MAX_NAME_BYTES: usize = 255;

/// Keeps one struct of each name, and replaces each that is flawed by one that says what is wrong.
pub(super) fn mark_flaws(structs: Vec<StructAbi>) -> Vec<StructAbi> {
    let mut positions = BTreeMap::new();
    let mut kept: Vec<StructAbi> = Vec::new();
    for declared in structs {
        let declared = match check(&declared) {
            Ok(()) => declared,
            Err(Obstacle(flaw)) => flawed(declared, flaw),
        };
        let position = *positions.entry(declared.name.clone()).or_insert(kept.len());
        match kept.get_mut(position) {
            None => kept.push(declared),
            Some(first) if *first != declared => {
                let flaw = "the ABI declares it more than once, and differently";
                *first = flawed(declared, flaw.to_owned());
            }
            Some(_) => {}
        }
    }
    kept
}

/// What is left of `declared` without its members, under a name that is safe to print.
fn flawed(declared: StructAbi, flaw: String) -> StructAbi {
    let is_valid = is_identifier(&declared.name) && declared.name.len() <= MAX_NAME_BYTES;
    let letters = declared.name.chars().filter(|c| is_word_char(*c)).take(MAX_NAME_BYTES - 1);
    let name =
        if is_valid { declared.name.clone() } else { format!("_{}", String::from_iter(letters)) };
    let has_plain_abilities = check_names("ability", &declared.abilities, is_word).is_ok();
    StructAbi {
        name,
        obstacle: Some(flaw),
        abilities: if has_plain_abilities { declared.abilities } else { Vec::new() },
        fields: Vec::new(),
        variants: Vec::new(),
        ..declared
    }
}

fn check(declared: &StructAbi) -> Result<(), Obstacle> {
    let StructAbi { name, abilities, fields, variants, .. } = declared;
    check_names("struct", [name], is_identifier)?;
    check_names("ability", abilities, is_word)?;
    check_names("variant", variants.iter().map(|variant| &variant.name), is_identifier)?;
    for fields in variants.iter().map(|variant| &variant.fields).chain([fields]) {
        check_names("field", fields.iter().map(|field| &field.name), is_word)?;
    }
    Ok(())
}

pub(super) fn check_names<'a>(
    kind: &str,
    names: impl IntoIterator<Item = &'a String>,
    is_valid: fn(&str) -> bool,
) -> Result<(), Obstacle> {
    let mut seen = BTreeSet::new();
    for name in names {
        if !is_valid(name) || name.len() > MAX_NAME_BYTES {
            return Err(Obstacle::new(format!("`{}` is not a valid {kind} name", excerpt(name))));
        }
        if !seen.insert(name) {
            return Err(Obstacle::new(format!("it declares the {kind} `{name}` twice")));
        }
    }
    Ok(())
}
