//! Modules as `sui_getNormalizedMoveModulesByPackage` gives them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{NO_TYPE, key, set_variants, with_arguments};
use crate::abi::json::{list, text, whole_number};
use crate::abi::{FieldAbi, Obstacle, StructAbi, VariantAbi};
use crate::address::MoveAddress;

pub(super) fn is_module(json: &Value) -> bool {
    json["name"].is_string() && (json["structs"].is_object() || json["enums"].is_object())
}

pub(super) fn structs(module: &Value) -> Vec<StructAbi> {
    let mut structs = Vec::new();
    for (name, json) in entries(&module["structs"]) {
        let mut declared = declare(name, json);
        declared.fields = fields(&json["fields"]);
        if declared.fields.is_empty() {
            declared.obstacle = Some("the ABI lists no fields for it".to_owned());
        }
        structs.push(declared);
    }
    for (name, json) in entries(&module["enums"]) {
        structs.push(enumeration(name, json));
    }
    structs
}

fn declare(name: &str, json: &Value) -> StructAbi {
    let abilities = json["abilities"].get("abilities").unwrap_or(&json["abilities"]);
    StructAbi {
        name: name.to_owned(),
        abilities: list(abilities).iter().map(|ability| text(ability).to_lowercase()).collect(),
        generic_type_params: vec![json!({}); list(key(json, "typeParameters")).len()],
        ..StructAbi::default()
    }
}

/// `variants` is sorted by name. Only `variantDeclarationOrder`, which older files lack, has their order.
fn enumeration(name: &str, json: &Value) -> StructAbi {
    let variant = |(name, listed): (&String, &Value)| VariantAbi {
        name: name.clone(),
        fields: fields(listed),
    };
    let mut variants: Vec<_> = entries(&json["variants"]).map(variant).collect();
    let order = list(key(json, "variantDeclarationOrder"));
    let positions: BTreeMap<_, _> = order.iter().map(text).zip(0..).collect();
    let position = |variant: &VariantAbi| positions.get(&*variant.name).copied();
    let is_in_order =
        order.len() == variants.len() && variants.iter().all(|variant| position(variant).is_some());
    variants.sort_by_key(position);

    let mut declared = declare(name, json);
    set_variants(&mut declared, variants, is_in_order);
    declared
}

fn fields(listed: &Value) -> Vec<FieldAbi> {
    let field = |field: &Value| {
        let ty = type_name(&field["type"]).ok_or_else(|| Obstacle::new(NO_TYPE));
        FieldAbi::new(text(&field["name"]).to_owned(), ty)
    };
    list(listed).iter().map(field).collect()
}

fn type_name(ty: &Value) -> Option<String> {
    if let Some(primitive) = ty.as_str() {
        return Some(primitive.to_lowercase());
    }
    let (kind, content) = entries(ty).next()?;
    match &**kind {
        "Vector" => Some(format!("vector<{}>", type_name(content)?)),
        "TypeParameter" => Some(format!("T{}", whole_number(content)?)),
        "Struct" => {
            let address: MoveAddress = text(&content["address"]).parse().ok()?;
            let module = text(&content["module"]);
            let name = text(&content["name"]);
            let arguments = list(key(content, "typeArguments")).iter().map(type_name);
            let arguments: Vec<_> = arguments.collect::<Option<_>>()?;
            Some(with_arguments(format!("{address}::{module}::{name}"), &arguments))
        }
        _ => None,
    }
}

fn entries(json: &Value) -> impl Iterator<Item = (&String, &Value)> {
    json.as_object().into_iter().flatten()
}
