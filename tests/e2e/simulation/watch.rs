//! The check that nothing stays stuck while `status` calls it `ok`.

use std::time::{Duration, Instant};

use crate::support::Db;

/// Three times what a hold-up may take to be named, since the machine may be busy.
const LONGEST_UNNAMED: Duration = Duration::from_secs(30);

/// It is for a time when there are blocks to index.
pub struct Watch<'a> {
    db: &'a Db,
    checkpoints: Option<Vec<String>>,
    moved_at: Instant,
}

impl<'a> Watch<'a> {
    pub fn new(db: &'a Db) -> Self {
        Self { db, checkpoints: None, moved_at: Instant::now() }
    }

    /// Fails if no checkpoint has moved for long, and `status` shows nothing wrong.
    pub fn check(&mut self) {
        let checkpoints = self.db.try_lines("block_height", "block_heights ORDER BY name").ok();
        if checkpoints != self.checkpoints {
            (self.checkpoints, self.moved_at) = (checkpoints, Instant::now());
        }
        let is_stuck = self.moved_at.elapsed() > LONGEST_UNNAMED;
        assert!(!is_stuck || self.shows_trouble(), "stuck at {:?}, and `ok`", self.checkpoints);
    }

    /// Whether `status` names a problem, other than that of the projection that always fails.
    fn shows_trouble(&self) -> bool {
        let entries = self.db.status_entries();
        entries.iter().any(|entry| entry["name"] != "doomed" && entry["state"] != "ok")
    }
}
