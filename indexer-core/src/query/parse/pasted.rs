//! Values as people paste them, from an explorer, a wallet or a spreadsheet.

use supra_indexer_model::built_in::PERIOD_KEY;
use supra_indexer_model::period;

use super::{distinct, spellings};
use crate::config::{parse_duration, parse_moments};
use crate::db::column::{ClientColumn, Kind};
use crate::query::QueryError;
use crate::value::Cell;
use crate::{Address, Timestamp};

const A_TIME: &str = "a time since 1970, as in `2026-10-19T11:16:32Z`, `2026-10-19 11:16`, `2026-10-19`, \
                      `1792408592` or `-24h`";

/// The value of `column` that `text` means.
pub(crate) fn value(column: &ClientColumn, text: &str) -> Result<Cell<'static>, QueryError> {
    let word = text.trim();
    let [period_column, _] = PERIOD_KEY;
    let outcome = match column.kind {
        Kind::Time => time(word).map(Cell::Time),
        Kind::Address => address(word).map(|address| Cell::Text(address.to_string().into())),
        _ if column.is_built_in
            && column.name == period_column.name
            && let Ok(seconds) = period::parse(&word.to_ascii_lowercase()) =>
        {
            Ok(Cell::BigInt(seconds.into()))
        }
        _ => column.parse(text).map_err(|wrong| wrong.expected),
    };
    outcome.map_err(|expected| QueryError::bad_value(&column.name, text, expected))
}

/// Each way in which `column` may hold the value that `text` means.
///
/// A contract writes an address into a string as it likes, so a column of strings has no one form.
pub(crate) fn all_spellings(
    column: &ClientColumn,
    text: &str,
) -> Result<Vec<Cell<'static>>, QueryError> {
    let as_typed = value(column, text)?;
    let others = match column.kind {
        Kind::String => {
            let mut texts = spellings::of_value(text);
            texts.extend(column.is_built_in.then(|| text.trim().to_owned()));
            texts.into_iter().map(|text| Cell::Text(text.into())).collect()
        }
        Kind::Json => spellings::of_type_list(text).into_iter().map(Cell::Json).collect(),
        _ => Vec::new(),
    };
    Ok(distinct([as_typed].into_iter().chain(others)))
}

/// Each way in which a value of `column` may begin with what `text` means.
pub(super) fn prefixes(column: &ClientColumn, text: &str) -> Result<Vec<String>, QueryError> {
    let refuse = |expected| Err(QueryError::bad_value(&column.name, text, expected));
    let word = text.trim();
    match (column.kind, spellings::hex_digits(word)) {
        _ if text.contains('\0') => refuse("text without NUL"),
        (Kind::Address, Some(digits)) => Ok(vec![format!("0x{digits}")]),
        (Kind::Address, None) => refuse("the first hex digits of an address"),
        (Kind::Pubkey, _) => Ok(vec![word.to_owned()]),
        _ => Ok(distinct([text.to_owned()].into_iter().chain(spellings::of_prefix(text)))),
    }
}

fn address(word: &str) -> Result<Address, &'static str> {
    const AN_ADDRESS: &str = "an address, as in `0x1`";
    /// Nobody writes a longer address in decimal.
    const MAX_DECIMAL_DIGITS: usize = 20;

    let digits = spellings::hex_digits(word).filter(|digits| !digits.is_empty());
    let digits = digits.ok_or(AN_ADDRESS)?;
    let may_be_decimal = word.len() <= MAX_DECIMAL_DIGITS
        && word.bytes().all(|byte| byte.is_ascii_digit())
        && word.trim_start_matches('0').len() > 1;
    if may_be_decimal {
        return Err("an address with its `0x`, since these digits may be hex or decimal");
    }
    format!("0x{:0>1}", digits.trim_start_matches('0')).parse().map_err(|_| AN_ADDRESS)
}

fn time(word: &str) -> Result<Timestamp, &'static str> {
    if word.trim_end_matches("()").eq_ignore_ascii_case("now") {
        return Ok(Timestamp::now());
    }
    if let Some(age) = word.strip_prefix('-') {
        if age.ends_with('M') {
            return Err("`m` for minutes or `months`, since `M` may mean either");
        }
        let age = parse_duration(&age.to_ascii_lowercase()).map_err(|_| A_TIME)?;
        // No row is older than 1970.
        return Ok(Timestamp::now().checked_sub(age).unwrap_or_default());
    }
    if let Ok(seconds) = word.parse::<u64>() {
        let expected = "Unix seconds, and a number this large may be milliseconds or microseconds";
        return Timestamp::from_unix_seconds(seconds).ok_or(expected);
    }
    let parse = |text: &str| text.parse().ok().or_else(|| Some(*parse_moments(text)?.start()));
    // A query string turns the `+` of an offset into a space.
    let with_plus = || {
        let (time, offset) = word.rsplit_once(' ')?;
        parse(&format!("{time}+{offset}"))
    };
    parse(word).or_else(with_plus).ok_or(A_TIME)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_time_is_the_same_moment() {
        let midnight = Timestamp::from_unix_seconds(1_792_368_000).ok_or("");
        for text in [
            "2026-10-19T00:00:00Z",
            "2026-10-19t02:00:00.000+02:00",
            "2026-10-19T02:00:00 02:00",
            "2026-10-18 19:00-05:00",
            "2026-10-19 02:00 02:00",
            "2026-10-19 00:00",
            "2026-10-19",
            "1792368000",
        ] {
            assert_eq!(time(text), midnight, "{text}");
        }
        assert!(time("-25H").unwrap() < time("-1d").unwrap());
        assert_eq!(time("-100years"), Ok(Timestamp::default()));
    }

    #[test]
    fn a_time_that_may_mean_several_is_refused_with_the_cause() {
        for (text, cause) in
            [("1792368000000", "milliseconds"), ("-5M", "minutes"), ("10/11/26", "as in")]
        {
            assert!(time(text).unwrap_err().contains(cause), "{text}");
        }
    }

    #[test]
    fn an_address_needs_its_prefix_only_where_it_could_be_decimal() {
        let padded = format!("{:0>70}", "B0B");
        for text in ["0xb0b", "0XB0B", "b0b", &padded] {
            assert_eq!(address(text).ok(), "0xb0b".parse().ok(), "{text}");
        }
        assert_eq!(address("01").ok(), "0x1".parse().ok());
        assert!(address("10").unwrap_err().contains("hex or decimal"));
        assert!(["", "0x", "0xg", &"f".repeat(65)].iter().all(|text| address(text).is_err()));
    }
}
