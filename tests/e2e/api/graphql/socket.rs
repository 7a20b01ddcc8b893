//! A client of the protocol `graphql-transport-ws`.

use std::net::TcpStream;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::http::HeaderName;
use tokio_tungstenite::tungstenite::{self, HandshakeError, Message, WebSocket};

use crate::support::{Api, PATIENCE};

pub struct Socket(WebSocket<TcpStream>);

impl Socket {
    /// The error is the status of the refusal.
    pub fn connect(api: &Api, headers: &[(&'static str, &str)]) -> Result<Self, u16> {
        let mut request = format!("ws://{}/graphql", api.address).into_client_request().unwrap();
        for (name, value) in
            [("sec-websocket-protocol", "graphql-transport-ws")].iter().chain(headers)
        {
            request.headers_mut().insert(HeaderName::from_static(name), value.parse().unwrap());
        }
        let stream = TcpStream::connect(&api.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        match tungstenite::client(request, stream) {
            Ok((socket, _)) => Ok(Self(socket)),
            Err(HandshakeError::Failure(tungstenite::Error::Http(reply))) => {
                Err(reply.status().as_u16())
            }
            Err(error) => panic!("{error}"),
        }
    }

    /// One that has sent `connection_init` with this `payload`.
    pub fn greet(api: &Api, payload: Value) -> Self {
        let mut socket = Self::connect(api, &[]).unwrap();
        socket.send(json!({ "type": "connection_init", "payload": payload }));
        socket
    }

    /// One that is ready for operations.
    pub fn open(api: &Api) -> Self {
        let mut socket = Self::greet(api, Value::Null);
        assert_eq!(socket.receive()["type"], "connection_ack");
        socket
    }

    pub fn send(&mut self, message: Value) {
        self.0.send(Message::text(message.to_string())).unwrap();
    }

    pub fn subscribe(&mut self, id: &str, query: &str) {
        self.send(json!({ "type": "subscribe", "id": id, "payload": { "query": query } }));
    }

    /// The next message. A close is its code, and the end of the connection is null.
    pub fn receive(&mut self) -> Value {
        loop {
            match self.0.read() {
                Ok(Message::Text(text)) => return serde_json::from_str(&text).unwrap(),
                Ok(Message::Close(frame)) => return frame.map(|it| u16::from(it.code)).into(),
                Ok(_) => {}
                Err(tungstenite::Error::Io(error))
                    if error.kind() == std::io::ErrorKind::WouldBlock =>
                {
                    panic!("no message came")
                }
                Err(_) => return Value::Null,
            }
        }
    }

    /// The data of the next message of the operation `id`, which has to be a reply.
    #[track_caller]
    pub fn next_of(&mut self, id: &str) -> Value {
        loop {
            let mut message = self.receive();
            assert!(message.is_object(), "the socket was closed: {message}");
            if message["id"] == id {
                assert_eq!(message["type"], "next", "{message}");
                return message["payload"]["data"].take();
            }
        }
    }
}
