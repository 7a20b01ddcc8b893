use std::io::{self, Read, Write};
use std::net::TcpStream;

use prost::Message;

use super::chain_with_a_fill;
use crate::sui::*;

/// The body of a 200, or else the status.
fn get(store: &Store, name: &str) -> Result<Vec<u8>, u16> {
    let url = url::Url::parse(&format!("{}/{name}", store.url())).unwrap();
    let mut socket = TcpStream::connect(url.authority()).unwrap();
    write!(socket, "GET {} HTTP/1.0\r\n\r\n", url.path()).unwrap();
    let mut reply = Vec::new();
    socket.read_to_end(&mut reply).unwrap();
    let body = reply.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 4;
    let head = str::from_utf8(&reply[..body]).unwrap();
    match head.split(' ').nth(1).unwrap().parse().unwrap() {
        200 => Ok(reply.split_off(body)),
        status => Err(status),
    }
}

#[test]
fn a_file_holds_only_blobs() {
    let store = Store::start(&chain_with_a_fill());
    let file = get(&store, "1.binpb.zst").unwrap();
    assert_eq!(zstd::zstd_safe::get_frame_content_size(&file).unwrap(), None);
    let checkpoint = proto::Checkpoint::decode(&*zstd::decode_all(&*file).unwrap()).unwrap();
    assert!(checkpoint.digest.is_none() && checkpoint.summary().timestamp.is_none());
    let fill = &checkpoint.transactions[1];
    assert!(fill.digest.is_none() && fill.events().events.is_empty());
    assert!(fill.events().bcs.is_some());
}

#[test]
fn expired_and_future_files_look_alike() {
    let store = Store::start(&chain_with_a_fill());
    store.set(|store| (store.oldest_checkpoint, store.path_prefix) = (1, "/key".to_owned()));
    assert_eq!(get(&store, "0.binpb.zst"), Err(404));
    assert!(get(&store, "1.binpb.zst").is_ok());
    assert_eq!(get(&store, "2.binpb.zst"), Err(404));
    let watermark = "_metadata/watermarks/checkpoint_blob.json";
    assert_eq!(get(&store, watermark).unwrap(), br#"{"checkpoint_hi_inclusive":1}"#);
    store.set(|store| store.watermark = false);
    assert_eq!(get(&store, watermark), Err(404));
}

#[test]
fn damaged_files_do_not_decompress() {
    let store = Store::start(&chain_with_a_fill());
    for fault in [StoreFault::CutFile, StoreFault::CorruptFile, StoreFault::EmptyBody] {
        store.set(|store| store.fail_requests(move |_| Some(fault)));
        assert!(zstd::decode_all(&*get(&store, "1.binpb.zst").unwrap()).is_err(), "{fault:?}");
    }
}

#[test]
fn the_bomb_is_a_valid_frame() {
    let bomb = files::zstd_bomb();
    let size = io::copy(&mut zstd::Decoder::new(&*bomb).unwrap(), &mut io::sink()).unwrap();
    assert_eq!(size, 2 << 30);
}

#[test]
fn written_files_read_back() {
    let (chain, folder) = (chain_with_a_fill(), tempfile::tempdir().unwrap());
    chain.write_files(&folder, 0..=1, Format::BinpbZst);
    chain.write_files(&folder, 0..=1, Format::Chk);
    let read = |name| std::fs::read(folder.path().join(name)).unwrap();

    let (encoding, data): (u8, sdk::CheckpointData) = bcs::from_bytes(&read("1.chk")).unwrap();
    assert_eq!(encoding, 1);
    assert_eq!(
        data.checkpoint_contents.digest(),
        data.checkpoint_summary.checkpoint.content_digest
    );

    let other = Chain::with_seed(1);
    assert_eq!(other.insert_recorded(&read("1.binpb.zst")), 1);
    assert_eq!(other.transaction_digest(1, 1), chain.transaction_digest(1, 1));
}
