use supra_indexer::prelude::*;

#[derive(Entity)]
struct NoKey {
    fee: u8,
}

#[derive(Entity)]
struct BadKeys {
    #[entity(key)]
    price: f64,
    #[entity(key)]
    owner: Option<Address>,
}

#[derive(Entity)]
#[entity(key, index(fe))]
struct BadOptions {
    #[entity(kye)]
    id: u64,
    #[entity(rename = "other")]
    fee: u8,
    block_height: u64,
    count: usize,
}

#[derive(Entity)]
enum NoStruct {
    A,
}

fn main() {}
