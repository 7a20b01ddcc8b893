//! Account and object addresses.

use std::fmt;
use std::str::FromStr;

use supra_indexer_model::SyntaxError;
use supra_indexer_model::address::MoveAddress;
use supra_indexer_model::shape::{Scalar, Shape};

use super::{Binary, Cell, FieldValue, Input};
use crate::DecodeError;

/// A Move `address`, or the address of an `Object<T>`.
///
/// It parses from any spelling, and is shown and stored in one: `0x` and 64 lower-case digits.
/// So filter an address column with an `Address`, not with text. Serde writes that spelling, or in
/// a binary format such as BCS the 32 bytes.
///
/// ```
/// use supra_indexer::Address;
///
/// let short: Address = "0xA".parse()?;
/// assert_eq!(short.to_string(), format!("0x{:0>64}", "a"));
/// # Ok::<(), supra_indexer::ParseAddressError>(())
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
pub struct Address([u8; 32]);

/// Text that is not an [`Address`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct ParseAddressError(SyntaxError);

impl Address {
    /// The address with these bytes.
    pub const fn new(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// Its bytes.
    pub const fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl FromStr for Address {
    type Err = ParseAddressError;

    fn from_str(text: &str) -> Result<Self, ParseAddressError> {
        text.trim().parse().map(|MoveAddress(bytes)| Self(bytes)).map_err(ParseAddressError)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = [b'0'; 66];
        text[1] = b'x';
        hex::encode_to_slice(self.0, &mut text[2..]).map_err(|_| fmt::Error)?;
        f.pad(str::from_utf8(&text).map_err(|_| fmt::Error)?)
    }
}

text_forms!(Address, |Address(bytes)| bytes, Address);

impl FieldValue for Address {
    const SHAPE: &'static Shape = &Shape::Scalar(Scalar::Address);

    fn decode(input: Input<'_>) -> Result<Self, DecodeError> {
        let text = input.unwrap("inner").unwrap_or(input).string().ok();
        text.and_then(|text| text.parse().ok()).ok_or_else(|| input.expected("an address"))
    }

    key_as_field!();
}
