//! Streams of an entity's changes.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};
use supra_indexer_testkit::supra::{Chain, Node};
use supra_indexer_tests::queries::{COUNT_BY_SQL, DELETE_ALL_BY_SQL, REMOVE};

use super::tables::holdings;
use super::{Served, serve, table_counter};
use crate::state::{address, step};
use crate::support::{Api, Db, Frame, Response, program};

on_both_databases!(
    a_client_that_comes_and_goes_ends_with_the_rows_of_its_filter,
    a_block_larger_than_a_read_is_resumed_in_its_middle,
    a_client_is_told_to_load_again_whenever_it_may_have_missed_a_change,
    a_cursor_from_before_the_first_block_misses_no_removal,
);

const STREAM: &str = "/tables/holding/stream";

/// The rows that a client has, by their keys.
#[derive(Debug, Default, PartialEq)]
struct Rows(BTreeMap<String, Value>);

impl Rows {
    fn load(api: &Api, filters: &str) -> Self {
        let page = api.get(&format!("/tables/holding?limit=1000&{filters}"));
        Self(
            page["data"].as_array().unwrap().iter().map(|row| (key_of(row), row.clone())).collect(),
        )
    }

    fn apply(&mut self, Frame { name, data, .. }: &Frame) {
        match &**name {
            "" => self.0.insert(key_of(data), data.clone()),
            "removed" => self.0.remove(&key_of(data)),
            other => panic!("the stream said `{other}`"),
        };
    }
}

fn key_of(row: &Value) -> String {
    format!("{} {}", row["owner"], row["label"])
}

fn resume(api: &Api, cursor: &str, filters: &str) -> Response {
    api.with(&format!("Last-Event-ID: {cursor}")).open(&format!("{STREAM}?{filters}"))
}

/// Returns the cursor that comes with it.
#[track_caller]
fn expect_reload(stream: &mut Response, reason: &str) -> String {
    let Frame { id, name, data } = stream.frame();
    assert_eq!((&*name, data), ("reload", json!({ "reason": reason })));
    id
}

fn a_client_that_comes_and_goes_ends_with_the_rows_of_its_filter(db: &Db) {
    const FILTERS: [&str; 3] = ["", "owner=0x1", "amount.gte=0&ratio.null=false&label.in=a,b,end"];
    let random = &mut Rng::with_seed(6);
    let served = Served::start(&holdings([1, -2]), db, "--cache-mib 0");
    let (_server, apart) = serve("queries", &served.node, db, "serve");
    let mut clients = FILTERS.map(|filters| {
        let mut stream = served.api.open(&format!("{STREAM}?{filters}"));
        (filters, stream.frame().id, Rows::load(&served.api, filters), stream)
    });

    for round in 0..12 {
        for _ in 0..3 {
            let steps = (0..random.usize(..8)).map(|_| {
                let (name, fee) =
                    (random.choice(["a", "b", "c"]).unwrap(), random.bool().then_some(1));
                step(random.u8(..3), random.u32(1..4), name, random.i128(-2..4), fee)
            });
            served.chain.push_events(&Vec::from_iter(steps));
        }
        // Every filter lets this row through, and it is the last.
        served.chain.push_events(&[step(1, 1, "end", round, Some(1))]);
        for (filters, cursor, copy, stream) in &mut clients {
            loop {
                if random.u8(..4) == 0 {
                    *stream =
                        resume(random.choice([&served.api, &apart]).unwrap(), cursor, filters);
                }
                let frame = stream.frame();
                copy.apply(&frame);
                *cursor = frame.id;
                if frame.data["label"] == "end" {
                    break;
                }
            }
            assert_eq!(*copy, Rows::load(&served.api, filters), "`{filters}` in round {round}");
        }
    }
}

