//! The checkpoints that have an event, from a node's `ListEvents`.
//!
//! Each search begins at a checkpoint and not at a cursor, so that any node can take it.

use std::ops::Range;

use prost::Message;
use sui_rpc::field::{FieldMask, FieldMaskUtil};
use supra_indexer_model::move_type::StructType;
use tonic::{Code, Status};

use super::grpc::{Grpc, record_status};
use super::proto;
use crate::height::Height;
use crate::net::Fault;

/// The most that a node sends in one reply.
const MAX_EVENTS: u32 = 1_000;

/// What one reply says of the checkpoints from the first that was asked for.
#[derive(Default)]
pub(super) struct Found {
    /// Those up to `through` that have an event, in order.
    pub with_events: Vec<Height>,
    /// The last that the node has searched whole, if there is one.
    pub through: Option<Height>,
}

impl Grpc {
    /// Searches `checkpoints` for events with the name of `ty`, whatever their type arguments.
    pub(super) async fn list_events(
        &self,
        ty: &StructType,
        checkpoints: Range<Height>,
    ) -> Result<Found, Fault> {
        let request = request(ty, &checkpoints);
        let entry = self.begin("ListEvents", &request).await;
        let mut ledger = self.client().ledger_client();
        let read = async {
            let mut frames = ledger.list_events(request).await?.into_inner();
            let mut listed = Found::default();
            while let Some(frame) = frames.message().await? {
                entry.add_binary(|| frame.encode_to_vec());
                listed.add(&frame, &checkpoints)?;
                if frame.end.is_some() {
                    return Ok(listed.without_partial_checkpoint());
                }
            }
            Err(Status::aborted("its list of events has no end"))
        };
        let outcome = self.in_time(read).await?;
        record_status(&entry, outcome.as_ref().err());
        match outcome {
            Ok(listed) => Ok(listed),
            // Its index may begin later than its checkpoints do.
            Err(status) if status.code() == Code::OutOfRange => Ok(Found::default()),
            Err(status) => Err(self.fault(&status)),
        }
    }
}

fn request(ty: &StructType, checkpoints: &Range<Height>) -> proto::ListEventsRequest {
    let mut name = proto::EventTypeFilter::default();
    name.event_type = Some(format!("{}::{}", ty.module, ty.name));
    let mut literal = proto::EventLiteral::default();
    literal.predicate = Some(proto::event_literal::Predicate::EventType(name));
    let term = proto::EventTerm::default().with_literals(vec![literal]);
    proto::ListEventsRequest::default()
        .with_read_mask(FieldMask::from_paths(["checkpoint"]))
        .with_start_checkpoint(checkpoints.start.to_u64())
        .with_end_checkpoint(checkpoints.end.to_u64())
        .with_filter(proto::EventFilter::default().with_terms(vec![term]))
        .with_options(proto::QueryOptions::default().with_limit(MAX_EVENTS))
}

impl Found {
    fn add(
        &mut self,
        frame: &proto::ListEventsResponse,
        asked: &Range<Height>,
    ) -> Result<(), Status> {
        if let Some(event) = &frame.event {
            let lowest = self.with_events.last().copied().unwrap_or(asked.start);
            let is_in_order = |height: &Height| (lowest..asked.end).contains(height);
            let height = event.checkpoint.and_then(Height::new).filter(is_in_order);
            let height = height.ok_or_else(|| {
                Status::aborted("it lists an event outside the order of its checkpoints")
            })?;
            if self.with_events.last() != Some(&height) {
                self.with_events.push(height);
            }
        }
        let searched = frame.watermark.as_ref().and_then(|watermark| watermark.checkpoint);
        let searched = searched.map(|number| Height::saturating(number).min(asked.end.previous()));
        self.through = self.through.max(searched.filter(|height| *height >= asked.start));
        Ok(())
    }

    fn without_partial_checkpoint(mut self) -> Self {
        self.with_events.retain(|height| Some(*height) <= self.through);
        self
    }
}
