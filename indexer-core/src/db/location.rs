//! Which database the settings name.

use supra_indexer_model::names::excerpt;
use supra_indexer_model::table::Backend;

use super::Pool;
use super::literal_schema::LiteralSchema;
#[cfg(feature = "postgres")]
use super::postgres;
#[cfg(feature = "sqlite")]
use super::sqlite;
use crate::Error;
use crate::config::{DatabaseSettings, QUOTES, check_schema};

/// Where the database is. Nothing has been opened or created yet.
#[derive(Clone)]
pub(crate) struct Location {
    pub(super) target: Target,
    pub(super) literal_schema: Option<LiteralSchema>,
}

#[derive(Clone)]
pub(super) enum Target {
    #[cfg(feature = "postgres")]
    Postgres(postgres::Address),
    #[cfg(feature = "sqlite")]
    Sqlite(String),
    Pool(Pool),
}

impl Location {
    /// The program's own `pool`, or else the database at the URL of `settings`.
    pub fn of(settings: &DatabaseSettings, pool: Option<Pool>) -> Result<Self, Error> {
        let target = match pool {
            Some(pool) => Target::Pool(pool),
            None => Target::parse(&settings.url, settings.caches_statements)?
                .prefer_existing(settings.literal_url.as_deref()),
        };
        Ok(Self { target, literal_schema: settings.literal_schema.clone().map(LiteralSchema::new) })
    }

    /// The schema that `--schema` has `given`, or else the one that the URL asks for.
    pub fn choose_schema(&self, given: Option<String>) -> Result<Option<String>, Error> {
        let Some(in_url) = self.target.schema() else { return Ok(given) };
        let Some(given) = given else {
            check_schema("the `schema` of the database URL", in_url)?;
            return Ok(Some(in_url.to_owned()));
        };
        if given != in_url {
            let given = excerpt(&given);
            tracing::warn!("`--schema {given}` wins over the `schema` of the database URL");
        }
        Ok(Some(given))
    }

    /// Whether opening it would create it.
    pub fn is_missing(&self) -> bool {
        match &self.target {
            #[cfg(feature = "sqlite")]
            Target::Sqlite(path) => sqlite::is_missing(path),
            _ => false,
        }
    }
}

impl Target {
    #[cfg_attr(not(feature = "postgres"), allow(unused_variables))]
    fn parse(url: &str, caches_statements: bool) -> Result<Self, Error> {
        let (backend, rest) = split_scheme(url)?;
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

    /// This target, unless the URL with its comment names an SQLite file that exists.
    fn prefer_existing(self, literal_url: Option<&str>) -> Self {
        match (self, literal_url.map(split_scheme)) {
            #[cfg(feature = "sqlite")]
            (Self::Sqlite(path), Some(Ok((_, rest)))) => match sqlite::parse_path(rest) {
                Ok(literal) => Self::Sqlite(sqlite::prefer_existing(path, literal)),
                Err(_) => Self::Sqlite(path),
            },
            (target, _) => target,
        }
    }

    fn schema(&self) -> Option<&str> {
        match self {
            #[cfg(feature = "postgres")]
            Self::Postgres(address) => address.schema.as_deref(),
            _ => None,
        }
    }
}

/// The kind of database that `url` names, and what follows its scheme.
fn split_scheme(url: &str) -> Result<(Backend, &str), Error> {
    let (scheme, rest) = url.trim().split_once(':').unwrap_or_default();
    let problem = match &*scheme.to_ascii_lowercase() {
        "postgres" | "postgresql" => return Ok((Backend::Postgres, rest)),
        "sqlite" | "sqlite3" => return Ok((Backend::Sqlite, rest)),
        other if other.starts_with(QUOTES) => "the database URL begins with a quote",
        _ => "the database URL names neither Postgres nor SQLite",
    };
    let help = "pass `--database-url postgres://USER:PASSWORD@HOST/DATABASE` \
                or `--database-url sqlite://PATH`";
    Err(Error::setup(problem, help))
}
