//! What the transactions of a checkpoint have done to objects. Nothing here does I/O.
//!
//! The effects say what has happened to each id, but name no types. Those are in the checkpoint's set
//! of objects, which has the versions that were read as well as those that were written.

use std::collections::HashMap;
use std::sync::Arc;

use sui_sdk_types::{
    Address as Id, ChangedObject, IdOperation, Object, ObjectIn, ObjectOut, ObjectReference, Owner,
    TransactionEffects, TransactionEffectsV1,
};

use super::checkpoint::{CheckpointFilter, Summary, blob, compare, transaction_digest};
use super::dynamic_field::DynamicField;
use super::proto;
use crate::item::{Gap, Item};
use crate::net::Malformed;
use crate::raw_event::{Details, ObjectDetails};
use crate::{Address, RawEvent};

/// More than one transaction can change. A row's index is this times its transaction's position, and
/// then its own position there, so that effects which cannot be read move no other row.
const INDEXES_PER_TRANSACTION: u64 = 1_000_000;

pub(super) struct Objects<'a> {
    summary: &'a Summary,
    filters: &'a [CheckpointFilter],
    /// Those that can be read, by id and version.
    by_version: HashMap<(Id, u64), Object>,
    is_set_empty: bool,
}

/// What one transaction has done to one object.
struct Change {
    id: Id,
    kind: ChangeKind,
    version: u64,
    version_before: Option<u64>,
}

#[derive(Clone, Copy)]
enum ChangeKind {
    Created,
    Changed,
    Unwrapped,
    Wrapped,
    Deleted,
}

impl<'a> Objects<'a> {
    pub fn of(
        checkpoint: &proto::Checkpoint,
        summary: &'a Summary,
        filters: &'a [CheckpointFilter],
    ) -> Self {
        let listed = checkpoint.objects.as_ref().map_or(&[][..], |set| &set.objects);
        let read = |listed: &proto::Object| {
            let object: Object = bcs::from_bytes(blob(listed.bcs.as_ref())?).ok()?;
            Some(((object.object_id(), object.version()), object))
        };
        let by_version = listed.iter().filter_map(read).collect();
        Self { summary, filters, by_version, is_set_empty: listed.is_empty() }
    }

    /// Adds the changes of the transaction at `position`, whose events end before `next_event_index`.
    ///
    /// What cannot be read may be of any type, so it is a gap for each collector of objects.
    pub fn add_changes(
        &self,
        transaction: &proto::ExecutedTransaction,
        position: u64,
        next_event_index: u64,
        items: &mut Vec<(usize, Item)>,
    ) -> Result<(), Malformed> {
        let effects = transaction.effects.as_ref().and_then(|effects| blob(effects.bcs.as_ref()));
        let effects =
            effects.ok_or_else(|| Malformed::new("a transaction came without its effects"))?;
        let first_index = position * INDEXES_PER_TRANSACTION;
        let (changes, tx_hash) = match bcs::from_bytes(effects) {
            Ok(TransactionEffects::V1(effects)) => {
                (changes_in_lists(&effects), effects.transaction_digest)
            }
            Ok(TransactionEffects::V2(effects)) => {
                let change = |changed| Change::of(changed, effects.lamport_version);
                (
                    effects.changed_objects.iter().filter_map(change).collect(),
                    effects.transaction_digest,
                )
            }
            Err(error) => {
                let reason = format!("the effects of this transaction cannot be read: {error}");
                self.add_gaps(
                    first_index,
                    &transaction_digest(transaction)?.into(),
                    &reason,
                    items,
                );
                return Ok(());
            }
        };
        if changes.len() as u64 > INDEXES_PER_TRANSACTION {
            return Err(Malformed::new("a transaction changes more objects than any can"));
        }
        if self.is_set_empty && !changes.is_empty() {
            return Err(Malformed::new("it came without its objects"));
        }

        let tx_hash = Arc::from(tx_hash.to_string());
        for (index, change) in (first_index..).zip(changes) {
            let Some(object) = self.by_version.get(&(change.id, change.version_of_contents()))
            else {
                let reason = format!("the object {} is missing, or cannot be read", change.id);
                self.add_gaps(index, &tx_hash, &reason, items);
                continue;
            };
            let mut subscribers = self.subscribers(object, &change);
            // A dynamic field that is removed and added again keeps its id, though its type may change.
            if let Some(before) = self.before_with_other_type(object, &change) {
                let mut former =
                    self.subscribers(before, &Change { kind: ChangeKind::Deleted, ..change });
                former.retain(|(collector, _)| {
                    subscribers.iter().all(|(other, _)| other != collector)
                });
                subscribers.extend(former);
            }
            for (collector, (contents, mut details)) in subscribers {
                details.block_time = Some(self.summary.time);
                details.next_event_index = Some(next_event_index);
                let raw = RawEvent::from_bytes(
                    self.summary.height,
                    index,
                    Arc::clone(&tx_hash),
                    contents,
                );
                items.push((collector, Item::Event(raw.with_details(Some(details.into())))));
            }
        }
        Ok(())
    }

