//! The settings of the database.

use supra_indexer_model::names::{MAX_SQL_NAME_BYTES, excerpt, is_word};

use super::{given, not_blank, within};
use crate::Error;
use crate::config::KeepRule;
use crate::config::flags::Flags;

const DEFAULT_URL: &str = "sqlite://indexer.db";
const DEFAULT_CACHE_MIB: f64 = 32.0;
const MIB: f64 = 1_048_576.0;

#[derive(Clone)]
pub(crate) struct DatabaseSettings {
    pub url: String,
    /// `DATABASE_URL` with its quotes and comment, if it has any.
    pub literal_url: Option<String>,
    pub schema: Option<String>,
    /// `INDEXER_SCHEMA` with its quotes and comment, if it has any.
    pub literal_schema: Option<String>,
    /// Whether pending migrations are applied, or are an error.
    pub migrates: bool,
    /// Whether indexes stay in place during a backfill.
    pub keeps_indexes: bool,
    pub caches_statements: bool,
    /// What each reducer may keep in memory.
    pub cache_bytes: usize,
    pub keep: Vec<KeepRule>,
    /// Whether a rebuild may go without events that are gone.
    pub allows_loss: bool,
    /// The user's own tables and views that the API serves.
    pub served_tables: Vec<String>,
}

impl DatabaseSettings {
    pub(super) fn new(flags: &Flags) -> Result<Self, Error> {
        let schema = match flags.literals.schema {
            // Even `""` may name a schema that exists, and only the database can tell.
            Some(_) => flags.schema.clone(),
            None => not_blank("--schema", flags.schema.as_deref())?,
        };
        if let Some(schema) = &schema {
            check_schema("`--schema`", schema)?;
        }
        let url = not_blank("--database-url", flags.database_url.as_deref())?;
        let cache_mib = within("--cache-mib", flags.cache_mib, 0.0..=1e6)?;
        Ok(Self {
            cache_bytes: (cache_mib.unwrap_or(DEFAULT_CACHE_MIB) * MIB) as usize,
            url: url.unwrap_or_else(|| DEFAULT_URL.to_owned()),
            literal_url: flags.literals.database_url.clone(),
            schema,
            literal_schema: flags.literals.schema.clone(),
            migrates: !flags.no_migrate,
            keeps_indexes: flags.keep_indexes,
            caches_statements: flags.cache_statements,
            keep: KeepRule::parse_all(&given(&flags.keep), &flags.keep_of_program)?,
            allows_loss: flags.allow_loss,
            served_tables: served_tables(flags)?,
        })
    }
}

fn served_tables(flags: &Flags) -> Result<Vec<String>, Error> {
    let names = given(&flags.served_tables);
    match names.iter().find(|name| !is_word(name) || name.len() > MAX_SQL_NAME_BYTES) {
        Some(name) => Err(Error::usage(
            format!("a table called `{}` cannot be served", excerpt(name)),
            "give a name of at most 63 letters, digits and `_`; \
             for any other table, or one in another schema, make a view and serve that",
        )),
        None => Ok(names),
    }
}

/// `source` is the setting that gave the name.
pub(crate) fn check_schema(source: &str, name: &str) -> Result<(), Error> {
    if name.len() > MAX_SQL_NAME_BYTES {
        let problem = format!("{source} is too long");
        return Err(Error::usage(problem, "Postgres keeps 63 bytes of a name"));
    }
    Ok(())
}
