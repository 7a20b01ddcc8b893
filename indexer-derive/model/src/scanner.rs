//! The tokenizer behind the two small type grammars.

use crate::names::{excerpt, is_word_char};

/// How deep a type may nest. It keeps recursion on outside text off the end of the stack.
pub(crate) const MAX_DEPTH: usize = 32;

/// Text that does not follow its grammar.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SyntaxError(pub(crate) String);

pub(crate) struct Scanner<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Scanner<'a> {
    /// Runs `parse`, which must use up `text`.
    pub fn parse<T>(
        text: &'a str,
        parse: impl FnOnce(&mut Self) -> Result<T, SyntaxError>,
    ) -> Result<T, SyntaxError> {
        let mut scanner = Self { rest: text.trim(), depth: 0 };
        let value = parse(&mut scanner)?;
        if scanner.rest.is_empty() { Ok(value) } else { Err(scanner.expected("nothing more")) }
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let rest = self.rest.strip_prefix(token);
        self.rest = rest.map_or(self.rest, str::trim_start);
        rest.is_some()
    }

    pub fn expect(&mut self, token: &str) -> Result<(), SyntaxError> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn word(&mut self) -> Result<&'a str, SyntaxError> {
        let end = self.rest.find(|c| !is_word_char(c)).unwrap_or(self.rest.len());
        if end == 0 {
            return Err(self.expected("a name"));
        }
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest.trim_start();
        Ok(word)
    }

    /// Comma-separated items, one level deeper, up to and including `close`.
    pub fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T, SyntaxError>,
    ) -> Result<Vec<T>, SyntaxError> {
        self.nested(|scanner| {
            let mut items = Vec::new();
            while !scanner.eat(close) {
                items.push(item(scanner)?);
                if !scanner.eat(",") {
                    scanner.expect(close)?;
                    break;
                }
            }
            Ok(items)
        })
    }

    /// `<item>`, one level deeper.
    pub fn argument<T>(
        &mut self,
        item: impl FnOnce(&mut Self) -> Result<T, SyntaxError>,
    ) -> Result<T, SyntaxError> {
        self.expect("<")?;
        let value = self.nested(item)?;
        self.expect(">")?;
        Ok(value)
    }

    fn nested<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<T, SyntaxError>,
    ) -> Result<T, SyntaxError> {
        if self.depth == MAX_DEPTH {
            return Err(SyntaxError(format!("the type nests more than {MAX_DEPTH} levels deep")));
        }
        self.depth += 1;
        let value = parse(self);
        self.depth -= 1;
        value
    }

    fn expected(&self, what: &str) -> SyntaxError {
        SyntaxError(match self.rest {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what}, found `{}`", excerpt(rest)),
        })
    }
}
