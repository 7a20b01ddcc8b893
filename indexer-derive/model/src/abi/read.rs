//! ABIs to and from JSON.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::flaws::{check_names, mark_flaws};
use super::json::text;
use super::{FunctionAbi, Module, StructAbi};
use crate::move_type::{Account, ModuleId};
use crate::names::{excerpt, is_identifier};
use crate::solana;

/// The largest ABI file or reply that is read.
pub const MAX_ABI_BYTES: usize = 32 << 20;

/// Why some text is not a usable ABI.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct AbiError(pub(super) String);

#[derive(Deserialize, Serialize)]
struct ModuleJson<S, F> {
    address: String,
    name: String,
    structs: Vec<S>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exposed_functions: Option<F>,
}

/// Reads a bare ABI, a node's `{bytecode, abi}` wrapper, or an array of either.
///
/// A wrapper without an ABI gives no module.
pub fn read_modules(text: &str) -> Result<Vec<Module>, AbiError> {
    modules_in(&parse_json(text)?)
}

/// Like [`read_modules`], for JSON that is parsed already.
pub fn modules_in(json: &Value) -> Result<Vec<Module>, AbiError> {
    items(json).iter().filter_map(unwrap_abi).map(Module::from_json).collect()
}

/// Whether `json` has the outline of what [`modules_in`] reads.
pub fn holds_modules(json: &Value) -> bool {
    let has_structs = |item| unwrap_abi(item).is_some_and(|abi| abi["structs"].is_array());
    items(json).iter().any(has_structs)
}

/// Parses the text of an ABI or an IDL.
pub fn parse_json(text: &str) -> Result<Value, AbiError> {
    if text.len() > MAX_ABI_BYTES {
        return Err(AbiError(format!("it is larger than {} MiB", MAX_ABI_BYTES >> 20)));
    }
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| AbiError(format!("it is not JSON: {error}")))
}

fn items(json: &Value) -> &[Value] {
    json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice)
}

fn unwrap_abi(item: &Value) -> Option<&Value> {
    let is_wrapper = item.get("abi").is_some() || item.get("bytecode").is_some();
    if is_wrapper { item.get("abi").filter(|abi| !abi.is_null()) } else { Some(item) }
}

/// A malformed struct costs only the events that need it.
fn read_struct(json: &Value) -> StructAbi {
    StructAbi::deserialize(json).unwrap_or_else(|error| StructAbi {
        name: text(&json["name"]).to_owned(),
        obstacle: Some(format!("its declaration is malformed: {}", excerpt(&error.to_string()))),
        ..StructAbi::default()
    })
}

impl Module {
    /// The module as `abi pull` saves it, with only those functions that can be reached from outside.
    pub fn to_json(&self) -> String {
        let module = ModuleJson {
            address: self.id.as_program().unwrap_or_else(|| self.id.account.to_string()),
            name: self.title.clone(),
            structs: self.structs.clone(),
            exposed_functions: self.functions.as_ref(),
        };
        serde_json::to_string_pretty(&module).expect("every key is a string") + "\n"
    }

    fn from_json(json: &Value) -> Result<Self, AbiError> {
        let ModuleJson { address, name, structs, exposed_functions } =
            ModuleJson::<Value, Value>::deserialize(json).map_err(|error| {
                AbiError(format!("it is not a Move module's ABI: {}", excerpt(&error.to_string())))
            })?;
        let id = match solana::parse_key(&address) {
            Some(key) => ModuleId::program(key),
            None => {
                let address = address.parse().map_err(|error| AbiError(format!("{error}")))?;
                ModuleId { account: Account::Literal(address), name: name.clone() }
            }
        };
        let functions = exposed_functions.as_ref().and_then(Value::as_array);
        let module = Self::checked(id, name, structs.iter().map(read_struct).collect())?;
        Ok(Self { functions: functions.map(|listed| FunctionAbi::read_all(listed)), ..module })
    }

    pub(super) fn checked(
        id: ModuleId,
        title: String,
        structs: Vec<StructAbi>,
    ) -> Result<Self, AbiError> {
        check_names("module", [&title], is_identifier).map_err(|obstacle| AbiError(obstacle.0))?;
        Ok(Self { id, title, structs: mark_flaws(structs), functions: None })
    }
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
    fn an_ability_is_read_in_any_case() {
        let abi = BARE.replace("[]", r#"[],"abilities":["Drop","store"]"#);
        assert!(read_modules(&abi).unwrap()[0].structs[0].may_be_event(Chain::Supra));
    }

    #[test]
    fn a_module_whose_name_is_not_a_word_is_refused() {
        let error = read_modules(&BARE.replace("\"m\"", "\"../m\"")).unwrap_err();
        assert_eq!(error.0, "`../m` is not a valid module name");
    }

    #[test]
    fn a_flaw_costs_only_its_own_struct() {
        let field = r#"{"name":"a","type":"u8"}"#;
        let cases = [
            (r#"{"name":"F {}\n"}"#.to_owned(), "_F", r"`F {}\n` is not a valid struct name"),
            (format!(r#"{{"name":"F","fields":[{field},{field}]}}"#), "F", "the field `a` twice"),
            (r#"{"name":"F","fields":[{"name":"a"}]}"#.to_owned(), "F", "missing field `type`"),
            (r#"{"name":"F","abilities":["drop "]}"#.to_owned(), "F", "`drop ` is not a valid"),
            (format!(r#"{{"name":"F"}},{{"name":"F","fields":[{field}]}}"#), "F", "more than once"),
        ];
        for (json, name, reason) in cases {
            let module = read_modules(&BARE.replace("}]}", &format!("}},{json}]}}"))).unwrap();
            let [sound, flawed] = &*module[0].structs else { panic!("{module:?}") };
            assert_eq!((sound.obstacle(), &*flawed.name), (None, name));
            assert!(flawed.obstacle().unwrap().contains(reason), "{flawed:?}");
            assert!(flawed.may_be_event(Chain::Supra));
            assert_eq!(read_modules(&module[0].to_json()).unwrap(), module);
        }
    }
}
