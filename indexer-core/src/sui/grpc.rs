//! A Sui node over gRPC.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::header::HeaderMap;
use sui_rpc::Client;
use sui_rpc::client::HeadersInterceptor;
use sui_rpc::field::{FieldMask, FieldMaskUtil};
use tonic::metadata::MetadataMap;
use tonic::{Code, Status, Streaming};
use url::Url;

use super::{MAX_CHECKPOINT_BYTES, proto};
use crate::Error;
use crate::net::{Fault, MAX_HEIGHT, UNKNOWN_CHAIN};
use crate::secrets::Secrets;

/// Covers a server that takes the connection and then sends nothing.
const HEADERS_TIMEOUT: Duration = Duration::from_secs(10);

/// Without a mask a checkpoint comes with no events, and with no error either.
const EVENTS: [&str; 4] =
    ["sequence_number", "summary.bcs", "transactions.digest", "transactions.events.bcs"];
const TRANSACTIONS: [&str; 2] = ["transactions.transaction.bcs", "transactions.effects.bcs"];

#[derive(Clone)]
pub(crate) struct Grpc {
    client: Client,
    mask: FieldMask,
    name: String,
    secrets: Secrets,
    /// What it first said. A test network is wiped from time to time.
    chain_id: Arc<OnceLock<String>>,
}

pub(super) struct Info {
    pub chain_id: String,
    pub tip: u64,
    pub oldest: u64,
}

impl Grpc {
    pub(super) fn new(
        url: &Url,
        headers: &HeaderMap,
        wants_everything: bool,
    ) -> Result<Self, Error> {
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
        *interceptor.headers_mut() = MetadataMap::from_headers(headers.clone());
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
                Error::new(format!("cannot use {name}: {}", status.message()), "check its URL")
            })?
            .with_headers(interceptor)
            .with_response_headers_timeout(HEADERS_TIMEOUT)
            .with_max_decoding_message_size(MAX_CHECKPOINT_BYTES);
        let mask = FieldMask::from_paths(
            EVENTS.iter().chain(TRANSACTIONS.iter().filter(|_| wants_everything)),
        );
        Ok(Self { client, mask, name, secrets, chain_id: Arc::default() })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) async fn info(&self) -> Result<Info, Fault> {
        let request = proto::GetServiceInfoRequest::default();
        let reply = self.client.clone().ledger_client().get_service_info(request).await;
        let info = reply.map_err(|status| self.fault(&status))?.into_inner();
        let tip = info.checkpoint_height.filter(|tip| *tip <= MAX_HEIGHT);
        // To serve transactions it loads their objects, of which it may keep fewer.
        let oldest = info.lowest_available_checkpoint.max(info.lowest_available_checkpoint_objects);
        Ok(Info {
            tip: tip
                .ok_or_else(|| Fault::Busy("it does not say how far it has come".to_owned()))?,
            oldest: oldest.unwrap_or(0).min(MAX_HEIGHT),
            chain_id: info
                .chain_id
                .map_or_else(|| UNKNOWN_CHAIN.to_owned(), |id| self.secrets.quote(&id)),
        })
    }

    /// Like [`Self::info`], unless it has moved to another chain.
    pub(super) async fn info_as_before(&self) -> Result<Info, Fault> {
        let info = self.info().await?;
        match *self.chain_id.get_or_init(|| info.chain_id.clone()) == info.chain_id {
            true => Ok(info),
            false => Err(Fault::OtherChain(info.chain_id)),
        }
    }

    pub(super) async fn checkpoint(&self, height: u64) -> Result<Option<proto::Checkpoint>, Fault> {
        let request = proto::GetCheckpointRequest::by_sequence_number(height)
            .with_read_mask(self.mask.clone());
        match self.client.clone().ledger_client().get_checkpoint(request).await {
            Ok(reply) => Ok(Some(reply.into_inner().checkpoint.unwrap_or_default())),
            // Old nodes say the first of a pruned checkpoint, and new ones the second.
            Err(status) if matches!(status.code(), Code::NotFound | Code::OutOfRange) => Ok(None),
            // This is how tonic refuses a compressed reply that is too large.
            Err(status) if status.message().starts_with("Error decompressing: size limit") => {
                Ok(None)
            }
            Err(status) => Err(self.fault(&status)),
        }
    }

    /// Why it has not sent the checkpoint `height`.
    pub(super) async fn absence(&self, height: u64) -> Fault {
        match self.info_as_before().await {
            Ok(Info { oldest, .. }) if height < oldest => Fault::Pruned { oldest },
            Ok(Info { tip, .. }) if height > tip => {
                Fault::Busy(format!("a replica is only at checkpoint {tip}"))
            }
            Ok(_) => Fault::Lacking(format!(
                "it claims to keep checkpoint {height}, but has pruned it, or it is over the limit of {} MiB",
                MAX_CHECKPOINT_BYTES >> 20
            )),
            Err(fault) => fault,
        }
    }

    pub(super) async fn subscribe(
        &self,
    ) -> Result<Streaming<proto::SubscribeCheckpointsResponse>, Fault> {
        let mut request = proto::SubscribeCheckpointsRequest::default();
        request.read_mask = Some(self.mask.clone());
        // The engine knows whether silence means a dead stream or a still chain.
        let mut client = self.client.clone().without_body_idle_timeout();
        let reply = client.subscription_client().subscribe_checkpoints(request).await;
        reply.map(tonic::Response::into_inner).map_err(|status| self.fault(&status))
    }

    /// The package at `address`. The outer `None` means that the node serves no packages.
    pub(super) async fn package(
        &self,
        address: [u8; 32],
    ) -> Result<Option<Option<proto::Package>>, Fault> {
        let request = proto::GetPackageRequest::new(&sui_sdk_types::Address::new(address));
        match self.client.clone().package_client().get_package(request).await {
            Ok(reply) => Ok(reply.into_inner().package.map(Some)),
            Err(status) if matches!(status.code(), Code::NotFound | Code::InvalidArgument) => {
                Ok(Some(None))
            }
            Err(status) if status.code() == Code::Unimplemented => Ok(None),
            Err(status) => Err(self.fault(&status)),
        }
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
