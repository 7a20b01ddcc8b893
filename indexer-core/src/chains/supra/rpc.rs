//! The requests that the Supra source makes, apart from how they travel.

use std::ops::Range;

use supra_indexer_model::abi::Module;
use supra_indexer_model::move_type::{Account, ModuleId, StructType};

use super::block::{BlockFilter, FilteredBlock};
use crate::RawEvent;
use crate::height::Height;
use crate::net::{Fault, Node};

/// The most events that a node puts in one page.
pub(super) const PAGE_EVENTS: usize = 100;

/// A Supra node.
pub(crate) trait Rpc: Node {
    fn events(
        &self,
        event: &StructType,
        query: Query,
    ) -> impl Future<Output = Result<Page, Fault>> + Send;

    fn block(
        &self,
        height: Height,
        filters: &[BlockFilter],
    ) -> impl Future<Output = Result<FilteredBlock, Fault>> + Send;

    fn module(&self, id: &ModuleId) -> impl Future<Output = Result<ModuleReply, Fault>> + Send;

    /// The names of the first `count` modules of `account`; none if the node does not say.
    fn module_names(
        &self,
        account: &Account,
        count: usize,
    ) -> impl Future<Output = Result<Vec<String>, Fault>> + Send;
}

/// A request for one page of events.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Query {
    /// Sent with every page, because a cursor does not remember them.
    pub heights: Range<Height>,
    pub cursor: Option<String>,
}

/// One page: events in ascending order of height, all within the query's.
pub(crate) struct Page {
    pub events: Vec<RawEvent>,
    /// Absent at the end of the range. A short or empty page does not mean the end.
    pub next_cursor: Option<String>,
    pub query: Query,
    /// How many events were asked for.
    pub limit: usize,
}

impl Page {
    pub fn is_full(&self) -> bool {
        self.events.len() >= self.limit
    }
}

pub(crate) enum ModuleReply {
    Abi(Module),
    /// The module exists, but no ABI that we can read came with it.
    NoAbi,
    /// Either the module or the whole route is missing.
    NotFound,
}
