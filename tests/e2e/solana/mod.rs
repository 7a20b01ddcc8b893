//! Solana: program activity and Anchor events.

mod busy;
mod carriers;
mod events;
mod instructions;
mod limits;
mod listing;
mod outages;
mod possible_losses;
mod recorded;
mod waking;

use std::time::Duration;

use supra_indexer_testkit::solana::samples::{self, PROGRAM};
use supra_indexer_testkit::solana::{Carrier, Chain, Fault, Invocation, Node, Transaction};

use crate::support::{Db, Process, program, wait_until};

on_both_databases!(
    a_transaction_of_two_programs_is_fetched_and_stored_once,
    a_transaction_that_cannot_be_had_is_recorded_and_replayed,
    a_lesser_copy_replaces_no_stored_transaction,
);

const RANGE: &str = "--first-block 0 --last-block latest";

pub fn trade(n: u64) -> Transaction {
    Transaction::emitting(PROGRAM, Carrier::Log, samples::trade(n))
}

/// `count` trades, `per_slot` in each slot from 1 on.
pub fn trades(count: u64, per_slot: u64) -> Chain {
    let chain = Chain::new();
    chain.compute(PROGRAM, count, move |n| 1 + n / per_slot, trade);
    chain.grow_to(count / per_slot + 2);
    chain
}

fn track(node: &Node, db: &Db, flags: &str) -> Process {
    program("activity", &node.url(), db, &format!("--program {PROGRAM} {flags}"))
}

/// Checks that all the program's transactions are stored, each once and in order.
#[track_caller]
fn check(db: &Db, chain: &Chain) {
    db.wait_for(&format!("program:{PROGRAM}"), chain.tip());
    let rest = format!(
        "program_transactions p JOIN transactions USING (signature) WHERE program_id = '{PROGRAM}' ORDER BY p.slot, position"
    );
    let (stored, expected) = (db.try_lines("signature", &rest).unwrap(), chain.signatures(PROGRAM));
    assert!(stored == expected, "{} of {}", stored.len(), expected.len());
    let newest = db
        .sorted("last_seen_signature", &format!("tracked_programs WHERE program_id = '{PROGRAM}'"));
    assert_eq!(newest.last(), expected.last());
}

fn a_transaction_of_two_programs_is_fetched_and_stored_once(db: &Db) {
    let (chain, other) = (Chain::new(), samples::address(1));
    for n in 0..40 {
        let with_nul = Transaction::new().invoke(Invocation::of(&other).log("Program log: \0"));
        chain.push_slot(
            [trade(n).mention(&other), trade(n).failed()]
                .into_iter()
                .chain((n == 0).then_some(with_nul)),
        );
    }
    let node = Node::start(&chain);
    node.set(|node| node.latency = Duration::from_millis(5));
    let flags = format!("--program {other} --last-block latest");
    track(&node, db, &flags).finish().exited(2, &["pass `--first-block`"]);
    track(&node, db, &format!("{flags} --first-block 0")).finish().succeeded();
    check(db, &chain);
    assert_eq!((node.count_of("getTransaction"), node.most_in_flight() > 3), (81, true));
    assert_eq!(db.sorted("count(*)", "program_transactions GROUP BY program_id"), ["41", "80"]);
    assert_eq!(
        db.sorted("count(*), max(fee), count(block_time)", "transactions GROUP BY success"),
        ["40 5000 40", "41 5000 41"]
    );
    assert_eq!(
        db.sorted("count(*)", "transactions WHERE CAST(raw ->> 'slot' AS bigint) = slot"),
        ["81"]
    );
    assert_eq!(
        db.sorted("reason", "ingestion_errors WHERE resolved"),
        ["NUL in a string is stored as U+FFFD"]
    );

    // Slots without a transaction move the checkpoint, and leave the last one seen.
    chain.grow_to(90);
    track(&node, db, &flags).finish().succeeded();
    assert_eq!(db.sorted("last_seen_slot, indexed_slot", "tracked_programs"), ["40 90", "40 90"]);
    track(&node, db, "--program 0x1").finish().exited(2, &["bad `--program`"]);
}

