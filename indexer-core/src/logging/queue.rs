//! Lines that a thread of their own writes, so that a reader who stops reading stops nothing else.
//!
//! While the reader keeps up, a sender waits until its line is written. So no line is lost when the
//! process ends, even one that the program logs after its run. A writer that always returns at
//! once, such as that of `tracing-appender`, would need a guard in the program's `main` for that.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// About 10,000 ordinary lines. Those that would go past it are dropped.
const MAX_BYTES: usize = 1 << 20;

/// A line that takes longer than this to write shows that the reader has fallen behind.
const SEND_LIMIT: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<State>,
    line_sent: Condvar,
    emptied: Condvar,
}

#[derive(Default)]
struct State {
    lines: VecDeque<Vec<u8>>,
    /// The size of `lines`, and of the line that is being written.
    bytes: usize,
    /// How many lines were dropped and are yet to be reported.
    dropped: u64,
    /// While it is set, no sender waits.
    is_behind: bool,
}

impl State {
    fn is_empty(&self) -> bool {
        self.bytes == 0 && self.dropped == 0
    }
}

impl Queue {
    /// Starts the thread that calls `write`. Once it has caught up after dropping lines, it calls
    /// `report_dropped` with their number.
    pub fn start(
        write: impl FnMut(&[u8]) + Send + 'static,
        report_dropped: impl FnMut(u64) + Send + 'static,
    ) -> io::Result<Arc<Self>> {
        let queue = Arc::new(Self::default());
        let writer_queue = Arc::clone(&queue);
        let writer = thread::Builder::new().name("indexer-log".to_owned());
        writer.spawn(move || writer_queue.write_all(write, report_dropped))?;
        Ok(queue)
    }

    pub fn send(&self, line: &[u8]) {
        let mut state = self.state.lock();
        if state.bytes > 0 && state.bytes + line.len() > MAX_BYTES {
            state.dropped += 1;
            state.is_behind = true;
            return;
        }
        state.bytes += line.len();
        state.lines.push_back(line.to_vec());
        self.line_sent.notify_one();
        if !state.is_behind {
            state.is_behind = !self.wait_until_empty(&mut state, SEND_LIMIT);
        }
    }

    /// Waits up to `limit` for every line to be written, and returns whether all were.
    pub fn flush(&self, limit: Duration) -> bool {
        self.wait_until_empty(&mut self.state.lock(), limit)
    }

    fn wait_until_empty(&self, state: &mut MutexGuard<'_, State>, limit: Duration) -> bool {
        self.emptied.wait_while_for(state, |state| !state.is_empty(), limit);
        state.is_empty()
    }

    fn write_all(&self, mut write: impl FnMut(&[u8]), mut report_dropped: impl FnMut(u64)) {
        let mut state = self.state.lock();
        loop {
            if let Some(line) = state.lines.pop_front() {
                MutexGuard::unlocked(&mut state, || write(&line));
                state.bytes -= line.len();
            } else if state.dropped > 0 {
                let dropped = state.dropped;
                MutexGuard::unlocked(&mut state, || report_dropped(dropped));
                state.dropped -= dropped;
            } else {
                state.is_behind = false;
                self.emptied.notify_all();
                self.line_sent.wait(&mut state);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn an_unread_pipe_keeps_the_first_lines_in_order_and_the_rest_are_counted() {
        const LINES: usize = 4_000;
        let line = |number: usize| format!("{number:999}\n");
        let (mut reader, mut writer) = io::pipe().unwrap();
        let (report, reports) = mpsc::channel();
        let write = move |line: &[u8]| writer.write_all(line).unwrap();
        let queue = Queue::start(write, move |dropped| report.send(dropped).unwrap()).unwrap();
        (0..LINES).for_each(|number| queue.send(line(number).as_bytes()));
        assert!(!queue.flush(Duration::ZERO));

        let State { bytes, dropped, .. } = *queue.state.lock();
        assert!(bytes <= MAX_BYTES && dropped > 0, "{bytes} bytes, {dropped} dropped");
        let mut kept = vec![0; (LINES - dropped as usize) * line(0).len()];
        reader.read_exact(&mut kept).unwrap();
        let numbers = String::from_utf8(kept).unwrap();
        let numbers = numbers.lines().map(|line| line.trim().parse::<usize>().unwrap());
        assert!(numbers.is_sorted_by(|earlier, later| earlier < later));
        assert!(queue.flush(Duration::from_secs(120)));
        assert_eq!(Vec::from_iter(reports.try_iter()), [dropped]);
    }
}
