//! ABIs for the CLI.

use std::sync::Arc;
use std::time::Duration;

use supra_indexer_model::abi::{Abis, Module};
use supra_indexer_model::address::MoveAddress;
use supra_indexer_model::chain::Chain;
use supra_indexer_model::move_type::{ModuleId, StructType};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::config::NodeSettings;
use crate::net::{Node, Nodes};
use crate::source::abi::{Absence, Listing, Modules, Packages, complete, no_such_module};
use crate::{Error, IndexerConfig};

/// A node that only ever answers 429 would otherwise be waited for without end.
const PATIENCE: Duration = Duration::from_secs(24);

/// The CLI's way to a node, with the retries and limits of an indexer.
#[doc(hidden)]
pub struct AbiClient {
    source: Arc<dyn Packages>,
    _monitors: JoinSet<()>,
}

#[doc(hidden)]
impl AbiClient {
    pub async fn connect(chain: Chain, config: IndexerConfig) -> Result<Self, Error> {
        let settings = config.check()?.nodes;
        match chain {
            Chain::Supra => Self::over(crate::chains::supra::nodes(&settings)?, &settings).await,
            #[cfg(feature = "sui")]
            Chain::Sui => {
                Self::over(crate::chains::sui::nodes(&settings, &Arc::default())?, &settings).await
            }
            _ => Err(Error::setup(
                format!("a {chain:?} node cannot be asked for ABIs"),
                "pass `--abi FILE`",
            )),
        }
    }

    async fn over<N: Node>(nodes: Arc<Nodes<N>>, settings: &NodeSettings) -> Result<Self, Error>
    where
        Nodes<N>: Packages,
    {
        let mut monitors = JoinSet::new();
        let connected = nodes.connect(&mut monitors, settings.poll_interval, Duration::ZERO);
        let chain_id = timeout(PATIENCE, connected).await.map_err(|_| {
            Error::node("the node is too busy to answer", "try again later, or pass `--abi FILE`")
        })??;
        settings.check_network::<N>(&chain_id)?;
        Ok(Self { source: nodes, _monitors: monitors })
    }

    pub async fn module(&self, id: &ModuleId) -> Result<Module, Error> {
        self.source.module(id, true).await.map_err(|absence| match absence {
            Absence::NoSuchModule(help) => no_such_module(id, help),
            Absence::NotServed => Error::node(
                format!("the node serves no ABI for `{id}`"),
                "check the address, the module and the network, or pass `--abi FILE`",
            ),
        })
    }

    /// All the modules at `address`.
    pub async fn package(&self, address: MoveAddress) -> Result<Listing, Error> {
        self.source.package(address).await.map_err(|absence| match absence {
            Absence::NoSuchModule(help) => {
                Error::decode(format!("the chain has no package `{address}`"), help)
            }
            Absence::NotServed => Error::node(
                format!("the node gives no whole list of the modules at `{address}`"),
                "check the address and the network, name each module, or pass `--abi FILE`",
            ),
        })
    }

    /// Adds what can be had of the modules that the fields of `events` need.
    pub async fn complete(&self, abis: &mut Abis, events: &[StructType]) {
        let source: Arc<dyn Modules> = self.source.clone();
        complete(&source, abis, events).await;
    }
}
