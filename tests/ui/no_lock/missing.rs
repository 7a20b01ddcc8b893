use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Swap")]
struct Swap {
    amount: u64,
}

fn main() {}
