//! The nodes of one chain, used as one: each request goes to a node that can answer it, and is
//! tried again for as long as its fault may be transient.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use super::retries::Retries;
use super::{Fault, Interruption, Lane, Node, NodeId, NodePool, Route};
use crate::Error;
use crate::height::Height;

const BRIEF_TIMEOUT: Duration = Duration::from_secs(8);
/// A node that is up to date has the block that is this far below the tip, and has not pruned it.
const RECENT_BLOCKS: u64 = 100;

/// A [`NodePool`], and its nodes with their own type, for the requests that only their chain has.
pub(crate) struct Nodes<N> {
    pool: Arc<NodePool>,
    /// In the order of the pool.
    clients: Vec<Arc<N>>,
}

impl<N: Node> Nodes<N> {
    /// There must be at least one of `clients`.
    pub fn new(clients: Vec<N>) -> Arc<Self> {
        let clients: Vec<_> = clients.into_iter().map(Arc::new).collect();
        let erased = clients.iter().map(|client| Arc::clone(client) as Arc<dyn Node>);
        Arc::new(Self { pool: NodePool::new(erased.collect()), clients })
    }

    pub fn pool(&self) -> &Arc<NodePool> {
        &self.pool
    }

    pub fn all(&self) -> impl Iterator<Item = &N> {
        self.clients.iter().map(|client| &**client)
    }

    /// Sends `request` until a node answers it. `request` gets the node, and the newest block that
    /// is safe to ask of that node.
    pub async fn call<'a, T, F>(
        &'a self,
        route: &Route,
        request: impl Fn(&'a N, Height) -> F,
    ) -> Result<(T, NodeId), Interruption>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let pool = &*self.pool;
        let mut retries = Retries::new(pool, route);
        loop {
            let (id, settled) = pool.choose(route, retries.last_failed_node()).await?;
            let attempt = pool.attempt(id, route.lane, request(&self.clients[id.0], settled));
            let outcome = tokio::select! {
                outcome = attempt => outcome,
                () = pool.members[id.0].answers_again.notified() => continue,
                () = pool.wait_for_better_node(id, route), if self.clients.len() > 1 => {
                    if route.pinned_to.is_some() {
                        return Err(Interruption::NodeUnavailable);
                    }
                    continue;
                }
            };
            match outcome {
                Ok(reply) => return Ok((reply, id)),
                Err(fault) => retries.wait_or_give_up(id, fault).await?,
            }
        }
    }

    /// Like [`Self::call`], for a request that any node can answer and that is not worth a long wait.
    pub async fn ask_briefly<'a, T, F>(&'a self, request: impl Fn(&'a N) -> F) -> Option<T>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let call = self.call(&Route::ANYWHERE, |node, _| request(node));
        match timeout(self.pool.paced_timeout(BRIEF_TIMEOUT), call).await {
            Ok(Ok((reply, _))) => Some(reply),
            Ok(Err(_)) | Err(_) => None,
        }
    }

    /// Like [`Self::call`], for the present state of a node that has reached the block `height`. A
    /// node that is behind would deny what that block has created.
    pub async fn ask_after<'a, T, F>(
        &'a self,
        height: Height,
        request: impl Fn(&'a N) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        self.ask_about(self.recent_from(height), Lane::Backfill, request).await
    }

    /// Like [`Self::ask_after`], and then asks each node in turn while the reply `is_failure`.
    ///
    /// That is for a failure which must not count against a node, since it may be about this one request.
    pub async fn ask_each_after<'a, T, F>(
        &'a self,
        height: Height,
        request: impl Fn(&'a N) -> F,
        is_failure: fn(&T) -> bool,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let mut reply = self.ask_after(height, &request).await?;
        let mut ids = (0..self.clients.len()).map(NodeId);
        while self.clients.len() > 1
            && is_failure(&reply)
            && let Some(id) = ids.next()
        {
            let height = self.recent_from(height);
            let route =
                Route { lane: Lane::Backfill, blocks: Some(height..=height), pinned_to: Some(id) };
            let call = self.call(&route, |node, _| request(node));
            if let Ok(Ok((other, _))) = timeout(self.pool.paced_timeout(BRIEF_TIMEOUT), call).await
            {
                reply = other;
            }
        }
        Ok(reply)
    }

    /// A block from `height` on that every node which is up to date has.
    fn recent_from(&self, height: Height) -> Height {
        height.max(self.pool.tip().saturating_sub(RECENT_BLOCKS)).max(self.pool.oldest())
    }

    /// Like [`Self::call`], for a request that any node with the block `height` can answer.
    pub async fn ask_about<'a, T, F>(
        &'a self,
        height: Height,
        lane: Lane,
        request: impl Fn(&'a N) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let route = Route { lane, blocks: Some(height..=height), pinned_to: None };
        loop {
            match self.call(&route, |node, _| request(node)).await {
                Ok((reply, _)) => return Ok(reply),
                Err(Interruption::Fatal(error)) => return Err(error),
                Err(Interruption::NodeUnavailable) => {}
            }
        }
    }
}
