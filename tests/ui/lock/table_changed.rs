use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Retabled", table = "other")]
struct Retabled {
    amount: u64,
}

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Renamed")]
struct Renamed {
    #[supra(index, column = "total")]
    amount: u64,
}

#[derive(SupraEvent)]
#[supra(event = "0xb::m::OtherEvent")]
struct OtherEvent {
    amount: u64,
}

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Unmigrated")]
struct Unmigrated {
    amount: u64,
}

fn main() {
    let _ = Indexer::new(IndexerConfig::new())
        .migrations(migrations!())
        .index::<Retabled>()
        .index::<Renamed>()
        .index::<OtherEvent>()
        .index::<Unmigrated>();
}
