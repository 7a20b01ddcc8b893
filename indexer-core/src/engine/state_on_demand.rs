//! The nodes for the lookups of a subcommand. It connects to them only if some key has no answer.

use async_trait::async_trait;
use tokio::sync::OnceCell;

use super::{Engine, RowsFromNodes};
use crate::Error;
use crate::chain_state::{ChainState, StateRoutes};
use crate::db::checkpoints::Checkpoint;

pub(crate) struct StateOnDemand {
    nodes: RowsFromNodes,
    /// Its tasks follow the nodes.
    engine: OnceCell<Engine>,
}

impl StateOnDemand {
    pub fn new(nodes: RowsFromNodes) -> Self {
        Self { nodes, engine: OnceCell::new() }
    }

    /// Any collector that has run serves to check that the nodes have the database's chain.
    async fn connect(&self) -> Result<Engine, Error> {
        let RowsFromNodes { collectors, settings, database } = &self.nodes;
        let all = database.read(|db| Ok(Checkpoint::all(db)?)).await?;
        for collector in collectors {
            if let Some(stored) = all.iter().find(|stored| stored.name == collector.name) {
                return Engine::for_history(collector, stored, settings).await;
            }
        }
        Err(Error::setup("nothing has been indexed yet", "run the indexer first"))
    }
}

#[async_trait]
impl ChainState for StateOnDemand {
    async fn routes(&self) -> Result<StateRoutes, Error> {
        Ok(self.engine.get_or_try_init(|| self.connect()).await?.source.state_routes())
    }
}
