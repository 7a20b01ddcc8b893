use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Indexed")]
struct Indexed {
    amount: u64,
    #[supra(index)]
    fee: u64,
}

fn main() {
    let _ = Indexer::new(IndexerConfig::new())
        .migrations(migrations!())
        .index::<Indexed>();
}
