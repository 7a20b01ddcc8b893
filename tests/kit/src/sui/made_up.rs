//! Made-up events that look like real ones. The same seed always gives the same event.

use fastrand::Rng;

use super::package::{Datatype, Package};

/// The type of [`order_filled`].
pub const ORDER_FILLED: &str = "0xde::order_info::OrderFilled";

/// As a `TypeName` spells them: padded, and without `0x`.
const COINS: [&str; 2] = [
    "0000000000000000000000000000000000000000000000000000000000000002::sui::SUI",
    "5f1e0c3b7a9d2846e0b1c5d7f3a29486c1d0e7b5a3f29c8d6e4b0a1f7c3d5e90::simulated::USD",
];

/// The BCS of a fill in one of 8 order books. Its `timestamp` is the seed.
///
/// Its fields are `pool_id: ID`, `order_id: u128`, `price: u64`, `quantity: u64`,
/// `taker_is_bid: bool`, `asset: TypeName` and `timestamp: u64`.
pub fn order_filled(seed: u64) -> Vec<u8> {
    let mut random = Rng::with_seed(seed);
    let mut pool_id = [0; 32];
    Rng::with_seed(random.u64(..8)).fill(&mut pool_id);
    // Too large for an `i128`.
    let order_id = random.u128(1 << 127..);
    let [price, quantity] = [1 << 24, 1 << 40].map(|limit| random.u64(1..limit));
    let (is_bid, asset) = (random.bool(), COINS[random.usize(..COINS.len())]);
    bcs::to_bytes(&(pool_id, order_id, price, quantity, is_bid, asset, seed))
        .expect("values that BCS can hold")
}

/// The package that defines [`ORDER_FILLED`].
pub fn order_book() -> Package {
    let fields = [
        ("pool_id", "0x2::object::ID"),
        ("order_id", "u128"),
        ("price", "u64"),
        ("quantity", "u64"),
        ("taker_is_bid", "bool"),
        ("asset", "0x1::type_name::TypeName"),
        ("timestamp", "u64"),
    ];
    Package::new("0xde").with(Datatype::structure(ORDER_FILLED, &fields))
}
