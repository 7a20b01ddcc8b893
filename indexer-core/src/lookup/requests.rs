//! One try at each of some keys, with as many requests in flight as their asker takes.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use supra_indexer_model::names::excerpt;
use tokio::task::{Id, JoinSet};
use tokio::time::{Instant, timeout_at};

use super::asker::{Answer, Asker, Outcome, Wanted};
use crate::StoreError;

/// Answers are gathered for this long before they are stored, unless there are this many.
const GATHERING_TIME: Duration = Duration::from_millis(200);
const MAX_GATHERED: usize = 1_000;

/// Dropping it cancels its requests.
pub(super) struct Requests {
    asker: Arc<Asker>,
    unasked: VecDeque<Wanted>,
    /// The keys that are yet to be asked for, each in a request of its own.
    unasked_alone: VecDeque<Wanted>,
    /// Each runs as a task, so that a panic is one more failure.
    in_flight: JoinSet<Vec<Outcome>>,
    keys_in_flight: HashMap<Id, Arc<[Wanted]>>,
    failures: Option<Failures>,
}

/// The keys that are worth another try.
pub(super) struct Failures {
    pub keys: Vec<Wanted>,
    /// That of the first, which it names.
    pub reason: StoreError,
}

impl Requests {
    pub fn new(asker: &Arc<Asker>, keys: Vec<Wanted>) -> Self {
        Self {
            asker: Arc::clone(asker),
            unasked: keys.into(),
            unasked_alone: VecDeque::new(),
            in_flight: JoinSet::new(),
            keys_in_flight: HashMap::new(),
            failures: None,
        }
    }

    /// Some more answers. There are none once each key has an answer or has failed.
    pub async fn next_answers(&mut self) -> Vec<(Wanted, Answer)> {
        let mut answers = Vec::new();
        while answers.is_empty() && self.take_reply(&mut answers).await {}
        let deadline = Instant::now() + GATHERING_TIME;
        while answers.len() < MAX_GATHERED
            && timeout_at(deadline, self.take_reply(&mut answers)).await == Ok(true)
        {}
        self.start_requests();
        answers
    }

    pub fn into_failures(self) -> Option<Failures> {
        self.failures
    }

    /// Waits for one request to end, and returns false if none is left. Dropping the future loses nothing.
    async fn take_reply(&mut self, answers: &mut Vec<(Wanted, Answer)>) -> bool {
        self.start_requests();
        let Some(ended) = self.in_flight.join_next_with_id().await else { return false };
        let (id, outcomes) = match ended {
            Ok((id, outcomes)) => (id, Ok(outcomes)),
            Err(panic) => (panic.id(), Err(StoreError::crash(panic))),
        };
        let keys = self.keys_in_flight.remove(&id).unwrap_or_default();
        let failed =
            |reason: StoreError| keys.iter().map(|_| Outcome::Failed(reason.clone())).collect();
        for (key, outcome) in keys.iter().cloned().zip(outcomes.unwrap_or_else(failed)) {
            match outcome {
                Outcome::Answered(answer) => answers.push((key, answer)),
                Outcome::AskAlone if keys.len() > 1 => self.unasked_alone.push_back(key),
                Outcome::AskAlone => {
                    self.add_failure(key, &StoreError::new("it has got no answer"))
                }
                Outcome::Failed(reason) => self.add_failure(key, &reason),
            }
        }
        true
    }

    fn start_requests(&mut self) {
        while self.in_flight.len() < self.asker.concurrency().max(1) {
            let count = self.asker.batch_size().max(1).min(self.unasked.len());
            let keys: Arc<[Wanted]> = match self.unasked_alone.pop_front() {
                Some(key) => [key].into(),
                None if count > 0 => self.unasked.drain(..count).collect(),
                None => return,
            };
            let (asker, asked) = (Arc::clone(&self.asker), Arc::clone(&keys));
            let task = self.in_flight.spawn(async move { asker.ask(&asked).await });
            self.keys_in_flight.insert(task.id(), keys);
        }
    }

    fn add_failure(&mut self, key: Wanted, reason: &StoreError) {
        // It counts as a failure of code, which `status` shows, even if it is about a database of the user's.
        let first = || Failures {
            keys: Vec::new(),
            reason: StoreError::new(format_args!(
                "the key {} has no answer: {reason}",
                excerpt(&key.text)
            )),
        };
        self.failures.get_or_insert_with(first).keys.push(key);
    }
}
