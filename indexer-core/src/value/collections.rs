//! Maps and sets as fields. On chain and in a column, each is a vector of its items.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use supra_indexer_model::shape::{Inner, Member, Members, Shape};

use super::{Binary, Cell, FieldValue, Input, ObjectWriter, json_cell};
use crate::DecodeError;

/// An item of a map.
struct Entry<K, V> {
    key: K,
    value: V,
}

#[diagnostic::do_not_recommend]
impl<K: FieldValue, V: FieldValue> FieldValue for Entry<K, V> {
    const SHAPE: &'static Shape = &Shape::Struct(Members::Static(&[
        Member::new("key", K::SHAPE),
        Member::new("value", V::SHAPE),
    ]));

    fn decode(input: Input<'_>) -> Result<Self, DecodeError> {
        let [key, value] = input.fields(["key", "value"])?;
        Ok(Self { key: key.decode(K::decode)?, value: value.decode(V::decode)? })
    }

    fn read(input: &mut Binary<'_>) -> Result<Self, DecodeError> {
        Ok(Self { key: input.field("key", K::read)?, value: input.field("value", V::read)? })
    }

    fn encode(&self, json: &mut String) {
        let mut object = ObjectWriter::new(json, None);
        self.key.encode(object.key("key"));
        self.value.encode(object.key("value"));
        object.finish();
    }
}

/// The items of a map, in the order of their keys, so that equal maps are stored alike.
fn entries<'a, K: Clone + Ord + 'a, V: Clone + 'a>(
    map: impl IntoIterator<Item = (&'a K, &'a V)>,
) -> Vec<Entry<K, V>> {
    let entry = |(key, value): (&K, &V)| Entry { key: key.clone(), value: value.clone() };
    let mut entries: Vec<_> = map.into_iter().map(entry).collect();
    entries.sort_by(|a, b| a.key.cmp(&b.key));
    entries
}

/// The same for a set.
fn keys<'a, K: Clone + Ord + 'a>(set: impl IntoIterator<Item = &'a K>) -> Vec<K> {
    let mut keys: Vec<_> = set.into_iter().cloned().collect();
    keys.sort();
    keys
}

/// Collects `items`, unless one would take the place of another and so be lost.
fn distinct<T, C>(items: impl ExactSizeIterator<Item = T>) -> Result<C, DecodeError>
where
    C: FromIterator<T>,
    for<'a> &'a C: IntoIterator,
{
    let count = items.len();
    let collection: C = items.collect();
    if (&collection).into_iter().count() < count {
        return Err(DecodeError::new("it holds a key twice, so it must be read as a `Vec`"));
    }
    Ok(collection)
}

fn to_map<K, V, C>(entries: Vec<Entry<K, V>>) -> Result<C, DecodeError>
where
    C: FromIterator<(K, V)>,
    for<'a> &'a C: IntoIterator,
{
    distinct(entries.into_iter().map(|Entry { key, value }| (key, value)))
}

fn to_set<K, C>(keys: Vec<K>) -> Result<C, DecodeError>
where
    C: FromIterator<K>,
    for<'a> &'a C: IntoIterator,
{
    distinct(keys.into_iter())
}

/// Makes a field of a collection, by way of the vector of its items.
macro_rules! as_vector {
    ($collection:ty, [$($parameters:tt)*], $item:ty, $to_items:ident, $from_items:ident) => {
        #[diagnostic::do_not_recommend]
        impl<$($parameters)*> FieldValue for $collection {
            const SHAPE: &'static Shape = &Shape::Vector(Inner::Static(<$item>::SHAPE));

            fn decode(input: Input<'_>) -> Result<Self, DecodeError> {
                $from_items(Vec::<$item>::decode(input)?)
            }

            fn read(input: &mut Binary<'_>) -> Result<Self, DecodeError> {
                $from_items(Vec::<$item>::read(input)?)
            }

            fn encode(&self, json: &mut String) {
                $to_items(self).encode(json);
            }

            fn to_cell(&self) -> Cell<'_> {
                match $to_items(self).to_cell() {
                    Cell::Bytes(bytes) => Cell::Bytes(bytes.into_owned().into()),
                    Cell::Json(json) => Cell::Json(json),
                    _ => json_cell(|json| self.encode(json)),
                }
            }

            fn from_cell(cell: Cell<'_>) -> Result<Self, DecodeError> {
                $from_items(Vec::<$item>::from_cell(cell)?)
            }
        }
    };
}

as_vector!(BTreeSet<K>, [K: FieldValue + Clone + Ord], K, keys, to_set);
as_vector!(HashSet<K>, [K: FieldValue + Clone + Ord + std::hash::Hash], K, keys, to_set);
as_vector!(
    BTreeMap<K, V>,
    [K: FieldValue + Clone + Ord, V: FieldValue + Clone],
    Entry<K, V>,
    entries,
    to_map
);
as_vector!(
    HashMap<K, V>,
    [K: FieldValue + Clone + Ord + std::hash::Hash, V: FieldValue + Clone],
    Entry<K, V>,
    entries,
    to_map
);
