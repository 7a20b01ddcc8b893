//! The chains, as far as structs and tables differ between them.

use std::fmt;
use std::str::FromStr;

use crate::SyntaxError;
use crate::shape::Against;

/// A chain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Chain {
    #[default]
    Supra,
    Sui,
    Solana,
}

impl Chain {
    /// All of them.
    pub const ALL: [Self; 3] = [Self::Supra, Self::Sui, Self::Solana];

    /// The name of its attribute, of its cargo feature, and of itself in the lock.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Supra => "supra",
            Self::Sui => "sui",
            Self::Solana => "solana",
        }
    }

    /// The name of its derive.
    pub fn derive(self) -> String {
        format!("{self:?}Event")
    }

    /// Whether its events are bytes without names, so that a struct must follow their layout.
    pub const fn is_binary(self) -> bool {
        !matches!(self, Self::Supra)
    }

    /// Whether two names of a field are one. An Anchor IDL may have it in camel case or in snake case.
    pub fn is_same_name(self, a: &str, b: &str) -> bool {
        let plain = |name: &str| name.replace('_', "").to_ascii_lowercase();
        a == b || (self == Self::Solana && plain(a) == plain(b))
    }

    /// How a Rust type is compared with one of its types.
    pub const fn judge(self) -> Against {
        match self {
            Self::Supra => Against::Chain,
            Self::Sui => Against::Bcs,
            Self::Solana => Against::Borsh,
        }
    }
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Chain {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let chain =
            Self::ALL.into_iter().find(|chain| chain.name().eq_ignore_ascii_case(text.trim()));
        chain.ok_or_else(|| SyntaxError("expected `supra`, `sui` or `solana`".to_owned()))
    }
}
