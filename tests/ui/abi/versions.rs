use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Swap", also = "0xa::m::Pair<u8>")]
struct Lacking {
    amount: u64,
    value: Option<u16>,
    nowhere: Option<u8>,
}

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Pair<u8>", also = "0xa::m::Pair<_>", also = "not a type")]
struct Overlapping {
    event_type: u8,
}

#[derive(SupraEvent)]
#[supra(event = "dex::m::Swap", also = "dex::m::SwapV2")]
struct Swap {
    amount: u64,
    fee: Option<u8>,
}

fn main() {}
