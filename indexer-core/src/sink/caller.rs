//! One call of a [`Sink`], which may hang, panic, or put a secret URL into its error.

use std::panic;
use std::sync::{Arc, Once};
use std::time::Duration;

use async_trait::async_trait;
use humantime::format_duration;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::publisher::Publisher;
use super::spec::Destination;
use super::table_sink::TableSink;
use super::{Message, Sink};
use crate::StoreError;
use crate::cursor::Consumer;
use crate::error::panic_message;
use crate::secrets::hide_urls;

tokio::task_local! {
    /// It is set in the task of each call.
    static IN_SINK: ();
}

/// A [`Sink`] with its type erased.
#[async_trait]
trait AnySink: Send + Sync {
    async fn publish(&self, messages: &[Message]) -> Result<(), StoreError>;
}

#[async_trait]
impl<S: Sink> AnySink for S {
    async fn publish(&self, messages: &[Message]) -> Result<(), StoreError> {
        Sink::publish(self, messages).await
    }
}

pub(super) struct Caller {
    sink: Arc<dyn AnySink>,
    timeout: Duration,
}

impl Destination for Caller {
    fn consumer(self: Arc<Self>, sink: TableSink) -> Arc<dyn Consumer> {
        Arc::new(Publisher { sink, caller: self })
    }
}

impl Caller {
    pub fn new(sink: impl Sink, timeout: Option<Duration>) -> Self {
        Self { sink: Arc::new(sink), timeout: timeout.unwrap_or(Duration::MAX) }
    }

    /// Publishes the `rows` of `messages`, in a task of its own, so that a panic is one more failure.
    pub async fn call(
        &self,
        messages: &Arc<[Message]>,
        rows: std::ops::Range<usize>,
    ) -> Result<(), StoreError> {
        skip_panic_hook_for_urls();
        let (sink, messages) = (Arc::clone(&self.sink), Arc::clone(messages));
        let publishing = IN_SINK.scope((), async move { sink.publish(&messages[rows]).await });
        let publishing = AbortOnDropHandle::new(tokio::spawn(publishing));
        let outcome = match timeout(self.timeout, publishing).await {
            Ok(joined) => joined.unwrap_or_else(|panic| Err(StoreError::crash(panic))),
            Err(_) => Err(StoreError::new(format_args!(
                "there is no answer within its time-out of {}",
                format_duration(self.timeout)
            ))),
        };
        outcome.map_err(|error| error.cleaned_in_kind(hide_urls))
    }
}

/// The hook would print the URL that an `unwrap` of a request has in its message. That panic is logged anyway.
fn skip_panic_hook_for_urls() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let hook = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let message = panic_message(info.payload());
            if IN_SINK.try_with(|()| ()).is_err() || hide_urls(&message) == message {
                hook(info);
            }
        }));
    });
}
