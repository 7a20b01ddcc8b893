//! Everything that knows a chain's nodes, each in a folder of its own.
//!
//! The rest of the library reaches a chain through [`support`].

#[cfg(feature = "solana")]
mod solana;
#[cfg(feature = "sui")]
pub(crate) mod sui;
mod supra;

use std::sync::LazyLock;

use crate::collector_spec::CollectorSpec;
use crate::db::internal_tables::{InternalTables, TableSets};
use crate::source::ChainSupport;
use crate::{Chain, Error};

/// The chain of an indexer that has nothing to index but its `--program`s.
const CHAIN_OF_PROGRAMS: Chain = Chain::Solana;

/// The description of `chain`. It fails if the chain's cargo feature is off.
pub(crate) fn support(chain: Chain) -> Result<&'static dyn ChainSupport, Error> {
    match chain {
        Chain::Supra => Ok(&supra::Supra),
        #[cfg(feature = "sui")]
        Chain::Sui => Ok(&sui::Sui),
        #[cfg(not(feature = "sui"))]
        Chain::Sui => Err(chain.not_built()),
        #[cfg(feature = "solana")]
        Chain::Solana => Ok(&solana::Solana),
        #[cfg(not(feature = "solana"))]
        Chain::Solana => Err(chain.not_built()),
    }
}

/// The library's tables that `chain` has beside the common ones. A chain that is not built has none.
pub(crate) fn internal_tables(chain: Chain) -> TableSets {
    support(chain).map_or(&[], ChainSupport::internal_tables)
}

/// The library's tables of every chain that is built.
pub(crate) fn all_internal_tables() -> TableSets {
    static ALL: LazyLock<Vec<&InternalTables>> =
        LazyLock::new(|| Chain::all().flat_map(internal_tables).copied().collect());
    &ALL
}

/// Whether this build takes `--program`.
pub(crate) fn can_track_programs() -> bool {
    support(CHAIN_OF_PROGRAMS).is_ok()
}

/// The collectors that `--program` adds. `chain` is that of the other collectors, if there are any.
pub(crate) fn program_collectors(
    chain: Option<Chain>,
    programs: &[String],
) -> Result<Vec<CollectorSpec>, Error> {
    let chain = chain.unwrap_or(CHAIN_OF_PROGRAMS);
    match support(chain) {
        Ok(support) => support.program_collectors(programs),
        Err(not_built) if chain == CHAIN_OF_PROGRAMS => Err(not_built),
        Err(_) => Err(refuse_programs(chain)),
    }
}

/// The error for `--program` on a chain that has no programs.
fn refuse_programs(chain: Chain) -> Error {
    chain.refuse_flag("--program", CHAIN_OF_PROGRAMS)
}
