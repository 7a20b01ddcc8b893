//! This project's indexer, with default flags.

use std::ops::RangeInclusive;

use diesel::prelude::*;
use supra_indexer::prelude::*;
use supra_indexer::{DecodeError, RawEvent};

#[derive(SupraEvent)]
#[supra(event = "0xde::liquidity_pool::SwapEvent", table = "swaps")]
pub struct Swap {
    pub curve: String,
    pub pair_x: String,
    pub pair_y: String,
    pub reserve_x: u64,
    pub reserve_y: u64,
    pub timestamp: u64,
    pub x_in: u64,
    pub x_out: u64,
    pub y_in: u64,
    pub y_out: u64,
}

pub fn indexer(config: IndexerConfig) -> Indexer {
    Indexer::new(config).migrations(migrations!()).index::<Swap>()
}

diesel::table! {
    rare (kind, block_height, event_index) { kind -> Text, block_height -> BigInt, event_index -> BigInt }
}

struct Position(i64, i64);

impl HasBlockHeight for Position {
    fn block_height(&self) -> u64 {
        self.0.cast_unsigned()
    }
}

fn store(
    db: &mut PgConnection,
    kind: &str,
    blocks: RangeInclusive<i64>,
    events: &[Position],
) -> QueryResult<()> {
    let stored = rare::kind.eq(kind).and(rare::block_height.between(blocks.start(), blocks.end()));
    diesel::delete(rare::table.filter(stored)).execute(db)?;
    let row = |event: &Position| {
        (rare::kind.eq(kind), rare::block_height.eq(event.0), rare::event_index.eq(event.1))
    };
    diesel::insert_into(rare::table)
        .values(Vec::from_iter(events.iter().map(row)))
        .execute(db)
        .map(drop)
}

/// Collectors that share the table `rare`, which spares every other case 49 tables.
macro_rules! with_rare_types {
    ($indexer:expr, $($kind:literal)*) => {{
        let indexer = $indexer;
        $(let indexer = {
            struct Rare;

            impl ExtractEventData<Position> for Rare {
                const EVENT_TYPE: &str = concat!("0xde::liquidity_pool::Rare", $kind);

                fn extract(event: &RawEvent) -> Result<Position, DecodeError> {
                    Ok(Position(event.block_height().try_into()?, event.event_index().try_into()?))
                }
            }

            impl EventStore<Position> for Rare {
                const NAME: &str = concat!("rare_", $kind);

                fn store(&self, db: &mut DbConnection<'_>, blocks: RangeInclusive<i64>, events: &[Position]) -> Result<(), StoreError> {
                    Ok(store(db.postgres()?, Self::NAME, blocks, events)?)
                }
            }

            indexer.register_collector::<Position, Rare, _>(Rare)
        };)*
        indexer
    }};
}

pub fn with_fifty_types(config: IndexerConfig) -> Indexer {
    with_rare_types!(indexer(config), 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24
        25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48)
}