fn a_transaction_that_cannot_be_had_is_recorded_and_replayed(db: &Db) {
    let chain = trades(30, 3);
    let (node, signatures) = (Node::start(&chain), chain.signatures(PROGRAM));
    let faults = [
        Fault::NullResult,
        Fault::NullMeta,
        Fault::MalformedTransaction,
        Fault::OtherTransaction,
        Fault::Error(-32_015),
        Fault::Status(500),
    ];
    node.set(|node| {
        node.fail_requests(move |request| {
            let position = signatures.iter().position(|own| request.params[0] == **own)?;
            faults.get(position.checked_sub(4)?).copied()
        })
    });
    let run = |flags: &str| program("solana", &node.url(), db, flags).finish();
    run(&format!(
        "--program {PROGRAM} --events trade,{PROGRAM} --first-block 0 --last-block latest"
    ))
    .succeeded();
    assert_eq!(
        [db.rows("trade", "sequence").len(), db.sorted("slot", "transactions").len()],
        [24, 24]
    );
    assert_eq!(db.sorted("count(*)", "ingestion_errors GROUP BY collector"), ["6", "6"]);
    assert_eq!(
        db.sorted("count(*)", "ingestion_errors WHERE reason LIKE '%--max-transaction-version%'"),
        ["2"]
    );

    node.set(|node| node.fail_requests(|_| None));
    run("replay").exited(0, &["trade: 6 of 6"]);
    check(db, &chain);
    assert_eq!(db.rows("trade", "sequence"), Vec::from_iter((0..30).map(|n| n.to_string())));
    assert_eq!(db.sorted("count(*)", "ingestion_errors"), ["0"]);
}

fn a_lesser_copy_replaces_no_stored_transaction(db: &Db) {
    let (chain, emit) =
        (Chain::new(), Invocation::of(PROGRAM).emit(Carrier::Cpi, samples::trade(0)));
    chain.push_slot([emit.clone(), emit.truncate_logs()].map(|own| Transaction::new().invoke(own)));
    let node = Node::start(&chain);
    let (lesser, refetch) = (Some(Fault::NullInnerInstructions), format!("refetch {PROGRAM}"));
    for (fault, command, whole) in [
        (lesser, "--first-block 0 --last-block latest", "0"),
        (None, &refetch, "2"),
        (lesser, &refetch, "2"),
    ] {
        node.set(|node| node.fail_requests(move |_| fault));
        track(&node, db, command).finish().succeeded();
        let rows = "transactions WHERE raw -> 'meta' ->> 'innerInstructions' IS NOT NULL";
        assert_eq!(db.value("count(*)", rows), whole);
    }
}

#[test]
fn an_outage_is_waited_out_and_blamed_on_no_transaction() {
    let (chain, db) = (trades(3, 1), Db::sqlite());
    let node = Node::start(&chain);
    let _indexer = track(&node, &db, "--first-block 0");
    check(&db, &chain);
    // The worst kind: it still lists, and says politely that it has no transaction.
    node.set(|node| {
        node.fail_requests(|request| request.is_for_transaction().then_some(Fault::NullResult))
    });
    let slot = chain.push_slot([trade(3), trade(4)]);
    let signature = chain.signatures_in(slot).remove(0);
    wait_until("it has tried more often than it would for one bad transaction", || {
        node.requests().iter().filter(|request| request.params[0] == *signature).count() > 12
    });
    node.set(|node| node.fail_requests(|_| None));
    check(&db, &chain);
    assert_eq!(db.sorted("count(*)", "ingestion_errors"), ["0"]);
}

#[test]
fn a_node_that_is_down_from_the_start_is_waited_for() {
    let (chain, db) = (trades(1, 1), Db::sqlite());
    let node = Node::start(&chain);
    node.set(|node| {
        node.fail_requests(|request| request.is_for_transaction().then_some(Fault::Error(-32_019)))
    });
    let _indexer = track(&node, &db, "--first-block 0");
    wait_until("it would have given up on one that is null", || {
        node.count_of("getTransaction") > 18
    });
    node.set(|node| node.fail_requests(|_| None));
    check(&db, &chain);
}

#[test]
fn migrate_names_a_missing_or_mistyped_program_and_makes_the_tables_of_a_sound_one() {
    let db = Db::sqlite();
    let migrate = |flags: &str| program("activity", "", &db, &format!("{flags} migrate")).finish();
    migrate("").exited(1, &["nothing to index", "`--program`"]);
    migrate("--program 0x1").exited(2, &["bad `--program`"]);
    migrate(&format!("--program {PROGRAM}")).exited(0, &["is up to date"]);
    assert!(db.tables().contains(&"transactions".to_owned()));
}

#[test]
fn a_check_of_a_long_history_needs_no_right_to_write() {
    let (chain, admin) = (trades(1_200, 5), Db::postgres());
    let node = Node::start(&chain);
    let flags = "--events trade --first-block 0 --last-block latest";
    program("solana", &node.url(), &admin, flags).finish().succeeded();
    admin.execute(
        "DELETE FROM signature_bookmarks; CREATE ROLE only_checks LOGIN;
         GRANT SELECT ON ALL TABLES IN SCHEMA public TO only_checks",
    );
    let reader = Db::at(admin.url.replace("postgres@", "only_checks@"));
    for db in [&admin, &reader] {
        program("solana", &node.url(), db, "refetch trade --check")
            .finish()
            .exited(0, &["are as the node has them"]);
        assert_eq!(admin.value("count(*)", "signature_bookmarks"), "0");
    }
}
