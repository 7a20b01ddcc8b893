//! Lengths of time, as in a rollup's `every = "1h"` and in `--keep swap=30d`.

use crate::names::excerpt;

/// The spellings of each unit, and its seconds.
const UNITS: [(&[&str], u32); 5] = [
    (&["", "s", "sec", "secs", "second", "seconds"], 1),
    (&["m", "min", "mins", "minute", "minutes"], 60),
    (&["h", "hr", "hrs", "hour", "hours"], 3_600),
    (&["d", "day", "days"], 86_400),
    (&["w", "week", "weeks"], 604_800),
];

/// Why a text is no period.
#[derive(Debug, PartialEq)]
pub struct PeriodError {
    /// What is wrong with it.
    pub problem: String,
    /// What to write.
    pub help: &'static str,
}

/// A period of so many `seconds`, in the largest unit that divides it.
pub fn to_text(seconds: u32) -> String {
    let mut units = UNITS[1..].iter().rev();
    match units.find(|(_, unit_seconds)| seconds.is_multiple_of(*unit_seconds)) {
        Some((spellings, unit_seconds)) => format!("{}{}", seconds / unit_seconds, spellings[0]),
        None => format!("{seconds}s"),
    }
}

/// The length of `period`, in seconds.
pub fn parse(period: &str) -> Result<u32, PeriodError> {
    let fail = |problem: &str, help| PeriodError {
        problem: format!("`{}` {problem}", excerpt(period)),
        help,
    };
    let text = period.trim();
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &text[..text.len() - unit.len()];
    let unit = unit.trim_start();
    if unit == "M" {
        let help = "write `m` for minutes; months differ in length, so write days, as in `30d`";
        return Err(fail("may mean minutes or months", help));
    }

    let unit = unit.to_ascii_lowercase();
    let found = UNITS.iter().find(|(spellings, _)| spellings.contains(&unit.as_str()));
    let Some((_, unit_seconds)) = found.filter(|_| !digits.is_empty()) else {
        let help = "write a whole number and one of `s`, `m`, `h`, `d` and `w`, as in `90m`";
        return Err(fail("is not a period", help));
    };
    let seconds = digits.parse().ok().and_then(|count: u32| count.checked_mul(*unit_seconds));
    seconds
        .filter(|seconds| *seconds > 0)
        .ok_or_else(|| fail("is out of range", "a period is from one second to 136 years"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(text: &str) -> Result<u32, String> {
        parse(text).map_err(|error| error.problem)
    }

    #[test]
    fn a_period_is_read_as_people_write_it() {
        for text in ["1h", "1H", " 1 hour ", "60m", "60 MIN", "3600s", "3600"] {
            assert_eq!(seconds(text), Ok(3_600), "{text}");
        }
        assert_eq!(seconds("2w"), Ok(14 * 86_400));
    }

    #[test]
    fn what_has_no_fixed_length_is_refused() {
        assert!(seconds("1M").unwrap_err().contains("minutes or months"));
        for text in ["", "h", "1y", "1 month", "1.5h", "1h30m", "500ms", "-1h", "1é"] {
            assert!(seconds(text).unwrap_err().contains("is not a period"), "{text}");
        }
        for text in ["0s", "9999w", "99999999999"] {
            assert!(seconds(text).unwrap_err().contains("out of range"), "{text}");
        }
    }
}
