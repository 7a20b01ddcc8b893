//! The reader for a collector that has one way to read history, and another for the tip.
//!
//! - **Order.** The one reader goes on at the block after the other's last batch.
//! - **Back-pressure.** That of the reader in use.
//! - **End.** When the lane changes, the reader in use is dropped, with whatever it has in flight.

use async_trait::async_trait;

use super::{Batch, Reader};
use crate::Error;
use crate::height::Height;
use crate::net::Lane;

pub(crate) struct ReaderByLane<F> {
    /// Makes the reader of a lane, from a block on.
    open: F,
    current: Option<(Lane, Box<dyn Reader>)>,
    /// The first block that is not delivered.
    next: Height,
}

impl<F: Fn(Lane, Height) -> Box<dyn Reader> + Send> ReaderByLane<F> {
    pub fn new(first: Height, open: F) -> Self {
        Self { open, current: None, next: first }
    }
}

#[async_trait]
impl<F: Fn(Lane, Height) -> Box<dyn Reader> + Send> Reader for ReaderByLane<F> {
    async fn next(&mut self, last: Height, lane: Lane) -> Result<Batch, Error> {
        // The old one goes first, since a collector has one queue of blocks at a time.
        self.current.take_if(|(own_lane, _)| *own_lane != lane);
        let (_, reader) = self.current.get_or_insert_with(|| (lane, (self.open)(lane, self.next)));
        let batch = reader.next(last, lane).await?;
        self.next = batch.through.next();
        Ok(batch)
    }
}
