//! Move account addresses, and the names that stand for them in event types.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::SyntaxError;
use crate::names::{excerpt, is_identifier};

/// A 32-byte address. It displays in the short form that nodes use, without leading zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MoveAddress(pub [u8; 32]);

impl MoveAddress {
    /// `0x1`, where the standard library lives.
    pub const ONE: Self = {
        let mut bytes = [0; 32];
        bytes[31] = 1;
        Self(bytes)
    };
}

impl FromStr for MoveAddress {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let invalid = || {
            let text = excerpt(text);
            SyntaxError(format!("`{text}` is not an address: expected `0x` and 1 to 64 hex digits"))
        };
        let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
        // Without the prefix, only the full width tells an address from a decimal number.
        let digits = digits.or((text.len() == 64).then_some(text));
        let digits =
            digits.filter(|digits| (1..=64).contains(&digits.len())).ok_or_else(invalid)?;

        let mut padded = [b'0'; 64];
        padded[64 - digits.len()..].copy_from_slice(digits.as_bytes());
        let mut bytes = [0; 32];
        hex::decode_to_slice(padded, &mut bytes).map_err(|_| invalid())?;
        Ok(Self(bytes))
    }
}

impl fmt::Display for MoveAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "0x{:0>1}", hex::encode(self.0).trim_start_matches('0'))
    }
}

/// The values of `--contract-address`, by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AddressBook(pub BTreeMap<String, MoveAddress>);

impl AddressBook {
    /// The name of the address that an event type leaves out.
    pub const UNNAMED: &'static str = "_";

    /// Reads entries of the form `0x…` or `NAME=0x…`.
    pub fn parse(entries: &[String]) -> Result<Self, SyntaxError> {
        let mut book = BTreeMap::new();
        for entry in entries {
            let (name, address) = entry.split_once('=').unwrap_or((Self::UNNAMED, entry));
            let name = name.trim();
            let address = address.trim().parse::<MoveAddress>()?;
            if !is_identifier(name) {
                let name = excerpt(name);
                return Err(SyntaxError(format!("`{name}` is not a name: expected NAME=0x…")));
            }
            if let Some(other) = book.insert(name.to_owned(), address)
                && other != address
            {
                return Err(SyntaxError(format!(
                    "{other} and {address} are given for the same contract; \
                     name each one, as in dex={address}"
                )));
            }
        }
        Ok(Self(book))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_the_same_address() {
        let padded = format!("{:0>64}", "ab");
        for text in ["0xab", "0XAB", "0x0ab", &padded, &format!("0x{padded}")] {
            assert_eq!(text.parse::<MoveAddress>().unwrap().to_string(), "0xab");
        }
        assert_eq!(MoveAddress::default().to_string(), "0x0");
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "0x", "12", "0xg", "0x é", &format!("0x{}", "1".repeat(65))] {
            assert!(text.parse::<MoveAddress>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_name_has_one_address() {
        let book = |entries: &[&str]| {
            AddressBook::parse(&entries.iter().map(ToString::to_string).collect::<Vec<_>>())
        };
        assert_eq!(book(&["0x1", "dex = 0x2", "dex=0x02"]).unwrap().0.len(), 2);
        assert!(book(&["0x1", "0x2"]).is_err());
    }
}
