//! The names of the chains.

use std::fmt;

use crate::Error;

/// A chain that can be indexed. All but Supra need the cargo feature of their name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Chain {
    /// Supra's Move VM.
    Supra,
    /// Sui, whose checkpoints count as blocks.
    Sui,
    /// Solana, whose slots count as blocks.
    Solana,
}

impl Chain {
    pub(crate) fn not_built(self) -> Error {
        Error::not_built(self, self.to_string().to_lowercase())
    }

    pub(crate) fn refuse_flag(self, flag: &str, owner: Self) -> Error {
        Error::usage(
            format!("`{flag}` is for {owner}, and this program indexes {self}"),
            "leave it out",
        )
    }
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Supra => "Supra",
            Self::Sui => "Sui",
            Self::Solana => "Solana",
        })
    }
}
