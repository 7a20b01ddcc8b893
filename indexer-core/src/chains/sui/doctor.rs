//! What `doctor` tries on a Sui node or checkpoint store.

use std::sync::Arc;

use supra_indexer_model::address::MoveAddress;
use tokio::time::timeout;

use super::checkpoint::Parts;
use super::checkpoint::{self, Summary};
use super::endpoint::Endpoint;
use super::grpc::{Grpc, PackageReply};
use super::polled::{Polled, node};
use super::store::Store;
use super::store_range::SearchHints;
use super::stream::CheckpointStream;
use crate::Error;
use crate::config::Settings;
use crate::height::Height;
use crate::net::{Fault, Node, websocket};
use crate::source::Stream;
use crate::source::doctor::NotConfirmed::{Broken, Untried};
use crate::source::doctor::{Finding, NotConfirmed, Report, STREAM_TIMEOUT, ask, identify, only};

/// Servers, and a store's concurrent writers, should all be done with checkpoints this far below the tip.
const MARGIN: u64 = 20;
const CHECKPOINTS_READ: u64 = 3;
const CHECKPOINTS_STREAMED: usize = 3;
/// Clear of the oldest checkpoint, which may be pruned at any moment.
const PRUNING_MARGIN: u64 = 1_000;
/// The framework, which every network has.
const FRAMEWORK: &str = "0x2";

pub(super) async fn examine(all_settings: &Settings) -> Result<Report, Error> {
    let settings = &all_settings.nodes;
    let streaming_url = settings.streaming_url.clone().map(websocket::as_http);
    let node_of_stream =
        streaming_url.map(|url| node(settings, &url, Parts::default())).transpose()?;
    let hints = SearchHints {
        likely_checkpoints: vec![Height::GENESIS.next()],
        node_of_stream: node_of_stream.clone(),
        ..SearchHints::default()
    };
    let polled = only(Polled::new(all_settings, Parts::default())?.into_endpoints(hints))?;
    let (chain_id, tip) = identify(&polled, settings).await?;

    let mut report = Report::new(polled.name(), &chain_id, tip);
    report.check("checkpoints", checkpoints(&polled, tip).await);
    match &polled {
        Endpoint::Node(node) => report.check("pruning", pruning(&polled, node).await),
        Endpoint::Store(range) => examine_store(&range.store, tip, &mut report).await,
        Endpoint::Folder(_) => {}
    }
    if let Some(node) = node_of_stream.as_ref().or(polled.as_node()) {
        report.check("packages", packages(node).await);
        if settings.streams {
            report.check("stream", stream(node).await);
        }
    }
    if let Some(node) = &node_of_stream {
        report.check("same chain", same_chain(&polled, tip, node).await);
    }
    Ok(report)
}

/// Reads a checkpoint as an indexer does. Returns its summary, and how many events it has.
async fn read(endpoint: &Endpoint, height: Height) -> Result<(Summary, usize), Fault> {
    let count_events = |whole: super::proto::Checkpoint, summary: Summary| {
        let mut events = 0;
        for transaction in &whole.transactions {
            checkpoint::transaction_digest(transaction)?;
            events += checkpoint::events(transaction)?.len();
        }
        checkpoint::read(&whole, &summary, &[])?;
        Ok((summary, events))
    };
    ask(|| async {
        match endpoint.read(height, count_events).await? {
            Some(found) => Ok(found),
            None => Err(endpoint.absence(height).await),
        }
    })
    .await
}

async fn checkpoints(endpoint: &Endpoint, tip: Height) -> Finding {
    let first = tip.saturating_sub(MARGIN);
    let last = tip.min(first + (CHECKPOINTS_READ - 1));
    let mut previous_digest = None;
    let mut all_events = 0;
    for height in first.until(last.next()) {
        let (summary, events) = read(endpoint, height).await?;
        if previous_digest.is_some() && summary.previous_digest != previous_digest {
            return Err(Broken(format!("checkpoint {height} does not follow the one before it")));
        }
        previous_digest = Some(summary.digest);
        all_events += events;
    }
    Ok(format!(
        "{first} to {last} follow one another, with all their transactions and {all_events} events"
    ))
}

