//! The three chains, and all that their simulated nodes can do wrong.

use std::time::Duration;

use fastrand::Rng;
use supra_indexer_testkit::{solana, sui, supra};

use super::SECRET;
use crate::support::Db;
use crate::values::deposit;

#[derive(Clone, Copy)]
pub enum Event {
    Number(u64),
    Undecodable,
}

pub trait World {
    fn program(&self) -> &'static str;
    fn flags(&self) -> String;
    /// Each table that takes the events, with the column of their number.
    fn tables(&self) -> &'static [(&'static str, &'static str)];
    /// Returns its height.
    fn push_block(&self, events: &[Event]) -> u64;
    /// Replaces what is wrong with the nodes.
    fn trouble(&self, random: &mut Rng);
    fn calm(&self);
    /// Checks what only this chain stores.
    fn check_extras(&self, _db: &Db) {}
}

const DELAY: Duration = Duration::from_millis(300);

/// Decides what to do in place of each answer. Some get one of the `common` faults, and now and
/// then a single one gets a `costly` fault, which takes seconds or much memory.
fn script<F: Copy>(
    random: &mut Rng,
    common: Vec<F>,
    costly: &[F],
) -> impl FnMut() -> Option<F> + use<F> {
    let mut once = random.choice(costly).copied().filter(|_| random.u8(..12) == 0);
    let (share, mut random) = (random.f64() * 0.2, random.fork());
    move || (random.f64() < share).then(|| once.take().or(random.choice(&common).copied()))?
}

fn latency(random: &mut Rng) -> Duration {
    Duration::from_millis(random.u64(..15))
}

pub struct Supra {
    chain: supra::Chain,
    /// The second may be pruned or stuck.
    nodes: [supra::Node; 2],
    page_size: u64,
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
        Self { chain, nodes, page_size }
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
        use supra::Fault::{Delay, EndlessBody, Hang, NoCursor, RetryAfter};
        use supra::StreamFault::*;

        for (node, may_stick) in self.nodes.iter().zip([false, true]) {
            let mut common = [supra::Fault::PASSING, &[Delay(DELAY)]].concat();
            // A short page without its cursor is just what the last page looks like.
            common.extend((self.page_size == 100).then_some(NoCursor));
            let mut requests = script(random, common, &[RetryAfter(1), Hang, EndlessBody]);
            let common = vec![Skip, Repeat, Close, Reset, Error, Garbage, WithoutTransactions];
            let mut stream = script(random, common, &[Silence, Oversized]);
            node.set(|node| {
                node.fail_requests(move |_| requests());
                node.fail_stream(move |_| stream());
                (node.latency, node.streams) = (latency(random), random.u8(..4) > 0);
                node.stuck_at = (may_stick && random.bool()).then(|| self.chain.tip());
                node.rate_limit = (random.u8(..20) == 0).then_some(50);
            });
        }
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

pub struct Sui {
    chain: sui::Chain,
    node: sui::Node,
    store: sui::Store,
    polls_store: bool,
}

impl Sui {
    pub fn new(random: &mut Rng) -> Self {
        let chain = sui::Chain::new();
        chain.publish(&sui::samples::order_book());
        let (node, store) = (sui::Node::start(&chain), sui::Store::start(&chain));
        store.set(|store| {
            (store.path_prefix, store.watermark) = (format!("/{SECRET}"), random.u8(..4) > 0)
        });
        Self { chain, node, store, polls_store: random.bool() }
    }
}

impl World for Sui {
    fn program(&self) -> &'static str {
        "simulated-sui"
    }

    fn flags(&self) -> String {
        match self.polls_store {
            true => format!(
                "--remote-store-url {} --streaming-url {}",
                self.store.url(),
                self.node.url()
            ),
            false => format!("--rpc-url {0} --streaming-url {0}", self.node.url()),
        }
    }

