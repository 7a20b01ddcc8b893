//! Anchor IDLs, in the format up to 0.29 and in the one since, with Shank's maps, sets and tuples.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::anchor_padding::padded_types;
use super::{
    Body, Definition, Event, Field, Idl, Type, Variant, anchor_instructions, names, rust_type,
};
use crate::abi::Obstacle;
use crate::abi::json::{list, text, whole_number};
use crate::names::excerpt;
use crate::solana::default_discriminator;

/// Each tuple and map within a definition repeats its generic parameters.
const MAX_GENERICS: usize = 32;

pub(super) fn is_idl(json: &Value) -> bool {
    json["events"].is_array() || json["instructions"].is_array()
}

pub(super) fn read(json: &Value) -> Idl {
    // In the old format, an account's type is not among the others. A field names it only if none of
    // those has its name.
    let types = list(&json["types"]);
    let type_names: BTreeSet<_> =
        types.iter().map(|definition| text(&definition["name"])).collect();
    let accounts = list(&json["accounts"]).iter();
    let accounts = accounts.filter(|account| !type_names.contains(text(&account["name"])));
    let listed = types.iter().chain(accounts);
    let listed: Vec<_> = listed.filter(|definition| definition.get("type").is_some()).collect();
    let by_name: BTreeMap<_, _> =
        listed.iter().map(|definition| (text(&definition["name"]), *definition)).collect();
    let is_camel_case = json["metadata"].get("spec").is_none();
    let scope = Scope { by_name: &by_name, is_camel_case, generics: &[] };

    let definitions = listed.iter().map(|definition| scope.definition(definition)).collect();
    let padded = padded_types(&by_name);
    let events = list(&json["events"]).iter().map(|event| scope.event(event, &padded)).collect();
    let title = json["metadata"]["name"].as_str().unwrap_or(text(&json["name"]));
    let address = json["address"].as_str().unwrap_or(text(&json["metadata"]["address"]));
    let arguments =
        |listed: &Value| scope.fields(listed).map_or_else(Body::Unreadable, Body::Struct);
    let instructions = anchor_instructions::read(json, arguments);
    Idl::new(title, address, events, instructions, definitions)
}

/// Where a type is written.
struct Scope<'a> {
    by_name: &'a BTreeMap<&'a str, &'a Value>,
    is_camel_case: bool,
    /// The generic parameters of the definition around it.
    generics: &'a [Value],
}

