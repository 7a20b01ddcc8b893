//! The parts from which each chain builds its checks for `doctor`.

mod report;

use std::time::Duration;

use reqwest::StatusCode;
use supra_indexer_model::move_type::StructType;

pub use report::Report;
pub(crate) use report::{Finding, NotConfirmed};

use crate::Error;
use crate::config::NodeSettings;
use crate::height::Height;
use crate::net::http::Reply;
use crate::net::{Fault, Node};
use crate::retry::Backoff;

/// Enough to wait about five seconds for a server that lags.
const TRIES: u32 = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// How long a check waits for a stream.
pub(crate) const STREAM_TIMEOUT: Duration = Duration::from_secs(10);

/// What to take samples from. Where nothing is given, a chain takes something common.
pub(crate) struct SampleChoice {
    pub event: Option<StructType>,
    pub program: Option<String>,
}

/// The one node that `nodes` must be.
pub(crate) fn only<N>(nodes: Vec<N>) -> Result<N, Error> {
    match <[N; 1]>::try_from(nodes) {
        Ok([node]) => Ok(node),
        Err(_) => Err(Error::usage("several nodes are given", "examine one at a time")),
    }
}

/// The chain id and the tip of `node`, which must answer and be of any `--network` that is given.
pub(crate) async fn identify(
    node: &dyn Node,
    settings: &NodeSettings,
) -> Result<(String, Height), Error> {
    let unanswered = |fault: Fault| {
        let help = "check its URL, `--chain`, any `--header`, and that the node is running";
        Error::node(format!("no node answers at {}: {fault}", node.name()), help)
    };
    let chain_id = ask(|| node.chain_id()).await.map_err(unanswered)?;
    settings.check_network(node.rules(), &chain_id)?;
    let tip = ask(|| node.tip()).await.map_err(unanswered)?;
    Ok((chain_id, tip))
}

/// Sends `request`, and again after a transient fault, so that one such is not held against the node.
pub(crate) async fn ask<T, F: Future<Output = Result<T, Fault>>>(
    request: impl Fn() -> F,
) -> Result<T, Fault> {
    let mut backoff = Backoff::new();
    let mut tries = 0;
    loop {
        tries += 1;
        let wait = match request().await {
            Err(Fault::Throttled { wait }) if tries < TRIES => {
                wait.unwrap_or(Duration::from_secs(1))
            }
            Err(Fault::Busy(_) | Fault::Down(_) | Fault::Garbled(_)) if tries < TRIES => {
                8 * backoff.delay()
            }
            Err(Fault::TimedOut) if tries == 1 => Duration::ZERO,
            outcome => return outcome,
        };
        tokio::time::sleep(wait.min(LONGEST_WAIT)).await;
    }
}

/// Whether `reply`, which was asked for with gzip and has not been decompressed, uses it.
pub(crate) fn compression(reply: &Reply) -> Finding {
    match reply.header("content-encoding") {
        _ if reply.status != StatusCode::OK => {
            Err(NotConfirmed::Untried(format!("it answered {}", reply.status)))
        }
        Some("gzip") => Ok("its replies come in gzip".to_owned()),
        _ => Ok("its replies come uncompressed".to_owned()),
    }
}
