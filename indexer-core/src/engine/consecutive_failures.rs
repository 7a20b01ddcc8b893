//! Tells a stray bad event from a struct that fits no event at all.

use supra_indexer_model::names::excerpt;

use super::decoded::Decoding;
use crate::Error;
use crate::db::ingestion_errors::IngestionError;
use crate::height::Height;

/// Counts the undecodable events since the last good one.
pub(crate) struct ConsecutiveFailures {
    event_type: &'static str,
    /// The count at which the struct is taken to be wrong. 0 is never.
    limit: usize,
    count: usize,
    last_block_with_row: Option<Height>,
    /// The first block since then that had a failure and gave no row.
    first_block_without_row: Option<Height>,
}

/// The count has reached its limit.
pub(crate) struct WrongStruct {
    pub problem: String,
    /// The block of the last failure.
    pub height: Height,
    /// No row was stored from this block on, so going back to it repeats none.
    pub resume_at: Height,
}

impl WrongStruct {
    /// The error for work that is simply begun again.
    pub fn into_error(self) -> Error {
        Error::decode(
            self.problem,
            "correct the struct and run this again, or pass `--max-undecodable 0`",
        )
    }
}

impl ConsecutiveFailures {
    pub fn new(event_type: &'static str, limit: usize) -> Self {
        Self {
            event_type,
            limit,
            count: 0,
            last_block_with_row: None,
            first_block_without_row: None,
        }
    }

    /// Counts what became of the next item. It fails if that is one failure too many.
    pub fn record(&mut self, decoding: Decoding<'_>) -> Result<(), WrongStruct> {
        match decoding {
            Decoding::Row(height) => self.add_row(height),
            Decoding::Inconclusive => {}
            Decoding::Failed(height, error) => {
                if let Some(resume_at) = self.add_failure(height) {
                    return Err(WrongStruct { problem: self.describe(error), height, resume_at });
                }
            }
        }
        Ok(())
    }

    fn add_row(&mut self, height: Height) {
        self.count = 0;
        self.last_block_with_row = Some(height);
        self.first_block_without_row = None;
    }

    /// Returns the block to resume at, if this failure reaches the limit.
    fn add_failure(&mut self, height: Height) -> Option<Height> {
        self.count += 1;
        if self.last_block_with_row != Some(height) {
            self.first_block_without_row.get_or_insert(height);
        }
        (self.count == self.limit).then(|| self.first_block_without_row.unwrap_or(height))
    }

    fn describe(&self, last: &IngestionError) -> String {
        format!(
            "{} events in a row could not be decoded, so the struct probably does not match `{}`\n\
             the last, in block {}: {}\n\
             the node sent: {}",
            self.count,
            self.event_type,
            last.block_height,
            last.reason,
            excerpt(&last.raw_event),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fail(failures: &mut ConsecutiveFailures, height: i64) -> Option<i64> {
        failures.add_failure(Height::from_i64(height)).map(Height::to_i64)
    }

    #[test]
    fn a_good_event_ends_the_count_and_its_block_is_not_gone_back_to() {
        let mut failures = ConsecutiveFailures::new("", 3);
        assert_eq!([1, 2].map(|height| fail(&mut failures, height)), [None, None]);
        failures.add_row(Height::from_i64(3));
        assert_eq!([3, 5, 6].map(|height| fail(&mut failures, height)), [None, None, Some(5)]);
    }

    #[test]
    fn a_limit_of_zero_never_stops() {
        let mut failures = ConsecutiveFailures::new("", 0);
        assert!((0..1_000).all(|height| fail(&mut failures, height).is_none()));
    }
}
