//! Tells a stray bad event from a struct that fits no event at all.

use supra_indexer_model::names::excerpt;

use crate::db::ingestion_errors::IngestionError;

/// The undecodable events since the last good one.
#[derive(Default)]
pub(crate) struct FailureRun {
    length: usize,
    last_good_block: Option<u64>,
    /// The first block of the run that gave no row.
    first_barren_block: Option<u64>,
}

impl FailureRun {
    pub fn decoded(&mut self, height: u64) {
        *self = Self { last_good_block: Some(height), ..Self::default() };
    }

    /// If this failure makes the run `limit` long, the block to start from once the struct is right.
    ///
    /// No row was stored from that block on, so going back to it repeats none.
    pub fn failed(&mut self, height: u64, limit: usize) -> Option<u64> {
        self.length += 1;
        if self.last_good_block != Some(height) {
            self.first_barren_block.get_or_insert(height);
        }
        (self.length == limit).then(|| self.first_barren_block.unwrap_or(height))
    }

    /// What went wrong, once the run is too long.
    pub fn describe(&self, event_type: &str, last: &IngestionError) -> String {
        format!(
            "{} events in a row could not be decoded, so the struct probably does not match `{event_type}`\n\
             the last, in block {}: {}\n\
             the node sent: {}",
            self.length,
            last.block_height,
            last.reason,
            excerpt(&last.raw_event),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_good_event_ends_the_run_and_its_block_is_not_gone_back_to() {
        let mut run = FailureRun::default();
        assert_eq!([run.failed(1, 3), run.failed(2, 3)], [None, None]);
        run.decoded(3);
        assert_eq!([run.failed(3, 3), run.failed(5, 3), run.failed(6, 3)], [None, None, Some(5)]);
    }

    #[test]
    fn a_limit_of_zero_never_stops() {
        let mut run = FailureRun::default();
        assert!((0..1_000).all(|height| run.failed(height, 0).is_none()));
    }
}
