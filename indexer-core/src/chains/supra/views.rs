//! View functions: in batches where the nodes have that route, and else one at a time.

use std::sync::Arc;

use async_trait::async_trait;
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use supra_indexer_model::address::AddressBook;
use supra_indexer_model::move_type::StructType;

use super::batch_limit::BatchLimit;
use super::client::Client;
use crate::Error;
use crate::chain_state::{Reply, StateRoute, ViewCall};
use crate::height::Height;
use crate::net::{Fault, Nodes, http};

/// What a node takes, unless its operator has set another limit.
const BATCH_SIZE: usize = 20;

/// A view that has failed with one of these in its message would fail so again. The status does not
/// tell, since nodes before 11.7 answer all of them with 500.
const FINAL_FAILURES: [&str; 13] = [
    "ABORTED",
    "ARITHMETIC_ERROR",
    "VECTOR_OPERATION_ERROR",
    "TYPE_RESOLUTION_FAILURE",
    "MISSING_DATA",
    "LINKER_ERROR",
    "OUT_OF_GAS",
    "can't be found",
    "could not find entry function",
    "not marked as view function",
    " arguments [",
    " type arguments for ",
    "parse arguments[",
];

pub(super) struct Views {
    nodes: Arc<Nodes<Client>>,
    addresses: AddressBook,
    limit: BatchLimit,
}

#[derive(Deserialize)]
struct Batch {
    results: Vec<Results>,
}

#[derive(Deserialize)]
struct Results {
    result: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
struct Failure {
    message: String,
}

impl Views {
    pub fn new(nodes: Arc<Nodes<Client>>, addresses: AddressBook) -> Self {
        Self { nodes, addresses, limit: BatchLimit::new(BATCH_SIZE) }
    }

    fn request(&self, ViewCall { function, arguments }: &ViewCall) -> Result<Value, Error> {
        let unknown = |address| Error::usage(format!("`{function}` {address}"), "");
        let StructType { module, name, arguments: types } =
            function.resolve(&self.addresses).map_err(unknown)?;
        let types = Vec::from_iter(types.iter().map(ToString::to_string));
        Ok(
            json!({ "function": format!("{module}::{name}"), "type_arguments": types, "arguments": arguments }),
        )
    }

    /// An item can fail for lack of the batch's gas, so its error is believed only when it is alone.
    async fn ask_together(&self, node: &Client, requests: &[Value]) -> Result<Vec<Reply>, Fault> {
        let reply = node
            .post(&["v4", "view", "batch"], json!({ "requests": requests }).to_string())
            .await?;
        let limit = match reply.status {
            StatusCode::OK => {
                let Batch { results } = node.http().json(&reply)?;
                if results.len() == requests.len() {
                    let reply_of =
                        |item: Results| item.result.map_or(Reply::AskAlone, Reply::Found);
                    return Ok(results.into_iter().map(reply_of).collect());
                }
                1
            }
            StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED | StatusCode::FORBIDDEN => 1,
            StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE => requests.len() / 2,
            StatusCode::INTERNAL_SERVER_ERROR => self.batch_size(),
            _ => return Err(node.http().status_fault(&reply)),
        };
        self.limit.lower_to(limit);
        Ok(requests.iter().map(|_| Reply::AskAlone).collect())
    }
}

#[async_trait]
impl StateRoute<ViewCall> for Views {
    fn batch_size(&self) -> usize {
        self.limit.get()
    }

    fn window(&self) -> usize {
        self.nodes.pool().window()
    }

    async fn ask(&self, calls: &[ViewCall], block: Height) -> Result<Vec<Reply>, Error> {
        let requests =
            calls.iter().map(|call| self.request(call)).collect::<Result<Vec<_>, _>>()?;
        match &requests[..] {
            [only] => Ok(vec![
                self.nodes
                    .ask_each_after(block, |node| ask_alone(node, only), Reply::is_failure)
                    .await?,
            ]),
            several => self.nodes.ask_after(block, |node| self.ask_together(node, several)).await,
        }
    }
}

async fn ask_alone(node: &Client, request: &Value) -> Result<Reply, Fault> {
    let reply = node.post(&["v3", "view"], request.to_string()).await?;
    if reply.status == StatusCode::OK {
        let Results { result } = node.http().json(&reply)?;
        return result
            .map(Reply::Found)
            .ok_or_else(|| Fault::Garbled("a view has no result".to_owned()));
    }
    let Failure { message } = serde_json::from_slice(&reply.body).unwrap_or_default();
    // Later nodes keep 400 for a failure of the function itself, whatever its kind.
    let is_of_function = reply.status == StatusCode::BAD_REQUEST
        && message.contains("Failed to execute view function");
    Ok(match is_of_function || FINAL_FAILURES.iter().any(|words| message.contains(words)) {
        true => Reply::Refused(node.http().quote(&message)),
        false => Reply::Failed(failure_of_question(node, &reply)?),
    })
}

/// The reason in `reply`, if it may be about this one question. That must not count against the
/// node, which the collectors need too. Any other failure is the node's.
pub(super) fn failure_of_question(node: &Client, reply: &http::Reply) -> Result<String, Fault> {
    let fault = node.http().status_fault(reply);
    match reply.status {
        StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND | StatusCode::INTERNAL_SERVER_ERROR => {
            Ok(format!("{}: {fault}", node.http().name()))
        }
        _ => Err(fault),
    }
}
