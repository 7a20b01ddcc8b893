//! Where the settings say that checkpoints are polled from.

use url::Url;

use super::checkpoint::Parts;
use super::endpoint::Endpoint;
use super::folder::Folder;
use super::grpc::Grpc;
use super::store::Store;
use super::store_range::{SearchHints, StoreRange};
use crate::Error;
use crate::config::{NodeSettings, Settings};
use crate::net::http::Http;

const IN_FLIGHT: usize = 64;
/// The public nodes have documented 100 requests in 30 s. The chain makes more checkpoints than that.
const PUBLIC_RATE: f64 = 3.0;

const CHOICES: &str =
    "pass one of `--remote-store-url`, `--rpc-url` (or `--network`) and `--local-ingestion-path`";

pub(super) enum Polled {
    Nodes { nodes: Vec<Grpc>, are_all_public: bool },
    Store(Box<Store>),
    Folder(Folder),
}

impl Polled {
    pub fn new(settings: &Settings, parts: Parts) -> Result<Self, Error> {
        let Settings { nodes: settings, sui, .. } = settings;
        let caps = settings.caps(IN_FLIGHT, None);
        match (&sui.store_url, &sui.folder, &*settings.urls, settings.network) {
            (Some(url), None, [], _) => {
                let http = Http::new(url.clone(), settings.outbound(url, caps))?;
                Ok(Self::Store(Box::new(Store::new(http))))
            }
            (None, Some(path), [], _) => Ok(Self::Folder(Folder::new(path.clone(), caps, parts))),
            (None, None, [], None) => {
                Err(Error::usage("there is nowhere to poll checkpoints from", CHOICES))
            }
            (None, None, ..) => {
                let urls =
                    settings.urls_or(|network| format!("https://fullnode.{network}.sui.io"))?;
                let nodes = urls.iter().map(|url| node(settings, url, parts));
                let nodes = nodes.collect::<Result<_, _>>()?;
                Ok(Self::Nodes { nodes, are_all_public: urls.iter().all(is_public) })
            }
            _ => {
                Err(Error::usage("two kinds of place to poll checkpoints from are given", CHOICES))
            }
        }
    }

    /// Only a store needs `hints`, since it cannot say which checkpoints it has.
    pub fn into_endpoints(self, hints: SearchHints) -> Vec<Endpoint> {
        match self {
            Self::Nodes { nodes, .. } => nodes.into_iter().map(Endpoint::Node).collect(),
            Self::Store(store) => vec![Endpoint::Store(Box::new(StoreRange::new(*store, hints)))],
            Self::Folder(folder) => vec![Endpoint::Folder(folder)],
        }
    }
}

fn is_public(node: &Url) -> bool {
    node.domain().is_some_and(|host| host.ends_with(".sui.io"))
}

/// The client of the node at `url`.
pub(super) fn node(settings: &NodeSettings, url: &Url, parts: Parts) -> Result<Grpc, Error> {
    let caps = settings.caps(IN_FLIGHT, is_public(url).then_some(PUBLIC_RATE));
    Grpc::new(url, settings.outbound(url, caps), parts)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::IndexerConfig;

    #[tokio::test]
    async fn only_a_public_node_has_a_cap_on_its_rate_by_default() {
        let settings = IndexerConfig::new().check().unwrap().pipeline.nodes;
        let is_capped = |url: &str| {
            // No connection is made before the first request.
            let node = node(&settings, &url.parse().unwrap(), Parts::default()).unwrap();
            node.limiter().paced_timeout(Duration::ZERO) > Duration::ZERO
        };
        assert!(is_capped("https://fullnode.mainnet.sui.io"));
        assert!(!is_capped("https://sui.io.example"));
    }
}
