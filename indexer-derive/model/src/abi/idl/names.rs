//! Usable names for what an IDL declares. Borsh has no names, so any that are distinct will do.

use std::collections::{BTreeMap, BTreeSet};

use heck::ToSnakeCase;

use super::{Body, Definition, Event, Field};
use crate::abi::Obstacle;
use crate::names::is_word_char;

/// Leaves room for a number within the longest name that a saved ABI may have.
const MAX_BYTES: usize = 200;

const REPEATED: &str = "the IDL defines it more than once, and differently";

/// `name` as a word, or `fallback` if nothing of it is left.
pub(super) fn usable(name: &str, fallback: &str) -> String {
    // Anchor gives a type's whole path where two have one name.
    let name = name.replace("::", "_");
    let word: String =
        name.chars().map(|c| if is_word_char(c) { c } else { '_' }).take(MAX_BYTES).collect();
    if word.chars().all(|c| c == '_') && (word != name || word.is_empty()) {
        fallback.to_owned()
    } else {
        word
    }
}

/// Like [`usable`], for a name that may not begin with a digit.
pub(super) fn identifier(name: &str, fallback: &str) -> String {
    let word = usable(name, fallback);
    if word.starts_with(|c: char| c.is_ascii_digit()) { format!("{fallback}{word}") } else { word }
}

/// The names in one struct, enum or program.
#[derive(Default)]
pub(super) struct Namespace {
    taken: BTreeSet<String>,
    /// The last number that each name was given.
    numbers: BTreeMap<String, usize>,
}

impl Namespace {
    /// Takes a name for each of `names`. One that `sanitize` leaves as it is has the first claim.
    pub fn take_all<'a>(
        &mut self,
        names: impl Iterator<Item = &'a str>,
        sanitize: impl Fn(&str) -> String,
    ) -> Vec<String> {
        let claim = |name: &str| {
            let sanitizeed = sanitize(name);
            let is_kept = sanitizeed == name && self.taken.insert(sanitizeed.clone());
            (sanitizeed, is_kept)
        };
        let claims: Vec<_> = names.map(claim).collect();
        let settle = |(name, is_kept)| if is_kept { name } else { self.take(name) };
        claims.into_iter().map(settle).collect()
    }

    /// Takes `wanted`, with a number after it if it is taken already.
    pub fn take(&mut self, wanted: String) -> String {
        let mut name = wanted.clone();
        while !self.taken.insert(name.clone()) {
            let number = self.numbers.entry(wanted.clone()).or_insert(1);
            *number += 1;
            name = format!("{wanted}_{number}");
        }
        name
    }
}

/// Puts the names of `fields` in snake case, except those that only their spelling tells apart.
pub(super) fn in_snake_case(mut fields: Vec<Field>) -> Vec<Field> {
    let mut spellings = BTreeMap::<String, BTreeSet<String>>::new();
    for Field { name, .. } in &fields {
        spellings.entry(name.to_snake_case()).or_default().insert(name.clone());
    }
    for field in &mut fields {
        let snake = field.name.to_snake_case();
        if spellings[&snake].len() == 1 {
            field.name = snake;
        }
    }
    fields
}

/// Keeps one definition of each name. If its copies differ, nothing says which is meant.
pub(super) fn merge_definitions(definitions: Vec<Definition>) -> Vec<Definition> {
    merge(definitions, |definition| definition.name.clone(), |definition| &mut definition.body)
}

/// The same for events. Namesakes with different discriminators are different events.
pub(super) fn merge_events(events: Vec<Event>) -> Vec<Event> {
    merge(
        events,
        |event| (event.name.clone(), event.discriminator.clone()),
        |event| &mut event.body,
    )
}

fn merge<T: PartialEq, K: Ord>(
    items: Vec<T>,
    key: impl Fn(&T) -> K,
    body: impl Fn(&mut T) -> &mut Body,
) -> Vec<T> {
    let mut positions = BTreeMap::new();
    let mut merged: Vec<T> = Vec::new();
    for item in items {
        let position = *positions.entry(key(&item)).or_insert(merged.len());
        match merged.get_mut(position) {
            None => merged.push(item),
            Some(first) if *first != item => {
                *body(first) = Body::Unreadable(Obstacle::new(REPEATED))
            }
            Some(_) => {}
        }
    }
    merged
}
