//! The bytes that begin an event of a Codama IDL.
//!
//! An IDL may state them in up to three ways at once: in `discriminators`, as a hidden prefix of the
//! data, and as the data's first fields. On chain they stand once.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::Event;
use crate::abi::Obstacle;
use crate::abi::json::{list, text, whole_number};
use crate::names::excerpt;
use crate::solana::CPI_TAG;

/// The longest constant that is read, as text and as bytes.
const MAX_CONSTANT_BYTES: usize = 256;
/// The most fields that a discriminator is made of.
const MAX_LEADING_FIELDS: usize = 8;
/// Ends links that lead in a circle.
const MAX_LINKS: usize = 16;

/// An event, parted into its discriminator and the rest.
pub(super) struct Split<'a> {
    pub discriminator: Result<Vec<u8>, Obstacle>,
    /// The type of the event, without any hidden prefix.
    pub data: &'a Value,
    /// How many of the first fields of `data` are part of the discriminator.
    pub leading_fields: usize,
}

/// `types` has the program's defined types, by their names.
pub(super) fn split<'a>(event: &'a Value, types: &BTreeMap<&str, &Value>) -> Split<'a> {
    let mut data = &event["data"];
    let mut hidden = Vec::new();
    while data["kind"] == "hiddenPrefixTypeNode" {
        hidden.extend(list(&data["prefix"]).iter().map(constant));
        data = &data["type"];
    }
    let discriminators = list(&event["discriminators"]);
    let leading = leading_fields(data, discriminators);

    let hidden = joined(hidden.into_iter());
    let in_fields = joined(leading.iter().copied().map(default_value));
    let target = |ty: &&Value| match text(&ty["kind"]) {
        "definedTypeLinkNode" => types.get(text(&ty["name"])).copied(),
        _ => None,
    };
    let mut linked_types = std::iter::successors(target(&data), target).take(MAX_LINKS);
    let discriminator = match (listed(discriminators, &leading), hidden, in_fields) {
        _ if linked_types.any(|ty| !leading_fields(ty, discriminators).is_empty()) => {
            Err(Obstacle::new("its discriminator is within a type that it links to"))
        }
        (Some(listed), Some(hidden), Some(in_fields)) => reconcile(&listed, &hidden, &in_fields),
        _ => Err(Obstacle::new("its discriminator is not a run of constant bytes at its start")),
    };
    Split { discriminator, data, leading_fields: leading.len() }
}

/// Takes the discriminator from each event whose bytes may begin as those of another do.
///
/// Codama also tells events apart by their sizes, which a struct that may end early cannot.
pub(super) fn refuse_overlaps(events: &mut [Event]) {
    let known = events.iter().enumerate().filter_map(|(position, event)| {
        let bytes = event.discriminator.clone().ok().filter(|bytes| !bytes.is_empty())?;
        Some((bytes, event.name.clone(), position))
    });
    let mut sorted: Vec<_> = known.collect();
    sorted.sort();

    let reason = |other| {
        Err(Obstacle::new(format!("its first bytes do not tell it from `{}`", excerpt(other))))
    };
    // In this order, a discriminator is followed by all those that begin with it.
    let mut shortest = 0;
    for (place, (bytes, name, position)) in sorted.iter().enumerate() {
        let (start, other, other_position) = &sorted[shortest];
        if !bytes.starts_with(start) {
            shortest = place;
        } else if name != other {
            events[*other_position].discriminator = reason(name);
            events[*position].discriminator = reason(other);
        }
    }
}

/// The first fields of `data` that are part of the discriminator.
fn leading_fields<'a>(data: &'a Value, discriminators: &[Value]) -> Vec<&'a Value> {
    let is_leading = |field: &&Value| {
        let names_it = |node: &Value| is_of_field(node) && node["name"] == field["name"];
        let equals_it = |node: &Value| {
            constant(&node["constant"]).is_some_and(|bytes| Some(bytes) == default_value(field))
        };
        let is_constant = field["defaultValueStrategy"] == "omitted";
        let is_stated = field["name"] == "discriminator" || discriminators.iter().any(equals_it);
        (is_constant && is_stated) || discriminators.iter().any(names_it)
    };
    let fields = if data["kind"] == "structTypeNode" { list(&data["fields"]) } else { &[] };
    fields.iter().take(MAX_LEADING_FIELDS).take_while(is_leading).collect()
}

fn joined(parts: impl Iterator<Item = Option<Vec<u8>>>) -> Option<Vec<u8>> {
    Some(parts.collect::<Option<Vec<_>>>()?.concat())
}

