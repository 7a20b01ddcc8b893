//! The most that a request, its reply and a socket may have.

use super::error::{Code, GraphqlError, Path};

/// Of a query with its variables.
pub(super) const REQUEST_BYTES: usize = 128 << 10;
pub(super) const BYTES_OF_VALUES: usize = 2 * REQUEST_BYTES;
pub(super) const REPLY_BYTES: usize = 16 << 20;
pub(super) const ROWS_OF_REPLY: usize = 100_000;
/// A list without a `limit` is cut here.
pub(super) const DEFAULT_ROWS_OF_LIST: usize = 1_000;
/// A list with a higher `limit` is cut here.
pub(super) const ROWS_OF_LIST: usize = 10_000;
/// Of fields within fields, and of conditions within conditions. The usual introspection needs 15.
pub(super) const DEPTH: usize = 24;
/// The parser counts lists, objects and fragments as levels too.
pub(super) const DEPTH_OF_SYNTAX: usize = 100;
pub(super) const SORT_KEYS: usize = 16;
pub(super) const CHARACTERS_OF_PATTERN: usize = 500;

/// The lists of types and of fields within each other. Each multiplies the size of an introspection.
pub(super) const LISTS_IN_INTROSPECTION: usize = 2;

pub(super) const OPERATIONS_FOR_EACH_STREAM: usize = 20;
/// A socket keeps a buffer of the size of its longest message.
pub(super) const BYTES_OF_ALL_SOCKETS: usize = 256 << 20;

/// What a request has only so many of. A fragment or a variable counts each time that it is used.
#[derive(Clone, Copy)]
pub(super) enum Counted {
    Fields,
    Aliases,
    AliasesInIntrospection,
    Reads,
    Conditions,
    ListedValues,
    BytesOfValues,
}

impl Counted {
    const KINDS: usize = Self::BytesOfValues as usize + 1;

    fn limit(self) -> (usize, &'static str) {
        match self {
            Self::Fields => (2_000, "fields and fragments"),
            Self::Aliases => (200, "aliases"),
            Self::AliasesInIntrospection => (20, "aliases within `__schema` and `__type`"),
            Self::Reads => (100, "fields that read a table"),
            Self::Conditions => (500, "conditions"),
            Self::ListedValues => (1_000, "values in `_in` and `_nin`"),
            Self::BytesOfValues => (BYTES_OF_VALUES, "bytes in the values of its arguments"),
        }
    }
}

#[derive(Default)]
pub(super) struct Counts([usize; Counted::KINDS]);

impl Counts {
    /// Fails if `amount` more takes the request past its limit.
    pub fn add(&mut self, kind: Counted, amount: usize, path: &Path) -> Result<(), GraphqlError> {
        let count = &mut self.0[kind as usize];
        *count += amount;
        let (limit, what) = kind.limit();
        at_most(limit, what, *count, path)
    }
}

pub(super) fn at_most(
    limit: usize,
    what: &str,
    count: usize,
    path: &Path,
) -> Result<(), GraphqlError> {
    if count > limit {
        let message = format!("a query has at most {limit} {what}; ask for less at a time");
        return Err(path.error(Code::NodeLimitExceeded, message));
    }
    Ok(())
}

pub(super) fn check_depth(depth: usize, path: &Path) -> Result<(), GraphqlError> {
    if depth > DEPTH {
        let message = format!("a query has at most {DEPTH} levels; nest it less deeply");
        return Err(path.error(Code::DepthLimitExceeded, message));
    }
    Ok(())
}
