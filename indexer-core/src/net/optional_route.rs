//! A faster way to ask that only some nodes have. Whoever uses one also has a way that every node has.

use std::fmt::Display;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{Fault, Lane, Node, Nodes};
use crate::Error;
use crate::height::Height;

/// A route that has failed is tried again after this long. The node may be upgraded, or one host may mix versions.
const OFF_TIME: Duration = Duration::from_secs(300);
/// A node may answer a route that it lacks with any fault, so few tries are made until the route has worked.
const TRIES_IF_UNPROVEN: u32 = 3;
const TRIES_IF_PROVEN: u32 = 8;

pub(crate) struct OptionalRoute {
    /// What the log calls it.
    name: &'static str,
    state: Mutex<State>,
}

#[derive(Clone, Copy)]
enum State {
    Untried,
    Proven,
    Off {
        since: Instant,
    },
    /// It has given a wrong answer.
    Distrusted,
}

impl OptionalRoute {
    pub fn new(name: &'static str) -> Self {
        Self { name, state: Mutex::new(State::Untried) }
    }

    /// Whether it is worth a try.
    pub fn is_on(&self) -> bool {
        match *self.state.lock() {
            State::Untried | State::Proven => true,
            State::Off { since } => since.elapsed() >= OFF_TIME,
            State::Distrusted => false,
        }
    }

    /// Stops its use for the rest of the run, since it has given a wrong answer. `reason` must be fit to print.
    pub fn distrust(&self, reason: impl Display) {
        let before = std::mem::replace(&mut *self.state.lock(), State::Distrusted);
        if !matches!(before, State::Distrusted) {
            tracing::warn!("going on without {}: {reason}", self.name);
        }
    }

    fn turn_off(&self, fault: &Fault) {
        let mut state = self.state.lock();
        match *state {
            State::Untried | State::Proven => {
                tracing::info!("going on without {}: {fault}", self.name)
            }
            State::Off { .. } => {}
            State::Distrusted => return,
        }
        *state = State::Off { since: Instant::now() };
    }

    /// Like [`Nodes::ask_about`]. `None` means that the route is off, which a refusal or a lasting fault brings about.
    pub async fn ask<'a, N: Node, T, F>(
        &self,
        nodes: &'a Nodes<N>,
        height: Height,
        lane: Lane,
        request: impl Fn(&'a N) -> F,
    ) -> Result<Option<T>, Error>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        if !self.is_on() {
            return Ok(None);
        }
        let failures = AtomicU32::new(0);
        nodes.ask_about(height, lane, |node| self.try_once(request(node), &failures)).await
    }

    async fn try_once<T>(
        &self,
        request: impl Future<Output = Result<T, Fault>>,
        failures: &AtomicU32,
    ) -> Result<Option<T>, Fault> {
        if !self.is_on() {
            return Ok(None);
        }
        let fault = match request.await {
            // Another request may have turned it off meanwhile.
            Ok(_) if !self.is_on() => return Ok(None),
            Ok(reply) => {
                *self.state.lock() = State::Proven;
                return Ok(Some(reply));
            }
            Err(fault) => fault,
        };
        let Some(tries) = self.tries_for(&fault) else { return Err(fault) };
        if failures.fetch_add(1, Ordering::Relaxed) + 1 < tries {
            return Err(fault);
        }
        self.turn_off(&fault);
        match fault {
            // The limiter must learn of it. The next try finds the route off.
            Fault::Throttled { .. } => Err(fault),
            _ => Ok(None),
        }
    }

    /// How often one request may fail with `fault`. There is no limit if any other request would have met it too.
    fn tries_for(&self, fault: &Fault) -> Option<u32> {
        let is_proven = matches!(*self.state.lock(), State::Proven);
        match fault {
            Fault::Refused(_) | Fault::TooLarge { .. } => Some(1),
            Fault::OtherChain(_) => None,
            Fault::Down(_) | Fault::Unusable(_) if is_proven => None,
            _ if is_proven => Some(TRIES_IF_PROVEN),
            _ => Some(TRIES_IF_UNPROVEN),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many tries with `fault` it takes to turn `route` off, if 20 do.
    async fn tries_until_off(route: &OptionalRoute, fault: Fault) -> Option<u32> {
        let failures = AtomicU32::new(0);
        for tries in 1..=20 {
            let _ = route.try_once::<()>(async { Err(fault.clone()) }, &failures).await;
            if !route.is_on() {
                return Some(tries);
            }
        }
        None
    }

    #[tokio::test(start_paused = true)]
    async fn a_route_that_has_worked_outlasts_an_outage_and_one_that_is_off_is_tried_again() {
        let route = OptionalRoute::new("batches");
        let throttled = Fault::Throttled { wait: None };
        assert_eq!(tries_until_off(&route, throttled.clone()).await, Some(TRIES_IF_UNPROVEN));
        assert_eq!(route.try_once(async { Ok(1) }, &AtomicU32::new(0)).await, Ok(None));

        tokio::time::advance(OFF_TIME).await;
        assert_eq!(route.try_once(async { Ok(1) }, &AtomicU32::new(0)).await, Ok(Some(1)));
        assert_eq!(tries_until_off(&route, Fault::Down(String::new())).await, None);
        assert_eq!(tries_until_off(&route, throttled).await, Some(TRIES_IF_PROVEN));

        tokio::time::advance(OFF_TIME).await;
        assert_eq!(tries_until_off(&route, Fault::Refused(String::new())).await, Some(1));

        route.distrust("it is wrong");
        tokio::time::advance(OFF_TIME).await;
        assert!(!route.is_on());
    }
}
