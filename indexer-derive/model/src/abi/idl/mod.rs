//! Anchor IDLs, in the format up to 0.29 and in the one since, as modules.

use heck::ToSnakeCase;
use serde_json::Value;

use super::read::{AbiError, parse};
use super::{FieldAbi, Module, StructAbi, VariantAbi};
use crate::move_type::ModuleId;
use crate::names::{excerpt, is_identifier};
use crate::solana::{default_discriminator, parse_key};

/// Ends aliases that lead in a circle.
const MAX_DEPTH: usize = 16;
/// A type name that the layout of an event will not find.
const UNSUPPORTED: &str = "unsupported";

/// An IDL, which need not say which program it is for.
pub struct Idl(Value);

impl Idl {
    /// Reads the text of an IDL's file.
    pub fn parse(text: &str) -> Result<Self, AbiError> {
        match parse(text)? {
            json if json["kind"] == "rootNode" => {
                Err(AbiError("it is a Codama IDL, not one of Anchor".to_owned()))
            }
            json if json["events"].is_array() => Ok(Self(json)),
            _ => Err(AbiError("it is not an Anchor IDL with `events`".to_owned())),
        }
    }

    /// The program that it names.
    pub fn program(&self) -> Option<ModuleId> {
        let address = self.0["address"].as_str().or(self.0["metadata"]["address"].as_str())?;
        parse_key(address.trim()).map(ModuleId::program)
    }

    /// Its events and types, as those of `program`.
    pub fn to_module(&self, program: &ModuleId) -> Result<Module, AbiError> {
        let events = list(&self.0["events"]).iter().map(|event| {
            // The old format has the fields in the event, and the new one in a type of its name.
            let definition =
                self.definition(text(&event["name"])).filter(|_| event.get("fields").is_none());
            let mut declared = self.declare(program, definition.unwrap_or(event));
            let listed: Option<Vec<u8>> =
                serde_json::from_value(event["discriminator"].clone()).ok();
            let bytes = listed.unwrap_or_else(|| default_discriminator(text(&event["name"])));
            declared.discriminator =
                (bytes != default_discriminator(&declared.name)).then_some(bytes);
            if definition.is_none() && event.get("fields").is_none() {
                declared.obstacle = Some("the IDL does not define its fields".to_owned());
            }
            StructAbi { is_event: Some(true), ..declared }
        });
        let mut structs: Vec<_> = events.collect();
        for definition in self.definitions().filter(|definition| alias(definition).is_none()) {
            let declared = self.declare(program, definition);
            if structs.iter().all(|event| event.name != declared.name) {
                structs.push(StructAbi { is_event: Some(false), ..declared });
            }
        }
        let title =
            self.0["metadata"]["name"].as_str().or(self.0["name"].as_str()).map(str::to_snake_case);
        let title =
            title.filter(|title| is_identifier(title)).unwrap_or_else(|| "program".to_owned());
        Module::checked(program.clone(), title, structs)
    }

    /// In the old format, an account's type is not among the others.
    fn definitions(&self) -> impl Iterator<Item = &Value> {
        let all = list(&self.0["types"]).iter().chain(list(&self.0["accounts"]));
        all.filter(|definition| definition.get("type").is_some())
    }

    fn definition(&self, name: &str) -> Option<&Value> {
        self.definitions().find(|definition| definition["name"] == name)
    }

    fn declare(&self, program: &ModuleId, definition: &Value) -> StructAbi {
        let generics = list(&definition["generics"]);
        let scope = Scope { idl: self, program, generics };
        let body = definition.get("type").unwrap_or(definition);
        let variant = |variant: &Value| VariantAbi {
            name: text(&variant["name"]).to_owned(),
            fields: scope.fields(variant),
        };
        let format = definition.get("serialization").filter(|format| *format != "borsh");
        StructAbi {
            name: plain(text(&definition["name"])),
            generic_type_params: vec![Value::Object(serde_json::Map::new()); generics.len()],
            fields: scope.fields(body),
            variants: list(&body["variants"]).iter().map(variant).collect(),
            obstacle: format.map(|format| {
                format!("it is serialized as {}, not as Borsh", excerpt(&format.to_string()))
            }),
            ..StructAbi::default()
        }
    }
}

/// The definition within which a type is written.
struct Scope<'a> {
    idl: &'a Idl,
    program: &'a ModuleId,
    generics: &'a [Value],
}

