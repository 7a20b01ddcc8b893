//! Reading the body of a reply, in bounded time and memory.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Response;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

/// The largest reply that is read, once it is decompressed.
pub(crate) const MAX_REPLY_BYTES: usize = 64 << 20;

/// For each size, how many of a node's replies may be larger than that at once.
const LARGE_REPLIES: [(usize, usize); 2] = [(2 << 20, 6), (8 << 20, 1)];

/// A reply is given up once this long has not brought this much more of it.
const PACE_INTERVAL: Duration = Duration::from_secs(5);
const MIN_BYTES_PER_INTERVAL: usize = 16 << 10;

/// The memory for the large replies of one node. Clones share it.
///
/// Every reply takes its permits in one order, so none can wait for another that waits for it.
#[derive(Clone)]
pub(super) struct ReplyMemory([Arc<Semaphore>; LARGE_REPLIES.len()]);

/// A reply's share of the [`ReplyMemory`], which is free again when this is dropped.
#[derive(Default)]
pub(crate) struct Reservation(Vec<OwnedSemaphorePermit>);

pub(super) enum BodyFailure {
    TooLarge,
    TooSlow,
    Transport(reqwest::Error),
}

impl ReplyMemory {
    pub fn new() -> Self {
        Self(LARGE_REPLIES.map(|(_, at_once)| Arc::new(Semaphore::new(at_once))))
    }

    /// Reads at most `max_bytes`. While it waits for memory, the rest of the reply stays with the node.
    pub async fn read(
        &self,
        response: &mut Response,
        max_bytes: usize,
    ) -> Result<(Vec<u8>, Reservation), BodyFailure> {
        let announced = usize::try_from(response.content_length().unwrap_or(0));
        let announced = announced.ok().filter(|bytes| *bytes <= max_bytes);
        let announced = announced.ok_or(BodyFailure::TooLarge)?;
        let mut reservation = Reservation::default();
        self.reserve(&mut reservation, announced).await;

        let mut body = Vec::with_capacity(announced);
        let mut deadline = Instant::now() + PACE_INTERVAL;
        let mut bytes_due = MIN_BYTES_PER_INTERVAL;
        loop {
            let chunk = timeout_at(deadline, response.chunk()).await;
            let chunk = chunk.map_err(|_| BodyFailure::TooSlow)?.map_err(BodyFailure::Transport)?;
            let Some(chunk) = chunk else { return Ok((body, reservation)) };
            let length = body.len() + chunk.len();
            if length > max_bytes {
                return Err(BodyFailure::TooLarge);
            }
            let has_waited = self.reserve(&mut reservation, length).await;
            body.extend_from_slice(&chunk);
            if has_waited || length >= bytes_due {
                deadline = Instant::now() + PACE_INTERVAL;
                bytes_due = length + MIN_BYTES_PER_INTERVAL;
            }
        }
    }

    /// Makes `reservation` enough for a body of `bytes`, and returns whether it had to grow.
    async fn reserve(&self, reservation: &mut Reservation, bytes: usize) -> bool {
        let held = reservation.0.len();
        let needed = LARGE_REPLIES.iter().filter(|(size, _)| bytes > *size).count();
        for permits in self.0.iter().take(needed).skip(held) {
            reservation.0.extend(Arc::clone(permits).acquire_owned().await);
        }
        needed > held
    }
}
