//! Plans run against a model of a node, in rounds instead of time.

use std::collections::VecDeque;

use fastrand::Rng;
use serde_json::value::RawValue;

use super::*;
use crate::chains::supra::rpc::PAGE_EVENTS;

const NODE: NodeId = NodeId::FIRST;
const WINDOW: usize = 32;
const MAX_BYTES: usize = 12 << 20;

/// The height of each event. An event's hash is its position here, padded to a usual size.
struct Chain(Vec<u64>);

impl Chain {
    fn even(events: u64, blocks: u64) -> Self {
        Self((0..events).map(|event| event * blocks / events).collect())
    }

    /// Answers as v11 does: every page that is not empty has a cursor.
    fn page(&self, query: Query, limit: usize) -> Page {
        let first_in_range =
            self.0.partition_point(|height| *height < query.heights.start.to_u64());
        let start = query.cursor.as_ref().map_or(first_in_range, |cursor| cursor.parse().unwrap());
        let end = self
            .0
            .partition_point(|height| *height < query.heights.end.to_u64())
            .min(start + limit);
        let event = |position: usize| {
            let hash = position.to_string() + &" ".repeat(400);
            RawEvent::from_json(Height::saturating(self.0[position]), 0, hash, RawValue::NULL)
        };
        Page {
            limit: PAGE_EVENTS,
            events: (start..end).map(event).collect(),
            next_cursor: (end > start).then(|| end.to_string()),
            query,
        }
    }

    /// Checks that `delivered` is each event once, in order, and numbered within its block.
    fn check(&self, delivered: &[(u64, u64, usize)]) {
        let first_of = |height: u64| self.0.partition_point(|other| *other < height);
        let expected = self
            .0
            .iter()
            .enumerate()
            .map(|(n, height)| (*height, (n - first_of(*height)) as u64, n));
        assert!(delivered.iter().copied().eq(expected));
    }
}

fn deliver(plan: &mut Plan, delivered: &mut Vec<(u64, u64, usize)>) {
    while let Some(batch) = plan.take_batch() {
        assert!(batch.items.iter().all(|event| event.height() <= batch.through));
        let position = |event: &Item| event.tx_hash()[..8].trim().parse::<usize>().unwrap();
        let key = |event: &Item| (event.height().to_u64(), event.index(), position(event));
        delivered.extend(batch.items.iter().map(key));
    }
}

/// Reads `chain` with every request taking one round. Returns the rounds and the requests.
fn read(chain: &Chain, blocks: u64) -> (usize, usize) {
    let mut plan = Plan::new(Height::GENESIS);
    plan.extend_to(Height::saturating(blocks - 1));
    let (mut flying, mut delivered) = (VecDeque::new(), Vec::new());
    let (mut round, mut requests) = (0, 0);
    while !plan.is_done() {
        // As the limiter does, start with four and double.
        while flying.len() < WINDOW.min(4 + requests - flying.len())
            && let Some(request) = plan.next_request(MAX_BYTES)
        {
            assert!(
                request.query.heights.end.blocks_above(request.query.heights.start)
                    <= MAX_QUERY_BLOCKS
            );
            flying.push_back((round + 1, request));
            requests += 1;
        }
        let (arrival, request) = flying.pop_front().unwrap();
        round = arrival;
        plan.accept(request.segment, chain.page(request.query, PAGE_EVENTS), NODE);
        deliver(&mut plan, &mut delivered);
    }
    chain.check(&delivered);
    (round, requests)
}

#[test]
fn a_dense_backfill_keeps_the_window_full_and_wastes_little() {
    for (blocks, most_requests) in [(2_000, 4_600), (100_000, 4_120), (15_000_000, 4_120)] {
        let (rounds, requests) = read(&Chain::even(400_000, blocks), blocks);
        assert!(
            requests <= most_requests && rounds * WINDOW <= 5_000,
            "{blocks}: {rounds} rounds, {requests} requests"
        );
    }
}

