//! The page and its scripts, which are all in the binary. They hold no data, and so need no token.

use std::sync::Arc;

use axum::Router;
use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use crate::api::{Api, reply};

/// Gives the route and the text of each of these files in the folder `page`.
macro_rules! served {
    ($($path:literal,)*) => {
        &[$((concat!("/_dashboard/", $path), include_str!(concat!("page/", $path))),)*]
    };
}

const PAGE: &str = include_str!("page/index.html");
const FIRST_SCRIPT: &str = include_str!("page/boot.js");
const STYLE: &str = concat!(
    include_str!("page/style/base.css"),
    include_str!("page/style/shell.css"),
    include_str!("page/style/overview.css"),
    include_str!("page/style/list.css"),
    include_str!("page/style/charts.css"),
    include_str!("page/style/console.css"),
);
const LICENCES: &[(&str, &str)] = served!["vendor/LICENSE.txt",];
const MODULES: &[(&str, &str)] = served![
    "api.js",
    "app.js",
    "charts/canvas.js",
    "charts/history.js",
    "charts/measures.js",
    "charts/period-plot.js",
    "charts/periods.js",
    "charts/ranking.js",
    "charts/rate.js",
    "charts/series.js",
    "charts/table-chart.js",
    "dom.js",
    "export/csv.js",
    "export/order.js",
    "export/panel.js",
    "export/snippets.js",
    "format.js",
    "graphql/completion.js",
    "graphql/editor.js",
    "graphql/schema.js",
    "graphql/tokens.js",
    "graphql/transport.js",
    "list/cells.js",
    "list/columns.js",
    "list/detail.js",
    "list/filters.js",
    "list/grid.js",
    "list/listing.js",
    "list/pager.js",
    "list/query.js",
    "list/reading.js",
    "list/references.js",
    "list/sorting.js",
    "polling.js",
    "route.js",
    "search/column-search.js",
    "search/plan.js",
    "shell/catalog.js",
    "shell/header.js",
    "shell/health.js",
    "shell/login.js",
    "shell/notices.js",
    "shell/panel.js",
    "shell/storage.js",
    "shell/theme.js",
    "vendor/lightweight-charts.js",
    "views/errors.js",
    "views/graphql.js",
    "views/lookups.js",
    "views/overview.js",
    "views/overview/retention.js",
    "views/overview/worker.js",
    "views/programs.js",
    "views/search.js",
    "views/set-aside.js",
    "views/table.js",
    "views/tables.js",
];

pub(in crate::api) fn files() -> Router<Arc<Api>> {
    let mut router = Router::new().route("/", get(page));
    let kinds =
        [(MODULES, "text/javascript; charset=utf-8"), (LICENCES, "text/plain; charset=utf-8")];
    for (files, content_type) in kinds {
        for &(path, text) in files {
            router = router.route(path, get(async move || reply::with_type(content_type, text)));
        }
    }
    router
}

/// Nothing from the chain is ever put in the page, so the nonce only has to differ.
/// The modules that the first script imports get its nonce, and no other script can run.
async fn page() -> Response {
    let nonce = format!("{:032x}", fastrand::u128(..));
    let page = PAGE.replace("NONCE", &nonce);
    let page = page.replacen("/*STYLE*/", STYLE, 1).replacen("/*SCRIPT*/", FIRST_SCRIPT, 1);
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}' 'strict-dynamic'; style-src 'nonce-{nonce}'; \
         connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    );
    ([(CONTENT_SECURITY_POLICY, policy)], reply::with_type("text/html; charset=utf-8", page))
        .into_response()
}
