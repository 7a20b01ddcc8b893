//! Values with their quotes and comments. The first release took them so, and what it made or
//! accepted under such a name stays in use.

use std::path::Path;

use supra_indexer_model::names::printable;

use super::environment::{QUOTES, comment_start};
use super::flags::Flags;

/// The whole text of each of these variables that has quotes or a comment.
#[derive(Clone, Default)]
pub(super) struct Literals {
    pub database_url: Option<String>,
    pub schema: Option<String>,
    pub api_token: Option<String>,
    pub folder: Option<String>,
}

impl Literals {
    /// The folder of checkpoints, if there is one under the literal name.
    pub fn existing_folder(&self) -> Option<String> {
        let folder = self.folder.clone().filter(|folder| Path::new(folder).is_dir())?;
        tracing::warn!(
            "the folder `{}` exists, so all of `INDEXER_LOCAL_INGESTION_PATH` is taken for its name",
            printable(&folder)
        );
        Some(folder)
    }
}

/// Warns of the settings that take any text, and so would take a stray quote or comment in silence.
pub(super) fn warn_of_doubtful_values(flags: &Flags) {
    let settings = [
        ("--database-url", &flags.database_url, &flags.literals.database_url),
        ("--schema", &flags.schema, &flags.literals.schema),
        ("--api-token", &flags.api_token, &flags.literals.api_token),
    ];
    for (flag, value, literal) in settings {
        let value = value.as_deref().unwrap_or_default().trim();
        if value.starts_with(QUOTES) || value.ends_with(QUOTES) {
            tracing::warn!("`{flag}` begins or ends with a quote, which is taken as part of it");
        } else if literal.is_none() && comment_start(value).is_some() {
            tracing::warn!("`{flag}` has a `#` after a space, which is taken as part of it");
        }
    }
    let token = flags.api_token.as_deref().unwrap_or_default();
    if flags.literals.api_token.is_some() && !token.is_empty() {
        tracing::warn!(
            "`INDEXER_API_TOKEN` has quotes or a comment; the token is accepted with them and without"
        );
    }
}
