//! The types of an Anchor IDL whose bytes in memory may hold padding, which Borsh does not have.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// The names of the types that are `bytemuckunsafe`, and of all that hold one at any depth.
pub(super) fn padded_types<'a>(definitions: &BTreeMap<&'a str, &'a Value>) -> BTreeSet<&'a str> {
    let mut holders = BTreeMap::<&str, Vec<&str>>::new();
    let mut pending = Vec::new();
    for (&name, definition) in definitions {
        let mut held = Vec::new();
        note_references(&definition["type"], &mut held);
        for held_type in held {
            holders.entry(held_type).or_default().push(name);
        }
        if definition["serialization"] == "bytemuckunsafe" {
            pending.push(name);
        }
    }

    let mut padded = BTreeSet::new();
    while let Some(name) = pending.pop() {
        padded.insert(name);
        pending.extend(holders.remove(name).unwrap_or_default());
    }
    padded
}

fn note_references<'a>(json: &'a Value, names: &mut Vec<&'a str>) {
    names.extend(json["defined"].as_str().or(json["defined"]["name"].as_str()));
    match json {
        Value::Array(items) => items.iter().for_each(|item| note_references(item, names)),
        Value::Object(members) => members.values().for_each(|item| note_references(item, names)),
        _ => {}
    }
}
