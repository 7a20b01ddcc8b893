//! Variables as Compose and `.env` files leave them: blank for unset, with space or `\r` around,
//! and, from `docker --env-file`, with their quotes and comments.

use std::env;
use std::ffi::{OsStr, OsString};

use clap::builder::TypedValueParser;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};

/// A blank one of these is refused later, with its reason.
const NEVER_BLANK: [&str; 4] = ["api_token", "database_url", "schema", "webhook_secrets"];

pub(crate) const QUOTES: [char; 2] = ['"', '\''];

/// Reads `arguments`, and the variables of `command` and its subcommands as they were meant.
#[doc(hidden)]
pub fn read_command_line(
    command: Command,
    arguments: impl IntoIterator<Item = OsString>,
) -> Result<ArgMatches, clap::Error> {
    let arguments = Vec::from_iter(arguments);
    match with_clean_variables(command.clone()).try_get_matches_from(&arguments) {
        // Only the help of the original names every variable.
        Err(help) if help.kind() == ErrorKind::DisplayHelp => {
            command.try_get_matches_from(&arguments)
        }
        outcome => outcome,
    }
}

fn with_clean_variables(command: Command) -> Command {
    command.mut_args(with_clean_variable).mut_subcommands(with_clean_variables)
}

/// Clap cannot be given another value for a variable. So a value that needs cleaning becomes the
/// default, which a flag overrides just as it does a variable.
fn with_clean_variable(arg: Arg) -> Arg {
    let Some(text) = arg.get_env().and_then(|name| env::var(name).ok()) else { return arg };
    let value = clean(&text, arg.get_value_delimiter());
    if value.is_empty() && !NEVER_BLANK.contains(&arg.get_id().as_str()) {
        return arg.env(None);
    }
    if value == text {
        return arg;
    }
    let is_secret = arg.is_hide_env_values_set();
    arg.env(None).default_value(value).hide_default_value(is_secret)
}

/// The variable of the argument `id` with its quotes and comment, if it has any and no flag overrode it.
pub(super) fn literal(command: &Command, matches: &ArgMatches, id: &str) -> Option<String> {
    if matches.value_source(id) == Some(ValueSource::CommandLine) {
        return None;
    }
    let arg = command.get_arguments().find(|arg| arg.get_id() == id)?;
    let text = env::var(arg.get_env()?).ok()?;
    let literal = text.trim();
    (clean(&text, None) != literal).then(|| literal.to_owned())
}

/// A variable that belongs to no flag. A blank one counts as not set.
pub(crate) fn variable(name: &str) -> Option<String> {
    let value = clean(&env::var(name).ok()?, None);
    (!value.is_empty()).then_some(value)
}

/// `text` without its quotes, its comments and the space around it. A list, whose values are
/// separated by `delimiter`, may be quoted as a whole or value by value.
fn clean(text: &str, delimiter: Option<char>) -> String {
    if let Some(inside) = inside_quotes(text) {
        return inside.to_owned();
    }
    let Some(delimiter) = delimiter else { return without_comments(text).trim().to_owned() };
    let list = without_comments(text);
    let values = list.trim().split(delimiter);
    let values = values.map(|value| inside_quotes(value).unwrap_or(value.trim()));
    Vec::from_iter(values).join(&delimiter.to_string())
}

/// What a pair of quotes holds, if there is nothing beside them but space and a comment.
fn inside_quotes(text: &str) -> Option<&str> {
    let text = text.trim_start();
    let quote = text.chars().next().filter(|first| QUOTES.contains(first))?;
    let (inside, rest) = text.strip_prefix(quote)?.split_once(quote)?;
    without_comments(rest).trim().is_empty().then_some(inside.trim())
}

fn without_comments(text: &str) -> String {
    let lines = text.split('\n').map(|line| comment_start(line).map_or(line, |at| &line[..at]));
    Vec::from_iter(lines).join("\n")
}

/// A `#` with no space before it is part of a password, a token or a path.
pub(super) fn comment_start(line: &str) -> Option<usize> {
    let mut marks = line.match_indices('#').map(|(at, _)| at);
    marks.find(|at| line[..*at].ends_with([' ', '\t']))
}

/// Gives a parser its value without the space around it.
#[derive(Clone)]
#[doc(hidden)]
pub struct Trimmed<P>(pub P);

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_loses_its_quotes_and_its_comment_and_nothing_else() {
        for (text, meant) in [
            ("\"app\"\r", "app"),
            (" 'app' # it's the \"main\" one", "app"),
            ("a.db\t# main # db", "a.db"),
            ("\"a #1.db\" # main", "a #1.db"),
            ("\"it's\"", "it's"),
            (" # set later", ""),
            ("''", ""),
            ("é # é", "é"),
        ] {
            assert_eq!(clean(text, None), meant, "{text}");
        }
        for text in ["p#ss", "#ss", "\"", "\"app", "\"app'", "\"a\"b", "\"a\"#b", "Tag: \"a\""] {
            assert_eq!(clean(text, None), text);
        }
    }

    #[test]
    fn a_list_is_quoted_as_a_whole_or_value_by_value() {
        for text in ["\"a,b\"", "\"a\", 'b'", "a , \"b\" # c, d", "'a,b' # c, d"] {
            assert_eq!(clean(text, Some(',')), "a,b", "{text}");
        }
        assert_eq!(clean("\"A: 1\" # one\r\nB: 2,3 # two\n", Some('\n')), "A: 1\nB: 2,3");
    }
}
