//! Delivery to real NATS servers.

use std::fs;
use std::process::Command;

use async_nats::jetstream::{self, Context, stream};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use nkeys::KeyPair;
use serde_json::{Value, json};
use supra_indexer_testkit::supra::{Chain, Node, samples};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::{Scene, TO_TIP};
use crate::support::{Db, Process, Swaps, for_each_at_once, free_port, indexer, wait_until};
use crate::values::deposit;

on_both_databases!(an_outage_holds_up_nothing_and_repeats_are_dropped);

/// Servers that ask for a password.
struct Cluster {
    /// For clients and for one another.
    ports: Vec<(u16, u16)>,
    servers: Vec<Option<Process>>,
    folder: TempDir,
    runtime: Runtime,
}

impl Cluster {
    /// None is running yet.
    fn of(size: usize) -> Self {
        Self {
            ports: (0..size).map(|_| (free_port(), free_port())).collect(),
            servers: (0..size).map(|_| None).collect(),
            folder: tempfile::tempdir().unwrap(),
            runtime: Runtime::new().unwrap(),
        }
    }

    fn start(&mut self, n: usize) {
        self.start_with(n, "");
    }

    fn start_with(&mut self, n: usize, more_settings: &str) {
        let ((port, peers), folder) = (self.ports[n], self.folder.path().join(n.to_string()));
        let mut settings = format!(
            "server_name: n{n}\nlisten: \"127.0.0.1:{port}\"\njetstream {{ store_dir: {folder:?} }}\n\
             authorization {{ user: app, password: \"hunter2@\" }}\n{more_settings}\n"
        );
        if self.ports.len() > 1 {
            let routes = Vec::from_iter(
                self.ports.iter().map(|(_, port)| format!("nats://127.0.0.1:{port}")),
            );
            settings += &format!(
                "cluster {{ name: test, listen: \"127.0.0.1:{peers}\", routes: {routes:?} }}"
            );
        }
        let file = folder.with_extension("conf");
        fs::write(&file, settings).unwrap();
        let server = Process::start(Command::new("nats-server").arg("-c").arg(file));
        server.wait_for_line("Server is ready");
        self.servers[n] = Some(server);
    }

    fn flags(&self) -> String {
        let urls =
            self.ports.iter().map(|(port, _)| format!("nats://app:hunter2%40@127.0.0.1:{port}"));
        format!("--nats-url {}", Vec::from_iter(urls).join(","))
    }

    /// Tries `work` until the cluster has a leader that answers.
    fn ask<T>(&self, work: impl AsyncFn(Context) -> Result<T, async_nats::Error>) -> T {
        let (mut answer, running) = (None, self.servers.iter().position(Option::is_some).unwrap());
        wait_until("the cluster answers", || {
            let options =
                async_nats::ConnectOptions::with_user_and_password("app".into(), "hunter2@".into());
            let connecting = options.connect(format!("127.0.0.1:{}", self.ports[running].0));
            answer =
                self.runtime.block_on(async { work(jetstream::new(connecting.await?)).await }).ok();
            answer.is_some()
        });
        answer.unwrap()
    }

    fn info(&self, stream: &str) -> stream::Info {
        self.ask(async |jetstream| Ok(jetstream.get_stream(stream).await?.cached_info().clone()))
    }

    /// The values of `field` in the messages of `subject`, as the stream holds them.
    fn values(&self, stream: &str, subject: &str, field: &str) -> Vec<String> {
        self.ask(async |jetstream| {
            let (stream, mut values) = (jetstream.get_stream(stream).await?, Vec::new());
            for sequence in 1..=stream.cached_info().state.last_sequence {
                let message = stream.get_raw_message(sequence).await?;
                let row: Value = serde_json::from_slice(&message.payload)?;
                values.extend(
                    (*message.subject == *subject).then(|| row[field].as_str().unwrap().to_owned()),
                );
            }
            Ok(values)
        })
    }
}

fn numbers(count: u64) -> Vec<String> {
    (0..count).map(|n| n.to_string()).collect()
}

#[test]
fn each_row_arrives_once_and_in_order_though_the_leader_and_the_indexer_are_killed() {
    let (swaps, db, mut cluster) =
        (Swaps::to_come(6_000, |n| n / 10), Db::postgres(), Cluster::of(3));
    (0..3).for_each(|n| cluster.start(n));
    let (node, flags) = (Node::start(&swaps.chain), format!("--events swap {}", cluster.flags()));
    let running = indexer(&node.url(), &db, &flags);
    swaps.chain.grow_to(50);
    db.wait_for("nats:swap", 50);

    let info = cluster.info("indexer_swap");
    assert_eq!(info.config.num_replicas, 3);
    let leader: usize = info.cluster.unwrap().leader.unwrap()[1..].parse().unwrap();
    swaps.chain.grow_to(450);
    wait_until("rows are on their way", || cluster.info("indexer_swap").state.messages > 600);
    cluster.servers[leader] = None;
    db.wait_for("nats:swap", 450);

    swaps.chain.grow_to(599);
    db.wait_for("swap", 599);
    drop(running);
    let _running = indexer(&node.url(), &db, &flags);
    db.wait_for("nats:swap", 599);
    assert!(cluster.values("indexer_swap", "indexer.swap", "timestamp") == numbers(6_000));
}

