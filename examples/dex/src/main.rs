use supra_indexer::{Error, IndexerConfig, Network};

// The addresses of the Dexlyn exchange.
const MAINNET: &str = "dex=0xdc694898dff98a1b0447e0992d0413e123ea80da1021d464a4fbaf0265870d8";
const TESTNET: &str = "dex=0x4496a672452b0bf5eff5e1616ebfaf7695e14b02a12ed211dd4f28ac38a5d54c";

#[tokio::main]
async fn main() -> Result<(), Error> {
    let config = IndexerConfig::from_args()
        .contract_address_on(Network::Mainnet, MAINNET)
        .contract_address_on(Network::Testnet, TESTNET)
        .keep("30d");
    dex::indexer(config).run().await
}
