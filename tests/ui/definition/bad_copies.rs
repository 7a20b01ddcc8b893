use supra_indexer::prelude::*;

#[derive(MoveStruct)]
struct Header {
    wallet: Address,
}

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Lent")]
struct Lent {
    header: Header,
    #[supra(copy = header)]
    whole: Address,
    #[supra(copy = haeder.wallet)]
    misspelt: Address,
    #[supra(copy = header.owner)]
    missing: Address,
    #[supra(copy = header.wallet, rename = "w")]
    renamed: Address,
    #[supra(copy = header.wallet)]
    twice: Address,
}

fn main() {
    let _ = Indexer::new(IndexerConfig::new()).index::<Lent>();
}
