//! The transactions that a test scripts.

use super::object::{Change, Object};
use super::{address, sdk, struct_tag};

/// Every transaction calls this, so that a client which matches on `package_id` finds nothing.
const ROUTER: sdk::Address = sdk::Address::from_static("0x7007e7");
const ROUTER_MODULE: sdk::Identifier = sdk::Identifier::from_static("router");

/// A successful transaction: its sender, the events that it emits and the objects that it changes.
#[derive(Clone, Debug)]
#[must_use]
pub struct Transaction {
    sender: sdk::Address,
    events: Vec<sdk::Event>,
    changes: Vec<Change>,
}

impl Transaction {
    /// A transaction without events, from an address such as `0xa11ce`.
    pub fn new(sender: &str) -> Self {
        Self { sender: address(sender), events: Vec::new(), changes: Vec::new() }
    }

    /// Adds an event, from a type such as `0xde::pool::Swap<0x2::sui::SUI>` and its BCS.
    ///
    /// Its `package_id` and `module` name `0x7007e7::router`, whatever the type.
    pub fn emit(mut self, event_type: &str, contents: impl Into<Vec<u8>>) -> Self {
        self.events.push(sdk::Event {
            package_id: ROUTER,
            module: ROUTER_MODULE,
            sender: self.sender,
            type_: struct_tag(event_type),
            contents: contents.into(),
        });
        self
    }

    /// Creates `object`.
    pub fn create_object(self, object: Object) -> Self {
        self.with(None, Some(object), sdk::IdOperation::Created)
    }

    /// Writes a new version of `object`.
    pub fn change_object(self, object: Object) -> Self {
        self.with(Some(object.clone()), Some(object), sdk::IdOperation::None)
    }

    /// Like [`change_object`](Self::change_object), for a dynamic field whose value gets another type.
    #[cfg(feature = "internals")]
    pub fn replace(self, before: Object, after: Object) -> Self {
        self.with(Some(before), Some(after), sdk::IdOperation::None)
    }

    /// Deletes `object`.
    pub fn delete_object(self, object: Object) -> Self {
        self.with(Some(object), None, sdk::IdOperation::Deleted)
    }

    /// Puts `object` inside another.
    pub fn wrap_object(self, object: Object) -> Self {
        self.with(Some(object), None, sdk::IdOperation::None)
    }

    /// Takes `object` out of another.
    pub fn unwrap_object(self, object: Object) -> Self {
        self.with(None, Some(object), sdk::IdOperation::None)
    }

    fn with(
        mut self,
        before: Option<Object>,
        after: Option<Object>,
        id_operation: sdk::IdOperation,
    ) -> Self {
        self.changes.push(Change { before, after, id_operation });
        self
    }

    /// What a checkpoint records of it. The gas coin makes its digest differ from that of a twin.
    /// The objects that it writes get `version`.
    pub(super) fn execute(
        self,
        gas_coin: sdk::Address,
        version: u64,
    ) -> sdk::CheckpointTransaction {
        let call = sdk::MoveCall {
            package: ROUTER,
            module: ROUTER_MODULE,
            function: sdk::Identifier::from_static("route"),
            type_arguments: Vec::new(),
            arguments: Vec::new(),
        };
        let transaction = sdk::Transaction {
            kind: sdk::TransactionKind::ProgrammableTransaction(sdk::ProgrammableTransaction {
                inputs: Vec::new(),
                commands: vec![sdk::Command::MoveCall(call)],
            }),
            sender: self.sender,
            gas_payment: sdk::GasPayment {
                objects: vec![sdk::ObjectReference::new(gas_coin, 1, sdk::Digest::ZERO)],
                owner: self.sender,
                price: 1_000,
                budget: 10_000_000,
            },
            expiration: sdk::TransactionExpiration::None,
        };
        let events = (!self.events.is_empty()).then_some(sdk::TransactionEvents(self.events));
        let effects = sdk::TransactionEffectsV2 {
            status: sdk::ExecutionStatus::Success,
            epoch: 0,
            gas_used: sdk::GasCostSummary::new(0, 0, 0, 0),
            transaction_digest: transaction.digest(),
            gas_object_index: None,
            events_digest: events.as_ref().map(sdk::TransactionEvents::digest),
            dependencies: Vec::new(),
            lamport_version: version,
            changed_objects: self.changes.iter().map(|change| change.in_effects(version)).collect(),
            unchanged_consensus_objects: Vec::new(),
            auxiliary_data_digest: None,
        };
        sdk::CheckpointTransaction {
            transaction: sdk::SignedTransaction { transaction, signatures: Vec::new() },
            effects: sdk::TransactionEffects::V2(Box::new(effects)),
            events,
            input_objects: self.changes.iter().filter_map(|change| change.input(version)).collect(),
            output_objects: self
                .changes
                .iter()
                .filter_map(|change| change.output(version))
                .collect(),
        }
    }
}

#[cfg(feature = "internals")]
impl Transaction {
    /// Adds `size` bytes that do not compress.
    ///
    /// They are an event of an unrelated type, so that no indexer's read mask leaves them out.
    pub fn pad(self, size: usize) -> Self {
        let mut noise = vec![0; size];
        fastrand::Rng::with_seed(self.events.len() as u64).fill(&mut noise);
        self.emit("0x7007e7::router::Padding", bcs::to_bytes(&noise).expect("under 2 GiB"))
    }
}

/// The digest of an executed transaction, from its effects, which saves hashing it again.
pub(super) fn digest_in(effects: &sdk::TransactionEffects) -> sdk::Digest {
    match effects {
        sdk::TransactionEffects::V1(effects) => effects.transaction_digest,
        sdk::TransactionEffects::V2(effects) => effects.transaction_digest,
    }
}
