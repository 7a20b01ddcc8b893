//! The functions of an ABI: Supra's entry functions and views, and Solana's instructions.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::flaws::check_names;
use super::{Abis, EventError, EventField, FieldAbi, layout};
use crate::move_type::{MoveType, StructType};
use crate::names::{is_identifier, is_word, printable, suggest};

/// A function, as Supra's nodes describe it. An instruction is an entry function with named parts.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct FunctionAbi {
    /// Its name.
    pub name: String,
    pub(super) is_entry: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_view: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) generic_type_params: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) params: Vec<String>,
    #[serde(rename = "return", skip_serializing_if = "Vec::is_empty")]
    pub(super) results: Vec<String>,
    /// The bytes that begin an instruction, where they do not follow from its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub discriminator: Option<Vec<u8>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) args: Vec<FieldAbi>,
    /// The accounts of an instruction, as far as their positions are certain.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accounts: Vec<AccountAbi>,
    /// Why it cannot be read at all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) obstacle: Option<String>,
}

/// An account that an instruction takes.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct AccountAbi {
    /// Its name, after those of the groups that it is in.
    pub name: String,
    /// Whether a call may do without it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_optional: bool,
    /// Whether it must sign.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_signer: bool,
}

/// The two ways in which a function is reached from outside the chain.
#[derive(Clone, Copy, PartialEq)]
pub enum FunctionKind {
    /// A transaction calls it.
    Entry,
    /// A node runs it on request.
    View,
}

/// What a function takes and gives. Values without a name are named by their positions.
pub struct Signature {
    /// Without the signers, which no payload lists.
    pub arguments: Vec<EventField>,
    /// What a view returns.
    pub results: Vec<EventField>,
}

impl FunctionAbi {
    /// The functions in `json` that can be reached from outside. One that is malformed is left out.
    pub(super) fn read_all(json: &[Value]) -> Vec<Self> {
        let all = json.iter().filter_map(|function| Self::deserialize(function).ok());
        all.filter(|function| function.is_entry || function.is_view)
            .filter(Self::has_plain_names)
            .collect()
    }

    /// They end up in code and in SQL.
    fn has_plain_names(&self) -> bool {
        let accounts = self.accounts.iter().map(|account| &account.name);
        check_names("function", [&self.name], is_identifier).is_ok()
            && check_names("argument", self.args.iter().map(|field| &field.name), is_word).is_ok()
            && check_names("account", accounts, is_word).is_ok()
    }

    /// Whether it is of that `kind`. A function can be of both.
    pub fn is(&self, kind: FunctionKind) -> bool {
        match kind {
            FunctionKind::Entry => self.is_entry,
            FunctionKind::View => self.is_view,
        }
    }

    /// Why it cannot be read at all, fit to print.
    pub fn obstacle(&self) -> Option<String> {
        self.obstacle.as_deref().map(printable)
    }
}

impl Abis {
    /// The function that `ty` names.
    pub fn function(&self, ty: &StructType) -> Option<&FunctionAbi> {
        self.get(&ty.module)?.functions.as_ref()?.iter().find(|function| function.name == ty.name)
    }

    /// The signature of `ty`, or why there is no such function; `None` without its module's functions.
    ///
    /// An entry function that is written without type arguments stands for its calls with any.
    pub fn signature(
        &self,
        kind: FunctionKind,
        ty: &StructType,
    ) -> Option<Result<Signature, EventError>> {
        let functions = self.get(&ty.module)?.functions.as_ref()?;
        let Some(function) = self.function(ty).filter(|function| function.is(kind)) else {
            let noun = match kind {
                FunctionKind::Entry if ty.module.as_program().is_some() => "instruction",
                FunctionKind::Entry => "entry function",
                FunctionKind::View => "view",
            };
            let choices = functions.iter().filter(|function| function.is(kind));
            let help = suggest(&ty.name, choices.map(|function| &*function.name));
            let problem = format!("`{}` has no {noun} `{}`", ty.module, ty.name);
            return Some(Err(EventError::with_help(problem, help)));
        };
        Some(self.expand(kind, function, ty.clone()))
    }

    fn expand(
        &self,
        kind: FunctionKind,
        function: &FunctionAbi,
        mut ty: StructType,
    ) -> Result<Signature, EventError> {
        if let Some(obstacle) = function.obstacle() {
            let problem = format!("`{}` cannot be read: {obstacle}", ty.name);
            return Err(EventError { problem, help: None });
        }
        let type_parameters = function.generic_type_params.len();
        if kind == FunctionKind::Entry && ty.arguments.is_empty() {
            ty.arguments = vec![MoveType::Any; type_parameters];
        }
        self.check_type_arguments(&ty, type_parameters)?;

        let is_signer = |param: &&String| param.trim_start_matches('&').trim() == "signer";
        let mut arguments = by_position(function.params.iter().filter(|param| !is_signer(param)));
        arguments.extend(function.args.iter().cloned());
        let results = by_position(function.results.iter());
        let [arguments, results] = [arguments, results]
            .map(|fields| fields.iter().map(|field| layout::expand(self, &ty, field)).collect());
        Ok(Signature { arguments, results })
    }
}

fn by_position<'a>(types: impl Iterator<Item = &'a String>) -> Vec<FieldAbi> {
    let field =
        |(position, ty): (usize, &String)| FieldAbi::new(position.to_string(), Ok(ty.clone()));
    types.enumerate().map(field).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::modules_in;
    use super::*;

    fn arguments(kind: FunctionKind, function: &str) -> Result<Vec<String>, String> {
        let functions = json!([
            {"name": "swap", "is_entry": true, "generic_type_params": [{}], "params": ["&signer", "u64", "vector<T0>"]},
            {"name": "fee", "is_view": true, "params": ["address"], "return": ["u64"]},
            {"name": "burn", "params": []},
        ]);
        let module =
            json!({"address": "0xa", "name": "m", "structs": [], "exposed_functions": functions});
        let read = modules_in(&module).unwrap().remove(0);
        assert_eq!(
            super::super::read_modules(&read.to_json()).unwrap(),
            std::slice::from_ref(&read)
        );
        let mut abis = Abis::default();
        abis.insert(read);
        let signature = abis.signature(kind, &function.parse().unwrap()).unwrap();
        let fields = signature.map_err(|error| error.problem)?.arguments;
        Ok(fields.iter().map(|field| format!("{}: {}", field.name, field.layout.shape())).collect())
    }

    #[test]
    fn arguments_are_numbered_without_the_signer() {
        assert_eq!(
            arguments(FunctionKind::Entry, "0xa::m::swap<bool>").unwrap(),
            ["0: u64", "1: Vec<bool>"]
        );
        assert_eq!(
            arguments(FunctionKind::Entry, "0xa::m::swap").unwrap(),
            ["0: u64", "1: Vec<_>"]
        );
        assert_eq!(arguments(FunctionKind::View, "0xa::m::fee").unwrap(), ["0: Address"]);
    }

    #[test]
    fn a_function_of_another_kind_is_not_found() {
        for name in ["fee", "burn"] {
            let problem = arguments(FunctionKind::Entry, &format!("0xa::m::{name}")).unwrap_err();
            assert_eq!(problem, format!("`0xa::m` has no entry function `{name}`"));
        }
    }
}
