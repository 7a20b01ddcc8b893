//! From an IDL's events, definitions and instructions to the structs, enums and functions of a module.
//!
//! A module has no aliases, tuples or maps. So aliases are spelled out, and a tuple or a map's entry
//! becomes a struct that is named after its field and that field's owner. A new event in the IDL then
//! leaves those names as they were.

use std::collections::BTreeMap;
use std::slice;

use heck::ToUpperCamelCase;
use serde_json::json;

use super::names::{Namespace, identifier, usable};
use super::{Body, Definition, Event, Field, Idl, Instruction, Type, Variant};
use crate::abi::{AbiError, FieldAbi, FunctionAbi, Obstacle, StructAbi, VariantAbi};
use crate::move_type::{ModuleId, MoveType, StructType};
use crate::names::{excerpt, is_word};
use crate::solana::{default_discriminator, default_instruction_discriminator};

/// Ends aliases that lead in a circle.
const MAX_ALIAS_DEPTH: usize = 16;
/// How many types an alias may spell out. Generic aliases can double that number at each step.
const MAX_ALIAS_SIZE: usize = 200;
/// How many fields and variants all events may have together. Many may share one large definition.
const MAX_EVENT_MEMBERS: usize = 100_000;

pub(super) fn lower(
    idl: &Idl,
    program: &ModuleId,
) -> Result<(Vec<StructAbi>, Vec<FunctionAbi>), AbiError> {
    let definitions = idl.definitions.iter().map(|definition| (&*definition.name, definition));
    let mut lowering = Lowering {
        program,
        definitions: definitions.collect(),
        namespace: Namespace::default(),
        names: BTreeMap::new(),
        aliases: BTreeMap::new(),
        alias_depth: 0,
        members: 0,
        inline: Vec::new(),
    };
    let event_names = lowering.name_events(&idl.events);
    let others = lowering.name_other_types(&idl.definitions);

    let mut structs = Vec::new();
    for (event, name) in idl.events.iter().zip(event_names) {
        structs.push(lowering.event(event, name));
        if lowering.members > MAX_EVENT_MEMBERS {
            return Err(AbiError(format!(
                "the IDL's events have more than {MAX_EVENT_MEMBERS} fields"
            )));
        }
    }
    for (definition, name) in others {
        structs.push(lowering.declare(name, definition.parameters, &definition.body));
    }
    let functions = lowering.instructions(&idl.instructions);
    structs.append(&mut lowering.inline);
    Ok((structs, functions))
}

struct Lowering<'a> {
    program: &'a ModuleId,
    definitions: BTreeMap<&'a str, &'a Definition>,
    namespace: Namespace,
    /// The name in the module of each definition that is not an alias.
    names: BTreeMap<&'a str, String>,
    /// What each alias stands for, once it has been worked out.
    aliases: BTreeMap<&'a str, Result<MoveType, Obstacle>>,
    alias_depth: usize,
    /// How many fields and variants have been declared.
    members: usize,
    /// The structs and enums that were made for types without a name.
    inline: Vec<StructAbi>,
}

/// Where a type is written.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// The name of the alias, or those of the field and its owner.
    name: &'a str,
    /// How many generic parameters the definition around it has.
    parameters: usize,
}

impl<'a> Lowering<'a> {
    /// An event shares its name with the definition that gives its fields.
    fn name_events(&mut self, events: &'a [Event]) -> Vec<String> {
        let wanted = events.iter().map(|event| &*event.name);
        let names = self.namespace.take_all(wanted, |name| identifier(name, "Event"));
        for (event, name) in events.iter().zip(&names) {
            if let Some(namesake) = self.definitions.get(&*event.name)
                && !self.names.contains_key(&*event.name)
                && namesake.parameters == 0
                && event.discriminator.as_ref().is_ok_and(|bytes| !bytes.is_empty())
                && namesake.body == *self.body_of(event)
            {
                self.names.insert(&event.name, name.clone());
            }
        }
        names
    }

    /// Returns the structs and enums that are not events, each with its name.
    fn name_other_types(&mut self, definitions: &'a [Definition]) -> Vec<(&'a Definition, String)> {
        let is_other = |definition: &&Definition| {
            !matches!(definition.body, Body::Alias(_))
                && !self.names.contains_key(&*definition.name)
        };
        let others: Vec<_> = definitions.iter().filter(is_other).collect();
        let wanted = others.iter().map(|definition| &*definition.name);
        let names = self.namespace.take_all(wanted, |name| identifier(name, "Type"));
        let others: Vec<_> = others.into_iter().zip(names).collect();
        self.names
            .extend(others.iter().map(|(definition, name)| (&*definition.name, name.clone())));
        others
    }

