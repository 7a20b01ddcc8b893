//! Backfills of DEX swaps from Supra. Each time includes the start, and each run's rows are checked.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use supra_indexer_testkit::supra::samples;
use supra_indexer_testkit::{Postgres, TestDatabase};

use crate::contestant::Contestant;
use crate::figures::{Figure, print_ratio, rounds};
use crate::node::{EVENTS_OF_A_RARE_TYPE, NodeProcess, RARE_TYPES, Workload};
use crate::{GLANCE, limits};

pub const DEFAULT_IN_FLIGHT: f64 = 32.0;

#[derive(Default)]
pub struct Run {
    /// Events a second.
    pub rate: f64,
    /// For each 100 events.
    pub requests: f64,
    /// For each event.
    pub bytes: f64,
    pub peak_mib: f64,
}

impl Run {
    /// A run of `events` that took `time`, in which the node had so many requests and sent so many bytes.
    pub fn of(events: u64, time: Duration, [requests, bytes]: [u64; 2], peak_mib: f64) -> Self {
        let events = events as f64;
        Self {
            rate: events / time.as_secs_f64(),
            requests: requests as f64 * 100.0 / events,
            bytes: bytes as f64 / events,
            peak_mib,
        }
    }

    pub fn at(rate: f64) -> Self {
        Self { rate, ..Self::default() }
    }
}

pub fn run(who: &str, flags: &str, workload: Workload, database: &str) -> Result<Run> {
    let (mut node, events) = (NodeProcess::start(workload)?, workload.events);
    let mut indexer =
        Contestant::start(who, "swaps", &format!("--rpc-url {} {flags}", node.url), database)?;
    let mut ended = indexer.wait_for(workload.blocks, GLANCE)?;
    if who == "fifty" {
        let (query, rare) = ("SELECT count(*) FROM rare", RARE_TYPES * EVENTS_OF_A_RARE_TYPE);
        ended = indexer.wait_until(query, rare, GLANCE)?;
        ensure!(indexer.number(query)? == rare, "there are too many rare events");
    }
    let run = Run::of(events, ended - indexer.started, node.traffic()?, indexer.peak_mib()?);

    // The peer commits pages, not blocks, so the rest of the last block may be yet to come.
    indexer.wait_until("SELECT count(*) FROM swaps", events, GLANCE)?;
    check_swaps(&mut indexer, events)?;
    Ok(run)
}

