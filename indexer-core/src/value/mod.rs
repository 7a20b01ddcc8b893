//! The types that a field can have, and their way from JSON or bytes to a column and back.

/// `Debug` and Serde, by way of `Display` and `FromStr`. A binary format gets what the chain would
/// send, so that an event's BCS can be read with Serde.
macro_rules! text_forms {
    ($ty:ty, $to_binary:expr, $from_binary:expr) => {
        impl std::fmt::Debug for $ty {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }

        impl serde::Serialize for $ty {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match serializer.is_human_readable() {
                    true => serializer.collect_str(self),
                    false => $to_binary(*self).serialize(serializer),
                }
            }
        }

        impl<'de> serde::Deserialize<'de> for $ty {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                use serde::de::Error;
                match deserializer.is_human_readable() {
                    true => String::deserialize(deserializer)?.parse().map_err(Error::custom),
                    false => {
                        Option::from($from_binary(serde::Deserialize::deserialize(deserializer)?))
                            .ok_or_else(|| Error::custom("the value is out of range"))
                    }
                }
            }
        }
    };
}

/// The part of `FieldValue` that is the same for any 32 bytes that are stored as their text.
macro_rules! key_as_field {
    () => {
        fn read(input: &mut Binary<'_>) -> Result<Self, DecodeError> {
            input.array().map(Self)
        }

        fn encode(&self, json: &mut String) {
            json.push_str(&format!("\"{self}\""));
        }

        fn to_cell(&self) -> Cell<'_> {
            Cell::Text(self.to_string().into())
        }

        fn from_cell(cell: Cell<'_>) -> Result<Self, DecodeError> {
            Ok(String::from_cell(cell)?.parse()?)
        }
    };
}

mod address;
mod binary;
pub(crate) mod canonical_json;
mod cell;
mod collections;
mod containers;
pub(crate) mod decimal;
mod input;
mod json;
mod normalize;
#[cfg(feature = "solana")]
mod pubkey;
mod scalars;
pub mod sql;
mod timestamp;
mod u256;

use supra_indexer_model::shape::Shape;

pub use address::{Address, ParseAddressError};
pub use binary::Binary;
pub use cell::Cell;
pub use input::Input;
pub use json::Json;
pub(crate) use normalize::heap_bytes;
#[cfg(feature = "solana")]
pub use pubkey::{ParsePubkeyError, Pubkey};
pub use timestamp::{ParseTimestampError, Timestamp};
pub use u256::U256;

use crate::DecodeError;

/// A type that a field of an event or an entity can have.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not supported in an event or an entity",
    label = "unsupported type",
    note = "add `#[derive(MoveStruct)]` to it, or use `Json` to keep the value as the node sent it"
)]
#[doc(hidden)]
pub trait FieldValue: Sized {
    const SHAPE: &'static Shape;

    fn decode(input: Input<'_>) -> Result<Self, DecodeError>;

    fn read(input: &mut Binary<'_>) -> Result<Self, DecodeError>;

    /// Appends the JSON that stands for this value inside a JSON column.
    fn encode(&self, json: &mut String);

    fn to_cell(&self) -> Cell<'_> {
        json_cell(|json| self.encode(json))
    }

    fn from_cell(cell: Cell<'_>) -> Result<Self, DecodeError> {
        Self::decode(Input::stored(&cell)?)
    }

    /// Makes it the value that its column would give back, or fails if no column can hold it.
    /// Returns roughly the bytes that it has on the heap.
    fn normalize(&mut self) -> Result<usize, DecodeError> {
        normalize::normalize(self)
    }

    // The first five again for a vector, so that `u8` can make bytes of it.

    fn decode_many(input: Input<'_>) -> Result<Vec<Self>, DecodeError> {
        input.items()?.into_iter().map(Self::decode).collect()
    }

    fn read_many(input: &mut Binary<'_>, count: usize) -> Result<Vec<Self>, DecodeError> {
        (0..count).map(|_| Self::read(input)).collect()
    }

    fn encode_many(items: &[Self], json: &mut String) {
        json.push('[');
        for (position, item) in items.iter().enumerate() {
            if position > 0 {
                json.push(',');
            }
            item.encode(json);
        }
        json.push(']');
    }

    fn many_to_cell(items: &[Self]) -> Cell<'_> {
        json_cell(|json| Self::encode_many(items, json))
    }

    fn many_from_cell(cell: Cell<'_>) -> Result<Vec<Self>, DecodeError> {
        Self::decode_many(Input::stored(&cell)?)
    }
}

