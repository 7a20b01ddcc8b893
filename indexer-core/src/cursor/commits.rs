//! How a collector of this process wakes the consumers of its table.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use tokio::sync::watch;

/// The consumers to wake, by the name of each table.
#[derive(Default)]
pub(crate) struct TableCommits(Mutex<BTreeMap<String, Vec<watch::Sender<()>>>>);

impl TableCommits {
    /// A receiver that changes whenever the checkpoint of one of `tables` moves.
    pub(super) fn subscribe<'a>(
        &self,
        tables: impl Iterator<Item = &'a str>,
    ) -> watch::Receiver<()> {
        let (sender, receiver) = watch::channel(());
        let mut senders = self.0.lock();
        for table in tables {
            senders.entry(table.to_owned()).or_default().push(sender.clone());
        }
        receiver
    }

    /// Says that the checkpoint of `table` has moved.
    pub fn announce(&self, table: &str) {
        for sender in self.0.lock().get(table).into_iter().flatten() {
            sender.send_replace(());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_wakes_only_the_consumers_of_its_table() {
        let commits = TableCommits::default();
        let consumers = [&["swap"][..], &["swap", "mint"], &["burn"]]
            .map(|tables| commits.subscribe(tables.iter().copied()));
        let woken = || consumers.each_ref().map(|consumer| consumer.has_changed().unwrap());
        commits.announce("mint");
        assert_eq!(woken(), [false, true, false]);
        commits.announce("swap");
        assert_eq!(woken(), [true, true, false]);
    }
}
