//! NATS JetStream: a subject for each table.

use std::collections::BTreeSet;
use std::error::Error as _;
use std::path::Path;
use std::time::Duration;

use async_nats::jetstream::context::{
    CreateStreamError, CreateStreamErrorKind, GetStreamByNameErrorKind, PublishError,
    PublishErrorKind,
};
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::{self, Context, ErrorCode, stream};
use async_nats::{ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;
use supra_indexer_model::names::printable;
use tokio::sync::{Mutex, OnceCell, Semaphore};

use super::{Message, Sink};
use crate::config::NatsSettings;
use crate::error::StoreErrorKind;
use crate::secrets::Secrets;
use crate::{Error, SinkOptions, StoreError};

/// How many messages are sent before their acknowledgements are awaited.
const MAX_CHUNK_MESSAGES: usize = 512;
/// The client has room for 5,000 acknowledgements. Tables that each held part of it would deadlock.
const MAX_CHUNKS_IN_FLIGHT: usize = 8;
/// A stream that we create drops a repeat that comes within this time.
const DUPLICATE_WINDOW: Duration = Duration::from_secs(600);
const COPIES_IN_A_CLUSTER: usize = 3;
/// Servers that are starting get this many seconds to join, before a stream is made with fewer copies.
const SECONDS_FOR_PEERS: u32 = 8;
/// Two missed pings end the connection to a server that has frozen.
const PING_INTERVAL: Duration = Duration::from_secs(5);

/// The message of a removed row has this header.
const REMOVED: (&str, &str) = ("Indexer-Change", "removed");

pub(super) struct Nats {
    settings: NatsSettings,
    secrets: Secrets,
    /// Once it is connected, the client reconnects by itself.
    jetstream: OnceCell<Context>,
    /// The tables that are known to have a stream.
    ready: Mutex<BTreeSet<&'static str>>,
    chunk_permits: Semaphore,
}

impl Sink for Nats {
    const NAME: &str = "nats";

    fn options(&self) -> SinkOptions {
        self.settings.options.clone()
    }

    async fn publish(&self, messages: &[Message]) -> Result<(), StoreError> {
        let Some(&Message { table, .. }) = messages.first() else { return Ok(()) };
        let Err(error) = self.try_publish(table, messages).await else { return Ok(()) };
        self.ready.lock().await.remove(table);
        let reason = self.secrets.hide(&format!("cannot publish to NATS: {error}"));
        Err(StoreError::of_kind(error.kind(), reason))
    }
}

impl Nats {
    pub fn new(settings: &NatsSettings) -> Result<Self, Error> {
        if let Some(path) = &settings.credentials_file {
            let help = "give the `.creds` file of a NATS user, which has a JWT and a seed";
            signed_in_with(path).map_err(|error| Error::setup(error.to_string(), help))?;
        }
        let mut secrets = Secrets::default();
        for url in &settings.urls {
            secrets.add(url.password().unwrap_or(url.username()));
        }
        Ok(Self {
            settings: settings.clone(),
            secrets,
            jetstream: OnceCell::new(),
            ready: Mutex::default(),
            chunk_permits: Semaphore::new(MAX_CHUNKS_IN_FLIGHT),
        })
    }

    async fn try_publish(
        &self,
        table: &'static str,
        mut messages: &[Message],
    ) -> Result<(), StoreError> {
        let jetstream = self.jetstream.get_or_try_init(|| self.connect()).await?;
        let subject = format!("{}.{table}", self.settings.prefix);
        if !self.ready.lock().await.contains(table) {
            provide_stream(jetstream, &subject).await?;
            self.ready.lock().await.insert(table);
        }
        let mut chunk_size = MAX_CHUNK_MESSAGES;
        while !messages.is_empty() {
            let _permit = self.chunk_permits.acquire().await;
            let stored =
                send(jetstream, &subject, &messages[..chunk_size.min(messages.len())]).await?;
            messages = &messages[stored..];
            chunk_size = (2 * stored).min(MAX_CHUNK_MESSAGES);
        }
        Ok(())
    }

    async fn connect(&self) -> Result<Context, StoreError> {
        crate::net::http::install_tls_provider();
        let urls = &self.settings.urls;
        let options = self.settings.credentials_file.as_deref().map(signed_in_with).transpose()?;
        let options =
            options.unwrap_or_default().name("supra-indexer").ping_interval(PING_INTERVAL);
        let decoded = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let account = urls.iter().find(|url| !url.username().is_empty());
        let options = match account.map(|url| (url.username(), url.password())) {
            Some((user, Some(password))) => {
                options.user_and_password(decoded(user), decoded(password))
            }
            Some((token, None)) => options.token(decoded(token)),
            None => options,
        };
        // The client logs the addresses that it is given.
        let without_account = |url: &url::Url| {
            let mut url = url.clone();
            let _ = (url.set_password(None), url.set_username(""));
            ServerAddr::from_url(url)
        };
        let servers: Vec<_> = urls.iter().map(without_account).collect::<Result<_, _>>()?;
        Ok(jetstream::new(options.connect(servers).await?))
    }
}

fn signed_in_with(credentials_file: &Path) -> Result<ConnectOptions, StoreError> {
    let text = std::fs::read_to_string(credentials_file);
    // The client finds a section only by the line break after it.
    text.and_then(|text| ConnectOptions::with_credentials(&(text + "\n"))).map_err(|error| {
        let path = printable(&credentials_file.to_string_lossy());
        StoreError::new(format_args!("`--nats-credentials {path}` cannot be used: {error}"))
    })
}

/// Creates a stream for `subject`, unless the user has one that takes it.
async fn provide_stream(jetstream: &Context, subject: &str) -> Result<(), StoreError> {
    match jetstream.stream_by_subject(subject).await {
        Err(error) if error.kind() == GetStreamByNameErrorKind::NotFound => {}
        found => return Ok(found.map(drop)?),
    }
    create_stream(jetstream, subject).await.map_err(|error| {
        StoreError::new(format!(
            "no stream takes `{subject}`, and none could be created: {error}; create one for that \
             subject first, with the limits that the account requires"
        ))
    })
}

/// Asks for as many copies as the servers can place, up to three.
async fn create_stream(jetstream: &Context, subject: &str) -> Result<(), CreateStreamError> {
    // A cluster of two names its cluster too, and so does a single server with a leaf connection.
    let may_be_clustered = jetstream.client().server_info().cluster.is_some();
    let mut config = stream::Config {
        name: subject.replace('.', "_"),
        subjects: vec![subject.to_owned()],
        num_replicas: if may_be_clustered { COPIES_IN_A_CLUSTER } else { 1 },
        duplicate_window: DUPLICATE_WINDOW,
        ..Default::default()
    };
    let mut seconds_waited = 0;
    while let Err(error) = jetstream.create_stream(config.clone()).await {
        let code = match error.kind() {
            CreateStreamErrorKind::JetStream(refusal) if config.num_replicas > 1 => {
                refusal.error_code()
            }
            _ => return Err(error),
        };
        match code {
            ErrorCode::STREAM_REPLICAS_NOT_SUPPORTED => config.num_replicas = 1,
            ErrorCode::CLUSTER_NO_PEERS if seconds_waited < SECONDS_FOR_PEERS => {
                tokio::time::sleep(Duration::from_secs(1)).await;
                seconds_waited += 1;
            }
            ErrorCode::CLUSTER_NO_PEERS => config.num_replicas -= 1,
            _ => return Err(error),
        }
    }
    if seconds_waited > 0 && config.num_replicas < COPIES_IN_A_CLUSTER {
        tracing::warn!(
            "the stream `{}` has {} of {COPIES_IN_A_CLUSTER} copies, since NATS had no server for more",
            config.name,
            config.num_replicas
        );
    }
    Ok(())
}

/// Sends them all at once, and returns how many of the first are stored, which is at least one.
///
/// Each names the one before it, so that none is stored after one that a change of leader has lost.
async fn send(
    jetstream: &Context,
    subject: &str,
    messages: &[Message],
) -> Result<usize, StoreError> {
    let mut acknowledgements = Vec::new();
    let mut previous_id = None;
    for Message { id, json, is_removal, .. } in messages {
        let mut message = PublishMessage::build().message_id(id).payload(json.clone().into());
        if *is_removal {
            message = message.header(REMOVED.0, REMOVED.1);
        }
        if let Some(previous_id) = previous_id {
            message = message.expected_last_message_id(previous_id);
        }
        previous_id = Some(id);
        let sent = jetstream.send_publish(subject.to_owned(), message).await;
        acknowledgements.push(sent.map_err(explain)?);
    }
    for (stored, acknowledgement) in acknowledgements.into_iter().enumerate() {
        match acknowledgement.await {
            // Some 2.10 servers call a message a repeat that they have seen but never stored.
            Ok(ack) if ack.duplicate && ack.sequence == 0 => {
                return Err(StoreError::new(
                    "the server knows a message's id, but has not stored it",
                ));
            }
            Ok(_) => {}
            // The one before was a repeat, or the stream has other subjects too.
            Err(error) if stored > 0 && error.kind() == PublishErrorKind::WrongLastMessageId => {
                return Ok(stored);
            }
            Err(error) => return Err(explain(error)),
        }
    }
    Ok(messages.len())
}

/// A message that is too large for the server or for its stream is refused for good.
fn explain(error: PublishError) -> StoreError {
    let answer = error.source().and_then(|source| source.downcast_ref::<jetstream::Error>());
    let is_too_large = error.kind() == PublishErrorKind::MaxPayloadExceeded
        || answer
            .is_some_and(|answer| answer.error_code() == ErrorCode::STREAM_MESSAGE_EXCEEDS_MAXIMUM);
    let kind = if is_too_large { StoreErrorKind::Rejection } else { StoreErrorKind::Other };
    StoreError::of_kind(kind, error)
}
