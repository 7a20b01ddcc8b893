//! A program's signatures, oldest first, from a node that lists them only newest first.
//!
//! A walk goes back until it passes the first slot that is needed, and leaves a bookmark in the
//! database for each thousand. It keeps only the last stretch. The next walk starts from the
//! nearest bookmark, so memory is bounded and a restart loses one page at most.

use std::collections::HashSet;
use std::sync::Arc;

use super::bookmarks::{Bookmark, Bookmarks};
use super::pages::{Pages, Place};
use super::rpc::{Entry, PAGE_SIGNATURES, Rpc};
use crate::Error;
use crate::height::Height;
use crate::net::{Lane, Nodes};
use crate::retry::Throttle;
use crate::source::Storage;

/// It is given up once it has started over this often and come no further.
const FUTILE_WALKS: u32 = 3;
/// No block has this many transactions, so a node that lists more is going round in circles.
const MAX_HELD: usize = 500_000;

/// A transaction of the program.
pub(super) struct Listed {
    pub signature: Arc<str>,
    pub slot: Height,
    /// Among the program's transactions of that slot, which is the same on old and new nodes.
    pub position: u64,
    pub has_failed: bool,
}

/// All the program's transactions from some slot up to `through`.
pub(super) struct Stretch {
    pub listed: Vec<Listed>,
    pub through: Height,
}

pub(crate) struct Walk<R> {
    pages: Pages<R>,
    program: String,
    bookmarks: Bookmarks,
}

/// The nodes do not know the place from which a walk would go on.
enum Lost {
    AtBookmark,
    At(Height),
}

impl<R: Rpc> Walk<R> {
    pub(super) fn new(nodes: Arc<Nodes<R>>, program: String) -> Self {
        let bookmarks = Bookmarks::new(program.clone());
        Self { pages: Pages::new(nodes, program.clone()), program, bookmarks }
    }

    /// The transactions of at least the slot `first`, and of none past `last`.
    pub(super) async fn stretch(
        &self,
        storage: &Storage,
        first: Height,
        last: Height,
        lane: Lane,
    ) -> Result<Stretch, Error> {
        let (mut lowest, mut futile) = (Height::MAX.next(), 0);
        while futile < FUTILE_WALKS {
            match self.try_stretch(storage, first, last, lane).await? {
                Ok(stretch) => return Ok(stretch),
                Err(Lost::AtBookmark) => {}
                Err(Lost::At(slot)) if slot < lowest => (lowest, futile) = (slot, 0),
                Err(Lost::At(_)) => futile += 1,
            }
        }
        Err(self.going_in_circles())
    }

    fn going_in_circles(&self) -> Error {
        let problem = format!(
            "the node does not list the signatures of {} further back, but the same again",
            self.program
        );
        Error::node(problem, "start again, or use another node; no transaction was skipped")
    }

    async fn try_stretch(
        &self,
        storage: &Storage,
        first: Height,
        last: Height,
        lane: Lane,
    ) -> Result<Result<Stretch, Lost>, Error> {
        let start = self.bookmarks.lowest_above(storage, first).await?;
        let mut place = start.map(|Bookmark { slot, signature }| Place {
            before: signature.into(),
            slot,
            follower: Some(None),
        });
        // The slot of a bookmark is only partly before it.
        let mut through = place.as_ref().map_or(last, |place| last.min(place.slot.previous()));
        let (mut held, mut seen, mut notes) = (Vec::new(), HashSet::new(), Throttle::default());
        loop {
            let Some(page) = self.pages.get(place.as_ref(), first, last, lane).await? else {
                let slot = place.map_or(Height::GENESIS, |place| place.slot);
                self.bookmarks.forget(storage, slot).await?;
                return Ok(Err(if held.is_empty() && slot > Height::GENESIS {
                    Lost::AtBookmark
                } else {
                    Lost::At(slot)
                }));
            };
            let known = held.len();
            held.extend(
                page.entries
                    .iter()
                    .filter(|entry| seen.insert(Arc::clone(&entry.signature)))
                    .cloned(),
            );
            if page.floor.is_some() || held.last().is_some_and(|oldest: &Entry| oldest.slot < first)
            {
                held.retain(|entry| (first..=through).contains(&entry.slot));
                return Ok(Ok(Stretch { listed: in_chain_order(held), through }));
            }
            let (Some(next), true) =
                (Place::after(&page.entries), held.len() > known && held.len() < MAX_HELD)
            else {
                return Err(self.going_in_circles());
            };

            if held.len() >= PAGE_SIGNATURES - 1 && next.slot > first && next.follower.is_some() {
                let bookmark = Bookmark { slot: next.slot, signature: next.before.to_string() };
                self.bookmarks.save(storage, bookmark).await?;
                through = through.min(next.slot.previous());
                held.drain(..held.len() - 1);
                seen = held.iter().map(|entry| Arc::clone(&entry.signature)).collect();
                if notes.allows() {
                    tracing::info!(
                        "{}: listing signatures back to slot {first}, now at {}",
                        self.program,
                        next.slot
                    );
                }
            }
            place = Some(next);
        }
    }
}

fn in_chain_order(mut entries: Vec<Entry>) -> Vec<Listed> {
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