#[test]
fn a_stream_gets_as_many_copies_as_the_servers_can_place() {
    // A server with a leaf connection names a cluster, even while its hub is down.
    let leaf =
        format!("leafnodes {{ remotes: [{{ url: \"nats://127.0.0.1:{}\" }}] }}", free_port());
    for_each_at_once([(1, &*leaf), (2, "")], |(size, more_settings)| {
        let (swaps, db, mut cluster) = (Swaps::new(10, |n| n), Db::sqlite(), Cluster::of(size));
        (0..size).for_each(|n| cluster.start_with(n, more_settings));
        let node = Node::start(&swaps.chain);
        let running = indexer(&node.url(), &db, &format!("--events swap {}", cluster.flags()));
        db.wait_for("nats:swap", 9);
        assert_eq!(cluster.info("indexer_swap").config.num_replicas, size);
        assert_eq!(running.output().contains("has 2 of 3 copies"), size == 2);
    });
}

fn an_outage_holds_up_nothing_and_repeats_are_dropped(db: &Db) {
    let (swaps, mut cluster) = (Swaps::new(900, |n| n / 3), Cluster::of(1));
    let node = Node::start(&swaps.chain);
    let flags =
        format!("--events swap --last-block latest {} --nats-prefix dex.main.", cluster.flags());
    let running = indexer(&node.url(), db, &flags);
    db.wait_for("swap", 299);
    running.wait_for_line("cannot publish to NATS");
    indexer("", db, "status").finish().exited(0, &["sink: swap", "`nats:swap` is failing"]);
    cluster.start(0);
    assert!(!running.finish().succeeded().contains("hunter2"));

    // As if it had crashed between publishing and moving its checkpoint.
    db.execute("UPDATE block_heights SET block_height = 100 WHERE name = 'nats:swap'");
    indexer(&node.url(), db, &flags)
        .finish()
        .exited(0, &["nats:swap: at block 299; this run handled 597"]);
    indexer("", db, &format!("{flags} rebuild nats:swap")).finish().exited(0, &["handled 900"]);
    assert!(cluster.values("dex_main_swap", "dex.main.swap", "timestamp") == numbers(900));
}

#[test]
fn a_stream_of_the_user_takes_several_tables_and_then_a_replayed_event() {
    let (chain, db, mut cluster) = (Chain::new(), Db::sqlite(), Cluster::of(3));
    chain.compute(samples::SWAP, 300, |n| 1 + n / 3, samples::swap);
    for n in 0..100 {
        chain.push_events(&[(samples::DEPOSIT, if n == 97 { deposit("9?") } else { deposit(n) })]);
    }
    (0..3).for_each(|n| cluster.start(n));
    let config = stream::Config {
        num_replicas: 3,
        name: "all".into(),
        subjects: vec!["indexer.>".into()],
        ..Default::default()
    };
    cluster.ask(async |jetstream| Ok(jetstream.create_stream(config.clone()).await?));
    let node = Node::start(&chain);
    let run = |flags: &str| indexer(&node.url(), &db, &format!("--last-block latest {flags}"));
    run("--nats-url 127.0.0.1:1 --nats-prefix a.*").finish().exited(2, &["`--nats-prefix`"]);
    let refused = run(&cluster.flags().replace("hunter2", "hunter3"));
    refused.wait_for_line("authorization violation");
    assert!(!refused.output().contains("hunter"));
    drop(refused);

    run(&cluster.flags()).finish().succeeded();
    db.execute("UPDATE ingestion_errors SET raw_event = replace(raw_event, '9?', '97')");
    run("replay").finish().succeeded();
    run(&cluster.flags()).finish().exited(0, &["nats:deposit: at block 100; this run handled 3"]);
    assert!(cluster.values("all", "indexer.swap", "timestamp") == numbers(300));
    assert_eq!(
        cluster.values("all", "indexer.deposit", "amount")[95..],
        ["95", "96", "98", "99", "97"]
    );
}

#[test]
fn a_sink_stands_down_when_a_newer_version_has_redefined_its_table() {
    let (swaps, db, mut cluster) = (Swaps::new(10, |n| n), Db::sqlite(), Cluster::of(1));
    cluster.start(0);
    let node = Node::start(&swaps.chain);
    let old = indexer(&node.url(), &db, &format!("--events swap {}", cluster.flags()));
    db.wait_for("nats:swap", 9);
    db.execute("UPDATE block_heights SET fingerprint = 'newer' WHERE name = 'swap'");
    old.wait_for_line("`nats:swap` stopped: a migration or another version");
}

