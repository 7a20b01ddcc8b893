//! The settings of the HTTP API.

use std::time::Duration;

use super::{given, not_blank, within};
use crate::Error;
use crate::config::flags::Flags;

const DEFAULT_MAX_STREAMS: usize = 256;
const DEFAULT_READY_MAX_LAG: u64 = 100;
const DEFAULT_READY_MAX_AGE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct ApiSettings {
    pub listen: Option<String>,
    pub cors_origins: Vec<String>,
    pub token: Option<String>,
    /// `INDEXER_API_TOKEN` with its quotes and comment, if it has any. Clients may send either.
    pub literal_token: Option<String>,
    pub max_streams: usize,
    pub ready_max_lag: u64,
    pub ready_max_age: Duration,
}

impl ApiSettings {
    pub(super) fn new(flags: &Flags) -> Result<Self, Error> {
        let max_streams = within("--max-streams", flags.max_streams, 0..=100_000)?;
        let token = not_blank("--api-token", flags.api_token.as_deref())?;
        if token.iter().flat_map(|token| token.chars()).any(|c| c.is_ascii_control() && c != '\t') {
            return Err(Error::usage(
                "`--api-token` has a line break or another control character, which no client can send",
                "remove that character",
            ));
        }
        Ok(Self {
            listen: given(&flags.listen).pop(),
            cors_origins: given(&flags.cors_origins),
            token,
            literal_token: flags.literals.api_token.clone(),
            max_streams: max_streams.unwrap_or(DEFAULT_MAX_STREAMS),
            ready_max_lag: flags.ready_max_lag.unwrap_or(DEFAULT_READY_MAX_LAG),
            ready_max_age: flags.ready_max_age.unwrap_or(DEFAULT_READY_MAX_AGE),
        })
    }
}