/// Checks that the table of `indexer` holds the first so many swaps, each once.
pub fn check_swaps(indexer: &mut Contestant, events: u64) -> Result<()> {
    indexer.check_rows(events)?;
    let x_in =
        |n| samples::swap(n).split(r#""x_in":""#).nth(1)?.split('"').next()?.parse::<u64>().ok();
    indexer
        .check_sum("x_in", (0..events).map(x_in).sum::<Option<u64>>().context("a swap has `x_in`")?)
}

pub type Entrant<'a> = (&'a str, &'a dyn Fn() -> Result<Run>);

/// Runs each in turn, round after round, and prints how they did.
pub fn race<const N: usize>(title: &str, entrants: [Entrant<'_>; N]) -> Result<[Vec<Run>; N]> {
    println!("{title}");
    let mut results = [(); N].map(|()| Vec::new());
    for _ in 0..rounds() {
        for ((_, entrant), runs) in entrants.iter().zip(&mut results) {
            runs.push(entrant()?);
        }
    }
    for ((name, _), runs) in entrants.iter().zip(&results) {
        let figure = |of: fn(&Run) -> f64| runs.iter().map(of).collect::<Figure>();
        let (rate, requests, peak) =
            (figure(|run| run.rate), figure(|run| run.requests), figure(|run| run.peak_mib));
        match rate.median() {
            _ if peak.median() == 0.0 => println!("  {name}: {rate} events/s"),
            ..100.0 => println!("  {name}: {rate:.2} events/s, {peak} MiB"),
            _ => println!(
                "  {name}: {rate} events/s, {peak} MiB, {:.3} requests for each 100, {:.0} bytes for each",
                requests.median(),
                figure(|run| run.bytes).median()
            ),
        }
    }
    Ok(results)
}

pub fn rates(runs: Vec<Run>) -> Vec<f64> {
    runs.iter().map(|run| run.rate).collect()
}

pub fn bound(in_flight: f64, workload: Workload) -> f64 {
    in_flight * 100.0 / workload.latency.as_secs_f64()
}

/// The peer's rate is steady, so in these cases it gets fewer events.
pub fn distant(postgres: &Postgres) -> Result<()> {
    let go = |who, flags, events| {
        run(who, flags, Workload::even(events, 135), &postgres.create_database())
    };
    let [peer, ours, short, wide, bound] = race(
        "135 ms from the node",
        [
            ("peer, 10,000 events", &|| go("peer", "", 10_000)),
            ("ours, 400,000", &|| go("ours", "", 400_000)),
            ("ours, 50,000", &|| go("ours", "", 50_000)),
            ("ours with 256 in flight, 1,000,000", &|| {
                go("ours", "--max-in-flight 256", 1_000_000)
            }),
            ("the bound for 32 in flight", &|| {
                Ok(Run::at(bound(DEFAULT_IN_FLIGHT, Workload::even(0, 135))))
            }),
        ],
    )?
    .map(rates);
    print_ratio("ours to the peer", &ours, &peer, "28");
    print_ratio("ours to the bound", &ours, &bound, "0.93");
    print_ratio("ours with 50,000 to the peer", &short, &peer, "20");
    print_ratio("ours with 256 to the peer", &wide, &peer, "200");
    Ok(())
}

pub fn local(postgres: &Postgres) -> Result<()> {
    let (workload, filled) = (Workload::even(1_000_000, 0), postgres.create_database());
    run("ours", "", workload, &filled)?;
    let [peer, ours, copy, _] = race(
        "No latency, Postgres",
        [
            ("peer, 100,000 events", &|| {
                run("peer", "", Workload::even(100_000, 0), &postgres.create_database())
            }),
            ("ours, 1,000,000", &|| run("ours", "", workload, &postgres.create_database())),
            ("one binary COPY of the same rows", &|| {
                limits::copy(&filled, &postgres.create_database()).map(Run::at)
            }),
            ("the node alone", &|| limits::node(workload).map(Run::at)),
        ],
    )?
    .map(rates);
    print_ratio("ours to the peer", &ours, &peer, "8");
    print_ratio("ours to COPY", &ours, &copy, "0.85");
    Ok(())
}

pub fn sqlite(_: &Postgres) -> Result<()> {
    let (workload, filled) = (Workload::even(1_000_000, 0), TestDatabase::sqlite());
    run("ours", "", workload, filled.url())?;
    let [ours, inserts] = race(
        "No latency, SQLite",
        [
            ("ours, 1,000,000 events", &|| run("ours", "", workload, TestDatabase::sqlite().url())),
            ("prepared inserts of the same rows", &|| {
                limits::inserts(filled.url(), TestDatabase::sqlite().url()).map(Run::at)
            }),
        ],
    )?
    .map(rates);
    print_ratio("ours to the inserts", &ours, &inserts, "0.75");
    Ok(())
}

pub fn sparse(postgres: &Postgres) -> Result<()> {
    let workload = Workload { blocks: 15_000_000, ..Workload::even(20, 300) };
    let go = |who| run(who, "", workload, &postgres.create_database());
    let [peer, ours] = race(
        "20 events in 15 million blocks, 300 ms",
        [("peer", &|| go("peer")), ("ours", &|| go("ours"))],
    )?
    .map(rates);
    let seconds =
        |rates: &[f64]| rates.iter().map(|rate| workload.events as f64 / rate).collect::<Figure>();
    println!(
        "  that is {:.1} s for the peer, and {:.1} s for ours",
        seconds(&peer),
        seconds(&ours)
    );
    print_ratio("ours to the peer", &ours, &peer, "8");
    Ok(())
}

pub fn shapes(postgres: &Postgres) -> Result<()> {
    let even = Workload::even(400_000, 135);
    let go = |who, workload| run(who, "", workload, &postgres.create_database());
    let [even, bursts, fifty] = race(
        "400,000 events, 135 ms",
        [
            ("spread evenly", &|| go("ours", even)),
            ("99% in 1% of the blocks", &|| go("ours", Workload { has_bursts: true, ..even })),
            ("beside 49 rare types", &|| go("fifty", even)),
        ],
    )?
    .map(rates);
    print_ratio("bursts to even", &bursts, &even, "0.7");
    print_ratio("50 types to one", &fifty, &even, "0.8");
    Ok(())
}

/// Without latency the database is the slowest part, so every queue is full.
pub fn memory(postgres: &Postgres) -> Result<()> {
    let go = |events| run("ours", "", Workload::even(events, 0), &postgres.create_database());
    let [small, large] = race(
        "Memory",
        [("1,000,000 events", &|| go(1_000_000)), ("10,000,000", &|| go(10_000_000))],
    )?
    .map(|runs| Vec::from_iter(runs.iter().map(|run| run.peak_mib)));
    print_ratio("the peak of the second to the first", &large, &small, "at most 1.1, and 64 MiB");
    Ok(())
}
