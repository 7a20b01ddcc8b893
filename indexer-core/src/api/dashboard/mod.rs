//! The dashboard's one page, which holds its style and its script.

use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::response::{IntoResponse, Response};

use super::reply;

const PAGE: &str = include_str!("index.html");
const STYLE: &str = include_str!("style.css");
const SCRIPT: &str = concat!(
    include_str!("api.js"),
    include_str!("app.js"),
    include_str!("chart.js"),
    include_str!("detail.js"),
    include_str!("dom.js"),
    include_str!("errors.js"),
    include_str!("filters.js"),
    include_str!("format.js"),
    include_str!("grid.js"),
    include_str!("listing.js"),
    include_str!("overview.js"),
    include_str!("programs.js"),
    include_str!("storage.js"),
    include_str!("stream.js"),
    include_str!("tables.js"),
    include_str!("theme.js"),
    include_str!("token.js"),
    include_str!("types.js"),
);

/// Nothing from the chain is ever put in the page, so the nonce only has to differ.
pub(super) async fn page() -> Response {
    let nonce = format!("{:032x}", fastrand::u128(..));
    let page = PAGE.replace("NONCE", &nonce).replacen("/*STYLE*/", STYLE, 1).replacen(
        "/*SCRIPT*/",
        SCRIPT,
        1,
    );
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src 'self'; \
         img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    );
    ([(CONTENT_SECURITY_POLICY, policy)], reply::with_type("text/html; charset=utf-8", page))
        .into_response()
}
