//! A program whose tables refer to each other by each kind of key.

use supra_indexer::prelude::*;

use crate::queries;
use crate::state::{Holding, Owner};

/// The event of `Step`, with references.
#[derive(SupraEvent)]
#[supra(event = "0xa::script::Step", block_time)]
#[supra(references(Holding, owner, name), index(owner, name), references(Tariff, amount, fee))]
pub struct Entry {
    pub action: u8,
    pub owner: Address,
    #[supra(index, references = Tag)]
    pub name: String,
    pub amount: i128,
    pub fee: Option<u32>,
}

#[derive(Entity)]
pub struct Tag {
    #[entity(key)]
    pub name: String,
    /// The name, if that is JSON.
    pub details: Option<Json>,
    #[entity(references = Owner)]
    pub first_owner: Option<Address>,
    #[entity(references = Owner)]
    pub last_owner: Address,
}

#[derive(Entity)]
pub struct Tariff {
    #[entity(key)]
    pub amount: i128,
    #[entity(key)]
    pub fee: u32,
    pub uses: u16,
    pub bytes: Vec<u8>,
}

pub fn with_tables(indexer: Indexer) -> Indexer {
    queries::with_tables(indexer).project(tags())
}

fn tags() -> Reducer {
    Reducer::new("tags").writes::<Tag>().writes::<Tariff>().on::<Entry>(|entry, tables| {
        if entry.action == queries::REMOVE {
            return Ok(());
        }
        let tag = tables.entry::<Tag>(entry.name.clone())?;
        tag.details = entry.name.parse().ok().map(Json);
        tag.first_owner = tag.first_owner.or(entry.fee.and(Some(entry.owner)));
        tag.last_owner = entry.owner;
        if let Some(fee) = entry.fee {
            let tariff = tables.entry::<Tariff>((entry.amount, fee))?;
            tariff.uses += 1;
            tariff.bytes = vec![entry.action];
        }
        Ok(())
    })
}
