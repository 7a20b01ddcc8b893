//! A Supra chain that is reset, and keeps its id.

use std::thread;
use std::time::Duration;

use supra_indexer_testkit::supra::{Chain, Fault, Node, Request, samples};

use crate::api::serve;
use crate::support::{Db, Swaps, for_each_at_once, index, indexer, wait_until};

on_both_databases!(another_chain_is_refused_at_the_start_and_nothing_changes);

const REFUSAL: [&str; 2] =
    ["has another chain than the database", "start again with an empty database"];
const BEHIND: &str = "it is behind, or its chain has been reset";

/// The chain that follows a reset of `old`, with other swaps in all of its blocks.
fn after_reset(old: &Chain, tip: u64) -> Chain {
    let chain = old.after_reset();
    chain.compute(samples::SWAP, 1_000, |n| n, |n| samples::swap(5_000 + n));
    chain.grow_to(tip);
    chain
}

/// Indexes 200 blocks.
fn indexed(db: &Db) -> (Swaps, Node) {
    let swaps = Swaps::to_come(1_000, |n| n);
    swaps.chain.grow_to(200);
    let node = Node::start(&swaps.chain);
    index(&node, db, "--events swap").succeeded();
    (swaps, node)
}

fn another_chain_is_refused_at_the_start_and_nothing_changes(db: &Db) {
    let (swaps, node) = indexed(db);
    let checkpoints =
        || db.sorted("name, block_height, landmark, problem, holder", "block_heights");
    let before = checkpoints();
    node.replace_chain(&after_reset(&swaps.chain, 250));
    for flags in ["--events swap", "--events deposit", "refetch swap"] {
        indexer(&node.url(), db, flags).finish().exited(1, &REFUSAL);
    }
    assert_eq!(checkpoints(), before);
    swaps.check(db);
}

#[test]
fn a_node_below_the_checkpoint_is_named_and_checked_once_it_has_the_block() {
    for_each_at_once([true, false], |is_reset| {
        let db = Db::sqlite();
        let (swaps, node) = indexed(&db);
        let new = after_reset(&swaps.chain, 10);
        match is_reset {
            true => node.replace_chain(&new),
            false => node.set(|node| node.stuck_at = Some(10)),
        }
        let (indexer, api) = serve("", &node, &db, "--events swap");
        indexer.wait_for_line(BEHIND);
        api.wait_for("/ready", BEHIND);
        wait_until("`status` names it", || db.status_of("swap")["state"] == "blocked");

        if is_reset {
            new.grow_to(250);
            indexer.finish().exited(1, &REFUSAL);
        } else {
            swaps.chain.grow_to(250);
            node.set(|node| node.stuck_at = None);
            db.wait_for("swap", 250);
        }
        swaps.check(&db);
    });
}

#[test]
fn a_new_table_gets_no_checkpoint_from_a_node_that_is_behind() {
    let db = Db::sqlite();
    let (swaps, node) = indexed(&db);
    let new = after_reset(&swaps.chain, 10);
    node.replace_chain(&new);
    let (indexer, api) = serve("", &node, &db, "--events swap,deposit --first-block latest");
    indexer.wait_for_line(BEHIND);
    api.wait_for("/ready", BEHIND);
    new.grow_to(250);
    indexer.finish().exited(1, &REFUSAL);
    assert_eq!(db.checkpoint("deposit"), None);
}

