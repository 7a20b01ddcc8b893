//! Dates, times and lengths of time, as flags and filters take them.

use std::ops::RangeInclusive;
use std::time::Duration;

use humantime::DurationError;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

use crate::Timestamp;

/// The first and the last moment that `text` means. Those differ for a date, which is a whole day in UTC.
pub(crate) fn parse_moments(text: &str) -> Option<RangeInclusive<Timestamp>> {
    let text = text.trim().to_ascii_uppercase();
    let text = text.strip_suffix("UTC").unwrap_or(&text).trim_end();
    let in_utc = |time: DateTime| convert(Offset::UTC.to_timestamp(time).ok()?);
    if text.len() == "2026-10-19".len() {
        let date: Date = text.parse().ok()?;
        return Some(in_utc(date.to_datetime(Time::MIN))?..=in_utc(date.to_datetime(Time::MAX))?);
    }
    let moment = match text.parse::<jiff::Timestamp>() {
        Ok(with_offset) => convert(with_offset)?,
        // The parser would pass over the name of a zone.
        Err(_) if text.contains('[') => return None,
        Err(_) => in_utc(text.parse().ok()?)?,
    };
    Some(moment..=moment)
}

/// A length of time, as in `90s` or `1h 30m`.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, DurationError> {
    // humantime panics on a sum just past the longest `Duration`, which takes more digits than this.
    const MAX_DIGITS: usize = 18;
    if text.bytes().filter(u8::is_ascii_digit).count() > MAX_DIGITS {
        return Err(DurationError::NumberOverflow);
    }
    humantime::parse_duration(text)
}

fn convert(time: jiff::Timestamp) -> Option<Timestamp> {
    Timestamp::from_unix_micros(time.as_microsecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ends(text: &str) -> Option<[String; 2]> {
        parse_moments(text)
            .map(|moments| [moments.start(), moments.end()].map(Timestamp::to_string))
    }

    #[test]
    fn a_date_is_its_whole_day() {
        let day = ["2026-10-19T00:00:00.000000Z", "2026-10-19T23:59:59.999999Z"];
        assert_eq!(ends(" 2026-10-19\r").unwrap(), day);
    }

    #[test]
    fn a_time_is_in_utc_unless_it_has_an_offset() {
        let spellings = [
            "2026-10-19T11:16:00Z",
            "2026-10-19t11:16z",
            "2026-10-19 11:16 utc",
            "2026-10-19T13:16+02:00",
        ];
        for text in spellings {
            assert_eq!(ends(text).unwrap(), ["2026-10-19T11:16:00.000000Z"; 2], "{text}");
        }
    }

    #[test]
    fn a_length_past_the_longest_is_refused() {
        assert_eq!(parse_duration("1h 30m"), Ok(Duration::from_secs(5_400)));
        assert!(parse_duration("18446744073709551615s1000000000ns").is_err());
    }

    #[test]
    fn what_may_mean_several_moments_is_refused() {
        for text in
            ["10/11/2026", "2026-10", "2026-02-30", "1969-12-31", "2026-10-19T11:16[Europe/Rome]"]
        {
            assert_eq!(ends(text), None, "{text}");
        }
    }
}
