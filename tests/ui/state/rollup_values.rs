use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Swap")]
struct Swap {
    pair: String,
    amount: u64,
}

impl SwapRow {
    fn price(&self) -> f64 {
        self.amount as f64
    }
}

#[derive(Rollup)]
#[rollup(from = Swap, filter = price())]
struct Total {
    #[rollup(key)]
    pair: String,
    #[rollup(sum = volume)]
    a: u64,
    #[rollup(max = prize())]
    b: f64,
    #[rollup(sum = amount)]
    c: u8,
    #[rollup(last = price)]
    d: u64,
    #[rollup(first = amount)]
    e: String,
}

#[derive(Rollup)]
#[rollup(from = Swap, every = "1h")]
struct Hour {
    #[rollup(count)]
    swaps: u64,
}

#[derive(Rollup)]
#[rollup(from = Swap, every = "1d", at = amount)]
struct Day {
    #[rollup(count)]
    swaps: u64,
}

#[derive(Rollup)]
#[rollup(from = SwapRow, every = "1w")]
struct Week {
    #[rollup(count)]
    swaps: u64,
}

fn main() {}
