//! `LedgerService`: what a node has, single checkpoints, and lists of events.

use futures_util::{StreamExt, stream};
use prost::Message;
use sui_rpc::field::FieldMaskUtil;
use sui_rpc::proto::timestamp_ms_to_proto;
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Result, Status};

use super::mask::{Mask, keep_only_summary};
use super::{Fault, Method, Service};
use crate::sui::checkpoint::Checkpoint;
use crate::sui::proto;
use crate::sui::proto::get_checkpoint_request::CheckpointId;
use crate::sui::proto::ledger_service_server::LedgerService;

#[tonic::async_trait]
impl LedgerService for Service {
    async fn get_service_info(
        &self,
        request: Request<proto::GetServiceInfoRequest>,
    ) -> Result<Response<proto::GetServiceInfoResponse>> {
        let tip = match self.admit(Method::GetServiceInfo, None, request.metadata()).await? {
            Some(Fault::TipAhead(checkpoints)) => self.tip() + checkpoints,
            _ => self.tip(),
        };
        let mut info = proto::GetServiceInfoResponse::default()
            .with_chain_id(self.chain.id())
            .with_chain("unknown")
            .with_checkpoint_height(tip)
            .with_lowest_available_checkpoint(self.oldest_checkpoint())
            .with_lowest_available_checkpoint_objects(self.oldest_objects());
        if let Some(Checkpoint { summary, .. }) = self.chain.checkpoint(tip) {
            info.epoch = Some(summary.epoch);
            info.timestamp = Some(timestamp_ms_to_proto(summary.timestamp_ms));
        }
        Ok(Response::new(info))
    }

    async fn get_checkpoint(
        &self,
        request: Request<proto::GetCheckpointRequest>,
    ) -> Result<Response<proto::GetCheckpointResponse>> {
        let (metadata, _, request) = request.into_parts();
        let fault = self.admit(Method::GetCheckpoint, Some(&request), &metadata).await?;
        if let Some(paths) = &request.read_mask {
            paths.validate::<proto::Checkpoint>().map_err(|path| {
                Status::invalid_argument(format!("Invalid read_mask path: {path}"))
            })?;
        }
        let number = match fault {
            Some(Fault::OtherCheckpoint(other)) => other,
            _ => self.resolve(request.checkpoint_id)?,
        };
        let mask = Mask::new(request.read_mask);
        let mut reply = mask.apply(&self.load(number, &mask)?);
        match fault {
            Some(Fault::NoSummary) => reply.summary = None,
            Some(Fault::OnlySummary) => keep_only_summary(&mut reply),
            Some(Fault::LastTransactionMissing) => drop(reply.transactions.pop()),
            _ => {}
        }
        self.traffic.tally().sent_bytes += reply.encoded_len();
        Ok(Response::new(proto::GetCheckpointResponse::new(reply)))
    }

    async fn list_events(
        &self,
        request: Request<proto::ListEventsRequest>,
    ) -> Result<Response<BoxStream<proto::ListEventsResponse>>> {
        let fault = self.admit(Method::ListEvents, None, request.metadata()).await?;
        let mut frames = self.event_frames(request.get_ref())?;
        if fault == Some(Fault::CutList) {
            frames.truncate(frames.len() / 2);
        }
        self.traffic.tally().sent_bytes += frames.iter().map(Message::encoded_len).sum::<usize>();
        Ok(Response::new(stream::iter(frames).map(Ok).boxed()))
    }
}

impl Service {
    pub(super) fn oldest_checkpoint(&self) -> u64 {
        self.chain.oldest().max(self.behaviour().oldest_checkpoint)
    }

    fn oldest_objects(&self) -> u64 {
        self.oldest_checkpoint().max(self.behaviour().oldest_objects)
    }

    fn resolve(&self, id: Option<CheckpointId>) -> Result<u64> {
        match id {
            Some(CheckpointId::SequenceNumber(number)) => Ok(number),
            Some(CheckpointId::Digest(text)) => {
                let digest =
                    text.parse().map_err(|_| Status::invalid_argument("Invalid digest"))?;
                let number = self.chain.number_of(digest);
                number.ok_or_else(|| Status::not_found(format!("Checkpoint {digest} not found")))
            }
            _ => Ok(self.tip()),
        }
    }

    fn load(&self, number: u64, mask: &Mask) -> Result<Checkpoint> {
        // One message for every cause, so that a client cannot come to depend on the wording.
        let message = || format!("Checkpoint {number} not found");
        if number < self.oldest_checkpoint() {
            return Err(Status::new(self.behaviour().pruned_status, message()));
        }
        let lacks_objects = mask.needs_objects() && number < self.oldest_objects();
        let is_kept = number <= self.tip() && !lacks_objects;
        let checkpoint = self.chain.checkpoint(number).filter(|_| is_kept);
        checkpoint.ok_or_else(|| Status::not_found(message()))
    }
}
