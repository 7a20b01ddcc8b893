//! Webhooks and sinks that are written in Rust. `HOOK` is their URL.

use supra_indexer::prelude::*;
use supra_indexer::{Message, Sink, SinkOptions, SinkStart, Webhook, json};

use crate::events::Deposit;
use crate::simulated::{Tally, tallies};

fn url() -> String {
    std::env::var("HOOK").unwrap_or_default()
}

/// Posts the even deposits from 10 on, under a name that sorts before every table's.
pub fn alerts() -> Webhook {
    let options = SinkOptions::new().table("deposit?amount.gte=10").start(SinkStart::Earliest);
    Webhook::new("alerts", url()).options(options).on::<Deposit>(|deposit| {
        deposit.amount.is_multiple_of(2).then(|| json!({ "content": deposit.amount }))
    })
}

pub fn with_two_webhooks(indexer: Indexer) -> Indexer {
    let digests = Webhook::new("digests", url())
        .options(SinkOptions::new().start(0))
        .on_change::<Tally>(|tally| Some(json!({ "tally": [tally.remainder, tally.digest] })));
    indexer.project(tallies::<Deposit>()).webhook(alerts()).webhook(digests)
}

/// It puts its URL into an error, or into a panic.
pub struct Careless {
    pub panics: bool,
}

impl Sink for Careless {
    const NAME: &str = "careless";

    fn options(&self) -> SinkOptions {
        SinkOptions::new().name(if self.panics { "panicking" } else { "failing" })
    }

    async fn publish(&self, _: &[Message]) -> Result<(), StoreError> {
        let error = std::io::Error::other(format!("error sending request for url ({})", url()));
        assert!(!self.panics, "{error:?}");
        Err(error.into())
    }
}
