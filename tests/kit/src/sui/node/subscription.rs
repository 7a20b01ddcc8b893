//! `SubscriptionService`: the stream of new checkpoints.

use std::future::pending;
use std::sync::atomic::Ordering;

use futures_util::{StreamExt, stream};
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Result, Status};

use super::mask::{Mask, keep_only_summary};
use super::{Method, Service, StreamFault, Streams};
use crate::sui::checkpoint::Checkpoint;
use crate::sui::proto::subscription_service_server::SubscriptionService;
use crate::sui::proto::{SubscribeCheckpointsRequest, SubscribeCheckpointsResponse as Frame};

#[tonic::async_trait]
impl SubscriptionService for Service {
    async fn subscribe_checkpoints(
        &self,
        request: Request<SubscribeCheckpointsRequest>,
    ) -> Result<Response<BoxStream<Frame>>> {
        self.admit(Method::SubscribeCheckpoints, None, request.metadata()).await?;
        let streams = self.behaviour().streams;
        let first = match streams {
            Streams::FromTip => self.tip(),
            Streams::AfterTip => self.tip() + 1,
            Streams::Unimplemented => return Err(Status::unimplemented("")),
            Streams::NoHeaders => pending().await,
        };
        let subscriber = Subscriber::new(self, Mask::new(request.into_inner().read_mask), first);
        let batches = stream::unfold(subscriber, |mut subscriber| async {
            Some((subscriber.next_frames().await?, subscriber))
        });
        Ok(Response::new(batches.flat_map(stream::iter).boxed()))
    }
}

/// Counts as a subscriber for as long as it lives.
struct Subscriber {
    service: Service,
    mask: Mask,
    next: u64,
}

impl Subscriber {
    fn new(service: &Service, mask: Mask, next: u64) -> Self {
        service.subscribers.fetch_add(1, Ordering::SeqCst);
        Self { service: service.clone(), mask, next }
    }

    /// What to send for the next checkpoint, or `None` to end the stream.
    async fn next_frames(&mut self) -> Option<Vec<Result<Frame>>> {
        let checkpoint = self.next_checkpoint().await;
        let number = checkpoint.summary.sequence_number;
        let frame = || {
            Ok(Frame::default().with_cursor(number).with_checkpoint(self.mask.apply(&checkpoint)))
        };
        let fault = (self.service.behaviour().stream_faults)(number);
        match fault {
            None => Some(vec![frame()]),
            Some(StreamFault::Repeat) => Some(vec![frame(), frame()]),
            Some(StreamFault::OnlySummary) => {
                let mut summary = self.mask.apply(&checkpoint);
                keep_only_summary(&mut summary);
                Some(vec![Ok(Frame::default().with_cursor(number).with_checkpoint(summary))])
            }
            Some(StreamFault::Skip) => Some(Vec::new()),
            Some(StreamFault::Error(code)) => Some(vec![Err(Status::new(code, "Stream failed"))]),
            Some(StreamFault::End) => None,
            Some(StreamFault::Stall) => pending().await,
        }
    }

    async fn next_checkpoint(&mut self) -> Checkpoint {
        let chain = &self.service.chain;
        let mut changes = chain.changed.subscribe();
        loop {
            if let Some(number) = chain.next_from(self.next)
                && number <= self.service.tip()
            {
                self.next = number + 1;
                return chain.checkpoint(number).expect("checkpoints are never removed");
            }
            changes.changed().await.expect("the chain holds the sender");
        }
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        self.service.subscribers.fetch_sub(1, Ordering::SeqCst);
    }
}
