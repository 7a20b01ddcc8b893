//! Webhooks, as Standard Webhooks specifies them: one signed request for each row.

mod endpoint;
mod signature;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use endpoint::Endpoint;

use super::{Message, Sink, SinkSpec, selection};
use crate::collector_spec::CollectorSpec;
use crate::config::WebhookSettings;
use crate::{Entity, Error, Event, SinkOptions, SinkStart, StoreError, Timestamp};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

/// Posts rows to a URL, in order and at least once. Give it to [`Indexer::webhook`](crate::Indexer::webhook).
///
/// ```
/// use supra_indexer::{Webhook, json, prelude::*};
/// # #[derive(SupraEvent)]
/// # #[supra(event = "0x1::coin::CoinDeposit")]
/// # struct CoinDeposit { coin_type: String, #[supra(index)] account: Address, amount: u64 }
/// # let url = "http://127.0.0.1:9/hook";
///
/// let alert = Webhook::new("discord", url).on::<CoinDeposit>(|deposit| {
///     let text = format!("{} received {}", deposit.account, deposit.amount);
///     (deposit.amount >= 1_000_000).then(|| json!({ "content": text }))
/// });
/// let indexer = Indexer::new(IndexerConfig::new()).webhook(alert);
/// ```
///
/// It begins at the chain's tip. A table without a closure is posted as
/// `{"type": TABLE, "timestamp": TIME, "data": ROW}`. The URL reaches no log, error or metric.
#[derive(Clone)]
#[must_use]
pub struct Webhook {
    name: String,
    /// That of [`Self::from_flags`] has none, until the flags give it one.
    url: Option<String>,
    secrets: Vec<String>,
    options: SinkOptions,
    bodies: Vec<OwnBody>,
}

/// The user's closure for one table.
#[derive(Clone)]
struct OwnBody {
    table: String,
    /// What fills the table, if it is a collected one.
    collector: Option<fn() -> CollectorSpec>,
    of: Arc<BodyFunction>,
}

type BodyFunction = dyn Fn(&Message) -> Result<Option<Value>, StoreError> + Send + Sync;

impl Webhook {
    /// Its checkpoints are named `NAME:TABLE`, so `name` has only letters, digits, `-` and `_`.
    pub fn new(name: impl Into<String>, url: impl Into<String>) -> Self {
        Self { name: name.into(), url: Some(url.into()), ..Self::from_flags() }
    }

    /// The webhook that `--webhook` and its flags set up, to give it closures. Without that flag it
    /// posts nothing, so the program needs no code to read a URL or a secret.
    ///
    /// Its name is `webhook`. The flags add to its secrets and tables, and replace its other options.
    pub fn from_flags() -> Self {
        Self {
            name: Poster::NAME.to_owned(),
            url: None,
            secrets: Vec::new(),
            options: SinkOptions::new(),
            bodies: Vec::new(),
        }
    }

    /// Adds a secret, as in `whsec_…`. Each request has a signature for each, so a receiver can change
    /// from one to the next.
    pub fn secret(mut self, secret: impl Into<String>) -> Self {
        self.secrets.push(secret.into());
        self
    }

    /// Posts what `body` makes of each stored `E`, unless that is `None`, and indexes that event.
    pub fn on<E: Event>(
        mut self,
        body: impl Fn(E::Row) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        self.bodies.push(OwnBody {
            table: E::table_definition().name.clone(),
            collector: Some(CollectorSpec::of::<E>),
            of: Arc::new(move |message| Ok(message.event::<E>()?.and_then(&body))),
        });
        self
    }

    /// Posts what `body` makes of each changed row of an entity or a rollup, unless that is `None`.
    /// Removals are not posted.
    pub fn on_change<E: Entity>(
        mut self,
        body: impl Fn(E::Row) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        self.bodies.push(OwnBody {
            table: E::TABLE_NAME.to_owned(),
            collector: None,
            of: Arc::new(move |message| Ok(message.entity::<E>()?.and_then(&body))),
        });
        self
    }

