//! The objects that a test's transactions change.

use super::{address, sdk, struct_tag};

/// An object, as a [`Transaction`](super::Transaction) leaves it. It is shared, unless it is given an owner.
///
/// ```
/// use supra_indexer_testkit::sui::{Object, Transaction};
///
/// let vault = Object::new("0x5afe", "0xde::vault::Vault", 100_u64.to_le_bytes()).owned_by("0xa11ce");
/// let transaction = Transaction::new("0xa11ce").create_object(vault);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Object {
    id: sdk::Address,
    ty: sdk::StructTag,
    /// What follows its id.
    fields: Vec<u8>,
    owner: sdk::Owner,
}

impl Object {
    /// An object of `object_type`. `fields` is the BCS of those after its `UID`.
    pub fn new(id: &str, object_type: &str, fields: impl Into<Vec<u8>>) -> Self {
        Self {
            id: address(id),
            ty: struct_tag(object_type),
            fields: fields.into(),
            owner: sdk::Owner::Shared(1),
        }
    }

    /// A dynamic field of the object `parent`. Its key and its value are each a Move type and its BCS.
    pub fn dynamic_field(parent: &str, key: (&str, &[u8]), value: (&str, &[u8])) -> Self {
        let ((key_type, key), (value_type, value)) = (key, value);
        let ty = struct_tag(&format!("0x2::dynamic_field::Field<{key_type}, {value_type}>"));
        let parent = address(parent);
        let id = parent.derive_dynamic_child_id(&ty.type_params()[0], key);
        Self { id, ty, fields: [key, value].concat(), owner: sdk::Owner::Object(parent) }
    }

    /// Makes the account `owner` own it.
    pub fn owned_by(self, owner: &str) -> Self {
        Self { owner: sdk::Owner::Address(address(owner)), ..self }
    }

    fn at(&self, version: u64) -> sdk::Object {
        let contents = [self.id.as_bytes(), &self.fields].concat();
        let value = sdk::MoveStruct::new(self.ty.clone(), true, version, contents)
            .expect("an id comes first");
        sdk::Object::new(sdk::ObjectData::Struct(value), self.owner, sdk::Digest::ZERO, 0)
    }
}

/// What a transaction does to an object.
#[derive(Clone, Debug)]
pub(super) struct Change {
    /// One of the two is there, or both.
    pub before: Option<Object>,
    pub after: Option<Object>,
    pub id_operation: sdk::IdOperation,
}

impl Change {
    /// The object as a transaction of `version` has read it.
    pub fn input(&self, version: u64) -> Option<sdk::Object> {
        Some(self.before.as_ref()?.at(version - 1))
    }

    pub fn output(&self, version: u64) -> Option<sdk::Object> {
        Some(self.after.as_ref()?.at(version))
    }

    pub fn in_effects(&self, version: u64) -> sdk::ChangedObject {
        let read = |input: sdk::Object| sdk::ObjectIn::Exist {
            version: input.version(),
            digest: input.digest(),
            owner: *input.owner(),
        };
        let written = |output: sdk::Object| sdk::ObjectOut::ObjectWrite {
            digest: output.digest(),
            owner: *output.owner(),
        };
        sdk::ChangedObject {
            object_id: self.before.as_ref().or(self.after.as_ref()).expect("an object").id,
            input_state: self.input(version).map_or(sdk::ObjectIn::NotExist, read),
            output_state: self.output(version).map_or(sdk::ObjectOut::NotExist, written),
            id_operation: self.id_operation,
        }
    }
}
