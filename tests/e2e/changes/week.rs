//! An exchange's second week: a new formula, a second version of its event, pruning, and a rebuild over
//! the pruned range. Each comes with a kill, while the chain grows and a reader checks every reply.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::json;
use supra_indexer_testkit::supra::samples::event_abi;
use supra_indexer_testkit::supra::{Chain, Node};

use super::check_no_rebuild_is_left;
use crate::scaffolding::builds_cleanly;
use crate::support::{Api, Db, Package, Process, for_each_at_once, wait_until};

const MAIN: &str = r#"use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0xde::pool::Swap", block_time)]
struct Swap {
    pool: u8,
    amount: u32,
}

#[derive(Rollup)]
#[rollup(from = Swap, every = "1h")]
struct Candle {
    #[rollup(key)]
    pool: u8,
    #[rollup(count)]
    trades: i64,
    #[rollup(sum = amount)]
    volume: i64,
}

#[tokio::main]
async fn main() -> Result<(), supra_indexer::Error> {
    Indexer::new(IndexerConfig::from_args())
        .migrations(migrations!())
        .rollup::<Candle>()
        .run()
        .await
}
"#;
const HISTORY: u64 = 600;
const KEEP: &str = "--keep swap=100blocks";

/// The program as it is on each day of a deploy.
struct Releases {
    package: Package,
    first: PathBuf,
    new_formula: PathBuf,
    two_versions: PathBuf,
}

struct Week<'a> {
    releases: &'a Releases,
    db: &'a Db,
    chain: Chain,
    node: Node,
    /// Those that serve. The reader has this locked while it asks them.
    replicas: Mutex<Vec<Process>>,
    is_upgraded: AtomicBool,
    is_over: AtomicBool,
}

#[test]
fn no_reply_is_partial_and_the_tables_end_as_a_fresh_index_has_them() {
    let releases = Releases::build();
    for_each_at_once([Db::postgres(), Db::sqlite()], |db| {
        let chain = Chain::with_block_time(Duration::from_secs(60));
        let week = Week {
            releases: &releases,
            db: &db,
            node: Node::start(&chain),
            chain,
            replicas: Mutex::default(),
            is_upgraded: false.into(),
            is_over: false.into(),
        };
        week.publish(&["Swap"]);
        (0..HISTORY).for_each(|_| week.push_block());
        thread::scope(|scope| {
            scope.spawn(|| week.repeat(Week::push_block));
            let days = scope.spawn(|| {
                week.deploy(&releases.first, "");
                db.wait_for("candle", HISTORY);
                db.execute("CREATE VIEW totals AS SELECT sum(trades) AS trades, sum(volume) AS volume FROM candle");
                scope.spawn(|| week.repeat(Week::check_replies));
                week.play();
            });
            let outcome = days.join();
            week.is_over.store(true, Ordering::Relaxed);
            outcome.unwrap();
        });
        week.compare_with_fresh_index();
    });
}

impl Releases {
    fn build() -> Self {
        let package = Package::with_main("week", MAIN);
        let release = |name: &str| {
            package.cli(&format!("migrate generate {name}")).succeeded();
            builds_cleanly(&package);
            package.keep_binary(name)
        };
        let first = release("first");
        package.edit(
            "src/main.rs",
            "#[rollup(sum = amount)]",
            "#[rollup(max = amount)]\n    high: u32,\n    #[rollup(sum = doubled())]",
        );
        package.edit("src/main.rs", "#[tokio::main]", "impl SwapRow {\n    fn doubled(&self) -> u32 {\n        2 * self.amount\n    }\n}\n\n#[tokio::main]");
        let new_formula = release("formula");
        package.edit(
            "src/main.rs",
            "block_time)]\nstruct Swap {",
            "also = \"0xde::pool::SwapV2\", block_time)]\nstruct Swap {\n    fee: Option<u8>,",
        );
        let two_versions = release("versions");
        Self { package, first, new_formula, two_versions }
    }
}