impl Scope<'_> {
    fn fields(&self, owner: &Value) -> Vec<FieldAbi> {
        let is_camel_case = self.idl.0["metadata"].get("spec").is_none();
        let field = |(position, field): (usize, &Value)| match field["name"].as_str() {
            Some(name) if is_camel_case => {
                FieldAbi { name: name.to_snake_case(), ty: self.name(&field["type"], 0) }
            }
            Some(name) => FieldAbi { name: name.to_owned(), ty: self.name(&field["type"], 0) },
            None => FieldAbi { name: position.to_string(), ty: self.name(field, 0) },
        };
        list(&owner["fields"]).iter().enumerate().map(field).collect()
    }

    /// `ty` in the notation of [`MoveType`](crate::move_type::MoveType).
    fn name(&self, ty: &Value, depth: usize) -> String {
        let inner = |ty| self.name(ty, depth + 1);
        let (kind, content) = match ty {
            _ if depth > MAX_DEPTH => (UNSUPPORTED, ty),
            Value::String(word) => (&**word, ty),
            _ => ty
                .as_object()
                .and_then(|ty| ty.iter().next())
                .map_or((UNSUPPORTED, ty), |(kind, content)| (kind, content)),
        };
        match kind {
            "string" => "0x1::string::String".to_owned(),
            "bytes" => "vector<u8>".to_owned(),
            "publicKey" => "pubkey".to_owned(),
            "option" => format!("0x1::option::Option<{}>", inner(content)),
            "vec" => format!("vector<{}>", inner(content)),
            "array" => format!("array<{}, {}>", inner(&content[0]), content[1]),
            "generic" => {
                let position =
                    self.generics.iter().position(|own| own == content || own["name"] == *content);
                position.map_or_else(|| UNSUPPORTED.to_owned(), |position| format!("T{position}"))
            }
            "defined" | "definedWithTypeArgs" => {
                let name = content.as_str().unwrap_or(text(&content["name"]));
                if let Some(aliased) = self.idl.definition(name).and_then(alias) {
                    return Self { generics: &[], ..*self }.name(aliased, depth + 1);
                }
                let arguments = list(&content["generics"]).iter().chain(list(&content["args"]));
                let arguments: Vec<_> =
                    arguments.map(|each| inner(each.get("type").unwrap_or(each))).collect();
                let arguments = if arguments.is_empty() {
                    String::new()
                } else {
                    format!("<{}>", arguments.join(", "))
                };
                format!("{}::{}{arguments}", self.program, plain(name))
            }
            word => excerpt(word),
        }
    }
}

/// What `definition` is another name for.
fn alias(definition: &Value) -> Option<&Value> {
    let body = &definition["type"];
    body.get("alias").or(body.get("value"))
}

/// Anchor gives a type's whole path where two have one name.
fn plain(name: &str) -> String {
    name.replace("::", "_")
}

fn list(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}

fn text(json: &Value) -> &str {
    json.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::abi::{Abis, read_modules};
    use crate::chain::Chain;

    const PROGRAM: &str = "11111111111111111111111111111112";

    fn fields(idl: &Value) -> Result<Vec<String>, String> {
        let module =
            Idl::parse(&idl.to_string()).unwrap().to_module(&PROGRAM.parse().unwrap()).unwrap();
        assert_eq!(read_modules(&module.to_json()).unwrap(), std::slice::from_ref(&module));
        let mut abis = Abis::new(Chain::Solana);
        abis.insert(module);
        let fields = abis.event_fields(&format!("{PROGRAM}::E").parse().unwrap()).unwrap()?;
        Ok(fields.iter().map(|field| format!("{}: {}", field.name, field.layout.shape())).collect())
    }

    #[test]
    fn both_formats_give_the_same_fields() {
        let side = |key| json!({"name": "Side", "type": {"kind": "enum", "variants": [{"name": "Buy", "fields": [key]}, {"name": "Sell"}]}});
        let old = json!({
            "events": [{"name": "E", "fields": [
                {"name": "lastSides", "type": {"array": [{"defined": "Side"}, 2]}},
                {"name": "fee", "type": {"option": "i128"}},
            ]}],
            "types": [side("publicKey")],
        });
        let new = json!({
            "metadata": {"spec": "0.1.0"},
            "events": [{"name": "E", "discriminator": [1]}],
            "types": [
                side("pubkey"),
                {"name": "Fee", "type": {"kind": "type", "alias": "i128"}},
                {"name": "E", "type": {"kind": "struct", "fields": [
                    {"name": "last_sides", "type": {"array": [{"defined": {"name": "Side"}}, 2]}},
                    {"name": "fee", "type": {"option": {"defined": {"name": "Fee"}}}},
                ]}},
            ],
        });
        let expected =
            ["last_sides: Vec<enum { Buy { 0: Pubkey }, Sell {} }>", "fee: Option<i128>"];
        assert_eq!([fields(&old).unwrap(), fields(&new).unwrap()], [expected; 2]);
    }

    #[test]
    fn generics_are_filled_in_and_what_cannot_be_read_is_refused() {
        let of_u8 =
            json!({"defined": {"name": "Pair", "generics": [{"kind": "type", "type": "u8"}]}});
        let mut idl = json!({"events": [{"name": "E"}], "types": [
            {"name": "E", "type": {"fields": [{"name": "a", "type": of_u8}, {"name": "b", "type": {"defined": "Loop"}}]}},
            {"name": "Pair", "generics": [{"kind": "type", "name": "T"}], "type": {"fields": [{"generic": "T"}]}},
            {"name": "Loop", "type": {"alias": {"defined": "Loop"}}},
        ]});
        assert_eq!(fields(&idl).unwrap(), ["a: { 0: u8 }", "b: _"]);
        idl["types"][0]["serialization"] = "bytemuck".into();
        assert!(fields(&idl).unwrap_err().contains("not as Borsh"));
        assert!(
            Idl::parse(r#"{"kind": "rootNode"}"#).is_err_and(|error| error.0.contains("Codama"))
        );
    }
}
