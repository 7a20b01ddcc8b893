//! `/tables`: what it lists, its cursors, its refusals and its advice.

use serde_json::{Value, json};
use supra_indexer_testkit::supra::Chain;
use supra_indexer_tests::queries::REMOVE;

use super::{Served, serve};
use crate::state::{address, step};
use crate::support::Db;

on_both_databases!(
    each_kind_of_table_is_listed_and_no_other,
    a_cursor_stays_exact_while_rows_come_and_go,
    a_value_too_long_for_a_cursor_is_paged_past,
    a_filter_reaches_through_a_reference,
    a_table_of_another_version_is_served_as_it_is,
    a_query_without_an_index_is_named_once_with_the_attribute,
);

/// One block in which the owner `n` gets a holding of each amount, under the name `n`.
pub fn holdings(amounts: impl IntoIterator<Item = i128>) -> Chain {
    let chain = Chain::new();
    let steps = (1..).zip(amounts).map(|(n, amount)| step(1, n, &n.to_string(), amount, Some(n)));
    chain.push_events(&Vec::from_iter(steps));
    chain
}

fn each_kind_of_table_is_listed_and_no_other(db: &Db) {
    let Served { api, .. } = &Served::start(&holdings([5]), db, "");
    let tables = api.get("/tables/")["data"].take();
    let entry =
        |name: &str| tables.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    let kinds = ["step", "holding", "bar"].map(|name| &entry(name)["kind"]);
    assert_eq!(kinds, ["event", "entity", "rollup"]);
    assert_eq!(entry("bar")["periods"], json!([7, 60, 604_800]));
    assert_eq!(entry("holding")["key"], json!(["owner", "label"]));
    assert_eq!(
        entry("holding")["references"],
        json!([{ "name": "owner", "table": "owner", "columns": ["owner"] }])
    );

    let row = json!({
        "owner": address(1), "label": "1", "amount": "5", "actions": [1], "ratio": 0.1, "block_height": 1,
    });
    assert_eq!(
        api.get("/tables/holding/"),
        json!({ "data": [row], "next": null, "previous": null })
    );
    assert_eq!(api.open("/tables/Holding").status, 200);
    assert_eq!(api.get("/tables/step")["data"], api.get("/events/step")["data"]);
    assert_eq!(api.all("/tables/bar?period=1m", "period"), ["60"]);
    for name in ["block_heights", "ingestion_errors", "__supra_indexer_removals", "samples"] {
        api.refuses(404, &format!("/tables/{name}"), "no table");
    }
    api.refuses(404, "/events/holding", "no table");
    api.refuses(400, "/events/step?sort=amount", "no column `sort`");
}

fn a_cursor_stays_exact_while_rows_come_and_go(db: &Db) {
    const PATH: &str = "/tables/holding?sort=-amount&select=label&limit=3";
    let served = Served::start(&holdings([7, 7, 7, 7, 7, 9]), db, "");
    let labels = |page: &Value| {
        Vec::from_iter(page["data"].as_array().unwrap().iter().map(|row| row["label"].clone()))
    };
    let first = served.api.get(PATH);
    assert_eq!(labels(&first), ["6", "5", "4"]);

    // The cursor's own row goes, and equal rows come on both sides of it.
    let changes =
        [step(REMOVE, 4, "4", 0, None), step(1, 4, "4a", 7, None), step(1, 4, "3z", 7, None)];
    served.chain.push_events(&changes);
    served.catch_up(db);
    let second = served.api.get(&format!("{PATH}&after={}", first["next"].as_str().unwrap()));
    assert_eq!(labels(&second), ["3z", "3", "2"]);
    let cursor = second["previous"].as_str().unwrap();
    assert_eq!(labels(&served.api.get(&format!("{PATH}&before={cursor}"))), ["6", "5", "4a"]);
    served.api.refuses(
        400,
        &format!("/tables/holding?sort=amount&after={cursor}"),
        "for the same order",
    );
}

fn a_value_too_long_for_a_cursor_is_paged_past(db: &Db) {
    let chain = Chain::new();
    let long = |end: &str| "x".repeat(100_000) + end;
    chain.push_events(
        &[(2, "b"), (1, "a"), (3, "b")].map(|(n, end)| step(REMOVE, 1, &long(end), n, None)),
    );
    let Served { api, .. } = &Served::start(&chain, db, "");
    let path = "/tables/step?sort=name&select=amount&limit=1";
    assert_eq!(api.all(path, "amount"), ["1", "2", "3"]);

    let cursor = api.get(path)["next"].take();
    db.execute("UPDATE step SET name = 'other'");
    api.refuses(400, &format!("{path}&after={}", cursor.as_str().unwrap()), "row has changed");
}

fn a_filter_reaches_through_a_reference(db: &Db) {
    let chain = holdings([5, 6]);
    chain.push_events(&[step(2, 2, "more", 7, None)]);
    let Served { api, .. } = &Served::start(&chain, db, "");
    assert_eq!(api.all("/tables/holding?owner.block_height=2", "amount"), ["6", "7"]);
    assert_eq!(api.all("/tables/holding?owner.block_height.lt=2&owner.ne=0x2", "amount"), ["5"]);
    let sum = api.get("/tables/holding/aggregate?sum=amount&owner.last_seen.gt=0");
    assert_eq!(sum, json!({ "data": [{ "sum_amount": "18" }] }));
    api.refuses(400, "/tables/holding?owner.totl.gt=1", "did you mean `total`");
    api.refuses(400, "/tables/holding/stream?owner.total.gt=1", "cannot filter on another table");
}

