//! Replies in JSON, the refusals too.

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use serde_json::{Value, json};

use super::budget::Share;
use crate::query::QueryError;

pub(super) type Reply = Result<Response, Refusal>;

pub(super) const JSON: &str = "application/json";

/// How long an overloaded API asks its clients to wait.
pub(super) const RETRY_AFTER_SECONDS: &str = "2";

/// Chain data must never be taken for a page, whatever it looks like.
pub(super) fn with_type(content_type: &'static str, body: impl Into<Body>) -> Response {
    (
        [
            (CONTENT_TYPE, content_type),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (CACHE_CONTROL, "no-store"),
        ],
        body.into(),
    )
        .into_response()
}

pub(super) fn json(body: &Value) -> Response {
    with_type(JSON, body.to_string())
}

/// The JSON of a reply, which keeps its share of memory until the server has sent its last byte.
pub(super) struct Unsent {
    json: String,
    _share: Share,
}

impl Unsent {
    pub fn new(json: String, share: Share) -> Self {
        Self { json, _share: share }
    }

    pub fn json(&self) -> &str {
        &self.json
    }

    /// `{"data": rows}`, and then the other `members`.
    pub fn list(rows: &[String], members: &[(&str, Value)], share: Share) -> Self {
        let members = members.iter().map(|(name, value)| format!(r#","{name}":{value}"#));
        let members = Vec::from_iter(members).concat();
        let mut parts = vec![r#"{"data":["#];
        parts.extend(rows.iter().flat_map(|row| [",", row]).skip(1));
        parts.extend(["]", &members, "}"]);
        Self::new(parts.concat(), share)
    }
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        self.json.as_bytes()
    }
}

impl IntoResponse for Unsent {
    fn into_response(self) -> Response {
        with_type(JSON, Bytes::from_owner(self))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Refusal {
    pub status: StatusCode,
    pub message: String,
    pub is_overload: bool,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), is_overload: false }
    }

    /// The API has too much to do, and the database is not at fault.
    pub fn overload(cause: &str) -> Self {
        let message = format!("the API is overloaded: {cause}; try again shortly");
        Self { status: StatusCode::SERVICE_UNAVAILABLE, message, is_overload: true }
    }

    /// An overload in which requests of one kind are at their limit.
    pub fn too_many(limit: usize, kind: &str) -> Self {
        let cause = format!("{limit} {kind} are open, which is the limit");
        Self { status: StatusCode::TOO_MANY_REQUESTS, ..Self::overload(&cause) }
    }

    /// An overload in which other replies have left no memory for this one.
    pub fn no_memory() -> Self {
        Self::overload("other clients have yet to read their large replies")
    }

    pub fn keeps_being_replaced() -> Self {
        Self::overload("the table keeps being replaced")
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }
}

impl From<QueryError> for Refusal {
    fn from(QueryError(message): QueryError) -> Self {
        Self::bad_request(message)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let retry_after = self.is_overload.then_some([(RETRY_AFTER, RETRY_AFTER_SECONDS)]);
        (self.status, retry_after, json(&json!({ "error": self.message }))).into_response()
    }
}
