//! The reader, the limiter and the monitor together, on a replaced client and in virtual time.

use std::ops::Range;
use std::time::Duration;

use serde_json::value::RawValue;
use supra_indexer_model::move_type::{Account, ModuleId};
use tokio::time::{Instant, sleep};

use super::*;
use crate::RawEvent;
use crate::chains::supra::block::{BlockFilter, FilteredBlock};
use crate::chains::supra::rpc::{ModuleReply, PAGE_EVENTS, Query};
use crate::item::Item;
use crate::net::{Caps, Fault, Limiter, Node, NodeRules};

const LATENCY: Duration = Duration::from_millis(100);
const TIP: Height = Height::from_i64(60_000);
const RULES: NodeRules = NodeRules {
    network_ids: [None; 3],
    archive_help: "",
    refuses_blocks_past_tip: false,
    needs_reference_block: |_| false,
};

/// Has one event in each block, and an outage.
struct Fake {
    outage: Range<Instant>,
    /// Whether requests vanish during the outage, or fail.
    is_silent: bool,
    limiter: Limiter,
}

impl Fake {
    async fn reply<T>(&self, value: T) -> Result<T, Fault> {
        match (self.outage.contains(&Instant::now()), self.is_silent) {
            (false, _) => sleep(LATENCY).await,
            (true, false) => return Err(Fault::Garbled("reset".to_owned())),
            (true, true) => {
                sleep(Duration::from_secs(10)).await;
                return Err(Fault::TimedOut);
            }
        }
        Ok(value)
    }
}

#[async_trait]
impl Node for Fake {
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
        self.reply("1".to_owned()).await
    }

    async fn tip(&self) -> Result<Height, Fault> {
        self.reply(TIP).await
    }

    async fn oldest(&self, _: Height) -> Result<Height, Fault> {
        self.reply(Height::GENESIS).await
    }
}

impl Rpc for Fake {
    async fn events(&self, _: &StructType, query: Query) -> Result<Page, Fault> {
        let start = query
            .cursor
            .as_ref()
            .map_or(query.heights.start, |cursor| Height::from_i64(cursor.parse().unwrap()));
        let end = query.heights.end.min(start + PAGE_EVENTS as u64);
        let events =
            start.until(end).map(|height| RawEvent::from_json(height, 0, "", RawValue::NULL));
        let next_cursor = (end > start).then(|| end.to_string());
        self.reply(Page { events: events.collect(), next_cursor, query, limit: PAGE_EVENTS }).await
    }

    async fn block(&self, _: Height, _: &[BlockFilter]) -> Result<FilteredBlock, Fault> {
        Err(Fault::Refused("this reader needs no blocks".to_owned()))
    }

    async fn module(&self, _: &ModuleId) -> Result<ModuleReply, Fault> {
        Ok(ModuleReply::NoAbi)
    }

    async fn module_names(&self, _: &Account, _: usize) -> Result<Vec<String>, Fault> {
        Ok(Vec::new())
    }
}

#[tokio::test(start_paused = true)]
async fn reading_resumes_within_five_seconds_wherever_an_outage_ends() {
    let lengths = (0..24).map(|step| Duration::from_millis(60_000 + 450 * step));
    for (step, length) in lengths.enumerate() {
        let begins = Instant::now() + Duration::from_secs(1);
        let (ends, second) = (begins + length, Duration::from_secs(1));
        let limiter = Limiter::new(Caps { in_flight: 32, per_second: None });
        let fake = Fake { outage: begins..ends, is_silent: step % 4 > 0, limiter };
        let nodes = Nodes::new(vec![fake]);
        let monitors = crate::tasks::TaskGroup::new();
        nodes.pool().connect(&monitors, second, second).await.unwrap();

        let event = Arc::new("0xa::m::E".parse().unwrap());
        let mut reader = EventReader::new(
            EventSource { nodes, event, budget: Budget::new(32) },
            Height::GENESIS,
        );
        let (mut next, mut resumed) = (Height::GENESIS, None);
        while next <= TIP {
            let batch = reader.next(TIP, Lane::Backfill).await.unwrap();
            assert!(batch.items.iter().map(Item::height).eq(next.until(batch.through.next())));
            next = batch.through + 1;
            resumed = resumed.or(Instant::now().checked_duration_since(ends));
        }
        assert!(resumed.unwrap() <= Duration::from_secs(5), "step {step}: {resumed:?}");
    }
}
