//! What a client asks, in a body, a query string or a message of a socket.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use supra_indexer_model::names::excerpt;

use super::error::{Code, GraphqlError};
use crate::query::parse::Parameters;

/// The extension with which a client sends a hash in place of its query.
const PERSISTED: &str = "persistedQuery";

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Request {
    pub query: String,
    pub operation_name: Option<String>,
    /// A JSON object. It stays text, since a parsed one would round its wide integers.
    pub variables: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    query: Option<String>,
    operation_name: Option<String>,
    #[serde(borrow)]
    variables: Option<&'a RawValue>,
    /// Clients say here which library they are.
    extensions: Option<BTreeMap<String, IgnoredAny>>,
}

impl Request {
    pub fn of_json(json: &[u8]) -> Result<Self, GraphqlError> {
        if json.trim_ascii_start().starts_with(b"[") {
            let message = "batches of requests are not supported; send one request at a time";
            return Err(refuse(Code::NotSupported, message));
        }
        let body: Body<'_> = serde_json::from_slice(json).map_err(|error| {
            let message = format!("the request cannot be read: {}", excerpt(&error.to_string()));
            refuse(Code::InvalidJson, message)
        })?;
        if body.query.is_none() && body.extensions.is_some_and(|it| it.contains_key(PERSISTED)) {
            return Err(no_persisted_queries());
        }
        Self::new(body.query, body.operation_name, body.variables.map(RawValue::get))
    }

    pub fn of_query_string(mut parameters: Parameters) -> Result<Self, GraphqlError> {
        let (query, variables) = (parameters.take("query"), parameters.take("variables"));
        if query.is_none() && parameters.take("extensions").is_some_and(|it| it.contains(PERSISTED))
        {
            return Err(no_persisted_queries());
        }
        Self::new(query, parameters.take("operationName"), variables.as_deref())
    }

    fn new(
        query: Option<String>,
        operation_name: Option<String>,
        variables: Option<&str>,
    ) -> Result<Self, GraphqlError> {
        let missing =
            r#"the request has no `query`; send one, as in `{"query": "{ __typename }"}`"#;
        let query = query.ok_or_else(|| refuse(Code::BadRequest, missing))?;
        let variables = match variables.map(str::trim) {
            None | Some("" | "null") => "{}",
            Some(object) if object.starts_with('{') => object,
            Some(_) => return Err(refuse(Code::BadRequest, "`variables` has to be a JSON object")),
        };
        let operation_name = operation_name.filter(|name| !name.is_empty());
        Ok(Self { query, operation_name, variables: variables.to_owned() })
    }
}

/// On these very words, Apollo's clients send the query itself.
fn no_persisted_queries() -> GraphqlError {
    refuse(Code::NotSupported, "PersistedQueryNotSupported")
}

fn refuse(code: Code, message: impl Into<String>) -> GraphqlError {
    GraphqlError::of_request(StatusCode::BAD_REQUEST, code, message)
}
