//! Everything that knows a chain's nodes, each in a folder of its own.

#[cfg(feature = "solana")]
pub(crate) mod solana;
#[cfg(feature = "sui")]
pub(crate) mod sui;
pub(crate) mod supra;

/// Runs `body` with the [`Engine`](crate::engine::Engine) for the program's chain.
macro_rules! with_engine {
    ($registry:expr, $settings:expr, |$engine:ident| $body:expr) => {{
        let (registry, settings): (crate::registry::Registry, crate::config::Settings) =
            ($registry, $settings);
        settings.refuse_flags_of_others(registry.chain())?;
        match registry.chain() {
            crate::Chain::Supra => {
                let source = crate::chains::supra::Supra::new(&settings, &registry.collectors)?;
                let $engine = crate::engine::Engine::new(source, registry, settings);
                $body
            }
            #[cfg(feature = "sui")]
            crate::Chain::Sui => {
                let source = crate::chains::sui::Sui::new(&settings, &registry.collectors)?;
                let $engine = crate::engine::Engine::new(source, registry, settings);
                $body
            }
            #[cfg(feature = "solana")]
            crate::Chain::Solana => {
                let source = crate::chains::solana::Solana::new(&settings, &registry.collectors)?;
                let $engine = crate::engine::Engine::new(source, registry, settings);
                $body
            }
            #[allow(unreachable_patterns)]
            other => Err(other.not_built()),
        }
    }};
}

pub(crate) use with_engine;
