//! An [`Rpc`] in memory, for the unit tests of the walk, its pages and the fetcher.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use super::rpc::{Query, Rpc, SignatureInfo};
use crate::height::Height;
use crate::net::{Caps, Fault, Limiter, Node, NodeRules, Nodes};
use crate::tasks::TaskGroup;

pub(super) const PROGRAM: &str = "Program";
pub(super) const TIP: Height = Height::from_i64(1_000_000);

const RULES: NodeRules = NodeRules {
    network_ids: [None; 3],
    archive_help: "add an archive",
    refuses_blocks_past_tip: true,
    needs_reference_block: |_| false,
};

pub(super) fn slot(number: i64) -> Height {
    Height::from_i64(number)
}

/// The one transaction of the slot `number`, whose signature is that number.
pub(super) fn entry(number: i64) -> SignatureInfo {
    SignatureInfo {
        signature: number.to_string().into(),
        slot: slot(number),
        err: None,
        transaction_index: None,
    }
}

/// A transaction that has made an inner call, with or without the list of its inner instructions.
fn transaction_json(signature: &str, has_inner_instructions: bool) -> Box<RawValue> {
    let meta = json!({
        "fee": 1,
        "logMessages": ["Program Program invoke [1]", "Program Other invoke [2]"],
        "innerInstructions": has_inner_instructions.then_some(json!([])),
    });
    let body = json!({ "signatures": [signature], "message": { "accountKeys": [PROGRAM] } });
    to_raw_value(&json!({ "meta": meta, "transaction": body })).unwrap()
}

/// What the node has and does. A test may change it at any time.
#[derive(Default)]
pub(super) struct State {
    /// The program's transactions, newest first.
    pub history: Vec<SignatureInfo>,
    pub oldest: Height,
    /// Lists that are sent once each, before any true one.
    pub wrong_lists: VecDeque<Vec<SignatureInfo>>,
    /// Whether every `before` is answered as an unknown one.
    pub knows_no_cursor: bool,
    /// Signatures whose transactions it says that it does not have.
    pub absent: Vec<&'static str>,
    /// The fault of every request for a transaction.
    pub outage: Option<Fault>,
    /// How many more transactions come without their inner instructions.
    pub incomplete_replies: usize,
    pub lists_sent: usize,
    pub transactions_asked: usize,
}

pub(super) struct FakeNode {
    state: Arc<Mutex<State>>,
    limiter: Limiter,
}

/// One connected [`FakeNode`].
pub(super) struct FakeNetwork {
    pub nodes: Arc<Nodes<FakeNode>>,
    state: Arc<Mutex<State>>,
    _monitors: TaskGroup,
}

impl FakeNetwork {
    /// Its program has one transaction in each slot from 1 to `newest`.
    pub async fn with_history_to(newest: i64) -> Self {
        let history = (1..=newest).rev().map(entry).collect();
        let state = Arc::new(Mutex::new(State { history, ..State::default() }));
        let limiter = Limiter::new(Caps { in_flight: 8, per_second: None });
        let nodes = Nodes::new(vec![FakeNode { state: Arc::clone(&state), limiter }]);
        let monitors = TaskGroup::new();
        nodes.pool().connect(&monitors, Duration::from_secs(1), Duration::ZERO).await.unwrap();
        Self { nodes, state, _monitors: monitors }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}

#[async_trait]
impl Node for FakeNode {
    fn rules(&self) -> &'static NodeRules {
        &RULES
    }

    fn name(&self) -> &str {
        "fake"
    }

    fn limiter(&self) -> &Limiter {
        &self.limiter
    }

    async fn chain_id(&self) -> Result<String, Fault> {
        Ok("genesis".to_owned())
    }

    async fn tip(&self) -> Result<Height, Fault> {
        Ok(TIP)
    }

    async fn oldest(&self, _: Height) -> Result<Height, Fault> {
        Ok(self.state.lock().oldest)
    }
}

impl Rpc for FakeNode {
    async fn transactions(&self, _: &[&str]) -> Result<Vec<Option<Box<RawValue>>>, Fault> {
        Err(Fault::Refused("it takes no batches".to_owned()))
    }

    fn quote(&self, text: &str) -> String {
        text.to_owned()
    }

    fn has_lately_lacked(&self, slot: Height) -> bool {
        slot < self.state.lock().oldest
    }

    async fn signatures(&self, query: &Query<'_>) -> Result<Option<Vec<SignatureInfo>>, Fault> {
        let mut state = self.state.lock();
        state.lists_sent += 1;
        if let Some(wrong) = state.wrong_lists.pop_front() {
            return Ok(Some(wrong));
        }
        let mut start = 0;
        if let Some(before) = query.before {
            match state.history.iter().position(|entry| &*entry.signature == before) {
                Some(position) if !state.knows_no_cursor => start = position + 1,
                _ => return Ok(None),
            }
        }
        let kept = state.history[start..].iter().filter(|entry| entry.slot >= state.oldest);
        Ok(Some(kept.take(query.limit).cloned().collect()))
    }

    async fn transaction(
        &self,
        signature: &str,
        _: Height,
    ) -> Result<Option<Box<RawValue>>, Fault> {
        let mut state = self.state.lock();
        state.transactions_asked += 1;
        if let Some(fault) = &state.outage {
            return Err(fault.clone());
        }
        if state.absent.contains(&signature) {
            return Ok(None);
        }
        let is_complete = state.incomplete_replies == 0;
        state.incomplete_replies = state.incomplete_replies.saturating_sub(1);
        Ok(Some(transaction_json(signature, is_complete)))
    }
}
