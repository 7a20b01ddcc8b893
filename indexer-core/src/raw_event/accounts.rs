//! The accounts of an instruction, as the fields that hold them.

use super::RawEvent;
use super::built_in::instruction;
use crate::{DecodeError, Pubkey};

/// A type of field that can have the option `account`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot hold an account",
    note = "use `Pubkey`, `Option<Pubkey>` for one that may be absent, or `Vec<Pubkey>` for all the rest"
)]
pub trait AccountField: Sized {
    /// `accounts` begin at the field's position. `absent` is the key that stands for no account.
    fn take(accounts: &[String], absent: Option<&str>) -> Result<Self, DecodeError>;
}

impl AccountField for Pubkey {
    fn take(accounts: &[String], _: Option<&str>) -> Result<Self, DecodeError> {
        let missing = || DecodeError::new("the call ends before this account");
        Ok(accounts.first().ok_or_else(missing)?.parse()?)
    }
}

impl AccountField for Option<Pubkey> {
    fn take(accounts: &[String], absent: Option<&str>) -> Result<Self, DecodeError> {
        let present = accounts.first().filter(|key| Some(key.as_str()) != absent);
        Ok(present.map(|key| key.parse()).transpose()?)
    }
}

impl AccountField for Vec<Pubkey> {
    fn take(accounts: &[String], _: Option<&str>) -> Result<Self, DecodeError> {
        accounts.iter().map(|key| Ok(key.parse()?)).collect()
    }
}

/// The field `name`, which holds the account at `position`.
///
/// A call gives the program's own id for an optional account that it does without. An account that
/// `is_trailing` is not optional, and may really be the program.
pub fn account<T: AccountField>(
    event: &RawEvent,
    name: &'static str,
    position: usize,
    is_trailing: bool,
) -> Result<T, DecodeError> {
    let call = instruction(event).ok_or_else(|| DecodeError::new("it is not an instruction"))?;
    let accounts = call.accounts.get(position..).unwrap_or_default();
    let absent = (!is_trailing).then_some(&*call.program);
    T::take(accounts, absent).map_err(|error| error.in_field(name))
}
