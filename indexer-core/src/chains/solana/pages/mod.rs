//! One page of a program's signatures, checked against the page before it.
//!
//! Pages overlap by one entry. An old node answers an unknown `before` with an empty list, and the
//! overlap is what tells that from the end.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::rpc::{EXTRA_TRIES, PAGE_SIGNATURES, Query, Rpc, SignatureInfo};
use crate::Error;
use crate::height::Height;
use crate::net::{Fault, Lane, Nodes};

/// At the tip most of a full page would be old.
const PAGE_AT_TIP: usize = 100;
/// The collectors of one program ask for the same pages at about the same time.
const PAGES_KEPT: usize = 8;
/// A walk starts over once the nodes have not known its cursor this often.
const TRIES_PER_CURSOR: u32 = 6;

/// Where a page begins: at the entry that follows `before`, which is older.
#[derive(Clone)]
pub(super) struct Cursor {
    pub before: Arc<str>,
    /// The slot of `before`.
    pub slot: Height,
    pub next_entry: NextEntry,
}

/// What is known of the entry that follows a cursor.
#[derive(Clone, PartialEq)]
pub(super) enum NextEntry {
    /// The list may end at the cursor.
    Unknown,
    Exists,
    /// It has this signature.
    Is(Arc<str>),
}

pub(super) struct Page {
    before: Option<Arc<str>>,
    /// A slot that the node had reached.
    context_slot: Height,
    /// Newest first.
    pub entries: Vec<SignatureInfo>,
    /// If the list ends here, the oldest slot that the node keeps.
    pub history_start: Option<Height>,
}

/// What a walk needs a page for.
#[derive(Clone, Copy)]
pub(super) struct PageRequest<'a> {
    /// Absent for the newest page.
    pub cursor: Option<&'a Cursor>,
    /// The slots that the walk has to cover.
    pub first: Height,
    pub last: Height,
    pub lane: Lane,
}

/// A page's `before`, and the lane of its request.
type PageKey = (Option<Arc<str>>, Lane);

/// Held during a request, so that whoever wants the same page waits for it, and nobody else.
type PageLock = tokio::sync::Mutex<()>;

pub(super) struct Pages<R> {
    nodes: Arc<Nodes<R>>,
    program: String,
    recent: Mutex<VecDeque<Arc<Page>>>,
    locks: Mutex<HashMap<PageKey, Weak<PageLock>>>,
    /// The newest slot for which a signature has been listed.
    newest_listed: Mutex<Option<Height>>,
}

impl<R: Rpc> Pages<R> {
    pub fn new(nodes: Arc<Nodes<R>>, program: String) -> Self {
        Self {
            nodes,
            program,
            recent: Mutex::default(),
            locks: Mutex::default(),
            newest_listed: Mutex::default(),
        }
    }

    /// The page for `request`. `None` means that the nodes do not know its cursor.
    pub async fn get(&self, request: PageRequest<'_>) -> Result<Option<Arc<Page>>, Error> {
        let lock = self.lock_for(request);
        let _guard = lock.lock().await;
        if let Some(page) = self.recent.lock().iter().find(|page| page.answers(request)) {
            return Ok(Some(Arc::clone(page)));
        }

        let mut page = self.fetch(request).await?;
        // The end of the list is asked for again, since another server may have more.
        for _ in 0..EXTRA_TRIES {
            if page.as_ref().is_some_and(|page| page.history_start.is_some()) {
                page = self.fetch(request).await?;
            }
        }
        let Some(page) = page.map(Arc::new) else {
            self.recent.lock().clear();
            return Ok(None);
        };
        if request.cursor.is_some() {
            self.nodes.pool().note_listing();
        }
        let mut recent = self.recent.lock();
        recent.push_front(Arc::clone(&page));
        recent.truncate(PAGES_KEPT);
        Ok(Some(page))
    }

    fn lock_for(&self, request: PageRequest<'_>) -> Arc<PageLock> {
        let key = (request.before().cloned(), request.lane);
        let mut locks = self.locks.lock();
        if let Some(in_use) = locks.get(&key).and_then(Weak::upgrade) {
            return in_use;
        }
        locks.retain(|_, lock| lock.upgrade().is_some());
        let lock = Arc::default();
        locks.insert(key, Arc::downgrade(&lock));
        lock
    }

    /// Asks until a node gives a page that can be trusted, or the cursor has been unknown too often.
    async fn fetch(&self, request: PageRequest<'_>) -> Result<Option<Page>, Error> {
        let times_unknown = &AtomicU32::new(0);
        let try_once = |node| async move {
            if let Some(page) = self.fetch_from(node, request).await? {
                return Ok(Some(page));
            }
            let times_before = times_unknown.fetch_add(1, Ordering::Relaxed);
            if times_before + 1 >= TRIES_PER_CURSOR {
                return Ok(None);
            }
            Err(Fault::Busy("it does not go on from a signature that it has listed".to_owned()))
        };
        self.nodes.ask_about(request.first, request.lane, try_once).await
    }

