//! The times of many blocks, from the event that begins each. No node is known for sure to list it.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;
use supra_indexer_model::move_type::StructType;

use crate::Timestamp;
use crate::chains::supra::client::Client;
use crate::chains::supra::rpc::{PAGE_EVENTS, Query};
use crate::height::Height;
use crate::net::Fault;

pub(in crate::chains::supra) const NEW_BLOCK_EVENT: &str = "0x1::block::NewBlockEvent";
/// A node that lacks the event of more blocks in a span than this does not list it.
const MAX_MISSING_BLOCKS: usize = 10;

#[derive(Deserialize)]
struct NewBlockEvent<'a> {
    time_microseconds: &'a str,
}

/// The times of `blocks`, of which a few may be missing.
pub(super) async fn times(
    node: &Client,
    blocks: Range<Height>,
) -> Result<BTreeMap<Height, Timestamp>, Fault> {
    let refused = |reason: &str| Fault::Refused(reason.to_owned());
    let ty: StructType = NEW_BLOCK_EVENT.parse().expect("the constant is a type");
    let mut times = BTreeMap::new();
    let mut next = blocks.start;
    while next < blocks.end {
        let query = Query { heights: next..blocks.end, cursor: None };
        let page = node.page(&ty, query, PAGE_EVENTS).await?;
        let Some(last) = page.events.last() else { break };
        next = last.block_height.next();
        for event in &page.events {
            let time = event.json().ok().and_then(time_of);
            let time = time.ok_or_else(|| refused("one has no valid time"))?;
            if times.insert(event.block_height, time).is_some() {
                return Err(refused("the node lists several for one block"));
            }
        }
    }
    let missing = blocks.start.until(blocks.end).count() - times.len();
    if times.is_empty() || missing > MAX_MISSING_BLOCKS {
        return Err(refused("the node does not list one for each block"));
    }
    if !times.values().is_sorted() {
        return Err(refused("their times are out of order"));
    }
    Ok(times)
}

fn time_of(event: NewBlockEvent<'_>) -> Option<Timestamp> {
    Timestamp::from_unix_micros(event.time_microseconds.parse().ok()?)
}
