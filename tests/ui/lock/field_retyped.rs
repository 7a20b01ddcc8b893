use supra_indexer::prelude::*;

type Amount = u128;

#[derive(MoveStruct)]
struct Leg {
    fee: u16,
    to: Address,
}

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Retyped")]
struct Retyped {
    amount: u128,
}

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Aliased")]
struct Aliased {
    amount: Amount,
}

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Nested")]
struct Nested {
    legs: Vec<Leg>,
}

fn main() {
    let _ = Indexer::new(IndexerConfig::new())
        .migrations(migrations!())
        .index::<Retyped>()
        .index::<Aliased>()
        .index::<Nested>();
}
