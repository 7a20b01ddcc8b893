use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(evnt = "0xa::m::Swap", table = "a", table = "b", index(amont))]
struct Swap {
    #[supra(indx, table = "t")]
    amount: u64,
    #[supra(index, index, column = fee)]
    fee: u64,
}

fn main() {
    let _ = Indexer::new(IndexerConfig::new())
        .migrations(migrations!())
        .index::<Swap>();
}