#[test]
fn it_has_the_options_of_any_sink() {
    let (db, mut cluster) = (Db::sqlite(), Cluster::of(1));
    cluster.start_with(0, "max_payload: 2048");
    let scene = Scene::new(&db, 11);
    let mut large = deposit(12);
    large["coin_type"] = "x".repeat(2_048).into();
    scene.chain.push_events(&[(samples::DEPOSIT, large)]);
    scene.grow(2);
    let flags = format!(
        "{} --nats-filter deposit?amount.ne=13 --nats-filter tally?remainder=11 --nats-from 10 \
         --nats-batch-rows 3 --nats-timeout 1min --nats-on-refusal set-aside",
        cluster.flags()
    );
    scene
        .run("tallies", &format!("{flags} {TO_TIP}"))
        .finish()
        .exited(0, &["block 12 is set aside"]);
    assert_eq!(cluster.values("indexer_deposit", "indexer.deposit", "amount"), ["10", "11", "14"]);

    cluster.servers[0] = None;
    cluster.start(0);
    scene.run("tallies", &format!("{flags} replay")).finish().exited(0, &["1 of 1 rows"]);
    assert_eq!(cluster.values("indexer_deposit", "indexer.deposit", "amount")[3], "12");

    // The deposit of 28 makes the tally 11, and that of 198 removes it.
    for amount in [28, 198] {
        scene.chain.push_events(&[(samples::DEPOSIT, deposit(amount))]);
        scene.run("tallies", &format!("{flags} {TO_TIP}")).finish().succeeded();
    }
    let last = cluster.ask(async |jetstream| {
        Ok(jetstream
            .get_stream("indexer_tally")
            .await?
            .get_last_raw_message_by_subject("indexer.tally")
            .await?)
    });
    assert_eq!(last.payload, r#"{"remainder":"11"}"#);
    assert_eq!(last.headers.get("Indexer-Change").unwrap().as_str(), "removed");
}

/// A JWT of NATS, in which `issuer` says `claims` of `subject`.
fn jwt(issuer: &KeyPair, subject: &KeyPair, mut claims: Value) -> String {
    claims["version"] = 2.into();
    let header = json!({ "typ": "JWT", "alg": "ed25519-nkey" });
    let body = json!({ "jti": "1", "iat": 1, "iss": issuer.public_key(), "sub": subject.public_key(), "nats": claims });
    let signed =
        [header, body].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

#[test]
fn a_credentials_file_signs_in_however_it_was_saved() {
    let [operator, system, account, user] =
        [KeyPair::new_operator, KeyPair::new_account, KeyPair::new_account, KeyPair::new_user]
            .map(|new| new());
    let unlimited = |names: &[&str]| Value::from_iter(names.iter().map(|name| (*name, -1)));
    let limits =
        unlimited(&["subs", "data", "payload", "conn", "disk_storage", "streams", "consumer"]);
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let settings = format!(
        "listen: \"127.0.0.1:{port}\"\njetstream {{ store_dir: {:?} }}\noperator: {}\nsystem_account: {}\n\
         resolver: MEMORY\nresolver_preload {{\n{}: {}\n{}: {}\n}}",
        folder.path(),
        jwt(&operator, &operator, json!({ "type": "operator" })),
        system.public_key(),
        system.public_key(),
        jwt(&operator, &system, json!({ "type": "account" })),
        account.public_key(),
        jwt(&operator, &account, json!({ "type": "account", "limits": limits })),
    );
    let [settings_file, credentials_file] =
        ["server.conf", "user.creds"].map(|name| folder.path().join(name));
    fs::write(&settings_file, settings).unwrap();
    let server = Process::start(Command::new("nats-server").arg("-c").arg(settings_file));
    server.wait_for_line("Server is ready");

    let db = Db::sqlite();
    let scene = Scene::new(&db, 0);
    let flags = format!(
        "--nats-url 127.0.0.1:{port} --nats-credentials {} {TO_TIP}",
        credentials_file.display()
    );
    scene.run("tallies", &flags).finish().exited(1, &["`--nats-credentials", "No such file"]);
    let mut claims = unlimited(&["subs", "data", "payload"]);
    claims["type"] = "user".into();
    let seed = user.seed().unwrap();
    let clean = format!(
        "-----BEGIN NATS USER JWT-----\n{}\n------END NATS USER JWT------\n\n\
         -----BEGIN USER NKEY SEED-----\n{seed}\n------END USER NKEY SEED------\n",
        jwt(&account, &user, claims)
    );
    for text in [clean.replace('\n', "\r\n"), format!("\u{feff}{}", clean.trim_end()), clean] {
        fs::write(&credentials_file, text).unwrap();
        scene.grow(1);
        scene.run("tallies", &flags).finish().succeeded();
        assert_eq!(db.checkpoint("nats:deposit"), db.checkpoint("deposit"));
    }
    fs::write(&credentials_file, &seed).unwrap();
    assert!(!scene.run("tallies", &flags).finish().exited(1, &["`.creds` file"]).contains(&seed));
}