async fn pruning(endpoint: &Endpoint, node: &Grpc) -> Finding {
    let info = ask(|| node.info()).await?;
    let margin =
        PRUNING_MARGIN.min(info.oldest.to_u64()).min(info.tip.blocks_above(info.oldest) / 2);
    // Checkpoint 0 is large, and may be kept when those after it are not.
    let early = (info.oldest + margin).max(Height::GENESIS.next()).min(info.tip);
    match read(endpoint, early).await {
        Ok(_) => Ok(format!("it keeps the checkpoints from {}, and serves {early}", info.oldest)),
        Err(fault) => Err(Broken(format!(
            "it says that it keeps the checkpoints from {}, but for {early}: {fault}",
            info.oldest
        ))),
    }
}

async fn examine_store(store: &Store, tip: Height, report: &mut Report) {
    let describe = |stated: Result<Option<Height>, Fault>| match stated? {
        Some(height) => {
            Ok(format!("it names checkpoint {height}, {} below the tip", tip.blocks_above(height)))
        }
        None => Ok("it is not served, or names no checkpoint".to_owned()),
    };
    report.note("watermark", describe(ask(|| store.watermark()).await));
    report.note("epochs.json", describe(ask(|| store.end_of_last_epoch()).await));
    let history = match ask(|| store.has(Height::GENESIS.next())).await {
        Ok(true) => Ok("it keeps the start of the chain".to_owned()),
        Ok(false) => Ok("its early checkpoints have expired".to_owned()),
        Err(fault) => Err(fault.into()),
    };
    report.note("history", history);
}

async fn packages(node: &Grpc) -> Finding {
    let MoveAddress(framework) = FRAMEWORK.parse().expect("the framework has an address");
    match ask(|| node.package(framework)).await? {
        PackageReply::Found(package) => {
            Ok(format!("{FRAMEWORK} has {} modules", package.modules.len()))
        }
        PackageReply::NotFound => Err(Broken(format!("it does not know the package {FRAMEWORK}"))),
        PackageReply::NotServed => {
            Err(Untried("it serves none, so structs cannot be checked against it".to_owned()))
        }
    }
}

async fn stream(node: &Grpc) -> Finding {
    let subscribed = ask(|| CheckpointStream::subscribe(node.clone(), Arc::new([]))).await;
    let mut stream = subscribed.map_err(|fault| match fault {
        Fault::Refused(reason) if reason.starts_with("Unimplemented") => {
            Untried("it has none, so an indexer would poll".to_owned())
        }
        fault => NotConfirmed::from(fault),
    })?;
    let mut blocks = Vec::new();
    while blocks.len() < CHECKPOINTS_STREAMED {
        let silent = |_| Broken(format!("no checkpoint came for {STREAM_TIMEOUT:?}"));
        blocks.push(timeout(STREAM_TIMEOUT, stream.next()).await.map_err(silent)??);
    }
    if let Some(pair) = blocks.windows(2).find(|pair| pair[0].height + 1 != pair[1].height) {
        return Err(Broken(format!("checkpoint {} came after {}", pair[1].height, pair[0].height)));
    }
    let (polled, _) = read(&Endpoint::Node(node.clone()), blocks[0].height).await?;
    if blocks[0].hash != Some(polled.digest) {
        return Err(Broken(format!(
            "its checkpoint {} is not the one that polling gives",
            polled.height
        )));
    }
    Ok(format!(
        "{CHECKPOINTS_STREAMED} checkpoints came in order, and the first is as polling gives it"
    ))
}

async fn same_chain(polled: &Endpoint, tip: Height, node: &Grpc) -> Finding {
    let height = tip.min(ask(|| node.info()).await?.tip).saturating_sub(MARGIN);
    let (from_poll, _) = read(polled, height).await?;
    let (from_stream, _) = read(&Endpoint::Node(node.clone()), height).await?;
    if from_poll.digest != from_stream.digest {
        return Err(Broken(format!("the node of the stream has another checkpoint {height}")));
    }
    Ok(format!("the node of the stream has the same checkpoint {height}"))
}
