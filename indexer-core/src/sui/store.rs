//! A checkpoint store over HTTP.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::StatusCode;
use serde::Deserialize;
use tokio::time::Instant;

use super::endpoint::Hints;
use super::file::Format;
use crate::net::http::{Http, Reply};
use crate::net::{Backoff, Fault, MAX_HEIGHT};

const WATERMARK: [&str; 3] = ["_metadata", "watermark", "checkpoint_blob.json"];

/// Without a watermark, a tip that stays this long may be the edge of a gap.
const STILL: Duration = Duration::from_secs(10);
/// How far past a gap the search looks, in doublings.
const FARTHEST_STEP: u64 = 1 << 30;
/// A search takes dozens of requests, and should not start over for one that fails.
const TRIES_PER_PROBE: usize = 8;

pub(crate) struct Store {
    http: Http,
    hints: Arc<Hints>,
    /// The highest checkpoint that it is known to have, and when that was found or last doubted.
    highest: Mutex<Option<(u64, Instant)>>,
}

#[derive(Deserialize)]
struct Watermark {
    checkpoint_hi_inclusive: u64,
}

impl Store {
    pub(super) fn new(http: Http, hints: Arc<Hints>) -> Self {
        Self { http, hints, highest: Mutex::default() }
    }

    pub(super) fn name(&self) -> &str {
        self.http.name()
    }

    pub(super) async fn file(&self, height: u64) -> Result<Option<Vec<u8>>, Fault> {
        let name = Format::Protobuf.file_name(height);
        let reply = self.get(&[&name]).await.map_err(|fault| match fault {
            Fault::Garbled(reason) => Fault::Garbled(format!("{name}: {reason}")),
            Fault::Refused(reason) => Fault::Refused(format!("{name}: {reason}")),
            other => other,
        });
        Ok(reply?.map(|reply| reply.body))
    }

    /// What the watermark says, or without one, what can be found by looking.
    pub(super) async fn tip(&self) -> Result<u64, Fault> {
        let tip = match self.get(&WATERMARK).await? {
            Some(reply) => {
                self.http.json::<Watermark>(&reply)?.checkpoint_hi_inclusive.min(MAX_HEIGHT)
            }
            None => {
                let from = self.foothold().await?;
                let known = *self.highest.lock();
                let doubts = known.map_or(from <= 1, |(_, since)| since.elapsed() >= STILL);
                let from = if doubts { self.search_past_gaps(from).await? } else { from };
                *self.highest.lock() = known.filter(|_| !doubts).or(Some((from, Instant::now())));
                self.search_upward(from).await?
            }
        };
        let mut highest = self.highest.lock();
        *highest = highest.filter(|(known, _)| *known == tip).or(Some((tip, Instant::now())));
        Ok(tip)
    }

    async fn search_past_gaps(&self, present: u64) -> Result<u64, Fault> {
        let steps =
            std::iter::successors(Some(FARTHEST_STEP), |step| (*step > 2).then_some(step / 2));
        let last = self.hints.last.unwrap_or(MAX_HEIGHT);
        for candidate in steps.map(|step| present + step).filter(|candidate| *candidate <= last) {
            if self.has(candidate).await? {
                return Ok(candidate);
            }
        }
        Ok(present)
    }

    /// A store does not say, and the search is worth its requests only for `--first-block earliest`.
    pub(super) async fn oldest(&self) -> Result<u64, Fault> {
        // It may keep checkpoint 0 for good, and none of those that follow.
        if !self.hints.wants_earliest || (self.has(0).await? && self.has(1).await?) {
            return Ok(0);
        }
        self.bisect(self.foothold().await?, 0).await
    }

    async fn foothold(&self) -> Result<u64, Fault> {
        if let Some((highest, _)) = *self.highest.lock() {
            return Ok(highest);
        }
        let candidates = self.hints.footholds.get().map_or(&[][..], Vec::as_slice);
        for candidate in candidates {
            if self.has(*candidate).await? {
                return Ok(*candidate);
            }
        }
        let tried: Vec<_> = candidates.iter().map(u64::to_string).collect();
        Err(Fault::Unusable(format!(
            "it has no watermark file and none of the checkpoints {}, which may have expired or not exist yet",
            tried.join(", ")
        )))
    }

    async fn search_upward(&self, mut present: u64) -> Result<u64, Fault> {
        let (last, mut step) = (self.hints.last.unwrap_or(MAX_HEIGHT), 1);
        while present < last {
            let next = present.saturating_add(step).min(last);
            if !self.has(next).await? {
                return self.bisect(present, next).await;
            }
            (present, step) = (next, step.saturating_mul(2));
        }
        Ok(present)
    }

    /// The checkpoint nearest to `absent` that it has.
    async fn bisect(&self, mut present: u64, mut absent: u64) -> Result<u64, Fault> {
        while present.abs_diff(absent) > 1 {
            let middle = present.midpoint(absent);
            *(if self.has(middle).await? { &mut present } else { &mut absent }) = middle;
        }
        Ok(present)
    }

    async fn has(&self, height: u64) -> Result<bool, Fault> {
        let mut backoff = Backoff::new();
        for _ in 1..TRIES_PER_PROBE {
            match self.file(height).await {
                Err(Fault::Throttled { wait: Some(wait) }) => tokio::time::sleep(wait).await,
                Err(
                    Fault::Throttled { .. } | Fault::Busy(_) | Fault::Down(_) | Fault::Garbled(_),
                ) => backoff.wait().await,
                outcome => return Ok(outcome?.is_some()),
            }
        }
        Ok(self.file(height).await?.is_some())
    }

    async fn get(&self, path: &[&str]) -> Result<Option<Reply>, Fault> {
        let reply = self.http.get(path, &[]).await?;
        match reply.status {
            StatusCode::OK => Ok(Some(reply)),
            StatusCode::NOT_FOUND | StatusCode::GONE => Ok(None),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Err(Fault::Refused(self.http.status_fault(&reply).to_string()))
            }
            _ => Err(self.http.status_fault(&reply)),
        }
    }
}
