//! Codama IDLs. Their types state their own layouts, of which those that equal Borsh are read.

use std::collections::BTreeMap;

use heck::ToUpperCamelCase;
use serde_json::{Value, json};

use super::codama_discriminator::{Split, refuse_overlaps, split};
use super::instruction::{AbsentAccount, Instruction};
use super::{Body, Definition, Event, Field, Idl, Type, Variant, names, positional};
use crate::abi::json::{list, text, whole_number};
use crate::abi::{AccountAbi, Obstacle};
use crate::names::excerpt;

pub(super) fn is_idl(json: &Value) -> bool {
    json["kind"] == "rootNode" || json["kind"] == "programNode"
}

/// The main program, and each further one that has events.
pub(super) fn read(root: &Value) -> Vec<Idl> {
    let main = root.get("program").unwrap_or(root);
    let further = list(&root["additionalPrograms"]).iter();
    let further = further.filter(|program| !list(&program["events"]).is_empty());
    [main].into_iter().chain(further).map(|program| Program(program).read()).collect()
}

struct Program<'a>(&'a Value);

impl Program<'_> {
    fn read(&self) -> Idl {
        let definition = |node: &Value| Definition {
            name: type_name(node),
            parameters: 0,
            body: self.body(&node["type"]),
        };
        let defined = list(&self.0["definedTypes"]);
        let definitions = defined.iter().map(definition).collect();
        let types = defined.iter().map(|node| (text(&node["name"]), &node["type"])).collect();
        let events = list(&self.0["events"]).iter().map(|event| self.event(event, &types));
        let mut events: Vec<_> = events.collect();
        refuse_overlaps(&mut events);
        let instructions = self.instructions(&types);
        Idl::new(
            text(&self.0["name"]),
            text(&self.0["publicKey"]),
            events,
            instructions,
            definitions,
        )
    }

    fn instructions(&self, types: &BTreeMap<&str, &Value>) -> Vec<Instruction> {
        let nodes = list(&self.0["instructions"]);
        let data_of = |node: &Value| {
            let data = json!({ "kind": "structTypeNode", "fields": node["arguments"] });
            let as_event = json!({ "name": node["name"], "discriminators": node["discriminators"], "data": data });
            self.event(&as_event, types)
        };
        let mut all_data = Vec::from_iter(nodes.iter().map(data_of));
        refuse_overlaps(&mut all_data);

        let account = |node: &Value| AccountAbi {
            name: text(&node["name"]).to_owned(),
            is_optional: node["isOptional"] == true,
            is_signer: node["isSigner"] == true,
        };
        let with_accounts = |(node, data): (&Value, Event)| {
            let absent = match text(&node["optionalAccountStrategy"]) {
                "omitted" => AbsentAccount::Omitted,
                _ => AbsentAccount::ProgramId,
            };
            Instruction::new(data, list(&node["accounts"]).iter().map(account).collect(), absent)
        };
        nodes.iter().zip(all_data).map(with_accounts).collect()
    }

    fn event(&self, event: &Value, types: &BTreeMap<&str, &Value>) -> Event {
        let Split { discriminator, data, leading_fields } = split(event, types);
        let mut body = self.body(data);
        if let Body::Struct(fields) = &mut body {
            fields.drain(..leading_fields);
        }
        Event { name: type_name(event), discriminator, body }
    }

    fn body(&self, node: &Value) -> Body {
        let read = match text(&node["kind"]) {
            "structTypeNode" | "tupleTypeNode" => self.fields(node).map(Body::Struct),
            "enumTypeNode" => self.variants(node).map(Body::Enum),
            _ => Ok(Body::Alias(self.ty(node))),
        };
        read.unwrap_or_else(Body::Unreadable)
    }

    fn fields(&self, node: &Value) -> Result<Vec<Field>, Obstacle> {
        let field = |field: &Value| Field {
            name: text(&field["name"]).to_owned(),
            ty: self.ty(&field["type"]),
        };
        match text(&node["kind"]) {
            "structTypeNode" => {
                Ok(names::in_snake_case(members(&node["fields"])?.iter().map(field).collect()))
            }
            "tupleTypeNode" => {
                Ok(positional(members(&node["items"])?.iter().map(|item| self.ty(item))))
            }
            _ => Err(unsupported(node)),
        }
    }

    fn variants(&self, node: &Value) -> Result<Vec<Variant>, Obstacle> {
        expect_number(&node["size"], "u8", "the tag of its enum")?;
        let variant = |(position, variant): (usize, &Value)| {
            let name = type_name(variant);
            let tag = &variant["discriminator"];
            if !tag.is_null() && whole_number(tag) != Some(position) {
                let name = excerpt(&name);
                return Err(Obstacle::new(format!(
                    "the tag of `{name}` is not its position, as it is in Borsh"
                )));
            }
            let fields = match text(&variant["kind"]) {
                "enumEmptyVariantTypeNode" => Vec::new(),
                "enumStructVariantTypeNode" => self.fields(&variant["struct"])?,
                "enumTupleVariantTypeNode" => self.fields(&variant["tuple"])?,
                _ => return Err(unsupported(variant)),
            };
            Ok(Variant { name, fields })
        };
        list(&node["variants"]).iter().enumerate().map(variant).collect()
    }

    fn ty(&self, node: &Value) -> Type {
        self.borsh_type(node).unwrap_or_else(Type::Unreadable)
    }

    fn borsh_type(&self, node: &Value) -> Result<Type, Obstacle> {
        Ok(match text(&node["kind"]) {
            "numberTypeNode" => Type::Primitive(number_format(node)?.to_owned()),
            "amountTypeNode" | "solAmountTypeNode" | "dateTimeTypeNode" => self.ty(&node["number"]),
            "publicKeyTypeNode" => Type::Primitive("pubkey".to_owned()),
            "booleanTypeNode" => {
                expect_number(&node["size"], "u8", "its boolean")?;
                Type::Primitive("bool".to_owned())
            }
            "optionTypeNode" if node["fixed"] == true => {
                return Err(Obstacle::new("its option has a fixed size, which Borsh's has not"));
            }
            "optionTypeNode" => {
                expect_number(&node["prefix"], "u8", "the tag of its option")?;
                Type::Option(Box::new(self.ty(&node["item"])))
            }
            "sizePrefixTypeNode" if is_text_or_bytes(&node["type"]) => {
                expect_number(&node["prefix"], "u32", "its length")?;
                if is_utf8(&node["type"]) { Type::String } else { Type::Vector(Type::byte()) }
            }
            "fixedSizeTypeNode" if is_text_or_bytes(&node["type"]) => {
                Type::Array(Type::byte(), length(&node["size"])?)
            }
            "arrayTypeNode" | "setTypeNode" => repeated(self.ty(&node["item"]), &node["count"])?,
            "mapTypeNode" => {
                let entry = Type::entry(self.ty(&node["key"]), self.ty(&node["value"]));
                repeated(entry, &node["count"])?
            }
            "structTypeNode" | "tupleTypeNode" | "enumTypeNode" => {
                Type::Inline(Box::new(self.body(node)))
            }
            "definedTypeLinkNode" => self.link(node)?,
            _ => return Err(unsupported(node)),
        })
    }

    fn link(&self, node: &Value) -> Result<Type, Obstacle> {
        let name = type_name(node);
        match node["program"]["name"].as_str() {
            Some(other) if self.0["name"] != other => Err(Obstacle::new(format!(
                "`{}` is a type of the program `{}`",
                excerpt(&name),
                excerpt(other)
            ))),
            _ => Ok(Type::Defined(name, Vec::new())),
        }
    }
}

