//! `dex --network mainnet --contract-address dex=0x…`

use supra_indexer::{Error, IndexerConfig};

#[tokio::main]
async fn main() -> Result<(), Error> {
    dex::indexer(IndexerConfig::from_args()).run().await
}
