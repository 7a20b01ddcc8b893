//! Values as people paste them.

use supra_indexer_testkit::supra::{Chain, samples};

use super::{Served, encoded};
use crate::state::step;
use crate::support::Db;
use crate::values::deposit;

on_both_databases!(each_spelling_finds_the_rows_of_the_clean_value);

fn each_spelling_finds_the_rows_of_the_clean_value(db: &Db) {
    let padded = |digits: &str| format!("{digits:0>64}");
    let [coin, sui] =
        ["0xa::lp::LP<0x1::c::C, u8>".to_owned(), format!("{}::sui::SUI", padded("2"))];
    let chain = Chain::new();
    for (amount, name) in (1..).zip([&*coin, &sui, "other", " other"]) {
        let mut event = deposit(amount);
        event["coin_type"] = name.into();
        chain.push_events(&[
            step(1, 0xb0a + amount, name, amount.into(), None),
            (samples::DEPOSIT, event),
        ]);
    }
    let Served { api, .. } = &Served::start(&chain, db, "");
    let find =
        |subject: &str, value: &str| api.all(&format!("{subject}={}", encoded(value)), "amount");

    let hash = api.get("/events/step")["data"][0]["tx_hash"].take();
    let hash = hash.as_str().unwrap();
    for spelling in
        [&hash.to_uppercase(), &hash[2..], &format!(" {hash}\n"), &format!("0x00{}", &hash[2..])]
    {
        assert_eq!(find("/events/step?tx_hash", spelling), ["1"], "{spelling}");
    }
    for spelling in ["0XB0B", "b0b", &padded("B0B"), &format!(" 0x{} ", padded("b0b"))] {
        assert_eq!(find("/tables/holding?owner", spelling), ["1"], "{spelling}");
    }
    assert_eq!(find("/tables/holding?owner.prefix", &padded("B0B")[..63]).len(), 4);
    api.refuses(400, "/tables/holding?owner=2827", "hex or decimal");

    let long_coin = format!(" 0x{}::lp::LP<0x{}::c::C,u8>", padded("A"), padded("1"));
    // Without an index, with one on a hash, and as a part of a key.
    for column in ["/events/step?name", "/events/deposit?coin_type", "/tables/holding?label"] {
        assert_eq!(find(column, &long_coin), ["1"], "{column}");
        assert_eq!(find(column, "0x2::sui::SUI"), ["2"], "{column}");
        assert_eq!(
            find(&format!("{column}.in"), &format!("{long_coin}, 0x02::sui::SUI")),
            ["1", "2"]
        );
        assert_eq!(find(&format!("{column}.ne"), &long_coin), ["2", "3", "4"], "{column}");
        assert_eq!(find(&format!("{column}.prefix"), "0x000A::lp::"), ["1"], "{column}");
        assert_eq!([find(column, "other"), find(column, " other")], [["3"], ["4"]], "{column}");
        assert_eq!(find(column, "0x2::SUI::sui"), [""; 0], "{column}");
    }
    assert_eq!(
        api.all(&format!("/tables/bar?period=7&name={}", encoded(&long_coin)), "name"),
        [coin]
    );

    // The blocks are 220 ms apart, from 14:00 on.
    for (before, after) in [
        ("2026-09-21", "2026-09-22"),
        ("2026-09-21 14:00", "2026-09-21t14:01"),
        ("2026-09-21T16:00:00+02:00", "2026-09-21T09:00:01-05:00"),
        ("1789999200", "1789999201"),
        ("-100years", "-24h"),
    ] {
        let count = |time| find("/events/step?block_time.gte", time).len();
        assert_eq!([count(before), count(after)], [4, 0], "{before} and {after}");
    }
    assert_eq!(api.all("/events/step?block_time.lt=2026-09-21T16:00:00.3+02:00", "amount"), ["1"]);
    api.refuses(400, "/events/step?block_time.gte=1789999200000", "milliseconds");
}
