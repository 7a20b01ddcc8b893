//! The choice of a source, which follows from the program's events.

/// Runs `body` with the [`Engine`](crate::engine::Engine) for the program's chain.
macro_rules! with_engine {
    ($program:expr, $settings:expr, |$engine:ident| $body:expr) => {{
        let (program, settings): (crate::program::Program, crate::config::Settings) =
            ($program, $settings);
        let (source, jobs) = crate::supra::Supra::new(&settings, &program.collectors)?;
        let $engine = crate::engine::Engine::new(source, jobs, program, settings);
        $body
    }};
}

pub(crate) use with_engine;
