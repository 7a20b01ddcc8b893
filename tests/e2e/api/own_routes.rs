//! Routes that a program adds.

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::{get, post};
use diesel::prelude::*;
use supra_indexer::prelude::*;
use supra_indexer::{RouteContext, RouteError};
use supra_indexer_testkit::supra::{Chain, Node};
use supra_indexer_tests::events::{Deposit, deposit};

use super::deposits;
use crate::support::{Api, Db, free_port};

on_both_databases!(they_share_the_port_the_schema_the_token_and_the_origins);

async fn amount_in(
    State(context): State<RouteContext>,
    Path(block): Path<i64>,
) -> Result<String, RouteError> {
    let query = deposit::table.filter(deposit::block_height.eq(block)).select(deposit::amount);
    let amount: U256 = context.read(move |db| with_connection!(db, |db| query.first(db))).await?;
    Ok(amount.to_string())
}

/// Deletes a block's deposits, and then fails unless it is the first.
async fn erase(
    State(context): State<RouteContext>,
    Path(block): Path<i64>,
) -> Result<(), RouteError> {
    let delete = diesel::delete(deposit::table.filter(deposit::block_height.eq(block)));
    let work = move |db: &mut DbConnection<'_>| {
        with_connection!(db, |db| delete.execute(db))?;
        if block == 1 { Ok(()) } else { Err(diesel::NotFound) }
    };
    context.write(work).await
}

async fn write_in_read(State(context): State<RouteContext>) -> Result<(), RouteError> {
    let delete = diesel::sql_query("DELETE FROM deposit");
    context.read(|db| with_connection!(db, |db| delete.execute(db).map(drop))).await
}

async fn copy_rows(State(context): State<RouteContext>) -> Result<(), RouteError> {
    let insert = diesel::sql_query("INSERT INTO deposit SELECT * FROM deposit");
    context.write(|db| with_connection!(db, |db| insert.execute(db).map(drop))).await
}

async fn broken(State(context): State<RouteContext>) -> Result<(), RouteError> {
    let query = diesel::sql_query("SELECT secret FROM nowhere");
    context.read(|db| with_connection!(db, |db| query.execute(db).map(drop))).await
}

fn they_share_the_port_the_schema_the_token_and_the_origins(db: &Db) {
    let chain = Chain::new();
    deposits(&chain, 10..16);
    let node = Node::start(&chain);
    let stranger = Api::at(format!("127.0.0.1:{}", free_port()));
    let mut config =
        IndexerConfig::new().rpc_url(node.url()).database_url(&db.url).listen(&stranger.address);
    config = config
        .api_token("sesame")
        .cors_origin("https://app.example.com")
        .contract_address("dex=0xde");
    if db.is_postgres() {
        config = config.schema("apart");
    }
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let indexer = Indexer::new(config)
        .migrations(migrations!())
        .index::<Deposit>()
        .routes(|context| {
            let blocks = Router::new()
                .route("/{block}", get(amount_in))
                .route("/{block}/erase", post(erase))
                .fallback(async || "private");
            let misused = Router::new()
                .route("/broken", get(broken))
                .route("/write-in-read", get(write_in_read))
                .route("/copy", post(copy_rows));
            misused.nest("/blocks", blocks).with_state(context)
        })
        .routes(|_| Router::new())
        .routes(|context| {
            let settings = context.settings();
            let text = format!("{:?} {:?}", settings.contract_address("dex"), settings.rpc_urls());
            Router::new().route("/errors", get(async || text))
        })
        .shutdown(async { drop(stopped.await) });

    let app = Router::new().nest_service("/chain", indexer.router().unwrap());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let socket = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let nested = Api { prefix: "/chain", ..Api::at(socket.local_addr().unwrap()) };
    runtime.spawn(axum::serve(socket, app).into_future());
    let run = runtime.spawn(indexer.run());
    let [nested, api] = [&nested, &stranger].map(|api| api.with("Authorization: Bearer sesame"));
    nested.wait_for("/blocks/2", "13");

    for api in [&api, &nested] {
        assert_eq!(api.open("/blocks/1").text(), "10");
        assert_eq!(api.open("/errors/?a=b").text(), api.open("/errors").text());
        let statuses =
            ["/", "/tables/deposit/", "/blocks/3", "/absent/"].map(|path| api.open(path).status);
        assert_eq!(statuses, [200, 200, 404, 404], "under `{}`", api.prefix);
    }
    assert!(nested.open("").text().contains("<title>"));
    assert_eq!(
        ["/blocks/1", "/blocks/1/x", "/errors/", "/health"].map(|path| stranger.open(path).status),
        [401, 401, 401, 200]
    );
    let settings = api.open("/errors").text();
    assert!(settings.contains("00de") && settings.contains(&node.url()), "{settings}");
    let failure = api.open("/broken");
    assert!(failure.status == 503 && !failure.text().contains("nowhere"));
    assert_eq!([api.open("/write-in-read").status, api.send("POST", "/copy").status], [503, 409]);

    let asking =
        stranger.with("Origin: https://app.example.com\r\nAccess-Control-Request-Method: POST");
    let allowed = asking.send("OPTIONS", "/blocks/1/erase").head;
    assert!(
        allowed.contains("allow-methods: post") && allowed.contains("allow-origin: https://app"),
        "{allowed}"
    );
    assert_eq!(
        [1, 2].map(|block| api.send("POST", &format!("/blocks/{block}/erase")).status),
        [200, 404]
    );
    assert_eq!(api.all("/events/deposit?", "amount"), ["13", "14", "15"]);

    drop(stop);
    runtime.block_on(run).unwrap().unwrap();
}
