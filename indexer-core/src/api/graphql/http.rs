//! GraphQL over HTTP, by GET and by POST.

use std::sync::Arc;
use std::time::Duration;

use axum::body::to_bytes;
use axum::extract::{self, State};
use axum::http::header::{ACCEPT, ALLOW, CONTENT_TYPE, RETRY_AFTER, UPGRADE};
use axum::http::{HeaderMap, HeaderName, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use serde_json::json;
use tokio::time::timeout;

use super::answer::{Occasion, answer};
use super::error::{Code, GraphqlError};
use super::request::Request;
use super::{limits, socket};
use crate::api::connections::Connection;
use crate::api::reply::{self, JSON, RETRY_AFTER_SECONDS};
use crate::api::{Api, access};
use crate::query::parse::Parameters;

/// With this type a wrong query gets a 400. With plain JSON it gets a 200, as from Hasura.
const GRAPHQL_RESPONSE: &str = "application/graphql-response+json";
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

pub(in crate::api) async fn serve(
    State(api): State<Arc<Api>>,
    request: extract::Request,
) -> Response {
    let accepted = media_types(request.headers(), ACCEPT).find_map(|accepted| {
        [GRAPHQL_RESPONSE, JSON].into_iter().find(|ours| accepted.eq_ignore_ascii_case(ours))
    });
    let content_type = accepted.unwrap_or(JSON);
    let upgrade = request.headers().get(UPGRADE);
    let outcome = match upgrade.is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket")) {
        true => socket::accept(api, request).await,
        false => reply(&api, request, content_type).await,
    };
    outcome.unwrap_or_else(|error| refuse(&error, content_type))
}

async fn reply(
    api: &Arc<Api>,
    request: extract::Request,
    content_type: &'static str,
) -> Result<Response, GraphqlError> {
    access::check_token(api, access::authorization(request.headers()))?;
    let connection = Connection::of(request.extensions());
    let request = Arc::new(read(request).await?);
    let _busy = connection.become_busy()?;
    let answer = answer(api, &request, None, Occasion::OverHttp).await?;
    Ok(reply::with_type(content_type, Bytes::from_owner(answer.reply)))
}

async fn read(request: extract::Request) -> Result<Request, GraphqlError> {
    let refuse =
        |status, message: String| GraphqlError::of_request(status, Code::BadRequest, message);
    match *request.method() {
        Method::GET => return Request::of_query_string(Parameters::new(request.uri().query())),
        Method::POST => {}
        _ => return Err(refuse(StatusCode::METHOD_NOT_ALLOWED, "send a GET or a POST".to_owned())),
    }
    if !media_types(request.headers(), CONTENT_TYPE).any(|given| given.eq_ignore_ascii_case(JSON)) {
        let message = format!("a POST needs the header `Content-Type: {JSON}`");
        return Err(refuse(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
    }
    match timeout(BODY_TIMEOUT, to_bytes(request.into_body(), limits::REQUEST_BYTES)).await {
        Ok(Ok(body)) => Request::of_json(&body),
        Ok(Err(_)) => {
            let limit = limits::REQUEST_BYTES >> 10;
            let message = format!("a request has at most {limit} KiB; ask for less at a time");
            Err(refuse(StatusCode::PAYLOAD_TOO_LARGE, message))
        }
        Err(_) => {
            let message = format!("the body of the request took over {BODY_TIMEOUT:?}");
            Err(refuse(StatusCode::REQUEST_TIMEOUT, message))
        }
    }
}

/// The types that a header lists, without their parameters.
fn media_types(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let lists = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    let entries = lists.flat_map(|list| list.split(','));
    entries.filter_map(|entry| entry.split(';').next()).map(str::trim)
}

fn refuse(error: &GraphqlError, content_type: &'static str) -> Response {
    let of_wrong_query =
        if content_type == JSON { StatusCode::OK } else { StatusCode::BAD_REQUEST };
    let status = error.status.unwrap_or(of_wrong_query);
    let header = match status {
        _ if error.is_overload() => Some([(RETRY_AFTER, RETRY_AFTER_SECONDS)]),
        StatusCode::UNAUTHORIZED => Some([access::CHALLENGE]),
        StatusCode::METHOD_NOT_ALLOWED => Some([(ALLOW, "GET, POST")]),
        _ => None,
    };
    let body = json!({ "errors": error.to_json() }).to_string();
    (status, header, reply::with_type(content_type, body)).into_response()
}
