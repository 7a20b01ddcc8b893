use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Added")]
struct Added {
    amount: u64,
}

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Rival", table = "added")]
struct Rival {
    amount: u64,
}

fn main() {
    let _ = Indexer::new(IndexerConfig::new())
        .migrations(migrations!())
        .index::<Added>()
        .index::<Rival>();
}
