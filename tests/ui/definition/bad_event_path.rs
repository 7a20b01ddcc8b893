use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0x1::coin")]
struct NoName {
    amount: u64,
}

#[derive(SupraEvent)]
#[supra(event = "0xzz::coin::Deposit")]
struct BadAddress {
    amount: u64,
}

#[derive(SupraEvent)]
#[supra(event = "0x1::m::E<_>")]
struct Wildcard {
    amount: u64,
}

#[derive(SupraEvent)]
struct NoEvent {
    amount: u64,
}

fn main() {
    let _ = Indexer::new(IndexerConfig::new())
        .migrations(migrations!())
        .index::<NoName>()
        .index::<BadAddress>()
        .index::<Wildcard>()
        .index::<NoEvent>();
}
