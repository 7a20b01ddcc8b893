//! The routes that read the present state: resources and view functions.

use serde_json::{Value, json};

use super::chain::node_spelling;
use super::routes::{View, error};
use super::{Request, Version};
use crate::server::Reply;

pub(super) fn resource(view: &View, address: &str, ty: &str) -> Reply {
    let place = (node_spelling(address), node_spelling(ty));
    match view.chain.read().resources.get(&place) {
        Some(data) => Reply::json(json!({ "type": place.1, "data": data }).to_string()),
        None => error(404, "Information not available"),
    }
}

pub(super) fn single_view(view: &View, request: &Request) -> Reply {
    match run(view, &request.body) {
        Ok(results) => Reply::json(json!({ "result": results }).to_string()),
        // Early releases of version 11 take a call's failure for their own.
        Err(message) => error(if view.version == Version::V11 { 500 } else { 400 }, &message),
    }
}

pub(super) fn batch_of_views(view: &View, request: &Request) -> Reply {
    let calls = request.body["requests"].as_array().map_or(&[][..], Vec::as_slice);
    if view.version == Version::V11 {
        return error(404, "Not Found");
    }
    if !(1..=view.views_per_batch).contains(&calls.len()) {
        return error(400, "Bad Request: Batch is empty or too large.");
    }
    let item = |call| match run(view, call) {
        Ok(results) => json!({ "result": results }),
        Err(message) => json!({ "error": { "status": 400, "message": message } }),
    };
    let results = Vec::from_iter(calls.iter().map(item));
    Reply::json(json!({ "state_height": view.tip, "results": results }).to_string())
}

fn run(view: &View, call: &Value) -> Result<Value, String> {
    let (Some(function), Some(types), Some(arguments)) = (
        call["function"].as_str(),
        call["type_arguments"].as_array(),
        call["arguments"].as_array(),
    ) else {
        return Err("Invalid view request: a field is missing".to_owned());
    };
    let types = Vec::from_iter(types.iter().filter_map(Value::as_str).map(node_spelling));
    let state = view.chain.read();
    let answer = state.views.get(&node_spelling(function));
    let answer = answer.ok_or_else(|| format!("could not find entry function by {function}"))?;
    answer(&types, arguments).map_err(|code| {
        format!(
            "Failed to execute view function: ABORTED with sub status {code} at location {function}"
        )
    })
}
