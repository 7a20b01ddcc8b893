//! `/aggregate`: the values that random queries do not reach, and its limits.

use serde_json::json;
use supra_indexer_testkit::supra::Chain;

use super::tables::holdings;
use super::{Served, deposits};
use crate::support::Db;

on_both_databases!(sums_are_exact_past_every_integer_type, a_reply_is_whole_or_refused);

fn sums_are_exact_past_every_integer_type(db: &Db) {
    let Served { api, .. } = &Served::start(&holdings([i128::MIN, i128::MIN, 2]), db, "");
    let three_times_the_widest =
        "347376267711948586270712955026063723559809953996921692118372752023739388919805";
    assert_eq!(
        api.get("/tables/owner/aggregate?sum=total")["data"],
        json!([{ "sum_total": three_times_the_widest }])
    );
    let expected = json!([{
        "count": 3,
        "sum_amount": "-340282366920938463463374607431768211454",
        "avg_amount": "-113427455640312821154458202477256070484.666666666666666666",
        "min_amount": i128::MIN.to_string(),
        "max_amount": "2",
    }]);
    for table in ["holding", "step"] {
        let path =
            format!("/tables/{table}/aggregate/?count&sum=amount&avg=amount&min=amount&max=amount");
        assert_eq!(api.get(&path)["data"], expected, "{table}");
    }
    // Added as floats, 0.1 and 0.2 and 0.3 make 0.6000000000000001.
    assert_eq!(
        api.get("/tables/holding/aggregate?sum=ratio")["data"],
        json!([{ "sum_ratio": 0.6 }])
    );
    let of_nothing =
        api.get("/tables/holding/aggregate?count=true&sum=amount&avg=ratio&label=none");
    assert_eq!(of_nothing["data"], json!([{ "count": 0, "sum_amount": null, "avg_ratio": null }]));
}

fn a_reply_is_whole_or_refused(db: &Db) {
    let chain = Chain::new();
    deposits(&chain, 0..10_001);
    let Served { api, .. } = &Served::start(&chain, db, "");
    let path = |query: &str| format!("/tables/deposit/aggregate?{query}");
    let all_but_one = api.open(&path("group=amount&amount.gt=0")).json();
    assert_eq!(all_but_one["data"].as_array().unwrap().len(), 10_000);
    assert_eq!(api.all(&path("group=amount&sort=-amount&limit=2"), "amount"), ["10000", "9999"]);
    let wide = "group=amount,account,tx_hash&min=account,tx_hash&max=account,tx_hash&limit=10000";
    for (query, cause) in [
        ("group=amount", "over 10000 groups"),
        (wide, "over 4 MiB"),
        ("group=amount&limit=10001", "from 1 to 10000"),
        ("", "asks for nothing"),
        ("sum=coin_type", "`sum` needs numbers"),
        ("count=amount", "`true` or `false`"),
        ("sum=amount&sort=-amount", "no column `amount` to sort by"),
    ] {
        api.refuses(400, &path(query), cause);
    }
    let nine = "name,period,start,open,high,least_fee,last_owner,prices,fees";
    api.refuses(400, &format!("/tables/bar/aggregate?group={nine}"), "at most 8 columns");
    let numbers = "period,open,high,least_fee,prices,fees,steps,block_height";
    let many = format!(
        "/tables/bar/aggregate?count&sum={numbers}&avg={numbers}&min={numbers}&max={numbers}"
    );
    api.refuses(400, &many, "at most 32");
    api.refuses(400, "/tables/holding/aggregate?group=actions", "holds JSON");
}
