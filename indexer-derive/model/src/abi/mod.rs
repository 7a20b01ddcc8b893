//! Move ABIs and Solana IDLs: what the chain says that an event holds, or a function takes.

mod errors;
mod flaws;
mod function;
#[cfg(all(feature = "project", feature = "solana"))]
mod idl;
mod json;
mod layout;
mod order;
mod read;
mod sui;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use errors::EventError;
use errors::Obstacle;
pub use function::{AccountAbi, FunctionAbi, FunctionKind, Signature};
#[cfg(all(feature = "project", feature = "solana"))]
pub use idl::Idl;
pub use layout::{EventField, Layout, VARIANT_FIELD};
pub use order::{Misplaced, check_order};
pub use read::{AbiError, MAX_ABI_BYTES, holds_modules, modules_in, parse_json, read_modules};
pub use sui::{SuiPackage, framework_module};

use crate::chain::Chain;
use crate::move_type::{Account, ModuleId, MoveType, StructType};
use crate::names::suggest;
use crate::subject::Subject;

/// The structs and functions of one module. Every name in it is a checked identifier.
#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    /// Its address and name.
    pub id: ModuleId,
    /// What its authors call it: its name, or on Solana the name in its IDL.
    pub title: String,
    /// Its structs and enums.
    pub structs: Vec<StructAbi>,
    /// Its entry functions, views or instructions. Absent if its ABI leaves functions out.
    pub functions: Option<Vec<FunctionAbi>>,
}

impl Module {
    /// Whether it declares a struct or an enum called `name`.
    pub fn has(&self, name: &str) -> bool {
        self.structs.iter().any(|declared| declared.name == name)
    }
}

/// A struct or an enum, as nodes describe it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct StructAbi {
    /// Its name.
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    is_event: Option<bool>,
    /// On Sui, the package that first had it, where that is not the one that holds this module.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    defined_by: Option<String>,
    /// On Solana, the bytes that begin this event, where they do not follow from its name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub discriminator: Option<Vec<u8>>,
    /// Why its values cannot be read at all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    obstacle: Option<String>,
    #[serde(default)]
    abilities: Vec<String>,
    #[serde(default)]
    generic_type_params: Vec<serde_json::Value>,
    #[serde(default)]
    fields: Vec<FieldAbi>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    variants: Vec<VariantAbi>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
struct VariantAbi {
    name: String,
    #[serde(default)]
    fields: Vec<FieldAbi>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
struct FieldAbi {
    name: String,
    #[serde(rename = "type")]
    ty: String,
    /// Why its values cannot be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    obstacle: Option<String>,
}

impl FieldAbi {
    /// A field, with its type or with the reason that it has none.
    fn new(name: String, ty: Result<String, Obstacle>) -> Self {
        match ty {
            Ok(ty) => Self { name, ty, obstacle: None },
            Err(Obstacle(reason)) => {
                Self { name, ty: "unsupported".to_owned(), obstacle: Some(reason) }
            }
        }
    }
}

impl StructAbi {
    /// Whether the module may emit it. Most ABIs do not say, so the abilities must do.
    pub fn may_be_event(&self, chain: Chain) -> bool {
        let storable = self.has_ability("drop") && self.has_ability(chain.spec().event_ability);
        // Events that go through a handle carry no mark even where `is_event` exists.
        match self.is_event {
            Some(marked) => marked || (storable && self.name.ends_with("Event")),
            // A flaw may have cost it its abilities, and then it is better reported than passed over.
            None => storable || (self.obstacle.is_some() && self.abilities.is_empty()),
        }
    }

    /// Whether its values are objects, with ids of their own.
    pub fn is_object(&self) -> bool {
        self.has_ability("key")
    }

    fn has_ability(&self, ability: &str) -> bool {
        self.abilities.iter().any(|listed| listed.eq_ignore_ascii_case(ability))
    }

    /// Whether the ABI itself says that it is an event.
    pub fn is_marked_as_event(&self) -> bool {
        self.is_event == Some(true)
    }

    /// The address that its values carry, where that is not its module's.
    pub fn defined_by(&self) -> Option<Account> {
        self.defined_by.as_deref()?.parse().ok().map(Account::Literal)
    }

    /// Why its values cannot be read at all, fit to print.
    pub fn obstacle(&self) -> Option<String> {
        self.obstacle.as_deref().map(crate::names::printable)
    }

    /// How many type arguments it takes.
    pub fn type_parameters(&self) -> usize {
        self.generic_type_params.len()
    }
}

/// The modules at hand.
#[derive(Debug, Default)]
pub struct Abis {
    /// The chain that they are from.
    pub chain: Chain,
    modules: BTreeMap<ModuleId, Module>,
}

impl Abis {
    /// No modules yet.
    pub fn new(chain: Chain) -> Self {
        Self { chain, modules: BTreeMap::new() }
    }

    /// Adds a module, in place of any earlier one of its name.
    pub fn insert(&mut self, module: Module) {
        self.modules.insert(module.id.clone(), module);
    }

