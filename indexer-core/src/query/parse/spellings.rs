//! The ways in which a string may hold a hash, an address or a Move type.

/// A word of this length is a hash, a key or a signature, and no name that might have spaces around it.
const MIN_HASH_LENGTH: usize = 32;
const ADDRESS_DIGITS: usize = 64;

#[derive(Clone, Copy)]
enum Style {
    /// As Supra's `type_name` writes an address.
    Short,
    Padded,
    /// As Sui's `TypeName` does.
    PaddedWithoutPrefix,
}

impl Style {
    const ALL: [Self; 3] = [Self::Short, Self::Padded, Self::PaddedWithoutPrefix];

    fn write(self, digits: &str) -> String {
        let digits = digits.trim_start_matches('0');
        match self {
            Self::Short => format!("0x{digits:0>1}"),
            Self::Padded => format!("0x{digits:0>ADDRESS_DIGITS$}"),
            Self::PaddedWithoutPrefix => format!("{digits:0>ADDRESS_DIGITS$}"),
        }
    }
}

/// The digits of `word` in lower case, if it is hex with or without `0x`.
pub(super) fn hex_digits(word: &str) -> Option<String> {
    let word = word.to_ascii_lowercase();
    let digits = word.strip_prefix("0x").unwrap_or(&word);
    digits.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| digits.to_owned())
}

/// The other spellings of `text`. Ordinary text has none.
pub(super) fn of_value(text: &str) -> Vec<String> {
    let word = text.trim();
    let is_long = word.len() >= MIN_HASH_LENGTH;
    match hex_digits(word) {
        Some(digits) if !digits.is_empty() && (is_long || digits.len() < word.len()) => {
            let as_address = Style::ALL.map(|style| style.write(&digits));
            let without_prefix = is_long.then(|| digits.clone());
            let as_given = [word.to_owned(), format!("0x{digits}")];
            as_given.into_iter().chain(without_prefix).chain(as_address).collect()
        }
        _ if is_long && word.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
            vec![word.to_owned()]
        }
        _ => of_type(word),
    }
}

/// The other spellings of the start of a value.
pub(super) fn of_prefix(text: &str) -> Vec<String> {
    let word = text.trim();
    match hex_digits(word) {
        Some(digits) if digits.len() < word.len() => vec![format!("0x{digits}")],
        _ => of_type(word),
    }
}

/// The other spellings of a JSON list of types, such as `type_args` holds.
pub(super) fn of_type_list(json: &str) -> Vec<String> {
    let types: Vec<String> = serde_json::from_str(json).unwrap_or_default();
    let write = |style| {
        let types = types.iter().map(|text| write_type(text, style, ", "));
        Some(serde_json::Value::from(types.collect::<Option<Vec<_>>>()?).to_string())
    };
    Style::ALL.into_iter().filter(|_| !types.is_empty()).filter_map(write).collect()
}

fn of_type(text: &str) -> Vec<String> {
    let ways = Style::ALL.into_iter().flat_map(|style| [(style, ", "), (style, ",")]);
    ways.filter_map(|(style, comma)| write_type(text, style, comma)).collect()
}

/// `text` with each of its addresses in `style`, if it begins like a Move type.
fn write_type(text: &str, style: Style, comma: &str) -> Option<String> {
    let restyle = |path: &str| {
        let (address, rest) = path.split_once("::")?;
        let digits = hex_digits(address.trim()).filter(|digits| !digits.is_empty())?;
        Some(format!("{}::{rest}", style.write(&digits)))
    };
    restyle(text)?;
    let mut written = String::new();
    for piece in text.split_inclusive(['<', '>', ',']) {
        let path = piece.strip_suffix(['<', '>', ',']).unwrap_or(piece);
        written += &restyle(path.trim()).unwrap_or_else(|| path.trim().to_owned());
        written += match &piece[path.len()..] {
            "," => comma,
            bracket => bracket,
        };
    }
    Some(written)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_has_the_spellings_of_both_chains() {
        let [a, two] = ["a", "2"].map(|digits| format!("{digits:0>64}"));
        let all = of_value(&format!(" 0X{a}::lp::LP< 0x2::Sui::SUI,u8 > "));
        assert!(all.contains(&"0xa::lp::LP<0x2::Sui::SUI, u8>".to_owned()), "{all:?}");
        assert!(all.contains(&format!("{a}::lp::LP<{two}::Sui::SUI,u8>")), "{all:?}");
    }

    #[test]
    fn ordinary_text_has_no_other_spelling() {
        for text in ["", " cafe ", "Coin", "std::string", "0x", "a, b"] {
            assert_eq!(of_value(text), [""; 0], "{text}");
        }
    }
}