/// As a replica finds it before its own swap, or after that of a newer one.
fn a_table_of_another_version_is_served_as_it_is(db: &Db) {
    let Served { node, .. } = Served::start(&holdings([-5, 6]), db, "");
    let (server, api) = serve("queries", &node, db, "serve");
    assert_eq!(api.all("/tables/holding?sort=amount", "ratio"), ["0.1", "0.2"]);
    let mut stream = api.open("/tables/holding/stream");
    stream.frame();

    let amount = if db.is_postgres() { "numeric(39,0)" } else { "text" };
    db.execute(&format!(
        "BEGIN;
         ALTER TABLE holding RENAME TO kept;
         CREATE TABLE holding (label text PRIMARY KEY, amount {amount} NOT NULL, rank integer NOT NULL,
                               block_height bigint NOT NULL);
         INSERT INTO holding SELECT label, amount, 3, block_height FROM kept;
         COMMIT"
    ));
    let rows = json!([
        { "label": "2", "amount": "6", "rank": 3, "block_height": 1 },
        { "label": "1", "amount": "-5", "rank": 3, "block_height": 1 },
    ]);
    assert_eq!(api.get("/tables/holding?sort=-amount")["data"], rows);
    assert_eq!(stream.frame().name, "reload");
    stream.wait_for_end();
    assert_eq!(api.open("/tables/holding/stream?after=start&amount.gt=0").event().1, rows[0]);

    db.execute("BEGIN; DROP TABLE holding; ALTER TABLE kept RENAME TO holding; COMMIT");
    assert_eq!(api.all("/tables/holding?ratio.gt=0.1", "amount"), ["6"]);
    assert!(!server.output().contains("cannot read"), "{}", server.output());
}

fn a_query_without_an_index_is_named_once_with_the_attribute(db: &Db) {
    let Served { api, process, .. } = &Served::start(&holdings([5]), db, "");
    for served in [
        "holding?sort=-amount",
        "holding?sort=-amount,label",
        "holding?sort=-block_height",
        "holding/aggregate?group=label&count",
        "bar?name=1&period=60&sort=-start",
        "deposit?account=0x1&order=desc",
        "deposit?coin_type=a",
        "step?block_height.gt=0&fee=1",
    ] {
        api.get(&format!("/tables/{served}"));
    }
    let unserved = [
        ("holding?sort=ratio", "a sort on `ratio`; add `#[entity(index(ratio))]` to `Holding`"),
        ("bar?period=60&sort=-high", "add `#[rollup(index(period, high))]` to `Bar`"),
        ("step?block_height.gt=0&sort=fee", "add `#[supra(index(fee))]` to `Step`"),
        ("step?owner=0x1", "a filter on `owner`; add `#[supra(index(owner))]` to `Step`"),
        ("step/aggregate?count&block_time.gt=-1h", "add `#[supra(index(block_time))]` to `Step`"),
    ];
    for (query, advice) in unserved.iter().chain(&unserved[..3]) {
        api.get(&format!("/tables/{query}"));
        process.wait_for_line(advice);
    }
    assert_eq!(
        process.output().matches("no index of").count(),
        unserved.len(),
        "{}",
        process.output()
    );
}

#[test]
fn a_bad_query_is_told_its_cause_or_its_limit() {
    let db = Db::sqlite();
    let Served { api, .. } = &Served::start(&holdings([5]), &db, "--max-streams 2");
    let list = |count: usize| vec!["1"; count].join(",");
    api.get(&format!("/tables/holding?amount.in={}&amount.in={}", list(499), list(1)));
    for (query, cause) in [
        (&*format!("amount.in={}&label.in={}", list(499), list(2)), "at most 500 values"),
        (&format!("sort={}", ["amount"; 9].join(",")), "at most 8 columns in `sort`"),
        ("sort=amount,-amount", "`amount` twice"),
        ("sort=amont", "did you mean `amount`"),
        ("sort=actions", "has no order"),
        ("sort=amount&order=desc", "leave out `order`"),
        ("select=lable", "did you mean `label`"),
        ("after=start&before=start", "not both"),
        ("before=start", "no row is before"),
        ("before=1-0", "a cursor"),
        ("amount.in=1,x", "`amount` cannot be `x`"),
        ("amount.prefix=1", "holds no text"),
        ("actions.in=[1]", "holds JSON"),
        ("ratio.null=maybe", "`true` or `false`"),
        ("label.prefix=%00", "without NUL"),
        ("label=a&label=b", "write `label.in=a,b`"),
    ] {
        api.refuses(400, &format!("/tables/holding?{query}"), cause);
    }
    api.refuses(400, "/tables/holding/stream?sort=amount", "oldest first");
    api.refuses(400, "/tables/holding/stream?after=1-0", "a cursor");

    let open = ["/tables/holding/stream", "/events/step/stream"].map(|path| api.open(path));
    assert_eq!(open.each_ref().map(|stream| stream.status), [200; 2]);
    api.refuses(429, "/activity/stream?address=0x1", "2 streams are open");
}
