//! What it costs to find the rows that a database rejects, and that the right ones are found.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use diesel::prelude::*;
use supra_indexer::prelude::*;
use supra_indexer_testkit::supra::{Chain, Node, samples};

use crate::support::{Db, Swaps, for_each_at_once, index};
use crate::values::deposit;

on_both_databases!(both_kinds_of_store_keep_the_first_of_twins_and_all_that_is_allowed);

/// Indexes `count` swaps into a table that refuses one in `period`, and returns how many inserts
/// Postgres began. A sequence counts them, because no rollback undoes that.
fn inserts_into_derived_table(count: u64, height: fn(u64) -> u64, period: u64) -> u64 {
    let (swaps, db) = (Swaps::to_come(count, height), Db::postgres());
    let node = Node::start(&swaps.chain);
    index(&node, &db, "--events swap").succeeded();
    db.execute(&format!(
        "CREATE SEQUENCE inserts;
         CREATE FUNCTION count_insert() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN PERFORM nextval(''inserts''); RETURN NEW; END';
         CREATE TRIGGER counted BEFORE INSERT ON swap FOR EACH ROW EXECUTE FUNCTION count_insert();
         ALTER TABLE swap ADD CHECK ((\"timestamp\" + 1) % {period} <> 0)"
    ));
    swaps.chain.grow_to(height(count - 1));
    index(&node, &db, "--events swap").succeeded();
    let counts = ["swap", "ingestion_errors"].map(|table| db.value("count(*)", table));
    assert_eq!(counts, [count - count / period, count / period].map(|rows| rows.to_string()));
    db.value("last_value", "inserts").parse().unwrap()
}

#[test]
fn a_derived_table_gets_few_more_inserts_than_rows() {
    const ROWS: u64 = 3_989;
    let spread: fn(u64) -> u64 = |n| 1 + n / 4;
    let in_one_block: fn(u64) -> u64 = |_| 1;
    for_each_at_once([(spread, 10), (spread, 100), (in_one_block, 100)], |(height, period)| {
        let inserts = inserts_into_derived_table(ROWS, height, period);
        assert!((ROWS..ROWS * 3 / 2).contains(&inserts), "{inserts} with 1 in {period} refused");
    });
}

struct Amount {
    height: u64,
    index: u64,
    amount: u64,
}

impl HasBlockHeight for Amount {
    fn block_height(&self) -> u64 {
        self.height
    }
}

#[derive(serde::Deserialize)]
struct Reply {
    amount: String,
}

impl ExtractEventData<Amount> for Reply {
    const EVENT_TYPE: &str = samples::DEPOSIT;

    fn extract(event: &RawEvent) -> Result<Amount, DecodeError> {
        let amount = event.json::<Self>()?.amount.parse()?;
        Ok(Amount { height: event.block_height(), index: event.event_index(), amount })
    }
}

/// A hand-written store, which counts the rows that it is given.
#[derive(Clone, Default)]
struct Amounts {
    given: Arc<AtomicU64>,
    /// How many more calls it rejects, whatever their rows.
    calls_to_reject: Arc<AtomicU64>,
}

impl EventStore<Amount> for Amounts {
    const NAME: &str = "amounts";

    fn store(
        &self,
        connection: &mut DbConnection<'_>,
        blocks: RangeInclusive<i64>,
        rows: &[Amount],
    ) -> Result<(), StoreError> {
        self.given.fetch_add(rows.len() as u64, Ordering::Relaxed);
        if self.calls_to_reject.load(Ordering::Relaxed) > 0 {
            self.calls_to_reject.fetch_sub(1, Ordering::Relaxed);
            return Err(StoreError::rejection("whatever the rows"));
        }
        let (first, last) = blocks.into_inner();
        let delete = format!("DELETE FROM amounts WHERE block_height BETWEEN {first} AND {last}");
        with_connection!(connection, |db| diesel::sql_query(delete).execute(db))?;
        for rows in rows.chunks(500) {
            let values = rows.iter().map(|r| format!("({}, {}, {})", r.height, r.index, r.amount));
            let insert = format!("INSERT INTO amounts VALUES {}", Vec::from_iter(values).join(","));
            with_connection!(connection, |db| diesel::sql_query(insert).execute(db))?;
        }
        Ok(())
    }
}

/// Indexes `chain` into a new table `amounts`, which takes no twins and no multiple of `period`.
fn index_by_hand(chain: &Chain, db: &Db, period: u64, store: &Amounts) {
    db.execute(&format!(
        "CREATE TABLE amounts
             (block_height bigint, event_index bigint, amount bigint UNIQUE CHECK (amount % {period} <> 0))"
    ));
    let node = Node::start(chain);
    let config = IndexerConfig::new().rpc_url(node.url()).database_url(&db.url);
    let indexer = Indexer::new(config.tip_lag(std::time::Duration::ZERO).last_block(chain.tip()))
        .shutdown(std::future::pending())
        .register_collector::<Amount, Reply, _>(store.clone());
    tokio::runtime::Runtime::new().unwrap().block_on(indexer.run()).unwrap();
}

/// How many rows a hand-written store is given, of `count` of which it refuses one in `period`.
fn rows_given_to_store(count: u64, height: fn(u64) -> u64, period: u64) -> u64 {
    let (chain, db, store) = (Chain::new(), Db::sqlite(), Amounts::default());
    chain.compute(samples::DEPOSIT, count, height, |n| deposit(n + 1).to_string());
    chain.grow_to(height(count - 1));
    index_by_hand(&chain, &db, period, &store);
    let counts = ["amounts", "ingestion_errors"].map(|table| db.value("count(*)", table));
    assert_eq!(counts, [count - count / period, count / period].map(|rows| rows.to_string()));
    store.given.load(Ordering::Relaxed)
}

#[test]
fn a_hand_written_store_repeats_little_but_the_blocks_at_fault() {
    const ROWS: u64 = 3_989;
    let given = rows_given_to_store(ROWS, |n| 1 + n / 4, 100);
    // The first trial holds all that has been read.
    assert!(given < ROWS * 3, "{given}");
}

#[test]
fn a_hand_written_store_is_not_given_a_large_block_again_for_each_rejected_row() {
    const ROWS: u64 = 3_989;
    let given = rows_given_to_store(ROWS, |_| 1, 10);
    assert!(given < ROWS * 10, "{given}");
}

fn both_kinds_of_store_keep_the_first_of_twins_and_all_that_is_allowed(db: &Db) {
    let chain = Chain::new();
    let node = Node::start(&chain);
    index(&node, db, "--events deposit").succeeded();
    let check = match db.is_postgres() {
        true => "ALTER TABLE deposit ADD CHECK (amount % 7 <> 0)",
        false => {
            "CREATE TABLE allowed (amount CHECK (amount % 7 <> 0));
             CREATE TRIGGER own_check BEFORE INSERT ON deposit
                 BEGIN INSERT INTO allowed VALUES (NEW.amount); END"
        }
    };
    db.execute(&format!("CREATE UNIQUE INDEX own ON deposit (amount); {check}"));

    let mut random = fastrand::Rng::with_seed(1);
    let (mut seen, mut kept, mut rejected) = (BTreeSet::new(), Vec::new(), Vec::new());
    for size in [1, 5, 0, 2, 40, 300, 1, 1, 0, 9, 3] {
        let amounts = Vec::from_iter((0..size).map(|_| random.u64(1..1_500)));
        let events = Vec::from_iter(amounts.iter().map(|n| (samples::DEPOSIT, deposit(*n))));
        let height = chain.push_events(&events);
        for (index, amount) in amounts.into_iter().enumerate() {
            let is_kept = !amount.is_multiple_of(7) && seen.insert(amount);
            if is_kept { &mut kept } else { &mut rejected }.push(format!("{height} {index}"));
        }
    }
    index(&node, db, "--events deposit").succeeded();
    index_by_hand(&chain, db, 7, &Amounts::default());
    for table in ["deposit", "amounts"] {
        assert_eq!(db.rows(table, "block_height, event_index"), kept, "{table}");
        let errors = format!("ingestion_errors WHERE collector = '{table}'");
        let errors = format!("{errors} ORDER BY block_height, event_index");
        assert_eq!(db.try_lines("block_height, event_index", &errors).unwrap(), rejected);
    }
}

#[test]
fn a_store_that_rejects_even_no_rows_is_tried_again_and_loses_none() {
    let (chain, db, store) = (Chain::new(), Db::sqlite(), Amounts::default());
    chain.push_events(&[1, 2].map(|amount| (samples::DEPOSIT, deposit(amount))));
    // Each transaction tries the block, and then no rows.
    store.calls_to_reject.store(4, Ordering::Relaxed);
    index_by_hand(&chain, &db, 7, &store);
    assert_eq!(db.rows("amounts", "amount"), ["1", "2"]);
    assert_eq!(db.value("count(*)", "ingestion_errors"), "0");
}
