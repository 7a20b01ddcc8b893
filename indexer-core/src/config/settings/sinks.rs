//! The settings of the sinks that flags add.

use url::Url;

use super::given;
use crate::Error;
use crate::config::flags::Flags;
use crate::config::values::parse_url;

const DEFAULT_NATS_PREFIX: &str = "indexer";

/// A sink has a section here if its flags are given.
#[derive(Clone)]
pub(crate) struct SinkSettings {
    pub nats: Option<NatsSettings>,
}

#[derive(Clone)]
pub(crate) struct NatsSettings {
    pub urls: Vec<Url>,
    /// What every subject begins with, without a dot at its end.
    pub prefix: String,
}

impl SinkSettings {
    pub(super) fn new(flags: &Flags) -> Result<Self, Error> {
        Ok(Self { nats: NatsSettings::new(flags)? })
    }
}

impl NatsSettings {
    fn new(flags: &Flags) -> Result<Option<Self>, Error> {
        let prefix = given(&flags.nats_prefix).pop();
        let prefix =
            prefix.as_deref().unwrap_or(DEFAULT_NATS_PREFIX).trim_end_matches('.').to_owned();
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        if !prefix.split('.').all(is_word) {
            let help = "use letters, digits, `-` and `_`, with dots between words";
            return Err(Error::usage("`--nats-prefix` cannot begin a subject", help));
        }
        // NATS's own tools take a host and port alone.
        let parse = |url: &String| {
            let scheme = if url.contains("://") { "" } else { "nats://" };
            parse_url(&format!("{scheme}{url}"), "--nats-url", &["nats", "tls"])
        };
        let urls: Vec<_> = given(&flags.nats_urls).iter().map(parse).collect::<Result<_, _>>()?;
        Ok((!urls.is_empty()).then_some(Self { urls, prefix }))
    }
}
