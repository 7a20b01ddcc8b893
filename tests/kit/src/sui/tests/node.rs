use std::time::Duration;

use sui_rpc::Client;
use sui_rpc::client::HeadersInterceptor;
use sui_rpc::field::{FieldMask, FieldMaskUtil};
use tonic::Streaming;

use super::chain_with_a_fill;
use crate::sui::proto::open_signature_body::Type;
use crate::sui::*;

fn client(node: &Node) -> Client {
    Client::new(node.url()).unwrap()
}

async fn get(node: &Node, number: u64, paths: &[&str]) -> Result<proto::Checkpoint, Code> {
    let mut request = proto::GetCheckpointRequest::by_sequence_number(number);
    request.read_mask = (!paths.is_empty()).then(|| FieldMask::from_paths(paths));
    let reply = client(node).ledger_client().get_checkpoint(request).await;
    Ok(reply.map_err(|status| status.code())?.into_inner().checkpoint.unwrap())
}

async fn info(mut client: Client) -> tonic::Result<proto::GetServiceInfoResponse> {
    let request = proto::GetServiceInfoRequest::default();
    Ok(client.ledger_client().get_service_info(request).await?.into_inner())
}

type Frames = Streaming<proto::SubscribeCheckpointsResponse>;

async fn subscribe(mut client: Client) -> tonic::Result<Frames> {
    let request = proto::SubscribeCheckpointsRequest::default();
    Ok(client.subscription_client().subscribe_checkpoints(request).await?.into_inner())
}

async fn next_cursor(frames: &mut Frames) -> Option<u64> {
    frames.message().await.unwrap().map(|frame| frame.cursor())
}

#[tokio::test]
async fn a_reply_has_only_what_the_mask_names() {
    let chain = chain_with_a_fill();
    let node = Node::start(&chain);
    let bare = proto::Checkpoint::default().with_digest(chain.checkpoint_digest(1));
    assert_eq!(get(&node, 1, &[]).await, Ok(bare.with_sequence_number(1)));
    assert_eq!(get(&node, 1, &["checkpoint.summary"]).await, Err(Code::InvalidArgument));

    let blobs = get(&node, 1, &["transactions.digest", "transactions.events.bcs"]).await.unwrap();
    let [quiet, fill] = &blobs.transactions[..] else { panic!("{blobs:?}") };
    assert!(blobs.summary.is_none() && quiet.events.is_none() && fill.events().events.is_empty());
    assert_eq!(fill.digest(), chain.transaction_digest(1, 1));
    let events: sdk::TransactionEvents = fill.events().bcs().deserialize().unwrap();
    assert_eq!(events.0[0].contents, samples::order_filled(7));

    let whole = get(&node, 1, &["summary.timestamp", "transactions"]).await.unwrap();
    assert!(whole.summary().timestamp.is_some() && whole.summary().bcs.is_none());
    let fill = &whole.transactions[1];
    assert_eq!(fill.transaction().digest(), fill.digest());
    assert_eq!(address(fill.transaction().sender()), address("0xa11ce"));
    assert_eq!(address(fill.events().events[0].package_id()), address("0x7007e7"));
}

#[tokio::test]
async fn digests_link_and_depend_on_the_seed() {
    let chain = chain_with_a_fill();
    chain.grow_to(3);
    assert_eq!(chain.compute(2, |_| vec![Transaction::new("0xb0b")]), 4..=5);
    let node = Node::start(&chain);
    let mut previous = None;
    for number in 0..=5 {
        let reply = get(&node, number, &["summary.bcs"]).await.unwrap();
        let summary: sdk::CheckpointSummary = reply.summary().bcs().deserialize().unwrap();
        assert_eq!(summary.previous_digest, previous);
        assert_eq!(
            summary.timestamp_ms,
            chain.time_of(0).unix_micros().cast_unsigned() / 1_000 + 250 * number
        );
        previous = Some(summary.digest());
    }
    assert_ne!(chain.transaction_digest(4, 0), chain.transaction_digest(5, 0));
    assert_eq!(info(client(&node)).await.unwrap().chain_id(), chain.checkpoint_digest(0));
    assert_ne!(Chain::with_seed(1).id(), chain.id());
}

#[tokio::test]
async fn pruned_checkpoints_are_refused() {
    let chain = Chain::starting_at(0, 1_000);
    chain.grow_to(1_009);
    let node = Node::start(&chain);
    assert_eq!(get(&node, 999, &[]).await, Err(Code::OutOfRange));
    assert_eq!(get(&node, 1_010, &[]).await, Err(Code::NotFound));
    node.set(|node| {
        (node.oldest_checkpoint, node.oldest_objects) = (1_003, 1_005);
        node.pruned_status = Code::NotFound;
    });
    assert_eq!(get(&node, 1_002, &[]).await, Err(Code::NotFound));
    assert_eq!(get(&node, 1_004, &["transactions.digest"]).await, Err(Code::NotFound));
    assert!(get(&node, 1_004, &["summary"]).await.is_ok());
    let info = info(client(&node)).await.unwrap();
    assert_eq!(info.lowest_available_checkpoint(), 1_003);
    assert_eq!(info.lowest_available_checkpoint_objects(), 1_005);
}

