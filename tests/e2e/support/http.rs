//! A client of the HTTP API, which holds every reply to the API's own OpenAPI document.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::OnceLock;
use std::time::Instant;

use serde_json::Value;
use socket2::{Domain, Socket, Type};

use super::{PATIENCE, Process, wait_until};

pub struct Api {
    pub address: String,
    /// The path under which it is mounted.
    pub prefix: &'static str,
    /// Sent with every request, each with its line end.
    pub headers: String,
    pub document: OnceLock<Value>,
}

/// A request that has been sent.
pub struct Asked(TcpStream);

pub struct Response {
    pub status: u16,
    /// In lower case.
    pub head: String,
    body: BufReader<TcpStream>,
}

#[derive(Debug, Default)]
pub struct Frame {
    pub id: String,
    /// It is empty for a row.
    pub name: String,
    pub data: Value,
}

impl Api {
    pub fn at(address: impl ToString) -> Self {
        Self {
            address: address.to_string(),
            prefix: "",
            headers: String::new(),
            document: OnceLock::new(),
        }
    }

    /// That of a process which was given `--listen 0`.
    pub fn of(process: &Process) -> Self {
        wait_until("it serves the API", || Self::address_of(process).is_some());
        Self::at(Self::address_of(process).unwrap())
    }

    /// Where such a process listens, once it has logged that.
    pub fn address_of(process: &Process) -> Option<SocketAddr> {
        let output = process.output();
        let (_, rest) = output.split_once("dashboard at http://")?;
        rest.split_once(char::is_whitespace)?.0.parse().ok()
    }

    pub fn with(&self, header: &str) -> Self {
        Self {
            address: self.address.clone(),
            prefix: self.prefix,
            headers: format!("{}{header}\r\n", self.headers),
            document: OnceLock::new(),
        }
    }

    pub fn send(&self, method: &str, path: &str) -> Response {
        self.ask_on(TcpStream::connect(&self.address).unwrap(), method, path).answer()
    }

    /// Sends a request, and does not wait for its reply.
    pub fn ask(&self, path: &str) -> Asked {
        self.ask_on(TcpStream::connect(&self.address).unwrap(), "GET", path)
    }

    /// Like [`Self::ask`], for a POST of JSON.
    pub fn ask_with_body(&self, path: &str, json: &str) -> Asked {
        let head = format!("Content-Type: application/json\r\nContent-Length: {}", json.len());
        let mut asked =
            self.with(&head).ask_on(TcpStream::connect(&self.address).unwrap(), "POST", path);
        asked.0.write_all(json.as_bytes()).unwrap();
        asked
    }

    /// Like [`Self::ask`], on a connection whose buffers in the system hold little of the reply.
    pub fn ask_slowly(&self, path: &str) -> Asked {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket.set_recv_buffer_size(4_096).unwrap();
        // The size of the server's buffer follows that of the segments.
        socket.set_tcp_mss(536).unwrap();
        socket.connect(&self.address.parse::<SocketAddr>().unwrap().into()).unwrap();
        self.ask_on(socket.into(), "GET", path)
    }

    /// HTTP/1.0, whose bodies come without framing.
    fn ask_on(&self, mut socket: TcpStream, method: &str, path: &str) -> Asked {
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let request = format!("{method} {}{path} HTTP/1.0\r\n{}\r\n", self.prefix, self.headers);
        socket.write_all(request.as_bytes()).unwrap();
        Asked(socket)
    }

    pub fn open(&self, path: &str) -> Response {
        self.send("GET", path)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.expect(200, path)
    }

    #[track_caller]
    pub fn expect(&self, status: u16, path: &str) -> Value {
        let response = self.open(path);
        let (found, body) = (response.status, response.json());
        assert_eq!(found, status, "{path}: {body}");
        self.validate(path, status, &body);
        body
    }

    #[track_caller]
    pub fn refuses(&self, status: u16, path: &str, cause: &str) {
        let body = self.expect(status, path);
        assert!(body["error"].as_str().unwrap().contains(cause), "{path}: {body}");
    }

    /// The values of `column` in every page of `path`, which has a query.
    #[track_caller]
    pub fn all(&self, path: &str, column: &str) -> Vec<String> {
        let (mut values, mut after) = (Vec::new(), String::new());
        loop {
            let page = self.get(&format!("{path}{after}"));
            let cells = page["data"].as_array().unwrap().iter().map(|row| &row[column]);
            values.extend(
                cells.map(|cell| cell.as_str().map_or_else(|| cell.to_string(), str::to_owned)),
            );
            let Some(next) = page["next"].as_str() else { return values };
            after = format!("&after={next}");
        }
    }

