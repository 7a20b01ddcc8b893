//! A checkpoint store over HTTP: its files, and what it says of itself.

use reqwest::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::file::Format;
use crate::height::Height;
use crate::net::Fault;
use crate::net::http::{Http, Reply};
use crate::retry::Backoff;

const WATERMARK: [&str; 3] = ["_metadata", "watermarks", "checkpoint_blob.json"];
const EPOCHS: [&str; 1] = ["epochs.json"];

/// A search takes dozens of requests, and should not start over for one that fails.
const TRIES_PER_PROBE: usize = 8;

pub(crate) struct Store {
    http: Http,
}

#[derive(Deserialize)]
struct Watermark {
    checkpoint_hi_inclusive: Option<u64>,
}

impl Store {
    pub(super) fn new(http: Http) -> Self {
        Self { http }
    }

    pub(super) fn http(&self) -> &Http {
        &self.http
    }

    pub(super) async fn file(&self, height: Height) -> Result<Option<Reply>, Fault> {
        let name = Format::Protobuf.file_name(height);
        let reply = self.http.get(&[&name], &[]).await.and_then(|reply| self.if_found(reply));
        reply.map_err(|fault| match fault {
            Fault::Garbled(reason) => Fault::Garbled(format!("{name}: {reason}")),
            Fault::Refused(reason) => Fault::Refused(format!("{name}: {reason}")),
            other => other.naming(|| name),
        })
    }

    /// The newest checkpoint when its writer last said so, which it does about once a minute.
    pub(super) async fn watermark(&self) -> Result<Option<Height>, Fault> {
        let watermark = self.optional_json::<Watermark>(&WATERMARK).await?;
        Ok(watermark.and_then(|watermark| watermark.checkpoint_hi_inclusive).and_then(Height::new))
    }

    /// The last checkpoint of the newest epoch that has ended.
    pub(super) async fn end_of_last_epoch(&self) -> Result<Option<Height>, Fault> {
        let ends = self.optional_json::<Vec<u64>>(&EPOCHS).await?;
        Ok(ends.into_iter().flatten().max().and_then(Height::new))
    }

    /// Whether it has the checkpoint, without downloading it. Transient faults are tried again.
    pub(super) async fn has(&self, height: Height) -> Result<bool, Fault> {
        let mut backoff = Backoff::new();
        for _ in 1..TRIES_PER_PROBE {
            match self.probe(height).await {
                Err(Fault::Throttled { wait: Some(wait) }) => self.http.limiter().pause_for(wait),
                Err(
                    Fault::Throttled { .. } | Fault::Busy(_) | Fault::Down(_) | Fault::Garbled(_),
                ) => backoff.wait().await,
                outcome => return outcome,
            }
        }
        self.probe(height).await
    }

    async fn probe(&self, height: Height) -> Result<bool, Fault> {
        let name = Format::Protobuf.file_name(height);
        let reply = self.http.head(&[&name]).await?;
        let is_unclear = match reply.status {
            StatusCode::METHOD_NOT_ALLOWED | StatusCode::NOT_IMPLEMENTED => true,
            // A proxy may send its error page with this status, for files that do not exist too.
            StatusCode::OK => {
                reply.header("content-length").is_none_or(|length| length == "0")
                    || reply
                        .header("content-type")
                        .is_some_and(|kind| kind.starts_with("text/html"))
            }
            _ => false,
        };
        if !is_unclear {
            return Ok(self.if_found(reply)?.is_some());
        }
        match self.if_found(self.http.get(&[&name], &[]).await?)? {
            Some(reply) if !reply.is_zstd() => {
                Err(Fault::Garbled(format!("{name} is no zstd file")))
            }
            found => Ok(found.is_some()),
        }
    }

    /// A host may hide these files, with any status or with a page of its own.
    async fn optional_json<T: DeserializeOwned>(&self, path: &[&str]) -> Result<Option<T>, Fault> {
        match self.http.json(&self.http.get(path, &[]).await?) {
            Ok(content) => Ok(Some(content)),
            Err(throttled @ Fault::Throttled { .. }) => Err(throttled),
            Err(_) => Ok(None),
        }
    }

    fn if_found(&self, reply: Reply) -> Result<Option<Reply>, Fault> {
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
