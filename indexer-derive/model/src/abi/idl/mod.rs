//! The IDLs of Solana programs, as modules.
//!
//! A reader for each format fills in an [`Idl`], and `lowering` turns any of them into a module.

mod anchor;
mod anchor_instructions;
mod anchor_padding;
mod codama;
mod codama_discriminator;
mod instruction;
mod lowering;
mod names;
mod rust_type;
#[cfg(test)]
mod tests;

use heck::ToSnakeCase;
use serde_json::Value;

use instruction::Instruction;

use super::Module;
use super::read::{AbiError, parse_json};
use crate::abi::Obstacle;
use crate::move_type::ModuleId;
use crate::names::is_identifier;
use crate::solana::parse_key;

/// The events, instructions and types of one program. It need not say which program that is.
pub struct Idl {
    title: String,
    program: Option<ModuleId>,
    events: Vec<Event>,
    instructions: Vec<Instruction>,
    /// No two have the same name.
    definitions: Vec<Definition>,
}

#[derive(Clone, PartialEq)]
struct Event {
    name: String,
    /// The bytes that begin it, or why they are not known.
    discriminator: Result<Vec<u8>, Obstacle>,
    body: Body,
}

#[derive(Clone, PartialEq)]
struct Definition {
    name: String,
    /// How many generic parameters it has.
    parameters: usize,
    body: Body,
}

#[derive(Clone, PartialEq)]
enum Body {
    Struct(Vec<Field>),
    Enum(Vec<Variant>),
    Alias(Type),
    Unreadable(Obstacle),
}

#[derive(Clone, PartialEq)]
struct Variant {
    name: String,
    fields: Vec<Field>,
}

#[derive(Clone, PartialEq)]
struct Field {
    name: String,
    ty: Type,
}

/// A type in Borsh. A set has the bytes of a vector, and is read as one.
#[derive(Clone, PartialEq)]
enum Type {
    /// `bool`, `pubkey` or a number.
    Primitive(String),
    String,
    Option(Box<Type>),
    Vector(Box<Type>),
    Array(Box<Type>, usize),
    /// The types of a map's key and of its value.
    Entry(Box<[Type; 2]>),
    /// A tuple, a struct or an enum without a name of its own.
    Inline(Box<Body>),
    /// A definition, and its type arguments.
    Defined(String, Vec<Type>),
    /// A generic parameter, by its position.
    Parameter(usize),
    Unreadable(Obstacle),
}

impl Idl {
    /// Reads the text of an IDL's file, as far as it describes its main program.
    pub fn parse(text: &str) -> Result<Self, AbiError> {
        let main = Self::read_all(&parse_json(text)?).into_iter().next();
        main.ok_or_else(|| AbiError("it is not an IDL of Anchor or Codama".to_owned()))
    }

    /// One for each program that `json` describes. There are none if it is not an IDL.
    pub fn read_all(json: &Value) -> Vec<Self> {
        if codama::is_idl(json) {
            codama::read(json)
        } else if anchor::is_idl(json) {
            vec![anchor::read(json)]
        } else {
            Vec::new()
        }
    }

    /// What it calls the program, in snake case.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The program that it names.
    pub fn program(&self) -> Option<ModuleId> {
        self.program.clone()
    }

    /// Its events, instructions and types, as those of `program`.
    pub fn to_module(&self, program: &ModuleId) -> Result<Module, AbiError> {
        let (structs, functions) = lowering::lower(self, program)?;
        let module = Module::checked(program.clone(), self.title.clone(), structs)?;
        Ok(Module { functions: Some(functions), ..module })
    }

    fn new(
        title: &str,
        address: &str,
        events: Vec<Event>,
        instructions: Vec<Instruction>,
        definitions: Vec<Definition>,
    ) -> Self {
        let title = names::usable(&title.to_snake_case(), "program");
        Self {
            title: if is_identifier(&title) { title } else { "program".to_owned() },
            program: parse_key(address.trim()).map(ModuleId::program),
            events: names::merge_events(events),
            instructions,
            definitions: names::merge_definitions(definitions),
        }
    }
}

impl Type {
    fn byte() -> Box<Self> {
        Box::new(Self::Primitive("u8".to_owned()))
    }

    fn entry(key: Self, value: Self) -> Self {
        Self::Entry(Box::new([key, value]))
    }

    fn tuple(items: impl Iterator<Item = Self>) -> Self {
        Self::Inline(Box::new(Body::Struct(positional(items))))
    }
}

/// Fields that are named by their positions.
fn positional(types: impl Iterator<Item = Type>) -> Vec<Field> {
    types.enumerate().map(|(position, ty)| Field { name: position.to_string(), ty }).collect()
}
