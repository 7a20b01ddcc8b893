//! JSON on its way into a field. It is split up lazily, and nothing is copied until the leaves.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use supra_indexer_model::abi::VARIANT_FIELD;
use supra_indexer_model::names::excerpt;

use super::Cell;
use crate::DecodeError;

/// A JSON value to decode.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// It is valid, and has no space around it.
    json: &'a str,
    /// Whether we wrote it. Our form of `Option` differs from the node's.
    is_stored: bool,
}

/// The place of one field in a JSON object.
pub struct Field<'a> {
    name: &'static str,
    value: Option<Input<'a>>,
    /// What stands in for a missing value, where one may be missing.
    fallback: Option<Input<'a>>,
}

#[derive(serde::Deserialize)]
struct Str<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Input<'a> {
    pub(crate) fn from_node(json: &'a str) -> Self {
        Self { json, is_stored: false }
    }

    pub(super) fn stored(cell: &'a Cell<'_>) -> Result<Self, DecodeError> {
        let Cell::Json(json) = cell else { return Err(cell.unexpected()) };
        let json: &RawValue = serde_json::from_str(json)?;
        Ok(Self { json: json.get(), is_stored: true })
    }

    /// Finds the fields called `names` in an object, and passes over the others.
    pub fn fields<const N: usize>(
        self,
        names: [&'static str; N],
    ) -> Result<[Field<'a>; N], DecodeError> {
        let mut values = [None; N];
        let keys = self.find(&names, &mut values)?;
        // A row may be older than its field, and an enum's variants differ in theirs.
        let fallback = (self.is_stored || keys.has_variant).then(|| self.with(RawValue::NULL));
        Ok(std::array::from_fn(|i| Field {
            name: names[i],
            value: values[i].map(|json| self.with(json)),
            fallback,
        }))
    }

    /// Like [`Self::fields`], for an event whose versions differ in theirs.
    pub fn fields_or_null<const N: usize>(
        self,
        names: [&'static str; N],
    ) -> Result<[Field<'a>; N], DecodeError> {
        let fallback = Some(self.with(RawValue::NULL));
        Ok(self.fields(names)?.map(|field| Field { fallback, ..field }))
    }

    /// Pairs `names` with the items of an array, which may have more.
    pub fn in_order<const N: usize>(
        self,
        names: [&'static str; N],
    ) -> Result<[Field<'a>; N], DecodeError> {
        let items = self.items()?;
        if items.len() < N {
            return Err(self.expected(&format!("at least {N} values")));
        }
        Ok(std::array::from_fn(|i| Field { name: names[i], value: Some(items[i]), fallback: None }))
    }

    /// The name of the variant, if this is an enum.
    pub fn variant(self) -> Result<Cow<'a, str>, DecodeError> {
        let [variant] = self.fields([VARIANT_FIELD])?;
        variant.decode(Self::string)
    }

    /// The error for a value that is not `what` it should be.
    pub fn expected(self, what: &str) -> DecodeError {
        DecodeError::new(format_args!("expected {what}, found {}", excerpt(self.text())))
    }

    pub(super) fn text(self) -> &'a str {
        self.json
    }

    pub(super) fn parse<T: Deserialize<'a>>(self, what: &str) -> Result<T, DecodeError> {
        serde_json::from_str(self.text()).map_err(|_| self.expected(what))
    }

    pub(super) fn string(self) -> Result<Cow<'a, str>, DecodeError> {
        let content = self.json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        match content.filter(|content| !content.contains('\\')) {
            // Without an escape there is nothing to parse.
            Some(content) => Ok(content.into()),
            None => self.parse("a string").map(|Str(text)| text),
        }
    }

    pub(super) fn items(self) -> Result<Vec<Self>, DecodeError> {
        let items: Vec<&RawValue> = self.parse("an array")?;
        Ok(items.into_iter().map(|json| self.with(json)).collect())
    }

    /// The value in `{"<key>": value}`, the node's wrapper for options and objects.
    pub(super) fn unwrap(self, key: &str) -> Option<Self> {
        if !self.text().starts_with('{') {
            return None;
        }
        let mut value = [None];
        let keys = self.find(&[key], &mut value).ok()?;
        value[0].filter(|_| keys.count == 1).map(|json| self.with(json))
    }

    pub(super) fn is_stored(self) -> bool {
        self.is_stored
    }

    fn with(self, json: &'a RawValue) -> Self {
        Self { json: json.get(), ..self }
    }

    fn find(
        self,
        names: &[&str],
        values: &mut [Option<&'a RawValue>],
    ) -> Result<Keys, DecodeError> {
        serde_json::Deserializer::from_str(self.text())
            .deserialize_map(Finder { names, values })
            .map_err(|_| self.expected("an object"))
    }
}

impl<'a> Field<'a> {
    /// Decodes the field, and names it in any error.
    pub fn decode<T>(
        self,
        decode: fn(Input<'a>) -> Result<T, DecodeError>,
    ) -> Result<T, DecodeError> {
        let result = match self.value {
            Some(value) => decode(value),
            None => {
                let absent = self.fallback.and_then(|null| decode(null).ok());
                absent.ok_or_else(|| DecodeError::new("the event has no such field"))
            }
        };
        result.map_err(|error| error.in_field(self.name))
    }
}

struct Finder<'a, 'b> {
    names: &'b [&'b str],
    values: &'b mut [Option<&'a RawValue>],
}

#[derive(Default)]
struct Keys {
    count: usize,
    has_variant: bool,
}

impl<'a> Visitor<'a> for Finder<'a, '_> {
    type Value = Keys;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Keys, M::Error> {
        let mut keys = Keys::default();
        let mut next = 0;
        while let Some((Str(key), value)) = map.next_entry()? {
            keys.count += 1;
            keys.has_variant |= key == VARIANT_FIELD;
            // The fields mostly come in the order of their names, so the search begins after the last.
            let mut positions = (next..self.names.len()).chain(0..next);
            if let Some(position) = positions.find(|position| self.names[*position] == key) {
                self.values[position] = Some(value);
                next = position + 1;
            }
        }
        Ok(keys)
    }
}
