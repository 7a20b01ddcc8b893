//! The requests to a webhook's URL, and what each answer means.

use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode};
use supra_indexer_model::names::stable_hash;
use tokio::time::Instant;
use url::Url;

use super::signature::Signer;
use crate::config::parse_url;
use crate::error::StoreErrorKind;
use crate::net::http;
use crate::secrets::Secrets;
use crate::{Error, StoreError, Timestamp};

/// A receiver that asks for a longer wait is tried again after this.
const LONGEST_WAIT: Duration = Duration::from_secs(3_600);
/// The rest of a longer answer is not read, which costs its connection.
const MAX_ANSWER_BYTES: usize = 16 << 10;

pub(super) struct Endpoint {
    client: Client,
    url: Url,
    signer: Signer,
    /// The parts of the URL, which a receiver or a TLS error may repeat.
    secrets: Secrets,
    /// Until when its receiver has asked to be left alone, by all tables.
    quiet_until: Mutex<Instant>,
}

impl Endpoint {
    pub fn new(url: &str, signing_secrets: &[String]) -> Result<Self, Error> {
        // The first receiver would get the second URL as a part of its path.
        if url
            .split([',', ' ', '\n'])
            .filter(|part| part.starts_with("http") && part.contains("://"))
            .count()
            > 1
        {
            return Err(Error::setup(
                "it has several URLs",
                "give one; a program can add more with `Indexer::webhook`",
            ));
        }
        let url = parse_url(url.trim(), "--webhook", &["https", "http"])?;
        let client = http::build(http::plain_builder(&url))?;
        let mut secrets = Secrets::default();
        secrets.add_url(&url);
        let parts = [url.host_str(), url.query(), Some(url.path())];
        parts.into_iter().flatten().for_each(|part| secrets.add(part));
        secrets.add_headers(&http::implied_headers(&client, &url));
        Ok(Self {
            client,
            url,
            signer: Signer::new(signing_secrets)?,
            secrets,
            quiet_until: Mutex::new(Instant::now()),
        })
    }

    /// Tells its URL from another, and may be stored.
    pub fn fingerprint(&self) -> u64 {
        stable_hash(self.url.as_str())
    }

    pub async fn post(&self, id: &str, body: String) -> Result<(), StoreError> {
        let wait = self.quiet_until.lock().saturating_duration_since(Instant::now());
        if !wait.is_zero() {
            return Err(throttled("its receiver has failed for another row", wait));
        }
        let unix_seconds = Timestamp::now().unix_micros() / 1_000_000;
        let mut request = self
            .client
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", unix_seconds);
        if let Some(signature) = self.signer.sign(id, unix_seconds, &body) {
            request = request.header("webhook-signature", signature);
        }
        let mut response = request.body(body).send().await.map_err(|error| {
            let cause = self.secrets.quote(&http::root_cause(&error));
            StoreError::new(format_args!("its receiver cannot be reached: {cause}"))
        })?;
        let answer = read_answer(&mut response).await;
        if response.status().is_success() {
            return Ok(());
        }
        Err(self.explain(&response, &answer))
    }

    fn explain(&self, response: &Response, answer: &str) -> StoreError {
        let status = response.status();
        let mut reason = format!("its receiver has answered {status}");
        if status.is_redirection() {
            reason += ", and no redirect is followed";
        } else if !answer.trim().is_empty() {
            reason += &format!(": {}", self.secrets.quote(answer.trim()));
        }
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
        let kind = match (status, retry_after.and_then(http::parse_retry_after)) {
            (StatusCode::GONE, _) => StoreErrorKind::Gone,
            (_, Some(wait)) => {
                let wait = wait.min(LONGEST_WAIT);
                *self.quiet_until.lock() = Instant::now() + wait;
                return throttled(&reason, wait);
            }
            // Any other refusal, such as a 401 or a 404, would be the same for every row.
            (
                StatusCode::BAD_REQUEST
                | StatusCode::PAYLOAD_TOO_LARGE
                | StatusCode::UNPROCESSABLE_ENTITY,
                _,
            ) => StoreErrorKind::Rejection,
            _ => StoreErrorKind::Other,
        };
        StoreError::of_kind(kind, reason)
    }
}

fn throttled(reason: &str, wait: Duration) -> StoreError {
    let reason = format!("{reason}; it has asked for a wait of {} s", wait.as_secs_f64().ceil());
    StoreError::of_kind(StoreErrorKind::Throttled(wait), reason)
}

/// The start of the body. The status alone decides, so a body that is cut short or slow is no failure.
async fn read_answer(response: &mut Response) -> String {
    const LONGEST_READ: Duration = Duration::from_secs(1);

    let mut bytes = Vec::new();
    let read = async {
        while bytes.len() < MAX_ANSWER_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            bytes.extend_from_slice(&chunk);
        }
    };
    let _ = tokio::time::timeout(LONGEST_READ, read).await;
    String::from_utf8_lossy(&bytes).into_owned()
}