    /// The body of `event`, past any aliases that merely name another definition.
    fn body_of(&self, event: &'a Event) -> &'a Body {
        let aliased = |body: &&'a Body| match body {
            Body::Alias(Type::Defined(name, _)) => {
                let definition = self.definitions.get(&**name)?;
                (definition.parameters == 0).then_some(&definition.body)
            }
            _ => None,
        };
        let bodies = std::iter::successors(Some(&event.body), aliased);
        bodies.take(MAX_ALIAS_DEPTH).last().unwrap_or(&event.body)
    }

    fn event(&mut self, event: &'a Event, name: String) -> StructAbi {
        let mut declared = self.declare(name, 0, self.body_of(event));
        declared.is_event = Some(true);
        match &event.discriminator {
            Ok(bytes) if bytes.is_empty() => {
                declared.obstacle = Some("the IDL gives it no discriminator".to_owned());
            }
            Ok(bytes) if *bytes == default_discriminator(&declared.name) => {}
            Ok(bytes) => declared.discriminator = Some(bytes.clone()),
            Err(Obstacle(reason)) => declared.obstacle = Some(reason.clone()),
        }
        declared
    }

    fn instructions(&mut self, instructions: &[Instruction]) -> Vec<FunctionAbi> {
        let wanted = instructions.iter().map(|instruction| &*instruction.data.name);
        let names = Namespace::default().take_all(wanted, |name| identifier(name, "instruction_"));
        let lower = |(Instruction { data, accounts }, name): (&Instruction, String)| {
            let StructAbi { name, fields, mut obstacle, .. } = self.declare(name, 0, &data.body);
            let mut discriminator = None;
            match &data.discriminator {
                // The empty one would take the calls of all other instructions too.
                Ok(bytes) if bytes.is_empty() && instructions.len() > 1 => {
                    obstacle = Some("the IDL gives it no discriminator".to_owned());
                }
                Ok(bytes) if *bytes == default_instruction_discriminator(&name) => {}
                Ok(bytes) => discriminator = Some(bytes.clone()),
                Err(Obstacle(reason)) => obstacle = Some(reason.clone()),
            }
            FunctionAbi {
                name,
                is_entry: true,
                discriminator,
                args: fields,
                accounts: accounts.clone(),
                obstacle,
                ..FunctionAbi::default()
            }
        };
        instructions.iter().zip(names).map(lower).collect()
    }

    fn declare(&mut self, name: String, parameters: usize, body: &Body) -> StructAbi {
        let mut declared = StructAbi {
            name,
            is_event: Some(false),
            generic_type_params: vec![json!({}); parameters],
            ..StructAbi::default()
        };
        let place = Place { name: &declared.name, parameters };
        match body {
            Body::Struct(fields) => declared.fields = self.fields(fields, place),
            Body::Enum(variants) if variants.is_empty() => {
                declared.obstacle = Some("it is an enum without variants".to_owned());
            }
            Body::Enum(variants) => declared.variants = self.variants(variants, place),
            // In bytes, a value is the same as a struct with that value as its one field.
            Body::Alias(ty) => {
                let only = Field { name: "value".to_owned(), ty: ty.clone() };
                declared.fields = self.fields(slice::from_ref(&only), place);
            }
            Body::Unreadable(Obstacle(reason)) => declared.obstacle = Some(reason.clone()),
        }
        declared
    }

    fn variants(&mut self, variants: &[Variant], owner: Place<'_>) -> Vec<VariantAbi> {
        self.members += variants.len();
        let wanted = variants.iter().map(|variant| &*variant.name);
        let names = Namespace::default().take_all(wanted, |name| identifier(name, "Variant"));
        let lower = |(variant, name): (&Variant, String)| {
            let path = format!("{}_{name}", owner.name);
            let fields = self.fields(&variant.fields, Place { name: &path, ..owner });
            VariantAbi { name, fields }
        };
        variants.iter().zip(names).map(lower).collect()
    }

    fn fields(&mut self, fields: &[Field], owner: Place<'_>) -> Vec<FieldAbi> {
        self.members += fields.len();
        let wanted = fields.iter().map(|field| &*field.name);
        let names = Namespace::default().take_all(wanted, |name| usable(name, "field"));
        let lower = |(field, name): (&Field, String)| {
            let path = format!("{}_{name}", owner.name);
            let ty = self.ty(&field.ty, Place { name: &path, ..owner });
            FieldAbi::new(name, ty.map(|ty| ty.to_string()))
        };
        fields.iter().zip(names).map(lower).collect()
    }