    /// `None` means that `node` does not go on from the cursor.
    async fn fetch_from(&self, node: &R, request: PageRequest<'_>) -> Result<Option<Page>, Fault> {
        let PageRequest { cursor, first, last, lane } = request;
        let query = Query {
            program: &self.program,
            before: request.before().map(|before| &**before),
            limit: if lane == Lane::Tip && cursor.is_none() {
                PAGE_AT_TIP
            } else {
                PAGE_SIGNATURES
            },
            min_context_slot: cursor.map_or(last, |cursor| cursor.slot.max(last)),
        };
        let entries = match node.signatures(&query).await? {
            Some(entries) if continues(cursor, &entries) => entries,
            _ => return Ok(None),
        };
        let mut history_start = None;
        if entries.len() <= request.overlap() {
            history_start = Some(confirm_end(node, first, &entries).await?);
        }

        let mut newest_listed = self.newest_listed.lock();
        let denies_all = cursor.is_none() && entries.is_empty();
        let keeps_a_listed_slot = match (history_start, *newest_listed) {
            (Some(oldest_kept), Some(listed)) => oldest_kept <= listed,
            _ => false,
        };
        if denies_all && keeps_a_listed_slot {
            return Err(Fault::Busy("it lists no signature, though it has listed some".to_owned()));
        }
        *newest_listed = entries.first().map(|newest| newest.slot).max(*newest_listed);
        let before = request.before().cloned();
        Ok(Some(Page { before, context_slot: query.min_context_slot, entries, history_start }))
    }
}

/// A list also ends where the node's history does. Returns the oldest slot that `node` keeps, and
/// fails if the list may have ended before the slot `first` for that reason.
async fn confirm_end(
    node: &impl Rpc,
    first: Height,
    entries: &[SignatureInfo],
) -> Result<Height, Fault> {
    let oldest = node.oldest(first).await?;
    if oldest > first {
        return Err(Fault::Pruned { oldest });
    }
    // The list may be from a server that prunes, and `oldest` from one that does not. An entry that
    // the former lacks shows that it is not.
    let is_from_archive = entries.last().is_some_and(|entry| node.has_lately_lacked(entry.slot));
    if node.has_lately_lacked(first) && !is_from_archive {
        return Err(Fault::Busy(format!("its list ends, and it has lately lacked slot {first}")));
    }
    Ok(oldest)
}

impl<'a> PageRequest<'a> {
    fn before(self) -> Option<&'a Arc<str>> {
        self.cursor.map(|cursor| &cursor.before)
    }

    /// How many entries of the page are known from the page before it.
    fn overlap(self) -> usize {
        usize::from(matches!(self.cursor, Some(Cursor { next_entry: NextEntry::Is(_), .. })))
    }
}

impl Page {
    /// Whether a page that was fetched for another walk will do for `request`.
    fn answers(&self, request: PageRequest<'_>) -> bool {
        let is_new_enough = request.cursor.is_some() || self.context_slot >= request.last;
        let is_long_enough = match self.history_start {
            Some(start) => start <= request.first,
            None => self.entries.len() > request.overlap(),
        };
        self.before.as_ref() == request.before() && is_new_enough && is_long_enough
    }
}

impl Cursor {
    /// The last entry but one, so that the next page must begin with the last.
    pub fn after(entries: &[SignatureInfo]) -> Option<Self> {
        let at = |entry: &SignatureInfo, next_entry| Self {
            before: Arc::clone(&entry.signature),
            slot: entry.slot,
            next_entry,
        };
        match entries {
            [] => None,
            [only] => Some(at(only, NextEntry::Unknown)),
            [.., entry, last] => Some(at(entry, NextEntry::Is(Arc::clone(&last.signature)))),
        }
    }

    /// Whether a page that follows this cursor can begin with `first`.
    fn can_lead_to(&self, first: Option<&SignatureInfo>) -> bool {
        let Some(first) = first else { return self.next_entry == NextEntry::Unknown };
        let is_expected = match &self.next_entry {
            NextEntry::Is(signature) => *signature == first.signature,
            NextEntry::Unknown | NextEntry::Exists => true,
        };
        is_expected && first.slot <= self.slot && first.signature != self.before
    }
}

/// Whether `entries` is a list that goes back from `cursor`.
fn continues(cursor: Option<&Cursor>, entries: &[SignatureInfo]) -> bool {
    cursor.is_none_or(|cursor| cursor.can_lead_to(entries.first()))
        && entries.is_sorted_by(|a, b| a.slot >= b.slot)
        && entries.first().is_none_or(|first| first.slot <= Height::MAX)
}

#[cfg(test)]
mod tests;