/// Whether `text` spells a `Pubkey`. In a build without that type, no text does.
pub(crate) fn is_pubkey(text: &str) -> bool {
    supra_indexer_model::solana::parse_key(text).is_some()
}

fn json_cell(encode: impl FnOnce(&mut String)) -> Cell<'static> {
    let mut json = String::new();
    encode(&mut json);
    Cell::Json(json)
}

/// Stands in for a type that a derive has refused, so that the refusal is the only error.
pub struct Refused<T>(std::marker::PhantomData<T>);

#[doc(hidden)]
impl<T> Refused<T> {
    pub const SHAPE: &'static Shape = &Shape::Unknown;

    pub fn decode(_: Input<'_>) -> Result<T, DecodeError> {
        unreachable!("the build has failed")
    }

    pub fn read(_: &mut Binary<'_>) -> Result<T, DecodeError> {
        unreachable!("the build has failed")
    }

    pub fn encode(_: &T, _: &mut String) {}

    pub fn normalize(_: &mut T) -> Result<usize, DecodeError> {
        unreachable!("the build has failed")
    }

    pub fn to_cell(_: &T) -> Cell<'_> {
        Cell::Null
    }

    pub fn from_cell(_: Cell<'_>) -> Result<T, DecodeError> {
        unreachable!("the build has failed")
    }
}

/// Writes a struct, or a variant of an enum, as a JSON object.
pub struct ObjectWriter<'a> {
    json: &'a mut String,
    is_empty: bool,
}

#[doc(hidden)]
impl<'a> ObjectWriter<'a> {
    pub fn new(json: &'a mut String, variant: Option<&str>) -> Self {
        json.push('{');
        let mut writer = Self { json, is_empty: true };
        if let Some(variant) = variant {
            writer.key(supra_indexer_model::abi::VARIANT_FIELD).extend(["\"", variant, "\""]);
        }
        writer
    }

    /// Returns where to write the value. The derive lets through no name that needs escaping.
    pub fn key(&mut self, name: &str) -> &mut String {
        self.json.extend([if self.is_empty { "\"" } else { ",\"" }, name, "\":"]);
        self.is_empty = false;
        self.json
    }