    fn tables(&self) -> &'static [(&'static str, &'static str)] {
        &[("fill", "timestamp")]
    }

    fn push_block(&self, events: &[Event]) -> u64 {
        let emit = |transaction: sui::Transaction, event: &Event| match event {
            Event::Number(number) => {
                transaction.emit(sui::samples::ORDER_FILLED, sui::samples::order_filled(*number))
            }
            Event::Undecodable => transaction.emit(sui::samples::ORDER_FILLED, vec![1]),
        };
        let transaction =
            |events: &[Event]| events.iter().fold(sui::Transaction::new("0xa11ce"), emit);
        self.chain.push_checkpoint(events.chunks(3).map(transaction))
    }

    fn trouble(&self, random: &mut Rng) {
        use sui::{Fault, StoreFault, StreamFault, Streams};

        let stuck_at = (random.u8(..5) == 0).then(|| self.chain.tip());
        let common = [
            Fault::PASSING,
            &[Fault::NoSummary, Fault::OnlySummary, Fault::OtherCheckpoint(0), Fault::Delay(DELAY)],
        ];
        let mut requests = script(random, common.concat(), &[Fault::Hang]);
        let common = vec![
            StreamFault::End,
            StreamFault::Error(sui::Code::Internal),
            StreamFault::Skip,
            StreamFault::OnlySummary,
            StreamFault::Repeat,
        ];
        let mut stream = script(random, common, &[StreamFault::Stall]);
        let streams =
            [Streams::FromTip, Streams::AfterTip, Streams::Unimplemented, Streams::NoHeaders];
        self.node.set(|node| {
            node.fail_requests(move |_| requests());
            node.fail_stream(move |_| stream());
            (node.latency, node.streams, node.stuck_at) =
                (latency(random), random.choice(streams).unwrap(), stuck_at);
        });
        let common =
            [StoreFault::PASSING, &[StoreFault::OtherCheckpoint(0), StoreFault::Delay(DELAY)]];
        let costly = [StoreFault::RetryAfter(1), StoreFault::Hang, StoreFault::ZstdBomb];
        let mut requests = script(random, common.concat(), &costly);
        self.store.set(|store| {
            store.fail_requests(move |_| requests());
            (store.latency, store.stuck_at) = (latency(random), stuck_at);
        });
    }

    fn calm(&self) {
        self.node.set(|node| {
            node.fail_requests(|_| None);
            node.fail_stream(|_| None);
            node.stuck_at = None;
        });
        self.store.set(|store| {
            store.fail_requests(|_| None);
            store.stuck_at = None;
        });
    }

    fn check_extras(&self, db: &Db) {
        let handled = db.value("count(*)", "journal WHERE projection = 'scribe'");
        assert_eq!(handled, (self.chain.tip() + 1).to_string());
    }
}

pub struct Solana {
    chain: solana::Chain,
    node: solana::Node,
}

impl Solana {
    pub fn new(random: &mut Rng) -> Self {
        let chain = solana::Chain::new();
        let node = solana::Node::start(&chain);
        node.set(|node| {
            node.release = if random.bool() { solana::Release::Old } else { solana::Release::New };
            (node.path_prefix, node.page_size) = (format!("/{SECRET}"), random.usize(10..200));
        });
        Self { chain, node }
    }
}

impl World for Solana {
    fn program(&self) -> &'static str {
        "simulated-solana"
    }

    fn flags(&self) -> String {
        format!("--rpc-url {} --program {}", self.node.url(), solana::samples::PROGRAM)
    }

    fn tables(&self) -> &'static [(&'static str, &'static str)] {
        &[("trade", "sequence")]
    }

    fn push_block(&self, events: &[Event]) -> u64 {
        use solana::samples::{PROGRAM, TRADE, trade};
        use solana::{Carrier, Invocation, Transaction};

        let transaction = |events: &[Event]| {
            let carrier = [Carrier::Log, Carrier::PlainLog, Carrier::Cpi][events.len() % 3];
            let emit = |invocation: Invocation, event: &Event| match event {
                Event::Number(number) => invocation.emit(carrier, trade(*number)),
                Event::Undecodable => invocation.emit(carrier, solana::Event::named(TRADE, &[1])),
            };
            Transaction::new().invoke(events.iter().fold(Invocation::of(PROGRAM), emit))
        };
        self.chain.push_slot(events.chunks(3).map(transaction))
    }

    fn trouble(&self, random: &mut Rng) {
        use solana::Fault::*;

        let lag = LagAt(self.chain.tip().saturating_sub(random.u64(..5)));
        let odd = [
            NullInnerInstructions,
            MalformedTransaction,
            OtherTransaction,
            IgnoreBefore,
            EmptyList,
            lag,
            Delay(DELAY),
        ];
        let mut requests = script(
            random,
            [solana::Fault::PASSING, &odd].concat(),
            &[RetryAfter(1), Hang, EndlessBody],
        );
        self.node.set(|node| {
            node.fail_requests(move |_| requests());
            (node.latency, node.streams) = (latency(random), random.bool());
            node.stuck_at = (random.u8(..5) == 0).then(|| self.chain.tip());
            node.rate_limit = (random.u8(..20) == 0).then_some(100);
        });
    }

    fn calm(&self) {
        self.node.set(|node| {
            node.fail_requests(|_| None);
            (node.stuck_at, node.rate_limit) = (None, None);
        });
    }

    fn check_extras(&self, db: &Db) {
        let rest =
            "program_transactions p JOIN transactions USING (signature) ORDER BY p.slot, position";
        assert!(
            db.try_lines("signature", rest).unwrap()
                == self.chain.signatures(solana::samples::PROGRAM)
        );
    }
}
