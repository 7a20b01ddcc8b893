use supra_indexer::prelude::*;

#[derive(MoveStruct)]
struct Leg {
    bp: u16,
    to: String,
}

#[derive(SupraEvent)]
#[supra(event = "dex::m::Swap")]
struct Swap {
    amount: u128,
    fee: u8,
}

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Swap")]
struct Nested {
    legs: Vec<Leg>,
}

fn main() {
    let _ = Indexer::new(IndexerConfig::new())
        .migrations(migrations!())
        .index::<Swap>()
        .index::<Nested>();
}
