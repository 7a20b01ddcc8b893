//! The name, symbol and decimals of a coin or a fungible asset. One resource has all three.

use std::sync::Arc;

use async_trait::async_trait;
use reqwest::StatusCode;
use serde::Deserialize;
use supra_indexer_model::move_type::Account;

use super::client::{Client, padded};
use super::views::failure_of_question;
use crate::Error;
use crate::chain_state::{Coin, Reply, StateRoute, coin_type};
use crate::height::Height;
use crate::net::{Fault, Nodes};

/// How a node says that there is no such resource. A server that lags says "not yet available".
const MISSING: &str = "information not available";

pub(super) struct Coins(pub Arc<Nodes<Client>>);

#[derive(Deserialize)]
struct Resource {
    data: Coin,
}

#[async_trait]
impl StateRoute<String> for Coins {
    fn batch_size(&self) -> usize {
        1
    }

    fn window(&self) -> usize {
        self.0.pool().window()
    }

    async fn ask(&self, coins: &[String], block: Height) -> Result<Vec<Reply>, Error> {
        let mut replies = Vec::new();
        for coin in coins {
            replies.push(match resource_of(coin) {
                Some((account, ty)) => {
                    self.0
                        .ask_each_after(block, |node| read(node, &account, &ty), Reply::is_failure)
                        .await?
                }
                None => {
                    Reply::Refused("it is neither a coin's type nor an asset's address".to_owned())
                }
            });
        }
        Ok(replies)
    }
}

/// The account that has the resource, and the resource's type.
fn resource_of(coin: &str) -> Option<(String, String)> {
    if let Ok(address) = coin.parse() {
        return Some((
            padded(&Account::Literal(address)),
            "0x1::fungible_asset::Metadata".to_owned(),
        ));
    }
    let ty = coin_type(coin)?;
    Some((padded(&ty.module.account), format!("0x1::coin::CoinInfo<{ty}>")))
}

async fn read(node: &Client, account: &str, ty: &str) -> Result<Reply, Fault> {
    let reply = node.get(&["accounts", account, "resources", ty], &[]).await?;
    if reply.status == StatusCode::OK {
        return Ok(node.http().json::<Resource>(&reply)?.data.into_reply());
    }
    let reason = failure_of_question(node, &reply)?;
    Ok(match reason.to_ascii_lowercase().contains(MISSING) {
        true => Reply::Refused(Coin::UNKNOWN.to_owned()),
        false => Reply::Failed(reason),
    })
}
