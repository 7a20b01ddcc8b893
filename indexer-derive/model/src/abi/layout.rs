//! On-chain types with their nested structs spelled out.

use std::collections::BTreeSet;

use super::{Abis, FieldAbi, StructAbi};
use crate::chain::Encoding;
use crate::move_type::{ModuleId, MoveType, StructType};
use crate::names::{excerpt, printable};
use crate::scanner::MAX_DEPTH;
use crate::shape::{Inner, Members, Scalar, Shape};

/// The key under which a node sends the variant of an enum.
pub const VARIANT_FIELD: &str = "__variant__";

/// How many types one field may expand to. A few small structs can describe billions.
const MAX_TYPES_PER_FIELD: usize = 2_000;

/// How many items an array may have, counting those of the arrays within it. Solana's events are far smaller.
const MAX_ARRAY_ITEMS: usize = 65_536;

/// A field of an event.
#[derive(Clone, Debug)]
pub struct EventField {
    /// Its on-chain name.
    pub name: String,
    /// Its Move type, fit to print.
    pub move_type: String,
    /// What it holds.
    pub layout: Layout,
}

/// An on-chain type, expanded as far as the ABIs at hand allow.
#[derive(Clone, Debug, PartialEq)]
pub enum Layout {
    /// A primitive or a string.
    Scalar(Scalar),
    /// `Object<T>`.
    Object,
    /// `Option<T>`.
    Option(Box<Layout>),
    /// `vector<T>`.
    Vector(Box<Layout>),
    /// `[T; N]`.
    Array(Box<Layout>, usize),
    /// A struct and its fields, in order of declaration.
    Struct(StructType, Vec<(String, Layout)>),
    /// An enum, and the fields of each variant.
    Enum(StructType, Vec<(String, Vec<(String, Layout)>)>),
    /// A struct whose declaration is not at hand.
    Missing(StructType),
    /// A type without a Rust counterpart, or one past the limits of size and depth. With the reason, fit to print.
    Unsupported(String),
}

impl Layout {
    /// The shape to compare a Rust type with.
    pub fn shape(&self) -> Shape {
        let of_struct = |fields: &[(String, Self)]| {
            Shape::Struct(Members::in_order(
                fields.iter().map(|(name, ty)| (name.clone(), ty.shape())),
            ))
        };
        match self {
            Self::Scalar(scalar) => Shape::Scalar(*scalar),
            Self::Object => of_struct(&[("inner".to_owned(), Self::Scalar(Scalar::Address))]),
            Self::Option(inner) => Shape::option(inner.shape()),
            Self::Vector(item) => Shape::vector(item.shape()),
            Self::Array(item, length) => {
                Shape::Array(Inner::Owned(Box::new(item.shape())), *length)
            }
            Self::Struct(_, fields) => of_struct(fields),
            Self::Enum(_, variants) => Shape::Enum(Members::in_order(
                variants.iter().map(|(name, fields)| (name.clone(), of_struct(fields))),
            )),
            Self::Missing(_) | Self::Unsupported(_) => Shape::Unknown,
        }
    }

    /// The first type in it that has no Rust counterpart or is not at hand, if there is one.
    pub fn first_unknown(&self) -> Option<&Self> {
        match self {
            Self::Scalar(_) | Self::Object => None,
            Self::Option(inner) | Self::Vector(inner) | Self::Array(inner, _) => {
                inner.first_unknown()
            }
            Self::Struct(_, fields) => fields.iter().find_map(|(_, field)| field.first_unknown()),
            Self::Enum(_, variants) => variants
                .iter()
                .flat_map(|(_, fields)| fields)
                .find_map(|(_, field)| field.first_unknown()),
            Self::Missing(_) | Self::Unsupported(_) => Some(self),
        }
    }

    pub(super) fn collect_modules(&self, modules: &mut BTreeSet<ModuleId>) {
        let (ty, fields): (_, Vec<_>) = match self {
            Self::Option(inner) | Self::Vector(inner) | Self::Array(inner, _) => {
                return inner.collect_modules(modules);
            }
            Self::Scalar(_) | Self::Object | Self::Unsupported(_) => return,
            Self::Struct(ty, fields) => (ty, fields.iter().collect()),
            Self::Enum(ty, variants) => (ty, variants.iter().flat_map(|(_, f)| f).collect()),
            Self::Missing(ty) => (ty, Vec::new()),
        };
        modules.insert(ty.module.clone());
        for (_, layout) in fields {
            layout.collect_modules(modules);
        }
    }
}

