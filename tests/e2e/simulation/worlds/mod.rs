//! The three chains, and all that their simulated nodes can do wrong.

mod solana;
mod sui;
mod supra;

use std::time::Duration;

use fastrand::Rng;

use super::fleet::Fleet;
use crate::support::Db;
pub use solana::Solana;
pub use sui::Sui;
pub use supra::Supra;

/// Each process of the indexer sends its own number in this header.
pub const PROCESS_HEADER: &str = "x-process";

/// By how many blocks a wrong tip is too high.
const FAR: u64 = 1_000_000;
const NEAR: u64 = 3;

#[derive(Clone, Copy)]
pub enum Event {
    Number(u64),
    Undecodable,
}

pub trait World {
    fn program(&self) -> &'static str;
    fn flags(&self) -> String;
    /// Each table that takes the events, with the column of their number.
    fn tables(&self) -> &'static [(&'static str, &'static str)];
    /// Returns its height.
    fn push_block(&self, events: &[Event]) -> u64;
    /// Replaces what is wrong with the nodes.
    fn trouble(&self, random: &mut Rng);
    /// Has the nodes fail every request, and end their streams.
    fn go_down(&self);
    fn calm(&self);
    /// Starts another chain with the same id, where that can happen, and checks that all refuse it.
    fn reset(&self, _fleet: &mut Fleet, _db: &Db) {}
    /// Checks what only this chain stores.
    fn check_extras(&self, _db: &Db) {}
}

const DELAY: Duration = Duration::from_millis(300);

/// Decides what to do in place of each answer. Some get one of the `common` faults, and now and
/// then a single one gets a `costly` fault, which takes seconds or much memory.
fn script<F: Copy>(
    random: &mut Rng,
    common: Vec<F>,
    costly: &[F],
) -> impl FnMut() -> Option<F> + use<F> {
    let mut once = random.choice(costly).copied().filter(|_| random.u8(..12) == 0);
    let (share, mut random) = (random.f64() * 0.2, random.fork());
    move || (random.f64() < share).then(|| once.take().or(random.choice(&common).copied()))?
}

fn latency(random: &mut Rng) -> Duration {
    Duration::from_millis(random.u64(..15))
}
