//! The calls of `dex::router`. A swap that fails emits no event, so only its call shows it.

use supra_indexer::prelude::*;

/// An attempt at a trade. Its `type_args` are the two coins and the curve.
#[derive(SupraCall)]
#[supra(function = "dex::router::swap", index(tx_sender))]
pub struct SwapCall {
    pub amount_in: u64,
    pub min_amount_out: u64,
}
