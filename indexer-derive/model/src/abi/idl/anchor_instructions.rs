//! The discriminators and accounts of instructions, in both formats of Anchor and in Shank's.

use heck::ToSnakeCase;
use serde_json::Value;

use super::instruction::{AbsentAccount, Instruction};
use super::{Body, Event};
use crate::abi::json::{list, text, whole_number};
use crate::abi::{AccountAbi, Obstacle};
use crate::solana::default_instruction_discriminator;

/// The instructions of the IDL `json`. `arguments` reads the `args` of one.
pub(super) fn read(json: &Value, arguments: impl Fn(&Value) -> Body) -> Vec<Instruction> {
    let is_shank = text(&json["metadata"]["origin"]).eq_ignore_ascii_case("shank");
    let read_one = |(position, instruction): (usize, &Value)| {
        let data = Event {
            name: text(&instruction["name"]).to_owned(),
            discriminator: discriminator(instruction, is_shank.then_some(position)),
            body: arguments(&instruction["args"]),
        };
        let mut accounts = Vec::new();
        add_accounts(&instruction["accounts"], "", &mut accounts);
        let absent = match instruction["legacyOptionalAccountsStrategy"] == true {
            true => AbsentAccount::Omitted,
            false => AbsentAccount::ProgramId,
        };
        Instruction::new(data, accounts, absent)
    };
    list(&json["instructions"]).iter().enumerate().map(read_one).collect()
}

/// Shank numbers the instructions that state no discriminator by their `position`.
fn discriminator(instruction: &Value, position: Option<usize>) -> Result<Vec<u8>, Obstacle> {
    let stated = match (&instruction["discriminator"], &instruction["discriminant"], position) {
        (Value::Null, Value::Null, None) => {
            let name = text(&instruction["name"]).to_snake_case();
            return Ok(default_instruction_discriminator(&name));
        }
        (Value::Null, Value::Null, Some(position)) => little_endian(position, "u8"),
        (Value::Null, tag @ Value::Object(_), _) => {
            whole_number(&tag["value"]).and_then(|value| little_endian(value, text(&tag["type"])))
        }
        (Value::Null, tag, _) => whole_number(tag).and_then(|value| little_endian(value, "u8")),
        (listed, ..) => serde_json::from_value(listed.clone()).ok(),
    };
    stated.ok_or_else(|| Obstacle::new("its discriminator is neither a number nor a list of bytes"))
}

fn little_endian(number: usize, ty: &str) -> Option<Vec<u8>> {
    Some(match ty {
        "u8" => vec![u8::try_from(number).ok()?],
        "u16" => u16::try_from(number).ok()?.to_le_bytes().into(),
        "u32" => u32::try_from(number).ok()?.to_le_bytes().into(),
        "u64" => u64::try_from(number).ok()?.to_le_bytes().into(),
        _ => return None,
    })
}

/// A group stands for its accounts. Names repeat across groups, so each gets its group's before it.
fn add_accounts(listed: &Value, prefix: &str, accounts: &mut Vec<AccountAbi>) {
    for item in list(listed) {
        let name = format!("{prefix}{}", text(&item["name"]));
        if item["accounts"].is_array() {
            add_accounts(&item["accounts"], &format!("{name}_"), accounts);
            continue;
        }
        accounts.push(AccountAbi {
            name,
            is_optional: item["optional"] == true || item["isOptional"] == true,
            is_signer: item["signer"] == true || item["isSigner"] == true,
        });
    }
}