/// Codama writes every name in camel case, and programs begin those of types with a capital.
fn type_name(node: &Value) -> String {
    let name = text(&node["name"]);
    match name.split_at_checked(1) {
        Some((first, rest)) if name.chars().all(|c| c.is_ascii_alphanumeric()) => {
            first.to_ascii_uppercase() + rest
        }
        _ => name.to_upper_camel_case(),
    }
}

/// A list that Codama leaves out when it is empty.
fn members(json: &Value) -> Result<&[Value], Obstacle> {
    if json.is_null() || json.is_array() {
        Ok(list(json))
    } else {
        Err(Obstacle::new("its fields are not a list"))
    }
}

fn is_text_or_bytes(node: &Value) -> bool {
    node["kind"] == "stringTypeNode" || node["kind"] == "bytesTypeNode"
}

/// A string in another encoding is bytes on chain, which Codama's clients only show as text.
fn is_utf8(node: &Value) -> bool {
    node["kind"] == "stringTypeNode" && ["utf8", ""].contains(&text(&node["encoding"]))
}

fn repeated(item: Type, count: &Value) -> Result<Type, Obstacle> {
    match text(&count["kind"]) {
        "fixedCountNode" => Ok(Type::Array(Box::new(item), length(&count["value"])?)),
        "prefixedCountNode" => {
            expect_number(&count["prefix"], "u32", "its length")?;
            Ok(Type::Vector(Box::new(item)))
        }
        _ => Err(unsupported(count)),
    }
}

fn length(json: &Value) -> Result<usize, Obstacle> {
    whole_number(json).ok_or_else(|| Obstacle::new("its size is not a number"))
}

fn number_format(node: &Value) -> Result<&str, Obstacle> {
    match text(&node["format"]) {
        _ if node["kind"] != "numberTypeNode" => Err(unsupported(node)),
        "shortU16" => Err(Obstacle::new("a `shortU16` is not Borsh")),
        format @ ("u8" | "i8") => Ok(format),
        _ if node["endian"] == "be" => Err(Obstacle::new("a big-endian number is not Borsh")),
        format => Ok(format),
    }
}

/// Refuses a tag or a length that is not the number which Borsh has there. That is also the default.
fn expect_number(node: &Value, borsh: &str, what: &str) -> Result<(), Obstacle> {
    let format = if node.is_null() { borsh } else { number_format(node)? };
    if format == borsh {
        return Ok(());
    }
    Err(Obstacle::new(format!("{what} is a `{}`, where Borsh has a `{borsh}`", excerpt(format))))
}

fn unsupported(node: &Value) -> Obstacle {
    match text(&node["kind"]) {
        "" => Obstacle::new("the IDL gives no type for it"),
        kind => Obstacle::new(format!("its `{}` is not a layout of Borsh", excerpt(kind))),
    }
}