impl Week<'_> {
    fn play(&self) {
        let Releases { new_formula, two_versions, .. } = self.releases;
        self.kill_at(self.start_beside_old(new_formula, ""), "rebuilding version");
        self.deploy(new_formula, "");
        wait_until("the new formula is live", || self.db.try_lines("high", "candle").is_ok());

        self.kill_at(self.start_beside_old(two_versions, ""), "is not on chain yet");
        self.deploy(two_versions, "");
        self.publish(&["Swap", "SwapV2"]);
        self.is_upgraded.store(true, Ordering::Relaxed);
        self.db.wait_for("candle", self.chain.tip() + 130);

        let pruning = self.start_beside_old(two_versions, KEEP);
        self.db.wait_for("swap/pruned", 0);
        drop(pruning);
        self.deploy(two_versions, KEEP);
        self.db.wait_for("swap/pruned", HISTORY);

        // The replicas finish what the subcommand has begun.
        self.node.set_latency(Duration::from_millis(20));
        let generation = || self.db.value("generation", "block_heights WHERE name = 'candle'");
        let before = generation();
        self.kill_at(self.start(two_versions, "rebuild candle"), "reading the pruned blocks");
        wait_until("the rebuild is live", || generation() != before);
        self.node.set_latency(Duration::ZERO);
    }

    fn start(&self, binary: &Path, flags: &str) -> Process {
        let common = "--tip-lag 0s --poll-interval 20ms --ready-max-lag 2000 --listen 0";
        let flags = format!(
            "--rpc-url {} --database-url {} {common} {flags}",
            self.node.url(),
            self.db.url
        );
        self.releases.package.start_binary(binary, &flags)
    }

    /// Stops the oldest replica, and starts one in its place. An SQLite file has only that one.
    fn start_beside_old(&self, binary: &Path, flags: &str) -> Process {
        let mut replicas = self.replicas.lock().unwrap();
        if replicas.len() == self.replica_count() {
            let old = replicas.remove(0);
            old.signal("TERM");
            let log = old.finish().succeeded();
            assert!(!log.contains("ERROR"), "{log}");
        }
        self.start(binary, flags)
    }

    fn replica_count(&self) -> usize {
        if self.db.is_postgres() { 2 } else { 1 }
    }

    fn kill_at(&self, process: Process, line: &str) {
        process.wait_for_line(line);
    }

    /// Replaces one replica after another, each once the last is ready.
    fn deploy(&self, binary: &Path, flags: &str) {
        for _ in 0..self.replica_count() {
            let new = self.start_beside_old(binary, flags);
            Api::of(&new).wait_for("/ready", r#""ready":true"#);
            self.replicas.lock().unwrap().push(new);
        }
    }

    fn publish(&self, versions: &[&str]) {
        let fields = [("pool", "u8"), ("amount", "u32"), ("fee", "u8")];
        let structs = Vec::from_iter(
            (2..).zip(versions).map(|(count, name)| event_abi(name, &fields[..count])),
        );
        self.chain.publish(&json!({ "address": "0xde", "name": "pool", "structs": structs }));
    }

    /// Each block has one swap, of as much as its height.
    fn push_block(&self) {
        let height = self.chain.tip() + 1;
        let mut swap = json!({ "pool": height % 3, "amount": height });
        let is_new = self.is_upgraded.load(Ordering::Relaxed) && !height.is_multiple_of(4);
        if is_new {
            swap["fee"] = 1.into();
        }
        self.chain
            .push_events(&[(if is_new { "0xde::pool::SwapV2" } else { "0xde::pool::Swap" }, swap)]);
    }

    fn repeat(&self, work: fn(&Self)) {
        while !self.is_over.load(Ordering::Relaxed) {
            work(self);
            thread::sleep(Duration::from_millis(25));
        }
    }

    fn check_replies(&self) {
        let line = self
            .db
            .value("block_height, trades, volume", "totals, block_heights WHERE name = 'candle'");
        let is_whole = |line: &str| {
            let height: u64 = line.split(' ').next().unwrap().parse().unwrap_or_default();
            let expected =
                |factor| format!("{height} {height} {}", factor * height * (height + 1) / 2);
            line == expected(1) || line == expected(2)
        };
        assert!(is_whole(&line), "{line}");

        let apis = self.replicas.lock().unwrap();
        let mut verdicts = Vec::new();
        for api in apis.iter().map(Api::of) {
            let page = api.open("/events/swap?order=desc&limit=90").json();
            let amounts = Vec::from_iter(
                page["data"].as_array().unwrap().iter().map(|row| row["amount"].as_u64().unwrap()),
            );
            assert_eq!(amounts, Vec::from_iter((amounts[0] - 89..=amounts[0]).rev()));
            // One replica's struct has other columns than the table, before the swap and after it.
            let totals =
                api.open("/tables/candle/aggregate?sum=trades,volume&max=block_height").json();
            let total = |name: &str| totals["data"][0][name].to_string().replace('"', "");
            let line = ["max_block_height", "sum_trades", "sum_volume"].map(total).join(" ");
            assert!(is_whole(&line), "{totals}");
            assert_eq!(api.open("/tables/candle").status, 200);
            verdicts.push(api.open("/ready").json());
        }
        assert!(
            !self.db.is_postgres() || verdicts.iter().any(|verdict| verdict["ready"] == true),
            "{verdicts:?}"
        );
    }

    fn compare_with_fresh_index(&self) {
        let (tip, fresh) = (self.chain.tip(), Db::sqlite());
        self.db.wait_for("candle", tip);
        let flags = format!(
            "--rpc-url {} --database-url {} --tip-lag 0s --last-block {tip}",
            self.node.url(),
            fresh.url
        );
        self.releases
            .package
            .start_binary(&self.releases.two_versions, &flags)
            .finish()
            .succeeded();
        let candles = |db: &Db| db.sorted("pool, block_height, trades, volume, high", "candle");
        assert_eq!(candles(self.db), candles(&fresh));
        let newest = format!("swap WHERE block_height > {}", tip - 100);
        let swaps =
            |db: &Db| db.sorted("block_height, event_index, event_type, amount, fee", &newest);
        assert_eq!(swaps(self.db), swaps(&fresh));
        assert_eq!(
            self.db.value("count(*)", &format!("swap WHERE block_height <= {HISTORY}")),
            "0"
        );
        check_no_rebuild_is_left(self.db);
    }
}