    fn before_with_other_type(&self, object: &Object, change: &Change) -> Option<&Object> {
        let before = self.by_version.get(&(change.id, change.version_before?))?;
        (before.as_struct()?.object_type() != object.as_struct()?.object_type()).then_some(before)
    }

    /// The collectors that want `object`, each with the bytes that its struct reads.
    fn subscribers<'o>(
        &self,
        object: &'o Object,
        change: &Change,
    ) -> Vec<(usize, (&'o [u8], Details))> {
        let Some(value) = object.as_struct() else { return Vec::new() };
        let field = DynamicField::of(object);
        let subscribe = |filter: &CheckpointFilter| {
            let CheckpointFilter::Objects(expected) = filter else { return None };
            let of_itself = compare(expected, value.object_type());
            let is_for_value = of_itself.is_none();
            let mut details =
                of_itself.or_else(|| compare(expected, field.as_ref()?.value_type()?))?;
            let (field_key, value_bytes) = field.as_ref().and_then(DynamicField::split).unzip();
            if is_for_value && value_bytes.is_none() {
                details.mismatch = Some(
                    "the key of this dynamic field is too long, or does not fit its id".to_owned(),
                );
            }
            details.object = Some(change.details(object.owner(), field_key).into());
            Some((value_bytes.filter(|_| is_for_value).unwrap_or(value.contents()), details))
        };
        let all = self.filters.iter().enumerate();
        all.filter_map(|(collector, filter)| Some((collector, subscribe(filter)?))).collect()
    }

    fn add_gaps(
        &self,
        index: u64,
        tx_hash: &Arc<str>,
        reason: &str,
        items: &mut Vec<(usize, Item)>,
    ) {
        let gap = Gap {
            height: self.summary.height,
            index,
            tx_hash: Arc::clone(tx_hash),
            reason: reason.into(),
        };
        for (collector, filter) in self.filters.iter().enumerate() {
            if matches!(filter, CheckpointFilter::Objects(_)) {
                items.push((collector, Item::Gap(gap.clone())));
            }
        }
    }
}

impl Change {
    /// There is none for a package, nor for an object that has existed only within the transaction.
    fn of(changed: &ChangedObject, version: u64) -> Option<Self> {
        let ChangedObject { object_id, input_state, output_state, id_operation } = changed;
        let kind = match (input_state, output_state, id_operation) {
            (ObjectIn::Exist { .. }, ObjectOut::ObjectWrite { .. }, _) => ChangeKind::Changed,
            (_, ObjectOut::ObjectWrite { .. }, IdOperation::Created) => ChangeKind::Created,
            (_, ObjectOut::ObjectWrite { .. }, _) => ChangeKind::Unwrapped,
            (ObjectIn::Exist { .. }, ObjectOut::NotExist, IdOperation::Deleted) => {
                ChangeKind::Deleted
            }
            (ObjectIn::Exist { .. }, ObjectOut::NotExist, _) => ChangeKind::Wrapped,
            _ => return None,
        };
        let version_before = match input_state {
            ObjectIn::Exist { version, .. } => Some(*version),
            _ => None,
        };
        Some(Self { id: *object_id, kind, version, version_before })
    }

    /// For an object that is gone, that is the version before.
    fn version_of_contents(&self) -> u64 {
        match (self.kind, self.version_before) {
            (ChangeKind::Wrapped | ChangeKind::Deleted, Some(before)) => before,
            _ => self.version,
        }
    }