    pub fn finish(&mut self) {
        self.json.push('}');
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
    use std::fmt::Debug;

    use super::*;

    fn decode<T: FieldValue>(json: &str) -> Result<T, String> {
        let input = Input::from_node(json);
        T::decode(input).map_err(|error| error.to_string())
    }

    /// Checks that the node's `json` is `value`, and that it comes back from its column.
    fn check<T: FieldValue + PartialEq + Debug>(json: &str, value: T) {
        assert_eq!(decode::<T>(json).unwrap(), value);
        assert_eq!(T::from_cell(value.to_cell()).unwrap(), value);
        let nested = vec![value];
        assert_eq!(Vec::<T>::from_cell(nested.to_cell()).unwrap(), nested);
    }

    #[test]
    fn every_spelling_of_the_node_decodes() {
        check("true", true);
        check("255", u8::MAX);
        check("4294967295", u32::MAX);
        check("\"-9223372036854775808\"", i64::MIN);
        check("\"18446744073709551615\"", u64::MAX);
        check("18446744073709551615", u64::MAX);
        check(&format!("\"{}\"", u128::MAX), u128::MAX);
        check(&format!("\"{}\"", U256::MAX), U256::MAX);
        check(&format!("\"{}\"", i128::MIN), i128::MIN);
        check("-0.1", -0.1_f32);
        check(r#""a\"\u00e9""#, "a\"é".to_owned());
        check(r#""0xa""#, "0xA".parse::<Address>().unwrap());
        check(r#"{"inner":"0xa"}"#, "0xa".parse::<Address>().unwrap());
        check(r#""0x00ff""#, vec![0_u8, 255]);
        check(r#""0x""#, Vec::<u8>::new());
        check(r#""0x0102""#, [1_u8, 2]);
        check(r#"["0x01","0x"]"#, vec![vec![1_u8], vec![]]);
        check(r#"{"vec":[]}"#, None::<u64>);
        check(r#"{"vec":["7"]}"#, Some(7_u64));
        check(r#""7""#, Some(7_u64));
        check(r#"{"vec":"0x"}"#, None::<u8>);
        check(r#"{"vec":"0x07"}"#, Some(7_u8));
        check(r#"{"vec":["0x07"]}"#, Some(vec![7_u8]));
        check(r#"{"vec":[{"vec":[]}]}"#, Some(Json(serde_json::json!({"vec": []}))));
    }

    #[test]
    fn an_option_within_an_option_keeps_its_three_cases() {
        let cases = [
            (r#"{"vec":[]}"#, None, Cell::Null),
            (r#"{"vec":[{"vec":[]}]}"#, Some(None), Cell::Json("[null]".into())),
            (r#"{"vec":[{"vec":[7]}]}"#, Some(Some(7_u16)), Cell::Json("[7]".into())),
        ];
        for (json, value, cell) in cases {
            assert_eq!(value.to_cell(), cell);
            check(json, value);
            check(&format!(r#"{{"vec":[{json}]}}"#), Some(value));
        }
    }

    #[test]
    fn maps_and_sets_are_stored_as_their_items_in_order() {
        let json = r#"[{"key":1,"value":true},{"key":2,"value":false},{"key":3,"value":true}]"#;
        let pairs = [(3_u8, true), (1, true), (2, false)];
        assert_eq!(HashMap::from(pairs).to_cell(), Cell::Json(json.into()));
        check(json, HashMap::from(pairs));
        check(json, BTreeMap::from(pairs));
        check("[2,1]", BTreeSet::from([1_u16, 2]));
        check(r#""0x0201""#, HashSet::from([1_u8, 2]));
        assert!(decode::<BTreeSet<u16>>("[1,1]").unwrap_err().contains("holds a key twice"));
    }

    #[test]
    fn a_nested_float_keeps_its_last_digit_in_any_json() {
        let mut random = fastrand::Rng::with_seed(1);
        let floats = Vec::from_iter((0..200).map(|_| random.f64() * 1e-3));
        let Cell::Json(text) = floats.to_cell() else { panic!("a vector is JSON") };
        assert_eq!(serde_json::from_str::<Vec<f64>>(&text).unwrap(), floats);
        assert_eq!(vec![-0.0_f64].to_cell(), Cell::Json("[0]".into()));
    }

    /// JSON made of the forms that a node uses, put together at random.
    fn any_json(random: &mut fastrand::Rng, depth: u8) -> String {
        let length = random.choice([0, 1, 2, 4, 19, 20, 39, 64, 78]).unwrap();
        let digits: String = (0..length).map(|_| random.digit(10)).collect();
        match random.u8(if depth == 0 { 0..5 } else { 0..9 }) {
            0 => format!("1{digits}"),
            1 => format!("\"{digits}\""),
            2 => format!("\"0x{digits}\""),
            3 => format!("\"-{digits}\""),
            4 => random
                .choice(["null", "true", "-0.5e3", r#""é\"\ud83d""#, "[]"])
                .unwrap()
                .to_owned(),
            5 => format!(r#"{{"vec":{}}}"#, any_json(random, depth - 1)),
            6 => format!(r#"{{"inner":{}}}"#, any_json(random, depth - 1)),
            7 => format!("[{}]", any_json(random, depth - 1)),
            _ => format!("[{0},{0}]", any_json(random, depth - 1)),
        }
    }

    #[test]
    fn whatever_decodes_comes_back_from_its_column() {
        fn property<T: FieldValue + PartialEq + Debug>() {
            let texts = (0..3_000).map(|seed| any_json(&mut fastrand::Rng::with_seed(seed), 3));
            let sound =
                texts.filter_map(|json| decode::<T>(&json).ok().map(|value| check(&json, value)));
            assert!(sound.count() > 5, "{}", std::any::type_name::<T>());
        }
        property::<u8>();
        property::<i64>();
        property::<u64>();
        property::<i128>();
        property::<U256>();
        property::<String>();
        property::<Address>();
        property::<Vec<u8>>();
        property::<[u8; 2]>();
        property::<Option<u8>>();
        property::<Option<Option<u64>>>();
        property::<Vec<Option<u128>>>();
        property::<Option<Vec<Address>>>();
    }

    #[test]
    fn a_value_that_does_not_fit_is_never_cut_to_size() {
        assert_eq!(decode::<u8>("256").unwrap_err(), "expected u8, found 256");
        assert!(decode::<u64>("\"18446744073709551616\"").is_err());
        assert!(decode::<u64>("\"-1\"").is_err());
        assert!(decode::<u64>("1.5").is_err());
        assert!(decode::<U256>(&format!("\"{}0\"", U256::MAX)).is_err());
        assert!(decode::<Vec<u8>>("\"0x1\"").is_err());
        assert!(decode::<[u8; 2]>("\"0x01\"").is_err());
        assert!(decode::<Option<u64>>(r#"{"vec":["1","2"]}"#).is_err());
        assert!(decode::<String>("7").is_err());
        assert!(decode::<Json>(&format!("{}{}", "[".repeat(9_999), "]".repeat(9_999))).is_err());
    }
}
