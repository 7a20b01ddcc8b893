//! The simulated network, as the official client and plain HTTP see it.

mod node;
mod store;

use super::{Chain, Transaction, samples};

/// Checkpoint 1 has a transaction without events, and then one with a fill.
fn chain_with_a_fill() -> Chain {
    let chain = Chain::new();
    let fill = Transaction::new("0xa11ce").emit(samples::ORDER_FILLED, samples::order_filled(7));
    chain.push_checkpoint([Transaction::new("0xb0b"), fill]);
    chain
}
