//! A pattern of SQL's `LIKE`.
//!
//! Neither database's own `LIKE` will do. SQLite's folds the case of ASCII letters, and what Postgres
//! folds depends on its locale. So a pattern lists the letters that each of its places takes.

use supra_indexer_model::table::Backend;

use super::parse::distinct;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pattern(Vec<Piece>);

#[derive(Clone, Debug, PartialEq)]
enum Piece {
    AnyText,
    AnyCharacter,
    Character(char),
    /// One letter in each of its cases.
    Letter(String),
}

impl Pattern {
    /// It is absent if `text` ends in a backslash that escapes nothing.
    pub fn parse(text: &str, ignores_case: bool) -> Option<Self> {
        let literal = if ignores_case { Piece::in_any_case } else { Piece::Character };
        let mut pieces = Vec::new();
        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            pieces.push(match character {
                '%' => Piece::AnyText,
                '_' => Piece::AnyCharacter,
                '\\' => literal(characters.next()?),
                _ => literal(character),
            });
        }
        Some(Self(pieces))
    }

    /// The operator that tests text against it, and the pattern as that operator takes it.
    pub(super) fn sql(&self, backend: Backend) -> (&'static str, String) {
        match backend {
            Backend::Postgres => {
                ("~", format!("^{}$", String::from_iter(self.0.iter().map(Piece::as_regex))))
            }
            Backend::Sqlite => ("GLOB", self.0.iter().map(Piece::as_glob).collect()),
        }
    }
}

impl Piece {
    fn in_any_case(character: char) -> Self {
        // The upper case of some letters is several letters, which one place cannot take.
        let others = [Vec::from_iter(character.to_lowercase()), character.to_uppercase().collect()];
        let others = others.into_iter().filter(|letters| letters.len() == 1).flatten();
        match &distinct(others.chain([character]))[..] {
            [_] => Self::Character(character),
            cases => Self::Letter(String::from_iter(cases)),
        }
    }

    fn as_regex(&self) -> String {
        match self {
            Self::AnyText => ".*".to_owned(),
            Self::AnyCharacter => ".".to_owned(),
            Self::Character(mark) if mark.is_ascii_punctuation() => format!("\\{mark}"),
            Self::Character(character) => character.to_string(),
            Self::Letter(cases) => format!("[{cases}]"),
        }
    }

    fn as_glob(&self) -> String {
        match self {
            Self::AnyText => "*".to_owned(),
            Self::AnyCharacter => "?".to_owned(),
            Self::Character(mark @ ('*' | '?' | '[')) => format!("[{mark}]"),
            Self::Character(character) => character.to_string(),
            Self::Letter(cases) => format!("[{cases}]"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_percent_and_underscore_have_a_meaning() {
        let pattern = Pattern::parse(r"É%_\%[.*ß", true).unwrap();
        assert_eq!(pattern.sql(Backend::Postgres).1, r"^[éÉ].*.\%\[\.\*ß$");
        assert_eq!(pattern.sql(Backend::Sqlite).1, "[éÉ]*?%[[].[*]ß");
        assert_eq!(Pattern::parse(r"a\", false), None);
    }
}
