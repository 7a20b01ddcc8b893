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
    Off { since: Instant },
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
        }
    }

    /// Stops its use for a while. `reason` must be fit to print.
    pub fn turn_off(&self, reason: impl Display) {
        let before =
            std::mem::replace(&mut *self.state.lock(), State::Off { since: Instant::now() });
        if !matches!(before, State::Off { .. }) {
            tracing::info!("going on without {}: {reason}", self.name);
        }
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
        match request.await {
            // Another request may have turned it off meanwhile.
            Ok(_) if !self.is_on() => Ok(None),
            Ok(reply) => {
                *self.state.lock() = State::Proven;
                Ok(Some(reply))
            }
            Err(fault) if self.is_lasting(&fault, failures) => {
                self.turn_off(fault);
                Ok(None)
            }
            Err(fault) => Err(fault),
        }
    }

    /// Counts `fault` among the `failures` of one request, unless any other request would have met it too.
    fn is_lasting(&self, fault: &Fault, failures: &AtomicU32) -> bool {
        let is_proven = matches!(*self.state.lock(), State::Proven);
        let tries = match fault {
            Fault::Refused(_) | Fault::TooLarge { .. } => return true,
            Fault::OtherChain(_) => return false,
            Fault::Throttled { .. } | Fault::Down(_) | Fault::Unusable(_) if is_proven => {
                return false;
            }
            _ if is_proven => TRIES_IF_PROVEN,
            _ => TRIES_IF_UNPROVEN,
        };
        failures.fetch_add(1, Ordering::Relaxed) + 1 >= tries
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many tries with `fault` it takes to turn `route` off, if 20 do.
    async fn tries_until_off(route: &OptionalRoute, fault: Fault) -> Option<u32> {
        let failures = AtomicU32::new(0);
        for tries in 1..=20 {
            if route.try_once::<()>(async { Err(fault.clone()) }, &failures).await == Ok(None) {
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
        assert_eq!(tries_until_off(&route, throttled).await, None);
        assert_eq!(tries_until_off(&route, Fault::Down(String::new())).await, None);
        assert_eq!(
            tries_until_off(&route, Fault::Busy(String::new())).await,
            Some(TRIES_IF_PROVEN)
        );

        tokio::time::advance(OFF_TIME).await;
        assert_eq!(tries_until_off(&route, Fault::Refused(String::new())).await, Some(1));
    }
}
