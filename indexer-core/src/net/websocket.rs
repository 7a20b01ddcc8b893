//! A WebSocket that is opened through the HTTP client, and so has its TLS, proxy and headers.

use url::Url;

#[cfg(not(feature = "streaming"))]
pub(crate) use absent::WebSocket;
#[cfg(feature = "streaming")]
pub(crate) use present::WebSocket;

pub(crate) const IS_BUILT: bool = cfg!(feature = "streaming");

/// Why a socket gives no more messages. It may repeat the server's text, secrets and all.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct SocketClosed(String);

/// The URL at which to ask for the upgrade.
pub(crate) fn as_http(mut url: Url) -> Url {
    let scheme = url.scheme().replace("ws", "http");
    // Among these four schemes it cannot fail.
    let _ = url.set_scheme(&scheme);
    url
}

#[cfg(feature = "streaming")]
mod present {
    use futures_util::{SinkExt, StreamExt};
    use reqwest::{StatusCode, Upgraded, header};
    use tokio_tungstenite::WebSocketStream;
    use tokio_tungstenite::tungstenite::handshake::client::generate_key;
    use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
    use tokio_tungstenite::tungstenite::{Bytes, Error, Message};

    use super::SocketClosed;
    use crate::net::http::Http;
    use crate::net::recording::RequestRecord;
    use crate::net::{Fault, MAX_REPLY_BYTES};

    /// A socket keeps the memory of its largest message, so a larger block is left to polling.
    const MAX_MESSAGE_BYTES: usize = 16 << 20;

    pub(crate) struct WebSocket {
        socket: WebSocketStream<Upgraded>,
        entry: RequestRecord,
    }

    impl WebSocket {
        /// Connects to the base URL of `http`, and sends `greetings`.
        pub async fn open(http: &Http, greetings: &[String]) -> Result<Self, Fault> {
            let (request, entry) = http.begin_upgrade(greetings).await;
            let request = request
                .header(header::CONNECTION, "Upgrade")
                .header(header::UPGRADE, "websocket")
                .header(header::SEC_WEBSOCKET_VERSION, "13")
                .header(header::SEC_WEBSOCKET_KEY, generate_key());
            let response = request.send().await.map_err(|error| http.transport_fault(&error))?;
            if response.status() != StatusCode::SWITCHING_PROTOCOLS {
                let refusal = http.read(response, MAX_REPLY_BYTES).await?;
                refusal.record(&entry);
                return Err(http.status_fault(&refusal));
            }
            entry.set_status(response.status().as_u16(), response.headers());
            let upgraded =
                response.upgrade().await.map_err(|error| http.transport_fault(&error))?;
            let limit = Some(MAX_MESSAGE_BYTES);
            let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
            let mut socket =
                WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(config)).await;
            for greeting in greetings {
                socket
                    .send(greeting.as_str().into())
                    .await
                    .map_err(|error| Fault::Busy(error.to_string()))?;
            }
            Ok(Self { socket, entry })
        }

        /// The next message. Pings are answered on the way, and dropping the future loses nothing.
        pub async fn receive(&mut self) -> Result<Bytes, SocketClosed> {
            loop {
                return match self.socket.next().await {
                    Some(Ok(message @ (Message::Text(_) | Message::Binary(_)))) => {
                        let data = message.into_data();
                        self.entry.add_text(&data);
                        Ok(data)
                    }
                    Some(Ok(Message::Close(_))) | None => {
                        Err(SocketClosed("it closed the connection".to_owned()))
                    }
                    Some(Ok(_)) => continue,
                    Some(Err(Error::Capacity(_))) => Err(SocketClosed(format!(
                        "a message is over {} MiB",
                        MAX_MESSAGE_BYTES >> 20
                    ))),
                    Some(Err(error)) => Err(SocketClosed(error.to_string())),
                };
            }
        }
    }
}

#[cfg(not(feature = "streaming"))]
mod absent {
    use super::SocketClosed;
    use crate::net::Fault;
    use crate::net::http::Http;

    pub(crate) enum WebSocket {}

    impl WebSocket {
        pub async fn open(_: &Http, _: &[String]) -> Result<Self, Fault> {
            Err(Fault::Refused("this program was built without the `streaming` feature".to_owned()))
        }

        pub async fn receive(&mut self) -> Result<Vec<u8>, SocketClosed> {
            match *self {}
        }
    }
}
