//! An instruction of any IDL, and the accounts that have a fixed position in its calls.

use heck::ToSnakeCase;

use super::Event;
use super::names::{Namespace, usable};
use crate::abi::AccountAbi;

pub(super) struct Instruction {
    /// Its name, its discriminator and its arguments, which are laid out as an event's fields are.
    pub data: Event,
    pub accounts: Vec<AccountAbi>,
}

/// What a call has in the place of an optional account that it does without.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AbsentAccount {
    ProgramId,
    /// Nothing, so the later accounts move up.
    Omitted,
}

impl Instruction {
    pub fn new(data: Event, mut accounts: Vec<AccountAbi>, absent: AbsentAccount) -> Self {
        if absent == AbsentAccount::Omitted
            && let Some(first_optional) = accounts.iter().position(|account| account.is_optional)
        {
            // Only the last account of all is known to be absent when its place is empty.
            let is_last = first_optional + 1 == accounts.len();
            accounts.truncate(first_optional + usize::from(is_last));
        }
        let wanted = Vec::from_iter(accounts.iter().map(|account| account.name.to_snake_case()));
        let names = Namespace::default()
            .take_all(wanted.iter().map(String::as_str), |name| usable(name, "account"));
        for (account, name) in accounts.iter_mut().zip(names) {
            account.name = name;
        }
        Self { data: Event { name: data.name.to_snake_case(), ..data }, accounts }
    }
}
