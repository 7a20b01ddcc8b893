//! Variables as Compose and `.env` files leave them: blank for unset, and with space or `\r` around.

use std::env;
use std::ffi::OsStr;

use clap::builder::TypedValueParser;
use clap::{Arg, Command};

/// A blank one of these is refused later, with its reason.
const NEVER_BLANK: [&str; 3] = ["api_token", "database_url", "schema"];

/// Makes `command` and its subcommands take a blank variable for one that is not set.
#[doc(hidden)]
pub fn without_blank_variables(command: Command) -> Command {
    let is_blank = |arg: &Arg| {
        let value = arg.get_env().and_then(|name| env::var(name).ok());
        value.is_some_and(|value| value.trim().is_empty())
            && !NEVER_BLANK.contains(&arg.get_id().as_str())
    };
    command
        .mut_args(|arg| if is_blank(&arg) { arg.env(None) } else { arg })
        .mut_subcommands(without_blank_variables)
}

/// Gives a parser its value without the space around it.
#[derive(Clone)]
pub(super) struct Trimmed<P>(pub P);

impl<P: TypedValueParser> TypedValueParser for Trimmed<P> {
    type Value = P::Value;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> Result<P::Value, clap::Error> {
        self.0.parse_ref(command, arg, value.to_string_lossy().trim().as_ref())
    }
}
