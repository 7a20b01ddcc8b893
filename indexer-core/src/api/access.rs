//! Who may call: the bearer token, and the origins of pages.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;
use supra_indexer_model::names::excerpt;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};
use url::Url;

use super::Api;
use super::connections::keep_busy;
use super::reply::Refusal;
use crate::Error;

pub(super) const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");
/// The header of a refusal for want of the token.
pub(super) const CHALLENGE: (HeaderName, &str) = (WWW_AUTHENTICATE, "Bearer");

/// Lets a request through if it has the token, and is within the limit on busy connections.
pub(super) async fn guard(State(api): State<Arc<Api>>, request: Request, next: Next) -> Response {
    match check_token(&api, authorization(request.headers())) {
        Ok(()) => keep_busy(request, next).await.into_response(),
        Err(refusal) => ([CHALLENGE], refusal).into_response(),
    }
}

pub(super) fn authorization(headers: &HeaderMap) -> Option<&str> {
    // `to_str` would refuse a token with any letter outside of ASCII.
    str::from_utf8(headers.get(AUTHORIZATION)?.as_bytes()).ok()
}

/// `header` is the value of `Authorization`.
pub(super) fn check_token(api: &Api, header: Option<&str>) -> Result<(), Refusal> {
    let problem = "the token is missing or wrong; send `Authorization: Bearer TOKEN`";
    match has_token(api, header) {
        true => Ok(()),
        false => Err(Refusal::new(StatusCode::UNAUTHORIZED, problem)),
    }
}

fn has_token(api: &Api, header: Option<&str>) -> bool {
    let Some(token) = &api.settings.token else { return true };
    let sent = header
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let was_sent = |token: &String| {
        sent.is_some_and(|(_, sent)| sent.trim().as_bytes().ct_eq(token.as_bytes()).into())
    };
    was_sent(token) || api.settings.literal_token.as_ref().is_some_and(was_sent)
}

/// A browser sends an origin in one form, and people write it in several.
fn parse_origin(text: &str) -> Option<HeaderValue> {
    let origin = Url::parse(text).ok()?.origin();
    let is_plain = origin.is_tuple() && !text.contains('*');
    HeaderValue::try_from(origin.ascii_serialization()).ok().filter(|_| is_plain)
}

/// A browser lets any page open a WebSocket, so the server has to apply the rule of CORS.
pub(super) fn check_origin(api: &Api, headers: &HeaderMap) -> Result<(), Refusal> {
    let Some(origin) = headers.get(ORIGIN) else { return Ok(()) };
    let text = String::from_utf8_lossy(origin.as_bytes());
    let is_our_own = (text.split_once("://").zip(headers.get(HOST)))
        .is_some_and(|((_, page), host)| page.as_bytes().eq_ignore_ascii_case(host.as_bytes()));
    let allows =
        |allowed: &String| allowed == "*" || parse_origin(allowed).as_ref() == Some(origin);
    if is_our_own || api.settings.cors_origins.iter().any(allows) {
        return Ok(());
    }
    let problem = format!("no `--cors-origin` allows the pages of `{}`", excerpt(&text));
    Err(Refusal::new(StatusCode::FORBIDDEN, problem))
}

/// Most routes take only GET, but GraphQL and the program's own routes take other methods and headers.
pub(super) fn cors(origins: &[String], takes_any_request: bool) -> Result<CorsLayer, Error> {
    let parse = |text: &String| {
        parse_origin(text).ok_or_else(|| {
            let help = "write it as `https://app.example.com`, or `*` alone for any";
            Error::usage(format!("`--cors-origin {}` is not an origin", excerpt(text)), help)
        })
    };
    let allowed = match origins.iter().any(|origin| origin == "*") {
        true => AllowOrigin::any(),
        false => AllowOrigin::list(origins.iter().map(parse).collect::<Result<Vec<_>, _>>()?),
    };
    let cors = CorsLayer::new().allow_origin(allowed).expose_headers([RETRY_AFTER]);
    Ok(match takes_any_request {
        true => cors
            .allow_methods(AllowMethods::mirror_request())
            .allow_headers(AllowHeaders::mirror_request()),
        false => cors.allow_methods([Method::GET]).allow_headers([AUTHORIZATION, LAST_EVENT_ID]),
    })
}
