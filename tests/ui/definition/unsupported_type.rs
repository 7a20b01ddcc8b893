use supra_indexer::prelude::*;

struct Underived;

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Swap")]
struct Swap {
    price: usize,
    pair: (u8, u8),
    boxed: Box<u8>,
}

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Plain")]
struct Plain {
    inner: Vec<Underived>,
}

fn main() {
    let _ = Indexer::new(IndexerConfig::new())
        .migrations(migrations!())
        .index::<Swap>()
        .index::<Plain>();
}
