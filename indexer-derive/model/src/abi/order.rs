//! Whether a struct lists an event's fields as its bytes hold them.

use super::EventField;
use crate::chain::{Chain, Encoding};

/// The first place at which a struct differs from its event's layout.
pub struct Misplaced {
    /// The position of the struct's field, which is past its last if one is missing.
    pub position: usize,
    /// What is wrong.
    pub problem: String,
}

/// Compares the on-chain names of a struct's fields, in order, with the fields `on_chain`.
///
/// In JSON any order will do.
pub fn check_order(chain: Chain, ours: &[&str], on_chain: &[EventField]) -> Result<(), Misplaced> {
    let spec = chain.spec();
    let format = match spec.encoding {
        Encoding::Json => return Ok(()),
        Encoding::Binary(format) => format,
    };
    let pairs = ours.iter().zip(on_chain);
    let position = pairs.take_while(|(name, field)| spec.names.is_same(name, &field.name)).count();
    let problem = match (ours.get(position), on_chain.get(position)) {
        (Some(name), Some(field)) => {
            format!("`{name}` stands where the chain has `{}`", field.name)
        }
        (None, Some(_)) if format.allows_unread_fields() => return Ok(()),
        (None, Some(field)) => format!("the on-chain `{}` is missing", field.name),
        // A field too many is reported as one that the chain does not have.
        (_, None) => return Ok(()),
    };
    Err(Misplaced { position, problem: problem + ", and fields are read in order" })
}
