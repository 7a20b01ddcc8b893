//! A program's signatures, oldest first, from a node that lists them only newest first.
//!
//! A walk goes back until it passes the first slot that is needed, and leaves a bookmark in the
//! database for each thousand. It keeps only the last stretch. The next walk starts from the
//! nearest bookmark, so memory is bounded and a restart loses one page at most.
//!
//! Pages overlap by one entry. An old node answers an unknown `before` with an empty list, and the
//! overlap is what tells that from the end.

use std::collections::{HashSet, VecDeque};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use tokio::sync::Mutex;

use super::bookmarks::{self, Bookmark};
use super::rpc::{Entry, PAGE_SIGNATURES, Query, Rpc, SECOND_OPINIONS};
use crate::db::{Database, Failure};
use crate::logging::Throttle;
use crate::net::{Fault, Lane, Nodes};
use crate::{DbConnection, Error};

/// At the tip most of a full page would be old.
const PAGE_AT_TIP: usize = 100;
/// The collectors of one program ask for the same pages at about the same time.
const PAGES_KEPT: usize = 8;
/// A walk starts over once the nodes have not known its place this often.
const TRIES_PER_PLACE: u32 = 6;
/// It is given up once it has started over this often and come no further.
const FUTILE_WALKS: u32 = 3;
/// No block has this many transactions, so a node that lists more is going round in circles.
const MAX_HELD: usize = 500_000;

/// A transaction of the program.
pub(super) struct Listed {
    pub signature: Arc<str>,
    pub slot: u64,
    /// Among the program's transactions of that slot, which is the same on old and new nodes.
    pub position: u64,
    pub has_failed: bool,
}

/// All the program's transactions from some slot up to `through`.
pub(super) struct Stretch {
    pub listed: Vec<Listed>,
    pub through: u64,
}

pub(crate) struct Walk<R> {
    nodes: Arc<Nodes<R>>,
    program: String,
    database: Arc<OnceLock<Database>>,
    /// It is held during a request, so that whoever wants the same page waits for it.
    recent: Mutex<VecDeque<Arc<Page>>>,
    /// One more than the newest slot that has been listed.
    listed_below: AtomicU64,
}

/// The nodes do not know the place from which a walk would go on.
enum Lost {
    AtBookmark,
    At(u64),
}

/// Where a page begins.
#[derive(Clone)]
struct Place {
    before: Arc<str>,
    slot: u64,
    /// Whether an entry is known to follow, and which, if that is known too.
    follower: Option<Option<Arc<str>>>,
}

struct Page {
    before: Option<Arc<str>>,
    /// The slot that the node had reached.
    context: u64,
    entries: Vec<Entry>,
    /// If the list ends here, the oldest slot that the node keeps.
    floor: Option<u64>,
}

impl<R: Rpc> Walk<R> {
    pub(super) fn new(
        nodes: Arc<Nodes<R>>,
        program: String,
        database: Arc<OnceLock<Database>>,
    ) -> Self {
        Self { nodes, program, database, recent: Mutex::default(), listed_below: AtomicU64::new(0) }
    }

