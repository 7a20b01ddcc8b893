//! The options of a sink that a program defines.

use std::sync::{Arc, Mutex};

use diesel::prelude::*;
use supra_indexer::prelude::*;
use supra_indexer::{Message, OnRefusal, Sink, SinkOptions};
use supra_indexer_testkit::supra::{Chain, Node};
use supra_indexer_tests::events::{Everything, EverythingRow, Swap, everything};

use crate::support::{Db, Swaps};
use crate::values;

on_both_databases!(a_message_gives_its_row_with_every_value);

/// It keeps the messages of each call that it has taken.
#[derive(Clone)]
struct Keeper {
    options: SinkOptions,
    refused_blocks: &'static [i64],
    calls: Arc<Mutex<Vec<Vec<Message>>>>,
}

impl Keeper {
    fn new(options: SinkOptions) -> Self {
        Self { options, refused_blocks: &[], calls: Arc::default() }
    }

    /// The blocks of the rows of each call.
    fn blocks(&self) -> Vec<Vec<i64>> {
        let blocks_of =
            |call: &Vec<Message>| call.iter().map(|message| message.block_height).collect();
        self.calls.lock().unwrap().iter().map(blocks_of).collect()
    }
}

impl Sink for Keeper {
    const NAME: &str = "keeper";

    fn options(&self) -> SinkOptions {
        self.options.clone()
    }

    async fn publish(&self, messages: &[Message]) -> Result<(), StoreError> {
        if messages.iter().any(|message| self.refused_blocks.contains(&message.block_height)) {
            return Err(StoreError::rejection("too large"));
        }
        self.calls.lock().unwrap().push(messages.to_vec());
        Ok(())
    }
}

fn run(chain: &Chain, db: &Db, sinks: &[&Keeper]) -> Result<(), supra_indexer::Error> {
    let node = Node::start(chain);
    let config =
        IndexerConfig::new().rpc_url(node.url()).database_url(&db.url).last_block(chain.tip());
    let indexer =
        Indexer::new(config).migrations(migrations!()).index::<Swap>().index::<Everything>();
    let indexer = sinks.iter().fold(indexer, |indexer, sink| indexer.sink(Keeper::clone(sink)));
    tokio::runtime::Runtime::new().unwrap().block_on(indexer.shutdown(std::future::pending()).run())
}

fn a_message_gives_its_row_with_every_value(db: &Db) {
    let chain = Chain::new();
    let mut with_null = values::everything();
    with_null["anything"] = serde_json::Value::Null;
    chain.push_events(
        &[values::everything(), with_null].map(|data| ("0xa::types::Everything", data)),
    );
    let keeper = Keeper::new(SinkOptions::new());
    run(&chain, db, &[&keeper]).unwrap();

    let stored: Vec<EverythingRow> = db
        .with(|c| {
            with_connection!(c, |db| everything::table.order(everything::event_index).load(db))
        })
        .unwrap();
    let messages = keeper.calls.lock().unwrap().concat();
    let rows = Vec::from_iter(
        messages.iter().map(|message| message.event::<Everything>().unwrap().unwrap()),
    );
    assert_eq!((rows.len(), rows), (2, stored));
    assert_eq!(messages[0].event::<Swap>().unwrap(), None);
}

#[test]
fn sinks_of_one_type_each_have_their_own_options() {
    let (swaps, db) = (Swaps::new(24, |n| 1 + n / 3), Db::sqlite());
    run(&swaps.chain, &db, &[]).unwrap();
    let whole = Keeper::new(SinkOptions::new().start(7));
    let small = Keeper::new(
        SinkOptions::new().name("small").table("swap?block_height.lte=2").batch_rows(4),
    );
    let picky = SinkOptions::new().name("picky").on_refusal(OnRefusal::SetAside);
    let picky = Keeper { refused_blocks: &[3, 8], ..Keeper::new(picky) };
    run(&swaps.chain, &db, &[&whole, &small, &picky]).unwrap();

    assert_eq!(whole.blocks(), [[7, 7, 7, 8, 8, 8]]);
    assert_eq!(small.blocks(), [vec![1, 1, 1, 2], vec![2, 2]]);
    assert_eq!(picky.blocks().concat(), [1, 2, 4, 5, 6, 7].map(|block| [block; 3]).concat());
    assert_eq!(db.status_of("picky:swap")["set_aside"]["rows"], 6);
    assert_eq!(
        (db.checkpoint("keeper:everything"), db.checkpoint("small:everything")),
        (Some(8), None)
    );

    let refusal = |sinks: &[&Keeper]| run(&swaps.chain, &db, sinks).unwrap_err().to_string();
    assert!(refusal(&[&whole, &whole]).contains("`keeper` is taken"));
    assert!(
        refusal(&[&Keeper::new(SinkOptions::new().batch_rows(0))]).contains("cannot have 0 rows")
    );
}
