//! An entity's table equals its reducer applied to all events, whatever the cache, the batches, the
//! database, the restarts and the failures.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use diesel::prelude::*;
use fastrand::Rng;
use supra_indexer::Tables;
use supra_indexer::prelude::*;
use supra_indexer_testkit::supra::{Chain, Node};
use supra_indexer_tests::state::{Bar, BarRow, Holding, Leader, Owner, Step, StepRow, holding};
use tokio::runtime::Runtime;

use super::{address, indexer, step};
use crate::support::Db;

/// None, room for a few rows, for some dozens, and for all.
const CACHES_MIB: [f64; 4] = [0.0, 0.003, 0.03, 32.0];

const ADD: u8 = 0;
const SET: u8 = 1;
const REMOVE: u8 = 2;
const GIVE_TO_OWNER: u8 = 3;
const RENAME: u8 = 4;
const COUNT_BY_SQL: u8 = 5;
const DELETE_BY_SQL: u8 = 6;

#[test]
fn on_postgres() {
    (0..4).for_each(|seed| check_seed(&Db::postgres(), seed));
}

#[test]
fn on_sqlite() {
    (4..8).for_each(|seed| check_seed(&Db::sqlite(), seed));
}

fn handle(step: StepRow, tables: &mut Tables<'_>) -> Result<(), StoreError> {
    let key = (step.owner, step.name.clone());
    match step.action {
        ADD => {
            let holding = tables.entry::<Holding>(key)?;
            holding.amount += step.amount;
            holding.actions.push(step.action.into());
        }
        SET => tables.set(new_holding(&step))?,
        REMOVE => tables.remove::<Holding>(key)?,
        GIVE_TO_OWNER => {
            let amount = tables.get::<Holding>(key)?.map_or(0, |holding| holding.amount);
            let owner = tables.entry::<Owner>(step.owner)?;
            owner.total += amount.unsigned_abs().into();
            owner.last_seen = step.block_time;
        }
        RENAME => {
            if let Some(holding) = tables.get::<Holding>(key.clone())? {
                tables.remove::<Holding>(key)?;
                tables.set(Holding { name: step.name.to_uppercase(), ..holding })?;
            }
        }
        COUNT_BY_SQL => {
            tables.entry::<Holding>(key)?.amount -= 1;
            let negative = holding::table.filter(holding::amount.lt(supra_indexer::sql::I128(0)));
            let count: i64 =
                with_connection!(tables.connection()?, |db| negative.count().get_result(db))?;
            tables.entry::<Owner>(step.owner)?.total += count.cast_unsigned().into();
        }
        _ => {
            let delete = diesel::delete(holding::table.filter(holding::owner.eq(step.owner)));
            with_connection!(tables.connection()?, |db| delete.execute(db))?;
        }
    }
    Ok(())
}

fn new_holding(step: &StepRow) -> Holding {
    let StepRow { owner, amount, .. } = *step;
    Holding { owner, name: step.name.clone(), amount, actions: vec![], ratio: Some(step.price()) }
}

#[derive(Default)]
struct Model {
    holdings: BTreeMap<(Address, String), Holding>,
    owners: BTreeMap<Address, Owner>,
    bars: BTreeMap<(String, i64, Timestamp), BarRow>,
    leaders: BTreeMap<Address, i128>,
}

impl Model {
    /// Adds a block of `count` steps to `chain`, and applies them.
    fn push_block(&mut self, chain: &Chain, count: usize, random: &mut Rng) {
        let height = chain.tip() + 1;
        let mut events = Vec::new();
        for _ in 0..count {
            let action = match random.u8(..100) {
                0 => COUNT_BY_SQL,
                1 => DELETE_BY_SQL,
                _ => random.choice([ADD, ADD, ADD, SET, REMOVE, GIVE_TO_OWNER, RENAME]).unwrap(),
            };
            let owner = random.u32(..25);
            let name = random.choice(["a", "A", "b", "it's", "é", "É", ""]).unwrap();
            let amount = random.i128(..) >> random.u32(16..128);
            let fee = random.bool().then(|| random.u32(..));
            events.push(step(action, owner, name, amount, fee));
            let row = StepRow {
                block_height: height.cast_signed(),
                event_index: 0,
                tx_hash: String::new(),
                block_time: chain.time_of(height),
                action,
                owner: address(owner),
                name: name.to_owned(),
                amount,
                fee,
            };
            self.reduce(&row);
            self.roll_up(&row);
        }
        chain.push_events(&events);
    }

