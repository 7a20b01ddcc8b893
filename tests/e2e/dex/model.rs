//! The `dex` example against a plain sequential model.

use std::collections::BTreeMap;
use std::time::Duration;

use dex::rollups::{Candle, CandleRow, TraderVolume};
use dex::state::{Balance, Pool, PoolRow};
use fastrand::Rng;
use serde_json::{Value, json};
use supra_indexer::{Address, Timestamp, U256};
use supra_indexer_testkit::supra::samples::{DEPOSIT, LIQUIDITY_ADDED, LIQUIDITY_REMOVED, SWAP};
use supra_indexer_testkit::supra::{Chain, Node, Transaction};

use crate::support::{Db, Process, program, wait_until};

on_both_databases!(
    polling_gives_the_model_for_any_batch_size,
    the_stream_gives_the_model_across_kills_and_faults,
    every_repair_beside_a_running_indexer_gives_the_model,
);

const PROJECTIONS: [&str; 4] = ["pools", "candle", "trader_volume", "balances"];
const WITHDRAW: &str = "0x1::coin::CoinWithdraw";

/// Makes up blocks, and applies each event in turn.
struct Model {
    random: Rng,
    chain: Chain,
    pools: BTreeMap<String, PoolRow>,
    candles: BTreeMap<(String, i64, Timestamp), CandleRow>,
    balances: BTreeMap<Address, i128>,
    volumes: BTreeMap<(Address, String), U256>,
}

impl Model {
    fn new(seed: u64) -> Self {
        let chain = Chain::with_block_time(Duration::from_secs(200));
        let (pools, candles, balances, volumes) = Default::default();
        Self { random: Rng::with_seed(seed), chain, pools, candles, balances, volumes }
    }

    fn grow(&mut self, blocks: u64, most_transactions: usize) {
        for _ in 0..blocks {
            let count = self.random.usize(..=most_transactions);
            let transactions: Vec<_> = (0..count).map(|_| self.transaction()).collect();
            self.chain.push_block(transactions);
        }
    }

    fn transaction(&mut self) -> Transaction {
        let sender = Some(self.random.u8(..6)).filter(|n| *n > 0).map(|n| format!("0x{n}"));
        let mut transaction = sender.as_deref().map_or_else(Transaction::system, Transaction::new);
        for _ in 0..self.random.usize(1..5) {
            let (event_type, data) = self.event(sender.as_deref());
            transaction = transaction.emit(event_type, data);
        }
        transaction
    }

    fn event(&mut self, sender: Option<&str>) -> (&'static str, Value) {
        let (pair_x, curve) = (String::from("X"), String::from("Stable"));
        let pair_y = format!("Y{}", self.random.u8(..3));
        let [x, y, a, b] = [(); 4].map(|()| self.random.u64(1..));
        let (event_type, amounts) = match self.random.u8(..5) {
            0 => (
                LIQUIDITY_ADDED,
                vec![("added_x_val", a), ("added_y_val", b), ("lp_tokens_received", 1)],
            ),
            1 => (
                LIQUIDITY_REMOVED,
                vec![("returned_x_val", a), ("returned_y_val", b), ("lp_tokens_burned", 1)],
            ),
            2 => return self.move_coins(a),
            _ => (SWAP, vec![("x_in", a), ("x_out", b), ("y_in", 0), ("y_out", 1)]),
        };
        let mut data = json!({ "pair_x": pair_x, "pair_y": pair_y, "curve": curve });
        for (name, value) in
            amounts.into_iter().chain([("reserve_x", x), ("reserve_y", y), ("timestamp", 0)])
        {
            data[name] = value.to_string().into();
        }

        let swaps =
            self.pools.get(&pair_y).map_or(0, |pool| pool.swaps) + u64::from(event_type == SWAP);
        let block_height = self.chain.tip().cast_signed() + 1;
        let pool = PoolRow {
            pair_x,
            pair_y: pair_y.clone(),
            curve,
            reserve_x: x,
            reserve_y: y,
            swaps,
            block_height,
        };
        if event_type == SWAP {
            self.trade(&pool, sender, y as f64 / x as f64, U256::from(a) + U256::from(b));
        }
        self.pools.insert(pair_y, pool);
        (event_type, data)
    }

    /// A deposit, a withdrawal, or an event that nothing reads.
    fn move_coins(&mut self, amount: u64) -> (&'static str, Value) {
        let (event_type, sign) = match self.random.u8(..3) {
            0 => (DEPOSIT, 1),
            1 => (WITHDRAW, -1),
            _ => return ("0x1::other::Event", json!({})),
        };
        let account = format!("0x{}", self.random.u8(..20));
        *self.balances.entry(account.parse().unwrap()).or_default() += sign * i128::from(amount);
        (event_type, json!({ "coin_type": "X", "account": account, "amount": amount.to_string() }))
    }

    fn trade(&mut self, pool: &PoolRow, sender: Option<&str>, price: f64, volume: U256) {
        for period in [60, 3_600, 86_400_i64] {
            let time = self.chain.time_of(self.chain.tip() + 1);
            let start = time.floor(Duration::from_secs(period.cast_unsigned()));
            let candle =
                self.candles.entry((pool.pair_y.clone(), period, start)).or_insert_with(|| {
                    CandleRow {
                        pair_x: pool.pair_x.clone(),
                        pair_y: pool.pair_y.clone(),
                        curve: pool.curve.clone(),
                        period,
                        start,
                        open: price,
                        high: price,
                        low: price,
                        close: price,
                        volume: U256::ZERO,
                        block_height: 0,
                    }
                });
            (candle.high, candle.low, candle.close) =
                (candle.high.max(price), candle.low.min(price), price);
            candle.volume += volume;
            candle.block_height = pool.block_height;
        }
        let Some(trader) = sender.map(|sender| sender.parse().unwrap()) else { return };
        *self.volumes.entry((trader, pool.pair_x.clone())).or_default() += volume;
    }

