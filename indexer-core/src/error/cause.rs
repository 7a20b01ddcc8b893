//! The error behind one of ours.

use std::any::Any;
use std::error::Error;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

/// Our errors are unwind-safe, and callers may rely on that. Nothing changes a cause once it is kept.
pub(super) struct Cause(AssertUnwindSafe<Arc<dyn Error + Send + Sync>>);

impl Cause {
    /// Keeps an error of Diesel whole. Any other may not be `Send`, so its messages are copied.
    pub fn of(error: impl Error + 'static) -> Self {
        let messages = Messages::of(&error, &str::to_owned);
        let error: Box<dyn Any> = Box::new(error);
        match error.downcast::<diesel::result::Error>() {
            Ok(of_diesel) => Self(AssertUnwindSafe(Arc::new(*of_diesel))),
            Err(_) => Self(AssertUnwindSafe(Arc::new(messages))),
        }
    }

    /// The same cause with `clean` applied to each message. If that changes none, it is kept as it is.
    pub fn cleaned(&self, clean: &dyn Fn(&str) -> String) -> Self {
        let cleaned = Messages::of(self.as_error(), clean);
        if cleaned == Messages::of(self.as_error(), &str::to_owned) {
            return self.clone();
        }
        Self(AssertUnwindSafe(Arc::new(cleaned)))
    }

    pub fn as_error(&self) -> &(dyn Error + 'static) {
        &**self.0
    }
}

impl Clone for Cause {
    fn clone(&self) -> Self {
        Self(AssertUnwindSafe(Arc::clone(&self.0)))
    }
}

/// The message of an error, and those of its sources.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
struct Messages {
    message: String,
    source: Option<Box<Self>>,
}

impl Messages {
    fn of(error: &dyn Error, clean: &dyn Fn(&str) -> String) -> Self {
        let source = error.source().map(|source| Box::new(Self::of(source, clean)));
        Self { message: clean(&error.to_string()), source }
    }
}
