//! A Sui node over gRPC.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use prost::Message;
use reqwest::header::HeaderMap;
use sui_rpc::Client;
use sui_rpc::client::HeadersInterceptor;
use sui_rpc::field::{FieldMask, FieldMaskUtil};
use tokio::time::timeout;
use tonic::metadata::MetadataMap;
use tonic::{Code, Status, Streaming};
use url::Url;

use super::checkpoint::Parts;
use super::{MAX_CHECKPOINT_BYTES, proto};
use crate::Error;
use crate::height::Height;
use crate::net::recording::{Body, Request, RequestRecord};
use crate::net::{Fault, Limiter, Outbound, UNKNOWN_CHAIN};
use crate::secrets::Secrets;

/// Covers a server that takes the connection and then sends nothing.
const HEADERS_TIMEOUT: Duration = Duration::from_secs(10);
/// gRPC does not show how much of a reply has come, so all of it has a time limit. That doubles with each
/// reply in a row that runs out of time, in case the checkpoint is large and the line is slow.
const REPLY_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_DOUBLINGS: u32 = 4;

/// A server may be this many checkpoints behind the others, which is over an hour.
const LONGEST_SERVER_LAG: u64 = 20_000;

/// Without a mask a checkpoint comes with no events, and with no error either.
const EVENTS: [&str; 5] = [
    "sequence_number",
    "summary.bcs",
    "contents.bcs",
    "transactions.digest",
    "transactions.events.bcs",
];
const TRANSACTIONS: &str = "transactions.transaction.bcs";
const EFFECTS: &str = "transactions.effects.bcs";
const OBJECTS: &str = "objects.objects.bcs";

#[derive(Clone)]
pub(crate) struct Grpc {
    client: Client,
    mask: FieldMask,
    name: String,
    secrets: Secrets,
    outbound: Outbound,
    /// The chain id that it first gave. A test network is wiped from time to time.
    chain_id: Arc<OnceLock<String>>,
    /// How often [`REPLY_TIMEOUT`] is doubled at present.
    doublings: Arc<AtomicU32>,
}

pub(super) struct Info {
    pub chain_id: String,
    pub tip: Height,
    pub oldest: Height,
}

impl Info {
    /// This may be from another server than the one that lacked the checkpoint `height`.
    fn explain_absence(&self, height: Height) -> Fault {
        let Self { tip, oldest, .. } = *self;
        if height < oldest {
            return Fault::Pruned { oldest };
        }
        let below_tip = tip.blocks_above(height);
        let is_far_from_pruning =
            oldest == Height::GENESIS || height.blocks_above(oldest) >= below_tip;
        if below_tip <= LONGEST_SERVER_LAG && is_far_from_pruning {
            return Fault::Busy(format!("a server does not have checkpoint {height} yet"));
        }
        Fault::Lacking(format!("it claims to keep checkpoint {height}, but has pruned it"))
    }
}

pub(super) enum PackageReply {
    Found(proto::Package),
    NotFound,
    /// The node serves no packages.
    NotServed,
}

/// An open `SubscribeCheckpoints`.
pub(super) struct Subscription {
    messages: Streaming<proto::SubscribeCheckpointsResponse>,
    entry: RequestRecord,
}

impl Subscription {
    /// `None` means that the node has ended the stream.
    pub async fn next(&mut self) -> Result<Option<proto::Checkpoint>, Status> {
        let Some(message) = self.messages.message().await? else { return Ok(None) };
        self.entry.add_binary(|| message.encode_to_vec());
        Ok(Some(message.checkpoint.unwrap_or_default()))
    }
}

