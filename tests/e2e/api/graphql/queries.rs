//! What a query means, where the random ones do not reach.

use std::fs;

use serde_json::{Value, json};
use supra_indexer_testkit::supra::{Chain, Node, samples};

use super::socket::Socket;
use super::{Served, check_error, serve, small_chain, start};
use crate::state::step;
use crate::support::{Db, command};

on_both_databases!(
    a_reply_has_the_shape_of_its_query,
    a_value_is_exact_in_each_form,
    json_is_tested_as_postgres_does,
    a_sum_that_no_float_holds_is_null,
    a_table_of_another_version_keeps_its_relationships,
);

fn a_reply_has_the_shape_of_its_query(db: &Db) {
    let Served { api, .. } = &start(&small_chain(), db, "");
    let query = r#"
        query Other { __typename }
        query Gold($name: String! = "gold", $hide: Boolean!, $unset: Int) {
            __typename
            gold: tag_by_pk(name: $name) {
                ...Entries
                last: owner_by_last_owner { holdings(offset: $unset) { label } }
                entries(limit: 1) { tariff { uses __typename } }
                name @skip(if: $hide)
                ... @include(if: $hide) { details }
            }
            none: tag_by_pk(name: "lead") { name }
            __type(name: "tariff_select_column") { enumValues { name } }
        }
        fragment Entries on tag {
            entries(limit: 1) { block_height }
            entries_aggregate { __typename aggregate { sum { amount } all: count } }
        }"#;
    let body = json!({ "query": query, "operationName": "Gold", "variables": { "hide": true } });
    let expected = r#"{"data":{"__typename":"query_root","gold":{
        "entries":[{"block_height":1,"tariff":{"uses":2,"__typename":"tariff"}}],
        "entries_aggregate":{"__typename":"entry_aggregate","aggregate":{
            "sum":{"amount":"340282366920938463463374607431768211454"},"all":2}},
        "last":{"holdings":[{"label":"gold"}]},"details":null},"none":null,
        "__type":{"enumValues":[{"name":"amount"},{"name":"fee"},{"name":"uses"},{"name":"bytes"},
            {"name":"block_height"}]}}}"#;
    let reply = api.ask_with_body("/graphql", &body.to_string()).answer().text();
    assert_eq!(reply, String::from_iter(expected.split_whitespace()));
}

