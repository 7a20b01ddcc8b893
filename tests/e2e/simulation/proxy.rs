//! Stands between the indexer and Postgres, and drops connections at the worst moments.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::{io, thread};

#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    BeforeCommit,
    /// The server commits, and the client never hears of it.
    AfterCommit,
}

pub struct Proxy {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// For the next commits that move a checkpoint.
    planned: Vec<Cut>,
    clients: Vec<Weak<TcpStream>>,
    is_closed: bool,
}

impl Proxy {
    pub fn start(server_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let this = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = Arc::clone(&this.state);
        thread::spawn(move || {
            for client in
                listener.incoming().flatten().take_while(|_| !state.lock().unwrap().is_closed)
            {
                let (client, state) = (Arc::new(client), Arc::clone(&state));
                state.lock().unwrap().clients.push(Arc::downgrade(&client));
                thread::spawn(move || relay(&client, server_port, &state));
            }
        });
        this
    }

    pub fn plan(&self, cut: Cut, times: usize) {
        self.state.lock().unwrap().planned = vec![cut; times];
    }

    pub fn cut_all(&self) {
        let clients = std::mem::take(&mut self.state.lock().unwrap().clients);
        clients
            .iter()
            .filter_map(Weak::upgrade)
            .for_each(|client| drop(client.shutdown(Shutdown::Both)));
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.state.lock().unwrap().is_closed = true;
        // Wakes the thread that accepts.
        drop(TcpStream::connect(self.address));
    }
}

fn relay(client: &TcpStream, server_port: u16, state: &Mutex<State>) -> io::Result<()> {
    let server = TcpStream::connect(("127.0.0.1", server_port))?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    thread::scope(|scope| {
        scope.spawn(|| io::copy(&mut &server, &mut &*client).and(client.shutdown(Shutdown::Both)));
        forward(client, &server, state).and(server.shutdown(Shutdown::Write))
    })
}

fn forward(mut client: &TcpStream, mut server: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let (mut buffer, mut has_moved) = ([0; 16 << 10], false);
    while let length @ 1.. = client.read(&mut buffer)? {
        let text = String::from_utf8_lossy(&buffer[..length]);
        has_moved |= text.contains(r#"SET "block_height" ="#);
        let is_target = text.contains("COMMIT") && std::mem::take(&mut has_moved);
        let cut = is_target.then(|| state.lock().unwrap().planned.pop()).flatten();
        if cut.is_some() {
            client.shutdown(Shutdown::Both)?;
        }
        if cut != Some(Cut::BeforeCommit) {
            server.write_all(&buffer[..length])?;
        }
    }
    Ok(())
}