impl Grpc {
    pub(super) fn new(url: &Url, outbound: Outbound, parts: Parts) -> Result<Self, Error> {
        let name = url.origin().ascii_serialization();
        if !matches!(url.path().trim_matches('/'), "") || url.query().is_some() {
            let problem =
                format!("the gRPC URL of {name} has a path or a query, which gRPC cannot send");
            return Err(Error::usage(
                problem,
                "give only the host and port, and any key with `--header 'x-token: KEY'`",
            ));
        }
        let mut interceptor = HeadersInterceptor::new();
        *interceptor.headers_mut() = MetadataMap::from_headers(outbound.headers.clone());
        if !url.username().is_empty() {
            let decode = |part| percent_decode_str(part).decode_utf8_lossy();
            interceptor.basic_auth(decode(url.username()), url.password().map(decode));
        }
        let mut secrets = Secrets::default();
        secrets.add_url(url);
        secrets.add_headers(&interceptor.headers().clone().into_headers());

        crate::net::http::install_tls_provider();
        let client = Client::new(&name)
            .map_err(|status| {
                Error::setup(format!("cannot use {name}: {}", status.message()), "check its URL")
            })?
            .with_headers(interceptor)
            .with_response_headers_timeout(HEADERS_TIMEOUT)
            .with_max_decoding_message_size(MAX_CHECKPOINT_BYTES);
        let mut paths = Vec::from(EVENTS);
        paths.extend(parts.transactions.then_some(TRANSACTIONS));
        paths.extend((parts.transactions || parts.objects).then_some(EFFECTS));
        paths.extend(parts.objects.then_some(OBJECTS));
        let mask = FieldMask::from_paths(paths);
        Ok(Self {
            client,
            mask,
            name,
            secrets,
            outbound,
            chain_id: Arc::default(),
            doublings: Arc::default(),
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn limiter(&self) -> &Limiter {
        &self.outbound.limiter
    }

    /// Takes the limits of the one of `others` that is the same node, if one is.
    pub(super) fn sharing_limits_with(mut self, others: &[Self]) -> Self {
        if let Some(same) = others.iter().find(|other| other.name == self.name) {
            self.outbound = same.outbound.clone();
        }
        self
    }

    pub(super) fn client(&self) -> Client {
        self.client.clone()
    }

    /// Returns when `request` may be sent.
    pub(super) async fn begin(&self, method: &str, request: &impl Message) -> RequestRecord {
        let describe = || Request {
            method: "GRPC".to_owned(),
            target: method.to_owned(),
            sent: vec![Body::binary(&request.encode_to_vec())],
        };
        self.outbound.begin(&self.name, &self.secrets, describe).await
    }

    /// Gives up on a `reply` that comes too slowly.
    pub(super) async fn in_time<T>(&self, reply: impl Future<Output = T>) -> Result<T, Fault> {
        let doublings = self.doublings.load(Ordering::Relaxed);
        let outcome = timeout(REPLY_TIMEOUT * (1 << doublings), reply).await;
        if outcome.is_err() {
            self.doublings.fetch_max((doublings + 1).min(MAX_DOUBLINGS), Ordering::Relaxed);
        }
        outcome.map_err(|_| Fault::TooSlow)
    }

    pub(super) async fn info(&self) -> Result<Info, Fault> {
        let request = proto::GetServiceInfoRequest::default();
        let entry = self.begin("GetServiceInfo", &request).await;
        let mut ledger = self.client.clone().ledger_client();
        let reply = self.in_time(ledger.get_service_info(request)).await?;
        let info = recorded(&entry, reply).map_err(|status| self.fault(&status))?;
        let tip = info.checkpoint_height.and_then(Height::new);
        // To serve transactions it loads their objects, of which it may keep fewer.
        let oldest = info.lowest_available_checkpoint.max(info.lowest_available_checkpoint_objects);
        Ok(Info {
            tip: tip
                .ok_or_else(|| Fault::Busy("it does not say how far it has come".to_owned()))?,
            oldest: Height::saturating(oldest.unwrap_or(0)),
            chain_id: info
                .chain_id
                .map_or_else(|| UNKNOWN_CHAIN.to_owned(), |id| self.secrets.quote(&id)),
        })
    }

    /// Like [`Self::info`], unless it has moved to another chain.
    pub(super) async fn info_as_before(&self) -> Result<Info, Fault> {
        let info = self.info().await?;
        let first_chain_id = self.chain_id.get_or_init(|| info.chain_id.clone());
        if *first_chain_id != info.chain_id {
            return Err(Fault::OtherChain(info.chain_id));
        }
        Ok(info)
    }

    pub(super) async fn checkpoint(
        &self,
        height: Height,
    ) -> Result<Option<proto::Checkpoint>, Fault> {
        let request = proto::GetCheckpointRequest::by_sequence_number(height.to_u64())
            .with_read_mask(self.mask.clone());
        let entry = self.begin("GetCheckpoint", &request).await;
        let mut ledger = self.client.clone().ledger_client();
        let reply = self.in_time(ledger.get_checkpoint(request)).await?;
        self.doublings.store(0, Ordering::Relaxed);
        match recorded(&entry, reply) {
            Ok(reply) => Ok(Some(reply.checkpoint.unwrap_or_default())),
            Err(status) if is_too_large(&status) => Err(Fault::Lacking(format!(
                "checkpoint {height} is over the limit of {} MiB",
                MAX_CHECKPOINT_BYTES >> 20
            ))),
            // Old nodes say the first of a pruned checkpoint, and new ones the second.
            Err(status) if matches!(status.code(), Code::NotFound | Code::OutOfRange) => Ok(None),
            Err(status) => Err(self.fault(&status)),
        }
    }

    /// Why it has not sent the checkpoint `height`.
    pub(super) async fn absence(&self, height: Height) -> Fault {
        match self.info_as_before().await {
            Ok(info) => info.explain_absence(height),
            Err(fault) => fault,
        }
    }

    pub(super) async fn subscribe(&self) -> Result<Subscription, Fault> {
        let mut request = proto::SubscribeCheckpointsRequest::default();
        request.read_mask = Some(self.mask.clone());
        let entry = self.begin("SubscribeCheckpoints", &request).await;
        // The engine knows whether silence means a dead stream or a still chain.
        let mut client = self.client.clone().without_body_idle_timeout();
        let reply = client.subscription_client().subscribe_checkpoints(request).await;
        record_status(&entry, reply.as_ref().err());
        let messages = reply.map_err(|status| self.fault(&status))?.into_inner();
        Ok(Subscription { messages, entry })
    }

    /// The package at `address`.
    pub(super) async fn package(&self, address: [u8; 32]) -> Result<PackageReply, Fault> {
        let request = proto::GetPackageRequest::new(&sui_sdk_types::Address::new(address));
        let entry = self.begin("GetPackage", &request).await;
        match recorded(&entry, self.client.clone().package_client().get_package(request).await) {
            Ok(reply) => Ok(reply.package.map_or(PackageReply::NotServed, PackageReply::Found)),
            Err(status) if matches!(status.code(), Code::NotFound | Code::InvalidArgument) => {
                Ok(PackageReply::NotFound)
            }
            Err(status) if status.code() == Code::Unimplemented => Ok(PackageReply::NotServed),
            Err(status) => Err(self.fault(&status)),
        }
    }

    /// What it knows of the coin `coin_type` now.
    pub(super) async fn coin_info(
        &self,
        coin_type: &str,
    ) -> Result<Result<proto::GetCoinInfoResponse, Status>, Fault> {
        let request = proto::GetCoinInfoRequest::default().with_coin_type(coin_type);
        let entry = self.begin("GetCoinInfo", &request).await;
        let mut state = self.client.clone().state_client();
        Ok(recorded(&entry, self.in_time(state.get_coin_info(request)).await?))
    }

    /// The id of the last version that the node lists of the package at `address`, if it lists any.
    pub(super) async fn newest_package_version(
        &self,
        address: [u8; 32],
    ) -> Result<Option<String>, Fault> {
        /// Ends a list that a node never does.
        const MAX_PAGES: usize = 20;

        let mut request =
            proto::ListPackageVersionsRequest::new(&sui_sdk_types::Address::new(address));
        let mut newest = None;
        for _ in 0..MAX_PAGES {
            let entry = self.begin("ListPackageVersions", &request).await;
            let reply =
                self.client.clone().package_client().list_package_versions(request.clone()).await;
            let page = match recorded(&entry, reply) {
                Ok(page) => page,
                Err(status)
                    if matches!(
                        status.code(),
                        Code::NotFound | Code::InvalidArgument | Code::Unimplemented
                    ) =>
                {
                    break;
                }
                Err(status) => return Err(self.fault(&status)),
            };
            newest = page
                .versions
                .into_iter()
                .map(|version| (version.version, version.package_id))
                .chain(newest)
                .max();
            request.page_token = page.next_page_token.filter(|token| !token.is_empty());
            if request.page_token.is_none() {
                break;
            }
        }
        Ok(newest.and_then(|(_, id)| id))
    }

    pub(super) fn fault(&self, status: &Status) -> Fault {
        let reason = format!("{:?}: {}", status.code(), self.secrets.quote(status.message()));
        // Only a status that the transport made has a source.
        let is_local = std::error::Error::source(status).is_some();
        // It gives the HTTP status of a gateway only in its text.
        let is_http = |code: u16| {
            ["HTTP status code", "with status:"]
                .iter()
                .any(|words| status.message().contains(&format!("{words} {code}")))
        };
        match status.code() {
            _ if is_http(429) => Fault::Throttled { wait: None },
            _ if is_http(404) => Fault::Unusable(reason),
            Code::ResourceExhausted => Fault::Throttled { wait: None },
            Code::DeadlineExceeded => Fault::TimedOut,
            Code::Unavailable if is_local => Fault::Unusable(reason),
            Code::Unknown | Code::Internal | Code::Cancelled => Fault::Garbled(reason),
            Code::InvalidArgument
            | Code::Unauthenticated
            | Code::PermissionDenied
            | Code::Unimplemented => Fault::Refused(reason),
            _ => Fault::Busy(reason),
        }
    }
}

/// Tonic tells this only by its words, which differ for a compressed reply.
fn is_too_large(status: &Status) -> bool {
    ["Error decompressing: size limit", "Error, decoded message length too large"]
        .iter()
        .any(|words| status.message().starts_with(words))
}

/// The message of `reply`, once it is written down in `entry`.
fn recorded<M: Message>(
    entry: &RequestRecord,
    reply: Result<tonic::Response<M>, Status>,
) -> Result<M, Status> {
    record_status(entry, reply.as_ref().err());
    let message = reply?.into_inner();
    entry.add_binary(|| message.encode_to_vec());
    Ok(message)
}

pub(super) fn record_status(entry: &RequestRecord, failure: Option<&Status>) {
    entry.set_status(failure.map_or(Code::Ok, Status::code) as u16, &HeaderMap::new());
    if let Some(failure) = failure {
        entry.add_text(failure.message().as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_checkpoint_near_the_oldest_or_far_from_the_tip_is_taken_to_be_pruned() {
        let info = Info {
            chain_id: String::new(),
            tip: Height::from_i64(9_000_000),
            oldest: Height::from_i64(8_000_000),
        };
        assert!(matches!(info.explain_absence(Height::from_i64(9_000_001)), Fault::Busy(_)));
        assert!(matches!(info.explain_absence(Height::from_i64(8_990_000)), Fault::Busy(_)));
        assert!(matches!(info.explain_absence(Height::from_i64(8_900_000)), Fault::Lacking(_)));
        assert_eq!(
            info.explain_absence(Height::from_i64(7_999_999)),
            Fault::Pruned { oldest: Height::from_i64(8_000_000) }
        );
        let small = Info { oldest: Height::from_i64(8_999_000), ..info };
        assert!(matches!(small.explain_absence(Height::from_i64(8_999_001)), Fault::Lacking(_)));
    }
}
