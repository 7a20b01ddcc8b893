//! Who may call: the bearer token, and the origins of pages.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode};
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

/// Lets a request through if it has the token, and is within the limit on busy connections.
pub(super) async fn guard(State(api): State<Arc<Api>>, request: Request, next: Next) -> Response {
    if has_token(&api, &request) {
        return keep_busy(request, next).await.into_response();
    }
    let refusal = Refusal::new(
        StatusCode::UNAUTHORIZED,
        "the token is missing or wrong; send `Authorization: Bearer TOKEN`",
    );
    ([(WWW_AUTHENTICATE, "Bearer")], refusal).into_response()
}

fn has_token(api: &Api, request: &Request) -> bool {
    let Some(token) = &api.settings.token else { return true };
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let sent = header
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let was_sent = |token: &String| {
        sent.is_some_and(|(_, sent)| sent.trim().as_bytes().ct_eq(token.as_bytes()).into())
    };
    was_sent(token) || api.settings.literal_token.as_ref().is_some_and(was_sent)
}

/// The built-in routes only read, but the program's own may take any method and header.
pub(super) fn cors(origins: &[String], has_own_routes: bool) -> Result<CorsLayer, Error> {
    // A browser sends an origin in one form, and people write it in several.
    let parse = |text: &String| {
        let origin = Url::parse(text).ok().map(|url| url.origin()).filter(url::Origin::is_tuple);
        origin
            .filter(|_| !text.contains('*'))
            .and_then(|origin| HeaderValue::try_from(origin.ascii_serialization()).ok())
            .ok_or_else(|| {
                let help = "write it as `https://app.example.com`, or `*` alone for any";
                Error::usage(format!("`--cors-origin {}` is not an origin", excerpt(text)), help)
            })
    };
    let allowed = match origins.iter().any(|origin| origin == "*") {
        true => AllowOrigin::any(),
        false => AllowOrigin::list(origins.iter().map(parse).collect::<Result<Vec<_>, _>>()?),
    };
    let cors = CorsLayer::new().allow_origin(allowed).expose_headers([RETRY_AFTER]);
    Ok(match has_own_routes {
        true => cors
            .allow_methods(AllowMethods::mirror_request())
            .allow_headers(AllowHeaders::mirror_request()),
        false => cors.allow_methods([Method::GET]).allow_headers([AUTHORIZATION, LAST_EVENT_ID]),
    })
}
