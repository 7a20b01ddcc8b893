//! The time of a block.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use supra_indexer_model::shape::{Scalar, Shape};

use super::{Binary, Cell, FieldValue, Input};
use crate::DecodeError;

/// The last microsecond of the year 9999, after which times no longer sort as text.
const MAX_MICROS: i64 = 253_402_300_799_999_999;

const SECONDS_END: usize = "2026-10-19T11:16:32".len();

/// A moment in UTC, to the microsecond, in the years 1970 to 9999.
///
/// It is shown and parsed as RFC 3339 in UTC, and converts into [`SystemTime`], from which `chrono`,
/// `jiff` and `time` all convert. Serde writes that text, or in a binary format the Unix microseconds.
/// The default is the start of 1970.
///
/// ```
/// use std::time::Duration;
/// use supra_indexer::Timestamp;
///
/// let time: Timestamp = "2026-10-19T11:16:32.338503Z".parse()?;
/// let hour = time.floor(Duration::from_secs(3_600));
/// assert_eq!(hour.to_string(), "2026-10-19T11:00:00.000000Z");
/// # Ok::<(), supra_indexer::ParseTimestampError>(())
/// ```
#[derive(
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    diesel::AsExpression,
    diesel::FromSqlRow,
)]
#[diesel(sql_type = crate::sql::UtcTime)]
pub struct Timestamp(i64);

/// Text that is not a [`Timestamp`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a time in UTC from 1970 to 9999, as in `2026-10-19T11:16:32Z`")]
#[non_exhaustive]
pub struct ParseTimestampError;

impl Timestamp {
    /// The moment this many microseconds after 1970 began, unless that is out of range.
    pub fn from_unix_micros(micros: i64) -> Option<Self> {
        (0..=MAX_MICROS).contains(&micros).then_some(Self(micros))
    }

    /// The moment this many milliseconds after 1970 began, unless that is out of range.
    ///
    /// It takes any integer, so a literal needs its type, as in `1_790_000_000_000_u64`.
    pub fn from_unix_millis(millis: impl TryInto<i64>) -> Option<Self> {
        Self::from_unix_micros(millis.try_into().ok()?.checked_mul(1_000)?)
    }

    /// The moment this many seconds after 1970 began, unless that is out of range.
    pub fn from_unix_seconds(seconds: impl TryInto<i64>) -> Option<Self> {
        Self::from_unix_millis(seconds.try_into().ok()?.checked_mul(1_000)?)
    }

    /// The microseconds since 1970 began.
    pub fn unix_micros(self) -> i64 {
        self.0
    }

    /// What the machine's clock says.
    pub(crate) fn now() -> Self {
        let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Self(i64::try_from(elapsed.as_micros()).unwrap_or(MAX_MICROS).min(MAX_MICROS))
    }

    /// The moment `span` before it, unless that is before 1970.
    pub(crate) fn checked_sub(self, span: Duration) -> Option<Self> {
        Self::from_unix_micros(self.0.checked_sub(span.as_micros().try_into().ok()?)?)
    }

    /// The start of the minute, hour, day or other `period` that it lies in, counted from 1970.
    #[must_use]
    pub fn floor(self, period: Duration) -> Self {
        let period = i64::try_from(period.as_micros()).unwrap_or(i64::MAX);
        Self(self.0 - self.0.checked_rem(period).unwrap_or(0))
    }
}

impl From<Timestamp> for SystemTime {
    fn from(time: Timestamp) -> Self {
        UNIX_EPOCH + Duration::from_micros(time.0.cast_unsigned())
    }
}

impl FromStr for Timestamp {
    type Err = ParseTimestampError;

    fn from_str(text: &str) -> Result<Self, ParseTimestampError> {
        let text = text.trim().to_ascii_uppercase();
        let plain = ["Z", "+00:00", "+00"].iter().find_map(|utc| text.strip_suffix(utc));
        let plain = plain.unwrap_or(&text);
        // humantime would pass over any other zone, and so give the wrong time.
        let after_seconds = plain.get(SECONDS_END..).unwrap_or_default();
        let has_no_zone = after_seconds.bytes().all(|byte| byte == b'.' || byte.is_ascii_digit());
        let time = humantime::parse_rfc3339_weak(plain).ok().filter(|_| has_no_zone);
        time.and_then(|time| time.duration_since(UNIX_EPOCH).ok()?.as_micros().try_into().ok())
            .and_then(Self::from_unix_micros)
            .ok_or(ParseTimestampError)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&humantime::format_rfc3339_micros((*self).into()).to_string())
    }
}

text_forms!(Timestamp, Timestamp::unix_micros, Timestamp::from_unix_micros);

#[diagnostic::do_not_recommend]
impl FieldValue for Timestamp {
    const SHAPE: &'static Shape = &Shape::Scalar(Scalar::Timestamp);

    fn decode(input: Input<'_>) -> Result<Self, DecodeError> {
        input.parse("a time")
    }

    fn read(_: &mut Binary<'_>) -> Result<Self, DecodeError> {
        Err(DecodeError::new("no chain sends a `Timestamp` as a field"))
    }

    fn encode(&self, json: &mut String) {
        json.push_str(&format!("\"{self}\""));
    }

    fn to_cell(&self) -> Cell<'_> {
        Cell::Time(*self)
    }

    fn from_cell(cell: Cell<'_>) -> Result<Self, DecodeError> {
        let Cell::Time(time) = cell else { return Err(cell.unexpected()) };
        Ok(time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ends_of_the_range_read_back() {
        for micros in [0, MAX_MICROS] {
            let time = Timestamp::from_unix_micros(micros).unwrap();
            assert_eq!(time.to_string().parse(), Ok(time));
        }
        assert_eq!([-1, MAX_MICROS + 1].map(Timestamp::from_unix_micros), [None, None]);
    }

    #[test]
    fn any_spelling_of_utc_is_read_and_another_zone_is_refused() {
        for fraction in ["", ".000"] {
            let parse = |zone| format!("1970-01-01t00:00:07{fraction}{zone}").parse();
            for zone in ["", "Z", "z", "+00", "+00:00"] {
                assert_eq!(parse(zone), Ok(Timestamp(7_000_000)), "{zone}");
            }
            for zone in ["+02:00", "-02:00", " 02:00", "+00:30", "Zjunk", "Z+00"] {
                assert_eq!(parse(zone), Err(ParseTimestampError), "{zone}");
            }
        }
    }
}