impl Scope<'_> {
    fn event(&self, event: &Value, padded: &BTreeSet<&str>) -> Event {
        let name = text(&event["name"]);
        let discriminator = match &event["discriminator"] {
            Value::Null => Ok(default_discriminator(name)),
            listed => serde_json::from_value(listed.clone())
                .map_err(|_| Obstacle::new("its discriminator is not a list of bytes")),
        };
        // The old format has the fields in the event, and the new one in a type of its name.
        let body = match self.by_name.get(name) {
            _ if event.get("fields").is_some() => self.body(event),
            None => Body::Unreadable(Obstacle::new("the IDL does not define its fields")),
            // A zero-copy event is written as it lies in memory. Without padding, that is Borsh.
            Some(definition)
                if text(&definition["serialization"]).starts_with("bytemuck")
                    && padded.contains(name) =>
            {
                let reason = "it is written as it lies in memory, not as Borsh, and a `bytemuckunsafe` type may hold padding";
                Body::Unreadable(Obstacle::new(reason))
            }
            Some(_) => Body::Alias(Type::Defined(name.to_owned(), Vec::new())),
        };
        Event { name: name.to_owned(), discriminator, body }
    }

    fn definition(&self, definition: &Value) -> Definition {
        let generics = list(&definition["generics"]);
        let format = &definition["serialization"];
        // `bytemuck` says how accounts keep a type. Within an event it is written as Borsh.
        let is_borsh =
            format.is_null() || ["borsh", "bytemuck", "bytemuckunsafe"].contains(&text(format));
        let scope = Scope { generics, ..*self };
        let body = if !is_borsh {
            not_borsh(format)
        } else if generics.len() > MAX_GENERICS {
            Body::Unreadable(Obstacle::new(format!(
                "it has more than {MAX_GENERICS} generic parameters"
            )))
        } else {
            scope.body(&definition["type"])
        };
        Definition { name: text(&definition["name"]).to_owned(), parameters: generics.len(), body }
    }

    fn body(&self, body: &Value) -> Body {
        if let Some(aliased) = body.get("alias").or(body.get("value")) {
            return Body::Alias(self.ty(aliased));
        }
        let read = match text(&body["kind"]) {
            _ if !body.is_object() => Err(Obstacle::new("its definition is malformed")),
            kind if kind == "enum" || body.get("variants").is_some() => {
                let variants = list(&body["variants"]).iter().map(|variant| self.variant(variant));
                variants.collect::<Result<_, _>>().map(Body::Enum)
            }
            "struct" | "" => self.fields(&body["fields"]).map(Body::Struct),
            kind => Err(Obstacle::new(format!("it is of the unknown kind `{}`", excerpt(kind)))),
        };
        read.unwrap_or_else(Body::Unreadable)
    }

    fn variant(&self, variant: &Value) -> Result<Variant, Obstacle> {
        Ok(Variant {
            name: text(&variant["name"]).to_owned(),
            fields: self.fields(&variant["fields"])?,
        })
    }

    fn fields(&self, listed: &Value) -> Result<Vec<Field>, Obstacle> {
        let listed = match listed {
            Value::Null => return Ok(Vec::new()),
            fields => {
                fields.as_array().ok_or_else(|| Obstacle::new("its `fields` are not a list"))?
            }
        };
        let field = |(position, field): (usize, &Value)| match field["name"].as_str() {
            Some(name) => Field { name: name.to_owned(), ty: self.ty(&field["type"]) },
            None => Field { name: position.to_string(), ty: self.ty(field) },
        };
        let fields = listed.iter().enumerate().map(field).collect();
        Ok(if self.is_camel_case { names::in_snake_case(fields) } else { fields })
    }

    fn ty(&self, ty: &Value) -> Type {
        if let Value::String(word) = ty {
            return match &**word {
                "string" => Type::String,
                "bytes" => Type::Vector(Type::byte()),
                "publicKey" => Type::Primitive("pubkey".to_owned()),
                _ => Type::Primitive(word.clone()),
            };
        }
        if ty.get("kind").is_some() {
            return Type::Inline(Box::new(self.body(ty)));
        }
        let Some((kind, content)) = ty.as_object().and_then(|ty| ty.iter().next()) else {
            return Type::Unreadable(Obstacle::new("the IDL gives no type for it"));
        };
        let inner = |ty| Box::new(self.ty(ty));
        match &**kind {
            "option" => Type::Option(inner(content)),
            "vec" | "hashSet" | "bTreeSet" => Type::Vector(inner(content)),
            "hashMap" | "bTreeMap" => {
                Type::Vector(Box::new(Type::entry(self.ty(&content[0]), self.ty(&content[1]))))
            }
            "tuple" if content.is_array() => {
                Type::tuple(list(content).iter().map(|item| self.ty(item)))
            }
            "array" | "genericLenArray" => match whole_number(&content[1]) {
                Some(length) => Type::Array(inner(&content[0]), length),
                None => Type::Unreadable(Obstacle::new("the length of its array is not a number")),
            },
            "generic" => self.parameter(content),
            "defined" | "definedWithTypeArgs" => self.defined(content),
            "coption" => Type::Unreadable(Obstacle::new("a `COption` is not Borsh")),
            _ => Type::Unreadable(Obstacle::new(format!(
                "the type `{}` is not supported",
                excerpt(kind)
            ))),
        }
    }

    fn parameter(&self, name: &Value) -> Type {
        match self.generics.iter().position(|generic| generic == name || generic["name"] == *name) {
            Some(position) => Type::Parameter(position),
            None => Type::Unreadable(Obstacle::new(format!(
                "there is no parameter `{}`",
                excerpt(text(name))
            ))),
        }
    }

    fn defined(&self, reference: &Value) -> Type {
        let name = reference.as_str().unwrap_or(text(&reference["name"]));
        if !self.by_name.contains_key(name) {
            // Anchor up to 0.29 wrote the Rust source of a type that it did not know.
            return rust_type::parse(name).unwrap_or(Type::Defined(name.to_owned(), Vec::new()));
        }
        let argument = |argument: &Value| match argument.get("value") {
            Some(_) => Type::Unreadable(Obstacle::new("const generics are not supported")),
            None => self.ty(argument.get("type").unwrap_or(argument)),
        };
        let arguments = list(&reference["generics"]).iter().chain(list(&reference["args"]));
        Type::Defined(name.to_owned(), arguments.map(argument).collect())
    }
}

fn not_borsh(format: &Value) -> Body {
    Body::Unreadable(Obstacle::new(format!(
        "it is serialized as {}, not as Borsh",
        excerpt(&format.to_string())
    )))
}