#[test]
fn events_at_random_heights_waste_about_half_a_page_of_each_segment() {
    let mut random = Rng::with_seed(1);
    let mut heights = Vec::from_iter((0..400_000).map(|_| random.u64(..100_000)));
    heights.sort_unstable();
    let (_, requests) = read(&Chain(heights), 100_000);
    assert!((4_200..=4_300).contains(&requests), "{requests}");
}

#[test]
fn a_sparse_backfill_takes_a_few_rounds() {
    let (rounds, requests) = read(&Chain::even(20, 15_000_000), 15_000_000);
    assert!(rounds <= 10 && requests <= 180, "{rounds} rounds, {requests} requests");
}

#[test]
fn bursts_are_split_up() {
    let shapes =
        [(1, 1_000_000, 140), (10, 1_000_000, 145), (100, 1_000_000, 180), (10, 100_000, 142)];
    for (bursts, blocks, most_rounds) in shapes {
        let period = blocks / bursts;
        let squeeze = |height: &u64| height / period * period + period / 2 + height % period / 100;
        let mut heights: Vec<_> = Chain::even(396_000, blocks).0.iter().map(squeeze).collect();
        heights.extend(Chain::even(4_000, blocks).0);
        heights.sort_unstable();
        let (rounds, requests) = read(&Chain(heights), blocks);
        assert!(rounds <= most_rounds, "{bursts}: {rounds} rounds, {requests} requests");
    }
}

#[test]
fn memory_is_bounded_while_the_first_range_is_stuck() {
    let chain = Chain::even(1_000_000, 1_000_000);
    let mut plan = Plan::new(Height::GENESIS);
    plan.extend_to(Height::saturating(999_999));
    let _stuck = plan.next_request(MAX_BYTES).unwrap();
    while let Some(request) = plan.next_request(MAX_BYTES) {
        plan.accept(request.segment, chain.page(request.query, PAGE_EVENTS), NODE);
    }
    let bytes: usize = plan.segments.values().map(|segment| segment.bytes).sum();
    assert!((MAX_BYTES..2 * MAX_BYTES).contains(&bytes), "{bytes}");
    assert!(plan.take_batch().is_none());
}

#[test]
fn any_order_of_replies_and_faults_delivers_each_event_once() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let mut heights = vec![0];
        for _ in 0..random.usize(..40) {
            let height = heights[heights.len() - 1] + [1, 3, 90_000][random.usize(..3)];
            heights.extend(vec![height; [1, 2, 100, 250][random.usize(..4)]]);
        }
        let last = Height::saturating(heights[heights.len() - 1] + random.u64(..3));
        let chain = Chain(heights);

        let mut plan = Plan::new(Height::GENESIS);
        let (mut flying, mut delivered) = (Vec::new(), Vec::new());
        while plan.end <= last || !plan.is_done() {
            plan.extend_to(last.min(plan.end + random.u64(..50_000)));
            let wanted = random.usize(1..4);
            flying.extend(std::iter::from_fn(|| plan.next_request(50_000)).take(wanted));
            let mut request = flying.swap_remove(random.usize(..flying.len()));
            if random.u8(..10) == 0 {
                plan.restart(request.segment);
                continue;
            }
            // A node that lags is asked for less.
            let heights = &mut request.query.heights;
            if request.node.is_none() && random.bool() {
                heights.end = Height::saturating(
                    random.u64(heights.start.to_u64() + 1..=heights.end.to_u64()),
                );
            }
            let page = chain.page(request.query, [7, PAGE_EVENTS][random.usize(..2)]);
            plan.accept(request.segment, page, NODE);
            deliver(&mut plan, &mut delivered);
        }
        chain.check(&delivered);
    }
}

#[test]
fn a_full_page_without_a_cursor_is_not_taken_for_the_end() {
    let chain = Chain::even(1_000, 300);
    let mut plan = Plan::new(Height::GENESIS);
    plan.extend_to(Height::saturating(299));
    let mut delivered = Vec::new();
    while let Some(request) = plan.next_request(MAX_BYTES) {
        plan.accept(
            request.segment,
            Page { next_cursor: None, ..chain.page(request.query, PAGE_EVENTS) },
            NODE,
        );
        deliver(&mut plan, &mut delivered);
    }
    chain.check(&delivered);
}
