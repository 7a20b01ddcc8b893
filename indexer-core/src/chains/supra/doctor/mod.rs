//! What `doctor` tries on a Supra node.

mod checks;
mod probes;
mod transactions;

use supra_indexer_model::move_type::StructType;

use super::client::Client;
use super::{clients, stream};
use crate::Error;
use crate::config::NodeSettings;
use crate::height::Height;
use crate::net::Node;
use crate::source::doctor::{Report, ask, identify, only};

/// Some network has each of these in most stretches of blocks.
const COMMON_EVENTS: [&str; 2] = ["0x1::coin::CoinDeposit", "0x1::fungible_asset::Deposit"];

struct Examiner {
    client: Client,
}

/// Takes its samples from `event`, or else from a common one.
pub(super) async fn examine(
    settings: &NodeSettings,
    event: Option<StructType>,
) -> Result<Report, Error> {
    let examiner = Examiner { client: only(clients(settings)?)? };
    let client = &examiner.client;
    let (chain_id, tip) = identify(client, settings).await?;
    let end = tip.saturating_sub(checks::MARGIN_BLOCKS);
    let oldest = ask(|| client.oldest(end)).await;

    let common = || COMMON_EVENTS.iter().filter_map(|event| event.parse().ok()).collect();
    let events: Vec<_> = event.map_or_else(common, |event| vec![event]);
    let mut report = Report::new(client.name(), &chain_id, tip);
    let sample = examiner.sample(&events, *oldest.as_ref().unwrap_or(&Height::GENESIS), end).await;
    report.check("events", sample.as_ref().map(ToString::to_string).map_err(Clone::clone));
    match &sample {
        Ok(sample) => {
            report.check("paging", examiner.paging(sample).await);
            report.check("range ends", examiner.range_ends(sample).await);
            report.check("blocks", examiner.blocks(sample).await);
            report.check("ABI", examiner.abi(sample).await);
        }
        Err(_) => report.lacks_sample(
            "name a type that is in use with `--event`; if that gives none either, try another node",
        ),
    }
    // On a route that is not sound, the unusual transactions would only repeat that.
    let is_route_sound = report.broken_count() == 0;
    report.check("pruning", async { examiner.pruning(&events[0], oldest?).await }.await);
    for server in stream::servers(settings, [client].into_iter())? {
        report.check("stream", examiner.stream(server, &chain_id, &events).await);
    }
    if let Ok(sample) = &sample {
        if is_route_sound {
            examiner.examine_transactions(sample, &mut report).await;
        }
        examiner.probe(sample, tip, settings, &mut report).await;
    }
    Ok(report)
}
