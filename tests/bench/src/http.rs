//! Requests to an indexer's API, with as little work as a client can do.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::figures::print_percentiles;

pub const SAMPLES: usize = 500;

pub fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

/// Sends a request on a new connection. The reply has no framing, and ends with that connection.
pub fn send(port: u16, path: &str) -> Result<TcpStream> {
    send_request(port, &format!("GET {path} HTTP/1.0\r\n\r\n"))
}

fn send_request(port: u16, request: &str) -> Result<TcpStream> {
    let mut socket = TcpStream::connect(("127.0.0.1", port))?;
    socket.write_all(request.as_bytes())?;
    Ok(socket)
}

/// The reply, and how long it took.
pub fn get(port: u16, path: &str) -> Result<(Value, Duration)> {
    exchange(port, &format!("GET {path} HTTP/1.0\r\n\r\n"))
}

/// The same for a POST of JSON.
pub fn post(port: u16, path: &str, body: &str) -> Result<(Value, Duration)> {
    let head = format!("Content-Type: application/json\r\nContent-Length: {}", body.len());
    exchange(port, &format!("POST {path} HTTP/1.0\r\n{head}\r\n\r\n{body}"))
}

fn exchange(port: u16, request: &str) -> Result<(Value, Duration)> {
    let (began, mut reply) = (Instant::now(), String::new());
    send_request(port, request)?.read_to_string(&mut reply)?;
    let time = began.elapsed();
    Ok((serde_json::from_str(reply.split_once("\r\n\r\n").context("a reply has a body")?.1)?, time))
}

/// Times the page at `path`, which must have `rows` rows.
pub fn time_page(title: &str, port: u16, path: &str, rows: usize, has_next: bool) -> Result<()> {
    let time = |_| {
        let (page, time) = get(port, path)?;
        let row_count = page["data"].as_array().map(Vec::len);
        ensure!(row_count == Some(rows) && page["next"].is_string() == has_next, "a wrong page");
        Ok(time)
    };
    print_percentiles(title, (0..SAMPLES).map(time).collect::<Result<_>>()?);
    Ok(())
}

/// Times the first and the last 100 rows of `path`. The page at `before_last` ends just before those.
pub fn time_both_ends(title: &str, port: u16, path: &str, before_last: &str) -> Result<()> {
    time_page(&format!("{title}, the first"), port, path, 100, true)?;
    let cursor = get(port, before_last)?.0["next"].take();
    let last = format!("{path}&after={}", cursor.as_str().context("there are more rows")?);
    time_page(&format!("{title}, the last"), port, &last, 100, false)
}
