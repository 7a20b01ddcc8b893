//! The gRPC server, and what it does to a request before its method.

pub(super) mod behaviour;
mod ledger;
mod list_events;
mod mask;
mod packages;
mod state;
mod subscription;

use std::future::pending;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use tonic::Status;
use tonic::metadata::MetadataMap;
use tonic::service::Routes;
use tonic::transport::server::TcpIncoming;

use self::behaviour::{Behaviour, Fault, Method, Request, StreamFault, Streams};
use super::Chain;
use super::proto::GetCheckpointRequest;
use super::proto::ledger_service_server::LedgerServiceServer;
use super::proto::move_package_service_server::MovePackageServiceServer;
use super::proto::state_service_server::StateServiceServer;
use super::proto::subscription_service_server::SubscriptionServiceServer;
use crate::server::{Listener, Server, header_texts, pause};
use crate::traffic::Traffic;

/// A full node that serves a [`Chain`] over plain HTTP/2 on loopback, until it is dropped.
///
/// It runs on a thread of its own, so it suits blocking and async tests alike.
pub struct Node {
    service: Service,
    server: Server,
}

/// Implements all the gRPC services. Clones share their state.
#[derive(Clone)]
struct Service {
    chain: Chain,
    behaviour: Arc<Mutex<Behaviour>>,
    traffic: Arc<Traffic<Request>>,
    subscribers: Arc<AtomicUsize>,
}

impl Node {
    /// Starts a node without faults.
    pub fn start(chain: &Chain) -> Self {
        let service = Service {
            chain: chain.clone(),
            behaviour: Arc::default(),
            traffic: Arc::new(Traffic::new()),
            subscribers: Arc::default(),
        };
        let routes = Routes::new(LedgerServiceServer::new(service.clone()))
            .add_service(SubscriptionServiceServer::new(service.clone()))
            .add_service(MovePackageServiceServer::new(service.clone()))
            .add_service(StateServiceServer::new(service.clone()))
            .into_axum_router()
            .layer(middleware::from_fn_with_state(service.clone(), gateway));
        let router = tonic::transport::Server::builder().add_routes(routes.into());
        let server = Listener::bind().run(async |listener| {
            let connections = TcpIncoming::from(listener).with_nodelay(Some(true));
            router.serve_with_incoming(connections).await.expect("a gRPC server");
        });
        Self { service, server }
    }

    /// Its URL, for `--rpc-url` and `--streaming-url`.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Makes every reply take this long from now on.
    pub fn set_latency(&self, latency: Duration) {
        self.service.behaviour().latency = latency;
    }
}

#[cfg(feature = "internals")]
impl Node {
    /// Changes how it behaves from now on.
    pub fn set(&self, change: impl FnOnce(&mut Behaviour)) {
        change(&mut self.service.behaviour());
        // A node that is no longer stuck has checkpoints to stream.
        self.service.chain.changed.send_replace(());
    }

    /// The first 20,000 requests that it received.
    pub fn requests(&self) -> Vec<Request> {
        self.service.traffic.tally().log.clone()
    }

    /// How many requests it received.
    pub fn request_count(&self) -> usize {
        self.service.traffic.tally().received
    }

    /// How many bytes the bodies of its replies have had.
    pub fn sent_bytes(&self) -> usize {
        self.service.traffic.tally().sent_bytes
    }

    /// The most requests that it was ever answering at once. An open stream is not one.
    pub fn most_in_flight(&self) -> usize {
        self.service.traffic.tally().most_in_flight
    }

    /// How many streams of checkpoints are open.
    pub fn subscribers(&self) -> usize {
        self.service.subscribers.load(Ordering::SeqCst)
    }
}

debug_by!(Node, url);

async fn gateway(
    State(service): State<Service>,
    request: axum::extract::Request,
    node: Next,
) -> Response {
    let is_for_checkpoint = request.uri().path().ends_with("/GetCheckpoint");
    let refusal = service.behaviour().gateway_replies.pop_if(|_| is_for_checkpoint);
    match refusal {
        Some((status, body)) => {
            (StatusCode::from_u16(status).expect("a status"), body).into_response()
        }
        None => node.run(request).await,
    }
}

impl Service {
    fn behaviour(&self) -> MutexGuard<'_, Behaviour> {
        self.behaviour.lock().expect("no fault script panicked")
    }

    fn tip(&self) -> u64 {
        self.chain.tip().min(self.behaviour().stuck_at.unwrap_or(u64::MAX))
    }

    /// Logs a request and holds it up or refuses it. Any other fault is left to its method.
    async fn admit(
        &self,
        method: Method,
        checkpoint: Option<&GetCheckpointRequest>,
        metadata: &MetadataMap,
    ) -> tonic::Result<Option<Fault>> {
        let request = Request {
            method,
            sequence_number: checkpoint.and_then(GetCheckpointRequest::sequence_number_opt),
            read_mask: checkpoint
                .and_then(|asked| asked.read_mask.clone())
                .unwrap_or_default()
                .paths,
            headers: header_texts(metadata.as_ref()),
        };
        let _in_flight = self.traffic.record(request.clone());
        let (fault, latency) = {
            let mut behaviour = self.behaviour();
            let token = behaviour.token.as_ref();
            if token.is_some() && token != request.headers.get("x-token") {
                return Err(Status::unauthenticated("Missing or wrong x-token"));
            }
            ((behaviour.faults)(&request), behaviour.latency)
        };
        pause(latency).await;
        match fault {
            Some(Fault::Status(code)) => return Err(Status::new(code, format!("{request:?}"))),
            Some(Fault::Hang) => pending().await,
            Some(Fault::Delay(delay)) => pause(delay).await,
            Some(_) | None => {}
        }
        Ok(fault)
    }
}
