//! Tables and views of the user's own.

use serde_json::json;

use super::tables::holdings;
use super::{Served, serve};
use crate::state::address;
use crate::support::{Db, program};

on_both_databases!(
    a_named_table_or_view_is_served_with_its_types,
    a_name_that_is_wrong_stops_the_start
);

fn a_named_table_or_view_is_served_with_its_types(db: &Db) {
    let Served { node, .. } = Served::start(&holdings([-5, 6]), db, "");
    db.execute(
        r#"CREATE TABLE labels (id bigint PRIMARY KEY, "a.b ""c""" varchar(9), share real, is_set boolean,
                                day date, seen timestamp, extra json);
           INSERT INTO labels VALUES (9007199254740993, 'x', 0.1, true, '2026-10-19', '2026-10-19 11:16:32', '{"b":1,"a":[]}');
           CREATE VIEW rich AS SELECT address, total, last_seen, amount FROM owner JOIN holding ON owner = address;
           CREATE VIEW secret AS SELECT * FROM labels;"#,
    );
    let (_indexer, api) =
        serve("queries", &node, db, "--serve-table Labels --serve-table rich,holding");

    let label = json!({
        "id": "9007199254740993", "a.b \"c\"": "x", "share": 0.1, "is_set": true,
        "day": "2026-10-19T00:00:00.000000Z", "seen": "2026-10-19T11:16:32.000000Z", "extra": { "a": [], "b": 1 },
    });
    let path = "/tables/Labels?a.b+%22c%22=x&day=2026-10-19&seen.gt=2026-10-19+11:16&is_set=true&share=0.1";
    assert_eq!(api.get(path)["data"], json!([label]));

    let rows =
        api.get("/tables/rich?amount.lt=0&address=0x1&last_seen.gt=2026-01-01")["data"].take();
    let owner = api.get("/tables/owner")["data"][0].take();
    let expected = json!([{ "address": address(1), "total": owner["total"], "last_seen": owner["last_seen"], "amount": "-5" }]);
    assert_eq!(rows, expected);

    api.refuses(404, "/tables/secret", "no table");
    assert_eq!(api.open("/tables/rich/stream").status, 404);
    let tables = api.get("/tables")["data"].take();
    let own = tables
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .take(2)
        .map(|it| json!([it["name"], it["kind"], it["key"]]));
    assert_eq!(
        Vec::from_iter(own),
        [json!(["rich", "view", []]), json!(["Labels", "table", ["id"]])]
    );
}

fn a_name_that_is_wrong_stops_the_start(db: &Db) {
    let Served { node, .. } = Served::start(&holdings([1]), db, "");
    let run = |flags: &str| program("queries", &node.url(), db, flags).finish();
    for mode in ["--listen 0", "--listen 0 serve", "client typescript"] {
        run(&format!("--serve-table absent {mode}")).exited(1, &["no table or view `absent`"]);
    }
    run("--serve-table other.view").exited(2, &["cannot be served", "make a view"]);
}
