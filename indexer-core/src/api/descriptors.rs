//! How many connections the API may have open, and leave the indexer the descriptors that it needs.

use crate::config::NodeSettings;

/// Beside the streams. More would only cost memory, however high the process's limit is.
const BUSY_CONNECTIONS: usize = 494;
const MIN_CONNECTIONS: usize = 16;

/// For database connections and files, node streams, sinks, name look-ups and the runtime.
const FIXED_DESCRIPTORS: usize = 128;
/// The highest of the chains' defaults for `--max-in-flight`.
const DEFAULT_IN_FLIGHT: usize = 64;

pub(super) fn max_connections(nodes: &NodeSettings, max_streams: usize) -> usize {
    // A quarter of the connections are never busy.
    let wanted = (max_streams + BUSY_CONNECTIONS) * 4 / 3;
    let Some(limit) = descriptor_limit() else { return wanted };
    let in_flight = nodes.caps(DEFAULT_IN_FLIGHT, None).in_flight;
    let requests = in_flight.saturating_mul(nodes.urls.len().max(1));
    // A request may open a connection while the one that it replaces is still open.
    let reserved = requests.saturating_mul(2).saturating_add(FIXED_DESCRIPTORS);
    let left = limit.saturating_sub(reserved).min(wanted);
    if left < MIN_CONNECTIONS {
        tracing::warn!(
            "the API takes only {MIN_CONNECTIONS} connections, since the process may open {limit} \
             files and the indexer may need {reserved}; raise `ulimit -n`, or lower `--max-in-flight`"
        );
    } else if left * 3 / 4 < max_streams {
        tracing::warn!(
            "the API has room for only {} of its {max_streams} streams, since the process may open \
             {limit} files; raise `ulimit -n`, or lower `--max-streams`",
            left * 3 / 4
        );
    }
    left.max(MIN_CONNECTIONS)
}

#[cfg(unix)]
fn descriptor_limit() -> Option<usize> {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current?;
    usize::try_from(limit).ok()
}

#[cfg(not(unix))]
fn descriptor_limit() -> Option<usize> {
    None
}
