//! The rules of `--keep`, as far as they can be read without knowing the tables.

use std::time::Duration;

use supra_indexer_model::names::excerpt;
use supra_indexer_model::period::{self, PeriodError};

use super::values::parse_height;
use crate::Error;

const FORMS: &str = "write it as `30d`, `swap=100000blocks`, `swap=forever` or `candle:1m=7d`";

/// `WINDOW`, `TABLE=WINDOW` or `ROLLUP:PERIOD=WINDOW`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct KeepRule {
    /// Without one, the rule is for each collected table that has no rule of its own.
    pub table: Option<String>,
    /// In seconds.
    pub period: Option<u32>,
    /// Without one, all rows are kept.
    pub window: Option<Window>,
}

/// How much of a table's newest history is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Window {
    Blocks(u64),
    Time(Duration),
}

impl KeepRule {
    /// The rules of the flags, and those of the program that no flag replaces.
    pub(super) fn parse_all(
        of_flags: &[String],
        of_program: &[String],
    ) -> Result<Vec<Self>, Error> {
        let parse = |texts: &[String]| -> Result<Vec<Self>, Error> {
            texts.iter().map(|text| Self::parse(text)).collect()
        };
        let (of_flags, mut of_program) = (parse(of_flags)?, parse(of_program)?);
        of_program.retain(|rule| of_flags.iter().all(|flag| flag.subject() != rule.subject()));
        Ok([of_flags, of_program].concat())
    }

    /// What it is a rule for. Two rules may not have the same.
    pub fn subject(&self) -> (Option<String>, Option<u32>) {
        (self.table.as_deref().map(str::to_ascii_lowercase), self.period)
    }

    fn parse(text: &str) -> Result<Self, Error> {
        let refuse = |PeriodError { problem, help }| {
            Error::usage(format!("`--keep {}` cannot be used: {problem}", excerpt(text)), help)
        };
        let Some((subject, window)) = text.split_once('=') else {
            let window = Window::parse(text)
                .map_err(|error| refuse(PeriodError { help: FORMS, ..error }))?;
            return Ok(Self { table: None, period: None, window });
        };
        let (table, period) = match subject.split_once(':') {
            Some((table, period)) => (table, Some(period::parse(period).map_err(refuse)?)),
            None => (subject, None),
        };
        let window = Window::parse(window).map_err(refuse)?;
        Ok(Self { table: Some(table.trim().to_owned()), period, window })
    }
}

impl Window {
    /// `forever` is no window.
    fn parse(text: &str) -> Result<Option<Self>, PeriodError> {
        let refuse = |problem: &str| PeriodError { problem: problem.to_owned(), help: FORMS };
        let lowercase = text.trim().to_ascii_lowercase();
        if lowercase == "forever" {
            return Ok(None);
        }
        if let Some(count) = lowercase.strip_suffix("blocks").or(lowercase.strip_suffix("block")) {
            let count = parse_height(count).ok().filter(|count| *count > 0);
            let count = count.ok_or_else(|| refuse("it needs a count of at least one block"))?;
            return Ok(Some(Self::Blocks(count)));
        }
        if parse_height(text).is_ok() {
            return Err(refuse("its number has no unit"));
        }
        let seconds = period::parse(text)?;
        Ok(Some(Self::Time(Duration::from_secs(seconds.into()))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WEEK: Option<Window> = Some(Window::Time(Duration::from_secs(7 * 86_400)));

    fn rule(table: Option<&str>, period: Option<u32>, window: Option<Window>) -> KeepRule {
        KeepRule { table: table.map(str::to_owned), period, window }
    }

    #[test]
    fn a_rule_is_read_as_people_type_it() {
        let read = |text| KeepRule::parse(text).unwrap();
        assert_eq!(read(" swap = 7 Days"), rule(Some("swap"), None, WEEK));
        assert_eq!(read("candle:1m=1w"), rule(Some("candle"), Some(60), WEEK));
        assert_eq!(read("swap=100_000 Blocks").window, Some(Window::Blocks(100_000)));
        assert_eq!(read(" 7d"), rule(None, None, WEEK));
        assert_eq!(read("swap= Forever"), rule(Some("swap"), None, None));
    }

    #[test]
    fn a_flag_replaces_the_rule_of_the_program_for_the_same_table() {
        let texts = |texts: &[&str]| Vec::from_iter(texts.iter().map(ToString::to_string));
        let of_program = texts(&["1d", "swap=1d", "candle:1m=1w"]);
        let rules = KeepRule::parse_all(&texts(&["forever", "Swap=1w"]), &of_program).unwrap();
        let expected = [
            rule(None, None, None),
            rule(Some("Swap"), None, WEEK),
            rule(Some("candle"), Some(60), WEEK),
        ];
        assert_eq!(rules, expected);
    }

    #[test]
    fn a_window_that_could_be_misread_is_refused_with_its_cause() {
        let cases = [
            ("swap", "`swap=100000blocks`"),
            ("30", "no unit"),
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
