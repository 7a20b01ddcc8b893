//! From some keys to their answers, by one request to a node or one call of the user's function.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use super::LookupSpec;
use super::method::{Cells, Decode, Fetch, Question};
use super::spec::no_views;
use super::view::View;
use crate::chain_state::{ChainState, Reply, StateRoute, ViewCall};
use crate::db::column::ClientColumn;
use crate::height::Height;
use crate::progress::Cause;
use crate::raw_event::NodeJson;
use crate::value::FieldValue;
use crate::{Error, StoreError};

const FETCH_TIMEOUT: Duration = Duration::from_secs(60);
/// Requests past the nodes' window keep it full while answers are stored, and let it grow.
const WINDOWS_AHEAD: usize = 2;

/// A key that needs an answer.
#[derive(Clone)]
pub(super) struct Wanted {
    /// As its record has it.
    pub text: String,
    pub cells: Cells,
    /// The first block that names it.
    pub block: Height,
}

/// What is stored for a key: the rest of its row, or why there is none.
pub(super) type Answer = Result<Cells, String>;

pub(super) enum Outcome {
    Answered(Answer),
    /// Asking again may work.
    Failed(StoreError),
    /// It has got no answer as part of a batch.
    AskAlone,
}

pub(super) enum Asker {
    Coins {
        route: Arc<dyn StateRoute<String>>,
        decode: Decode,
    },
    Views {
        route: Arc<dyn StateRoute<ViewCall>>,
        decode: Decode,
        view: View,
        columns: Arc<[ClientColumn]>,
    },
    Function {
        fetch: Fetch,
        concurrency: usize,
    },
}

impl Asker {
    pub async fn new(lookup: &LookupSpec, chain: &dyn ChainState) -> Result<Arc<Self>, Error> {
        Ok(Arc::new(match lookup.method.question.clone() {
            Question::Coin { decode } => {
                Self::Coins { route: chain.routes().await?.coins?, decode }
            }
            Question::View { view, decode } => {
                let route = chain.routes().await?.views.ok_or_else(no_views)?;
                Self::Views { route, decode, view, columns: Arc::clone(&lookup.keys.columns) }
            }
            Question::Function { fetch, concurrency, .. } => Self::Function { fetch, concurrency },
        }))
    }

    /// How many keys [`Self::ask`] takes, for now.
    pub fn batch_size(&self) -> usize {
        match self {
            Self::Coins { route, .. } => route.batch_size(),
            Self::Views { route, .. } => route.batch_size(),
            Self::Function { .. } => 1,
        }
    }

    /// How many calls of [`Self::ask`] may run at once, for now.
    pub fn concurrency(&self) -> usize {
        match self {
            Self::Coins { route, .. } => WINDOWS_AHEAD * route.window(),
            Self::Views { route, .. } => WINDOWS_AHEAD * route.window(),
            Self::Function { concurrency, .. } => *concurrency,
        }
    }

    /// What holds a lookup up while no answer comes, and the words for that.
    pub fn hold_up(&self) -> (Cause, &'static str) {
        match self {
            Self::Coins { .. } | Self::Views { .. } => {
                (Cause::NodeAway, "no node has yet answered for its next keys")
            }
            Self::Function { .. } => (Cause::SlowCode, "its `fetch` has yet to return"),
        }
    }

    /// One outcome for each of `keys`.
    pub async fn ask(&self, keys: &[Wanted]) -> Vec<Outcome> {
        match self {
            Self::Coins { route, decode } => {
                let coin = |key: &Wanted| {
                    String::from_cell(key.cells[0].clone()).map_err(|error| error.to_string())
                };
                ask_node(&**route, keys, coin, *decode).await
            }
            Self::Views { route, decode, view, columns } => {
                ask_node(&**route, keys, |key| view.call(columns, &key.cells), *decode).await
            }
            Self::Function { fetch, .. } => {
                let mut outcomes = Vec::new();
                for key in keys {
                    outcomes.push(call_function(*fetch, key).await);
                }
                outcomes
            }
        }
    }
}

/// A key of which `question_of` can make no question is refused without a request.
async fn ask_node<Q>(
    route: &dyn StateRoute<Q>,
    keys: &[Wanted],
    question_of: impl Fn(&Wanted) -> Result<Q, String>,
    decode: Decode,
) -> Vec<Outcome> {
    let mut questions = Vec::new();
    let refusals =
        Vec::from_iter(keys.iter().map(|key| question_of(key).map(|it| questions.push(it)).err()));
    let block = keys.iter().map(|key| key.block).max().unwrap_or(Height::GENESIS);
    let replies =
        if questions.is_empty() { Ok(Vec::new()) } else { route.ask(&questions, block).await };
    let mut replies = match replies {
        Ok(replies) => replies.into_iter(),
        Err(error) => {
            return keys
                .iter()
                .map(|_| Outcome::Failed(StoreError::new(error.problem())))
                .collect();
        }
    };
    let outcome_of = |(key, refusal): (&Wanted, Option<String>)| match refusal
        .map(Reply::Refused)
        .or_else(|| replies.next())
        .unwrap_or(Reply::AskAlone)
    {
        Reply::Found(results) => match decode(key.cells.clone(), NodeJson::new(&results).clean()) {
            Ok(values) => Outcome::Answered(Ok(values)),
            Err(error) => Outcome::Failed(StoreError::new(format_args!(
                "the answer does not fit the struct: {error}"
            ))),
        },
        Reply::Refused(reason) => Outcome::Answered(Err(reason)),
        Reply::Failed(reason) => Outcome::Failed(StoreError::new(reason)),
        Reply::AskAlone => Outcome::AskAlone,
    };
    keys.iter().zip(refusals).map(outcome_of).collect()
}

async fn call_function(fetch: Fetch, key: &Wanted) -> Outcome {
    match timeout(FETCH_TIMEOUT, fetch(key.cells.clone())).await {
        Ok(Ok(values)) => Outcome::Answered(Ok(values)),
        Ok(Err(error)) if error.is_rejection() => Outcome::Answered(Err(error.to_string())),
        Ok(Err(error)) => Outcome::Failed(error),
        Err(_) => {
            Outcome::Failed(StoreError::new(format_args!("`fetch` took over {FETCH_TIMEOUT:?}")))
        }
    }
}
