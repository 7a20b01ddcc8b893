//! Questions about the present state of a chain, which lookups ask and each source answers.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use supra_indexer_model::address::AddressBook;
use supra_indexer_model::move_type::StructType;

use crate::Error;
use crate::height::Height;

/// Where lookups get their routes. A subcommand connects to the nodes only if one asks.
#[async_trait]
pub(crate) trait ChainState: Send + Sync {
    async fn routes(&self) -> Result<StateRoutes, Error>;
}

/// What the nodes of one source can be asked.
#[derive(Clone)]
pub(crate) struct StateRoutes {
    /// For a coin's type or address, as the chain's events spell it; or why the source has no such route.
    pub coins: Result<Arc<dyn StateRoute<String>>, Error>,
    /// Absent on a chain without view functions.
    pub views: Option<Arc<dyn StateRoute<ViewCall>>>,
}

#[async_trait]
impl ChainState for StateRoutes {
    async fn routes(&self) -> Result<StateRoutes, Error> {
        Ok(self.clone())
    }
}

/// One kind of question. Its requests go through the nodes' limiters and failover.
#[async_trait]
pub(crate) trait StateRoute<Question>: Send + Sync {
    /// How many questions fit in one request, for now.
    fn batch_size(&self) -> usize;

    /// How many requests the nodes take at once, for now.
    fn window(&self) -> usize;

    /// A reply for each question, from a node that has reached `block`. An outage is waited out.
    async fn ask(&self, questions: &[Question], block: Height) -> Result<Vec<Reply>, Error>;
}

pub(crate) struct ViewCall {
    /// With its type arguments. It may have named addresses.
    pub function: StructType,
    pub arguments: Vec<Value>,
}

/// What a node says to one question. Any reason in it is free of secrets and fit to print.
pub(crate) enum Reply {
    /// A JSON array of the results.
    Found(Box<RawValue>),
    /// There is no such thing, and asking again would not change that.
    Refused(String),
    /// Asking again may work.
    Failed(String),
    /// It has got no answer as part of a batch.
    AskAlone,
}

impl Reply {
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Failed(_))
    }
}

/// What a chain knows of a coin.
#[derive(Debug, Default, PartialEq, Deserialize)]
pub(crate) struct Coin {
    pub name: Option<String>,
    pub symbol: Option<String>,
    pub decimals: Option<u8>,
}

impl Coin {
    pub const UNKNOWN: &str = "the chain has no such coin";

    pub fn into_reply(self) -> Reply {
        let results = to_raw_value(&(self.name, self.symbol, self.decimals));
        Reply::Found(results.expect("text and numbers are JSON"))
    }
}

/// The Move type that `text` names. Move's own `TypeName` writes its addresses without `0x`.
pub(crate) fn coin_type(text: &str) -> Option<StructType> {
    text.parse::<StructType>()
        .ok()?
        .resolve(&AddressBook::default())
        .ok()
        .filter(|ty| !ty.has_wildcard())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_coin_type_is_read_however_an_event_spells_it() {
        let padded = format!("{:0>64}::sui::SUI", 2);
        let with_letter = format!("{0}::lp::LP<{padded}>", "a".repeat(64));
        assert_eq!(coin_type(&padded).unwrap().to_string(), "0x2::sui::SUI");
        assert_eq!(coin_type(" 0X02::sui::SUI ").unwrap().to_string(), "0x2::sui::SUI");
        assert!(coin_type(&with_letter).unwrap().to_string().ends_with("a::lp::LP<0x2::sui::SUI>"));
        assert_eq!(
            [coin_type("dex::lp::LP"), coin_type("0x2::lp::LP<_>"), coin_type("")],
            [None, None, None]
        );
    }
}
