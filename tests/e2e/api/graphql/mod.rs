//! `/graphql`.

mod clients;
mod limits;
mod protocol;
mod queries;
mod random;
mod socket;
mod statements;
mod subscriptions;

use serde_json::{Value, json};
use supra_indexer_testkit::supra::{Chain, Node};

use super::{Served, serve};
use crate::state::step;
use crate::support::{Api, Db};

/// Starts the program `relations`, and returns once it has all of `chain`.
fn start(chain: &Chain, db: &Db, flags: &str) -> Served {
    let node = Node::start(chain);
    let (process, api) = serve("relations", &node, db, flags);
    let served = Served { chain: chain.clone(), node, process, api };
    served.catch_up(db);
    db.wait_for("tags", chain.tip());
    served
}

/// Two owners, of whom the first has the tags `gold` and `iron`, and the second `gold`.
fn small_chain() -> Chain {
    let chain = Chain::new();
    chain.push_events(&[step(1, 1, "gold", i128::MAX, Some(5)), step(1, 1, "iron", -7, None)]);
    chain.push_events(&[step(2, 2, "gold", i128::MAX, Some(5))]);
    chain
}

impl Api {
    /// The whole reply to a request with this `body`.
    #[track_caller]
    fn graphql_body(&self, body: &str) -> Value {
        self.ask_with_body("/graphql", body).answer().json()
    }

    #[track_caller]
    fn graphql(&self, query: &str) -> Value {
        self.graphql_body(&json!({ "query": query }).to_string())
    }

    #[track_caller]
    fn data(&self, query: &str) -> Value {
        let mut reply = self.graphql(query);
        assert_eq!(Vec::from_iter(reply.as_object().unwrap().keys()), ["data"], "{reply}");
        reply["data"].take()
    }

    /// Returns the error.
    #[track_caller]
    fn refuses_query(&self, query: &str, code: &str, cause: &str) -> Value {
        check_error(&self.graphql(query), code, cause)
    }
}

/// Checks that `reply` has one error and nothing else, and returns that.
#[track_caller]
fn check_error(reply: &Value, code: &str, cause: &str) -> Value {
    let error = &reply["errors"][0];
    assert_eq!(*reply, json!({ "errors": [error] }));
    assert_eq!(error["extensions"]["code"], code, "{reply}");
    assert!(error["message"].as_str().unwrap().contains(cause), "{reply}");
    error.clone()
}
