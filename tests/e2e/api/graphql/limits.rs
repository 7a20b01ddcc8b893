//! The limits on a request, its reply and its sockets.

use serde_json::json;
use supra_indexer_testkit::supra::Chain;

use super::socket::Socket;
use super::{Served, check_error, small_chain, start};
use crate::state::step;
use crate::support::{Db, wait_until};

on_both_databases!(
    a_query_at_each_limit_runs_and_one_past_it_is_refused,
    a_reply_is_cut_or_refused_and_says_so
);

type QueryOfSize<'a> = &'a dyn Fn(usize) -> String;

/// `count` of `text`, each with its number in place of `#`.
fn numbered(text: &str, count: usize) -> String {
    (0..count).map(|number| text.replace('#', &number.to_string()) + " ").collect()
}

fn nested(before: &str, innermost: &str, after: &str, depth: usize) -> String {
    format!("{}{innermost}{}", before.repeat(depth), after.repeat(depth))
}

fn a_query_at_each_limit_runs_and_one_past_it_is_refused(db: &Db) {
    let Served { api, .. } = &start(&small_chain(), db, "");
    let filtered = |filter: String| format!("{{ tag(where: {filter}) {{ name }} }}");
    let cases: [(&str, usize, QueryOfSize<'_>); 12] = [
        ("2000 fields", 1_999, &|n| format!("{{ tag {{ {} }} }}", "name ".repeat(n))),
        ("200 aliases", 200, &|n| format!("{{ tag {{ {} }} }}", numbered("a#: name", n))),
        ("20 aliases", 20, &|n| format!("{{ __schema {{ {} }} }}", numbered("a#: description", n))),
        ("100 fields that read", 100, &|n| format!("{{ {} }}", numbered("a#: tag { name }", n))),
        ("500 conditions", 498, &|n| {
            filtered(format!("{{_or: [{{name: {{}}}} {}]}}", "{} ".repeat(n)))
        }),
        ("500 conditions", 249, &|n| {
            filtered(format!("{{_or: [{}]}}", numbered(r##"{name: {_neq: "#"}}"##, n)))
        }),
        ("1000 values", 1_000, &|n| {
            filtered(format!("{{details: {{_in: [{}]}}}}", numbered(r#"["0x#::a::B"]"#, n)))
        }),
        ("1000 values", 1_000, &|n| {
            filtered(format!("{{name: {{_in: [{}]}}}}", numbered(r#""0x#::a::B<u8, u8>""#, n)))
        }),
        ("500 characters", 250, &|n| {
            filtered(format!(r#"{{name: {{_ilike: "{}"}}}}"#, "%é".repeat(n)))
        }),
        ("16 values", 16, &|n| {
            format!(
                "{{ tag(order_by: [{}]) {{ name }} }}",
                "{entries_aggregate: {count: asc}} ".repeat(n)
            )
        }),
        ("24 levels", 11, &|n| filtered(nested("{entries: {tag: ", "{}", "}}", n))),
        ("24 levels", 11, &|n| {
            format!("{{ tag {} }}", nested("{ entries(limit: 1) { tag ", "{ name }", "} }", n))
        }),
    ];
    for (cause, most, query) in cases {
        api.data(&query(most));
        let code =
            if cause.ends_with("levels") { "depth-limit-exceeded" } else { "node-limit-exceeded" };
        api.refuses_query(&query(most + 1), code, cause);
    }
}

#[test]
fn a_short_request_that_would_grow_is_refused() {
    let db = Db::sqlite();
    let Served { api, .. } = &start(&small_chain(), &db, "");
    let twice = |n: usize| format!("fragment f{n} on tag {{ ...f{0} ...f{0} }}", n + 1);
    let fragments = String::from_iter((0..60).map(twice));
    let doubling = format!("{{ tag {{ ...f0 }} }} {fragments} fragment f60 on tag {{ name }}");
    api.refuses_query(&doubling, "node-limit-exceeded", "2000 fields");
    // Only the first operation is run, but all are validated.
    let with_others = |fields: &str| {
        let others = numbered("query q# { ...f }", 100);
        let query =
            format!("query run {{ __typename }} {others} fragment f on query_root {{ {fields} }}");
        api.graphql_body(&json!({ "query": query, "operationName": "run" }).to_string())
    };
    assert_eq!(with_others("__typename")["data"]["__typename"], "query_root");
    check_error(&with_others(&"__typename ".repeat(20)), "node-limit-exceeded", "2000 fields");
    let long_argument = format!("tag(order_by: [{}]) {{ name }}", "{} ".repeat(1_000));
    check_error(&with_others(&long_argument), "node-limit-exceeded", "bytes in the values");
    let link = |n: usize| format!("fragment f{n} on tag {{ ...f{} }}", n + 1);
    let links = String::from_iter((0..3_000).map(link)) + "fragment f3000 on tag { name }";
    api.refuses_query(
        &format!("{{ tag {{ ...f0 }} }} {links}"),
        "node-limit-exceeded",
        "100 levels",
    );
    api.refuses_query(&format!("{{ tag {{ name }} }} {links}"), "validation-failed", "`f0`");
    let cycle = "{ tag { ...f } } fragment f on tag { ...f }";
    api.refuses_query(cycle, "validation-failed", "itself");
    let types = "{ __schema { types { fields { type { fields { name } } } } } }";
    api.refuses_query(types, "node-limit-exceeded", "lists of types");
    api.refuses_query(&nested("{ a ", "", "}", 20_000), "validation-failed", "recursion limit");
    api.refuses_query(
        &format!("{{ tag(where: {}", "[".repeat(50_000)),
        "validation-failed",
        "recursion limit",
    );

    let query = format!(
        "query ($v: jsonb) {{ tag(where: {{details: {{_eq: [{}]}}}}) {{ name }} }}",
        "$v ".repeat(9_000)
    );
    let repeated = json!({ "query": query, "variables": { "v": vec![0; 40_000] } });
    check_error(
        &api.graphql_body(&repeated.to_string()),
        "node-limit-exceeded",
        "bytes in the values",
    );
    let deep = format!(
        r#"{{"query": "{{ __typename }}", "variables": {{"v": {}}}}}"#,
        nested("[", "", "]", 50_000)
    );
    check_error(&api.graphql_body(&deep), "invalid-json", "recursion limit");
    let long = api.ask_with_body("/graphql", &" ".repeat((128 << 10) + 1)).answer();
    assert_eq!(long.status, 413);
    check_error(&long.json(), "bad-request", "128 KiB");
}

fn a_reply_is_cut_or_refused_and_says_so(db: &Db) {
    let chain = Chain::new();
    let of_owner = |owner| step(1, owner, if owner <= 1_000 { "few" } else { "many" }, 0, None);
    for first in (1..=11_000).step_by(1_000) {
        chain.push_events(&Vec::from_iter((first..first + 1_000).map(of_owner)));
    }
    chain.push_events(&[of_owner(11_001)]);
    let Served { api, .. } = &start(&chain, db, "");
    let cut = |path: &str, limit| json!({ "truncated": [{ "path": format!("$.selectionSet.{path}"), "limit": limit }] });
    for (arguments, lengths, extensions) in [
        ("", [1_000, 1_000], cut("tag.selectionSet.entries", 1_000)),
        ("(limit: 10000)", [1_000, 10_000], json!(null)),
        ("(limit: 10001)", [1_000, 10_000], cut("tag.selectionSet.entries", 10_000)),
        ("(offset: 9001)", [0, 1_000], json!(null)),
    ] {
        let reply = api.graphql(&format!("{{ tag {{ entries{arguments} {{ action }} }} }}"));
        assert_eq!(
            [0, 1].map(|tag| reply["data"]["tag"][tag]["entries"].as_array().unwrap().len()),
            lengths
        );
        assert_eq!(reply["extensions"], extensions, "{arguments}");
    }
    let reply = api.graphql("{ entry_aggregate { aggregate { count } rows: nodes { action } } }");
    assert_eq!(reply["data"]["entry_aggregate"]["aggregate"]["count"], 11_001);
    assert_eq!(reply["extensions"], cut("entry_aggregate.selectionSet.rows", 1_000));

    // These parents have more values than one statement takes.
    let entries = api.data("{ entry(limit: 10000) { owner holding { owner entries { owner } } } }")
        ["entry"]
        .take();
    for entry in entries.as_array().unwrap() {
        let owner = &entry["owner"];
        assert_eq!(entry["holding"], json!({ "owner": owner, "entries": [{ "owner": owner }] }));
    }
    let many_rows = format!("{{ {} }}", numbered("a#: entry(limit: 10000) { action }", 11));
    api.refuses_query(&many_rows, "node-limit-exceeded", "100000 rows");
    api.refuses_query(
        "{ entry { tag { entries { tag { entries { action } } } } } }",
        "node-limit-exceeded",
        "16 MiB",
    );
}

#[test]
fn a_slow_query_ends_at_the_time_limit_while_indexing_goes_on() {
    let db = Db::postgres();
    let served = start(&small_chain(), &db, "");
    let response = db.holding("BEGIN; LOCK TABLE deposit", || {
        let asked = served.api.ask_with_body("/graphql", r#"{"query": "{ deposit { amount } }"}"#);
        served.chain.push_events(&[step(1, 1, "lead", 0, None)]);
        db.wait_for("tags", served.chain.tip());
        asked.answer()
    });
    assert_eq!(response.status, 504);
    check_error(&response.json(), "time-limit-exceeded", "took over 5s");
}

#[test]
fn a_socket_counts_as_a_stream_and_gives_its_room_back() {
    let db = Db::sqlite();
    let Served { api, .. } = &start(&small_chain(), &db, "--max-streams 1");
    let mut socket = Socket::open(api);
    assert_eq!(Socket::greet(api, json!({})).receive(), 1013);
    api.open("/tables/tag/stream").check_overload(429);
    let fill = |socket: &mut Socket| {
        for id in (0..20).map(|id| id.to_string()) {
            socket.subscribe(&id, "subscription { tag { name } }");
            socket.next_of(&id);
        }
    };
    fill(&mut socket);
    socket.subscribe("more", "subscription { tag { name } }");
    check_error(
        &json!({ "errors": socket.receive()["payload"] }),
        "rate-limit-exceeded",
        "20 subscriptions",
    );

    wait_until("there is room again", || {
        socket = Socket::greet(api, json!({}));
        socket.receive()["type"] == "connection_ack"
    });
    fill(&mut socket);
}
