//! Programs that go on after an indexer's run has returned.

use std::time::Duration;

use supra_indexer::prelude::*;
use tokio::signal::unix::{SignalKind, signal};

use crate::events::Swap;

/// What each of them prints once its short run has returned.
pub const RUN_RETURNED: &str = "the short run has returned";

fn indexer(config: IndexerConfig) -> Indexer {
    Indexer::new(config).migrations(migrations!()).index::<Swap>()
}

async fn short_run(config: IndexerConfig) -> Result<(), supra_indexer::Error> {
    indexer(config.last_block(0).database_url("sqlite://:memory:")).run().await
}

/// Has no handler of signals, and never ends by itself.
pub async fn without_handler(config: IndexerConfig) -> Result<(), supra_indexer::Error> {
    short_run(config).await?;
    println!("{RUN_RETURNED}");
    std::future::pending().await
}

/// Installs its own handler `before`, `during` or `after` a short run, and takes a while to stop.
/// With `beside`, it installs it before a run that only a signal ends.
pub async fn with_handler(config: IndexerConfig, when: &str) -> Result<(), supra_indexer::Error> {
    let listen = async { signal(SignalKind::terminate()).expect("a handler can be installed") };
    let (outcome, mut terminate) = match when {
        "before" => {
            let terminate = listen.await;
            (short_run(config).await, terminate)
        }
        "during" => tokio::join!(biased; short_run(config), listen),
        "after" => (short_run(config).await, listen.await),
        _ => {
            let terminate = listen.await;
            (indexer(config).run().await, terminate)
        }
    };
    println!("{RUN_RETURNED}");
    terminate.recv().await;
    tokio::time::sleep(Duration::from_millis(200)).await;
    outcome
}

/// Runs a second indexer, which goes on until a signal.
pub async fn with_two_indexers(config: IndexerConfig) -> Result<(), supra_indexer::Error> {
    let first = async {
        short_run(config.clone()).await?;
        println!("{RUN_RETURNED}");
        Ok(())
    };
    tokio::try_join!(first, indexer(config.clone()).run()).map(drop)
}
