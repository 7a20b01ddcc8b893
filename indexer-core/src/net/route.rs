//! Which node gets a request.

use std::ops::RangeInclusive;

use super::continuity::Check;
use super::health::Health;
use super::{Interruption, Lane, NodeId, NodePool};
use crate::Error;
use crate::height::Height;

/// Which nodes can take a request.
#[derive(Clone, Debug)]
pub(crate) struct Route {
    pub lane: Lane,
    /// The blocks that it asks for. A node must have the first, and had better have the last.
    pub blocks: Option<RangeInclusive<Height>>,
    /// The node that issued the request's cursor, which no other node would take.
    pub pinned_to: Option<NodeId>,
}

impl Route {
    pub const ANYWHERE: Self = Self { lane: Lane::Backfill, blocks: None, pinned_to: None };
}

/// The node with the lowest rank gets the request. Ranks are compared field by field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    seems_to_have_pruned: bool,
    is_paused: bool,
    has_just_failed_it: bool,
    is_avoided: bool,
    lacks_last_block: bool,
    pressure: u64,
}

impl NodePool {
    pub(super) fn pruned(&self, needed: Height, oldest: Height) -> Error {
        Error::pruned(
            format!("block {needed} is needed next, but the node keeps none before {oldest}"),
            format!("{}; no block was skipped", self.rules().archive_help),
        )
    }

    /// Returns once the node `id` is paused or silent, and another that is not could take `route`.
    pub(super) async fn wait_for_better_node(&self, id: NodeId, route: &Route) {
        let unpinned = Route { pinned_to: None, ..route.clone() };
        self.wait_until(|all| {
            if !all[id.0].is_paused() && !all[id.0].is_silent() {
                return false;
            }
            match self.best(all, &unpinned, None) {
                Ok(Some((other, _))) => other != id && !all[other.0].is_paused(),
                Ok(None) | Err(_) => false,
            }
        })
        .await;
    }

    /// Waits for a node that can take `route`. It comes with the newest block safe to ask of it.
    ///
    /// `failed` is the node that has just failed this request, if one has.
    pub(super) async fn choose(
        &self,
        route: &Route,
        failed: Option<NodeId>,
    ) -> Result<(NodeId, Height), Interruption> {
        let mut changes = self.health.subscribe();
        let mut waiting = None;
        loop {
            if let Some(choice) = self.best(&changes.borrow_and_update(), route, failed)? {
                return Ok(choice);
            }
            if waiting.is_none() {
                waiting = Some(self.tip_waiters.add());
                // The monitors look at that count only when the health changes.
                self.health.send_modify(|_| ());
            }
            let _ = changes.changed().await;
        }
    }

    /// The node to ask, or `None` if there may be one later.
    fn best(
        &self,
        all: &[Health],
        route: &Route,
        failed: Option<NodeId>,
    ) -> Result<Option<(NodeId, Height)>, Interruption> {
        let first = route.blocks.as_ref().map(|blocks| *blocks.start());
        let last = route.blocks.as_ref().map(|blocks| *blocks.end());
        let keeps = |health: &Health| first.is_none_or(|first| health.oldest <= first);
        // An archive that has stopped can never be checked. It serves what the checked nodes have pruned.
        let checked = || self.on_agreed_chain(all).filter(|(_, health)| health.is_checked());
        let is_pruned_by_checked =
            checked().next().is_some() && !checked().any(|(_, health)| keeps(health));
        let may_be_asked = |health: &Health| match &health.check {
            Check::Passed => true,
            Check::Behind(lag) => first.is_none() || (lag.has_stopped && is_pruned_by_checked),
            Check::Due | Check::Failed(_) => first.is_none(),
        };
        let eligible = self.on_agreed_chain(all).filter(|(id, health)| {
            keeps(health)
                && may_be_asked(health)
                && !health.is_silent()
                && health.tip.settled() >= first
                && route.pinned_to.is_none_or(|pinned| pinned == *id)
        });
        let ranked = eligible.map(|(id, health)| {
            // The noise spreads requests that come one at a time.
            let pressure = self.limiter(id).pressure() + fastrand::f64() / 1e3;
            let rank = Rank {
                seems_to_have_pruned: first.is_some_and(|first| health.seems_to_have_pruned(first)),
                is_paused: health.is_paused(),
                has_just_failed_it: failed == Some(id),
                is_avoided: health.is_avoided(),
                lacks_last_block: health.tip.settled() < last,
                pressure: (pressure * 1e6) as u64,
            };
            (rank, id, health)
        });
        if let Some((_, id, health)) = ranked.min_by_key(|(rank, ..)| *rank) {
            return Ok(Some((id, health.tip.settled().unwrap_or(Height::GENESIS))));
        }

        let is_unknown = all.iter().any(|health| health.chain_id.is_none());
        if let Some(pinned) = route.pinned_to {
            // A check takes a moment, which is less than beginning the range again.
            let health = &all[pinned.0];
            let is_worth_waiting = health.outage.is_none() || all.len() == 1;
            match matches!(health.check, Check::Due) && is_worth_waiting {
                true => Ok(None),
                false => Err(Interruption::NodeUnavailable),
            }
        } else if is_unknown || self.on_agreed_chain(all).any(|(_, health)| keeps(health)) {
            Ok(None)
        } else {
            Err(Interruption::Fatal(
                match self.on_agreed_chain(all).map(|(_, health)| health.oldest).min() {
                    Some(oldest) => self.pruned(first.unwrap_or(Height::GENESIS), oldest),
                    None => Self::all_on_other_chains(all),
                },
            ))
        }
    }
}
