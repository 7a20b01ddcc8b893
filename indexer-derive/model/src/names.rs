//! Rules for names, and safe ways to quote text that came from outside.

/// Postgres silently truncates longer identifiers.
pub const MAX_SQL_NAME_BYTES: usize = 63;

/// Whether `text` is an ASCII identifier, and so harmless in Rust, SQL, TOML and paths.
pub fn is_identifier(text: &str) -> bool {
    is_word(text) && !text.starts_with(|c: char| c.is_ascii_digit())
}

/// Like [`is_identifier`], but also true of the numbers that name positional fields.
pub fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_word_char)
}

pub(crate) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// `name` as an SQL identifier.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// `names` as a list of SQL identifiers.
pub fn quoted_list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    names.into_iter().map(|name| quoted(name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// The `columns` of `table`, to read them. SQLite takes a quoted name alone for text, if no column has it.
pub fn qualified_list(table: &str, columns: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let qualified = |column: &str| format!("{}.{}", quoted(table), quoted(column));
    columns.into_iter().map(|column| qualified(column.as_ref())).collect::<Vec<_>>().join(", ")
}

/// `text` with everything escaped that a terminal would act on.
pub fn printable(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\'' | '\\' => c.to_string(),
        _ => c.escape_debug().to_string(),
    };
    text.chars().map(escape).collect()
}

/// The start of `text`, short and [`printable`], to quote in a message.
pub fn excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 200;
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

/// What to tell someone who wrote `wrong`: the nearest of `choices`, or else all of them.
pub fn suggest<'a>(wrong: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    const MAX_LISTED: usize = 24;
    let choices: Vec<_> = choices.into_iter().collect();
    let likeness = |choice: &str| strsim::jaro(&wrong.to_lowercase(), &choice.to_lowercase());
    let nearest = choices.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest {
        Some(nearest) if likeness(nearest) > 0.75 => format!("did you mean `{nearest}`?"),
        Some(_) if choices.len() > MAX_LISTED => {
            format!("expected one of `{}` and more", choices[..MAX_LISTED].join("`, `"))
        }
        Some(_) => format!("expected one of `{}`", choices.join("`, `")),
        None => "there are none".to_owned(),
    }
}

/// FNV-1a. Index names and fingerprints store it, so it can never change.
pub fn stable_hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_matches_the_published_test_vector() {
        assert_eq!(stable_hash("foobar"), 0x8594_4171_f739_67e8);
    }

    #[test]
    fn excerpts_cannot_steer_a_terminal() {
        assert_eq!(excerpt("\"é\"\u{1b}[2J\n\0\u{202e}"), r#""é"\u{1b}[2J\n\0\u{202e}"#);
        assert_eq!(excerpt(&"é".repeat(500)).chars().count(), 201);
    }

    #[test]
    fn only_near_misses_are_suggested() {
        assert_eq!(suggest("amout", ["account", "amount"]), "did you mean `amount`?");
        assert_eq!(suggest("fee", ["account", "amount"]), "expected one of `account`, `amount`");
    }
}