    /// The module called `id`.
    pub fn get(&self, id: &ModuleId) -> Option<&Module> {
        self.modules.get(id)
    }

    /// All the modules, in order of name.
    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        self.modules.values()
    }

    /// The fields of `event`, or why there is no such event; `None` without its module.
    pub fn event_fields(&self, event: &StructType) -> Option<Result<Vec<EventField>, EventError>> {
        self.fields_of(Subject::Event, event)
    }

    /// Like [`Self::event_fields`], for any subject. Those of a function are its arguments.
    pub fn fields_of(
        &self,
        subject: Subject,
        ty: &StructType,
    ) -> Option<Result<Vec<EventField>, EventError>> {
        if subject.is_function() {
            let signature = self.signature(FunctionKind::Entry, ty)?;
            return Some(signature.map(|signature| signature.arguments));
        }
        let declared = self.find_struct(self.get(&ty.module)?, subject, ty);
        Some(declared.map(|declared| layout::event_fields(self, ty, declared)))
    }

    /// The declaration of `event` in its `module`, if events of just that type can exist and be read.
    fn find_struct<'a>(
        &self,
        module: &'a Module,
        subject: Subject,
        event: &StructType,
    ) -> Result<&'a StructAbi, EventError> {
        let name = &event.name;
        let Some(declared) = module.structs.iter().find(|s| s.name == *name) else {
            // Any struct can be the value of a dynamic field.
            let is_choice =
                |s: &&StructAbi| subject == Subject::Object || s.may_be_event(self.chain);
            let help = suggest(name, module.structs.iter().filter(is_choice).map(|s| &*s.name));
            return Err(EventError::with_help(
                format!("`{}` has no {} `{name}`", module.id, subject.noun()),
                help,
            ));
        };
        if let Some(obstacle) = declared.obstacle() {
            return Err(EventError {
                problem: format!("`{name}` cannot be read: {obstacle}"),
                help: None,
            });
        }
        if let Some(package) = declared.defined_by() {
            let account = &module.id.account;
            return Err(EventError::with_help(
                format!(
                    "no {} carries the address {account}, since another version of its package first had `{name}`",
                    subject.noun()
                ),
                format!("write `{package}::{}::{name}`", module.id.name),
            ));
        }
        self.check_type_arguments(event, declared.type_parameters())?;
        Ok(declared)
    }

    /// Fails unless `ty` has the `expected` number of type arguments, and each may exist.
    fn check_type_arguments(&self, ty: &StructType, expected: usize) -> Result<(), EventError> {
        let name = &ty.name;
        let found = ty.arguments.len();
        if expected != found {
            let plural = if expected == 1 { "" } else { "s" };
            let problem = format!(
                "`{name}` takes {expected} type argument{plural} on chain, but has {found} here"
            );
            let help = if expected == 0 {
                "remove them".to_owned()
            } else {
                let arguments = vec![self.chain.spec().example_type_argument; expected].join(", ");
                format!("give each in full, as in `{name}<{arguments}>`, or as `_` for any")
            };
            return Err(EventError::with_help(problem, help));
        }
        self.check_arguments(ty)
    }

    /// The modules that must be added to see all of `event`.
    pub fn missing_modules(&self, event: &StructType) -> BTreeSet<ModuleId> {
        let mut used = self.used_modules(event);
        used.retain(|module| self.get(module).is_none());
        used
    }

    /// The modules that declare `event`, its arguments and its fields' types, as far as is known. It
    /// may also be a function.
    pub fn used_modules(&self, event: &StructType) -> BTreeSet<ModuleId> {
        let arguments = event.arguments.iter().filter_map(|argument| match argument {
            MoveType::Struct(argument) => Some(&argument.module),
            _ => None,
        });
        let mut used: BTreeSet<_> = arguments.chain([&event.module]).cloned().collect();
        let mut fields = self.event_fields(event).and_then(Result::ok).unwrap_or_default();
        for kind in [FunctionKind::Entry, FunctionKind::View] {
            if let Some(Ok(Signature { arguments, results, .. })) = self.signature(kind, event) {
                fields.extend(arguments.into_iter().chain(results));
            }
        }
        for field in fields {
            field.layout.collect_modules(&mut used);
        }
        used
    }

    /// Refuses type arguments that a module at hand does not declare.
    fn check_arguments(&self, ty: &StructType) -> Result<(), EventError> {
        for argument in &ty.arguments {
            let MoveType::Struct(argument) = argument else { continue };
            if let Some(module) = self.get(&argument.module)
                && self.declaration(argument).is_none()
            {
                let help = suggest(&argument.name, module.structs.iter().map(|s| &*s.name));
                let problem = format!("`{}` has no type `{}`", module.id, argument.name);
                return Err(EventError::with_help(problem, help));
            }
            self.check_arguments(argument)?;
        }
        Ok(())
    }

    /// The struct or enum that `ty` names.
    pub fn declaration(&self, ty: &StructType) -> Option<&StructAbi> {
        self.get(&ty.module)?.structs.iter().find(|declared| declared.name == ty.name)
    }
}