fn is_of_field(discriminator: &Value) -> bool {
    discriminator["kind"] == "fieldDiscriminatorNode"
}

/// The bytes that `discriminators` give, if they begin at the start and leave no gap.
fn listed(discriminators: &[Value], leading_fields: &[&Value]) -> Option<Vec<u8>> {
    let mut parts = Vec::new();
    for node in discriminators.iter().filter(|node| node["kind"] != "sizeDiscriminatorNode") {
        let bytes = if is_of_field(node) {
            default_value(leading_fields.iter().find(|field| field["name"] == node["name"])?)?
        } else {
            constant(&node["constant"])?
        };
        let offset = if node["offset"].is_null() { 0 } else { whole_number(&node["offset"])? };
        parts.push((offset, bytes));
    }
    parts.sort();
    parts.dedup();

    let mut bytes = Vec::new();
    for (offset, part) in parts {
        if offset != bytes.len() {
            return None;
        }
        bytes.extend(part);
    }
    Some(bytes)
}

/// The discriminator, from the `listed` bytes and the constant ones that begin the data.
fn reconcile(listed: &[u8], hidden: &[u8], in_fields: &[u8]) -> Result<Vec<u8>, Obstacle> {
    let in_data = [hidden, in_fields].concat();
    let [listed, hidden, in_data] =
        [listed, hidden, &in_data].map(|bytes| bytes.strip_prefix(&CPI_TAG).unwrap_or(bytes));
    if !hidden.is_empty() && hidden == in_fields && listed != in_data {
        Err(Obstacle::new("the IDL does not say whether its discriminator stands once or twice"))
    } else if in_data.is_empty() {
        Ok(listed.to_vec())
    } else if in_data.starts_with(listed) {
        Ok(in_data.to_vec())
    } else {
        Err(Obstacle::new("its discriminator differs from the bytes that begin its data"))
    }
}

fn constant(node: &Value) -> Option<Vec<u8>> {
    encode(&node["type"], &node["value"])
}

fn default_value(field: &Value) -> Option<Vec<u8>> {
    encode(&field["type"], &field["defaultValue"])
}

/// The bytes of `value`, which is of the type `ty`.
fn encode(ty: &Value, value: &Value) -> Option<Vec<u8>> {
    match (text(&ty["kind"]), text(&value["kind"])) {
        (_, "constantValueNode") => constant(value),
        ("fixedSizeTypeNode", _) => {
            let size = whole_number(&ty["size"]).filter(|size| *size <= MAX_CONSTANT_BYTES)?;
            let mut bytes = encode(&ty["type"], value)?;
            bytes.resize(size, 0);
            Some(bytes)
        }
        ("bytesTypeNode", "bytesValueNode") => decode(&value["data"], &value["encoding"]),
        ("stringTypeNode", "stringValueNode") => decode(&value["string"], &ty["encoding"]),
        ("numberTypeNode", "numberValueNode") => number(ty, value["number"].as_u64()?),
        ("arrayTypeNode", _) if ty["count"]["kind"] != "fixedCountNode" => None,
        ("arrayTypeNode", "bytesValueNode") => decode(&value["data"], &value["encoding"]),
        ("arrayTypeNode", "arrayValueNode") => {
            let items = list(&value["items"]).iter().map(|item| encode(&ty["item"], item));
            joined(items)
        }
        _ => None,
    }
}

fn number(ty: &Value, number: u64) -> Option<Vec<u8>> {
    let mut bytes = match text(&ty["format"]) {
        "u8" => vec![u8::try_from(number).ok()?],
        "u16" => u16::try_from(number).ok()?.to_le_bytes().into(),
        "u32" => u32::try_from(number).ok()?.to_le_bytes().into(),
        "u64" => number.to_le_bytes().into(),
        _ => return None,
    };
    if ty["endian"] == "be" {
        bytes.reverse();
    }
    Some(bytes)
}

fn decode(data: &Value, encoding: &Value) -> Option<Vec<u8>> {
    let data = data.as_str().filter(|data| data.len() <= MAX_CONSTANT_BYTES)?;
    match text(encoding) {
        // Real IDLs drop a leading zero.
        "base16" if data.len() % 2 == 1 => hex::decode(format!("0{data}")).ok(),
        "base16" => hex::decode(data).ok(),
        "base58" => bs58::decode(data).into_vec().ok(),
        "base64" => STANDARD.decode(data).ok(),
        "utf8" => Some(data.into()),
        _ => None,
    }
}
