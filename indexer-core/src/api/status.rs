//! What the database says, with what this process knows.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;

use super::Api;
use super::reader::Purpose;
use super::readiness::Verdict;
use super::reply::Refusal;
use crate::commands::status::{Entry, Status};
use crate::progress::{Reading, Snapshot, StreamState};

/// How long a probe waits for the database while a worker is held up. The same lock may hold up both.
const BRIEF_WAIT: Duration = Duration::from_secs(1);

/// Everything, at one moment.
pub(super) struct Overview {
    pub status: Arc<Status>,
    pub live: Snapshot,
    pub verdict: Verdict,
}

impl Overview {
    pub async fn of(api: &Api) -> Result<Self, Refusal> {
        let read = async { api.reader.read(Purpose::Probe, Status::read).await.map(Arc::new) };
        let status = api.status.get(read).await?;
        let live = api.board.snapshot();
        let verdict = api.readiness.judge(Some(&status), &live);
        Ok(Self { status, live, verdict })
    }

    /// Like [`Self::of`], for a probe, which has something to say even without the database.
    pub async fn if_readable(api: &Api) -> Option<Self> {
        let wait = if api.board.snapshot().is_held_up() { BRIEF_WAIT } else { Duration::MAX };
        timeout(wait, Self::of(api)).await.ok()?.ok()
    }

    pub fn to_json(&self, api: &Api) -> Value {
        let entry = |entry: &Entry| {
            let reading = self.live.readings.iter().find(|reading| reading.name == entry.name);
            let mut json = json!(entry);
            json["live"] = reading.map(live).into();
            json
        };
        let mut json = self.verdict.to_json(true);
        json["chain"] = api.chain.to_string().to_lowercase().into();
        json["chain_id"] = json!(self.status.chain_id);
        json["tip_height"] = self.live.tip.into();
        json["node_stream"] = stream_name(&self.live.stream).into();
        json["collectors"] = self.status.collectors.iter().map(entry).collect();
        json["projections"] = self.status.projections.iter().map(entry).collect();
        json
    }
}

pub(super) fn stream_name(stream: &StreamState) -> &'static str {
    match stream {
        StreamState::Off => "off",
        StreamState::Down(_) => "down",
        StreamState::Flowing => "flowing",
    }
}

fn live(reading: &Reading) -> Value {
    json!({
        "activity": reading.activity.name(),
        "reason": reading.reason,
        "lag_blocks": reading.lag,
        "share_done": reading.share_done,
        "events": reading.events,
        "events_per_second": reading.events_per_second,
        "seconds_left": reading.time_left.map(|left| left.as_secs_f64()),
    })
}
