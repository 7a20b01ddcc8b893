//! The name, symbol and decimals of mints. One request reads many, each beside its Metaplex account.

use std::sync::Arc;

use async_trait::async_trait;

use super::client::Client;
use super::mint;
use crate::chain_state::{Coin, Reply, StateRoute};
use crate::height::Height;
use crate::net::Nodes;
use crate::{Error, Pubkey};

/// A node takes 100 addresses, and a mint needs two.
const MINTS_PER_REQUEST: usize = 50;

pub(super) struct Coins(pub Arc<Nodes<Client>>);

#[async_trait]
impl StateRoute<String> for Coins {
    fn batch_size(&self) -> usize {
        MINTS_PER_REQUEST
    }

    fn window(&self) -> usize {
        self.0.pool().window()
    }

    async fn ask(&self, coins: &[String], slot: Height) -> Result<Vec<Reply>, Error> {
        // One address that is malformed would fail the whole request.
        let mints = Vec::from_iter(coins.iter().map(|coin| coin.parse::<Pubkey>().ok()));
        let with_metadata =
            |mint: &Pubkey| [*mint, mint::metadata_address(mint)].map(|key| key.to_string());
        let addresses = Vec::from_iter(mints.iter().flatten().flat_map(with_metadata));
        let accounts = match addresses.is_empty() {
            true => Some(Vec::new()),
            false => self.0.ask_after(slot, |node| node.accounts(&addresses, slot)).await?,
        };
        let mut pairs = accounts.iter().flat_map(|accounts| accounts.as_chunks().0);
        let reply = |mint: &Option<Pubkey>| {
            if mint.is_none() {
                return Reply::Refused("it is not an address in base58".to_owned());
            }
            let Some([mint, metadata]) = pairs.next() else { return Reply::AskAlone };
            let coin = mint.as_ref().and_then(|mint| mint::read(mint, metadata.as_ref()));
            coin.map_or_else(|| Reply::Refused(Coin::UNKNOWN.to_owned()), Coin::into_reply)
        };
        Ok(mints.iter().map(reply).collect())
    }
}
