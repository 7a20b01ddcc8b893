//! Parquet files in MinIO, and as ClickHouse reads them. `tests/readers/run` runs these.

use std::fs;
use std::net::TcpStream;
use std::process::Command;

use supra_indexer_testkit::supra::samples::DEPOSIT;
use supra_indexer_testkit::supra::{Chain, Node};
use tempfile::TempDir;

use super::parquet::{Lake, WIDE_SUMS, chain_of_everything};
use super::{TO_TIP, python};
use crate::support::{Db, Process, command, free_port, index, wait_until};
use crate::values::deposit;

const USER: &str = "indexer";
const PASSWORD: &str = "hunter2-secret";

#[track_caller]
fn clickhouse(sql: &str) -> Vec<String> {
    python("query.py", &["clickhouse", sql])
}

#[test]
fn clickhouse_reads_wide_integers_exactly() {
    let (chain, db, lake) = (chain_of_everything(), Db::sqlite(), Lake::new());
    index(
        &Node::start(&chain),
        &db,
        &format!("--events everything --parquet-file-rows 2 {}", lake.flag()),
    )
    .succeeded();
    let files = format!("file('{}/everything/*.parquet')", lake.path().display());
    let sums = "count(), sum(large), sum(toUInt256(larger)), max(toUInt256(largest)), count(maybe)";
    assert_eq!(
        clickhouse(&format!("SELECT {sums} FROM {files}")),
        [format!("3 {} {} {} 1", WIDE_SUMS[0], WIDE_SUMS[1], supra_indexer::U256::MAX)]
    );
    assert_eq!(clickhouse(&format!("SELECT * FROM {files}")).len(), 3);
}

struct Minio {
    port: u16,
    folder: TempDir,
}

impl Minio {
    /// It has the bucket `lake`.
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("data/lake")).unwrap();
        Self { port: free_port(), folder }
    }

    fn start(&self) -> Process {
        let mut server = Command::new("minio");
        server.args(["server", "--quiet", "--address", &format!("127.0.0.1:{}", self.port)]);
        server
            .arg("--certs-dir")
            .arg(self.folder.path().join("certs"))
            .arg(self.folder.path().join("data"));
        server.envs([("MINIO_ROOT_USER", USER), ("MINIO_ROOT_PASSWORD", PASSWORD)]);
        server.envs([("MINIO_BROWSER", "off"), ("MINIO_UPDATE", "off")]);
        let server = Process::start(&mut server);
        wait_until("MinIO listens", || TcpStream::connect(("127.0.0.1", self.port)).is_ok());
        server
    }

    fn indexer(&self, node: &Node, db: &Db, password: &str, flags: &str) -> Process {
        let flags = format!(
            "--events deposit --parquet-url s3://lake/dex/ --parquet-file-rows 30000 {flags}"
        );
        let mut indexer = command("", &node.url(), db, &flags);
        indexer.env("AWS_ENDPOINT", format!("http://127.0.0.1:{}\r", self.port));
        Process::start(
            indexer.envs([("AWS_ACCESS_KEY_ID", USER), ("AWS_SECRET_ACCESS_KEY", password)]),
        )
    }

    #[track_caller]
    fn query(&self, columns: &str) -> String {
        let url = format!("http://127.0.0.1:{}/lake/dex/deposit/*", self.port);
        clickhouse(&format!("SELECT {columns} FROM s3('{url}', '{USER}', '{PASSWORD}', 'Parquet')"))
            .concat()
    }
}

/// Its coin type does not compress, so that a file takes several parts.
fn bulky_deposit(n: u64) -> String {
    let mut random = fastrand::Rng::with_seed(n);
    let mut data = deposit(u64::MAX - n);
    data["coin_type"] = String::from_iter((0..800).map(|_| random.alphanumeric())).into();
    data.to_string()
}

#[test]
fn files_reach_s3_whole_through_an_outage_a_kill_and_a_repair() {
    let (chain, db, minio) = (Chain::new(), Db::postgres(), Minio::new());
    chain.compute(DEPOSIT, 70_000, |n| n / 100, bulky_deposit);
    chain.grow_to(699);
    let node = Node::start(&chain);
    let totals = "count(*), count(DISTINCT amount), sum(amount)";

    let running = minio.indexer(&node, &db, PASSWORD, "");
    running.wait_for_line("cannot write its files");
    let server = minio.start();
    db.wait_for("deposit", 699);
    db.wait_for("parquet:deposit", 299);
    drop((server, running));

    let _server = minio.start();
    let refused = minio.indexer(&node, &db, "hunter3-secret", "");
    refused.wait_for_line("SignatureDoesNotMatch");
    assert!(!refused.output().contains("hunter"));
    drop(refused);

    db.execute("UPDATE deposit SET amount = 1 WHERE block_height = 650 AND event_index = 0");
    minio
        .indexer(&node, &db, PASSWORD, &format!("--keep deposit=80blocks {TO_TIP}"))
        .finish()
        .succeeded();
    assert_eq!(minio.query("count(), min(amount), max(_size) > 16 * 1024 * 1024"), "70000 1 1");

    minio.indexer(&node, &db, PASSWORD, "refetch deposit").finish().succeeded();
    minio.indexer(&node, &db, PASSWORD, TO_TIP).finish().exited(0, &["wrote 10000 rows"]);
    let sum: u128 = (0..70_000).map(|n| u128::from(u64::MAX - n)).sum();
    assert_eq!(minio.query(totals), format!("70000 70000 {sum}"));
}
