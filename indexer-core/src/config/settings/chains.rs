//! The settings that only one chain has. Supra has none.

use std::path::PathBuf;

use url::Url;

use super::given;
use crate::Error;
use crate::config::flags::Flags;
use crate::config::values::parse_url;

/// Agave reads 50 KiB of a request, which is a little more than this many calls.
const MAX_BATCH_SIZE: usize = 200;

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
    pub backfills_by_block: bool,
    pub batch_size: Option<usize>,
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
    pub(super) fn new(flags: &Flags) -> Result<Self, Error> {
        if flags.rpc_batch_size.is_some_and(|size| !(1..=MAX_BATCH_SIZE).contains(&size)) {
            let problem = format!("`--rpc-batch-size` must be from 1 to {MAX_BATCH_SIZE}");
            return Err(Error::usage(problem, "a node reads no larger request"));
        }
        Ok(Self {
            programs: given(&flags.programs),
            max_transaction_version: flags.max_transaction_version,
            backfills_by_block: flags.backfill_by_block,
            batch_size: flags.rpc_batch_size,
        })
    }

    /// One of its flags that is given, if any is. `--program` is checked where its collectors are made.
    pub(super) fn given_flag(&self) -> Option<&'static str> {
        match self {
            Self { max_transaction_version: Some(_), .. } => Some("--max-transaction-version"),
            Self { backfills_by_block: true, .. } => Some("--backfill-by-block"),
            Self { batch_size: Some(_), .. } => Some("--rpc-batch-size"),
            Self {
                programs: _,
                max_transaction_version: None,
                backfills_by_block: false,
                batch_size: None,
            } => None,
        }
    }
}