#[test]
fn a_standby_that_takes_over_after_a_reset_stores_nothing_of_the_new_chain() {
    let (swaps, db) = (Swaps::to_come(1_000, |n| n), Db::postgres());
    let node = Node::start(&swaps.chain);
    let replicas = [(); 2].map(|()| indexer(&node.url(), &db, "--events swap --first-block 1"));
    replicas.iter().for_each(|replica| replica.wait_for_line("indexing chain"));
    swaps.chain.grow_to(200);
    db.wait_for("swap", 200);
    wait_until("it has a hash", || db.value("count(landmark)", "block_heights") == "1");
    let before = db.rows("swap", r#""timestamp""#);

    let new = after_reset(&swaps.chain, 0);
    node.replace_chain(&new);
    wait_until("one is behind", || replicas.iter().any(|own| own.output().contains(BEHIND)));
    new.grow_to(250);
    for replica in replicas {
        replica.finish().exited(1, &REFUSAL);
    }
    assert!(db.rows("swap", r#""timestamp""#) == before);
}

#[test]
fn an_sqlite_standby_checks_the_hash_that_was_stored_while_it_waited() {
    let db = Db::sqlite();
    let (swaps, node) = indexed(&db);
    // The first has a node of its own, which is not reset, and no new block to write.
    let sound = Node::start(&swaps.chain);
    let first = indexer(&sound.url(), &db, "--events swap");
    first.wait_for_line("indexing chain");
    let landmark = db.value("landmark", "block_heights");
    db.execute("UPDATE block_heights SET landmark = NULL, block_height = 250");
    node.replace_chain(&after_reset(&swaps.chain, 300));
    let standby = indexer(&node.url(), &db, "--events swap");
    standby.wait_for_line("waiting as its standby");
    db.execute(&format!("UPDATE block_heights SET landmark = '{landmark}'"));
    drop(first);
    standby.finish().exited(1, &REFUSAL);
}

#[test]
fn a_reset_under_a_running_indexer_stores_nothing_of_the_new_chain() {
    for_each_at_once(["--no-streaming", ""], |route| {
        let (swaps, db) = (Swaps::to_come(1_000, |n| n), Db::sqlite());
        swaps.chain.grow_to(200);
        let node = Node::start(&swaps.chain);
        let indexer = indexer(&node.url(), &db, &format!("--events swap {route}"));
        db.wait_for("swap", 200);
        wait_until("it has a hash", || db.value("count(landmark)", "block_heights") == "1");

        let new = after_reset(&swaps.chain, 10);
        node.replace_chain(&new);
        indexer.wait_for_line(BEHIND);
        new.grow_to(250);
        indexer.finish().exited(1, &REFUSAL);
        swaps.check(&db);
        assert_eq!(db.status_of("swap")["state"], "stopped");
    });
}

#[test]
fn a_node_that_was_reset_does_not_give_what_another_has_pruned() {
    let db = Db::sqlite();
    let (swaps, pruning) = indexed(&db);
    pruning.set(|node| node.oldest_block = 150);
    let new = after_reset(&swaps.chain, 10);
    let reset = Node::start(&new);
    let urls = format!("{},{}", reset.url(), pruning.url());
    let indexer = indexer(&urls, &db, "--events swap,deposit --first-block 0");
    wait_until("it is named", || {
        new.grow_to(199.min(new.tip() + 1));
        thread::sleep(Duration::from_millis(200));
        indexer.output().contains(BEHIND)
    });
    assert_eq!(db.checkpoint("deposit"), Some(-1));
}

#[test]
fn tables_that_were_emptied_forget_their_chain() {
    let db = Db::sqlite();
    let (swaps, node) = indexed(&db);
    // As the migration of `--reindex` does.
    db.execute("DELETE FROM swap; UPDATE block_heights SET block_height = first_block - 1");
    node.replace_chain(&after_reset(&swaps.chain, 10));
    for _ in 0..2 {
        index(&node, &db, "--events swap").succeeded();
    }
    assert_eq!(db.rows("swap", r#""timestamp""#)[10], "5010");
}

#[test]
fn one_wrong_hash_is_not_stored() {
    let (swaps, db) = (Swaps::new(100, |n| n), Db::sqlite());
    let node = Node::start(&swaps.chain);
    let mut once = Some(Fault::WrongHash);
    let is_for_hash = |request: &Request| request.path.ends_with("/block/height/99");
    node.set(|node| node.fail_requests(move |request| once.take_if(|_| is_for_hash(request))));
    for _ in 0..3 {
        index(&node, &db, "--events swap").succeeded();
    }
    assert_eq!(db.value("count(landmark)", "block_heights"), "1");
}

#[test]
fn a_node_that_was_reset_is_left_out_while_another_has_the_chain() {
    let db = Db::sqlite();
    let (swaps, sound) = indexed(&db);
    let new = after_reset(&swaps.chain, 10);
    let reset = Node::start(&new);
    let indexer = indexer(&format!("{},{}", reset.url(), sound.url()), &db, "--events swap");
    indexer.wait_for_line(BEHIND);
    new.grow_to(900);
    indexer.wait_for_line("that node is not used");
    swaps.chain.grow_to(300);
    db.wait_for("swap", 300);
    swaps.check(&db);
}

#[test]
fn a_pruned_block_is_only_a_warning() {
    let db = Db::sqlite();
    let (swaps, node) = indexed(&db);
    swaps.chain.grow_to(250);
    node.set(|node| node.oldest_block = 201);
    index(&node, &db, "--events swap").exited(0, &["WARN", "no longer keeps block 200"]);
    swaps.check(&db);
}

#[test]
fn a_database_without_a_hash_gains_one_with_no_new_block() {
    let db = Db::sqlite();
    let (swaps, node) = indexed(&db);
    db.execute("UPDATE block_heights SET landmark = NULL");
    index(&node, &db, "--events swap").succeeded();
    node.replace_chain(&after_reset(&swaps.chain, 250));
    index(&node, &db, "--events swap").exited(1, &REFUSAL);
}
