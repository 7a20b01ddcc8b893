//! ABIs to and from JSON.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{FieldAbi, Module, StructAbi};
use crate::move_type::{Account, ModuleId};
use crate::names::{excerpt, is_identifier, is_word};
use crate::solana;

/// The largest ABI file or reply that is read.
pub const MAX_ABI_BYTES: usize = 32 << 20;

/// Move's own limit on the length of an identifier.
const MAX_NAME_BYTES: usize = 255;

/// Why some text is not a usable ABI.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct AbiError(pub(super) String);

#[derive(Deserialize, Serialize)]
struct ModuleJson {
    address: String,
    name: String,
    structs: Vec<StructAbi>,
}

/// Reads a bare ABI, a node's `{bytecode, abi}` wrapper, or an array of either.
///
/// A wrapper without an ABI gives no module.
pub fn read_modules(text: &str) -> Result<Vec<Module>, AbiError> {
    let items = match parse(text)? {
        Value::Array(items) => items,
        item => vec![item],
    };
    items.into_iter().filter_map(unwrap_abi).map(Module::from_json).collect()
}

pub(super) fn parse(text: &str) -> Result<Value, AbiError> {
    if text.len() > MAX_ABI_BYTES {
        return Err(AbiError(format!("it is larger than {} MiB", MAX_ABI_BYTES >> 20)));
    }
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| AbiError(format!("it is not JSON: {error}")))
}

fn unwrap_abi(item: Value) -> Option<Value> {
    match item {
        Value::Object(mut wrapper)
            if wrapper.contains_key("abi") || wrapper.contains_key("bytecode") =>
        {
            wrapper.remove("abi").filter(|abi| !abi.is_null())
        }
        bare => Some(bare),
    }
}

impl Module {
    /// The module as `abi pull` saves it: without functions, so that it changes only with its types.
    pub fn to_json(&self) -> String {
        let module = ModuleJson {
            address: self.id.as_program().unwrap_or_else(|| self.id.account.to_string()),
            name: self.title.clone(),
            structs: self.structs.clone(),
        };
        serde_json::to_string_pretty(&module).expect("every key is a string") + "\n"
    }

    fn from_json(json: Value) -> Result<Self, AbiError> {
        let ModuleJson { address, name, structs } =
            serde_json::from_value(json).map_err(|error| {
                AbiError(format!("it is not a Move module's ABI: {}", excerpt(&error.to_string())))
            })?;
        let id = match solana::parse_key(&address) {
            Some(key) => ModuleId::program(key),
            None => {
                let address = address.parse().map_err(|error| AbiError(format!("{error}")))?;
                ModuleId { account: Account::Literal(address), name: name.clone() }
            }
        };
        Self::checked(id, name, structs)
    }

    pub(super) fn checked(
        id: ModuleId,
        title: String,
        structs: Vec<StructAbi>,
    ) -> Result<Self, AbiError> {
        check_names("module", [&title], is_identifier)?;
        check_names("struct", structs.iter().map(|declared| &declared.name), is_identifier)?;
        for StructAbi { abilities, fields, variants, .. } in &structs {
            check_names("ability", abilities, is_word)?;
            check_names("variant", variants.iter().map(|variant| &variant.name), is_identifier)?;
            for fields in variants.iter().map(|variant| &variant.fields).chain([fields]) {
                check_names("field", fields.iter().map(|FieldAbi { name, .. }| name), is_word)?;
            }
        }
        Ok(Self { id, title, structs })
    }
}

/// These names end up in code, SQL and paths, so nothing but a plain word gets through.
fn check_names<'a>(
    kind: &str,
    names: impl IntoIterator<Item = &'a String>,
    is_valid: fn(&str) -> bool,
) -> Result<(), AbiError> {
    let mut seen = BTreeSet::new();
    for name in names {
        if !is_valid(name) || name.len() > MAX_NAME_BYTES {
            return Err(AbiError(format!("`{}` is not a valid {kind} name", excerpt(name))));
        }
        if !seen.insert(name) {
            return Err(AbiError(format!("it declares the {kind} `{name}` twice")));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::Chain;

    const BARE: &str = r#"{"address":"0x01","name":"m","structs":[{"name":"E","fields":[]}]}"#;

    #[test]
    fn every_wrapping_gives_the_same_module() {
        let module = read_modules(BARE).unwrap();
        let wrapped = format!(r#"{{"bytecode":"0x","abi":{BARE}}}"#);
        let forms = [
            format!("[{BARE}]"),
            format!(r#"[{wrapped}, {{"bytecode":"0x"}}]"#),
            format!("\u{feff}{wrapped}\r\n"),
            module[0].to_json(),
        ];
        for form in forms {
            assert_eq!(read_modules(&form).unwrap(), module, "{form}");
        }
    }

    #[test]
    fn an_ability_is_read_in_any_case_or_else_refused() {
        let with = |drop| BARE.replace("[]", &format!(r#"[],"abilities":["{drop}","store"]"#));
        assert!(read_modules(&with("Drop")).unwrap()[0].structs[0].may_be_event(Chain::Supra));
        assert!(read_modules(&with("drop ")).unwrap_err().0.contains("`drop ` is not a valid"));
    }

    #[test]
    fn names_that_are_not_words_are_refused() {
        for (good, bad) in [("\"m\"", "\"../m\""), ("\"E\"", "\"E {} fn x() {\\n\"")] {
            let error = read_modules(&BARE.replace(good, bad)).unwrap_err().to_string();
            assert!(error.contains("is not a valid") && !error.contains('\n'), "{error}");
        }
    }
}
