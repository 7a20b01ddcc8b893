//! Settings as env files and other tools leave them.

use std::path::Path;
use std::process::Command;

use supra_indexer_testkit::supra::{Chain, Node};

use crate::support::{Api, Db, Process, Swaps, index};

/// Starts `binary` with only these variables. `arguments` are split at spaces.
fn start(binary: &str, variables: &[(&str, &str)], arguments: &str) -> Process {
    let mut command = Command::new(binary);
    command.env_clear().env("INDEXER_TIP_LAG", "0s").envs(variables.iter().copied());
    Process::start(command.args(arguments.split_whitespace()))
}

fn indexer_with(variables: &[(&str, &str)], arguments: &str) -> Process {
    start(env!("CARGO_BIN_EXE_test-indexer"), variables, arguments)
}

fn index_with(node: &Node, variables: &[(&str, &str)], flags: &str) -> Process {
    let flags = format!("--rpc-url {} --last-block latest --events swap {flags}", node.url());
    indexer_with(variables, &flags)
}

fn schemas(db: &Db) -> Vec<String> {
    db.sorted("schemaname", "pg_tables WHERE tablename = 'swap'")
}

#[test]
fn variables_of_every_kind_may_have_quotes_and_comments() {
    let (swaps, db) = (Swaps::new(10, |n| n), Db::sqlite());
    let node = Node::start(&swaps.chain);
    let variables = [
        ("DATABASE_URL", &*format!("\"{}\" # main db", db.url)),
        ("INDEXER_RPC_URL", &format!("'{0}', \"{0}/\"\r", node.url())),
        ("INDEXER_EVENTS", "\"swap,deposit\""),
        ("INDEXER_HEADER", "\"X-Key: k#1\"\nX-Other: a,b # for the proxy"),
        ("INDEXER_LAST_BLOCK", "4 # enough, for now"),
        ("INDEXER_MAX_IN_FLIGHT", "'8'"),
        ("INDEXER_POLL_INTERVAL", "\"20ms\""),
        ("INDEXER_NO_STREAMING", "\"true\""),
        ("INDEXER_NO_MIGRATE", "\"false\""),
        ("INDEXER_NETWORK", "\"\""),
        ("INDEXER_FIRST_BLOCK", " # set later"),
        ("INDEXER_LOG_FORMAT", "'json'"),
        ("RUST_LOG", "\"info\""),
    ];
    indexer_with(&variables, "").finish().exited(0, &[r#""level":"INFO""#]);
    swaps.check_through(&db, 4);
    assert_eq!(["deposit", "order"].map(|name| db.checkpoint(name)), [Some(4), None]);
    for request in node.requests() {
        assert_eq!([&request.headers["x-key"], &request.headers["x-other"]], ["k#1", "a,b"]);
    }

    // A flag still wins, on either side of a subcommand.
    indexer_with(&variables, "--last-block 6").finish().succeeded();
    swaps.check_through(&db, 6);
    indexer_with(&variables, "status").finish().exited(0, &["swap"]);
    let other = format!("--database-url {}2", db.url);
    for arguments in [format!("{other} status"), format!("status {other}")] {
        indexer_with(&variables, &arguments).finish().exited(1, &["does not exist"]);
    }
    let help = indexer_with(&variables, "--help").finish().exited(0, &["DATABASE_URL"]);
    assert!(!help.contains(&db.url) && !help.contains("k#1"), "{help}");
}

#[test]
fn the_cli_reads_variables_in_the_same_way() {
    // The doctor refuses this rate before any request, and so shows what it has read.
    let doctor = |variables: &[(&str, &str)]| {
        let finished = start(env!("CARGO_BIN_EXE_test-cli"), variables, "doctor").finish();
        finished.exited(1, &["`--max-rps` cannot be 0.001"]);
    };
    doctor(&[
        ("INDEXER_RPC_URL", "\"http://127.0.0.1:1\""),
        ("INDEXER_MAX_RPS", "'0.001' # slowly"),
        ("INDEXER_NO_STREAMING", "\"true\""),
    ]);
    doctor(&[
        ("INDEXER_MAX_RPS", " 0.001\r"),
        ("INDEXER_NO_STREAMING", "true\r"),
        ("INDEXER_MAX_TRANSACTION_VERSION", "1 "),
    ]);
}

#[test]
fn a_token_is_accepted_with_its_quotes_and_without() {
    let (node, db) = (Node::start(&Chain::new()), Db::sqlite());
    let flags = format!("--rpc-url {} --database-url {} --listen 0", node.url(), db.url);
    let process = indexer_with(&[("INDEXER_API_TOKEN", "\"ses#ame\"")], &flags);
    let api = Api::of(&process);
    let status = |token| api.with(&format!("Authorization: Bearer {token}")).open("/events").status;
    assert_eq!(["ses#ame", "\"ses#ame\"", "ses", "'ses#ame'"].map(status), [200, 200, 401, 401]);
    assert!(process.output().contains("`INDEXER_API_TOKEN` has quotes"));
    assert!(!process.output().contains("ses#"));

    let blank = indexer_with(&[("INDEXER_API_TOKEN", "\"\"")], &flags);
    blank.finish().exited(2, &["`--api-token` is empty"]);
}

#[test]
fn a_schema_loses_its_quotes_unless_it_exists_with_them() {
    let (node, db) = (Node::start(&Swaps::new(10, |n| n).chain), Db::postgres());
    let run = |schema: &str, flags: &str| {
        index_with(&node, &[("DATABASE_URL", &db.url), ("INDEXER_SCHEMA", schema)], flags).finish()
    };
    run("\"new\"", "").succeeded();
    run("\"\"", "").exited(2, &["`--schema` is empty"]);
    assert_eq!(schemas(&db), ["new"]);

    // A flag is taken literally, so it makes what the first release made from the variable.
    for literal in ["\"old\"", "\"\""] {
        run("new", &format!("--schema {literal}")).exited(0, &["begins or ends with a quote"]);
        run(literal, "").exited(0, &["stays in use", "ALTER SCHEMA", "resumes at block 10"]);
    }
    run("\"old\"", "status").exited(0, &["stays in use", "swap"]);
    assert_eq!(schemas(&db), ["\"\"", "\"old\"", "new"]);
    run("\"old\"", "--schema old").exited(0, &["starts at block 0"]);
}

#[test]
fn a_file_loses_its_comment_unless_it_exists_with_it() {
    let (swaps, db) = (Swaps::new(10, |n| n), Db::sqlite());
    let node = Node::start(&swaps.chain);
    let commented = Db::at(format!("{} # main db", db.url));
    let file = |db: &Db| Path::new(&db.url["sqlite://".len()..]).to_owned();
    let run = || index_with(&node, &[("DATABASE_URL", &commented.url)], "").finish();
    run().succeeded();
    assert!(!file(&commented).exists());
    swaps.check(&db);

    db.execute("PRAGMA wal_checkpoint(TRUNCATE)");
    std::fs::rename(file(&db), file(&commented)).unwrap();
    run().exited(0, &["stays in use", "resumes at block 10"]);
    assert!(!file(&db).exists());
}

#[test]
fn the_url_parameters_of_other_tools_work_or_are_named() {
    let (node, db) = (Node::start(&Swaps::new(10, |n| n).chain), Db::postgres());
    let run = |query: &str, flags: &str| {
        let separator = if db.url.contains('?') { '&' } else { '?' };
        index(&node, &Db::at(format!("{}{separator}{query}", db.url)), flags)
    };
    run("schema=public&pgbouncer=true&connect_timeout=9&connection_limit=1&pool_timeout=0", "")
        .exited(0, &["ignoring `pgbouncer`, `connection_limit`, `pool_timeout`"]);
    run("schema=app", "").succeeded();
    run("schema=unused", "--schema own").exited(0, &["`--schema own` wins"]);
    assert_eq!(schemas(&db), ["app", "own", "public"]);
    let refusal = run("sslidentity=hunter2", "").exited(1, &["`sslidentity`"]);
    assert!(!refusal.contains("hunter2"));
}

#[test]
fn a_quoted_url_in_a_flag_is_refused_for_its_quotes() {
    for flag in ["--database-url \"sqlite://a.db\"", "--rpc-url 'http://127.0.0.1:1'"] {
        indexer_with(&[], flag).finish().exited(1, &["begins with a quote"]);
    }
}
