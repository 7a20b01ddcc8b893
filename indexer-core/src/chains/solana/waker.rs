//! `logsSubscribe`, as news that a poll is worth making now. Nothing depends on it.
//!
//! Each notification holds a transaction's logs, and providers bill for those bytes. So the socket is
//! open only for programs that are indexed at the tip, and only while they are too quiet to be found
//! by every poll anyway.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::Error;
use crate::config::NodeSettings;
use crate::net::http::Http;
use crate::net::websocket::{self, WebSocket};
use crate::net::{Caps, Fault};
use crate::retry::Backoff;

/// A quiet program and a dead socket look alike, so the socket is renewed after this long.
const SILENCE: Duration = Duration::from_secs(120);
const OPEN_TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

/// The programs are busy once more than this many notifications have come in as many polls.
const BUSY_SAMPLE: u32 = 10;
/// While they are busy the tip is polled at least this often, as the notifications would have had it.
const SLOWEST_BUSY_POLL: Duration = Duration::from_secs(1);
/// How long the socket then stays closed. That doubles for as long as they are still busy afterwards.
const FIRST_REST: Duration = Duration::from_secs(30);
const LONGEST_REST: Duration = Duration::from_secs(600);

/// Where the WebSocket may be, in the order in which to try.
pub(super) fn places(
    settings: &NodeSettings,
    nodes: &[&Http],
    caps: Caps,
) -> Result<Vec<Http>, Error> {
    let Some(node) = nodes.first().filter(|_| settings.streams && websocket::IS_BUILT) else {
        return Ok(Vec::new());
    };
    if let Some(url) = settings.streaming_url.clone() {
        return Ok(vec![settings.stream_at(url, nodes, caps)?]);
    }
    let mut places = vec![(*node).clone()];
    // A provider serves it at the node's own URL, and a bare validator on the next port.
    let mut url = node.base().clone();
    let next_port = url.port().and_then(|port| port.checked_add(1));
    if next_port.is_some() && url.set_port(next_port).is_ok() {
        places.push(node.at(url)?);
    }
    Ok(places)
}

/// Opens a socket at `place`, and asks it for the transactions of `programs`.
pub(super) async fn subscribe(
    place: &Http,
    programs: &BTreeSet<String>,
) -> Result<WebSocket, Fault> {
    // A subscription takes one address.
    let request = |(id, program): (usize, &String)| {
        let params = json!([{ "mentions": [program] }, { "commitment": "finalized" }]);
        json!({ "jsonrpc": "2.0", "id": id, "method": "logsSubscribe", "params": params })
            .to_string()
    };
    let requests: Vec<_> = programs.iter().enumerate().map(request).collect();
    let opening = WebSocket::open(place, &requests);
    timeout(place.limiter().paced_timeout(OPEN_TIMEOUT), opening)
        .await
        .unwrap_or(Err(Fault::TimedOut))
}

pub(super) struct Waker {
    places: Vec<Http>,
    busy_poll: Duration,
    /// The program of each collector that has caught up.
    caught_up: watch::Sender<BTreeMap<usize, String>>,
}

/// Why a socket was closed.
enum End {
    Busy,
    Lost,
    OtherPrograms,
}

impl Waker {
    pub fn new(places: Vec<Http>, poll_interval: Duration) -> Self {
        let busy_poll = poll_interval.min(SLOWEST_BUSY_POLL);
        Self { places, busy_poll, caught_up: watch::Sender::default() }
    }

    pub fn set_caught_up(&self, collector: usize, program: &str, has_caught_up: bool) {
        self.caught_up.send_if_modified(|all| match has_caught_up {
            true => all.insert(collector, program.to_owned()).is_none(),
            false => all.remove(&collector).is_some(),
        });
    }

    /// Calls `wake` whenever a program that has caught up may have a new transaction.
    pub async fn run(&self, wake: impl Fn()) {
        let Some(first_place) = self.places.first() else { return };
        let mut backoff = Backoff::up_to(LONGEST_RETRY);
        let mut rest = FIRST_REST;
        let mut has_told_of_absence = false;
        loop {
            let programs = self.programs_once(|programs| !programs.is_empty()).await;
            let began = Instant::now();
            let Some(socket) = self.open(&programs).await else {
                if !std::mem::replace(&mut has_told_of_absence, true) {
                    tracing::info!(
                        "{} has no WebSocket for now, so new transactions wait for the next poll",
                        first_place.name()
                    );
                }
                backoff.wait().await;
                continue;
            };
            let end = tokio::select! {
                end = self.listen(socket, programs.len(), &wake) => end,
                _ = self.programs_once(|now| *now != programs) => End::OtherPrograms,
            };
            if began.elapsed() > LONGEST_RETRY {
                backoff = Backoff::up_to(LONGEST_RETRY);
                rest = FIRST_REST;
            }
            match end {
                End::Busy => {
                    if rest == FIRST_REST {
                        tracing::info!(
                            "transactions come faster than polls, so the WebSocket is closed for now"
                        );
                    }
                    self.poll_for(rest, &wake).await;
                    rest = (2 * rest).min(LONGEST_REST);
                }
                End::Lost => backoff.wait().await,
                End::OtherPrograms => {}
            }
        }
    }

    /// The programs that have caught up, as soon as they are as `is_awaited` wants them.
    async fn programs_once(
        &self,
        is_awaited: impl Fn(&BTreeSet<String>) -> bool,
    ) -> BTreeSet<String> {
        let mut changes = self.caught_up.subscribe();
        loop {
            let programs = changes.borrow_and_update().values().cloned().collect();
            if is_awaited(&programs) {
                return programs;
            }
            // It cannot fail, since `self` holds the sender.
            let _ = changes.changed().await;
        }
    }

    async fn open(&self, programs: &BTreeSet<String>) -> Option<WebSocket> {
        for place in &self.places {
            match subscribe(place, programs).await {
                Ok(socket) => {
                    tracing::debug!("subscribed to new transactions at {}", place.name());
                    return Some(socket);
                }
                Err(Fault::Throttled { wait: Some(wait) }) => sleep(wait).await,
                Err(fault) => tracing::debug!("no WebSocket at {}: {fault}", place.name()),
            }
        }
        None
    }

    async fn listen(&self, mut socket: WebSocket, subscriptions: usize, wake: impl Fn()) -> End {
        let mut sample_began = Instant::now();
        // Each subscription is acknowledged, which is no sign of a busy program.
        let mut allowance = BUSY_SAMPLE as usize + subscriptions;
        while let Ok(Ok(_)) = timeout(SILENCE, socket.receive()).await {
            wake();
            if sample_began.elapsed() > BUSY_SAMPLE * self.busy_poll {
                sample_began = Instant::now();
                allowance = BUSY_SAMPLE as usize;
            }
            if allowance == 0 {
                return End::Busy;
            }
            allowance -= 1;
        }
        End::Lost
    }

    async fn poll_for(&self, duration: Duration, wake: impl Fn()) {
        let began = Instant::now();
        while began.elapsed() < duration {
            sleep(self.busy_poll).await;
            wake();
        }
    }
}
