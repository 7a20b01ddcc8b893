//! Sui, with a node and a checkpoint store.

use fastrand::Rng;
use supra_indexer_testkit::sui;

use super::{DELAY, Event, FAR, NEAR, World, latency, script};
use crate::simulation::SECRET;
use crate::support::Db;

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
            &[Fault::TipAhead(FAR), Fault::TipAhead(NEAR)],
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
        let costly =
            [StoreFault::RetryAfter(1), StoreFault::Hang, StoreFault::ZstdBomb, StoreFault::Drip];
        let mut requests = script(random, common.concat(), &costly);
        self.store.set(|store| {
            store.fail_requests(move |_| requests());
            (store.latency, store.stuck_at) = (latency(random), stuck_at);
        });
    }

    fn go_down(&self) {
        self.node.set(|node| {
            node.fail_requests(|_| Some(sui::Fault::Status(sui::Code::Unavailable)));
            node.fail_stream(|_| Some(sui::StreamFault::End));
        });
        self.store.set(|store| store.fail_requests(|_| Some(sui::StoreFault::Status(503))));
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
