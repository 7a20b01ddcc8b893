//! What a program can learn of a run without reading prose: the kind of an error, and the log's fields.

use std::error::Error as _;

use diesel::prelude::*;
use serde_json::Value;
use supra_indexer::prelude::*;
use supra_indexer::{Error, ErrorKind, LastBlock};
use supra_indexer_testkit::supra::Node;
use supra_indexer_tests::events::{Swap, SwapRow};

use crate::support::{Db, Process, Swaps, command, index, indexer};

fn run(node: &Node, db: &Db, build: impl FnOnce(IndexerConfig) -> Indexer) -> Result<(), Error> {
    let config = IndexerConfig::new()
        .rpc_url(node.url())
        .database_url(&db.url)
        .contract_address("0xDE")
        .last_block(LastBlock::Latest);
    let indexer = build(config).shutdown(std::future::pending());
    tokio::runtime::Runtime::new().unwrap().block_on(indexer.run())
}

#[test]
fn each_refusal_has_its_kind() {
    let (node, db) = (Node::start(&Swaps::new(20, |n| n).chain), Db::sqlite());
    let kind = |change: fn(IndexerConfig) -> IndexerConfig| {
        run(&node, &db, |config| Indexer::new(change(config)).index::<Swap>()).unwrap_err().kind()
    };
    assert_eq!(kind(|config| config.max_in_flight(0)), ErrorKind::Usage);
    assert_eq!(kind(|config| config.database_url("mysql://")), ErrorKind::Setup);
    assert_eq!(kind(|config| config.database_url("sqlite:///no/such/file")), ErrorKind::Database);
    assert_eq!(kind(|config| config), ErrorKind::Schema);

    indexer(&node.url(), &db, "--events swap --last-block 5").finish().succeeded();
    node.set(|node| node.oldest_block = 10);
    assert_eq!(kind(|config| config), ErrorKind::Pruned);
    node.set(|node| node.chain_id = 7);
    assert_eq!(kind(|config| config), ErrorKind::WrongChain);

    db.execute("INSERT INTO __supra_indexer_versions VALUES (99)");
    assert_eq!(kind(|config| config), ErrorKind::Superseded);
}

#[derive(Clone)]
struct BreaksConstraint;

impl Projection for BreaksConstraint {
    const NAME: &str = "breaks_constraint";
    type Inputs = Swap;

    fn reset(&self, _: &mut DbConnection<'_>) -> Result<(), StoreError> {
        Ok(())
    }
}

impl Handler<Swap> for BreaksConstraint {
    fn handle(&mut self, db: &mut DbConnection<'_>, _: SwapRow) -> Result<(), StoreError> {
        diesel::sql_query("INSERT INTO totals VALUES (-1)").execute(db.postgres()?)?;
        Ok(())
    }
}

#[test]
fn the_error_of_a_handler_is_the_source_of_the_runs() {
    let (node, db) = (Node::start(&Swaps::new(3, |n| n).chain), Db::postgres());
    index(&node, &db, "--events swap").succeeded();
    db.execute("CREATE TABLE totals (total int CONSTRAINT is_positive CHECK (total > 0))");

    let error =
        run(&node, &db, |config| Indexer::new(config).project(BreaksConstraint)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Handler);
    let source = error.source().and_then(|source| source.downcast_ref());
    let Some(diesel::result::Error::DatabaseError(_, details)) = source else { panic!("{error}") };
    assert_eq!(details.constraint_name(), Some("is_positive"));
}

/// The log of a run of the program `journal` at the level `debug`, from a node whose URL has a key.
fn debug_log(format: &str) -> String {
    let (node, db) = (Node::start(&Swaps::new(30, |n| n).chain), Db::sqlite());
    node.set(|node| node.path_prefix = "/hunter2-secret".to_owned());
    let flags = format!("--last-block 29 --log-format {format} --header x-key:hunter2-header");
    let mut command = command("journal", &node.url(), &db, &flags);
    let log = Process::start(command.env("RUST_LOG", "supra_indexer=debug")).finish().succeeded();
    assert!(!log.contains("hunter2"), "{log}");
    log
}

#[test]
fn the_debug_log_shows_requests_batches_and_commits_with_their_worker_and_height() {
    let log = debug_log("json");
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let last_with = |part: &str| {
        let found = lines.iter().rfind(|line| line["message"].as_str().unwrap().contains(part));
        found.unwrap_or_else(|| panic!("no `{part}` in:\n{log}"))
    };
    assert_eq!(last_with("GET /rpc/v3/events/")["level"], "DEBUG");
    for (part, level) in
        [("swap: received", "DEBUG"), ("swap: committed", "DEBUG"), ("swap: at block", "INFO")]
    {
        let line = last_with(part);
        assert_eq!(line["level"], level);
        assert_eq!(line["worker"], "swap");
        assert_eq!(line["height"], 29);
    }
}

#[test]
fn the_text_of_the_log_does_not_repeat_the_fields() {
    let log = debug_log("text");
    assert!(log.contains("swap: committed"), "{log}");
    assert!(!log.contains("worker="), "{log}");
}
