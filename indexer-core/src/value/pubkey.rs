//! Solana's addresses.

use std::fmt;
use std::str::FromStr;

use supra_indexer_model::address::MoveAddress;
use supra_indexer_model::names::excerpt;
use supra_indexer_model::shape::{Scalar, Shape};
use supra_indexer_model::solana::{key_text, parse_key};

use super::{Binary, Cell, FieldValue, Input};
use crate::DecodeError;

/// A Solana public key. It is shown, parsed and stored in base58.
///
/// Serde writes that too, or in a binary format the 32 bytes.
///
/// ```
/// let system: supra_indexer::Pubkey = "11111111111111111111111111111111".parse()?;
/// assert_eq!(system.as_bytes(), &[0; 32]);
/// # Ok::<(), supra_indexer::ParsePubkeyError>(())
/// ```
#[derive(
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    diesel::AsExpression,
    diesel::FromSqlRow,
)]
#[diesel(sql_type = diesel::sql_types::Text)]
pub struct Pubkey([u8; 32]);

/// Text that is not a [`Pubkey`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a public key: expected 32 bytes in base58")]
pub struct ParsePubkeyError(String);

impl Pubkey {
    /// The key with these bytes.
    pub const fn new(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// Its bytes.
    pub const fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl From<[u8; 32]> for Pubkey {
    fn from(bytes: [u8; 32]) -> Self {
        Self::new(bytes)
    }
}

impl FromStr for Pubkey {
    type Err = ParsePubkeyError;

    fn from_str(text: &str) -> Result<Self, ParsePubkeyError> {
        parse_key(text.trim()).map(|key| Self(key.0)).ok_or_else(|| ParsePubkeyError(excerpt(text)))
    }
}

impl fmt::Display for Pubkey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&key_text(MoveAddress(self.0)))
    }
}

text_forms!(Pubkey, |Pubkey(bytes)| bytes, Pubkey);

impl FieldValue for Pubkey {
    const SHAPE: &'static Shape = &Shape::Scalar(Scalar::Pubkey);

    fn decode(input: Input<'_>) -> Result<Self, DecodeError> {
        input.parse("a public key")
    }

    key_as_field!();
}
