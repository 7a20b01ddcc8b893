//! The three ways to fail: a run, an event, and a write.

mod cause;
mod decode;
mod run;
mod store;

use supra_indexer_model::names::printable;

pub use decode::DecodeError;
pub use run::{Error, ErrorKind};
pub use store::StoreError;
pub(crate) use store::StoreErrorKind;

const MAX_REASON_CHARS: usize = 1_000;

macro_rules! into_boxed {
    ($($error:ty),*) => {$(
        impl From<$error> for Box<dyn std::error::Error + Send + Sync> {
            fn from(error: $error) -> Self {
                error.to_string().into()
            }
        }

        impl From<$error> for Box<dyn std::error::Error> {
            fn from(error: $error) -> Self {
                error.to_string().into()
            }
        }
    )*};
}

into_boxed!(DecodeError, StoreError);

/// The text of a caught panic.
pub(crate) fn panic_message(payload: &(dyn std::any::Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    format!(
        "panicked: {}",
        text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
    )
}

/// `reason`, cut to a size and made safe to store and to print.
pub(crate) fn printable_reason(reason: &str) -> String {
    printable(&reason.chars().take(MAX_REASON_CHARS).collect::<String>())
}
