//! The JSON-RPC envelope: calls, errors and replies.

use serde_json::{Value, json};

/// A request that a node received.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// Its JSON-RPC method: [`OPEN_STREAM`](Self::OPEN_STREAM) for the handshake of a WebSocket,
    /// [`BATCH`](Self::BATCH) for a batch, and empty for a body that is no call.
    pub method: String,
    /// Its parameters.
    pub params: Value,
}

impl Request {
    /// Stands for the method of a request to open the WebSocket.
    pub const OPEN_STREAM: &str = "openStream";

    /// Stands for the method of a batch, whose parameters are its calls.
    pub const BATCH: &str = "batch";

    /// Whether it asks for a block with its transactions.
    pub fn is_for_whole_block(&self) -> bool {
        self.method == "getBlock" && self.option("transactionDetails") != "none"
    }

    /// Whether it asks for a page of signatures.
    pub fn is_for_signatures(&self) -> bool {
        self.method == "getSignaturesForAddress"
    }

    /// Whether it asks for a transaction.
    pub fn is_for_transaction(&self) -> bool {
        self.method == "getTransaction"
    }

    /// Whether it asks to open the WebSocket.
    pub fn is_for_stream(&self) -> bool {
        self.method == Self::OPEN_STREAM
    }

    /// The address or the signature that it asks about.
    pub fn subject(&self) -> Option<&str> {
        self.params[0].as_str()
    }

    /// A field of its configuration object, such as `before`. It is null if it is absent.
    pub fn option(&self, name: &str) -> &Value {
        let config = self.params.as_array().and_then(|params| params.last());
        &config.unwrap_or(&Value::Null)[name]
    }

    pub(super) fn has(&self, name: &str) -> bool {
        !self.option(name).is_null()
    }

    pub(super) fn number(&self, name: &str) -> Result<Option<u64>, Error> {
        match self.option(name) {
            Value::Null => Ok(None),
            value => value.as_u64().map(Some).ok_or_else(|| Error::invalid_params(name)),
        }
    }
}

/// The text of a parameter that must be `length` bytes in base58.
pub(super) fn base58(parameter: &Value, length: usize) -> Result<&str, Error> {
    let fits = |text: &&str| bs58::decode(text).into_vec().is_ok_and(|bytes| bytes.len() == length);
    let error = || Error::invalid_params(&format!("not {length} bytes in base58"));
    parameter.as_str().filter(fits).ok_or_else(error)
}

/// A request, and the id that its reply repeats.
pub(super) struct Call {
    pub request: Request,
    id: Value,
}

impl Call {
    pub fn parse(body: &[u8]) -> Self {
        Self::of(&serde_json::from_slice(body).unwrap_or_default())
    }

    /// The calls in it, if it is a batch.
    pub fn batch(&self) -> Option<Vec<Self>> {
        let calls =
            self.request.params.as_array().filter(|_| self.request.method == Request::BATCH)?;
        Some(calls.iter().map(Self::of).collect())
    }

    fn of(call: &Value) -> Self {
        if call.is_array() {
            let request = Request { method: Request::BATCH.to_owned(), params: call.clone() };
            return Self { request, id: Value::Null };
        }
        let method = call["method"].as_str().filter(|_| call["jsonrpc"] == "2.0");
        let method = method.unwrap_or_default().to_owned();
        Self { request: Request { method, params: call["params"].clone() }, id: call["id"].clone() }
    }

    pub fn open_stream() -> Self {
        let request = Request { method: Request::OPEN_STREAM.to_owned(), params: Value::Null };
        Self { request, id: Value::Null }
    }

    /// A result is JSON text, so that a recording passes through untouched.
    pub fn reply(&self, outcome: Result<String, Error>) -> String {
        match outcome {
            Ok(result) => format!(r#"{{"jsonrpc":"2.0","result":{result},"id":{}}}"#, self.id),
            Err(Error(error)) => {
                json!({ "jsonrpc": "2.0", "error": error, "id": self.id }).to_string()
            }
        }
    }
}

/// The `error` of a reply.
pub(super) struct Error(Value);

impl Error {
    pub fn new(code: i64, message: &str) -> Self {
        Self(json!({ "code": code, "message": message }))
    }

    pub fn invalid_params(reason: &str) -> Self {
        Self::new(-32_602, &format!("Invalid params: {reason}"))
    }

    pub fn method_not_found() -> Self {
        Self::new(-32_601, "Method not found")
    }

    pub fn with_data(mut self, data: Value) -> Self {
        self.0["data"] = data;
        self
    }
}