    /// Its other tables, its filters, its start and the rest, in place of any earlier options.
    pub fn options(mut self, options: SinkOptions) -> Self {
        self.options = options;
        self
    }

    /// Gives the flags to the one of `webhooks` that waits for them, or else to a new one.
    pub(crate) fn apply_flags(webhooks: &mut Vec<Self>, flags: &WebhookSettings) {
        if webhooks.iter().all(|webhook| webhook.url.is_some()) {
            webhooks.push(Self::from_flags());
        }
        for webhook in webhooks.iter_mut().filter(|webhook| webhook.url.is_none()) {
            webhook.url = Some(flags.url.clone());
            webhook.secrets.extend_from_slice(&flags.secrets);
            webhook.options.apply_flags(&flags.options);
        }
    }

    /// The collectors of the events that it has closures for.
    pub(crate) fn collector_specs(&self) -> impl Iterator<Item = CollectorSpec> {
        self.bodies.iter().filter_map(|body| body.collector).map(|collector| collector())
    }

    /// There is none for a webhook without a URL.
    pub(crate) fn into_spec(self) -> Result<Option<SinkSpec>, Error> {
        let Self { name, url: Some(url), secrets, mut options, bodies } = self else {
            return Ok(None);
        };
        let name = options.name.get_or_insert(name).clone();
        let within_webhook =
            |error: Error| error.within(format_args!("the sink `{name}` cannot be set up"));
        let endpoint = Endpoint::new(&url, &secrets).map_err(within_webhook)?;
        for (position, OwnBody { table, .. }) in bodies.iter().enumerate() {
            if bodies[..position].iter().any(|earlier| earlier.table == *table) {
                let problem = format!("it has two closures for `{table}`");
                return Err(within_webhook(Error::setup(
                    problem,
                    "join them, or add a second webhook",
                )));
            }
            let names_it =
                |text: &String| selection::split(text).0.any(|it| it.eq_ignore_ascii_case(table));
            if !options.tables.iter().any(names_it) {
                options.tables.push(table.clone());
            }
        }
        options.timeout.get_or_insert(DEFAULT_TIMEOUT);
        options.batch_rows = Some(1);

        let receiver = endpoint.fingerprint();
        let mut spec = SinkSpec::of(Poster { endpoint, options, bodies });
        spec.default_start = SinkStart::Tip;
        spec.receiver = receiver;
        spec.repeats_only_changes = true;
        Ok(Some(spec))
    }
}

/// Leaves out the URL and the secrets.
impl fmt::Debug for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Webhook")
            .field("name", &self.name)
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}

/// A webhook that has been checked.
struct Poster {
    endpoint: Endpoint,
    options: SinkOptions,
    bodies: Vec<OwnBody>,
}

impl Sink for Poster {
    const NAME: &str = "webhook";

    fn options(&self) -> SinkOptions {
        self.options.clone()
    }

    async fn publish(&self, messages: &[Message]) -> Result<(), StoreError> {
        for message in messages {
            let body = match self.bodies.iter().find(|body| body.table == message.table) {
                Some(own) => (own.of)(message)?.map(|body| body.to_string()),
                None => Some(standard_body(message)),
            };
            if let Some(body) = body {
                self.endpoint.post(&message.id, body).await?;
            }
        }
        Ok(())
    }
}

fn standard_body(Message { table, json, is_removal, .. }: &Message) -> String {
    #[derive(Deserialize)]
    struct Timed {
        block_time: String,
    }

    let block_time =
        serde_json::from_str(json).ok().and_then(|row: Timed| row.block_time.parse().ok());
    let time: Timestamp = block_time.unwrap_or_else(Timestamp::now);
    let kind =
        Value::from(if *is_removal { format!("{table}.removed") } else { (*table).to_owned() });
    format!(r#"{{"type":{kind},"timestamp":"{time}","data":{json}}}"#)
}
