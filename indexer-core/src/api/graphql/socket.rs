//! GraphQL over a WebSocket, in the protocol of the library `graphql-ws`.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::extract::{self, FromRequestParts};
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task;
use tokio::time::{Instant, interval_at, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::error::{Code, GraphqlError};
use super::limits;
use super::request::Request;
use super::subscription::Subscriber;
use crate::api::budget::Share;
use crate::api::connections::Connection;
use crate::api::reply::{Refusal, Unsent};
use crate::api::{Api, access};

const PROTOCOL: &str = "graphql-transport-ws";
const INIT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a client may take over one message.
const SEND_TIMEOUT: Duration = Duration::from_secs(20);
/// Pings keep proxies from closing a quiet socket, and show a client that is gone.
const PING_INTERVAL: Duration = Duration::from_secs(15);
const READ_BUFFER_BYTES: usize = 4 << 10;

// The protocol's codes for closing a socket.
const BAD_MESSAGE: u16 = 4400;
const NOT_INITIALIZED: u16 = 4401;
const FORBIDDEN: u16 = 4403;
const INIT_TIMED_OUT: u16 = 4408;
const ID_IN_USE: u16 = 4409;
const INITIALIZED_TWICE: u16 = 4429;

pub(super) async fn accept(
    api: Arc<Api>,
    request: extract::Request,
) -> Result<Response, GraphqlError> {
    let refuse = |code, message| GraphqlError::of_request(StatusCode::BAD_REQUEST, code, message);
    let (mut head, _) = request.into_parts();
    access::check_origin(&api, &head.headers)?;
    let upgrade = WebSocketUpgrade::from_request_parts(&mut head, &()).await;
    let upgrade = (upgrade.map_err(|rejection| refuse(Code::BadRequest, rejection.body_text()))?)
        .protocols([PROTOCOL])
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_frame_size(limits::REQUEST_BYTES)
        .max_message_size(limits::REQUEST_BYTES);
    if upgrade.selected_protocol().is_none() {
        let message = format!(
            "the subprotocol has to be `{PROTOCOL}`; use the library `graphql-ws`, \
             since that of `subscriptions-transport-ws` is not supported"
        );
        return Err(refuse(Code::NotSupported, message));
    }
    let connection = Connection::of(&head.extensions);
    let authorization = access::authorization(&head.headers).map(str::to_owned);
    Ok(upgrade.on_upgrade(async move |socket| {
        let mut session = Session::new(Arc::clone(&api), socket);
        let end = tokio::select! {
            Err(end) = session.run(&connection, authorization) => end,
            () = connection.closed() => End::Gone,
            () = api.run_progress.ended.cancelled() => End::with(close_code::AWAY, "the indexer is stopping"),
        };
        if let End::Close(frame) = end {
            let _ = session.send(Message::Close(Some(frame))).await;
        }
    }))
}

/// Why a session ends.
enum End {
    /// Nothing more can be sent.
    Gone,
    Close(CloseFrame),
}

impl End {
    /// A `reason` has room for 123 bytes.
    fn with(code: u16, reason: &str) -> Self {
        Self::Close(CloseFrame { code, reason: reason.into() })
    }
}

#[derive(Deserialize)]
struct ClientMessage {
    #[serde(rename = "type")]
    kind: ClientKind,
    id: Option<String>,
    payload: Option<Box<RawValue>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ClientKind {
    ConnectionInit,
    Ping,
    Pong,
    Subscribe,
    Complete,
}

/// What an operation has for its client. It is the last if it has no reply.
struct Outcome {
    id: String,
    /// A client may use an id again, for another task.
    task: task::Id,
    reply: Result<Option<Arc<Unsent>>, GraphqlError>,
}

struct Session {
    api: Arc<Api>,
    socket: WebSocket,
    /// Each has a task, so that a slow socket never holds up a read that others share.
    operations: HashMap<String, AbortOnDropHandle<()>>,
    longest_reply: usize,
    /// The memory of that reply.
    share: Share,
}

impl Session {
    fn new(api: Arc<Api>, socket: WebSocket) -> Self {
        let share = api.graphql.socket_budget.empty_share();
        Self { api, socket, operations: HashMap::new(), longest_reply: 0, share }
    }

    async fn run(
        &mut self,
        connection: &Connection,
        authorization: Option<String>,
    ) -> Result<Infallible, End> {
        let initialized = timeout(INIT_TIMEOUT, self.wait_for_init(authorization)).await;
        initialized
            .map_err(|_| End::with(INIT_TIMED_OUT, "no `connection_init` came in time"))??;
        let overloaded =
            || End::with(close_code::AGAIN, "too many streams are open; try again shortly");
        let _permit =
            Arc::clone(&self.api.streams).try_acquire_owned().map_err(|_| overloaded())?;
        let _busy = connection.become_busy().map_err(|_| overloaded())?;
        self.send_json(json!({ "type": "connection_ack" })).await?;

        let (sender, mut outcomes) = mpsc::channel(1);
        let mut pings = interval_at(Instant::now() + PING_INTERVAL, PING_INTERVAL);
        loop {
            tokio::select! {
                message = receive(&mut self.socket) => self.handle(message?, &sender).await?,
                Some(outcome) = outcomes.recv() => self.pass_on(outcome).await?,
                _ = pings.tick() => self.send(Message::Ping(Default::default())).await?,
            }
        }
    }

    /// A page cannot set a header on a socket, so the token may come in the first message too.
    async fn wait_for_init(&mut self, header: Option<String>) -> Result<(), End> {
        let payload = loop {
            let message = receive(&mut self.socket).await?;
            match message.kind {
                ClientKind::ConnectionInit => break message.payload,
                ClientKind::Ping => self.send_json(json!({ "type": "pong" })).await?,
                ClientKind::Pong | ClientKind::Complete => {}
                ClientKind::Subscribe => {
                    return Err(End::with(NOT_INITIALIZED, "send `connection_init` first"));
                }
            }
        };
        let authorization = payload.and_then(|payload| authorization_in(&payload)).or(header);
        access::check_token(&self.api, authorization.as_deref())
            .map_err(|refusal| End::with(FORBIDDEN, &refusal.message))
    }

    async fn handle(
        &mut self,
        message: ClientMessage,
        sender: &mpsc::Sender<Outcome>,
    ) -> Result<(), End> {
        match (message.kind, message.id, message.payload) {
            (ClientKind::ConnectionInit, ..) => {
                return Err(End::with(INITIALIZED_TWICE, "`connection_init` came twice"));
            }
            (ClientKind::Ping, ..) => self.send_json(json!({ "type": "pong" })).await?,
            (ClientKind::Pong, ..) => {}
            (ClientKind::Subscribe, Some(id), _) if self.operations.contains_key(&id) => {
                return Err(End::with(ID_IN_USE, "another operation has this `id`"));
            }
            (ClientKind::Subscribe, Some(id), Some(payload)) => {
                let request = Request::of_json(payload.get().as_bytes());
                match request.and_then(|request| Subscriber::new(&self.api, request)) {
                    Ok(subscriber) => {
                        let task = tokio::spawn(follow(subscriber, id.clone(), sender.clone()));
                        self.operations.insert(id, AbortOnDropHandle::new(task));
                    }
                    Err(error) => self.send_error(&id, &error).await?,
                }
            }
            (ClientKind::Complete, Some(id), _) => drop(self.operations.remove(&id)),
            (ClientKind::Subscribe | ClientKind::Complete, ..) => {
                return Err(End::with(BAD_MESSAGE, "the message lacks its `id` or its `payload`"));
            }
        }
        Ok(())
    }

    async fn pass_on(&mut self, Outcome { id, task, reply }: Outcome) -> Result<(), End> {
        if self.operations.get(&id).is_none_or(|current| current.abort_handle().id() != task) {
            return Ok(());
        }
        let error = match reply {
            Ok(Some(reply)) if self.make_room_for(&reply) => {
                let (id, payload) = (Value::from(id), reply.json());
                let message = format!(r#"{{"type":"next","id":{id},"payload":{payload}}}"#);
                drop(reply);
                return self.send(Message::text(message)).await;
            }
            Ok(Some(_)) => Some(Refusal::no_memory().into()),
            Ok(None) => None,
            Err(error) => Some(error),
        };
        self.operations.remove(&id);
        match error {
            Some(error) => self.send_error(&id, &error).await,
            None => self.send_json(json!({ "type": "complete", "id": id })).await,
        }
    }

    fn make_room_for(&mut self, reply: &Unsent) -> bool {
        let missing = reply.json().len().saturating_sub(self.longest_reply);
        let has_room = self.share.add_row(missing);
        if has_room {
            self.longest_reply += missing;
        }
        has_room
    }

    async fn send_error(&mut self, id: &str, error: &GraphqlError) -> Result<(), End> {
        self.send_json(json!({ "type": "error", "id": id, "payload": error.to_json() })).await
    }

    async fn send_json(&mut self, message: Value) -> Result<(), End> {
        self.send(Message::text(message.to_string())).await
    }

    async fn send(&mut self, message: Message) -> Result<(), End> {
        match timeout(SEND_TIMEOUT, self.socket.send(message)).await {
            Ok(Ok(())) => Ok(()),
            Ok(Err(_)) | Err(_) => Err(End::Gone),
        }
    }
}

async fn receive(socket: &mut WebSocket) -> Result<ClientMessage, End> {
    loop {
        let text = match socket.recv().await.ok_or(End::Gone)? {
            // The library answers these itself, and ends the socket after a close.
            Ok(Message::Ping(_) | Message::Pong(_) | Message::Close(_)) => continue,
            Ok(message) => message.into_data(),
            Err(_) => {
                let reason =
                    format!("a message is text of at most {} KiB", limits::REQUEST_BYTES >> 10);
                return Err(End::with(BAD_MESSAGE, &reason));
            }
        };
        let unreadable =
            |_| End::with(BAD_MESSAGE, "the message is none of `graphql-transport-ws`");
        return serde_json::from_slice(&text).map_err(unreadable);
    }
}

/// Hasura's clients put the header under `headers`, and others put it at the top.
fn authorization_in(payload: &RawValue) -> Option<String> {
    let payload: Value = serde_json::from_str(payload.get()).ok()?;
    let mut members =
        [&payload["headers"], &payload].into_iter().filter_map(Value::as_object).flatten();
    let (_, value) = members.find(|(name, _)| name.eq_ignore_ascii_case("authorization"))?;
    value.as_str().map(str::to_owned)
}

async fn follow(mut subscriber: Subscriber, id: String, session: mpsc::Sender<Outcome>) {
    loop {
        let reply = subscriber.next().await;
        let is_last = !matches!(reply, Ok(Some(_)));
        let outcome = Outcome { id: id.clone(), task: task::id(), reply };
        if session.send(outcome).await.is_err() || is_last {
            return;
        }
    }
}
