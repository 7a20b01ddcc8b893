//! Replies in JSON, the refusals too.

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

pub(super) type Reply = Result<Response, Refusal>;

pub(super) const JSON: &str = "application/json";

/// How long an overloaded API asks its clients to wait.
const RETRY_AFTER_SECONDS: &str = "2";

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

#[derive(Clone, Debug)]
pub(super) struct Refusal {
    status: StatusCode,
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

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let retry_after = self.is_overload.then_some([(RETRY_AFTER, RETRY_AFTER_SECONDS)]);
        (self.status, retry_after, json(&json!({ "error": self.message }))).into_response()
    }
}