    /// The transactions of at least the slot `first`, and of none past `last`.
    pub(super) async fn stretch(
        &self,
        first: u64,
        last: u64,
        lane: Lane,
    ) -> Result<Stretch, Error> {
        let (mut lowest, mut futile) = (u64::MAX, 0);
        while futile < FUTILE_WALKS {
            match self.try_stretch(first, last, lane).await? {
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
        Error::new(problem, "start again, or use another node; no transaction was skipped")
    }

    async fn try_stretch(
        &self,
        first: u64,
        last: u64,
        lane: Lane,
    ) -> Result<Result<Stretch, Lost>, Error> {
        let start = self
            .with_bookmarks(move |db, program| {
                bookmarks::lowest_above(db, program, first.cast_signed())
            })
            .await?;
        let mut place = start.map(|Bookmark { slot, signature }| Place {
            before: signature.into(),
            slot: slot.cast_unsigned(),
            follower: Some(None),
        });
        // The slot of a bookmark is only partly before it.
        let mut through = place.as_ref().map_or(last, |place| last.min(place.slot - 1));
        let (mut held, mut seen, mut notes) = (Vec::new(), HashSet::new(), Throttle::default());
        loop {
            let Some(page) = self.page(place.as_ref(), first, last, lane).await? else {
                let slot = place.map_or(0, |place| place.slot);
                self.with_bookmarks(move |db, program| {
                    bookmarks::forget(db, program, slot.cast_signed())
                })
                .await?;
                return Ok(Err(if held.is_empty() && slot > 0 {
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
                let bookmark =
                    Bookmark { slot: next.slot.cast_signed(), signature: next.before.to_string() };
                self.with_bookmarks(move |db, program| bookmarks::save(db, program, &bookmark))
                    .await?;
                through = through.min(next.slot - 1);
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

    async fn page(
        &self,
        place: Option<&Place>,
        first: u64,
        last: u64,
        lane: Lane,
    ) -> Result<Option<Arc<Page>>, Error> {
        let before = place.map(|place| &place.before);
        let overlap =
            usize::from(place.is_some_and(|place| matches!(place.follower, Some(Some(_)))));
        let mut recent = self.recent.lock().await;
        let serves = |page: &&Arc<Page>| {
            page.before.as_ref() == before
                && (before.is_some() || page.context >= last)
                && page.floor.map_or(page.entries.len() > overlap, |floor| floor <= first)
        };
        if let Some(page) = recent.iter().find(serves) {
            return Ok(Some(Arc::clone(page)));
        }

        let query = &Query {
            program: &self.program,
            before: before.map(|before| &**before),
            limit: if lane == Lane::Tip && place.is_none() { PAGE_AT_TIP } else { PAGE_SIGNATURES },
            min_context_slot: place.map_or(last, |place| place.slot.max(last)),
        };
        let tries = &AtomicU32::new(0);
        let ask = || {
            self.nodes.ask_about(first, lane, |node| async move {
                let entries =
                    node.signatures(query).await?.filter(|entries| continues(place, entries));
                let Some(entries) = entries else {
                    let reason = "it does not go on from a signature that it has listed".to_owned();
                    let is_last_try = tries.fetch_add(1, Ordering::Relaxed) + 1 >= TRIES_PER_PLACE;
                    return if is_last_try { Ok(None) } else { Err(Fault::Busy(reason)) };
                };
                // A list also ends where the node's history does.
                let floor =
                    if entries.len() > overlap { None } else { Some(node.oldest(first).await?) };
                if let Some(oldest) = floor.filter(|floor| *floor > first) {
                    return Err(Fault::Pruned { oldest });
                }
                let newest = entries.first().map_or(0, |newest| newest.slot + 1);
                let listed_below = self.listed_below.fetch_max(newest, Ordering::Relaxed);
                if place.is_none()
                    && entries.is_empty()
                    && floor.is_some_and(|floor| floor < listed_below)
                {
                    return Err(Fault::Busy(
                        "it lists no signature, though it has listed some".to_owned(),
                    ));
                }
                Ok(Some(Arc::new(Page {
                    before: before.cloned(),
                    context: query.min_context_slot,
                    entries,
                    floor,
                })))
            })
        };
        let mut page = ask().await?;
        for _ in 0..SECOND_OPINIONS {
            if page.as_ref().is_some_and(|page| page.entries.is_empty()) {
                page = ask().await?;
            }
        }
        match &page {
            Some(page) => recent.push_front(Arc::clone(page)),
            None => recent.clear(),
        }
        recent.truncate(PAGES_KEPT);
        Ok(page)
    }

    async fn with_bookmarks<T: Send + 'static>(
        &self,
        work: impl Fn(&mut DbConnection<'_>, &str) -> diesel::QueryResult<T> + Clone + Send + 'static,
    ) -> Result<T, Error> {
        let database = self.database.get().expect("the engine attaches it before it reads");
        let program = self.program.clone();
        database.insist(&self.program, move |db| work(db, &program).map_err(Failure::from)).await
    }
}

impl Place {
    /// The last entry but one, so that the next page must begin with the last.
    fn after(entries: &[Entry]) -> Option<Self> {
        let (from, follower) = match entries {
            [.., from, last] => (from, Some(Some(Arc::clone(&last.signature)))),
            _ => (entries.last()?, None),
        };
        Some(Self { before: Arc::clone(&from.signature), slot: from.slot, follower })
    }
}

/// Whether `entries` is a list that goes back from `place`.
fn continues(place: Option<&Place>, entries: &[Entry]) -> bool {
    let begins_right = match (place, entries.first()) {
        (None, _) => true,
        (Some(place), None) => place.follower.is_none(),
        (Some(place), Some(first)) => {
            let follower = place.follower.clone().flatten();
            first.slot <= place.slot
                && first.signature != place.before
                && follower.is_none_or(|own| own == first.signature)
        }
    };
    begins_right
        && entries.is_sorted_by(|a, b| a.slot >= b.slot)
        && entries.first().is_none_or(|first| first.slot <= crate::engine::MAX_HEIGHT)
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
