use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Swap")]
struct Swap {
    pair: String,
    amount: u64,
}

#[derive(Rollup)]
struct NoSource {
    #[rollup(key)]
    pair: String,
}

#[derive(Rollup)]
#[rollup(from = Swap, every = ["1M", "1.5h", "60s", "1m"], version = "2")]
struct BadPeriods {
    #[rollup(count)]
    start: u64,
}

#[derive(Rollup)]
#[rollup(from = Swap, at = amount)]
struct BadFields {
    #[rollup(key)]
    pair: String,
    #[rollup(avg = amount)]
    a: u64,
    b: u64,
    #[rollup(min = amount, max = amount)]
    c: u64,
    #[rollup(sum = amount * 2)]
    d: u64,
    #[rollup(sum = amount)]
    e: String,
    #[rollup(count = amount)]
    f: u64,
    #[rollup(count)]
    g: f64,
}

fn main() {
    let _ = Indexer::new(IndexerConfig::new()).rollup::<NoSource>().rollup::<BadFields>();
}
