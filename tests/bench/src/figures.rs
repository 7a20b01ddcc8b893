//! Medians, spreads and percentiles.

use std::fmt;
use std::time::Duration;

/// How many times each measurement is made.
pub fn rounds() -> usize {
    std::env::var("ROUNDS").ok().and_then(|rounds| rounds.parse().ok()).unwrap_or(3).max(1)
}

/// One quantity, measured several times. It prints as its median, and its least and greatest.
pub struct Figure(Vec<f64>);

impl Figure {
    pub fn median(&self) -> f64 {
        self.0[(self.0.len() - 1) / 2].midpoint(self.0[self.0.len() / 2])
    }
}

impl FromIterator<f64> for Figure {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut values = Vec::from_iter(values);
        values.sort_by(f64::total_cmp);
        Self(values)
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (digits, least, most) =
            (f.precision().unwrap_or(0), self.0[0], self.0[self.0.len() - 1]);
        write!(f, "{:.digits$} ({least:.digits$} to {most:.digits$})", self.median())
    }
}

/// Prints the ratio of each round's two measurements, beside what it should be.
pub fn print_ratio(what: &str, ours: &[f64], other: &[f64], target: &str) {
    let ratio: Figure = ours.iter().zip(other).map(|(ours, other)| ours / other).collect();
    println!("  {what}: {ratio:.2}; the target is {target}");
}

pub fn print_percentiles(who: &str, mut delays: Vec<Duration>) {
    delays.sort();
    let (count, [p50, p99]) =
        (delays.len(), [50, 99].map(|share| delays[delays.len() * share / 100]));
    println!("  {who}: p50 {p50:.1?}, p99 {p99:.1?}, of {count}");
}
