//! Errors in Hasura's shape. A request gets one, and no data with it.

use apollo_compiler::parser::LineColumn;
use axum::http::StatusCode;
use serde::Serialize;
use serde_json::{Value, json};
use supra_indexer_model::names::excerpt;

use crate::api::reply::Refusal;

#[derive(Clone, Debug)]
pub(super) struct GraphqlError {
    code: Code,
    pub message: String,
    path: Path,
    location: Option<LineColumn>,
    /// It is absent if the fault lies in the query, for which the status depends on the client.
    pub status: Option<StatusCode>,
}

/// Hasura's own codes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Code {
    InvalidJson,
    BadRequest,
    AccessDenied,
    ValidationFailed,
    /// A value is none of its column's.
    ParseFailed,
    NotSupported,
    NodeLimitExceeded,
    DepthLimitExceeded,
    TimeLimitExceeded,
    RateLimitExceeded,
    Unexpected,
}

/// A place in a query, as in `$.selectionSet.pool.args.where`.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Path(String);

impl Path {
    pub fn root() -> Self {
        Self("$".to_owned())
    }

    pub fn field(&self, name: &str) -> Self {
        self.member("selectionSet").member(name)
    }

    pub fn argument(&self, name: &str) -> Self {
        self.member("args").member(name)
    }

    pub fn member(&self, name: &str) -> Self {
        Self(format!("{}.{name}", self.0))
    }

    pub fn item(&self, position: usize) -> Self {
        Self(format!("{}[{position}]", self.0))
    }

    pub fn error(&self, code: Code, message: impl Into<String>) -> GraphqlError {
        let message = message.into();
        GraphqlError { code, message, path: self.clone(), location: None, status: None }
    }

    pub fn invalid(&self, message: impl Into<String>) -> GraphqlError {
        self.error(Code::ValidationFailed, message)
    }

    /// For a name that validation lets pass, as it does the second of two that are the same.
    pub fn unknown(&self, name: &str) -> GraphqlError {
        self.invalid(format!("there is no `{}` here", excerpt(name)))
    }
}

impl GraphqlError {
    /// The request is not even read as GraphQL.
    pub fn of_request(status: StatusCode, code: Code, message: impl Into<String>) -> Self {
        Self { status: Some(status), ..Path::root().error(code, message) }
    }

    pub fn at(self, location: Option<LineColumn>) -> Self {
        Self { location, ..self }
    }

    pub fn is_overload(&self) -> bool {
        self.code == Code::RateLimitExceeded
    }

    /// Whether the same request may succeed later.
    pub fn may_pass(&self) -> bool {
        self.is_overload() || self.status == Some(StatusCode::SERVICE_UNAVAILABLE)
    }

    /// The list that a reply has under `errors`.
    pub fn to_json(&self) -> Value {
        let extensions = json!({ "path": self.path, "code": self.code });
        let mut error = json!({ "message": self.message, "extensions": extensions });
        if let Some(location) = self.location {
            error["locations"] = json!([location]);
        }
        json!([error])
    }
}

impl From<Refusal> for GraphqlError {
    fn from(refusal: Refusal) -> Self {
        let code = match refusal.status {
            _ if refusal.is_overload => Code::RateLimitExceeded,
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Code::AccessDenied,
            StatusCode::GATEWAY_TIMEOUT => Code::TimeLimitExceeded,
            _ => Code::Unexpected,
        };
        Self::of_request(refusal.status, code, refusal.message)
    }
}

impl From<crate::Error> for GraphqlError {
    fn from(error: crate::Error) -> Self {
        Self::of_request(StatusCode::INTERNAL_SERVER_ERROR, Code::Unexpected, error.in_one_line())
    }
}
