//! Solana, with one node.

use fastrand::Rng;
use supra_indexer_testkit::solana;

use super::{DELAY, Event, FAR, NEAR, World, latency, script};
use crate::simulation::SECRET;
use crate::support::Db;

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
            let carrier = [Carrier::Log, Carrier::LegacyLog, Carrier::Cpi][events.len() % 3];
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
            TipAhead(FAR),
            TipAhead(NEAR),
            Delay(DELAY),
        ];
        let mut requests = script(
            random,
            [solana::Fault::PASSING, &odd].concat(),
            &[RetryAfter(1), Hang, EndlessBody, Drip],
        );
        self.node.set(|node| {
            node.fail_requests(move |_| requests());
            (node.latency, node.streams) = (latency(random), random.bool());
            node.stuck_at = (random.u8(..5) == 0).then(|| self.chain.tip());
            node.rate_limit = (random.u8(..20) == 0).then_some(100);
        });
    }

    fn go_down(&self) {
        self.node.set(|node| node.fail_requests(|_| Some(solana::Fault::Status(503))));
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
