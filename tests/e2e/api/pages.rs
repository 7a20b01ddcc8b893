//! Pages of rows: values, filters, cursors and refusals.

use serde_json::json;
use supra_indexer_testkit::solana;
use supra_indexer_testkit::supra::{Chain, Node, samples};

use super::{deposits, encoded, serve, texts};
use crate::solana::trades;
use crate::support::{Api, Db, index, program};
use crate::values::{SHORT, deposit, everything};

on_both_databases!(
    every_type_is_served_and_can_be_filtered_on,
    pages_follow_each_other_under_any_filter_and_order,
    a_bad_request_is_told_its_cause,
    a_column_that_is_gone_is_an_error_and_not_a_value,
    signed_integers_compare_exactly_at_any_size,
    solana_has_programs_and_transactions,
);

fn every_type_is_served_and_can_be_filtered_on(db: &Db) {
    let chain = Chain::new();
    let order = json!({"from": "0x1", "order": "2", "type": "x'); --", "user": true, "table": 3, "block_height": "4"});
    chain.push_events(&[("0xa::types::Everything", everything()), ("0xa::types::Order", order)]);
    let node = Node::start(&chain);
    index(&node, db, "").succeeded();
    let requests = node.request_count();
    let (_server, api) = serve("", &node, db, "serve");

    let row = api.get("/events/everything")["data"][0].take();
    let expected = json!({
        "block_height": 1, "flag": true, "medium": u32::MAX, "signed": i64::MIN.to_string(), "large": u64::MAX.to_string(),
        "larger": u128::MAX.to_string(), "owner": format!("0x0{}", &SHORT[2..]), "bytes": "0x00ff", "maybe": null,
        "amounts": ["0", u64::MAX.to_string()],
    });
    for (column, value) in expected.as_object().unwrap() {
        assert_eq!(&row[column], value, "{column}");
    }
    let tables = api.get("/events/");
    let table = tables["data"]
        .as_array()
        .unwrap()
        .iter()
        .find(|table| table["name"] == "everything")
        .unwrap();
    assert_eq!(table["columns"].as_array().unwrap().len(), row.as_object().unwrap().len());

    let count = |path: &str| api.get(path)["data"].as_array().unwrap().len();
    for (column, value) in row.as_object().unwrap().iter().filter(|(_, value)| !value.is_null()) {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let text = encoded(&text);
        let found = |operator| count(&format!("/events/everything?{column}{operator}={text}"));
        assert_eq!(found(""), 1, "{column}");
        if !value.is_array() && !value.is_object() {
            assert_eq!([".gt", ".gte", ".lt", ".lte"].map(found), [0, 1, 0, 1], "{column}");
        }
    }
    assert_eq!(count("/events/order?order.eq=2&order=desc&type=x')%3B+--&from=0x1"), 1);
    assert_eq!(count("/events/order?type=x'+OR+'1'='1"), 0);
    assert_eq!(api.all("/errors?resolved=true", "collector"), ["everything"]);
    assert_eq!(node.request_count(), requests, "`serve` indexes nothing");
}

fn pages_follow_each_other_under_any_filter_and_order(db: &Db) {
    let chain = Chain::new();
    let amounts: Vec<_> = (0..20).chain([1 << 63, u64::MAX]).collect();
    deposits(&chain, amounts.clone());
    let mut other = deposit(7);
    (other["account"], other["coin_type"]) = ("0xb".into(), "Zinc".into());
    chain.push_events(&[(samples::DEPOSIT, other)]);
    let node = Node::start(&chain);
    let (timed, api) =
        serve("details", &node, db, "--contract-address vault=0x2 --events timed_deposit");
    db.wait_for("timed_deposit", chain.tip());
    let time = api.get("/events/timed_deposit?amount=18")["data"][0]["block_time"].take();
    let later = api
        .all(&format!("/events/timed_deposit?block_time.gt={}", time.as_str().unwrap()), "amount");
    assert_eq!(later, texts([u64::MAX, 7]));

    drop(timed);
    let (_indexer, api) = serve("", &node, db, "");
    db.wait_for("deposit", chain.tip());
    let all = |query: &str| api.all(&format!("/events/deposit?{query}"), "amount");
    for account in [SHORT.to_owned(), SHORT.to_uppercase(), format!("0x0{}", &SHORT[2..])] {
        assert_eq!(all(&format!("account={account}&limit=11")), texts(amounts.clone()));
    }
    assert_eq!(all("coin_type=coin&order=DESC&limit=4"), texts(amounts.into_iter().rev()));
    assert_eq!(all("amount.gte=7&amount.lt=10&limit=1"), texts([7, 8, 9, 7]));
    assert_eq!(all("amount.gt=9223372036854775807"), texts([1 << 63, u64::MAX]));
    assert_eq!(all("coin_type.lt=a"), ["7"]);
    assert_eq!(api.get("/events/deposit?limit=23")["next"], json!(null));
    assert_eq!(api.get("/events/swap"), json!({"data": [], "next": null}));
}

