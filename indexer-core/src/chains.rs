//! The choice of a source, which follows from the program's events.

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

/// Runs `body` with the [`Engine`](crate::engine::Engine) for the program's chain.
macro_rules! with_engine {
    ($program:expr, $settings:expr, |$engine:ident| $body:expr) => {{
        let (program, settings): (crate::program::Program, crate::config::Settings) =
            ($program, $settings);
        settings.refuse_flags_of_others(program.chain())?;
        match program.chain() {
            crate::Chain::Supra => {
                let source = crate::supra::Supra::new(&settings, &program.collectors)?;
                let $engine = crate::engine::Engine::new(source, program, settings);
                $body
            }
            #[cfg(feature = "sui")]
            crate::Chain::Sui => {
                let source = crate::sui::Sui::new(&settings, &program.collectors)?;
                let $engine = crate::engine::Engine::new(source, program, settings);
                $body
            }
            #[cfg(feature = "solana")]
            crate::Chain::Solana => {
                let source = crate::solana::Solana::new(&settings, &program.collectors)?;
                let $engine = crate::engine::Engine::new(source, program, settings);
                $body
            }
            #[allow(unreachable_patterns)]
            other => Err(other.not_built()),
        }
    }};
}

pub(crate) use with_engine;
