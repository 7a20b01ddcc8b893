//! Every type arrives with its value, and Diesel can query it.

use diesel::dsl::{avg, max, sum};
use diesel::prelude::*;
use serde_json::{Value, json};
use supra_indexer::sql::exact_sum;
use supra_indexer::{Address, Json, Pubkey, Timestamp, U256, with_connection};
use supra_indexer_testkit::supra::{Chain, Node, samples};
use supra_indexer_tests::events::*;

use crate::support::{Db, index};

on_both_databases!(
    extreme_values_round_trip,
    wide_integers_filter_sort_and_sum,
    awkward_names_and_twins_are_kept
);

pub const SHORT: &str = "0xdc694898dff98a1b0447e0992d0413e123ea80da1021d464a4fbaf0265870d8";

fn address(text: &str) -> Address {
    text.parse().unwrap()
}

pub fn deposit(amount: impl ToString) -> Value {
    json!({"account": SHORT, "amount": amount.to_string(), "coin_type": "coin"})
}

pub fn everything() -> Value {
    json!({
        "flag": true, "tiny": 255, "small": 65535, "medium": u32::MAX, "signed": i64::MIN.to_string(),
        "large": u64::MAX.to_string(), "larger": u128::MAX.to_string(), "largest": U256::MAX,
        "owner": SHORT, "object": {"inner": "0xa"}, "text": "a\0'\"\\é", "bytes": "0x00ff", "digest": "0x0102",
        "maybe": {"vec": []}, "maybe_byte": {"vec": "0x07"}, "amounts": ["0", u64::MAX.to_string()],
        "legs": [{"to": "0xb", "amountIn": {"vec": ["5"]}, "memo": "\0"}],
        "side": {"__variant__": "Buy", "limit": "9"}, "map": {"data": [{"key": "k", "value": "0x01"}]},
        "anything": {"vec": ["0x1"]},
    })
}

fn extreme_values_round_trip(db: &Db) {
    let chain = Chain::new();
    let data = everything();
    // Past 32 bits, as our own counters must be.
    let height = 5_000_000_000;
    chain.emit(height, "0x77", "0xa::types::Everything", &data);
    index(&Node::start(&chain), db, &format!("--events everything --first-block {height}"))
        .succeeded();

    let rows: Vec<EverythingRow> =
        db.with(|c| with_connection!(c, |db| everything::table.load(db))).unwrap();
    let expected = EverythingRow {
        block_height: height.cast_signed(),
        event_index: 0,
        tx_hash: "0x77".into(),
        flag: true,
        tiny: u8::MAX,
        small: u16::MAX,
        medium: u32::MAX,
        signed: i64::MIN,
        large: u64::MAX,
        larger: u128::MAX,
        largest: U256::MAX,
        owner: address(SHORT),
        object: address("0xa"),
        text: "a\u{fffd}'\"\\é".into(),
        bytes: vec![0, 255],
        digest: [1, 2],
        maybe: None,
        maybe_byte: Some(7),
        amounts: vec![0, u64::MAX],
        legs: vec![Leg { to: address("0xb"), amount: Some(5), memo: "\u{fffd}".into() }],
        side: Side::Buy { limit: 9 },
        map: SimpleMap { data: vec![Element { key: "k".into(), value: vec![1] }] },
        anything: Json(json!({"vec": ["0x1"]})),
    };
    assert_eq!(rows, [expected]);

    assert_eq!(
        db.rows("everything", "owner, largest"),
        [format!("0x0{} {}", &SHORT[2..], U256::MAX)]
    );
    let stored = |table, column| serde_json::from_str::<Value>(&db.rows(table, column)[0]).unwrap();
    let legs = json!([{"to": format!("0x{:0>64}", "b"), "amountIn": "5", "memo": "\u{fffd}"}]);
    assert_eq!(stored("everything", "legs"), legs);
    assert_eq!(stored("ingestion_errors", "raw_event"), data);
    assert_eq!(
        db.try_lines("collector", "ingestion_errors WHERE resolved").unwrap(),
        ["everything"]
    );
}

