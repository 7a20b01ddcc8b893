//! `--first-block` and `--last-block` with a time.

use supra_indexer::Timestamp;
use supra_indexer_testkit::{solana, sui, supra};

use crate::support::{Db, indexer, program};

fn between(first: Timestamp, last: Timestamp) -> String {
    format!("--first-block {first} --last-block {last}")
}

fn range_of(db: &Db, table: &str) -> String {
    db.value("first_block, block_height", &format!("block_heights WHERE name = '{table}'"))
}

#[test]
fn on_supra_a_time_is_found_among_millions_of_blocks_in_a_few_dozen_requests() {
    let (chain, db) = (supra::Chain::new(), Db::sqlite());
    chain.grow_to(30_000_000);
    let node = supra::Node::start(&chain);
    let flags = between(chain.time_of(1_234_567), chain.time_of(1_234_570));
    indexer(&node.url(), &db, &format!("--events swap {flags}")).finish().succeeded();
    assert_eq!(range_of(&db, "swap"), "1234567 1234570");
    assert!(node.request_count() < 72, "{} requests", node.request_count());

    // Blocks are 220 ms apart, and block 0 is of 14:00 on the day before.
    let db = Db::sqlite();
    indexer(&node.url(), &db, "--events swap --first-block 2026-09-22 --last-block 2026-09-22")
        .finish()
        .succeeded();
    assert_eq!(range_of(&db, "swap"), "163637 556363");

    let refused = |flags: &str, code, cause| {
        indexer(&node.url(), &Db::sqlite(), flags).finish().exited(code, &[cause])
    };
    refused("--first-block 2099-01-01", 2, "the chain's newest block is of");
    refused("--first-block 2026-09-25 --last-block 2026-09-23", 2, "`--last-block` is before");
    refused("--first-block 9000000 --last-block 2026-09-23", 2, "before the first block");
    node.set(|node| node.oldest_block = 20_000_000);
    refused("--first-block 2026-09-22", 1, "the oldest block that the node has is of");
}

#[test]
fn on_sui_a_node_and_a_store_give_the_same_checkpoints() {
    let chain = crate::sui::chain_of(0, 400);
    let (node, store) = (sui::Node::start(&chain), sui::Store::start(&chain));
    for source in
        [format!("--rpc-url {}", node.url()), format!("--remote-store-url {}", store.url())]
    {
        let (db, flags) = (Db::sqlite(), between(chain.time_of(123), chain.time_of(130)));
        program("sui", "", &db, &format!("{source} {flags}")).finish().succeeded();
        assert_eq!(range_of(&db, "fill"), "123 130");
    }
}

#[test]
fn on_solana_skipped_slots_do_not_mislead_the_search() {
    let (chain, db) = (crate::solana::trades(5_000, 1), Db::sqlite());
    chain.grow_to(9_000_000);
    let node = solana::Node::start(&chain);
    let (first, last) = (chain.time_of(1_000), chain.time_of(1_020));
    program("solana", &node.url(), &db, &between(first, last)).finish().succeeded();
    let within = (1..5_000).filter(|slot| (first..=last).contains(&chain.time_of(*slot)));
    assert_eq!(
        db.rows("trade", "block_height"),
        Vec::from_iter(within.map(|slot| slot.to_string()))
    );
    assert!(node.count_of("getBlock") < 96, "{} requests", node.count_of("getBlock"));
}
