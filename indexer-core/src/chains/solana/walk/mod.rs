//! A program's signatures, oldest first, from a node that lists them only newest first.
//!
//! A walk goes back until it passes the first slot that is needed, and leaves a bookmark in the
//! database for each thousand. It keeps only the last stretch. The next walk starts from the
//! nearest bookmark, so memory is bounded and a restart loses one page at most.

use std::collections::HashSet;
use std::sync::Arc;

use tokio::sync::OnceCell;

use super::bookmarks::{Bookmark, Bookmarks, BySlot};
use super::pages::{Cursor, NextEntry, PageRequest, Pages};
use super::rpc::{PAGE_SIGNATURES, Rpc, SignatureInfo};
use crate::Error;
use crate::height::Height;
use crate::net::{Lane, Nodes};
use crate::retry::Throttle;
use crate::source::Storage;

/// A walk is given up once it has started over this often and come no further.
const MAX_RESTARTS_WITHOUT_PROGRESS: u32 = 3;
/// No block has this many transactions, so a node that lists more is repeating itself.
const MAX_COLLECTED: usize = 500_000;

/// A transaction of the program.
pub(super) struct Listed {
    pub signature: Arc<str>,
    pub slot: Height,
    /// Among the program's transactions of that slot, which is the same on old and new nodes.
    pub position: u64,
    pub has_failed: bool,
}

/// All the program's transactions from some slot up to `through`, oldest first.
pub(super) struct Stretch {
    pub listed: Vec<Listed>,
    pub through: Height,
}

pub(crate) struct Walk<R> {
    pages: Pages<R>,
    program: String,
    /// Only a run that may not change the database uses it.
    copy_of_bookmarks: OnceCell<BySlot>,
}

/// How one pass over the pages has ended.
enum Pass {
    Done(Stretch),
    /// The nodes do not know the bookmark at which it began.
    UnknownBookmark,
    /// The nodes do not go on from a signature that they listed for this slot.
    UnknownCursor(Height),
}

/// The entries of a pass since its last bookmark, newest first, each once.
#[derive(Default)]
struct Collected {
    entries: Vec<SignatureInfo>,
    signatures: HashSet<Arc<str>>,
}

impl Collected {
    /// Returns whether any of `entries` was new.
    fn add(&mut self, entries: &[SignatureInfo]) -> bool {
        let count_before = self.entries.len();
        for entry in entries {
            let is_new = self.signatures.insert(Arc::clone(&entry.signature));
            if is_new {
                self.entries.push(entry.clone());
            }
        }
        self.entries.len() > count_before
    }

    fn keep_only_oldest(&mut self) {
        let oldest = self.entries.pop();
        self.entries.clear();
        self.signatures.clear();
        self.add(oldest.as_slice());
    }

    fn into_stretch(mut self, first: Height, through: Height) -> Stretch {
        self.entries.retain(|entry| (first..=through).contains(&entry.slot));
        Stretch { listed: in_chain_order(self.entries), through }
    }
}

impl<R: Rpc> Walk<R> {
    pub(super) fn new(nodes: Arc<Nodes<R>>, program: String) -> Self {
        Self {
            pages: Pages::new(nodes, program.clone()),
            program,
            copy_of_bookmarks: OnceCell::new(),
        }
    }

    pub(super) async fn bookmarks<'a>(
        &'a self,
        storage: &'a Storage,
    ) -> Result<Bookmarks<'a>, Error> {
        Bookmarks::open(storage, &self.program, &self.copy_of_bookmarks).await
    }

    /// The transactions of at least the slot `first`, and of none past `last`.
    pub(super) async fn stretch(
        &self,
        bookmarks: &Bookmarks<'_>,
        first: Height,
        last: Height,
        lane: Lane,
    ) -> Result<Stretch, Error> {
        let mut lowest_reached = None;
        let mut restarts_without_progress = 0;
        while restarts_without_progress < MAX_RESTARTS_WITHOUT_PROGRESS {
            match self.pass(bookmarks, first, last, lane).await? {
                Pass::Done(stretch) => return Ok(stretch),
                Pass::UnknownBookmark => {}
                Pass::UnknownCursor(slot) if lowest_reached.is_none_or(|lowest| slot < lowest) => {
                    lowest_reached = Some(slot);
                    restarts_without_progress = 0;
                }
                Pass::UnknownCursor(_) => restarts_without_progress += 1,
            }
        }
        Err(self.no_progress())
    }

    /// Goes back from the nearest bookmark, or else from the tip, until it is past the slot `first`.
    async fn pass(
        &self,
        bookmarks: &Bookmarks<'_>,
        first: Height,
        last: Height,
        lane: Lane,
    ) -> Result<Pass, Error> {
        let mut cursor = bookmarks.lowest_above(first).await?.map(|bookmark| Cursor {
            before: bookmark.signature.into(),
            slot: bookmark.slot,
            next_entry: NextEntry::Exists,
        });
        // The slot of a bookmark is only partly before it.
        let mut through = cursor.as_ref().map_or(last, |cursor| last.min(cursor.slot.previous()));
        let mut collected = Collected::default();
        let mut log_lines = Throttle::default();
        loop {
            let request = PageRequest { cursor: cursor.as_ref(), first, last, lane };
            let Some(page) = self.pages.get(request).await? else {
                let slot = cursor.as_ref().map_or(Height::GENESIS, |cursor| cursor.slot);
                bookmarks.forget(slot).await?;
                let is_at_bookmark = cursor.is_some() && collected.entries.is_empty();
                return Ok(if is_at_bookmark {
                    Pass::UnknownBookmark
                } else {
                    Pass::UnknownCursor(slot)
                });
            };
            let has_new_entries = collected.add(&page.entries);
            let is_past_first = collected.entries.last().is_some_and(|oldest| oldest.slot < first);
            if is_past_first || page.history_start.is_some() {
                return Ok(Pass::Done(collected.into_stretch(first, through)));
            }
            if !has_new_entries || collected.entries.len() >= MAX_COLLECTED {
                return Err(self.no_progress());
            }
            let next = Cursor::after(&page.entries).ok_or_else(|| self.no_progress())?;

            let has_full_page = collected.entries.len() >= PAGE_SIGNATURES - 1;
            if has_full_page && next.slot > first && next.next_entry != NextEntry::Unknown {
                bookmarks
                    .save(Bookmark { slot: next.slot, signature: next.before.to_string() })
                    .await?;
                through = through.min(next.slot.previous());
                collected.keep_only_oldest();
                if log_lines.allows() {
                    tracing::info!(
                        height = next.slot.to_i64(),
                        "{}: listing signatures back to slot {first}, now at {}",
                        self.program,
                        next.slot
                    );
                }
            }
            cursor = Some(next);
        }
    }

    fn no_progress(&self) -> Error {
        let problem = format!(
            "the node does not list the signatures of {} further back, but the same again",
            self.program
        );
        Error::node(problem, "start again, or use another node; no transaction was skipped")
    }
}

fn in_chain_order(mut entries: Vec<SignatureInfo>) -> Vec<Listed> {
    entries.reverse();
    let mut listed = Vec::with_capacity(entries.len());
    for slot in entries.chunk_by_mut(|a, b| a.slot == b.slot) {
        if slot.iter().all(|entry| entry.transaction_index.is_some()) {
            slot.sort_by_key(|entry| entry.transaction_index);
        }
        listed.extend((0..).zip(&*slot).map(|(position, entry)| Listed {
            signature: Arc::clone(&entry.signature),
            slot: entry.slot,
            position,
            has_failed: entry.err.is_some(),
        }));
    }
    listed
}

#[cfg(test)]
mod tests;
