//! `/activity`: one feed across tables.

use serde_json::{Value, json};
use supra_indexer_testkit::supra::{Chain, Node, samples};

use super::{Served, serve};
use crate::support::Db;
use crate::values::deposit;

on_both_databases!(one_cursor_pages_through_all_tables_and_hands_over_to_the_stream);

const WALLET: &str = "0xb0b";

/// Two deposits and two orders of the wallet, numbered from `first`, among those of another.
fn push_block(chain: &Chain, first: u64) {
    let mut events = Vec::new();
    for (number, owner) in [(first, WALLET), (first + 2, WALLET), (0, "0x2")] {
        let mut deposit = deposit(number);
        deposit["account"] = owner.into();
        let order = json!({
            "from": owner, "order": (number + 1).to_string(), "type": "", "user": true, "table": 0, "block_height": "0",
        });
        events.extend([(samples::DEPOSIT, deposit), ("0xa::types::Order", order)]);
    }
    chain.push_events(&events);
}

fn number_of(row: &Value) -> u64 {
    row["amount"].as_str().or(row["order"].as_str()).unwrap().parse().unwrap()
}

fn one_cursor_pages_through_all_tables_and_hands_over_to_the_stream(db: &Db) {
    let chain = Chain::new();
    (0..3).for_each(|block| push_block(&chain, 4 * block));
    let Served { api, process, node, .. } = Served::start(&chain, db, "");
    let numbers = |query: &str| {
        let rows = api.all(&format!("/activity?{query}"), "row");
        Vec::from_iter(rows.iter().map(|row| number_of(&serde_json::from_str(row).unwrap())))
    };
    for limit in [1, 3, 5, 100] {
        assert_eq!(numbers(&format!("address=B0B&limit={limit}")), Vec::from_iter((0..12).rev()));
        assert_eq!(
            numbers(&format!("address={WALLET}&limit={limit}&order=asc")),
            Vec::from_iter(0..12)
        );
    }
    assert_eq!(numbers(&format!("address={WALLET}&table=order")), [11, 9, 7, 5, 3, 1]);
    assert_eq!(api.get("/activity/?address=0x3"), json!({ "data": [], "next": null }));

    let path = format!("/activity/stream?address={WALLET}");
    let mut live = api.open(&path);
    live.frame();
    let first_page = api.get(&format!("/activity?address={WALLET}&order=asc&limit=5"));
    let mut cursor = first_page["next"].as_str().unwrap().to_owned();
    push_block(&chain, 12);
    for number in 5..16 {
        let (id, entry) = api.open(&format!("{path}&after={cursor}")).event();
        assert_eq!(number_of(&entry["row"]), number);
        cursor = id;
    }
    assert_eq!([(); 4].map(|()| number_of(&live.event().1["row"])), [12, 13, 14, 15]);

    // Oldest first, no cursor passes the blocks that a table has yet to store.
    drop((live, process));
    db.execute("UPDATE block_heights SET block_height = 1 WHERE name = 'order'");
    let (_server, api) = serve("queries", &node, db, "serve");
    assert_eq!(api.all(&format!("/activity?address={WALLET}&order=asc"), "table").len(), 4);

    for (query, cause) in [
        ("", "give one address"),
        ("address=0x1&address=0x2", "give one address"),
        ("address=wallet", "`address` cannot be `wallet`"),
        ("address=0x1&table=step", "no table with activity"),
        ("address=0x1&after=1-0", "a cursor"),
        ("address=0x1&amount=1", "no parameter `amount`"),
    ] {
        api.refuses(400, &format!("/activity?{query}"), cause);
        api.refuses(400, &format!("/activity/stream?{query}"), cause);
    }
}

#[test]
fn a_program_without_an_indexed_address_is_told_so() {
    let db = Db::sqlite();
    let (_indexer, api) = serve("bars", &Node::start(&Chain::new()), &db, "");
    api.refuses(404, "/activity?address=0x1", "the option `index`");
}
