use supra_indexer::prelude::*;

#[derive(Entity)]
struct New {
    #[entity(key)]
    id: u64,
}

#[derive(Entity)]
struct Added {
    #[entity(key)]
    id: u64,
    fee: u8,
    more: u8,
}

#[derive(Entity)]
struct Removed {
    #[entity(key)]
    id: u64,
}

#[derive(Entity)]
struct Retyped {
    #[entity(key)]
    id: u64,
    fee: u16,
}

#[derive(Entity)]
struct Rekeyed {
    #[entity(key)]
    id: u64,
    #[entity(key)]
    fee: u8,
}

#[derive(Entity)]
struct Indexed {
    #[entity(key)]
    id: u64,
    #[entity(index)]
    fee: u8,
}

#[derive(Entity)]
#[entity(table = "elsewhere")]
struct Moved {
    #[entity(key)]
    id: u64,
    fee: u8,
}

fn main() {}
