//! Who may ask, and in which forms.

use serde_json::{Value, json};

use super::socket::Socket;
use super::{Served, check_error, small_chain, start};
use crate::api::encoded;
use crate::support::Db;

#[test]
fn the_token_and_the_origins_are_those_of_the_api() {
    let db = Db::sqlite();
    let flags = "--api-token sesame --cors-origin https://App.example.com/";
    let Served { api, .. } = &start(&small_chain(), &db, flags);
    let refused = api.ask_with_body("/graphql", r#"{"query": "{ __typename }"}"#).answer();
    assert!(refused.status == 401 && refused.head.contains("www-authenticate: bearer"));
    check_error(&refused.json(), "access-denied", "token");
    assert_eq!(
        api.with("Authorization: Bearer sesame").data("{ __typename }")["__typename"],
        "query_root"
    );

    let preflight = "Origin: https://app.example.com\r\nAccess-Control-Request-Method: POST\r\n\
                     Access-Control-Request-Headers: content-type,authorization";
    let head = api.with(preflight).send("OPTIONS", "/graphql").head;
    for line in
        ["origin: https://app.example.com", "methods: post", "headers: content-type,authorization"]
    {
        assert!(head.contains(&format!("access-control-allow-{line}")), "{head}");
    }

    let accepted = json!({ "type": "connection_ack" });
    for (payload, expected) in [
        (json!({ "headers": { "Authorization": "Bearer sesame" } }), &accepted),
        (json!({ "authorization": "bearer sesame" }), &accepted),
        (json!({ "headers": { "Authorization": "Bearer open" } }), &json!(4403)),
        (Value::Null, &json!(4403)),
    ] {
        assert_eq!(Socket::greet(api, payload).receive(), *expected);
    }
    let mut with_header = Socket::connect(api, &[("authorization", "Bearer sesame")]).unwrap();
    with_header.send(json!({ "type": "connection_init" }));
    assert_eq!(with_header.receive(), accepted);

    let own_origin = format!("http://{}", api.address);
    let origins = ["https://app.example.com", &own_origin, "https://other.example.com", "null"];
    let refusals = origins.map(|origin| Socket::connect(api, &[("origin", origin)]).err());
    assert_eq!(refusals, [None, None, Some(403), Some(403)]);
}

#[test]
fn a_request_in_a_wrong_form_is_told_the_right_one() {
    let db = Db::sqlite();
    let Served { api, .. } = &start(&small_chain(), &db, "");
    let query = encoded("query ($n: Int) { tag(limit: $n) { name } }");
    let path =
        format!("/graphql/?query={query}&variables={}&operationName=", encoded(r#" {"n": 1}"#));
    assert_eq!(api.open(&path).json(), json!({ "data": { "tag": [{ "name": "gold" }] } }));
    let with_mark = "\u{feff}# Saved on Windows\r\n{\r\n  __typename\r\n}\r\n";
    assert_eq!(api.data(with_mark), json!({ "__typename": "query_root" }));

    let post = |body: &str| api.ask_with_body("/graphql", body).answer();
    for (response, status, code, cause) in [
        (api.open("/graphql"), 400, "bad-request", "no `query`"),
        (api.send("PUT", "/graphql"), 405, "bad-request", "a GET or a POST"),
        (api.send("POST", "/graphql"), 415, "bad-request", "Content-Type"),
        (post(r#"[{"query": "{ __typename }"}]"#), 400, "not-supported", "batches"),
        (post(r#"{"extensions": {"persistedQuery": {}}}"#), 400, "not-supported", "Persisted"),
        (
            api.open("/graphql?extensions=%7B%22persistedQuery%22:1%7D"),
            400,
            "not-supported",
            "Persisted",
        ),
        (post("{ __typename }"), 400, "invalid-json", "cannot be read"),
        (post(r#"{"query": "{ __typename }", "variables": 1}"#), 400, "bad-request", "JSON object"),
    ] {
        assert_eq!(response.status, status, "{cause}");
        check_error(&response.json(), code, cause);
    }
}

#[test]
fn a_socket_that_breaks_the_protocol_is_closed_with_its_code() {
    let db = Db::sqlite();
    let Served { api, .. } = &start(&small_chain(), &db, "");
    let mut silent = Socket::connect(api, &[]).unwrap();
    assert_eq!(Socket::connect(api, &[("sec-websocket-protocol", "graphql-ws")]).err(), Some(400));

    let subscribe = json!({ "type": "subscribe", "id": "a", "payload": { "query": "subscription { tag { name } }" } });
    let mut early = Socket::connect(api, &[]).unwrap();
    early.send(subscribe.clone());
    assert_eq!(early.receive(), 4401);
    for (message, code) in [
        (subscribe.clone(), 4409),
        (json!({ "type": "connection_init" }), 4429),
        (json!({ "type": "start", "id": "b" }), 4400),
        (json!({ "type": "subscribe", "id": "b" }), 4400),
    ] {
        let mut socket = Socket::open(api);
        socket.send(subscribe.clone());
        socket.next_of("a");
        socket.send(message);
        assert_eq!(socket.receive(), code);
    }
    assert_eq!(silent.receive(), 4408);
}
