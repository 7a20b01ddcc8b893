//! Numbers of any size as plain decimal text, such as a sum that no integer type holds.

use super::sql::sortable_int::complement;

/// A number without the zeros that do not count.
#[derive(Clone, Copy)]
struct Digits<'a> {
    is_negative: bool,
    whole: &'a str,
    fraction: &'a str,
}

impl<'a> Digits<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|c| c.is_ascii_digit());
        if !is_digits(whole) || !is_digits(fraction) {
            return None;
        }
        let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
        let is_zero = whole.is_empty() && fraction.is_empty();
        Some(Self { is_negative: text.starts_with('-') && !is_zero, whole, fraction })
    }
}

/// The one spelling of the number that `text` is, if it is one.
pub(crate) fn shortest(text: &str) -> Option<String> {
    let Digits { is_negative, whole, fraction } = Digits::parse(text)?;
    let sign = if is_negative { "-" } else { "" };
    let point = if fraction.is_empty() { "" } else { "." };
    Some(format!("{sign}{whole:0>1}{point}{fraction}"))
}

/// Text whose bytes sort as the number `text` does, then a space, and then `text` itself.
///
/// Text that is no number comes after all numbers.
pub(crate) fn sort_key(text: &str) -> String {
    let Some(Digits { is_negative, whole, fraction }) = Digits::parse(text) else {
        return format!("2 {text}");
    };
    let size = format!("{:010}{whole}{fraction}", whole.len());
    match is_negative {
        // Of two that begin alike, the shorter is the greater, and `~` sorts after every digit.
        true => format!("0{}~ {text}", complement(&size)),
        false => format!("1{size} {text}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_zeros_that_count_are_kept() {
        let shortened = ["007.50", "-0.00", "100", "-0.01", "1e3", "1.", ""].map(shortest);
        let expected = [Some("7.5"), Some("0"), Some("100"), Some("-0.01"), None, None, None];
        assert_eq!(shortened.each_ref().map(Option::as_deref), expected);
    }

    #[test]
    fn numbers_sort_by_value_and_before_other_text() {
        let sorted =
            ["-10", "-9.55", "-9.5", "-9", "0", "0.09", "0.1", "0.12", "9", "10", "", "NaN"];
        assert!(sorted.map(sort_key).is_sorted_by(|a, b| a < b));
    }
}
