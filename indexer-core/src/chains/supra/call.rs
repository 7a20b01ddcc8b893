//! The entry function that a transaction calls. Nothing here does I/O.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use supra_indexer_model::move_type::{MoveType, StructType};

use super::page::Event;
use super::transaction::{OfMove, Output, Transaction, parsed};
use crate::height::Height;
use crate::net::Malformed;
use crate::raw_event::CallDetails;
use crate::{Address, RawEvent};

const ENTRY_FUNCTION: &str = "entry_function_payload";
const MULTISIG: &str = "multisig_payload";

pub(super) struct Call<'a> {
    /// Without type arguments.
    function: StructType,
    type_arguments: Vec<String>,
    arguments: Option<&'a RawValue>,
    multisig_address: Option<String>,
}

/// A script, and the registration of an automated task, have no `function` here.
#[derive(Deserialize)]
struct Payload<'a> {
    #[serde(rename = "type", default)]
    kind: String,
    function: Option<String>,
    #[serde(default)]
    type_arguments: Vec<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    multisig_address: Option<String>,
    /// The call of a multisig transaction. It is absent if it was stored on chain beforehand.
    #[serde(borrow)]
    transaction_payload: Option<Box<Payload<'a>>>,
}

impl<'a> Call<'a> {
    /// The call of `transaction`, if it names one.
    pub fn of(transaction: &Transaction<'a>) -> Result<Option<Self>, Malformed> {
        // A payload of another kind may have any form.
        let may_be_call =
            |text: &&str| [ENTRY_FUNCTION, MULTISIG].iter().any(|kind| text.contains(kind));
        let Some(text) = transaction.payload.map(RawValue::get).filter(may_be_call) else {
            return Ok(None);
        };
        let malformed = |error: &dyn std::fmt::Display| {
            Malformed::new(format!("a transaction's payload is malformed: {error}"))
        };
        let payload: OfMove<Payload<'_>> =
            serde_json::from_str(text).map_err(|error| malformed(&error))?;
        let (payload, multisig_address) =
            match payload.content {
                Some(payload) if payload.kind == ENTRY_FUNCTION => (payload, None),
                Some(Payload {
                    kind, multisig_address, transaction_payload: Some(inner), ..
                }) if kind == MULTISIG => (*inner, multisig_address),
                _ => return Ok(None),
            };
        let Payload { function, type_arguments, arguments, .. } = payload;
        // A name that cannot be parsed is none that a struct could give.
        let function = function.and_then(|function| function.parse().ok());
        Ok(function.map(|function| Self { function, type_arguments, arguments, multisig_address }))
    }

    /// Without type arguments, `function` stands for its calls with any.
    pub fn is_of(&self, function: &StructType) -> bool {
        if (&function.module, &function.name) != (&self.function.module, &self.function.name) {
            return false;
        }
        // A type that cannot be parsed is none that `function` names, so only a `_` takes it.
        let parse = |text: &String| text.parse().unwrap_or(MoveType::Any);
        let arguments = self.type_arguments.iter().map(parse).collect();
        function.arguments.is_empty()
            || function.matches(&StructType { arguments, ..self.function.clone() })
    }

    pub fn function_name(&self) -> String {
        self.function.to_string()
    }

    /// Each as the library spells types, if it can be parsed.
    pub fn type_arguments(&self) -> Vec<String> {
        let respell = |text: &String| {
            text.parse::<MoveType>().map_or_else(|_| without_nul(text), |ty| ty.to_string())
        };
        self.type_arguments.iter().map(respell).collect()
    }

    /// An event whose JSON is the array of its arguments.
    pub fn to_raw(&self, height: Height, index: u64, tx_hash: Arc<str>) -> RawEvent {
        RawEvent::from_json(height, index, tx_hash, self.arguments.unwrap_or(RawValue::NULL))
    }

    pub fn details(
        &self,
        transaction: &Transaction<'_>,
        output: &Output<'_>,
    ) -> Result<CallDetails, Malformed> {
        let multisig_address =
            self.multisig_address.as_deref().map(str::parse::<Address>).transpose();
        let multisig_address = multisig_address
            .map_err(|error| Malformed::new(format!("a multisig address is malformed: {error}")))?;
        let tx_kind = match multisig_address {
            Some(_) => "multisig",
            None if transaction.is_automated() => "automated",
            None => "user",
        };
        let gas_used = parsed(output.gas_used);
        Ok(CallDetails {
            success: transaction.has_succeeded()
                && (multisig_address.is_none() || shows_multisig_success(&output.events)),
            vm_status: without_nul(parsed(output.vm_status).as_str().unwrap_or_default()),
            gas_used: gas_used.as_u64().or_else(|| gas_used.as_str()?.parse().ok()).unwrap_or(0),
            tx_kind: tx_kind.to_owned(),
            multisig_address,
        })
    }
}

/// A multisig transaction succeeds even if its call fails, so only its events tell. The framework
/// reports the outcome in one of them, and a call that fails leaves none of its own.
fn shows_multisig_success(events: &[Event<'_>]) -> bool {
    let mut has_evidence = false;
    for ty in events.iter().filter_map(|event| event.ty.parse::<StructType>().ok()) {
        let is_of = |module| ty.is_standard(module, &ty.name);
        if is_of("multisig_account") && ty.name.starts_with("TransactionExecutionFailed") {
            return false;
        }
        has_evidence |= match is_of("multisig_account") {
            true => ty.name.starts_with("TransactionExecutionSucceeded"),
            false => !is_of("transaction_fee"),
        };
    }
    has_evidence
}

/// Postgres cannot hold NUL.
fn without_nul(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}
