//! The settings that only one chain has. Supra has none.

use std::path::PathBuf;

use url::Url;

use super::given;
use crate::Error;
use crate::config::flags::Flags;
use crate::config::values::parse_url;

#[derive(Clone)]
pub(crate) struct SuiSettings {
    pub store_url: Option<Url>,
    pub folder: Option<PathBuf>,
}

#[derive(Clone)]
pub(crate) struct SolanaSettings {
    /// The addresses whose transactions are all stored.
    pub programs: Vec<String>,
    pub max_transaction_version: Option<u8>,
}

impl SuiSettings {
    pub(super) fn new(flags: &Flags) -> Result<Self, Error> {
        let store_url = given(&flags.remote_store_url).pop();
        let store_url =
            store_url.map(|url| parse_url(&url, "--remote-store-url", &["https", "http"]));
        let folder = flags.literals.existing_folder().or(flags.local_ingestion_path.clone());
        Ok(Self {
            store_url: store_url.transpose()?,
            folder: given(&folder).pop().map(PathBuf::from),
        })
    }

    /// One of its flags that is given, if any is.
    pub(super) fn given_flag(&self) -> Option<&'static str> {
        match self {
            Self { store_url: Some(_), .. } => Some("--remote-store-url"),
            Self { folder: Some(_), .. } => Some("--local-ingestion-path"),
            Self { store_url: None, folder: None } => None,
        }
    }
}

impl SolanaSettings {
    pub(super) fn new(flags: &Flags) -> Self {
        Self {
            programs: given(&flags.programs),
            max_transaction_version: flags.max_transaction_version,
        }
    }

    /// One of its flags that is given, if any is. `--program` is checked where its collectors are made.
    pub(super) fn given_flag(&self) -> Option<&'static str> {
        let Self { programs: _, max_transaction_version } = self;
        max_transaction_version.is_some().then_some("--max-transaction-version")
    }
}
