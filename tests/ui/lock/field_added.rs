use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Added")]
struct Added {
    amount: u64,
    fee: u64,
    memo: Option<String>,
}

fn main() {
    let _ = Indexer::new(IndexerConfig::new())
        .migrations(migrations!())
        .index::<Added>();
}