    fn reduce(&mut self, step: &StepRow) {
        let key = (step.owner, step.name.clone());
        let zero = Holding { amount: 0, ratio: None, ..new_holding(step) };
        match step.action {
            ADD => {
                let holding = self.holdings.entry(key).or_insert(zero);
                holding.amount += step.amount;
                holding.actions.push(0);
            }
            SET => drop(self.holdings.insert(key, new_holding(step))),
            REMOVE => drop(self.holdings.remove(&key)),
            GIVE_TO_OWNER => {
                let amount = self.holdings.get(&key).map_or(0, |holding| holding.amount);
                self.owner(step.owner).total += amount.unsigned_abs().into();
                self.owner(step.owner).last_seen = step.block_time;
            }
            RENAME => {
                if let Some(holding) = self.holdings.remove(&key) {
                    let name = step.name.to_uppercase();
                    self.holdings.insert((step.owner, name.clone()), Holding { name, ..holding });
                }
            }
            COUNT_BY_SQL => {
                self.holdings.entry(key).or_insert(zero).amount -= 1;
                let count = self.holdings.values().filter(|holding| holding.amount < 0).count();
                self.owner(step.owner).total += (count as u64).into();
            }
            _ => self.holdings.retain(|(owner, _), _| *owner != step.owner),
        }
    }

    fn owner(&mut self, address: Address) -> &mut Owner {
        let zero = Owner { address, total: U256::ZERO, last_seen: Timestamp::default() };
        self.owners.entry(address).or_insert(zero)
    }

    fn roll_up(&mut self, step: &StepRow) {
        *self.leaders.entry(step.owner).or_default() += step.amount;
        if step.action == 0 {
            return;
        }
        let price = step.price();
        let seconds = step.block_time.unix_micros() / 1_000_000;
        // 1970 began on a Thursday, three days into its week.
        for (period, offset) in [(7, 0), (60, 0), (604_800, 3 * 86_400)] {
            let start =
                Timestamp::from_unix_seconds(seconds - (seconds + offset) % period).unwrap();
            let bar = self.bars.entry((step.name.clone(), period, start)).or_insert(BarRow {
                name: step.name.clone(),
                period,
                start,
                open: price,
                high: price,
                least_fee: None,
                last_owner: step.owner,
                prices: 0.0,
                fees: U256::ZERO,
                steps: 0,
                block_height: 0,
            });
            bar.high = bar.high.max(price);
            bar.least_fee = bar.least_fee.into_iter().chain(step.fee.map(u64::from)).min();
            bar.last_owner = step.owner;
            bar.prices += price;
            bar.fees += step.fee.unwrap_or(0).into();
            bar.steps += 1;
            bar.block_height = step.block_height;
        }
    }

    #[track_caller]
    fn check(&self, db: &Db, tip: u64, seed: u64) {
        ["script", "bar", "leader"].iter().for_each(|name| db.wait_for(name, tip));
        let stored = db.kit();
        let holdings = Vec::from_iter(self.holdings.values().cloned());
        assert_eq!(stored.entities::<Holding>(), holdings, "seed {seed}");
        let owners = Vec::from_iter(self.owners.values().cloned());
        assert_eq!(stored.entities::<Owner>(), owners, "seed {seed}");
        assert_eq!(
            stored.entity_rows::<Bar>(),
            Vec::from_iter(self.bars.values().cloned()),
            "seed {seed}"
        );
        let leaders = self.leaders.iter().map(|(&trader, &amount)| Leader { trader, amount });
        assert_eq!(stored.entities::<Leader>(), Vec::from_iter(leaders), "seed {seed}");
    }
}

/// The handler fails once, after its writes, when `calls_until_failure` has run down to 1.
fn script(version: u32, calls_until_failure: &Arc<AtomicUsize>) -> Reducer {
    let countdown = Arc::clone(calls_until_failure);
    let reducer = Reducer::new("script").version(version).writes::<Holding>().writes::<Owner>();
    reducer.on::<Step>(move |step, tables| {
        handle(step, tables)?;
        match countdown.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1))
        {
            Ok(1) => Err(StoreError::new("it fails once")),
            _ => Ok(()),
        }
    })
}

fn check_seed(db: &Db, seed: u64) {
    let random = &mut Rng::with_seed(seed);
    let (chain, mut model) = (Chain::with_block_time(Duration::from_secs(3)), Model::default());
    let (node, runtime) = (Node::start(&chain), Runtime::new().unwrap());
    let calls_until_failure = Arc::default();
    // The first run builds, the second resumes with a cold cache, and the third rebuilds the reducer.
    for (run, version) in [1, 1, 2].into_iter().enumerate() {
        let cache_mib = CACHES_MIB[(seed as usize + run) % CACHES_MIB.len()];
        let config = IndexerConfig::new().rpc_url(node.url()).database_url(&db.url);
        let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
        let indexer = indexer(config.tip_lag(Duration::ZERO).cache_mib(cache_mib))
            .project(script(version, &calls_until_failure))
            .rollup::<Bar>()
            .rollup::<Leader>()
            .shutdown(async { drop(stopped.await) });
        let running = runtime.spawn(indexer.run());
        for _ in 0..4 {
            calls_until_failure.store(random.usize(..40), Ordering::SeqCst);
            let (blocks, most_steps) = random.choice([(1, 3), (1, 150), (30, 5)]).unwrap();
            for _ in 0..blocks {
                model.push_block(&chain, random.usize(1..=most_steps), random);
            }
            model.check(db, chain.tip(), seed);
        }
        drop(stop);
        runtime.block_on(running).unwrap().unwrap();
    }
}
