//! What the tests share.

mod db;
mod http;
mod package;
mod process;
mod receiver;

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};
use std::thread;
use std::time::{Duration, Instant};

pub use db::Db;
pub use http::{Api, Frame, Response};
pub use package::{Package, checkout, cli, share_built_dependencies};
pub use process::{Process, command, in_shell, index, indexer, program};
pub use receiver::{Answer, Receiver, Request};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use supra_indexer_testkit::supra::{Chain, samples};

/// Only ever reached by a test that is failing.
pub const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn wait_until(what: &str, mut is_true: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_true() {
        assert!(began.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// Runs `test` for all of `cases` at once, for those that mostly wait.
pub fn for_each_at_once<C: Send>(cases: impl IntoIterator<Item = C>, test: impl Fn(C) + Sync) {
    thread::scope(|scope| {
        for case in cases {
            scope.spawn(|| test(case));
        }
    });
}

/// Whether less than `length` has passed since it was first asked, for a fault that lasts that long.
pub fn lasting(length: Duration) -> impl FnMut() -> bool {
    let mut began = None;
    move || began.get_or_insert_with(Instant::now).elapsed() < length
}

/// Checks that the `requests` since `began` were no more than `cap` a second.
#[track_caller]
pub fn check_rate(requests: usize, began: Instant, cap: f64) {
    let allowed = 1.0 + began.elapsed().as_secs_f64() * cap;
    assert!(requests as f64 <= allowed, "{requests} requests, where {allowed:.1} are allowed");
}

/// For a server that cannot choose its own. It is below those that the system hands out.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| fastrand::u16(10_000..30_000).into());
    let ports = std::iter::repeat_with(|| NEXT.fetch_add(1, Ordering::Relaxed));
    ports.take(100).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// Lets the tests open as many sockets as the system allows.
pub fn raise_descriptor_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
}

/// A file or folder of recorded data.
pub fn chain_data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("CHAIN_DATA").expect("CHAIN_DATA names the recorded data"))
        .join(path)
}

/// A chain whose swap `n` is in the block `height(n)`, and the rows that it should give.
pub struct Swaps {
    pub chain: Chain,
    count: u64,
    height: fn(u64) -> u64,
}

impl Swaps {
    /// With all of its blocks.
    pub fn new(count: u64, height: fn(u64) -> u64) -> Self {
        let this = Self::to_come(count, height);
        this.chain.grow_to(height(count - 1));
        this
    }

    /// With only block 0 so far.
    pub fn to_come(count: u64, height: fn(u64) -> u64) -> Self {
        let chain = Chain::new();
        chain.compute(samples::SWAP, count, height, samples::swap);
        Self { chain, count, height }
    }

    /// Checks that the table holds exactly the swaps up to the block `last`.
    #[track_caller]
    pub fn check_through(&self, db: &Db, last: u64) {
        let mut expected = Vec::new();
        let (mut previous, mut index) = (None, 0);
        for n in (0..self.count).take_while(|n| (self.height)(*n) <= last) {
            let height = (self.height)(n);
            index = if previous.replace(height) == Some(height) { index + 1 } else { 0 };
            expected.push(format!("{height} {index} {n}"));
        }
        let stored = db.rows("swap", "block_height, event_index, \"timestamp\"");
        let difference = stored.iter().zip(&expected).find(|(stored, expected)| stored != expected);
        assert_eq!((stored.len(), difference), (expected.len(), None));
    }

    /// Checks that the table holds every swap of the chain, and the checkpoint is at its tip.
    #[track_caller]
    pub fn check(&self, db: &Db) {
        self.check_through(db, self.chain.tip());
        assert_eq!(db.checkpoint("swap"), Some(self.chain.tip().cast_signed()));
    }
}
