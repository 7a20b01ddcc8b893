//! Handlers of SIGINT and SIGTERM that are taken out again when nobody listens.
//!
//! Tokio and `signal-hook` never take theirs out, and cannot say whether the program listens too.
//! After a run, they would leave a choice between killing a program that has its own handler, and
//! ignoring the signal in one that has none.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::{mem, ptr, thread};

use libc::{SIGINT, SIGTERM, sigaction, siginfo_t};
use parking_lot::Mutex;
use tokio::sync::watch;

type PlainHandler = extern "C" fn(c_int);
type HandlerWithInfo = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// Changes at each signal.
static ARRIVALS: LazyLock<watch::Sender<()>> = LazyLock::new(|| watch::Sender::new(()));

/// A handler may take no lock, so it writes a byte here, and a thread passes that on to [`ARRIVALS`].
static SOCKET: OnceLock<UnixStream> = OnceLock::new();

static LISTENER_COUNT: Mutex<usize> = Mutex::new(0);
static SLOTS: [Slot; 2] = [Slot::new(SIGINT), Slot::new(SIGTERM)];

/// Listens to both signals until it is dropped.
pub(super) struct Signals(watch::Receiver<()>);

impl Signals {
    pub fn listen() -> io::Result<Self> {
        let arrivals = ARRIVALS.subscribe();
        let mut listener_count = LISTENER_COUNT.lock();
        if SOCKET.get().is_none() {
            let socket = start_relay()?;
            SOCKET.get_or_init(|| socket);
        }
        SLOTS.iter().try_for_each(Slot::install)?;
        *listener_count += 1;
        Ok(Self(arrivals))
    }

    pub async fn next(&mut self) {
        // The sender is static, so this cannot fail.
        let _ = self.0.changed().await;
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        let mut listener_count = LISTENER_COUNT.lock();
        *listener_count -= 1;
        if *listener_count == 0 {
            SLOTS.iter().for_each(Slot::uninstall);
        }
    }
}

/// Starts the thread that tells the listeners of each byte written to the socket that it returns.
fn start_relay() -> io::Result<UnixStream> {
    let (writer, mut reader) = UnixStream::pair()?;
    writer.set_nonblocking(true)?;
    let relay = move || {
        while reader.read_exact(&mut [0]).is_ok() {
            ARRIVALS.send_replace(());
        }
    };
    thread::Builder::new().name("indexer-signals".to_owned()).spawn(relay)?;
    Ok(writer)
}

/// One signal, and what the process did with it before our handler was installed.
struct Slot {
    signal: c_int,
    /// It is `Some` while our handler is installed.
    previous: Mutex<Option<sigaction>>,
    /// The address of the program's handler, by its kind, or else 0. Ours reads these without a lock.
    plain_handler: AtomicUsize,
    handler_with_info: AtomicUsize,
}

impl Slot {
    const fn new(signal: c_int) -> Self {
        Self {
            signal,
            previous: Mutex::new(None),
            plain_handler: AtomicUsize::new(0),
            handler_with_info: AtomicUsize::new(0),
        }
    }

    fn install(&self) -> io::Result<()> {
        let mut previous = self.previous.lock();
        if previous.is_some() {
            return Ok(());
        }
        let mut ours = blank_action();
        ours.sa_sigaction = our_handler();
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        let replaced = self.swap_action(Some(&ours))?;

        let address = match replaced.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN => 0,
            // Whoever kept ours and has put it back must not make it call itself.
            address if address == our_handler() => 0,
            address => address,
        };
        let takes_info = replaced.sa_flags & libc::SA_SIGINFO != 0;
        let (plain, with_info) = if takes_info { (0, address) } else { (address, 0) };
        self.plain_handler.store(plain, Ordering::SeqCst);
        self.handler_with_info.store(with_info, Ordering::SeqCst);
        *previous = Some(replaced);
        Ok(())
    }

    /// A handler that the program has installed since stays. Tokio's goes on calling ours, which
    /// does nothing while nobody listens.
    fn uninstall(&self) {
        let is_ours = |action: sigaction| action.sa_sigaction == our_handler();
        if self.swap_action(None).is_ok_and(is_ours) {
            let previous = self.previous.lock().take();
            // The system takes back an action that it has given.
            drop(self.swap_action(previous.as_ref()));
        }
    }

    /// Returns the signal's action, and replaces it if there is a `new` one.
    fn swap_action(&self, new: Option<&sigaction>) -> io::Result<sigaction> {
        let mut old = blank_action();
        let new = new.map_or(ptr::null(), ptr::from_ref);
        // SAFETY: `old` can be written, and `new` is null, our action or one that the process had.
        match unsafe { libc::sigaction(self.signal, new, &raw mut old) } {
            0 => Ok(old),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

fn blank_action() -> sigaction {
    // SAFETY: it is a C struct, in which zeros mean the default action with no flags and no mask.
    unsafe { mem::zeroed() }
}

fn our_handler() -> usize {
    /// A function may have several addresses, so one is kept to compare with.
    static HANDLER: HandlerWithInfo = handle;
    HANDLER as usize
}

/// Tells the listeners, and calls the handler that the program had. It may interrupt any code, so it
/// takes no lock and allocates nothing.
extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    if let Some(mut socket) = SOCKET.get() {
        // It fails only if the socket is full, and then the listeners will hear anyway.
        drop(socket.write_all(&[0]));
    }
    let Some(slot) = SLOTS.iter().find(|slot| slot.signal == signal) else { return };
    let plain = slot.plain_handler.load(Ordering::SeqCst);
    let with_info = slot.handler_with_info.load(Ordering::SeqCst);
    // SAFETY: each address is 0, which is `None`, or that of a handler of that kind for this signal.
    let (plain, with_info) = unsafe {
        (
            mem::transmute::<usize, Option<PlainHandler>>(plain),
            mem::transmute::<usize, Option<HandlerWithInfo>>(with_info),
        )
    };
    if let Some(handler) = plain {
        handler(signal);
    }
    if let Some(handler) = with_info {
        handler(signal, info, context);
    }
}
