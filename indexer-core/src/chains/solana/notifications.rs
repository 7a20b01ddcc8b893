//! `logsSubscribe`, as a sign that a poll is worth making now. Nothing depends on it.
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
const FIRST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

/// Where the WebSocket may be, in the order in which to try.
pub(super) fn servers(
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
    let mut servers = vec![(*node).clone()];
    // A provider serves it at the node's own URL, and a bare validator on the next port.
    let mut url = node.base().clone();
    let next_port = url.port().and_then(|port| port.checked_add(1));
    if next_port.is_some() && url.set_port(next_port).is_ok() {
        servers.push(node.at(url)?);
    }
    Ok(servers)
}

/// Opens a socket at `server`, and asks it for the transactions of `programs`.
pub(super) async fn subscribe(
    server: &Http,
    programs: &BTreeSet<String>,
) -> Result<WebSocket, Fault> {
    // A subscription takes one address.
    let request = |(id, program): (usize, &String)| {
        let params = json!([{ "mentions": [program] }, { "commitment": "finalized" }]);
        json!({ "jsonrpc": "2.0", "id": id, "method": "logsSubscribe", "params": params })
            .to_string()
    };
    let requests: Vec<_> = programs.iter().enumerate().map(request).collect();
    let opening = WebSocket::open(server, &requests);
    timeout(server.limiter().paced_timeout(OPEN_TIMEOUT), opening)
        .await
        .unwrap_or(Err(Fault::TimedOut))
}

pub(super) struct Notifications {
    servers: Vec<Http>,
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

impl Notifications {
    pub fn new(servers: Vec<Http>, poll_interval: Duration) -> Self {
        let busy_poll = poll_interval.min(SLOWEST_BUSY_POLL);
        Self { servers, busy_poll, caught_up: watch::Sender::default() }
    }

    pub fn set_caught_up(&self, collector: usize, program: &str, has_caught_up: bool) {
        self.caught_up.send_if_modified(|all| match has_caught_up {
            true => all.insert(collector, program.to_owned()).is_none(),
            false => all.remove(&collector).is_some(),
        });
    }

    /// Calls `poll_tip` whenever a program that has caught up may have a new transaction.
    pub async fn run(&self, poll_tip: impl Fn()) {
        let Some(first_server) = self.servers.first() else { return };
        let mut backoff = Backoff::up_to(LONGEST_RETRY);
        let mut pause = FIRST_PAUSE;
        let mut has_logged_absence = false;
        loop {
            let programs = self.wait_for_programs(|programs| !programs.is_empty()).await;
            let began = Instant::now();
            let Some(socket) = self.open(&programs).await else {
                if !has_logged_absence {
                    has_logged_absence = true;
                    tracing::info!(
                        "{} has no WebSocket for now, so new transactions wait for the next poll",
                        first_server.name()
                    );
                }
                backoff.wait().await;
                continue;
            };
            let end = tokio::select! {
                end = self.listen(socket, programs.len(), &poll_tip) => end,
                _ = self.wait_for_programs(|now| *now != programs) => End::OtherPrograms,
            };
            if began.elapsed() > LONGEST_RETRY {
                backoff = Backoff::up_to(LONGEST_RETRY);
                pause = FIRST_PAUSE;
            }
            match end {
                End::Busy => {
                    if pause == FIRST_PAUSE {
                        tracing::info!(
                            "transactions come faster than polls, so the WebSocket is closed for now"
                        );
                    }
                    self.poll_for(pause, &poll_tip).await;
                    pause = (2 * pause).min(LONGEST_PAUSE);
                }
                End::Lost => backoff.wait().await,
                End::OtherPrograms => {}
            }
        }
    }

    /// The programs that have caught up, as soon as they are as `is_awaited` wants them.
    async fn wait_for_programs(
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
        for server in &self.servers {
            match subscribe(server, programs).await {
                Ok(socket) => {
                    tracing::debug!("subscribed to new transactions at {}", server.name());
                    return Some(socket);
                }
                Err(Fault::Throttled { wait: Some(wait) }) => sleep(wait).await,
                Err(fault) => tracing::debug!("no WebSocket at {}: {fault}", server.name()),
            }
        }
        None
    }

    async fn listen(
        &self,
        mut socket: WebSocket,
        subscriptions: usize,
        poll_tip: impl Fn(),
    ) -> End {
        let mut sample_began = Instant::now();
        // Each subscription is acknowledged, which is no sign of a busy program.
        let mut allowance = BUSY_SAMPLE as usize + subscriptions;
        while let Ok(Ok(_)) = timeout(SILENCE, socket.receive()).await {
            poll_tip();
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

    async fn poll_for(&self, duration: Duration, poll_tip: impl Fn()) {
        let began = Instant::now();
        while began.elapsed() < duration {
            sleep(self.busy_poll).await;
            poll_tip();
        }
    }
}
