//! Sui packages, as nodes describe them and as people save those descriptions.

mod descriptors;
mod framework;
mod normalized;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde_json::Value;

pub use framework::framework_module;

use super::read::AbiError;
use super::{Module, StructAbi, VariantAbi};
use crate::address::MoveAddress;
use crate::move_type::{Account, ModuleId};
use crate::names::excerpt;

/// The modules of one version of a package.
#[derive(Clone, Debug, PartialEq)]
pub struct SuiPackage {
    /// The address under which it lists its modules.
    pub address: MoveAddress,
    /// Whether it says which version first had each type. If not, all seem to be from `address`.
    pub says_where_defined: bool,
    /// Its modules.
    pub modules: Vec<Module>,
}

impl SuiPackage {
    /// The packages that `json` describes. There are none if it is not a Sui ABI.
    pub fn read_all(json: &Value) -> Result<Vec<Self>, AbiError> {
        let mut listed = Vec::new();
        find_modules(json, &Value::Null, &mut listed);
        let mut by_address = BTreeMap::<_, Vec<_>>::new();
        for module in listed {
            by_address.entry(module.address()?).or_default().push(module);
        }
        by_address.into_iter().map(|(address, listed)| Self::read(address, &listed)).collect()
    }

    /// Whether `address` is that of this version, or of an earlier one that defined some type.
    pub fn is_at(&self, address: MoveAddress) -> bool {
        let mut structs = self.modules.iter().flat_map(|module| &module.structs);
        address == self.address
            || structs.any(|declared| declared.defined_by() == Some(Account::Literal(address)))
    }

    /// The module called `name`, listed under an `address` that this package [is at](Self::is_at).
    ///
    /// An upgrade cannot change a type, so the layouts of this version hold for all.
    pub fn module_at(&self, address: MoveAddress, name: &str) -> Option<Module> {
        let mut module = self.modules.iter().find(|module| module.id.name == name)?.clone();
        module.id.account = Account::Literal(address);
        for declared in &mut module.structs {
            let definer = declared.defined_by().unwrap_or(Account::Literal(self.address));
            declared.defined_by = (definer != module.id.account).then(|| definer.to_string());
        }
        Some(module)
    }

    fn read(address: MoveAddress, listed: &[Listed<'_>]) -> Result<Self, AbiError> {
        let definers = descriptors::Definers::of(address, listed);
        let module = |listed: &Listed<'_>| {
            let name = listed.name().to_owned();
            let structs = if normalized::is_module(listed.module) {
                normalized::structs(listed.module)
            } else {
                descriptors::structs(listed.module, &definers)
            };
            let id = ModuleId { account: Account::Literal(address), name: name.clone() };
            Module::checked(id, name, structs)
        };
        let modules = listed.iter().map(module).collect::<Result<_, _>>()?;
        Ok(Self { address, says_where_defined: definers.are_stated(), modules })
    }
}

/// A module in a file, and the object around it that gives its package's address.
struct Listed<'a> {
    module: &'a Value,
    package: &'a Value,
}

impl Listed<'_> {
    fn name(&self) -> &str {
        super::json::text(&self.module["name"])
    }

    fn address(&self) -> Result<MoveAddress, AbiError> {
        let places =
            [&self.module["address"], &self.package["address"], key(self.package, "storageId")];
        let address = places.into_iter().find_map(Value::as_str).ok_or_else(|| {
            AbiError(format!("it gives no address for the module `{}`", excerpt(self.name())))
        })?;
        address.trim().parse().map_err(|error| AbiError(format!("{error}")))
    }
}

/// Clients wrap modules in arrays, maps and replies of their own, so they are looked for at any depth.
fn find_modules<'a>(json: &'a Value, package: &'a Value, found: &mut Vec<Listed<'a>>) {
    match json {
        _ if normalized::is_module(json) || descriptors::is_module(json) => {
            found.push(Listed { module: json, package });
        }
        Value::Array(items) => items.iter().for_each(|item| find_modules(item, package, found)),
        Value::Object(members) => {
            let has_address = json["address"].is_string() || key(json, "storageId").is_string();
            let package = if has_address { json } else { package };
            for member in members.values() {
                find_modules(member, package, found);
            }
        }
        _ => {}
    }
}

/// The member that is called `camel_case`, or the same in snake case, as protobuf's JSON allows.
fn key<'a>(json: &'a Value, camel_case: &str) -> &'a Value {
    let lower = |c: char| {
        if c.is_ascii_uppercase() { format!("_{}", c.to_ascii_lowercase()) } else { c.to_string() }
    };
    json.get(camel_case).unwrap_or_else(|| &json[camel_case.chars().map(lower).collect::<String>()])
}

/// `name`, with its type arguments if it has any.
fn with_arguments(name: String, arguments: &[String]) -> String {
    if arguments.is_empty() { name } else { format!("{name}<{}>", arguments.join(", ")) }
}

/// Makes `declared` an enum. BCS gives a variant by its position, so their order must be certain.
fn set_variants(declared: &mut StructAbi, variants: Vec<VariantAbi>, is_in_order: bool) {
    if variants.is_empty() {
        declared.obstacle = Some("it is an enum without variants".to_owned());
    } else if is_in_order || variants.len() == 1 {
        declared.variants = variants;
    } else {
        declared.obstacle = Some(
            "the file does not give the order of its variants, which a node does: pass `--network` or `--rpc-url`"
                .to_owned(),
        );
    }
}

const NO_TYPE: &str = "the ABI gives it a type that is not known";
