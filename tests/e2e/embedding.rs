//! The indexer inside another program, with its pool, its shutdown signal and hand-written parts.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use diesel::prelude::*;
use diesel::r2d2::{ConnectionManager, Pool};
use supra_indexer::prelude::*;
use supra_indexer::{Message, Sink};
use supra_indexer_testkit::supra::{Node, samples};
use supra_indexer_tests::events::Swap;

use crate::support::{Db, Swaps};

on_both_databases!(a_store_shares_the_transaction_of_its_checkpoint);

struct Tick(u64);

impl HasBlockHeight for Tick {
    fn block_height(&self) -> u64 {
        self.0
    }
}

struct Reply;

impl ExtractEventData<Tick> for Reply {
    const EVENT_TYPE: &str = "liquidity_pool::SwapEvent";

    fn extract(event: &RawEvent) -> Result<Tick, DecodeError> {
        assert_ne!(event.block_height(), 7, "a careless decoder");
        Ok(Tick(event.block_height()))
    }
}

/// It adds to a total, so anything that it wrote outside a committed transaction would show.
struct Counter(Arc<AtomicUsize>);

impl EventStore<Tick> for Counter {
    const NAME: &str = "total";

    fn store(
        &self,
        connection: &mut DbConnection<'_>,
        _: RangeInclusive<i64>,
        ticks: &[Tick],
    ) -> Result<(), StoreError> {
        let add = diesel::sql_query(format!("UPDATE total SET events = events + {}", ticks.len()));
        with_connection!(connection, |db| add.execute(db))?;
        match self.0.fetch_add(1, Ordering::Relaxed) {
            0 => Err(StoreError::new("not this time")),
            1 => panic!("a careless store"),
            _ => Ok(()),
        }
    }
}

fn a_store_shares_the_transaction_of_its_checkpoint(db: &Db) {
    let swaps = Swaps::new(1_000, |n| n);
    let node = Node::start(&swaps.chain);
    db.execute("CREATE TABLE total (events bigint NOT NULL); INSERT INTO total VALUES (0)");
    let pool: supra_indexer::Pool = match db.is_postgres() {
        true => Pool::new(ConnectionManager::<PgConnection>::new(&db.url)).unwrap().into(),
        false => Pool::new(ConnectionManager::<SqliteConnection>::new(&db.url)).unwrap().into(),
    };
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let calls = Arc::new(AtomicUsize::new(0));
    let indexer = Indexer::new(IndexerConfig::new().rpc_url(node.url()).contract_address("0xDE"))
        .pool(pool)
        .shutdown(async { drop(stopped.await) })
        .register_collector::<Tick, Reply, _>(Counter(Arc::clone(&calls)));

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let running = runtime.spawn(indexer.run());
    db.wait_for("total", 999);
    drop(stop);
    runtime.block_on(running).unwrap().unwrap();
    assert!(calls.load(Ordering::Relaxed) > 2);
    assert_eq!(db.try_lines("events", "total").unwrap(), ["999"]);
    assert_eq!(db.rows("ingestion_errors", "collector, block_height"), ["total 7"]);
    assert_eq!(db.try_lines("event_type", "block_heights").unwrap(), [samples::SWAP]);
}

#[test]
fn a_name_that_could_clash_is_refused() {
    struct Named<const N: usize>;

    impl<const N: usize> Sink for Named<N> {
        const NAME: &str = ["", "nats:swap", "__own", "Program"][N];

        async fn publish(&self, _: &[Message]) -> Result<(), StoreError> {
            Ok(())
        }
    }

    fn refusal(sink: impl Sink) -> String {
        let indexer = Indexer::new(IndexerConfig::new()).index::<Swap>().sink(sink);
        indexer.router().unwrap_err().to_string()
    }

    for refusal in [refusal(Named::<0>), refusal(Named::<1>), refusal(Named::<2>)] {
        assert!(refusal.contains("cannot be a name"), "{refusal}");
    }
    assert!(refusal(Named::<3>).contains("`Program` is taken"));
}
