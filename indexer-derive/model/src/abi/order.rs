//! Whether a struct lists an event's fields as its bytes hold them.

use super::EventField;
use crate::chain::Chain;

/// The first place at which a struct parts from its event's layout.
pub struct Misplaced {
    /// The position of the struct's field, which is past its last if one is missing.
    pub position: usize,
    /// What is wrong.
    pub problem: String,
}

/// Compares the on-chain names of a struct's fields, in order, with the fields `on_chain`.
///
/// On Supra any order will do. On Solana layouts grow, so a struct may end early.
pub fn check_order(chain: Chain, ours: &[&str], on_chain: &[EventField]) -> Result<(), Misplaced> {
    let position = ours
        .iter()
        .zip(on_chain)
        .take_while(|(own, other)| chain.is_same_name(own, &other.name))
        .count();
    let problem = match (ours.get(position), on_chain.get(position)) {
        _ if !chain.is_binary() => return Ok(()),
        (Some(own), Some(other)) => format!("`{own}` stands where the chain has `{}`", other.name),
        (None, Some(other)) if chain == Chain::Sui => {
            format!("the on-chain `{}` is missing", other.name)
        }
        // A field too many is reported as one that the chain does not have.
        _ => return Ok(()),
    };
    Err(Misplaced { position, problem: problem + ", and fields are read in order" })
}
