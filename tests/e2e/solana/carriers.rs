//! One event type that comes by several carriers, and `Program data:` lines of any form.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use supra_indexer_testkit::solana::samples::{self, PROGRAM};
use supra_indexer_testkit::solana::{Carrier, Chain, Invocation, Node, Transaction};

use super::RANGE;
use crate::support::{Db, Package, chain_data, program};

on_both_databases!(every_carrier_fills_one_table_and_refetch_adds_what_was_missed);

fn every_carrier_fills_one_table_and_refetch_adds_what_was_missed(db: &Db) {
    let emit = |carrier, n| move |own: Invocation| own.emit(carrier, samples::trade(n));
    let steps = [
        emit(Carrier::LegacyLog, 0),
        emit(Carrier::Log, 1),
        emit(Carrier::LegacyLog, 2),
        emit(Carrier::LegacyLog, 2),
        // These two are one event, under the key that the second has always had.
        emit(Carrier::LegacyLog, 3),
        emit(Carrier::Log, 3),
        emit(Carrier::Cpi, 4),
    ];
    let in_prose =
        format!("Program log: trade {}", BASE64_STANDARD.encode(samples::trade(90).bytes()));
    let ours = steps.into_iter().fold(Invocation::of(PROGRAM), |own, step| step(own)).log(in_prose);
    let other = Invocation::of(&samples::address(1)).emit(Carrier::LegacyLog, samples::trade(91));
    let chain = Chain::new();
    chain.push_slot([Transaction::new().invoke(ours).invoke(other)]);
    let node = Node::start(&chain);
    let run = |flags: &str| program("solana", &node.url(), db, flags).finish();

    run(RANGE).succeeded();
    let all = ["1 0", "2 1", "3 2", "4 2", "6 3", "100000 4"];
    assert_eq!(db.rows("trade", "event_index, sequence"), all);
    assert_eq!(db.value("count(*)", "ingestion_errors"), "0");

    // What is left is what the first release stored.
    db.execute("DELETE FROM trade WHERE event_index IN (1, 3, 4)");
    run("refetch trade").exited(0, &["replaced 1 of"]);
    assert_eq!(db.rows("trade", "event_index, sequence"), all);
}

#[test]
fn a_data_line_that_begins_with_the_discriminator_is_a_row_or_an_error() {
    let words = |n: u64, cuts: &[usize]| {
        let event = samples::trade(n);
        let starts = [0].iter().chain(cuts);
        let ends = cuts.iter().copied().chain([event.bytes().len()]);
        let word =
            |(start, end): (&usize, usize)| BASE64_STANDARD.encode(&event.bytes()[*start..end]);
        Vec::from_iter(starts.zip(ends).map(word)).join(" ")
    };
    let lines = [
        words(0, &[8]),
        words(1, &[3, 40, 72]),
        words(2, &[]).trim_end_matches('=').to_owned() + " ",
        words(3, &[]) + " and more!",
        words(4, &[])[..30].to_owned() + "…",
        words(5, &[]) + " " + &words(6, &[]),
        words(7, &[])[..12].to_owned(),
        "not ours".to_owned(),
    ];
    let log = |own: Invocation, line| own.log(format!("Program data: {line}"));
    let (chain, db) = (Chain::new(), Db::sqlite());
    let node = Node::start(&chain);
    chain.push_slot([Transaction::new().invoke(lines.iter().fold(Invocation::of(PROGRAM), log))]);
    let run = |flags: &str| program("solana", &node.url(), &db, flags).finish();
    let check = || {
        assert_eq!(db.rows("trade", "sequence"), ["0", "1", "2"]);
        assert_eq!(
            db.rows("ingestion_errors", "event_index, reason"),
            [
                "4 its `Program data:` line is not all base64",
                "5 its `Program data:` line is not all base64",
                "6 its `Program data:` line holds several events",
                "7 field `mint`: it needs 32 bytes, but the event has only 1 left",
            ]
        );
    };
    run(RANGE).succeeded();
    check();
    run("replay").exited(1, &["0 of 4"]);
    check();

    // The first release kept no trace of these lines, which must not stop a repair.
    db.execute("DELETE FROM trade; DELETE FROM ingestion_errors");
    run("refetch trade").exited(1, &["4 more events of `trade`"]);
    check();
}

#[test]
#[ignore = "needs recorded chain data in $CHAIN_DATA"]
fn a_scaffolded_project_stores_an_event_that_comes_by_two_kinds_of_line() {
    let input = chain_data("../findings/inputs/solana-event-in-program-log");
    let (project, chain, db) = (Package::planned("ticks"), Chain::new(), Db::sqlite());
    let transactions = fs::read_to_string(input.join("transactions.json")).unwrap();
    for transaction in serde_json::from_str::<Vec<Value>>(&transactions).unwrap() {
        chain.insert_recorded(&transaction.to_string());
    }
    let (address, idl) = ("AF2Cfm24Ra6N7MzKhfsf2JBgb7cKhfoeGgqBMPN86jrs", input.join("idl.json"));
    project
        .scaffold(&format!("--chain solana --event {address} --abi {}", idl.display()))
        .succeeded();
    project.build().succeeded();
    let node = Node::start(&chain);
    project.run(&format!("--rpc-url {} --database-url {} {RANGE}", node.url(), db.url)).succeeded();
    assert_eq!(db.rows("tick", "n"), ["1", "2"]);
    assert_eq!(db.value("count(*)", "ingestion_errors"), "0");
}
