//! A dynamic field, parted into its key and its value. Nothing here does I/O.

use sui_sdk_types::{Address as Id, Object, Owner, StructTag, TypeTag};

use crate::{Address, U256};

/// The key or the value must be within its limit, which bounds the hashing that one field can cause.
const MAX_KEY_BYTES: usize = 4_096;
const MAX_VALUE_BYTES: usize = 512;

/// An object of the type `0x2::dynamic_field::Field<K, V>`, whose contents are an id, a key and a value.
pub(super) struct DynamicField<'a> {
    id: Id,
    parent: Id,
    key_type: &'a TypeTag,
    value_type: &'a TypeTag,
    key_and_value: &'a [u8],
}

impl<'a> DynamicField<'a> {
    pub fn of(object: &'a Object) -> Option<Self> {
        let value = object.as_struct()?;
        let tag = value.object_type();
        let (Owner::Object(parent), [key_type, value_type]) = (object.owner(), tag.type_params())
        else {
            return None;
        };
        let key_and_value = value.contents().get(Id::LENGTH..)?;
        is_named(tag, Id::TWO, "dynamic_field", "Field").then(|| Self {
            id: object.object_id(),
            parent: *parent,
            key_type,
            value_type,
            key_and_value,
        })
    }

    /// Absent if the value is no struct.
    pub fn value_type(&self) -> Option<&'a StructTag> {
        if let TypeTag::Struct(tag) = self.value_type { Some(tag) } else { None }
    }

    /// Its key as text, and the bytes of its value.
    ///
    /// The length of the key would take the ABI of its type. But the field's id is a hash of the key, so
    /// the key is that start of the bytes which gives the id.
    pub fn split(&self) -> Option<(String, &'a [u8])> {
        let bytes = self.key_and_value;
        let of_short_keys = 1..=bytes.len().min(MAX_KEY_BYTES);
        let of_short_values =
            bytes.len().saturating_sub(MAX_VALUE_BYTES).max(MAX_KEY_BYTES + 1)..bytes.len();
        let mut splits =
            of_short_keys.chain(of_short_values.rev()).map(|length| bytes.split_at(length));
        let (key, value) = splits
            .find(|(key, _)| self.parent.derive_dynamic_child_id(self.key_type, key) == self.id)?;
        let text =
            plain_text(self.key_type, key).unwrap_or_else(|| format!("0x{}", hex::encode(key)));
        Some((text, value))
    }
}

fn is_named(tag: &StructTag, address: Id, module: &str, name: &str) -> bool {
    *tag.address() == address && tag.module().as_str() == module && tag.name().as_str() == name
}

/// A number, an address or a text, as people write it. Any other key has no such form.
fn plain_text(ty: &TypeTag, key: &[u8]) -> Option<String> {
    const STANDARD: Id = Id::from_static("0x1");
    const TEXTS: [(&str, &str); 3] =
        [("string", "String"), ("ascii", "String"), ("type_name", "TypeName")];

    let address = || Some(Address::new(key.try_into().ok()?).to_string());
    match ty {
        TypeTag::Bool => Some(bcs::from_bytes::<bool>(key).ok()?.to_string()),
        TypeTag::U8
        | TypeTag::U16
        | TypeTag::U32
        | TypeTag::U64
        | TypeTag::U128
        | TypeTag::U256 => {
            let mut little_endian = [0; 32];
            little_endian.get_mut(..key.len())?.copy_from_slice(key);
            Some(bcs::from_bytes::<U256>(&little_endian).ok()?.to_string())
        }
        TypeTag::Address => address(),
        TypeTag::Struct(tag) if is_named(tag, Id::TWO, "object", "ID") => address(),
        TypeTag::Struct(tag)
            if TEXTS.iter().any(|(module, name)| is_named(tag, STANDARD, module, name)) =>
        {
            // Postgres cannot hold NUL.
            bcs::from_bytes::<String>(key).ok().filter(|text| !text.contains('\0'))
        }
        _ => None,
    }
}
