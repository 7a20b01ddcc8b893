//! Transactions that the nodes have served, which show whether they can serve others of that age.

use crate::height::Height;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Slots this close together are taken to be in the same storage: the node's own, or its archive.
const NEAR_SLOTS: u64 = 1_000;
const MAX_KEPT: usize = 64;

#[derive(Clone)]
pub(super) struct Example {
    pub signature: Arc<str>,
    pub slot: Height,
    /// How many transactions had been served, with this one.
    pub count: u64,
}

/// The last one of each stretch of [`NEAR_SLOTS`], for the stretches that were last read.
#[derive(Default)]
pub(super) struct Served {
    by_stretch: BTreeMap<u64, Example>,
    count: u64,
}

impl Served {
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn add(&mut self, signature: Arc<str>, slot: Height) {
        self.count += 1;
        self.by_stretch
            .insert(slot.to_u64() / NEAR_SLOTS, Example { signature, slot, count: self.count });
        if self.by_stretch.len() > MAX_KEPT {
            let least_recent = self.by_stretch.iter().min_by_key(|(_, example)| example.count);
            let stretch = least_recent.map_or(0, |(stretch, _)| *stretch);
            self.by_stretch.remove(&stretch);
        }
    }

    pub fn latest(&self) -> Option<Example> {
        self.latest_about(Height::MAX)
    }

    /// The one that was served last, of those that are not much newer than `slot`.
    pub fn latest_about(&self, slot: Height) -> Option<Example> {
        let newest = slot + NEAR_SLOTS;
        let about = self.by_stretch.values().filter(|example| example.slot <= newest);
        about.max_by_key(|example| example.count).cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tip_is_no_example_for_an_old_slot_and_does_not_push_out_the_one_that_is() {
        let mut served = Served::default();
        served.add("old".into(), Height::from_i64(500));
        (0..10_000).for_each(|n| served.add("tip".into(), Height::from_i64(9_000_000 + n)));
        let signature = |example: Option<Example>| example.unwrap().signature.to_string();
        assert_eq!(signature(served.latest_about(Height::from_i64(70_000))), "old");
        assert_eq!(signature(served.latest()), "tip");

        (1..100).for_each(|n| served.add("later".into(), Height::from_i64(100_000 * n)));
        assert!(served.latest_about(Height::from_i64(70_000)).is_none());
    }
}
