//! The files that checkpoints are kept in.

use std::io::{self, Write};

use prost::Message;

use super::checkpoint::Checkpoint;

/// The first byte of a legacy file, which says that BCS follows.
const BCS_ENCODING: u8 = 1;

/// A format of checkpoint files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// `<n>.binpb.zst`, as in a checkpoint store.
    BinpbZst,
    /// The legacy `<n>.chk`. Recorded checkpoints cannot be written in it.
    Chk,
}

impl Format {
    pub(super) fn suffix(self) -> &'static str {
        match self {
            Self::BinpbZst => ".binpb.zst",
            Self::Chk => ".chk",
        }
    }

    pub(super) fn encode(self, checkpoint: &Checkpoint) -> Vec<u8> {
        match self {
            Self::BinpbZst => {
                compress(&checkpoint.blobs().encode_to_vec()).expect("compression in memory")
            }
            Self::Chk => bcs::to_bytes(&(BCS_ENCODING, checkpoint.data()))
                .expect("a checkpoint that BCS can hold"),
        }
    }
}

/// Streams like the real writer, which leaves the size out of the frame header.
fn compress(message: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1)?;
    encoder.write_all(message)?;
    encoder.finish()
}

/// A zstd frame of 64 KiB that expands to 2 GiB, written out because compressing takes seconds.
pub(super) fn zstd_bomb() -> Vec<u8> {
    /// The magic number, no content size, and a window of one block.
    const HEADER: [u8; 6] = [0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x38];
    /// A run-length block of 128 KiB of zeros.
    const BLOCK: [u8; 4] = [0x02, 0x00, 0x10, 0x00];
    const EMPTY_LAST_BLOCK: [u8; 3] = [0x01, 0x00, 0x00];
    [&HEADER[..], &BLOCK.repeat(1 << 14), &EMPTY_LAST_BLOCK].concat()
}
