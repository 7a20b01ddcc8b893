//! The two formats of a checkpoint's file. Nothing here does I/O.

use std::io::Read;

use prost::Message;
use sui_sdk_types::{CheckpointData, CheckpointTransaction};

use super::checkpoint::Parts;
use super::{MAX_CHECKPOINT_BYTES, proto};
use crate::height::Height;
use crate::net::Malformed;

#[derive(Clone, Copy)]
pub(super) enum Format {
    /// A `Checkpoint` message in zstd, with only its BCS blobs filled in.
    Protobuf,
    /// The byte 1 and then BCS, which can be read only if every transaction in it can.
    Legacy,
}

impl Format {
    pub const ALL: [Self; 2] = [Self::Protobuf, Self::Legacy];

    pub fn file_name(self, height: Height) -> String {
        format!("{height}.{}", self.extension())
    }

    /// The checkpoint that a file of this name holds.
    pub fn height_of(file_name: &str) -> Option<Height> {
        let (number, extension) = file_name.split_once('.')?;
        let is_known = Self::ALL.iter().any(|format| format.extension() == extension);
        let height = Height::new(number.parse().ok()?)?;
        (is_known && height.to_string() == number).then_some(height)
    }

    /// It may leave out what is not among `parts`.
    pub fn decode(self, file: &[u8], parts: Parts) -> Result<proto::Checkpoint, Malformed> {
        match self {
            Self::Protobuf => decode_protobuf(file),
            Self::Legacy => decode_legacy(file, parts),
        }
    }

    fn extension(self) -> &'static str {
        match self {
            Self::Protobuf => "binpb.zst",
            Self::Legacy => "chk",
        }
    }
}

/// Reads all of `source`, unless that is more than a checkpoint may be.
pub(super) fn read_within_limit(source: impl Read) -> Result<Vec<u8>, Malformed> {
    let mut bytes = Vec::new();
    source.take(MAX_CHECKPOINT_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(corrupt)?;
    match bytes.len() {
        ..=MAX_CHECKPOINT_BYTES => Ok(bytes),
        _ => Err(Malformed::new(format!(
            "it holds more than the limit of {} MiB",
            MAX_CHECKPOINT_BYTES >> 20
        ))),
    }
}

pub(super) fn decode_protobuf(file: &[u8]) -> Result<proto::Checkpoint, Malformed> {
    let message = read_within_limit(zstd::Decoder::with_buffer(file).map_err(corrupt)?)?;
    proto::Checkpoint::decode(prost::bytes::Bytes::from(message)).map_err(corrupt)
}

fn decode_legacy(file: &[u8], parts: Parts) -> Result<proto::Checkpoint, Malformed> {
    let data =
        file.strip_prefix(&[1]).ok_or_else(|| corrupt("it does not start with the byte 1"))?;
    let data: CheckpointData = bcs::from_bytes(data).map_err(corrupt)?;
    let transaction = |transaction: &CheckpointTransaction| {
        let mut executed = proto::ExecutedTransaction::default();
        executed.transaction_mut().bcs =
            Some(proto::Bcs::serialize(&transaction.transaction.transaction)?);
        executed.effects_mut().bcs = Some(proto::Bcs::serialize(&transaction.effects)?);
        if let Some(events) = &transaction.events {
            executed.events_mut().bcs = Some(proto::Bcs::serialize(events)?);
        }
        Ok::<_, bcs::Error>(executed)
    };
    let mut checkpoint = proto::Checkpoint::default();
    checkpoint.summary_mut().bcs =
        Some(proto::Bcs::serialize(&data.checkpoint_summary.checkpoint).map_err(corrupt)?);
    checkpoint.transactions =
        data.transactions.iter().map(transaction).collect::<Result<_, _>>().map_err(corrupt)?;
    for transaction in data.transactions.iter().filter(|_| parts.objects) {
        for object in transaction.input_objects.iter().chain(&transaction.output_objects) {
            let bcs = proto::Bcs::serialize(object).map_err(corrupt)?;
            checkpoint.objects_mut().objects.push(proto::Object::default().with_bcs(bcs));
        }
    }
    Ok(checkpoint)
}

fn corrupt(error: impl std::fmt::Display) -> Malformed {
    Malformed::new(format!("it is corrupt or cut short: {error}"))
}