    fn details(&self, owner: &Owner, field_key: Option<String>) -> ObjectDetails {
        let (owner_kind, owner) = match owner {
            Owner::Address(owner) => ("address", Some(owner)),
            Owner::Object(owner) => ("object", Some(owner)),
            Owner::Shared(_) => ("shared", None),
            Owner::Immutable => ("immutable", None),
            Owner::ConsensusAddress { owner, .. } => ("consensus_address", Some(owner)),
            _ => ("unknown", None),
        };
        let (change, is_gone) = match self.kind {
            ChangeKind::Created => ("created", false),
            ChangeKind::Changed => ("changed", false),
            ChangeKind::Unwrapped => ("unwrapped", false),
            ChangeKind::Wrapped => ("wrapped", true),
            ChangeKind::Deleted => ("deleted", true),
        };
        ObjectDetails {
            object_id: Address::new(self.id.into_inner()),
            version: self.version,
            change: change.to_owned(),
            is_gone,
            owner_kind: owner_kind.to_owned(),
            owner: owner.map(|owner| Address::new(owner.into_inner())),
            field_key,
        }
    }
}

/// The effects of the chain's early history have a list for each kind of change.
fn changes_in_lists(effects: &TransactionEffectsV1) -> Vec<Change> {
    let modified =
        effects.modified_at_versions.iter().map(|input| (input.object_id, input.version));
    let versions_before: HashMap<_, _> = modified.collect();
    let change = |reference: &ObjectReference, kind| {
        let id = *reference.object_id();
        Change {
            id,
            kind,
            version: reference.version(),
            version_before: versions_before.get(&id).copied(),
        }
    };

    let mut changes = Vec::new();
    let written = [
        (&effects.created, ChangeKind::Created),
        (&effects.mutated, ChangeKind::Changed),
        (&effects.unwrapped, ChangeKind::Unwrapped),
    ];
    for (list, kind) in written {
        changes.extend(list.iter().map(|owned| change(&owned.reference, kind)));
    }
    for (list, kind) in
        [(&effects.deleted, ChangeKind::Deleted), (&effects.wrapped, ChangeKind::Wrapped)]
    {
        // One that was created in this transaction has no version before.
        let removals = list.iter().map(|reference| change(reference, kind));
        changes.extend(removals.filter(|change| change.version_before.is_some()));
    }
    changes.sort_by_key(|change| change.id);
    changes
}

#[cfg(test)]
mod tests {
    use sui_sdk_types::{
        Digest, ExecutionStatus, GasCostSummary, ModifiedAtVersion, ObjectReferenceWithOwner,
    };

    use super::*;

    #[test]
    fn the_lists_of_early_effects_give_the_same_changes() {
        let id = |byte: u8| Id::new([byte; 32]);
        let bare = |byte| ObjectReference::new(id(byte), 9, Digest::ZERO);
        let owned =
            |byte| ObjectReferenceWithOwner { reference: bare(byte), owner: Owner::Immutable };
        let effects = TransactionEffectsV1 {
            status: ExecutionStatus::Success,
            epoch: 0,
            gas_used: GasCostSummary::new(0, 0, 0, 0),
            modified_at_versions: [1, 2, 4]
                .map(|byte| ModifiedAtVersion { object_id: id(byte), version: 7 })
                .into(),
            consensus_objects: Vec::new(),
            transaction_digest: Digest::ZERO,
            created: vec![owned(5)],
            mutated: vec![owned(4)],
            unwrapped: vec![owned(3)],
            deleted: vec![bare(2)],
            unwrapped_then_deleted: vec![bare(6)],
            wrapped: vec![bare(1), bare(7)],
            gas_object: owned(4),
            events_digest: None,
            dependencies: Vec::new(),
        };
        let describe = |change: &Change| {
            let name = change.details(&Owner::Immutable, None).change;
            format!("{name} {} from {}", change.version, change.version_of_contents())
        };
        assert_eq!(
            Vec::from_iter(changes_in_lists(&effects).iter().map(describe)),
            [
                "wrapped 9 from 7",
                "deleted 9 from 7",
                "unwrapped 9 from 9",
                "changed 9 from 9",
                "created 9 from 9"
            ]
        );
    }
}
