//! How one kind of lookup gets its answers, with its types erased.

use std::time::Duration;

use futures_util::future::BoxFuture;

use super::Lookup;
use super::view::View;
use crate::entity::Key;
use crate::value::{Cell, Input};
use crate::{DecodeError, Entity, StoreError};

/// The cells of a key, or of the other fields of a row.
pub(super) type Cells = Vec<Cell<'static>>;

/// How a lookup gets its answers.
#[derive(Clone)]
pub struct Method {
    pub(super) question: Question,
    pub(super) refresh: Option<Duration>,
}

#[derive(Clone)]
pub(super) enum Question {
    Coin { decode: Decode },
    View { view: View, decode: Decode },
    Function { fetch: Fetch, concurrency: usize, version: u32 },
}

/// From a key and the node's results to the rest of the row.
pub(super) type Decode = fn(Cells, &str) -> Result<Cells, DecodeError>;
/// From a key to the rest of its row.
pub(super) type Fetch = fn(Cells) -> BoxFuture<'static, Result<Cells, StoreError>>;

/// A row whose fields beside the key are a node's results, in their order.
pub trait FromResults: Entity {
    /// `results` is an array.
    fn from_results(key: Self::Key, results: Input<'_>) -> Result<Self, DecodeError>;
}

impl Method {
    /// `function` has a `_` for each part of the key that `is_type_argument`.
    pub fn of_view<V: FromResults>(
        function: &str,
        is_type_argument: &'static [bool],
        refresh_seconds: Option<u32>,
    ) -> Self {
        let function = function.parse().expect("a type reads back as it was written");
        Self {
            question: Question::View {
                view: View { function, is_type_argument },
                decode: decode::<V>,
            },
            refresh: refresh_seconds.map(|seconds| Duration::from_secs(seconds.into())),
        }
    }

    pub(super) fn of_coin<C: FromResults>() -> Self {
        Self { question: Question::Coin { decode: decode::<C> }, refresh: None }
    }

    pub(super) fn of_function<L: Lookup>() -> Self {
        let concurrency = L::CONCURRENCY.max(1);
        Self {
            question: Question::Function { fetch: fetch::<L>, concurrency, version: L::VERSION },
            refresh: L::REFRESH,
        }
    }
}

impl Question {
    /// Changes when the stored answers are of no more use. Checkpoints hold a hash of it.
    pub fn fingerprint(&self) -> String {
        match self {
            Self::Coin { .. } => "coin".to_owned(),
            Self::View { view, .. } => format!("{} {:?}", view.function, view.is_type_argument),
            Self::Function { version, .. } => format!("function {version}"),
        }
    }
}

fn decode<V: FromResults>(key: Cells, results: &str) -> Result<Cells, DecodeError> {
    let key = V::Key::from_cells(&mut key.into_iter())?;
    values_of(V::from_results(key, Input::from_node(results))?)
}

fn fetch<L: Lookup>(key: Cells) -> BoxFuture<'static, Result<Cells, StoreError>> {
    Box::pin(async move {
        let key = L::Key::from_cells(&mut key.into_iter()).map_err(StoreError::new)?;
        let row = L::fetch(key).await?;
        values_of(row).map_err(|error| {
            StoreError::rejection(format_args!("its row cannot be stored: {error}"))
        })
    })
}

fn values_of<E: Entity>(mut row: E) -> Result<Cells, DecodeError> {
    row.normalize()?;
    let mut cells = Vec::new();
    row.push_values(&mut cells);
    Ok(cells.into_iter().map(Cell::into_owned).collect())
}
