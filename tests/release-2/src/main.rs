//! A program of the second release, with its lock, migrations and databases. Never change them:
//! every later release must build this, and resume those.

mod surface;
mod tables;

use supra_indexer::prelude::*;
use supra_indexer::{Message, OnRefusal, Sink, SinkOptions};

use tables::{Bar, Buy, Label, LatestVault, Order, Rate, Sale, Seller};

impl Lookup for Label {
    async fn fetch(seller: Address) -> Result<Self, StoreError> {
        Ok(Self { seller, text: format!("seller {}", seller.as_bytes()[31]) })
    }
}

fn sellers() -> Reducer {
    let sellers = Reducer::new("sellers").version(2).by_block().writes::<Seller>();
    sellers.reads::<Rate>().reads::<Label>().on::<Sale>(|sale, tables| {
        if sale.amount == 3 {
            return tables.remove::<Seller>(sale.seller);
        }
        let rate = tables.get::<Rate>((sale.coin.clone(), sale.seller))?;
        let label = tables.get::<Label>(sale.seller)?;
        let seller = tables.entry::<Seller>(sale.seller)?;
        seller.profit += rate.map_or(0, |rate| i128::from(rate.percent));
        seller.profit -= i128::from(sale.fee.unwrap_or(0));
        seller.last_sale = sale.block_time;
        seller.mean = seller.mean.midpoint(sale.price());
        seller.text = label.map(|label| label.text);
        Ok(())
    })
}

/// It refuses the second sale.
struct Print(&'static str);

impl Sink for Print {
    const NAME: &str = "print";

    fn options(&self) -> SinkOptions {
        SinkOptions::new().table(self.0).batch_rows(1).on_refusal(OnRefusal::SetAside)
    }

    async fn publish(&self, messages: &[Message]) -> Result<(), StoreError> {
        for message in messages {
            if message.event::<Sale>()?.is_some_and(|sale| sale.amount == 2) {
                return Err(StoreError::rejection("not this one"));
            }
            println!("published {} {}", message.id, message.json);
        }
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), supra_indexer::Error> {
    let config = IndexerConfig::from_args().contract_address("own=0xa");
    let indexer = Indexer::new(config).migrations(migrations!());
    let indexer = match &*std::fs::read_to_string("chain").unwrap_or_default() {
        "sui" => indexer.rollup::<LatestVault>().sink(Print("vault")),
        "solana" => indexer.index::<Order>().sink(Print("order")),
        _ => indexer
            .index::<Buy>()
            .project(sellers())
            .rollup::<Bar>()
            .lookup::<Rate, Sale>(|sale| vec![(sale.coin, sale.seller)])
            .lookup::<Label, Sale>(|sale| vec![sale.seller])
            .lookup::<CoinInfo, Sale>(|sale| vec![sale.coin])
            .sink(Print("sale?amount.gte=1")),
    };
    indexer.run().await
}
