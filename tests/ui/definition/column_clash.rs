use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Swap")]
struct Swap {
    block_height: u64,
    amount: u64,
    #[supra(column = "Amount")]
    other: u64,
}

#[derive(SupraEvent)]
#[supra(event = "0xa::m::BlockHeights")]
struct BlockHeights {
    amount: u64,
}

fn main() {
    let _ = Indexer::new(IndexerConfig::new())
        .migrations(migrations!())
        .index::<Swap>()
        .index::<BlockHeights>();
}