    fn ty(&mut self, ty: &Type, place: Place<'_>) -> Result<MoveType, Obstacle> {
        Ok(match ty {
            Type::Primitive(name) => primitive(name)?,
            Type::String => standard("string", "String", Vec::new()),
            Type::Option(inner) => standard("option", "Option", vec![self.ty(inner, place)?]),
            Type::Vector(item) => MoveType::Vector(Box::new(self.ty(item, place)?)),
            Type::Array(item, length) => MoveType::Array(Box::new(self.ty(item, place)?), *length),
            Type::Entry(types) => {
                let [key, value] = (**types).clone();
                let fields = [("key", key), ("value", value)];
                let fields = fields.map(|(name, ty)| Field { name: name.to_owned(), ty });
                self.declare_inline(&Body::Struct(fields.into()), place, "Entry")
            }
            Type::Inline(body) => self.declare_inline(body, place, ""),
            Type::Defined(name, arguments) => {
                let arguments = arguments.iter().map(|argument| self.ty(argument, place));
                let arguments = arguments.collect::<Result<_, _>>()?;
                self.defined(name, arguments)?
            }
            Type::Parameter(position) => MoveType::Parameter(*position),
            Type::Unreadable(reason) => return Err(reason.clone()),
        })
    }

    fn declare_inline(&mut self, body: &Body, place: Place<'_>, suffix: &str) -> MoveType {
        let wanted = identifier(&place.name.to_upper_camel_case(), "Item") + suffix;
        let name = self.namespace.take(wanted);
        let declared = self.declare(name.clone(), place.parameters, body);
        self.inline.push(declared);
        self.program_type(name, (0..place.parameters).map(MoveType::Parameter).collect())
    }

    fn defined(&mut self, name: &str, arguments: Vec<MoveType>) -> Result<MoveType, Obstacle> {
        let quoted = excerpt(name);
        let Some(&definition) = self.definitions.get(name) else {
            return Err(Obstacle::new(format!("the IDL does not define `{quoted}`")));
        };
        if arguments.len() != definition.parameters {
            return Err(Obstacle::new(format!(
                "`{quoted}` is given the wrong number of type arguments"
            )));
        }
        let Body::Alias(aliased) = &definition.body else {
            return Ok(self.program_type(self.names[name].clone(), arguments));
        };
        let too_large =
            || Obstacle::new(format!("the alias `{quoted}` stands for too large a type"));
        if arguments.iter().any(|argument| argument.size() > MAX_ALIAS_SIZE) {
            return Err(too_large());
        }
        let ty = self.alias(definition, aliased)?.instantiate(&arguments);
        if ty.size() > MAX_ALIAS_SIZE { Err(too_large()) } else { Ok(ty) }
    }

    /// What `definition` is another name for, in terms of its own generic parameters.
    fn alias(&mut self, definition: &'a Definition, aliased: &Type) -> Result<MoveType, Obstacle> {
        let Definition { name, parameters, .. } = definition;
        if let Some(known) = self.aliases.get(&**name) {
            return known.clone();
        }
        let endless = Obstacle::new(format!(
            "the alias `{}` leads to itself, or to too many others",
            excerpt(name)
        ));
        if self.alias_depth == MAX_ALIAS_DEPTH {
            return Err(endless);
        }
        // This is the answer if the alias is met again before it has been worked out.
        self.aliases.insert(name, Err(endless));
        self.alias_depth += 1;
        let ty = self.ty(aliased, Place { name, parameters: *parameters });
        self.alias_depth -= 1;
        self.aliases.insert(name, ty.clone());
        ty
    }

    fn program_type(&self, name: String, arguments: Vec<MoveType>) -> MoveType {
        MoveType::Struct(StructType { module: self.program.clone(), name, arguments })
    }
}

fn primitive(name: &str) -> Result<MoveType, Obstacle> {
    match MoveType::parse_field(name) {
        Ok(ty @ MoveType::Primitive(_)) if is_word(name) => Ok(ty),
        _ => Err(Obstacle::new(format!("the type `{}` is not supported", excerpt(name)))),
    }
}

fn standard(module: &str, name: &str, arguments: Vec<MoveType>) -> MoveType {
    let module = ModuleId::standard(module);
    MoveType::Struct(StructType { module, name: name.to_owned(), arguments })
}
