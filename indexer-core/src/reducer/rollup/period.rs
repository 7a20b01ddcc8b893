//! The time of a row, and the period that it lies in.

use crate::event::HasBlockTime;
use crate::{StoreError, Timestamp};

const MICROS_PER_SECOND: i64 = 1_000_000;
const WEEK_SECONDS: u32 = 7 * 86_400;
/// 5 January 1970, in Unix microseconds.
const FIRST_MONDAY: i64 = 4 * 86_400 * MICROS_PER_SECOND;

/// The value of an `at`.
#[diagnostic::on_unimplemented(
    message = "`at` must give a `Timestamp` or an `Option` of one, and this gives a `{Self}`",
    note = "convert a number in a method of the row, as with `Timestamp::from_unix_seconds(self.timestamp)`"
)]
pub trait Time: Into<Option<Timestamp>> {}

#[diagnostic::do_not_recommend]
impl Time for Timestamp {}

#[diagnostic::do_not_recommend]
impl Time for Option<Timestamp> {}

/// It fails if the row has no time.
pub fn time(value: impl Time) -> Result<Timestamp, StoreError> {
    value.into().ok_or_else(|| {
        StoreError::new(
            "this row has no time; pass over such rows with `filter`, or give them one with `at`",
        )
    })
}

/// The time of a rollup without `at`.
pub fn block_time(row: &impl HasBlockTime) -> Result<Timestamp, StoreError> {
    time(row.time_of_block())
}

/// Periods are counted from the start of 1970, and those of whole weeks from its first Monday.
pub fn start_of_period(time: Timestamp, seconds: u32) -> Timestamp {
    let origin = if seconds.is_multiple_of(WEEK_SECONDS) { FIRST_MONDAY } else { 0 };
    let length = i64::from(seconds) * MICROS_PER_SECOND;
    let elapsed = (time.unix_micros() - origin).rem_euclid(length);
    // The week before that Monday would begin before any `Timestamp`.
    Timestamp::from_unix_micros(time.unix_micros() - elapsed).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn start(time: &str, seconds: u32) -> String {
        format!("{:.19}", start_of_period(time.parse().unwrap(), seconds))
    }

    #[test]
    fn a_period_includes_its_start_and_not_its_end() {
        assert_eq!(start("2026-12-29T10:59:59.999999Z", 3_600), "2026-12-29T10:00:00");
        assert_eq!(start("2026-12-29T11:00:00Z", 3_600), "2026-12-29T11:00:00");
        assert_eq!(start("1970-01-01T00:00:20Z", 7), "1970-01-01T00:00:14");
    }

    #[test]
    fn weeks_begin_on_monday() {
        assert_eq!(start("2026-12-27T23:59:59Z", WEEK_SECONDS), "2026-12-21T00:00:00");
        assert_eq!(start("2026-12-28T00:00:00Z", WEEK_SECONDS), "2026-12-28T00:00:00");
        assert_eq!(start("1970-01-18T00:00:00Z", 2 * WEEK_SECONDS), "1970-01-05T00:00:00");
        assert_eq!(start("1970-01-02T00:00:00Z", WEEK_SECONDS), "1970-01-01T00:00:00");
    }
}
