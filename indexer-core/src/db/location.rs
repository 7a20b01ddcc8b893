//! Which database a URL names.

use supra_indexer_model::table::Backend;

use super::Pool;
#[cfg(feature = "postgres")]
use super::postgres;
#[cfg(feature = "sqlite")]
use super::sqlite;
use crate::Error;

/// Where the database is. Nothing has been opened or created yet.
#[derive(Clone)]
pub(crate) enum Location {
    #[cfg(feature = "postgres")]
    Postgres(postgres::Address),
    #[cfg(feature = "sqlite")]
    Sqlite(String),
    Pool(Pool),
}

impl Location {
    #[cfg_attr(not(feature = "postgres"), allow(unused_variables))]
    pub fn parse(url: &str, caches_statements: bool) -> Result<Self, Error> {
        let (scheme, rest) = url.trim().split_once(':').unwrap_or_default();
        let backend = match &*scheme.to_ascii_lowercase() {
            "postgres" | "postgresql" => Backend::Postgres,
            "sqlite" | "sqlite3" => Backend::Sqlite,
            _ => {
                return Err(Error::new(
                    "the database URL names neither Postgres nor SQLite",
                    "pass `--database-url postgres://USER:PASSWORD@HOST/DATABASE` \
                     or `--database-url sqlite://PATH`",
                ));
            }
        };
        match backend {
            #[cfg(feature = "postgres")]
            Backend::Postgres => {
                postgres::Address::parse(&format!("postgres:{rest}"), caches_statements)
                    .map(Self::Postgres)
            }
            #[cfg(feature = "sqlite")]
            Backend::Sqlite => sqlite::parse_path(rest).map(Self::Sqlite),
            #[allow(unreachable_patterns)]
            _ => Err(Error::not_built(backend, backend)),
        }
    }

    /// Whether opening it would create it.
    pub fn is_missing(&self) -> bool {
        match self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(path) => sqlite::is_missing(path),
            _ => false,
        }
    }
}
