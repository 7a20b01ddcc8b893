//! Server-sent events.

use supra_indexer_testkit::supra::{Chain, Node, samples};

use super::{deposits, serve};
use crate::support::{Db, wait_until};

on_both_databases!(
    a_stream_resumes_with_no_gap_and_no_repeat,
    a_client_that_does_not_read_slows_nobody
);

fn a_stream_resumes_with_no_gap_and_no_repeat(db: &Db) {
    const PATH: &str = "/events/deposit/stream?amount.gte=100";
    let chain = Chain::new();
    deposits(&chain, [900]);
    let node = Node::start(&chain);
    let (_indexer, beside) = serve("", &node, db, "");
    db.wait_for("deposit", 1);
    let (_server, apart) = serve("", &node, db, "serve");

    // It starts at the present, and says where that is.
    let (mut cursor, nothing) = beside.open(PATH).event();
    assert!(nothing.is_null());
    let mut next = 100;
    for (round, api) in (0..6).zip([&beside, &apart].into_iter().cycle()) {
        let mut stream = api.with(&format!("Last-Event-ID: {cursor}")).open(PATH);
        deposits(&chain, (0..5).flat_map(|n| [100 + round * 5 + n, n]));
        // It leaves in the middle of a block, with rows unread.
        for _ in 0..4 {
            let (id, row) = stream.event();
            assert_eq!(row["amount"], next.to_string());
            (cursor, next) = (id, next + 1);
        }
    }
    assert_eq!(apart.open(&format!("{PATH}&after=start")).event().1["amount"], "900");
    beside.with("Last-Event-ID: soon").refuses(400, PATH, "`Last-Event-ID` cannot be `soon`");

    let mut open = Vec::new();
    wait_until("the limit is reached", || {
        open.push(apart.open(PATH));
        open.last().unwrap().status == 429
    });
    assert!((250..=257).contains(&open.len()), "{}", open.len());
    open.pop().unwrap().check_overload(429);
    drop(open);
    wait_until("their places are free", || apart.open(PATH).status == 200);
}

fn a_client_that_does_not_read_slows_nobody(db: &Db) {
    // Far more than the sockets' buffers hold.
    const EVENTS: u64 = 3_000;
    let chain = Chain::new();
    let node = Node::start(&chain);
    let (_indexer, api) = serve("", &node, db, "--events everything,deposit");
    db.wait_for("deposit", 0);
    let mut streams: Vec<_> =
        (0..6).map(|_| api.open("/events/deposit/stream?after=start")).collect();
    let wide = "x".repeat(1_900);
    chain.compute(
        samples::DEPOSIT,
        EVENTS,
        |n| 1 + n / 50,
        move |n| format!(r#"{{"account":"0x1","amount":"{n}","coin_type":"{wide}"}}"#),
    );
    chain.grow_to(EVENTS / 50);
    db.wait_for("deposit", chain.tip());
    assert_eq!(api.get("/events/deposit?order=desc&limit=1")["data"][0]["amount"], "2999");
    (0..EVENTS).for_each(|n| assert_eq!(streams[0].event().1["amount"], n.to_string()));
}
