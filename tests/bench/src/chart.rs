//! Events a second against latency, drawn to `docs/latency.svg`.

use std::fmt::Write;
use std::fs;

use anyhow::Result;
use supra_indexer_testkit::Postgres;

use crate::backfill::{DEFAULT_IN_FLIGHT, bound, run};
use crate::figures::{Figure, rounds};
use crate::node::Workload;

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/latency.svg");
const MILLISECONDS: [u64; 5] = [3, 10, 30, 100, 300];

pub fn draw(postgres: &Postgres) -> Result<()> {
    println!("Events a second, by latency");
    let (mut peer, mut ours, mut bounds) = (Vec::new(), Vec::new(), Vec::new());
    for latency in MILLISECONDS {
        let rate = |who, events: u64| {
            let rate = |_| {
                Ok(run(
                    who,
                    "",
                    Workload::even(events / 100 * 100, latency),
                    &postgres.create_database(),
                )?
                .rate)
            };
            (0..rounds()).map(rate).collect::<Result<Figure>>()
        };
        let (theirs, own) =
            (rate("peer", 400_000 / (latency + 10))?, rate("ours", 50_000_000 / (latency + 40))?);
        println!("  {latency} ms: peer {theirs}, ours {own}");
        peer.push(theirs.median());
        ours.push(own.median());
        bounds.push(bound(DEFAULT_IN_FLIGHT, Workload::even(0, latency)));
    }
    let lines = [
        ("bound: 32 pages in flight", "#8b949e", bounds),
        ("supra-indexer", "#0969da", ours),
        ("supra_indexer_sdk 0.2", "#bc4c00", peer),
    ];
    Ok(fs::write(FILE, svg(&lines)?)?)
}

/// Both axes are logarithmic.
fn svg(lines: &[(&str, &str, Vec<f64>)]) -> Result<String> {
    let x = |latency: u64| 110.0 + (latency as f64 / 3.0).log10() * 280.0;
    let y = |rate: f64| 340.0 - (rate / 100.0).log10() * 70.0;
    let mut svg = String::from(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 400" font-family="sans-serif" font-size="13" fill="#57606a">
<title>Events a second against latency</title>
<rect width="700" height="400" fill="#fff"/>
<text x="20" y="28" font-weight="bold">Events a second into Postgres, with default flags</text>
<text x="390" y="385" text-anchor="middle">Latency to the node</text>
"##,
    );
    for (power, label) in (2..).zip(["100", "1,000", "10,000", "100,000", "1,000,000"]) {
        let y = y(10_f64.powi(power));
        writeln!(
            svg,
            r##"<path d="M95 {y}H685" stroke="#e1e4e8"/><text x="87" y="{y}" dy="4" text-anchor="end">{label}</text>"##
        )?;
    }
    for latency in MILLISECONDS {
        writeln!(
            svg,
            r#"<text x="{:.0}" y="362" text-anchor="middle">{latency} ms</text>"#,
            x(latency)
        )?;
    }
    for (place, (name, colour, rates)) in lines.iter().enumerate() {
        let points = MILLISECONDS
            .iter()
            .zip(rates)
            .map(|(latency, rate)| format!("{:.1},{:.1}", x(*latency), y(*rate)));
        let (points, height) = (Vec::from_iter(points).join(" "), 80 + 19 * place);
        writeln!(
            svg,
            r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2.5"/>"#
        )?;
        writeln!(
            svg,
            r#"<text x="680" y="{height}" text-anchor="end" fill="{colour}" font-weight="bold">{name}</text>"#
        )?;
    }
    Ok(svg + "</svg>\n")
}
