//! One page of a program's signatures, checked against the page before it.
//!
//! Pages overlap by one entry. An old node answers an unknown `before` with an empty list, and the
//! overlap is what tells that from the end.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use parking_lot::Mutex;

use super::rpc::{Entry, PAGE_SIGNATURES, Query, Rpc, SECOND_OPINIONS};
use crate::Error;
use crate::height::Height;
use crate::net::{Fault, Lane, Nodes};

/// At the tip most of a full page would be old.
const PAGE_AT_TIP: usize = 100;
/// The collectors of one program ask for the same pages at about the same time.
const PAGES_KEPT: usize = 8;
/// A walk starts over once the nodes have not known its place this often.
const TRIES_PER_PLACE: u32 = 6;

/// Where a page begins.
#[derive(Clone)]
pub(super) struct Place {
    pub before: Arc<str>,
    pub slot: Height,
    /// Whether an entry is known to follow, and which, if that is known too.
    pub follower: Option<Option<Arc<str>>>,
}

pub(super) struct Page {
    before: Option<Arc<str>>,
    /// The slot that the node had reached.
    context: Height,
    pub entries: Vec<Entry>,
    /// If the list ends here, the oldest slot that the node keeps.
    pub floor: Option<Height>,
}

/// The signature before which a page is wanted, and for what.
type Question = (Option<Arc<str>>, Lane);

/// It is held during a request, so that whoever wants the same page waits for it, and nobody else.
type Turn = Arc<tokio::sync::Mutex<()>>;

pub(super) struct Pages<R> {
    nodes: Arc<Nodes<R>>,
    program: String,
    recent: Mutex<VecDeque<Arc<Page>>>,
    turns: Mutex<HashMap<Question, Turn>>,
    /// One more than the newest slot that has been listed.
    listed_below: AtomicU64,
}

impl<R: Rpc> Pages<R> {
    pub fn new(nodes: Arc<Nodes<R>>, program: String) -> Self {
        let (recent, turns, listed_below) = Default::default();
        Self { nodes, program, recent, turns, listed_below }
    }

    fn turn(&self, before: Option<&Arc<str>>, lane: Lane) -> Turn {
        let mut turns = self.turns.lock();
        turns.retain(|_, turn| Arc::strong_count(turn) > 1);
        Arc::clone(turns.entry((before.cloned(), lane)).or_default())
    }

    /// The page that follows `place`, or else the newest. `None` means that the nodes do not know the place.
    pub async fn get(
        &self,
        place: Option<&Place>,
        first: Height,
        last: Height,
        lane: Lane,
    ) -> Result<Option<Arc<Page>>, Error> {
        let before = place.map(|place| &place.before);
        let overlap =
            usize::from(place.is_some_and(|place| matches!(place.follower, Some(Some(_)))));
        let _turn = self.turn(before, lane).lock_owned().await;
        let serves = |page: &&Arc<Page>| {
            page.before.as_ref() == before
                && (before.is_some() || page.context >= last)
                && page.floor.map_or(page.entries.len() > overlap, |floor| floor <= first)
        };
        if let Some(page) = self.recent.lock().iter().find(serves) {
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
                // The list may be from a replica that prunes, and the floor from one that does not.
                // An entry that the former lacks shows that it is not.
                let is_from_archive =
                    entries.last().is_some_and(|entry| node.has_lately_lacked(entry.slot));
                if floor.is_some() && node.has_lately_lacked(first) && !is_from_archive {
                    let reason = format!("its list ends, and it has lately lacked slot {first}");
                    return Err(Fault::Busy(reason));
                }
                let newest = entries.first().map_or(0, |newest| newest.slot.next().to_u64());
                let listed_below = self.listed_below.fetch_max(newest, Ordering::Relaxed);
                if place.is_none()
                    && entries.is_empty()
                    && floor.is_some_and(|floor| floor.to_u64() < listed_below)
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
            if page.as_ref().is_some_and(|page| page.floor.is_some()) {
                tries.store(0, Ordering::Relaxed);
                page = ask().await?;
            }
        }
        if page.is_some() && place.is_some() {
            self.nodes.pool().note_listing();
        }
        let mut recent = self.recent.lock();
        match &page {
            Some(page) => recent.push_front(Arc::clone(page)),
            None => recent.clear(),
        }
        recent.truncate(PAGES_KEPT);
        Ok(page)
    }
}

impl Place {
    /// The last entry but one, so that the next page must begin with the last.
    pub fn after(entries: &[Entry]) -> Option<Self> {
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
        && entries.first().is_none_or(|first| first.slot <= Height::MAX)
}
