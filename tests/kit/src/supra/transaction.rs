//! The transactions that a test scripts.

use serde_json::{Value, json};

use super::chain::node_spelling;

/// The last event of each call, and the only one of a call that fails.
pub(super) const FEE_STATEMENT: &str = "0x1::transaction_fee::FeeStatement";

/// A transaction for [`Chain::push_block`](super::Chain::push_block).
///
/// ```
/// use serde_json::json;
/// use supra_indexer_testkit::supra::Transaction;
///
/// let swap = Transaction::new("0xa11ce")
///     .call("0xde::router::swap", &["0x1::supra_coin::SupraCoin"], json!(["100", "95"]))
///     .failed("Move abort in 0xde::router: 0xcd");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Transaction {
    pub(super) sender: Sender,
    pub(super) events: Vec<(String, Value)>,
    pub(super) call: Option<Call>,
}

#[derive(Clone, Debug)]
pub(super) enum Sender {
    Account(String),
    System,
    /// The test does not care, so transactions take turns at being each kind.
    Any,
}

/// What a transaction has asked for, and how that has ended.
#[derive(Clone, Debug)]
pub(super) struct Call {
    pub payload: Value,
    /// The `vm_status` of one that has failed.
    pub failure: Option<String>,
    pub is_automated: bool,
}

impl Call {
    pub fn of(function: &str, type_arguments: &[&str], arguments: Value) -> Self {
        let type_arguments = Vec::from_iter(type_arguments.iter().map(|ty| node_spelling(ty)));
        let mut payload = json!({
            "type": "entry_function_payload",
            "function": node_spelling(function),
            "type_arguments": type_arguments,
        });
        payload["arguments"] = arguments;
        Self { payload, failure: None, is_automated: false }
    }
}

impl Transaction {
    /// One that the account `sender` has signed.
    pub fn new(sender: &str) -> Self {
        Self { sender: Sender::Account(node_spelling(sender)), ..Self::system() }
    }

    /// One that the chain makes itself, and that has no sender.
    pub fn system() -> Self {
        Self { sender: Sender::System, events: Vec::new(), call: None }
    }

    /// Adds an event, whose `data` is JSON as a node sends it.
    pub fn emit(mut self, event_type: &str, data: Value) -> Self {
        self.events.push((event_type.to_owned(), data));
        self
    }

    /// Makes it call an entry function. `arguments` is an array as a node sends it, without the signer.
    ///
    /// Like a real one, it then emits a `0x1::transaction_fee::FeeStatement` after its own events.
    /// [`failed`](Self::failed), [`automated`](Self::automated) and [`multisig`](Self::multisig) come after
    /// it, and panic otherwise.
    pub fn call(self, function: &str, type_arguments: &[&str], arguments: Value) -> Self {
        Self { call: Some(Call::of(function, type_arguments, arguments)), ..self }
    }

    /// Makes its [`call`](Self::call) fail with `vm_status`, and so emit none of its own events.
    pub fn failed(mut self, vm_status: &str) -> Self {
        self.call_mut().failure = Some(vm_status.to_owned());
        self
    }

    /// Makes its [`call`](Self::call) the run of an automated task.
    pub fn automated(mut self) -> Self {
        self.call_mut().is_automated = true;
        self
    }

    /// Makes its [`call`](Self::call) on behalf of the multisig account at `address`.
    pub fn multisig(mut self, address: &str) -> Self {
        let payload = &mut self.call_mut().payload;
        *payload = json!({
            "type": "multisig_payload",
            "multisig_address": node_spelling(address),
            "transaction_payload": payload,
        });
        self
    }

    fn call_mut(&mut self) -> &mut Call {
        self.call.as_mut().expect("`call` comes first")
    }

    /// Leaves it with the events and the status that a node would show.
    pub(super) fn executed(mut self) -> Self {
        let Some(call) = &mut self.call else { return self };
        if call.failure.is_some() {
            self.events.clear();
        }
        if call.payload["type"] == "multisig_payload" {
            // The transaction itself succeeds either way.
            let outcome = if call.failure.take().is_some() { "Failed" } else { "Succeeded" };
            self.events
                .push((format!("0x1::multisig_account::TransactionExecution{outcome}"), json!({})));
        }
        self.emit(FEE_STATEMENT, fee_statement())
    }
}

#[cfg(feature = "internals")]
impl Transaction {
    /// Gives it a payload of any kind, as a node sends it under `Move`.
    pub fn with_payload(self, payload: Value) -> Self {
        Self { call: Some(Call { payload, failure: None, is_automated: false }), ..self }
    }
}

pub(super) fn fee_statement() -> Value {
    json!({
        "execution_gas_units": "5", "io_gas_units": "4", "storage_fee_octas": "0",
        "storage_fee_refund_octas": "0", "total_charge_gas_units": "9",
    })
}
