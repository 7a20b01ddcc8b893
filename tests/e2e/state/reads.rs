//! How many statements a cache needs. They are counted where Diesel sends them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use diesel::PgConnection;
use diesel::connection::{Connection, InstrumentationEvent};
use diesel::r2d2::{self, ConnectionManager, CustomizeConnection};
use supra_indexer::prelude::*;
use supra_indexer_testkit::supra::Chain;
use supra_indexer_tests::state::{Holding, Leader, Step};

use super::{indexer, step};
use crate::support::Db;

const OWNERS: u32 = 3_000;

type Registration = fn(Indexer) -> Indexer;

/// Counts the statements whose text has this in it.
#[derive(Debug)]
struct Counter(&'static str, Arc<AtomicUsize>);

impl CustomizeConnection<PgConnection, r2d2::Error> for Counter {
    fn on_acquire(&self, db: &mut PgConnection) -> Result<(), r2d2::Error> {
        let (text, count) = (self.0, Arc::clone(&self.1));
        db.set_instrumentation(move |event: InstrumentationEvent<'_>| {
            if let InstrumentationEvent::StartQuery { query, .. } = event {
                count.fetch_add(query.to_string().contains(text).into(), Ordering::Relaxed);
            }
        });
        Ok(())
    }
}

/// Indexes one more step for each owner, and returns how many statements had `text` in them.
fn count_statements(
    db: &Db,
    chain: &Chain,
    cache_mib: f64,
    text: &'static str,
    add: Registration,
) -> usize {
    for first in (0..OWNERS).step_by(500) {
        let steps = (first..first + 500).map(|owner| step(1, owner, "a", 1, None));
        chain.push_events(&Vec::from_iter(steps));
    }
    let count = Arc::new(AtomicUsize::new(0));
    let pool =
        r2d2::Pool::builder().connection_customizer(Box::new(Counter(text, Arc::clone(&count))));
    let pool = pool.build(ConnectionManager::<PgConnection>::new(&db.url)).unwrap();
    db.kit().index(chain, |config| add(indexer(config.cache_mib(cache_mib)).pool(pool))).unwrap();
    count.load(Ordering::Relaxed)
}

#[test]
fn a_cold_cache_reads_and_writes_in_bulk() {
    let holdings = |indexer: Indexer| {
        indexer.project(Reducer::new("holdings").writes::<Holding>().on::<Step>(|step, tables| {
            tables.entry::<Holding>((step.owner, step.name))?.amount += 1;
            tables.entry::<Holding>((step.owner, "constant".to_owned()))?.amount += 1;
            Ok(())
        }))
    };
    let cases: [(_, Registration, _); 2] = [
        (r#""holding""#, holdings, "holding"),
        (r#""leader""#, Indexer::rollup::<Leader>, "leader"),
    ];
    for (quoted, add, table) in cases {
        let (db, chain) = (Db::postgres(), Chain::new());
        for run in 1..=2 {
            let statements = count_statements(&db, &chain, 32.0, quoted, add);
            assert!((1..100).contains(&statements), "{statements} statements on {table}");
            assert_eq!(db.value("count(*)", &format!("{table} WHERE amount <> {run}")), "0");
        }
    }
}

#[test]
fn a_build_reads_no_row_for_a_new_key() {
    // The smaller cache holds a quarter of the rows, and may mistake a key for one that it has dropped.
    for (cache_mib, most_reads) in [(32.0, 0), (0.25, 2)] {
        let (db, chain) = (Db::postgres(), Chain::new());
        let reads =
            || count_statements(&db, &chain, cache_mib, "LATERAL", Indexer::rollup::<Leader>);
        assert!(reads() <= most_reads);
        assert!(reads() > most_reads);
    }
}