#[tokio::test]
async fn a_stream_starts_at_the_tip_and_follows_its_script() {
    let chain = Chain::new();
    chain.grow_to(5);
    let node = Node::start(&chain);
    node.set(|node| {
        node.stuck_at = Some(4);
        node.fail_stream(|number| match number {
            6 => Some(StreamFault::Skip),
            7 => Some(StreamFault::Repeat),
            8 => Some(StreamFault::End),
            _ => None,
        });
    });
    let mut frames = subscribe(client(&node)).await.unwrap();
    assert_eq!((next_cursor(&mut frames).await, node.subscribers()), (Some(4), 1));
    node.set(|node| node.stuck_at = None);
    assert_eq!(next_cursor(&mut frames).await, Some(5));
    chain.grow_to(9);
    for expected in [Some(7), Some(7), None] {
        assert_eq!(next_cursor(&mut frames).await, expected);
    }
    assert_eq!(node.subscribers(), 0);
}

#[tokio::test]
async fn a_stream_fails_after_the_checkpoints_before_the_fault() {
    let chain = Chain::new();
    let node = Node::start(&chain);
    node.set(|node| {
        node.streams = Streams::AfterTip;
        node.fail_stream(|number| (number == 2).then_some(StreamFault::Error(Code::Internal)));
    });
    let mut frames = subscribe(client(&node)).await.unwrap();
    chain.grow_to(3);
    assert_eq!(next_cursor(&mut frames).await, Some(1));
    assert_eq!(frames.message().await.unwrap_err().code(), Code::Internal);
}

#[tokio::test]
async fn a_subscription_can_be_refused_or_ignored() {
    let node = Node::start(&Chain::new());
    node.set(|node| node.streams = Streams::Unimplemented);
    assert_eq!(subscribe(client(&node)).await.unwrap_err().code(), Code::Unimplemented);
    node.set(|node| node.streams = Streams::NoHeaders);
    let impatient = client(&node).with_response_headers_timeout(Duration::from_millis(50));
    assert_eq!(subscribe(impatient).await.unwrap_err().code(), Code::DeadlineExceeded);
}

#[tokio::test]
async fn a_token_can_be_required() {
    let node = Node::start(&Chain::new());
    node.set(|node| node.token = Some("secret".to_owned()));
    assert_eq!(info(client(&node)).await.unwrap_err().code(), Code::Unauthenticated);
    let mut headers = HeadersInterceptor::new();
    headers.headers_mut().insert("x-token", "secret".parse().unwrap());
    assert!(info(client(&node).with_headers(headers)).await.is_ok());
}

#[tokio::test]
async fn padding_exceeds_the_default_message_limit() {
    let chain = Chain::new();
    chain.push_checkpoint([Transaction::new("0xb0b").pad(4 << 20)]);
    let node = Node::start(&chain);
    assert_eq!(get(&node, 1, &["transactions.events.bcs"]).await, Err(Code::OutOfRange));
}

#[tokio::test]
async fn an_upgrade_keeps_defining_ids() {
    let chain = Chain::new();
    let fields = [("pairs", "0x2::vec_map::VecMap<0xde::pair::Pair<u8, T0>, vector<address>>")];
    let side = Datatype::enumeration("0xdf::book::Side", &[("Bid", &[]), ("Ask", &fields)]);
    chain.publish(&samples::order_book().upgrade("0xdf").with(side.type_parameter()));
    let node = Node::start(&chain);
    let datatype = async |id, module, name| {
        let request = proto::GetPackageRequest::new(&address(id));
        let reply = client(&node).package_client().get_package(request).await;
        let modules = reply.unwrap().into_inner().package.unwrap().modules;
        let mut datatypes = modules.into_iter().flat_map(|module| module.datatypes);
        datatypes.find(|own| own.module() == module && own.name() == name).unwrap()
    };

    let fill = datatype("0xdf", "order_info", "OrderFilled").await;
    assert_eq!(address(fill.defining_id()), address("0xde"));
    assert_eq!(datatype("0x2", "object", "ID").await.fields[0].name(), "bytes");
    let side = datatype("0xdf", "book", "Side").await;
    let map = side.variants[1].fields[0].r#type();
    let [pair, vector] = &map.type_parameter_instantiation[..] else { panic!("{map:?}") };
    assert_eq!(pair.type_parameter_instantiation[1].type_parameter, Some(0));
    assert_eq!(vector.r#type(), Type::Vector);
}