    #[track_caller]
    fn check(&self, db: &Db) {
        PROJECTIONS.iter().for_each(|name| db.wait_for(name, self.chain.tip()));
        let stored = db.kit();
        assert_eq!(stored.entity_rows::<Pool>(), Vec::from_iter(self.pools.values().cloned()));
        assert_eq!(stored.entity_rows::<Candle>(), Vec::from_iter(self.candles.values().cloned()));
        let balances =
            stored.entities::<Balance>().into_iter().map(|row| (row.account, row.amount));
        assert_eq!(BTreeMap::from_iter(balances), self.balances);
        let volumes = stored.entities::<TraderVolume>().into_iter();
        let volumes = volumes.map(|row| ((row.trader, row.coin), row.volume));
        assert_eq!(BTreeMap::from_iter(volumes), self.volumes);
    }
}

fn dex(node: &Node, db: &Db, flags: &str) -> Process {
    program("dex", &node.url(), db, flags)
}

fn polling_gives_the_model_for_any_batch_size(db: &Db) {
    let mut model = Model::new(1);
    let node = Node::start(&model.chain);
    // Runs of one block, of several, of more rows than a batch, and of one block as large.
    for (blocks, most_transactions) in [(1, 3), (1, 3), (40, 3), (120, 80), (2, 6_000)] {
        model.grow(blocks, most_transactions);
        dex(&node, db, "--no-streaming --last-block latest").finish().succeeded();
        model.check(db);
    }
    let requests = node.request_count();
    db.execute("UPDATE pool SET swaps = 0; DELETE FROM candle");
    for name in PROJECTIONS {
        dex(&node, db, &format!("rebuild {name}")).finish().exited(0, &["rebuilding"]);
    }
    model.check(db);
    assert_eq!(node.request_count(), requests);
}

fn the_stream_gives_the_model_across_kills_and_faults(db: &Db) {
    let mut model = Model::new(2);
    let node = Node::start(&model.chain);
    node.set(|node| node.fail_at_random(2, 0.1));
    for round in 0..6 {
        let indexer = dex(&node, db, "");
        wait_until("it streams", || {
            model.grow(1, 3);
            indexer.output().contains("streaming from")
        });
        model.grow(30, 6);
        // Killed at a different point of the burst each time.
        db.wait_for(PROJECTIONS[round % 4], model.chain.tip() - 5 * round as u64);
    }
    let _indexer = dex(&node, db, "");
    model.check(db);
}

fn every_repair_beside_a_running_indexer_gives_the_model(db: &Db) {
    let mut model = Model::new(3);
    model.grow(150, 4);
    let node = Node::start(&model.chain);
    let run = |command: &str| dex(&node, db, command).finish();
    run("--first-block 40 --last-block 40").succeeded();
    let refuse = "BEFORE INSERT ON swap_event FOR EACH ROW WHEN (NEW.block_height % 10 = 3)";
    db.execute(&match db.is_postgres() {
        true => {
            "ALTER TABLE swap_event ADD CONSTRAINT picky CHECK (block_height % 10 <> 3)".to_owned()
        }
        false => format!(
            "CREATE TRIGGER picky {refuse} BEGIN UPDATE block_heights SET chain_id = NULL; END"
        ),
    });
    let indexer = dex(&node, db, "");
    indexer.wait_for_line("pools: it waits at");
    db.wait_for("swap_event", 150);

    run("replay").exited(1, &["0 of", "still has"]);
    run("refetch swap_event").exited(1, &["as the node has them", "it waits at"]);
    db.execute(if db.is_postgres() {
        "ALTER TABLE swap_event DROP CONSTRAINT picky"
    } else {
        "DROP TRIGGER picky"
    });
    model.grow(10, 4);
    run("replay").succeeded();
    assert!(!indexer.output().contains("rebuilding"), "no change was behind a projection");

    db.execute("DELETE FROM swap_event WHERE block_height BETWEEN 70 AND 80");
    for table in [
        "swap_event",
        "LiquidityAddedEvent",
        "liquidity_removed_event",
        "coin_deposit",
        "coin_withdraw",
    ] {
        model.grow(10, 4);
        run(&format!("refetch {table} --from 0")).exited(0, &["replaced"]);
    }
    model.check(db);
    run("refetch swap_event --check").succeeded();

    db.execute("UPDATE pool SET swaps = 0");
    model.grow(10, 4);
    run("rebuild pools").succeeded();
    model.grow(10, 4);
    model.check(db);
}

#[test]
fn a_replica_that_gets_its_lease_back_does_not_use_its_old_cache() {
    let (mut model, db) = (Model::new(4), Db::postgres());
    let node = Node::start(&model.chain);
    let first = dex(&node, &db, "");
    model.grow(20, 4);
    model.check(&db);

    first.signal("STOP");
    model.grow(20, 4);
    let second = dex(&node, &db, "");
    model.check(&db);
    second.signal("TERM");
    second.finish().succeeded();

    first.signal("CONT");
    model.grow(20, 4);
    model.check(&db);
}