fn a_value_is_exact_in_each_form(db: &Db) {
    let chain = small_chain();
    chain.push_events(&[step(3, 0xb0b, "lead", i128::MAX - 1, Some(5))]);
    let Served { api, .. } = &start(&chain, db, "");
    let (wide, lead) = (i128::MAX - 1, json!({ "entry": [{ "name": "lead" }] }));
    for filter in [
        format!("amount: {{_eq: {wide}}}"),
        format!(r#"amount: {{_in: ["{wide}"]}}"#),
        r#"amount: {_gt: 1.7e+38}, block_height: {_gte: "3.0"}"#.to_owned(),
        r#"owner: {_eq: " 0XB0B"}"#.to_owned(),
        r#"block_height: {_gt: "2"}, block_time: {_gt: "1970-01-02"}"#.to_owned(),
        r#"tariff: {bytes: {_in: ["\\x03", "0xff"]}}"#.to_owned(),
    ] {
        assert_eq!(
            api.data(&format!("{{ entry(where: {{{filter}}}) {{ name }} }}")),
            lead,
            "{filter}"
        );
    }
    for (parameter, filter, variables) in [
        ("$n: numeric", "{amount: {_eq: $n}}", format!(r#"{{"n": {wide}}}"#)),
        ("$w: entry_bool_exp", "$w", format!(r#"{{"w": {{"amount": {{"_in": [{wide}]}}}}}}"#)),
        (&format!("$n: numeric = {wide}"), "{amount: {_eq: $n}}", "null".to_owned()),
    ] {
        let query = format!("query ({parameter}) {{ entry(where: {filter}) {{ name }} }}");
        let reply =
            api.graphql_body(&format!(r#"{{"query": "{query}", "variables": {variables}}}"#));
        assert_eq!(reply["data"], lead, "{query}: {reply}");
    }
}

fn json_is_tested_as_postgres_does(db: &Db) {
    let documents =
        [r#"{"a":{"b":[1,2.5]},"c":null}"#, r#"["a",["b"],{"c":1,"d":2}]"#, r#""a""#, "1"];
    let chain = Chain::new();
    let names = documents.iter().chain(&["no JSON"]);
    chain.push_events(&Vec::from_iter(names.map(|name| step(1, 1, name, 0, None))));
    let Served { api, .. } = &start(&chain, db, "");
    let cases: [(&str, &[usize]); 19] = [
        ("_contains: {}", &[0]),
        ("_contains: {a: {b: [2.50, 1.0]}}", &[0]),
        ("_contains: {a: {b: 1}}", &[]),
        ("_contains: {c: null}", &[0]),
        (r#"_contains: "a""#, &[1, 2]),
        (r#"_contains: ["a", {c: 1}, []]"#, &[1]),
        (r#"_contains: ["b"]"#, &[]),
        ("_contains: {c: 1}", &[]),
        (r#"_contained_in: [1, "a"]"#, &[2, 3]),
        (r#"_has_key: "a""#, &[0, 1, 2]),
        (r#"_has_key: "b""#, &[]),
        (r#"_has_keys_all: ["a", "c"]"#, &[0]),
        (r#"_has_keys_any: ["c", "1"]"#, &[0]),
        ("_eq: {c: null, a: {b: [1, 2.5]}}", &[0]),
        ("_eq: {c: null, a: {b: [1.0, 25e-1]}}", &[0]),
        ("_in: [1.0, 2]", &[3]),
        ("_has_keys_all: []", &[0, 1, 2, 3]),
        ("_has_keys_any: []", &[]),
        (r#"_nin: [1, "a"]"#, &[0, 1]),
    ];
    let find = |filter: String| {
        let tags = api.data(&format!("{{ tag(where: {filter}) {{ name }} }}"))["tag"].take();
        let position =
            |tag: &Value| documents.iter().position(|name| tag["name"] == *name).unwrap();
        let mut found = Vec::from_iter(tags.as_array().unwrap().iter().map(position));
        found.sort();
        found
    };
    for (test, expected) in cases {
        assert_eq!(find(format!("{{details: {{{test}}}}}")), expected, "{test}");
        // The tag without JSON meets neither a test nor its negation.
        let others = Vec::from_iter((0..documents.len()).filter(|it| !expected.contains(it)));
        assert_eq!(find(format!("{{_not: {{details: {{{test}}}}}}}")), others, "not {test}");
    }
}

fn a_sum_that_no_float_holds_is_null(db: &Db) {
    let Served { api, .. } = &start(&small_chain(), db, "");
    db.execute("UPDATE holding SET ratio = 1e308");
    let sum = |limit: usize| {
        let query = format!(
            "{{ holding_aggregate(limit: {limit}) {{ aggregate {{ sum {{ ratio }} }} }} }}"
        );
        api.data(&query)["holding_aggregate"]["aggregate"]["sum"]["ratio"].take()
    };
    assert_eq!([sum(1), sum(2)], [json!(1e308), Value::Null]);
}

/// As a replica finds it before its own swap, or after that of a newer one.
fn a_table_of_another_version_keeps_its_relationships(db: &Db) {
    let Served { node, .. } = start(&small_chain(), db, "");
    let (_server, api) = serve("relations", &node, db, "serve");
    let old = "{ tag(limit: 1) { details } }";
    assert_eq!(api.data(old), json!({ "tag": [{ "details": null }] }));
    db.execute(
        "BEGIN;
         ALTER TABLE tag RENAME TO kept;
         CREATE TABLE tag (rank integer NOT NULL, name text PRIMARY KEY, block_height bigint NOT NULL);
         INSERT INTO tag SELECT 3, name, block_height FROM kept;
         COMMIT",
    );
    api.refuses_query(old, "validation-failed", "`details`");
    let tags = api.data("{ tag(offset: 1) { rank entries { tag { name } } } }");
    assert_eq!(tags, json!({ "tag": [{ "rank": 3, "entries": [{ "tag": { "name": "iron" } }] }] }));

    db.execute("BEGIN; DROP TABLE tag; ALTER TABLE kept RENAME TO tag; COMMIT");
    assert_eq!(api.data(old), json!({ "tag": [{ "details": null }] }));
}

#[test]
fn what_is_wrong_or_not_supported_is_refused_by_name() {
    let db = Db::sqlite();
    let Served { api, .. } = &start(&small_chain(), &db, "");
    let error =
        api.refuses_query("{\n tag { entries { amont } } }", "validation-failed", "`amont`");
    assert_eq!(
        error["extensions"]["path"],
        "$.selectionSet.tag.selectionSet.entries.selectionSet.amont"
    );
    assert_eq!(error["locations"], json!([{ "line": 2, "column": 18 }]));
    let filter = r#"{ entry(where: {_or: [{}, {owner: {_eq: "0xg"}}]}) { name } }"#;
    let error = api.refuses_query(filter, "parse-failed", "expected an address");
    assert_eq!(error["extensions"]["path"], "$.selectionSet.entry.args.where._or[1].owner._eq");

    for (query, cause) in [
        ("{ tag {", "syntax error"),
        (r#"{ tag(where: {name: {_regex: "a"}}) { name } }"#, "`_regex`"),
        ("{ entry_aggregate { aggregate { stddev { amount } } } }", "`stddev`"),
        (r#"{ tag { details(path: "$.a") } }"#, "`path`"),
        ("query @cached { __typename }", "cached"),
        ("{ tag(order_by: {details: asc}) { name } }", "`details`"),
        ("{ tag(where: {name: {_eq: null}}) { name } }", "`_is_null`"),
        ("query ($n: String) { tag(where: {name: {_eq: $n}}) { name } }", "`$n` has no value"),
        ("{ tag(where: {details: {_contains: {a: $typo}}}) { name } }", "`$typo` has no value"),
        (
            "query ($n: Int) { tag(where: {block_height: {_eq: $n}}) { name } }",
            "bigint, found `$n`",
        ),
        ("{ tag(where: {_not: null}) { name } }", "found null"),
        ("{ tag(limit: -1) { name } }", "not negative, but found -1"),
        ("{ entry(distinct_on: name, order_by: {fee: asc}) { name } }", "begin with the columns"),
        ("{ tag(where: {name: {}, name: {_gte: {a: 1}}}) { name } }", "one value"),
        ("query A { __typename } query B { __typename }", "operation"),
    ] {
        api.refuses_query(query, "validation-failed", cause);
    }
    for (query, cause) in [
        ("mutation { delete_tag(where: {}) { affected_rows } }", "mutations"),
        ("subscription { tag { name } }", "WebSocket"),
        ("{ tag(distinct_on: details) { name } }", "JSON"),
    ] {
        api.refuses_query(query, "not-supported", cause);
    }
    for (filter, cause) in [
        (r#"name: {_like: "a\\"}"#, "backslash"),
        (r#"name: {_eq: "\u0000"}"#, "NUL"),
        (r#"details: {_has_key: "\u0000"}"#, "NUL"),
        ("block_height: {_gt: 1.5}", "whole number"),
        ("block_height: {_gt: 1e999999999}", "whole number"),
    ] {
        api.refuses_query(
            &format!("{{ tag(where: {{{filter}}}) {{ name }} }}"),
            "parse-failed",
            cause,
        );
    }
    let wrong_type = json!({ "query": "query ($n: Int) { tag(limit: $n) { name } }", "variables": { "n": "x" } });
    check_error(&api.graphql_body(&wrong_type.to_string()), "validation-failed", "variable n");
}

#[test]
fn what_graphql_cannot_name_is_left_out_with_a_warning() {
    let db = Db::sqlite();
    let Served { node, .. } = start(&small_chain(), &db, "");
    db.execute(
        r#"CREATE VIEW names AS SELECT name AS "a name", name, name AS "null" FROM tag;
           CREATE VIEW tag_stream AS SELECT 1 AS one; CREATE VIEW __tags AS SELECT 1 AS one"#,
    );
    let flags = "--serve-table names,tag_stream,__tags";
    let (server, api) = serve("relations", &node, &db, &format!("serve {flags}"));
    assert_eq!(api.data("{ names(limit: 1) { name } }"), json!({ "names": [{ "name": "gold" }] }));
    api.refuses_query(
        r#"{ names_by_pk(name: "gold") { name } }"#,
        "validation-failed",
        "names_by_pk",
    );
    for left_out in ["names.a name", "names.null", "tag_stream", "__tags"] {
        server.wait_for_line(&format!("GraphQL leaves out `{left_out}`"));
    }
    let printed =
        command("relations", "", &db, &format!("client graphql {flags}")).output().unwrap();
    let schema = String::from_utf8(printed.stdout).unwrap();
    assert!(
        schema.starts_with("schema {") && schema.contains("type names {\n  name: String\n}"),
        "{schema}"
    );
}

#[test]
fn each_example_of_the_manual_finds_rows() {
    let (chain, db) = (samples::exchange(0, 1), Db::sqlite());
    chain.compute(samples::SWAP, 30, |n| 1 + n, samples::swap);
    chain.grow_to(30);
    let node = Node::start(&chain);
    let (_indexer, api) = serve("dex", &node, &db, "");
    ["pools", "candle", "trader_volume"].iter().for_each(|name| db.wait_for(name, chain.tip()));

    let page =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/graphql.md")).unwrap();
    let examples = page.split("```graphql").skip(1).map(|rest| rest.split("```").next().unwrap());
    let mut socket = Socket::open(&api);
    let mut count = 0;
    for (id, example) in examples.enumerate() {
        socket.subscribe(&id.to_string(), example);
        let data = socket.next_of(&id.to_string());
        assert!(
            data.as_object().unwrap().values().all(|value| *value != json!([])),
            "{example}: {data}"
        );
        count += 1;
    }
    assert!(count >= 5);
}
