//! Supra, with two nodes.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use supra_indexer_testkit::supra;

use super::{DELAY, Event, FAR, NEAR, PROCESS_HEADER, World, latency, script};
use crate::simulation::SECRET;
use crate::simulation::fleet::Fleet;
use crate::support::{Db, wait_until};
use crate::values::deposit;

pub struct Supra {
    chain: supra::Chain,
    /// The second may be pruned or stuck.
    nodes: [supra::Node; 2],
    page_size: u64,
    /// The processes that were given a tip that is too high. Two such tips in a row would be
    /// believed, and a Supra node answers that the blocks past its tip are empty.
    misled: Arc<Mutex<HashSet<String>>>,
}

impl Supra {
    pub fn new(random: &mut Rng) -> Self {
        let chain = supra::Chain::new();
        let page_size = random.u64(20..200).min(100);
        let nodes = [(); 2].map(|()| supra::Node::start(&chain));
        for (node, oldest) in nodes.iter().zip([0, random.u64(..40)]) {
            node.set(|node| {
                node.version =
                    if random.bool() { supra::Version::V11 } else { supra::Version::V12 };
                (node.oldest_block, node.page_size) = (oldest, page_size);
                node.compresses = oldest % 2 == 1;
                (node.path_prefix, node.replica_lag) = (format!("/{SECRET}"), latency(random));
            });
        }
        Self { chain, nodes, page_size, misled: Arc::default() }
    }

    /// Decides which requests for the tip get one that is too high: at most one of each process.
    fn high_tips(
        &self,
        random: &mut Rng,
    ) -> impl FnMut(&supra::Request) -> Option<supra::Fault> + use<> {
        let (misled, mut random) = (Arc::clone(&self.misled), random.fork());
        let error = if random.bool() { FAR } else { NEAR };
        move |request| {
            let is_chosen = request.is_for_tip() && random.u8(..10) == 0;
            let process = request.headers[PROCESS_HEADER].clone();
            let is_wrong = is_chosen && misled.lock().unwrap().insert(process);
            is_wrong.then_some(supra::Fault::TipAhead(error))
        }
    }
}

impl World for Supra {
    fn program(&self) -> &'static str {
        "simulated-supra"
    }

    fn flags(&self) -> String {
        format!("--rpc-url {},{} --tip-lag 50ms", self.nodes[1].url(), self.nodes[0].url())
    }

    fn tables(&self) -> &'static [(&'static str, &'static str)] {
        &[("deposit", "amount"), ("timed_deposit", "amount")]
    }

    fn push_block(&self, events: &[Event]) -> u64 {
        let data = |event: &Event| match event {
            Event::Number(number) => (supra::samples::DEPOSIT, deposit(number)),
            Event::Undecodable => (supra::samples::DEPOSIT, deposit("much")),
        };
        self.chain.push_events(&Vec::from_iter(events.iter().map(data)))
    }

    fn trouble(&self, random: &mut Rng) {
        use supra::Fault::{Delay, Drip, EndlessBody, Hang, NoCursor, RetryAfter, TipAt};
        use supra::StreamFault::*;

        for (node, may_stick) in self.nodes.iter().zip([false, true]) {
            let mut common = [supra::Fault::PASSING, &[Delay(DELAY), TipAt(0)]].concat();
            // A short page without its cursor is just what the last page looks like.
            common.extend((self.page_size == 100).then_some(NoCursor));
            let mut requests = script(random, common, &[RetryAfter(1), Hang, EndlessBody, Drip]);
            let mut high_tips = self.high_tips(random);
            let common = vec![
                Skip,
                Repeat,
                Close,
                Reset,
                Error,
                Garbage,
                WithoutTransactions,
                HeightAhead(FAR),
            ];
            let mut stream = script(random, common, &[Silence, Oversized]);
            node.set(|node| {
                node.fail_requests(move |request| high_tips(request).or_else(&mut requests));
                node.fail_stream(move |_| stream());
                (node.latency, node.streams) = (latency(random), random.u8(..4) > 0);
                node.stuck_at = (may_stick && random.bool()).then(|| self.chain.tip());
                node.rate_limit = (random.u8(..20) == 0).then_some(50);
            });
        }
    }

    fn go_down(&self) {
        for node in &self.nodes {
            node.set(|node| {
                node.fail_requests(|_| Some(supra::Fault::Status(503)));
                node.fail_stream(|_| Some(supra::StreamFault::Close));
            });
        }
    }

    fn reset(&self, fleet: &mut Fleet, db: &Db) {
        wait_until("a hash is stored", || db.value("count(landmark)", "block_heights") != "0");
        let new = self.chain.after_reset();
        for node in &self.nodes {
            node.set(|node| node.oldest_block = 0);
            node.replace_chain(&new);
        }
        // A chain that outgrows the checkpoint between two polls goes unnoticed at first, so the new
        // one grows only once the replica of each table has seen it.
        let has_seen_it = |(table, _): &(&str, &str)| db.status_of(table)["state"] != "ok";
        wait_until("the reset is noticed", || {
            let is_logged = fleet.has_logged("is at block 0: it is behind")
                || fleet.has_logged("has another chain");
            is_logged && self.tables().iter().all(has_seen_it)
        });
        for number in 0..self.chain.tip() + 5 {
            new.push_events(&[(supra::samples::DEPOSIT, deposit(number))]);
        }
        fleet.check_all_refuse();
    }

    fn calm(&self) {
        for node in &self.nodes {
            node.set(|node| {
                node.fail_requests(|_| None);
                node.fail_stream(|_| None);
                (node.stuck_at, node.rate_limit) = (None, None);
            });
        }
    }
}
