//! The memory that replies may take until their clients have read them.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// This much of each reply is not counted, so that slow readers never keep out a small one.
const UNCOUNTED_BYTES: usize = 64 << 10;

/// Clones share the total.
#[derive(Clone)]
pub(super) struct Budget {
    /// A reply ends before the row that would take it past this size, unless that is its first.
    pub reply_bytes: usize,
    total_bytes: usize,
    free_bytes: Arc<Semaphore>,
}

/// What one reply has taken of a [`Budget`]. Dropping it gives that back.
pub(super) struct Share {
    budget: Budget,
    bytes: usize,
    taken: Option<OwnedSemaphorePermit>,
}

impl Budget {
    pub fn new(reply_bytes: usize, total_bytes: usize) -> Self {
        Self { reply_bytes, total_bytes, free_bytes: Arc::new(Semaphore::new(total_bytes)) }
    }

    /// The same total, for replies of another size.
    pub fn with_reply_bytes(&self, reply_bytes: usize) -> Self {
        Self { reply_bytes, ..self.clone() }
    }

    pub fn empty_share(&self) -> Share {
        Share { budget: self.clone(), bytes: 0, taken: None }
    }
}

impl Share {
    /// Makes room for one more row, and returns whether there was any.
    pub fn add_row(&mut self, row_bytes: usize) -> bool {
        let bytes = self.bytes + row_bytes;
        if self.bytes > 0 && bytes > self.budget.reply_bytes {
            return false;
        }
        // A row that is larger than the whole budget takes all of it, and so can still be sent.
        let counted = bytes.saturating_sub(UNCOUNTED_BYTES).min(self.budget.total_bytes);
        let held = self.taken.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        let missing = u32::try_from(counted - held).unwrap_or(u32::MAX);
        let Ok(more) = Arc::clone(&self.budget.free_bytes).try_acquire_many_owned(missing) else {
            return false;
        };
        match &mut self.taken {
            Some(taken) => taken.merge(more),
            None => self.taken = Some(more),
        }
        self.bytes = bytes;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_over_the_whole_budget_goes_alone_and_keeps_out_only_large_rows() {
        let budget = Budget::new(1 << 20, 2 << 20);
        let mut huge = budget.empty_share();
        assert!(huge.add_row(5 << 20));
        assert!(!huge.add_row(1));

        let mut other = budget.empty_share();
        assert!(other.add_row(UNCOUNTED_BYTES));
        assert!(!other.add_row(1));
        drop(huge);
        assert!(other.add_row(1));
    }
}
