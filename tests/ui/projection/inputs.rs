use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Added")]
struct Added {}

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Swapped", block_details)]
struct Swapped {}

#[derive(Clone)]
struct Unordered;

impl Projection for Unordered {
    const NAME: &str = "unordered";
    type Inputs = (Swapped, Added);

    fn reset(&self, _: &mut DbConnection<'_>) -> Result<(), StoreError> {
        Ok(())
    }
}

impl<E: supra_indexer::Event> Handler<E> for Unordered {
    fn handle(&mut self, _: &mut DbConnection<'_>, _: E::Row) -> Result<(), StoreError> {
        Ok(())
    }
}

#[derive(Clone)]
struct Unhandled;

impl Projection for Unhandled {
    const NAME: &str = "unhandled";
    type Inputs = Added;

    fn reset(&self, _: &mut DbConnection<'_>) -> Result<(), StoreError> {
        Ok(())
    }
}

fn main() {}
