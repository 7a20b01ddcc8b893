//! Every type in an entity is exact, and sorts by value, on both databases.

use diesel::prelude::*;
use serde_json::json;
use supra_indexer::prelude::*;
use supra_indexer::sql::I128;
use supra_indexer_testkit::supra::Chain;
use supra_indexer_tests::events::Side;
use supra_indexer_tests::state::{Holding, Sample, Step, holding};

use super::{chain_of, indexer, step};
use crate::support::Db;

on_both_databases!(
    every_type_comes_back_by_its_key,
    signed_integers_and_text_sort_by_value,
    block_time_adds_that_column_alone,
);

const SIGNED: [i128; 9] = {
    const NARROW: i128 = i64::MAX as i128;
    [i128::MIN, i128::MIN + 1, -NARROW - 2, -10, -1, 0, 9, NARROW + 1, i128::MAX]
};

fn sample(signed: i128) -> Sample {
    let is_odd = signed % 2 != 0;
    Sample {
        signed,
        wide: if is_odd { U256::MAX } else { U256::ZERO },
        flag: is_odd,
        bytes: if is_odd { vec![0, 255] } else { vec![] },
        time: "9999-12-31T23:59:59.999999Z".parse().unwrap(),
        tiny: i8::MIN,
        medium: is_odd.then_some(u16::MAX),
        large: i64::MIN,
        maybe_signed: is_odd.then_some(signed),
        float: 0.1,
        text: r#"{NULL}, 'a' "b" \ é"#.to_owned(),
        legs: vec![],
        side: Side::Buy { limit: u64::MAX },
        anything: is_odd.then(|| Json(json!({ "a": [1, null, "\""] }))),
    }
}

fn key_of(row: Sample) -> <Sample as Entity>::Key {
    (row.signed, row.wide, row.flag, row.bytes, row.time, row.tiny)
}

fn every_type_comes_back_by_its_key(db: &Db) {
    // A row is stored at its first event. At its second it is read, and removed if it is positive.
    let reducer = || {
        Reducer::new("samples").writes::<Sample>().on::<Step>(|step, tables| {
            let row = sample(step.amount);
            match tables.get::<Sample>(key_of(row.clone()))? {
                None => tables.set(row),
                Some(found) if found != row => Err(StoreError::new(format!("found {found:?}"))),
                Some(_) if step.amount > 0 => tables.remove::<Sample>(key_of(row)),
                Some(_) => Ok(()),
            }
        })
    };
    let chain = Chain::new();
    for expected in [&SIGNED[..], &SIGNED[..6]] {
        chain.push_events(&SIGNED.map(|amount| step(1, 1, "", amount, None)));
        db.kit().index(&chain, |config| indexer(config).project(reducer())).unwrap();
        assert_eq!(
            db.kit().entities::<Sample>(),
            Vec::from_iter(expected.iter().map(|n| sample(*n)))
        );
    }
}

fn signed_integers_and_text_sort_by_value(db: &Db) {
    const NAMES: [&str; 9] = ["", " b", "B", "Z", "_", "a", "a b", "ab", "é"];
    let chain = Chain::new();
    for position in [4, 0, 8, 2, 6, 1, 7, 3, 5] {
        chain.push_events(&[step(1, 1, NAMES[position], SIGNED[position], None)]);
    }
    let reducer = Reducer::new("holdings").writes::<Holding>().on::<Step>(|step, tables| {
        tables.entry::<Holding>((step.owner, step.name))?.amount += step.amount;
        Ok(())
    });
    db.kit().index(&chain, |config| indexer(config).project(reducer)).unwrap();

    let amounts = holding::table.select(holding::amount);
    let load = |connection: &mut DbConnection<'_>| -> QueryResult<[Vec<i128>; 3]> {
        with_connection!(connection, |db| Ok([
            amounts.order(holding::amount).load(db)?,
            amounts.order(holding::label).load(db)?,
            amounts.filter(holding::amount.lt(I128(-1))).order(holding::amount).load(db)?,
        ]))
    };
    assert_eq!(db.with(load).unwrap(), [&SIGNED[..], &SIGNED, &SIGNED[..4]]);
    assert_eq!(db.value("count(*)", "holding WHERE amount < 0"), "5");
}

fn block_time_adds_that_column_alone(db: &Db) {
    use supra_indexer_tests::state::{StepRow, step as steps};

    let chain = chain_of([5]);
    let other = ("0x1::other::Event", json!({}));
    chain.push_events(&[other.clone(), step(1, 1, "", 6, None), other, step(1, 1, "", 7, None)]);
    db.kit().index(&chain, |config| indexer(config).index::<Step>()).unwrap();

    let in_order = steps::table.order((steps::block_height, steps::event_index));
    let rows: Vec<StepRow> = db.with(|db| with_connection!(db, |db| in_order.load(db))).unwrap();
    let places = rows.iter().map(|row| (row.block_time, row.event_index));
    let expected = [(1, 0), (2, 0), (2, 1)].map(|(height, index)| (chain.time_of(height), index));
    assert_eq!(Vec::from_iter(places), expected);
    assert!(db.try_lines("tx_sender", "step").is_err());
}
