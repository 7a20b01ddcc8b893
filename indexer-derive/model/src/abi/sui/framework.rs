//! The types of Sui's own packages that events and objects often hold. A package's file names them, and no more.
//!
//! An upgrade cannot change a type, so these layouts stay right.

use serde_json::json;

use crate::abi::{FieldAbi, Module, StructAbi};
use crate::move_type::ModuleId;

/// A struct's module and name, the number of its type parameters, and its fields.
type Declaration = (&'static str, &'static str, usize, &'static [(&'static str, &'static str)]);

const UID: (&str, &str) = ("id", "0x2::object::UID");
/// The entries of a collection are dynamic fields, so it holds only their number.
const COLLECTION: &[(&str, &str)] = &[UID, ("size", "u64")];

const STRUCTS: &[Declaration] = &[
    ("0x1::fixed_point32", "FixedPoint32", 0, &[("value", "u64")]),
    ("0x1::bit_vector", "BitVector", 0, &[("length", "u64"), ("bit_field", "vector<bool>")]),
    ("0x2::url", "Url", 0, &[("url", "0x1::ascii::String")]),
    ("0x2::vec_map", "VecMap", 2, &[("contents", "vector<0x2::vec_map::Entry<T0, T1>>")]),
    ("0x2::vec_map", "Entry", 2, &[("key", "T0"), ("value", "T1")]),
    ("0x2::vec_set", "VecSet", 1, &[("contents", "vector<T0>")]),
    ("0x2::balance", "Balance", 1, &[("value", "u64")]),
    ("0x2::balance", "Supply", 1, &[("value", "u64")]),
    ("0x2::bag", "Bag", 0, COLLECTION),
    ("0x2::object_bag", "ObjectBag", 0, COLLECTION),
    ("0x2::table", "Table", 2, COLLECTION),
    ("0x2::object_table", "ObjectTable", 2, COLLECTION),
    ("0x2::table_vec", "TableVec", 1, &[("contents", "0x2::table::Table<u64, T0>")]),
    ("0x2::versioned", "Versioned", 0, &[UID, ("version", "u64")]),
];

/// The module `id`, if it is one of those that are known without a node or a file.
pub fn framework_module(id: &ModuleId) -> Option<Module> {
    let field = |(name, ty): &(&str, &str)| FieldAbi::new((*name).to_owned(), Ok((*ty).to_owned()));
    let declare = |(_, name, parameters, fields): Declaration| StructAbi {
        name: name.to_owned(),
        abilities: ["copy", "drop", "store"].map(str::to_owned).into(),
        generic_type_params: vec![json!({}); parameters],
        fields: fields.iter().map(field).collect(),
        ..StructAbi::default()
    };
    let wanted = id.to_string();
    let declared = STRUCTS.iter().copied().filter(|(module, ..)| *module == wanted);
    let structs: Vec<_> = declared.map(declare).collect();
    (!structs.is_empty()).then(|| Module {
        id: id.clone(),
        title: id.name.clone(),
        structs,
        functions: None,
    })
}
