//! Modules as gRPC's `GetPackage` gives them, with numbers or names for its enums.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Listed, NO_TYPE, key, set_variants, with_arguments};
use crate::abi::json::{list, text, whole_number};
use crate::abi::{FieldAbi, Obstacle, StructAbi, VariantAbi};
use crate::address::MoveAddress;

// Each list has the names of one of the protocol's enums, in the order of their numbers from 1.
const ABILITIES: [&str; 4] = ["copy", "drop", "store", "key"];
const KINDS: [&str; 2] = ["struct", "enum"];
const TYPES: [&str; 11] = [
    "address",
    "bool",
    "u8",
    "u16",
    "u32",
    "u64",
    "u128",
    "u256",
    "vector",
    "datatype",
    "parameter",
];

pub(super) fn is_module(json: &Value) -> bool {
    json["name"].is_string() && (json["datatypes"].is_array() || json["functions"].is_array())
}

/// Which version of a package first had each of its types.
///
/// Only `definingId` tells. A datatype's own `typeName` begins with the version that was fetched,
/// and a field's with the first version, which lacks the types that came later.
pub(super) struct Definers {
    /// The version that was fetched.
    address: MoveAddress,
    /// By `module::Name`.
    by_type: BTreeMap<String, MoveAddress>,
    /// The first version, if it can be inferred from the file.
    original: Option<MoveAddress>,
}

impl Definers {
    pub fn of(address: MoveAddress, modules: &[Listed<'_>]) -> Self {
        let mut by_type = BTreeMap::new();
        let mut mentioned = BTreeSet::new();
        for listed in modules {
            for datatype in list(&listed.module["datatypes"]) {
                let name = format!("{}::{}", listed.name(), text(&datatype["name"]));
                by_type.extend(defining_id(datatype).map(|definer| (name, definer)));
                note_addresses(&datatype["fields"], &mut mentioned);
                note_addresses(&datatype["variants"], &mut mentioned);
            }
        }
        let stated = modules.iter().find_map(|listed| key(listed.package, "originalId").as_str());
        // Fields name no version of their own package but the first.
        let mut versions = by_type.values().copied().chain([address]);
        let inferred = versions.find(|version| mentioned.contains(version));
        let original = stated.and_then(|id| id.parse().ok()).or(inferred);
        Self { address, by_type, original }
    }

    pub fn are_stated(&self) -> bool {
        !self.by_type.is_empty()
    }

    /// The type that a field calls `name`, at the address that its values carry.
    fn resolve(&self, name: &str) -> Option<String> {
        let (address, path) = split_address(name)?;
        // A dependency may have a type of the same module and name.
        let definer = self.by_type.get(path).filter(|_| self.original == Some(address));
        Some(format!("{}::{path}", definer.unwrap_or(&address)))
    }
}

fn split_address(type_name: &str) -> Option<(MoveAddress, &str)> {
    let (address, path) = type_name.split_once("::")?;
    Some((address.parse().ok()?, path))
}

/// Notes the address of every datatype that `json` names.
fn note_addresses(json: &Value, addresses: &mut BTreeSet<MoveAddress>) {
    match json {
        Value::Array(items) => items.iter().for_each(|item| note_addresses(item, addresses)),
        Value::Object(members) => {
            for member in members.values() {
                note_addresses(member, addresses);
            }
        }
        _ => addresses.extend(split_address(text(json)).map(|(address, _)| address)),
    }
}

fn defining_id(datatype: &Value) -> Option<MoveAddress> {
    text(key(datatype, "definingId")).parse().ok()
}

pub(super) fn structs(module: &Value, definers: &Definers) -> Vec<StructAbi> {
    list(&module["datatypes"]).iter().map(|datatype| declare(datatype, definers)).collect()
}

fn declare(datatype: &Value, definers: &Definers) -> StructAbi {
    let definer = defining_id(datatype);
    let abilities = list(&datatype["abilities"]).iter();
    let mut declared = StructAbi {
        name: text(&datatype["name"]).to_owned(),
        defined_by: definer.filter(|id| *id != definers.address).map(|id| id.to_string()),
        abilities: abilities.filter_map(|ability| enum_name(ability, &ABILITIES)).collect(),
        generic_type_params: vec![json!({}); list(key(datatype, "typeParameters")).len()],
        fields: fields(datatype, definers),
        ..StructAbi::default()
    };
    let variant = |variant: &Value| VariantAbi {
        name: text(&variant["name"]).to_owned(),
        fields: fields(variant, definers),
    };
    let variants: Vec<_> = by_position(&datatype["variants"]).map(variant).collect();
    let is_enum = enum_name(&datatype["kind"], &KINDS).is_some_and(|kind| kind == "enum");
    if is_enum || !variants.is_empty() {
        // A file without `definingId` was converted from one that may have its variants sorted by name.
        set_variants(&mut declared, variants, definer.is_some());
    }
    declared
}

fn fields(owner: &Value, definers: &Definers) -> Vec<FieldAbi> {
    let field = |field: &Value| {
        let ty = type_name(&field["type"], definers).ok_or_else(|| Obstacle::new(NO_TYPE));
        FieldAbi::new(text(&field["name"]).to_owned(), ty)
    };
    by_position(&owner["fields"]).map(field).collect()
}

/// Protobuf's JSON may leave out a position of 0.
fn by_position(members: &Value) -> impl Iterator<Item = &Value> {
    let mut members: Vec<_> = list(members).iter().collect();
    members.sort_by_key(|member| whole_number(&member["position"]).unwrap_or(0));
    members.into_iter()
}

fn type_name(ty: &Value, definers: &Definers) -> Option<String> {
    let kind = enum_name(&ty["type"], &TYPES)?;
    let name = match &*kind {
        "datatype" => definers.resolve(text(key(ty, "typeName")))?,
        "parameter" => format!("T{}", whole_number(key(ty, "typeParameter")).unwrap_or(0)),
        _ => kind,
    };
    let arguments = list(key(ty, "typeParameterInstantiation")).iter();
    let arguments = arguments.map(|argument| type_name(argument, definers));
    Some(with_arguments(name, &arguments.collect::<Option<Vec<_>>>()?))
}

/// The name, in lower case, of a value that is given by its name or by its number.
fn enum_name(value: &Value, names: &[&str]) -> Option<String> {
    match whole_number(value) {
        Some(number) => names.get(number.checked_sub(1)?).map(|name| (*name).to_owned()),
        None => value.as_str().map(str::to_lowercase),
    }
}
