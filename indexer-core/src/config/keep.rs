//! The rules of `--keep`, as far as they can be read without knowing the tables.

use std::time::Duration;

use supra_indexer_model::names::excerpt;
use supra_indexer_model::period::{self, PeriodError};

use super::values::parse_height;
use crate::Error;

/// `TABLE=WINDOW` or `ROLLUP:PERIOD=WINDOW`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct KeepRule {
    pub table: String,
    /// In seconds.
    pub period: Option<u32>,
    pub window: Window,
}

/// How much of a table's newest history is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Window {
    Blocks(u64),
    Time(Duration),
}

impl KeepRule {
    pub(super) fn parse(text: &str) -> Result<Self, Error> {
        const FORMS: &str = "write it as `swap=30d`, `swap=100000blocks` or `candle:1m=7d`";

        let fail = |problem: &str, help: &str| {
            Error::usage(format!("`--keep {}` cannot be used: {problem}", excerpt(text)), help)
        };
        let seconds = |text| {
            period::parse(text).map_err(|PeriodError { problem, help }| fail(&problem, help))
        };
        let (subject, window) = text.split_once('=').ok_or_else(|| fail("it has no `=`", FORMS))?;
        let (table, period) = match subject.split_once(':') {
            Some((table, period)) => (table, Some(seconds(period)?)),
            None => (subject, None),
        };
        let lowercase = window.trim().to_ascii_lowercase();
        let window = match lowercase.strip_suffix("blocks").or(lowercase.strip_suffix("block")) {
            Some(count) => {
                let count = parse_height(count).ok().filter(|count| *count > 0);
                Window::Blocks(
                    count.ok_or_else(|| fail("it needs a count of at least one block", FORMS))?,
                )
            }
            None if parse_height(window).is_ok() => {
                return Err(fail("its number has no unit", FORMS));
            }
            None => Window::Time(Duration::from_secs(seconds(window)?.into())),
        };
        Ok(Self { table: table.trim().to_owned(), period, window })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_read_as_people_type_it() {
        let read = |text| {
            KeepRule::parse(text).map(|rule| (rule.table, rule.period, rule.window)).unwrap()
        };
        let week = Window::Time(Duration::from_secs(7 * 86_400));
        assert_eq!(read(" swap = 7 Days"), ("swap".to_owned(), None, week));
        assert_eq!(read("candle:1m=1w"), ("candle".to_owned(), Some(60), week));
        assert_eq!(read("swap=100_000 Blocks").2, Window::Blocks(100_000));
    }

    #[test]
    fn a_window_that_could_be_misread_is_refused_with_its_cause() {
        let cases = [
            ("swap", "no `=`"),
            ("swap=30", "no unit"),
            ("swap=1M", "minutes or months"),
            ("swap=0d", "out of range"),
            ("swap=0blocks", "at least one block"),
            ("candle:x=1d", "not a period"),
        ];
        for (text, cause) in cases {
            assert!(KeepRule::parse(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}