/// A `field` of `owner`, which gives the type arguments.
pub(super) fn expand(abis: &Abis, owner: &StructType, field: &FieldAbi) -> EventField {
    EventField {
        name: field.name.clone(),
        move_type: excerpt(&field.ty),
        layout: Expansion::new(abis).field(field, owner, 0),
    }
}

pub(super) fn event_fields(abis: &Abis, event: &StructType, abi: &StructAbi) -> Vec<EventField> {
    let expand = |field: &FieldAbi| expand(abis, event, field);
    if abi.variants.is_empty() {
        return abi.fields.iter().map(expand).collect();
    }
    match abis.chain.spec().encoding {
        Encoding::Json => flattened_variants(abi, expand),
        // In bytes, an event that is an enum is the same as a struct with that enum as its one field.
        Encoding::Binary(_) => {
            let layout = Expansion::new(abis).named(event, 0);
            vec![EventField { name: "value".to_owned(), move_type: event.to_string(), layout }]
        }
    }
}

/// In JSON, an event that is an enum has the name of its variant beside that variant's fields.
fn flattened_variants(
    abi: &StructAbi,
    expand: impl Fn(&FieldAbi) -> EventField,
) -> Vec<EventField> {
    let mut fields = vec![EventField {
        name: VARIANT_FIELD.to_owned(),
        move_type: "0x1::string::String".to_owned(),
        layout: Layout::Scalar(Scalar::String),
    }];
    let declared = || abi.variants.iter().flat_map(|variant| &variant.fields);
    let mut seen = BTreeSet::new();
    for first in declared().filter(|field| seen.insert(&field.name)) {
        let namesakes: Vec<_> = declared().filter(|other| other.name == first.name).collect();
        let mut field = expand(first);
        if namesakes.iter().any(|other| other.ty != first.ty) {
            field.layout = Layout::Unsupported("its type differs between variants".to_owned());
        }
        if namesakes.len() < abi.variants.len() && !matches!(field.layout, Layout::Option(_)) {
            field.layout = Layout::Option(Box::new(field.layout));
        }
        fields.push(field);
    }
    fields
}

struct Expansion<'a> {
    abis: &'a Abis,
    budget: usize,
    /// The product of the lengths of the arrays around the type at hand.
    array_items: usize,
    /// The nested field at hand, as `Type.field`.
    place: Option<String>,
}

impl<'a> Expansion<'a> {
    const TOO_LARGE: &'static str = "the type holds itself, or is too deep or too large";

    fn new(abis: &'a Abis) -> Self {
        Self { abis, budget: MAX_TYPES_PER_FIELD, array_items: 1, place: None }
    }

    fn field(&mut self, field: &FieldAbi, owner: &StructType, depth: usize) -> Layout {
        self.place = (depth > 0).then(|| format!("{}.{}", owner.name, field.name));
        if let Some(obstacle) = &field.obstacle {
            return self.unsupported(&printable(obstacle));
        }
        match MoveType::parse_field(&field.ty) {
            Ok(ty) if self.spend(ty.size()) => self.ty(&ty.instantiate(&owner.arguments), depth),
            Ok(_) => self.unsupported(Self::TOO_LARGE),
            Err(_) => self.unsupported_type(&field.ty),
        }
    }

    fn ty(&mut self, ty: &MoveType, depth: usize) -> Layout {
        // Half the lock's limit, since an enum takes two levels there.
        if depth >= MAX_DEPTH / 2 - 1 || !self.spend(ty.size()) {
            return self.unsupported(Self::TOO_LARGE);
        }
        match ty {
            MoveType::Primitive(name) => Scalar::from_move_name(name)
                .map_or_else(|| self.unsupported_type(name), Layout::Scalar),
            MoveType::Vector(item) => Layout::Vector(Box::new(self.ty(item, depth + 1))),
            MoveType::Array(item, length) => self.array(item, *length, depth + 1),
            MoveType::Struct(ty) => self.named(ty, depth + 1),
            MoveType::Parameter(_) | MoveType::Any => {
                self.unsupported("the type is a type argument, which must be given in place of `_`")
            }
        }
    }