fn a_bad_request_is_told_its_cause(db: &Db) {
    let (_indexer, api) = serve("", &Node::start(&Chain::new()), db, "");
    for (query, cause) in [
        ("amont=1", "no column `amont`; did you mean `amount`"),
        ("amount.near=1", "`near` is not an operator"),
        ("amount=-1", "`amount` cannot be `-1`"),
        ("account=0xg", "an address"),
        ("coin_type=%00", "without NUL"),
        ("block_height=99999999999999999999", "at most 64 bits"),
        ("limit=1001", "from 1 to 1000"),
        ("limit=0", "from 1 to 1000"),
        ("account=0x1&Account.eq=0x2", "`account` is given twice"),
        ("order=up", "`asc` or `desc`"),
        ("after=7", "a cursor"),
        ("after=", "a cursor"),
        ("after=%ff-1", "a cursor"),
        (&"amount.gt=0&".repeat(33), "at most 32 filters"),
    ] {
        api.refuses(400, &format!("/events/deposit?{query}"), cause);
        api.refuses(400, &format!("/events/deposit/stream?{query}"), cause);
    }
    let document = api.open("/openapi.json").json();
    let parameters = document["paths"]["/events/deposit"]["get"]["parameters"].as_array().unwrap();
    let after = parameters.iter().find(|parameter| parameter["name"] == "after").unwrap();
    assert_eq!(after["schema"]["minLength"], 1);
    api.refuses(400, "/events/deposit/stream?limit=10", "leave out `limit`");
    api.refuses(400, "/events/everything?legs.gt=[]", "has no order");
    api.refuses(404, "/events/deposits", "did you mean `deposit`");
    api.refuses(404, "/events/block_heights", "no table");
    api.refuses(404, "/programs", "no route");
    let post = api.send("POST", "/events/deposit");
    assert_eq!(
        (post.status, post.json()),
        (405, json!({"error": "the API is read-only, and takes no POST"}))
    );
}

fn a_column_that_is_gone_is_an_error_and_not_a_value(db: &Db) {
    let chain = Chain::new();
    deposits(&chain, [1]);
    let node = Node::start(&chain);
    index(&node, db, "").succeeded();
    let (server, api) = serve("", &node, db, "serve");
    let mut stream = api.open("/events/deposit/stream?after=0-0");
    assert_eq!(stream.event().1["amount"], "1");

    db.execute("ALTER TABLE deposit RENAME COLUMN coin_type TO coin");
    let refusal = "the database is not ready; try later, or see the server's log";
    for path in ["/events/deposit?coin_type=coin_type", "/events/deposit/stream"] {
        assert_eq!(api.expect(503, path), json!({ "error": refusal }));
    }
    server.wait_for_line("deposit.coin_type");
    let mut resumed = api.with("Last-Event-ID: 1-0").open("/events/deposit/stream");
    stream.wait_for_line(&format!(": {refusal}"));
    resumed.wait_for_line(&format!(": {refusal}"));

    db.execute("ALTER TABLE deposit RENAME COLUMN coin TO coin_type");
    deposits(&chain, [2]);
    index(&node, db, "").succeeded();
    assert_eq!([stream, resumed].map(|mut stream| stream.event().1["amount"].take()), ["2"; 2]);
}

fn signed_integers_compare_exactly_at_any_size(db: &Db) {
    let (low, high) = (i128::from(i64::MIN), i128::from(i64::MAX));
    let rates = [
        i128::MIN,
        i128::MIN + 1,
        low * 20,
        low - 2,
        low - 1,
        low,
        -1,
        0,
        high,
        high + 1,
        high * 20,
        i128::MAX,
    ];
    let chain = solana::Chain::new();
    chain.push_slot(rates.map(|rate| {
        let event = solana::Event::new(&[7, 0xff], &[&rate.to_le_bytes()[..], &[0; 12]].concat());
        solana::Transaction::emitting(solana::samples::PROGRAM, solana::Carrier::Cpi, event)
    }));
    let node = solana::Node::start(&chain);
    let indexer = program("solana", &node.url(), db, "--listen 0 --first-block 0");
    let (api, rates) = (Api::of(&indexer), rates.map(|rate| rate.to_string()));
    db.wait_for("funding", chain.tip());
    for (n, rate) in rates.iter().enumerate() {
        let found = |operator| api.all(&format!("/events/funding?rate.{operator}={rate}"), "rate");
        let expected = [&rates[..n], &rates[..=n], &rates[n..=n], &rates[n..], &rates[n + 1..]];
        assert_eq!(["lt", "lte", "eq", "gte", "gt"].map(found), expected, "{rate}");
    }
}

fn solana_has_programs_and_transactions(db: &Db) {
    use solana::samples::{PROGRAM, address};

    let chain = trades(7, 2);
    let node = solana::Node::start(&chain);
    let indexer = program(
        "solana",
        &node.url(),
        db,
        &format!("--listen 0 --first-block 0 --program {PROGRAM}"),
    );
    let (api, signatures) = (Api::of(&indexer), chain.signatures(PROGRAM));
    db.wait_for(&format!("program:{PROGRAM}"), chain.tip());
    db.wait_for("trade", chain.tip());

    assert_eq!(api.all("/programs?", "last_seen_signature"), signatures[6..]);
    assert_eq!(
        api.all(&format!("/programs/{PROGRAM}/transactions?limit=3&order=asc"), "signature"),
        signatures
    );
    assert_eq!(
        api.all(&format!("/programs/{PROGRAM}/transactions?slot.gte=3"), "slot"),
        ["4", "3", "3"]
    );
    let transaction = api.get(&format!("/transactions/{}", signatures[2]));
    assert_eq!((&transaction["fee"], &transaction["raw"]["slot"]), (&json!("5000"), &json!(2)));
    assert_eq!(api.all("/events/trade?limit=2", "sequence"), texts(0..7));
    api.refuses(404, "/transactions/1111", "has no `1111`");
    api.refuses(404, &format!("/programs/{}/transactions", address(1)), "has no");
    api.refuses(400, "/programs/0x1/transactions", "base58");
}
