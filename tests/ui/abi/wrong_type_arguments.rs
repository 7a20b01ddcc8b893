use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Pair")]
struct Bare {}

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Pair<u8>")]
struct Pair {
    value: u64,
}

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Swap<u8>")]
struct Extra {
    amount: u64,
}

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Pair<0xa::m::Legg>")]
struct Argument {}

fn main() {}
