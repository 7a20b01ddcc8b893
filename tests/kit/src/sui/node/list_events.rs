//! `ListEvents`, for one type's name. Of an event it tells only the checkpoint, and it has no cursors.

use tonic::{Result, Status};

use super::Service;
use crate::sui::proto::event_literal::Predicate;
use crate::sui::proto::{self, ListEventsRequest, ListEventsResponse as Frame, QueryEndReason};
use crate::sui::{sdk, struct_tag};

const DEFAULT_LIMIT: u32 = 50;
const MAX_LIMIT: u32 = 1_000;

impl Service {
    pub(super) fn event_frames(&self, request: &ListEventsRequest) -> Result<Vec<Frame>> {
        let (index, scan_limit) = {
            let behaviour = self.behaviour();
            (behaviour.event_index.clone(), behaviour.scan_limit)
        };
        let index = index.ok_or_else(|| Status::unimplemented(""))?;
        let wanted = wanted_type(request)?;
        let start = request.start_checkpoint();
        if start < self.oldest_checkpoint().max(*index.start()) {
            return Err(Status::out_of_range("The start is below the lowest available checkpoint"));
        }
        let ends = [
            (request.end_checkpoint.unwrap_or(u64::MAX), QueryEndReason::CheckpointBound),
            (self.tip().min(*index.end()) + 1, QueryEndReason::LedgerTip),
            (start + scan_limit, QueryEndReason::ScanLimit),
        ];
        let (end, reason) = ends.into_iter().min_by_key(|(end, _)| *end).expect("there are three");
        let limit = request.options().limit.unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT) as usize;

        let mut frames = Vec::new();
        for number in start..end {
            for _ in 0..self.count_events(number, &wanted) {
                let event = proto::Event::default().with_checkpoint(number);
                let frame = frame(start, number).with_event(event);
                if frames.len() + 1 == limit {
                    frames.push(ending(frame, QueryEndReason::ItemLimit));
                    return Ok(frames);
                }
                frames.push(frame);
            }
        }
        frames.push(ending(frame(start, end), reason));
        Ok(frames)
    }

    fn count_events(&self, number: u64, wanted: &sdk::StructTag) -> usize {
        let Some(checkpoint) = self.chain.checkpoint(number) else { return 0 };
        let name =
            |tag: &sdk::StructTag| (*tag.address(), tag.module().clone(), tag.name().clone());
        checkpoint.event_types().iter().filter(|tag| name(tag) == name(wanted)).count()
    }
}

fn wanted_type(request: &ListEventsRequest) -> Result<sdk::StructTag> {
    let literals = Vec::from_iter(request.filter().terms.iter().flat_map(|term| &term.literals));
    match literals[..] {
        [proto::EventLiteral { predicate: Some(Predicate::EventType(ty)), .. }] => {
            Ok(struct_tag(ty.event_type()))
        }
        _ => Err(Status::invalid_argument("only a filter of one type is simulated")),
    }
}

/// A frame of a search that began at `start`, and has reached the checkpoint `reached`.
fn frame(start: u64, reached: u64) -> Frame {
    let mut watermark = proto::Watermark::default();
    watermark.checkpoint = (reached > start).then(|| reached - 1);
    Frame::default().with_watermark(watermark)
}

fn ending(frame: Frame, reason: QueryEndReason) -> Frame {
    let mut end = proto::QueryEnd::default();
    end.set_reason(reason);
    frame.with_end(end)
}
