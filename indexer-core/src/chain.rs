//! The names of the chains.

use std::fmt;

use supra_indexer_model::chain as model;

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
    /// Every chain, built or not. Each names the next, so that a new one cannot be left out.
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        std::iter::successors(Some(Self::Supra), |chain| match chain {
            Self::Supra => Some(Self::Sui),
            Self::Sui => Some(Self::Solana),
            Self::Solana => None,
        })
    }

    pub(crate) fn from_model(chain: model::Chain) -> Self {
        match chain {
            model::Chain::Supra => Self::Supra,
            model::Chain::Sui => Self::Sui,
            model::Chain::Solana => Self::Solana,
        }
    }

    pub(crate) fn to_model(self) -> model::Chain {
        match self {
            Self::Supra => model::Chain::Supra,
            Self::Sui => model::Chain::Sui,
            Self::Solana => model::Chain::Solana,
        }
    }

    #[cfg(not(all(feature = "solana", feature = "sui")))]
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