fn wide_integers_filter_sort_and_sum(db: &Db) {
    use deposit::{account, amount, table};

    let amounts = [0, 9, 10_000, (1 << 63) - 1, 1 << 63, 10_000_000_000_000_000_000, u64::MAX];
    let chain = Chain::new();
    for value in amounts.iter().rev() {
        chain.push_events(&[(samples::DEPOSIT, deposit(value))]);
    }
    index(&Node::start(&chain), db, "").succeeded();

    let total: u128 = amounts.iter().copied().map(u128::from).sum();
    let small = table.filter(amount.le(U256::from(10_000_u64)));
    db.with(|connection| {
        with_connection!(connection, |db| {
            assert_eq!(table.select(amount).order(amount).load::<u64>(db)?, amounts);
            for (position, value) in amounts.into_iter().enumerate() {
                let below =
                    table.filter(amount.lt(U256::from(value))).count().get_result::<i64>(db)?;
                let row = table
                    .filter(amount.eq(U256::from(value)))
                    .select(DepositRow::as_select())
                    .first(db)?;
                assert_eq!((below, row.amount), (position as i64, value));
            }
            let own = table.filter(account.eq(address(&SHORT.to_uppercase())));
            assert_eq!(own.select(exact_sum(amount)).first::<Option<u128>>(db)?, Some(total));
            assert_eq!(table.select(max(amount)).first::<Option<u64>>(db)?, Some(u64::MAX));
            assert_eq!(small.clone().select(sum(amount)).first::<Option<u64>>(db)?, Some(10_009));
            assert_eq!(
                small.select(avg(amount)).first::<Option<f64>>(db)?.map(f64::round),
                Some(3_336.0)
            );
            // SQLite's own sum cannot be right here, and must not pretend to be.
            assert_eq!(
                table.select(sum(amount)).first::<Option<u128>>(db).unwrap_or(Some(total)),
                Some(total)
            );
            QueryResult::Ok(())
        })
    })
    .unwrap();
}

fn awkward_names_and_twins_are_kept(db: &Db) {
    let data = json!({"from": "0x1", "order": "2", "type": "x'); --", "user": true, "table": 3, "block_height": "4"});
    let chain = Chain::new();
    chain.push_events(&[("0xa::types::Order", data.clone()), ("0xa::types::Order", data)]);
    index(&Node::start(&chain), db, "").succeeded();

    let query = order::table.filter(order::table_.eq(3)).order(order::event_index);
    let rows: Vec<OrderRow> = db.with(|c| with_connection!(c, |db| query.load(db))).unwrap();
    assert_eq!(rows.len(), 2);
    assert_eq!(rows[1], OrderRow { event_index: 1, ..rows[0].clone() });
    let OrderRow { block_height, from, order, r#type, own_height, .. } = &rows[0];
    assert_eq!(
        (*block_height, *from, *order, &**r#type, *own_height),
        (1, address("0x1"), 2, "x'); --", 4)
    );
}

#[test]
fn serde_reads_our_types_from_bcs_as_the_chain_writes_them() {
    let mut seven = [0_u8; 32];
    seven[0] = 7;
    let bytes = bcs::to_bytes(&(seven, seven, seven, 5_i64)).unwrap();
    let values: (Address, Pubkey, U256, Timestamp) = bcs::from_bytes(&bytes).unwrap();
    let time = Timestamp::from_unix_micros(5).unwrap();
    assert_eq!(values, (Address::new(seven), Pubkey::new(seven), 7_u8.into(), time));
    assert_eq!(bcs::to_bytes(&values).unwrap(), bytes);
    assert_eq!(json!(values)[2], "7");
    assert!(bcs::from_bytes::<Timestamp>(&[0xff; 8]).is_err());
}
