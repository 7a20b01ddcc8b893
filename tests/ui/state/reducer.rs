use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Swap")]
struct Swap {
    pair: String,
    amount: u64,
}

#[derive(Entity)]
struct Pool {
    #[entity(key)]
    id: u64,
    fee: u8,
}

#[derive(MoveStruct)]
enum Side {
    Buy,
}

#[derive(Entity)]
struct Order {
    #[entity(key)]
    id: u64,
    #[entity(references = Pool)]
    pool: String,
    side: Side,
}

fn main() {
    let _ = Reducer::new("orders").writes::<Swap>().on::<Swap>(|swap, tables| {
        tables.entry::<Order>(swap.amount)?;
        tables.entry::<Pool>(swap.pair)?;
        Ok(())
    });
}
