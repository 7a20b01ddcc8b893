//! Tells a stray bad event from a struct that fits no event at all.

use supra_indexer_model::names::excerpt;

use super::decoded::Decoded;
use crate::RawEvent;

/// The undecodable events since the last good one.
pub(crate) struct FailureRun {
    event_type: &'static str,
    /// The length at which the struct is taken to be wrong. 0 is never.
    limit: usize,
    length: usize,
    last_good_block: Option<u64>,
    /// The first block of the run that gave no row.
    first_barren_block: Option<u64>,
}

/// A run that has reached its limit.
pub(crate) struct WrongStruct {
    pub problem: String,
    /// The block of its last event.
    pub height: u64,
    /// No row was stored from this block on, so going back to it repeats none.
    pub resume_at: u64,
}

impl FailureRun {
    pub fn new(event_type: &'static str, limit: usize) -> Self {
        Self { event_type, limit, length: 0, last_good_block: None, first_barren_block: None }
    }

    /// Pushes `events` into `decoded`, up to the one that makes a run too long.
    pub fn decode(
        &mut self,
        events: Vec<RawEvent>,
        decoded: &mut Decoded,
    ) -> Result<(), WrongStruct> {
        for event in events {
            // What the source could not get says nothing of the struct.
            let (height, is_telling) = (event.block_height, event.fault().is_none());
            let Some(last) = decoded.push(event) else {
                self.decoded(height);
                continue;
            };
            if is_telling && let Some(resume_at) = self.failed(height) {
                let problem = format!(
                    "{} events in a row could not be decoded, so the struct probably does not match `{}`\n\
                     the last, in block {height}: {}\n\
                     the node sent: {}",
                    self.length,
                    self.event_type,
                    last.reason,
                    excerpt(&last.raw_event),
                );
                return Err(WrongStruct { problem, height, resume_at });
            }
        }
        Ok(())
    }

    fn decoded(&mut self, height: u64) {
        (self.length, self.last_good_block, self.first_barren_block) = (0, Some(height), None);
    }

    /// If this failure makes the run too long, the block to resume at.
    fn failed(&mut self, height: u64) -> Option<u64> {
        self.length += 1;
        if self.last_good_block != Some(height) {
            self.first_barren_block.get_or_insert(height);
        }
        (self.length == self.limit).then(|| self.first_barren_block.unwrap_or(height))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_good_event_ends_the_run_and_its_block_is_not_gone_back_to() {
        let mut run = FailureRun::new("", 3);
        assert_eq!([run.failed(1), run.failed(2)], [None, None]);
        run.decoded(3);
        assert_eq!([run.failed(3), run.failed(5), run.failed(6)], [None, None, Some(5)]);
    }

    #[test]
    fn a_limit_of_zero_never_stops() {
        let mut run = FailureRun::new("", 0);
        assert!((0..1_000).all(|height| run.failed(height).is_none()));
    }
}
