//! Solana's keys and Anchor's routing. Without the feature `solana`, no text is a key.

use crate::address::MoveAddress;

/// What `emit_cpi!` puts before an event. It belongs to the instruction, and not to the event.
pub const CPI_TAG: [u8; 8] = [0xe4, 0x45, 0xa5, 0x2e, 0x51, 0xcb, 0x9a, 0x1d];

/// Where in a transaction an event is looked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Via {
    /// In all of the others. A copy in each is one event.
    #[default]
    Any,
    /// `emit!`: a line `Program data: …`.
    Log,
    /// `emit_cpi!`: an inner instruction.
    Cpi,
    /// `msg!` of base64, and `emit!` before Anchor 0.23: a line `Program log: …`.
    LegacyLog,
}

impl Via {
    /// Its name in the attribute, and in stored fingerprints.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Any => "any",
            Self::Log => "log",
            Self::Cpi => "cpi",
            Self::LegacyLog => "legacy_log",
        }
    }
}

/// The 32 bytes that `text` spells in base58.
pub fn parse_key(text: &str) -> Option<MoveAddress> {
    #[cfg(feature = "solana")]
    if (32..=44).contains(&text.len()) {
        let mut bytes = [0; 32];
        return (bs58::decode(text).onto(&mut bytes) == Ok(32)).then_some(MoveAddress(bytes));
    }
    let _ = text;
    None
}

/// `key` in base58.
pub fn key_text(key: MoveAddress) -> String {
    #[cfg(feature = "solana")]
    return bs58::encode(key.0).into_string();
    #[cfg(not(feature = "solana"))]
    key.to_string()
}

/// The bytes that begin the instruction `name`, in snake case, unless its program has chosen others.
#[cfg(feature = "solana")]
pub fn default_instruction_discriminator(name: &str) -> Vec<u8> {
    start_of_hash(&format!("global:{name}"))
}

/// The bytes that begin an event called `name`, unless its program has chosen others.
#[cfg(feature = "solana")]
pub fn default_discriminator(name: &str) -> Vec<u8> {
    start_of_hash(&format!("event:{name}"))
}

#[cfg(feature = "solana")]
fn start_of_hash(text: &str) -> Vec<u8> {
    use sha2::Digest;
    sha2::Sha256::digest(text)[..8].to_vec()
}