fn a_block_larger_than_a_read_is_resumed_in_its_middle(db: &Db) {
    const ROWS: u32 = 2_500;
    let served = Served::start(&Chain::new(), db, "");
    let (api, select) = (&served.api, "select=amount");
    let mut live = api.open(&format!("{STREAM}?{select}"));
    let before = live.frame().id;
    let all = |action| Vec::from_iter((0..ROWS).map(|n| step(action, n, "", n.into(), None)));

    served.chain.push_events(&all(1));
    let mut resumed = resume(api, &before, select);
    for n in 0..ROWS {
        let frames = [live.frame(), resumed.frame()];
        assert_eq!(
            frames.each_ref().map(|frame| &frame.data),
            [&json!({ "amount": n.to_string() }); 2]
        );
        if n % 700 == 0 {
            resumed = resume(api, &frames[1].id, select);
        }
    }
    assert_eq!(
        api.open(&format!("{STREAM}?after=start&amount.gte=2499")).event().1["amount"],
        "2499"
    );

    served.chain.push_events(&all(REMOVE));
    for n in 0..ROWS {
        let frames = [live.frame(), resumed.frame()];
        let removal = ("removed", &json!({ "owner": address(n), "label": "" }));
        assert_eq!(frames.each_ref().map(|frame| (&*frame.name, &frame.data)), [removal; 2]);
        if n % 700 == 0 {
            resumed = resume(api, &frames[1].id, select);
        }
    }
}

fn a_client_is_told_to_load_again_whenever_it_may_have_missed_a_change(db: &Db) {
    let chain = holdings([1, 2, 3]);
    let served = Served::start(&chain, db, "");
    let api = &served.api;
    let mut live = api.open(STREAM);
    let oldest = live.frame().id;

    // A handler's own query changes nothing, and the next start forgets a removal of two days ago.
    chain.push_events(&[step(COUNT_BY_SQL, 1, "", 0, None), step(REMOVE, 1, "1", 0, None)]);
    let removal = live.frame();
    assert_eq!(
        (&*removal.name, resume(api, &oldest, "").frame().id),
        ("removed", removal.id.clone())
    );
    drop((live, served));
    db.execute("UPDATE __supra_indexer_removals SET unix_micros = unix_micros - 172800000000");
    let served = Served::start(&chain, db, "");
    let api = &served.api;
    chain.push_events(&[step(REMOVE, 2, "2", 0, None)]);
    served.catch_up(db);
    expect_reload(&mut resume(api, &oldest, ""), "cursor_too_old");
    let mut live = resume(api, &removal.id, "");
    assert_eq!(live.frame().data["label"], "2");
    assert_eq!(api.open(&format!("{STREAM}?after=start")).frame().data["label"], "3");

    chain.push_events(&[step(DELETE_ALL_BY_SQL, 1, "", 0, None)]);
    let before_swap = expect_reload(&mut live, "cursor_too_old");

    program("queries", &served.node.url(), db, "rebuild holdings").finish().succeeded();
    let after_swap = expect_reload(&mut live, "rebuilt");
    expect_reload(&mut resume(api, &before_swap, ""), "rebuilt");
    chain.push_events(&[step(1, 4, "new", 4, None)]);
    for mut stream in [live, resume(api, &after_swap, "")] {
        assert_eq!(stream.frame().data["label"], "new");
    }
}

fn a_cursor_from_before_the_first_block_misses_no_removal(db: &Db) {
    program("queries", "", db, "migrate").finish().succeeded();
    let chain = holdings([1]);
    let (_server, api) = serve("queries", &Node::start(&chain), db, "serve");
    let cursor = api.open(STREAM).frame().id;

    let served = Served::start(&chain, db, "");
    chain.push_events(&[step(REMOVE, 1, "1", 0, None)]);
    served.catch_up(db);
    assert_eq!(resume(&api, &cursor, "").frame().name, "removed");
}

#[test]
fn many_clients_share_one_read() {
    const CLIENTS: u64 = 50;
    const BLOCKS: u64 = 20;
    let db = Db::postgres();
    let served = Served::start(&holdings([0]), &db, "");
    let mut streams = Vec::from_iter((0..CLIENTS).map(|_| served.api.open(STREAM)));
    streams.iter_mut().for_each(|stream| drop(stream.frame()));
    for amount in 1..=BLOCKS {
        // One block has more than a client is sent at once.
        let owners = if amount == BLOCKS { 1_500 } else { 1 };
        let steps = (1..=owners).map(|owner| step(1, owner, "1", amount.into(), None));
        served.chain.push_events(&Vec::from_iter(steps));
        for stream in &mut streams {
            (0..owners).for_each(|_| assert_eq!(stream.frame().data["amount"], amount.to_string()));
        }
    }
    drop(served);
    // Each read that finds a change looks at the removals twice.
    let scans = table_counter(&db, "__supra_indexer_removals", "seq_scan + idx_scan");
    assert!((2 * BLOCKS..=2 * BLOCKS + CLIENTS).contains(&scans), "{scans} scans");
}
