//! What a reducer or a rollup refuses, at its start or at one event.

use supra_indexer::Tables;
use supra_indexer::prelude::*;
use supra_indexer_testkit::supra::Chain;
use supra_indexer_tests::events::{Swap, TimedDeposit};
use supra_indexer_tests::state::{FeeDay, Holding, Owner, Step};

use super::{address, chain_of, indexer, step};
use crate::support::{Db, for_each_at_once};

type Mistake = fn(&mut Tables<'_>) -> Result<(), StoreError>;

fn both_databases<C: Clone>(cases: impl IntoIterator<Item = C>) -> Vec<(Db, C)> {
    let on_both = |case: C| [(Db::postgres(), case.clone()), (Db::sqlite(), case)];
    cases.into_iter().flat_map(on_both).collect()
}

#[track_caller]
fn refusal(db: &Db, chain: &Chain, program: impl FnOnce(Indexer) -> Indexer, parts: &[&str]) {
    let error = db.kit().index(chain, |config| program(indexer(config))).unwrap_err().to_string();
    assert!(parts.iter().all(|part| error.contains(part)), "{parts:?} in: {error}");
}

fn holding<'a>(tables: &'a mut Tables<'_>, name: &str) -> Result<&'a mut Holding, StoreError> {
    tables.entry::<Holding>((address(1), name.to_owned()))
}

#[test]
fn a_handlers_mistake_fails_its_event_and_keeps_the_blocks_before() {
    let cases: [(Mistake, &[&str]); 7] = [
        (|tables| tables.entry::<Owner>(address(1)).map(drop), &["add `.writes::<Owner>()`"]),
        (
            |tables| tables.get::<Owner>(address(1)).map(drop).or(Ok(())),
            &["add `.writes::<Owner>()`"],
        ),
        (
            |tables| holding(tables, "a").map(|row| row.ratio = Some(f64::NAN)),
            &[r#"the row of `holding` with owner = "0x0"#, r#"label = "a""#, "`ratio`", "NaN"],
        ),
        (|tables| holding(tables, "a").map(|row| row.name.push('b')), &["its key was changed"]),
        (|tables| holding(tables, "a\0").map(drop), &["`label`", "NUL"]),
        (
            |tables| holding(tables, &"x".repeat(3_000)).map(drop),
            &[r#"label = "xxx"#, "at most 2000 bytes", "has 3066"],
        ),
        (
            |tables| holding(tables, "a").map(|row| row.amount += i128::MAX),
            &["panicked", "overflow"],
        ),
    ];
    let chain = chain_of([1, 2, 4, 8]);
    for_each_at_once(both_databases(cases), |(db, (mistake, parts))| {
        let reducer =
            Reducer::new("careless").writes::<Holding>().on::<Step>(move |step, tables| {
                holding(tables, "a")?.amount += step.amount;
                if step.amount == 4 { mistake(tables) } else { Ok(()) }
            });
        let parts = [parts, &["event 0 of block 3"]].concat();
        refusal(&db, &chain, |indexer| indexer.project(reducer), &parts);
        let rows = db.kit().entity_rows::<Holding>();
        assert_eq!(Vec::from_iter(rows.iter().map(|row| (row.amount, row.block_height))), [(3, 2)]);
    });
}

#[test]
fn a_rollup_fails_at_a_value_that_it_cannot_hold() {
    let cases: [(_, &[&str]); 4] = [
        (step(0, 1, "", 0, Some(0)), &["`high`", "NaN", "`filter`"]),
        (step(0, 1, "", -1, Some(0)), &["`high`", "-inf", "`filter`"]),
        (step(1, 1, "", 0, None), &["no time", "`filter`", "`at`"]),
        (step(254, 1, "", 0, Some(0)), &["period = 86400", "`actions` overflows"]),
    ];
    for_each_at_once(both_databases(cases), |(db, (event, parts))| {
        let chain = chain_of([3, 5]);
        chain.push_events(&[step(1, 1, "", 9, Some(86_400)), event]);
        let parts = [parts, &["`fee_day`", "event 1 of block 3"]].concat();
        refusal(&db, &chain, Indexer::rollup::<FeeDay>, &parts);
        let rows = db.kit().entities::<FeeDay>();
        assert_eq!(Vec::from_iter(rows.iter().map(|row| (row.high, row.actions))), [(5.0, 2)]);
    });
}

#[test]
fn a_row_that_cannot_be_read_fails_only_the_event_that_needs_it() {
    for db in [Db::postgres(), Db::sqlite()] {
        let chain = Chain::new();
        let push_steps = || {
            for owner in 1..=3 {
                chain.push_events(&[step(1, owner, "a", 1, None)]);
            }
        };
        let program = |indexer: Indexer| {
            indexer.project(Reducer::new("a").writes::<Holding>().on::<Step>(|step, tables| {
                tables.entry::<Holding>((step.owner, step.name))?.amount += 1;
                Ok(())
            }))
        };
        push_steps();
        db.kit().index(&chain, |config| program(indexer(config))).unwrap();
        db.execute(r#"UPDATE holding SET actions = '["text"]' WHERE block_height = 3"#);
        push_steps();
        refusal(&db, &chain, program, &["event 0 of block 6", "cannot be read"]);
        assert_eq!(db.sorted("block_height", "holding"), ["3", "4", "5"]);
    }
}

#[test]
fn what_is_registered_wrongly_is_refused_before_the_database_is_touched() {
    let (db, chain) = (Db::postgres(), Chain::new());
    let of_steps = |name| Reducer::new(name).writes::<Owner>().on::<Step>(|_, _| Ok(()));
    let refuse = |reducer, parts| refusal(&db, &chain, |indexer| indexer.project(reducer), parts);

    let several = of_steps("a").on::<TimedDeposit>(|_, _| Ok(())).on::<Swap>(|_, _| Ok(()));
    refuse(several, &["`block_details` to `Step` and `Swap`;", "`.by_block()`"]);
    refuse(of_steps("a").on::<Step>(|_, _| Ok(())), &["one event twice", "`step`"]);
    refuse(Reducer::new("idle").writes::<Owner>(), &["`idle` has no handler"]);
    refuse(of_steps("two words"), &["`two words`", "letters, digits"]);
    let two_writers = |indexer: Indexer| indexer.project(of_steps("a")).project(of_steps("b"));
    refusal(&db, &chain, two_writers, &["both `a` and `b` write the entity `owner`"]);
    assert_eq!(db.tables(), [""; 0]);
}

#[test]
fn a_reducer_takes_an_entity_back_from_another_only_in_a_new_version() {
    let (db, chain) = (Db::sqlite(), chain_of([1, 2]));
    let amount_by = |name, version, factor: i128| {
        let reducer = Reducer::new(name).version(version).writes::<Holding>();
        let reducer = reducer.on::<Step>(move |step, tables| {
            holding(tables, "a")?.amount += factor * step.amount;
            Ok(())
        });
        let outcome = db.kit().index(&chain, |config| indexer(config).project(reducer));
        outcome.map(|()| db.kit().entities::<Holding>()[0].amount).map_err(|error| error.kind())
    };
    assert_eq!(amount_by("single", 1, 1), Ok(3));
    assert_eq!(amount_by("double", 1, 2), Ok(6));
    assert_eq!(amount_by("single", 1, 1), Err(supra_indexer::ErrorKind::Superseded));
    assert_eq!(amount_by("single", 2, 1), Ok(3));
}
