//! What the fault simulation runs beside its collectors.

use std::fs::File;
use std::io::Write;
use std::marker::PhantomData;

use supra_indexer::prelude::*;
use supra_indexer::{Event, Message, Sink};

use crate::events::Deposit;
use crate::journal::{clear, write};
use crate::solana::Trade;
use crate::sui::Fill;

/// An event in which the simulation can hide a number.
pub trait Numbered: Event + 'static {
    fn number(row: &Self::Row) -> u64;
}

impl Numbered for Deposit {
    fn number(row: &Self::Row) -> u64 {
        row.amount
    }
}

impl Numbered for Fill {
    fn number(row: &Self::Row) -> u64 {
        row.timestamp
    }
}

impl Numbered for Trade {
    fn number(row: &Self::Row) -> u64 {
        row.sequence
    }
}

/// The numbers with one remainder, in their order, since the last that was a multiple of 11.
#[derive(Entity)]
pub struct Tally {
    #[entity(key)]
    pub remainder: u64,
    pub digest: u64,
}

pub fn tallies<E: Numbered>() -> Reducer {
    Reducer::new("tallies").skip_errors().writes::<Tally>().on::<E>(|row, tables| {
        let number = E::number(&row);
        if number.is_multiple_of(11) {
            return tables.remove::<Tally>(number % 17);
        }
        let tally = tables.entry::<Tally>(number % 17)?;
        tally.digest = (tally.digest * 31 + number) % 1_000_003;
        Ok(())
    })
}

/// Adds a reducer of `E`, a projection, another that always fails, and a sink to the file that `SINK` names.
pub fn with_readers<E: Numbered>(indexer: Indexer) -> Indexer {
    let indexer =
        indexer.project(tallies::<E>()).project(Numbers::<E, false>(PhantomData)).sink(Lines);
    // The one that fails would keep every row from being pruned.
    match std::env::var_os("INDEXER_KEEP") {
        Some(_) => indexer,
        None => indexer.project(Numbers::<E, true>(PhantomData)),
    }
}

/// Appends each event's block and number to the journal.
struct Numbers<E, const FAILS: bool>(PhantomData<fn(E)>);

impl<E, const FAILS: bool> Clone for Numbers<E, FAILS> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<E: Numbered, const FAILS: bool> Projection for Numbers<E, FAILS> {
    const NAME: &str = if FAILS { "doomed" } else { "numbers" };
    const SKIPS_ERRORS: bool = true;
    type Inputs = E;

    fn reset(&self, db: &mut DbConnection<'_>) -> Result<(), StoreError> {
        clear(db, Self::NAME)
    }
}

impl<E: Numbered, const FAILS: bool> Handler<E> for Numbers<E, FAILS> {
    fn handle(&mut self, db: &mut DbConnection<'_>, row: E::Row) -> Result<(), StoreError> {
        write(db, Self::NAME, &row.block_height().to_string(), E::number(&row))?;
        if FAILS { Err(StoreError::new("it always does")) } else { Ok(()) }
    }
}

/// Appends each message to the file that `SINK` names. It waits while that file is read-only.
pub struct Lines;

impl Sink for Lines {
    const NAME: &str = "lines";

    async fn publish(&self, messages: &[Message]) -> Result<(), StoreError> {
        let path = std::env::var("SINK")?;
        while std::fs::metadata(&path)?.permissions().readonly() {
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
        // The last write may have been cut short, so each line begins with its break.
        let line = |message: &Message| format!("\n{} {}", message.id, message.json);
        let mut file = File::options().append(true).open(path)?;
        Ok(file.write_all(String::from_iter(messages.iter().map(line)).as_bytes())?)
    }
}
