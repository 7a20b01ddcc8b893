//! ABIs for the CLI.

use std::sync::Arc;
use std::time::Duration;

use supra_indexer_model::abi::{Abis, Module};
use supra_indexer_model::address::MoveAddress;
use supra_indexer_model::chain::Chain;
use supra_indexer_model::move_type::{ModuleId, StructType};
use tokio::time::timeout;

use crate::source::abi::{
    AbiNodes, Absence, Modules, PackageAbis, Packages, complete, no_such_module,
};
use crate::tasks::TaskGroup;
use crate::{Error, IndexerConfig, chains};

/// A node that only ever answers 429 would otherwise be waited for without end.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(24);

/// The CLI's way to a node, with the retries and limits of an indexer.
#[doc(hidden)]
pub struct AbiClient {
    source: Arc<dyn Packages>,
    _monitors: TaskGroup,
}

#[doc(hidden)]
impl AbiClient {
    pub async fn connect(chain: Chain, config: IndexerConfig) -> Result<Self, Error> {
        let settings = config.check()?.pipeline;
        let nodes = match chains::support(crate::Chain::from_model(chain)) {
            Ok(support) => support.abi_nodes(&settings)?,
            Err(_) => None,
        };
        let Some(AbiNodes { pool, packages }) = nodes else {
            let problem = format!("a {chain:?} node cannot be asked for ABIs");
            return Err(Error::setup(problem, "pass `--abi FILE`"));
        };

        let monitors = TaskGroup::new();
        let connected = pool.connect(&monitors, settings.nodes.poll_interval, Duration::ZERO);
        let chain_id = timeout(CONNECT_TIMEOUT, connected).await.map_err(|_| {
            Error::node("the node is too busy to answer", "try again later, or pass `--abi FILE`")
        })??;
        settings.nodes.check_network(pool.rules(), &chain_id)?;
        Ok(Self { source: packages, _monitors: monitors })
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
    pub async fn package(&self, address: MoveAddress) -> Result<PackageAbis, Error> {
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
