//! A checkpoint store over HTTP.

use std::sync::{Arc, Mutex, PoisonError};

use reqwest::StatusCode;
use serde::Deserialize;

use super::endpoint::Hints;
use super::file::Format;
use crate::engine::MAX_HEIGHT;
use crate::net::Fault;
use crate::net::http::{Http, Reply};

const WATERMARK: [&str; 3] = ["_metadata", "watermark", "checkpoint_blob.json"];

pub(crate) struct Store {
    http: Http,
    hints: Arc<Hints>,
    /// The highest checkpoint that it is known to have.
    highest: Mutex<Option<u64>>,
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
        Ok(self.get(&[&Format::Protobuf.file_name(height)]).await?.map(|reply| reply.body))
    }

    /// What the watermark says, or without one, what can be found by looking.
    pub(super) async fn tip(&self) -> Result<u64, Fault> {
        let tip = match self.get(&WATERMARK).await? {
            Some(reply) => {
                self.http.json::<Watermark>(&reply)?.checkpoint_hi_inclusive.min(MAX_HEIGHT)
            }
            None => self.search_upward(self.foothold().await?).await?,
        };
        *self.highest.lock().unwrap_or_else(PoisonError::into_inner) = Some(tip);
        Ok(tip)
    }

    /// A store does not say, and the search is worth its requests only for `--first-block earliest`.
    pub(super) async fn oldest(&self) -> Result<u64, Fault> {
        if !self.hints.wants_earliest || self.has(0).await? {
            return Ok(0);
        }
        self.bisect(self.foothold().await?, 0).await
    }

    async fn foothold(&self) -> Result<u64, Fault> {
        if let Some(highest) = *self.highest.lock().unwrap_or_else(PoisonError::into_inner) {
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
        Ok(self.file(height).await?.is_some())
    }

    async fn get(&self, path: &[&str]) -> Result<Option<Reply>, Fault> {
        let reply = self.http.get(path, &[]).await?;
        match reply.status {
            StatusCode::OK => Ok(Some(reply)),
            StatusCode::NOT_FOUND | StatusCode::GONE => Ok(None),
            _ => Err(self.http.status_fault(&reply)),
        }
    }
}
