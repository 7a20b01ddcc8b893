//! Why a run ended.

use std::fmt;

use tokio::task::JoinError;

use super::StoreError;
use super::cause::Cause;

/// Why an indexer could not start, or stopped.
///
/// Its message is for people, and its [`kind`](Self::kind) is for programs. Where the database or your
/// own code has failed, that error is its [`source`](std::error::Error::source).
///
/// Its `Debug` form is its message, because that is the form in which `main` prints it.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    /// What happened, and where.
    problem: String,
    /// What to do about it. It may be empty.
    help: String,
    cause: Option<Cause>,
}

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting is missing or malformed. A command exits with status 2 for it.
    Usage,
    /// The program, its cargo features, a URL or the machine does not allow what was asked for.
    Setup,
    /// No node answers, or none gives what is needed.
    Node,
    /// No node keeps a block that is needed.
    Pruned,
    /// A node is on another chain than the database, `--network` or another node.
    WrongChain,
    /// The database cannot be opened or read.
    Database,
    /// The database lacks a migration, or its tables or checkpoints are not those of this program.
    Schema,
    /// A struct does not fit the chain, or events are left in `ingestion_errors`.
    Decode,
    /// A store, handler or sink keeps failing.
    Handler,
    /// A newer version of the program, or of this library, has taken over the database.
    Superseded,
    /// `refetch --check` has found rows that differ from the node's.
    RowsDiffer,
    /// A task of the library has panicked.
    Internal,
}

/// Defines a constructor for each kind, which takes the problem and the help.
macro_rules! constructors {
    ($($name:ident => $kind:ident,)*) => {$(
        pub(crate) fn $name(problem: impl Into<String>, help: impl Into<String>) -> Self {
            Self { kind: ErrorKind::$kind, problem: problem.into(), help: help.into(), cause: None }
        }
    )*};
}

impl Error {
    constructors! {
        usage => Usage,
        setup => Setup,
        node => Node,
        pruned => Pruned,
        wrong_chain => WrongChain,
        database => Database,
        schema => Schema,
        decode => Decode,
        handler => Handler,
        superseded => Superseded,
        rows_differ => RowsDiffer,
        internal => Internal,
    }

    /// What it is about. Of several failures in one run, it is the first one's, unless one is of usage.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What was asked for is behind a cargo feature that is off.
    pub(crate) fn not_built(what: impl fmt::Display, feature: impl fmt::Display) -> Self {
        Self::setup(
            format!("this program was built without support for {what}"),
            format!("turn on the `{feature}` feature of supra-indexer"),
        )
    }

    /// A task of ours has panicked.
    pub(crate) fn crash(error: JoinError) -> Self {
        Self::internal(format!("a task crashed: {error}"), "please report this").caused_by(error)
    }

    /// Its problem and its help, for a place that shows one line.
    pub(crate) fn in_one_line(&self) -> String {
        self.to_string().replace("\nhelp: ", "; ")
    }

    #[cfg(feature = "http")]
    pub(crate) fn help(&self) -> &str {
        &self.help
    }

    pub(crate) fn problem(&self) -> &str {
        &self.problem
    }

    /// Keeps `cause` as its source. Callers may print that, so it must hold no URL or password.
    pub(crate) fn caused_by(self, cause: impl std::error::Error + 'static) -> Self {
        Self { cause: Some(Cause::of(cause)), ..self }
    }

    /// Keeps the source of `failure` as its own.
    pub(crate) fn with_source_of(self, failure: &StoreError) -> Self {
        Self { cause: failure.cause(), ..self }
    }

    /// Puts `context` in front of the problem.
    pub(crate) fn within(self, context: impl fmt::Display) -> Self {
        Self { problem: format!("{context}: {}", self.problem), ..self }
    }

    /// Fails with all of `errors`, if there are any.
    pub(crate) fn all(errors: impl IntoIterator<Item = Self>) -> Result<(), Self> {
        errors.into_iter().reduce(Self::followed_by).map_or(Ok(()), Err)
    }

    fn followed_by(self, next: Self) -> Self {
        Self {
            kind: if next.kind == ErrorKind::Usage { next.kind } else { self.kind },
            problem: format!("{self}\n\n{}", next.problem),
            help: next.help,
            cause: self.cause.or(next.cause),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problem)?;
        if !self.help.is_empty() {
            write!(f, "\nhelp: {}", self.help)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.as_ref().map(Cause::as_error)
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use super::*;

    #[derive(Debug, thiserror::Error)]
    #[error("the price is unknown")]
    struct NoPrice(#[source] fmt::Error);

    #[test]
    fn several_errors_have_the_first_kind_unless_one_is_of_usage() {
        let all = |errors: [Error; 2]| Error::all(errors).unwrap_err();
        let both = all([Error::pruned("a", "b"), Error::node("c", "d")]);
        assert_eq!(both.kind(), ErrorKind::Pruned);
        assert_eq!(both.to_string(), "a\nhelp: b\n\nc\nhelp: d");
        assert_eq!(all([Error::node("a", ""), Error::usage("b", "")]).kind(), ErrorKind::Usage);
    }

    #[test]
    fn the_chain_of_sources_outlives_new_words() {
        let failure = StoreError::from(NoPrice(fmt::Error)).reworded("in other words");
        let error = Error::handler("it fails", "").with_source_of(&failure).within("`pools`");
        let sources = std::iter::successors(error.source(), |source| (*source).source());
        let messages: Vec<_> = sources.map(ToString::to_string).collect();
        assert_eq!(messages, ["the price is unknown".to_owned(), fmt::Error.to_string()]);
    }

    #[test]
    fn a_secret_is_hidden_in_every_source() {
        let hide = |message: &str| message.replace("price", "***").replace("argument", "***");
        let failure = StoreError::from(NoPrice(fmt::Error)).cleaned(hide);
        let sources = std::iter::successors(failure.source(), |source| (*source).source());
        let messages: Vec<_> = sources.map(ToString::to_string).collect();
        assert_eq!(failure.to_string(), "the *** is unknown");
        assert_eq!(messages, ["the *** is unknown", "an error occurred when formatting an ***"]);
    }

    #[test]
    fn an_error_of_diesel_with_nothing_to_hide_can_be_downcast() {
        let failure = StoreError::from(diesel::result::Error::NotFound).cleaned(str::to_owned);
        let source = failure.source().and_then(|source| source.downcast_ref());
        assert_eq!(source, Some(&diesel::result::Error::NotFound));
    }
}