    #[track_caller]
    pub fn wait_for(&self, path: &str, part: &str) {
        wait_until(&format!("{path} says `{part}`"), || self.open(path).text().contains(part));
    }

    #[track_caller]
    fn validate(&self, path: &str, status: u16, body: &Value) {
        let document = self.document.get_or_init(|| self.open("/openapi.json").json());
        let segments: Vec<_> =
            path.split('?').next().unwrap().trim_end_matches('/').split('/').collect();
        let is_it = |(template, _): &(&String, &Value)| {
            let own: Vec<_> = template.split('/').collect();
            own.len() == segments.len()
                && own.iter().zip(&segments).all(|(a, b)| a == b || a.starts_with('{'))
        };
        let mut schema = match document["paths"].as_object().unwrap().iter().find(is_it) {
            Some((_, item)) => {
                let responses = &item["get"]["responses"];
                responses.get(status.to_string()).unwrap_or(&responses["default"])["content"]["application/json"]["schema"].clone()
            }
            None if status == 404 => document["components"]["schemas"]["Refusal"].clone(),
            None => panic!("the document lacks {path}"),
        };
        assert!(schema.is_object(), "the document has no JSON for {path}");
        schema["components"] = document["components"].clone();
        let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
        compiler.enable_format_assertions();
        compiler.add_resource("urn:reply", schema).unwrap();
        let schema = compiler.compile("urn:reply", &mut schemas).unwrap();
        schemas.validate(body, schema).unwrap_or_else(|error| panic!("{path}: {error:#}"));
    }
}

impl Asked {
    /// Waits for the head of the reply.
    pub fn answer(self) -> Response {
        let (mut body, mut head) = (BufReader::new(self.0), String::new());
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(body.read_line(&mut head).unwrap(), 0, "the reply ended in its head");
        }
        Response { status: head[9..12].parse().unwrap(), head: head.to_lowercase(), body }
    }
}

impl Response {
    /// Checks that it is a refusal which names an overload, and says when to try again.
    #[track_caller]
    pub fn check_overload(self, status: u16) {
        assert_eq!(self.status, status);
        assert!(self.head.contains("retry-after: 2\r\n"), "{}", self.head);
        let error = self.json()["error"].to_string();
        assert!(error.contains("overloaded") && !error.contains("database"), "{error}");
    }

    pub fn text(mut self) -> String {
        let mut text = String::new();
        self.body.read_to_string(&mut text).unwrap();
        text
    }

    #[track_caller]
    pub fn json(self) -> Value {
        assert!(self.head.contains("content-type: application/json"), "{}", self.head);
        serde_json::from_str(&self.text()).unwrap()
    }

    #[track_caller]
    pub fn wait_for_line(&mut self, line: &str) {
        let began = Instant::now();
        let mut lines = (&mut self.body).lines().take_while(|_| began.elapsed() < PATIENCE);
        assert!(lines.any(|own| own.unwrap() == line), "no `{line}` came");
    }

    #[track_caller]
    pub fn wait_for_end(&mut self) {
        wait_until("the reply ends", || self.body.read_line(&mut String::new()).unwrap() == 0);
    }

    /// The id and the row of the next server-sent event. One without a row is null.
    pub fn event(&mut self) -> (String, Value) {
        let Frame { id, data, .. } = self.frame();
        (id, data)
    }

    /// The next server-sent event that has an id.
    pub fn frame(&mut self) -> Frame {
        let began = Instant::now();
        let mut frame = Frame::default();
        for line in (&mut self.body).lines().map(Result::unwrap) {
            assert!(began.elapsed() < PATIENCE, "no event came");
            match line.split_once(": ") {
                Some(("id", id)) => frame.id = id.to_owned(),
                Some(("event", name)) => frame.name = name.to_owned(),
                Some(("data", json)) => frame.data = serde_json::from_str(json).unwrap(),
                _ if line.is_empty() && !frame.id.is_empty() => return frame,
                _ if line.is_empty() => frame = Frame::default(),
                _ => {}
            }
        }
        panic!("the stream has ended")
    }
}
