//! Where the API listens, who may call it, and mounting it.

use supra_indexer::prelude::*;
use supra_indexer_testkit::supra::{Chain, Node};
use supra_indexer_tests::events::Deposit;

use super::{deposits, serve, texts};
use crate::support::{Api, Db, Response, free_port, indexer};

on_both_databases!(the_router_mounts_in_another_server);

fn the_router_mounts_in_another_server(db: &Db) {
    let chain = Chain::new();
    deposits(&chain, 0..5);
    let node = Node::start(&chain);
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let beside = Api::at(format!("127.0.0.1:{}", free_port()));
    let config = IndexerConfig::new().rpc_url(node.url()).database_url(&db.url);
    let indexer = Indexer::new(config.listen(&beside.address))
        .migrations(migrations!())
        .index::<Deposit>()
        .shutdown(async { drop(stopped.await) });
    let own = axum::Router::new().route("/own", axum::routing::get(async || "mine"));
    let app = own.nest("/chain", indexer.router().unwrap());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let socket = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let root = Api::at(socket.local_addr().unwrap());
    runtime.spawn(axum::serve(socket, app).into_future());
    let api = Api { prefix: "/chain", ..Api::at(&root.address) };
    api.refuses(503, "/events/deposit", "the database is not ready");

    let run = runtime.spawn(indexer.run());
    api.wait_for("/ready", r#""ready":true"#);
    db.wait_for("deposit", chain.tip());
    assert_eq!(api.all("/events/deposit?", "amount"), texts(0..5));
    assert_eq!((root.open("/own").text(), root.open("/events").status), ("mine".to_owned(), 404));
    assert!(api.open("").text().contains("<title>"));

    let mut streams = [&api, &beside].map(|api| api.open("/events/deposit/stream"));
    drop(stop);
    runtime.block_on(run).unwrap().unwrap();
    streams.iter_mut().for_each(Response::wait_for_end);
    let late = api.open("/events/deposit/stream?after=start").text();
    assert_eq!(late.matches("data: ").count(), 5);
}

#[test]
fn a_token_guards_all_but_the_probes_and_the_page() {
    let (node, db) = (Node::start(&Chain::new()), Db::sqlite());
    let (process, api) =
        serve("", &node, &db, "--api-token sesame --cors-origin HTTPS://App.Example.com/");
    assert!(api.address.starts_with("127.0.0.1:"));
    api.wait_for("/ready", r#""ready":true"#);
    for path in [
        "/status",
        "/metrics",
        "/errors",
        "/events",
        "/events/deposit/",
        "/events/deposit/stream",
        "/openapi.json",
        "/_dashboard/overview",
        "/_dashboard/catalog",
        "/_dashboard/history/deposit",
    ] {
        let statuses = ["X: y", "Authorization: Bearer sesam", "Authorization: bearer sesame"]
            .map(|header| api.with(header).open(path).status);
        assert_eq!(statuses, [401, 401, 200], "{path}");
    }
    assert_eq!(["/", "/health"].map(|path| api.open(path).status), [200; 2]);

    let allows = |origin: &str| {
        let asking = api.with(&format!("Origin: {origin}\r\nAccess-Control-Request-Method: GET"));
        asking.send("OPTIONS", "/events").head.contains("access-control-allow-origin")
    };
    assert_eq!(
        [allows("https://app.example.com"), allows("https://other.example.com")],
        [true, false]
    );
    assert!(!process.output().contains("sesame"));

    let refusal = |flags: &str| indexer(&node.url(), &db, flags).finish();
    refusal(&format!("--listen {}", api.address)).exited(1, &["cannot listen on", "a free port"]);
    for address in ["99999", ":8080", "https://127.0.0.1:8080"] {
        refusal(&format!("--listen {address}"))
            .exited(2, &[&format!("cannot listen on `{address}`")]);
    }
    for origin in ["example.com", "https://*.example.com"] {
        refusal(&format!("--listen 0 --cors-origin {origin}")).exited(2, &["is not an origin"]);
    }
    refusal("--listen 0 --events swp serve").exited(2, &["did you mean `swap`?"]);
    refusal("--listen 0 --api-token=").exited(2, &["`--api-token` is empty"]);
    refusal("--listen 0 --api-token=a\x07b").exited(2, &["no client can send"]);
    refusal("serve").exited(2, &["pass `--listen"]);
    indexer(&node.url(), &Db::sqlite(), "--listen 0 serve").finish().exited(1, &["does not exist"]);
}