    fn array(&mut self, item: &MoveType, length: usize, depth: usize) -> Layout {
        let around = self.array_items;
        let items = around.saturating_mul(length.max(1));
        if items > MAX_ARRAY_ITEMS {
            return self.unsupported(&format!("an array has more than {MAX_ARRAY_ITEMS} items"));
        }
        self.array_items = items;
        let item = self.ty(item, depth);
        self.array_items = around;
        Layout::Array(Box::new(item), length)
    }

    fn unsupported_type(&self, name: &str) -> Layout {
        self.unsupported(&format!("the type `{}` is not supported", excerpt(name)))
    }

    fn named(&mut self, ty: &StructType, depth: usize) -> Layout {
        let texts = [("string", "String"), ("ascii", "String"), ("type_name", "TypeName")];
        if texts.iter().any(|(module, name)| ty.is_standard(module, name)) {
            return Layout::Scalar(Scalar::String);
        }
        let path = format!("{}::{}", ty.module, ty.name);
        let wrappers = self.abis.chain.spec().scalar_structs;
        if let Some((_, scalar)) = wrappers.iter().find(|(name, _)| *name == path) {
            return Layout::Scalar(*scalar);
        }
        if ty.is_standard("object", "Object") {
            return Layout::Object;
        }
        if ty.is_standard("option", "Option")
            && let [inner] = &*ty.arguments
        {
            return Layout::Option(Box::new(self.ty(inner, depth)));
        }
        let Some(declared) = self.abis.declaration(ty) else { return Layout::Missing(ty.clone()) };
        if let Some(obstacle) = declared.obstacle() {
            return Layout::Unsupported(format!("`{}` cannot be read: {obstacle}", ty.name));
        }
        let mut fields = |fields: &[FieldAbi]| -> Vec<_> {
            fields.iter().map(|field| (field.name.clone(), self.field(field, ty, depth))).collect()
        };
        match &*declared.variants {
            [] => Layout::Struct(ty.clone(), fields(&declared.fields)),
            variants => Layout::Enum(
                ty.clone(),
                variants.iter().map(|v| (v.name.clone(), fields(&v.fields))).collect(),
            ),
        }
    }

    fn unsupported(&self, reason: &str) -> Layout {
        Layout::Unsupported(match &self.place {
            Some(place) => format!("in `{place}`, {reason}"),
            None => reason.to_owned(),
        })
    }

    fn spend(&mut self, types: usize) -> bool {
        self.budget = self.budget.saturating_sub(types);
        self.budget > 0
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::read_modules;
    use super::*;

    fn fields(list: &[(&str, &str)]) -> Value {
        list.iter().map(|(name, ty)| json!({"name": name, "type": ty})).collect()
    }

    fn shapes(structs: Value, event: &str) -> Vec<String> {
        let module = json!({"address": "0xa", "name": "m", "structs": structs});
        let mut abis = Abis::default();
        abis.insert(read_modules(&module.to_string()).unwrap().remove(0));
        let fields = abis.event_fields(&event.parse().unwrap()).unwrap().unwrap();
        fields.iter().map(|field| format!("{}: {}", field.name, field.layout.shape())).collect()
    }

    #[test]
    fn type_arguments_reach_nested_structs() {
        let event = fields(&[("a", "0xa::m::Box<vector<T0>>"), ("b", "0xb::far::Away")]);
        let structs = json!([
            {"name": "E", "generic_type_params": [{}], "fields": event},
            {"name": "Box", "generic_type_params": [{}], "fields": fields(&[("v", "T0")])},
        ]);
        assert_eq!(shapes(structs, "0xa::m::E<u256>"), ["a: { v: Vec<U256> }", "b: _"]);
    }

    #[test]
    fn an_enum_event_is_flat_and_optional_where_its_variants_differ() {
        let structs = json!([{"name": "E", "variants": [
            {"name": "V1", "fields": fields(&[("a", "u8")])},
            {"name": "V2", "fields": fields(&[("a", "u8"), ("b", "bool")])},
        ]}]);
        assert_eq!(
            shapes(structs, "0xa::m::E"),
            ["__variant__: String", "a: u8", "b: Option<bool>"]
        );
    }

    #[test]
    fn a_type_that_holds_itself_ends_in_a_shape_that_the_lock_can_read() {
        let recursive = fields(&[("a", "0xa::m::E"), ("b", "0xa::m::E"), ("c", "0xa::m::E")]);
        let expanded = shapes(json!([{"name": "E", "fields": recursive}]), "0xa::m::E");
        assert!(expanded[0]["a: ".len()..].parse::<Shape>().is_ok());
    }
}
