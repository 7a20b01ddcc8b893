//! BCS and Borsh on their way into a field. They differ only in how they write a count.

use supra_indexer_model::chain::BinaryFormat;

use super::FieldValue;
use crate::DecodeError;

/// What is left of an event's bytes.
#[doc(hidden)]
pub struct Binary<'a> {
    rest: &'a [u8],
    format: BinaryFormat,
    has_replaced_nul: bool,
}

impl<'a> Binary<'a> {
    pub(crate) fn new(bytes: &'a [u8], format: BinaryFormat) -> Self {
        Self { rest: bytes, format, has_replaced_nul: false }
    }

    /// Reads a whole event with `read`. Bytes may be left over only if the format lets events grow.
    pub(crate) fn read_event<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, DecodeError>,
    ) -> Result<T, DecodeError> {
        let value = read(self)?;
        let left = self.rest.len();
        if left > 0 && !self.format.allows_unread_fields() {
            return Err(DecodeError::new(format_args!(
                "{left} bytes are left over, so the struct lacks a field or has one too narrow"
            )));
        }
        Ok(value)
    }

    /// Whether any text that was read had a NUL in it.
    pub(crate) fn has_replaced_nul(&self) -> bool {
        self.has_replaced_nul
    }

    /// Reads a field, and names it in any error.
    pub fn field<T>(
        &mut self,
        name: &'static str,
        read: fn(&mut Binary<'_>) -> Result<T, DecodeError>,
    ) -> Result<T, DecodeError> {
        read(self).map_err(|error| error.in_field(name))
    }

    /// Reads a field that older events end before.
    pub fn trailing<T: FieldValue>(
        &mut self,
        name: &'static str,
    ) -> Result<Option<T>, DecodeError> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        self.some(name)
    }

    /// Reads a field that other events lack.
    pub fn some<T: FieldValue>(&mut self, name: &'static str) -> Result<Option<T>, DecodeError> {
        self.field(name, T::read).map(Some)
    }

    /// The position of an enum's variant.
    pub fn variant(&mut self) -> Result<usize, DecodeError> {
        match self.format {
            BinaryFormat::Bcs => self.uleb128(),
            BinaryFormat::Borsh => self.array().map(|[index]| index.into()),
        }
    }

    pub fn unknown_variant(&self, index: usize) -> DecodeError {
        DecodeError::new(format_args!("the enum has no variant number {index}"))
    }

    pub(super) fn take(&mut self, count: usize) -> Result<&'a [u8], DecodeError> {
        let left = self.rest.len();
        self.rest.split_off(..count).ok_or_else(|| match left {
            0 if self.format.allows_unread_fields() => DecodeError::new(
                "the data ends here; if older calls or events do, mark the field `trailing`",
            ),
            _ => too_short(count, left),
        })
    }

    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N], DecodeError> {
        Ok(self.take(N)?.try_into()?)
    }

    pub(super) fn flag(&mut self) -> Result<bool, DecodeError> {
        match self.array()? {
            [byte @ (0 | 1)] => Ok(byte == 1),
            [byte] => Err(DecodeError::new(format_args!("expected the byte 0 or 1, found {byte}"))),
        }
    }

    /// The length of a vector. No item is shorter than a byte, so it cannot ask for much memory.
    pub(super) fn length(&mut self) -> Result<usize, DecodeError> {
        let length = match self.format {
            BinaryFormat::Bcs => self.uleb128()?,
            BinaryFormat::Borsh => u32::from_le_bytes(self.array()?).try_into()?,
        };
        if length > self.rest.len() {
            return Err(too_short(length, self.rest.len()));
        }
        Ok(length)
    }

    /// The length of an array of `length` items, which Move can only send as a vector.
    pub(super) fn array_length(&mut self, length: usize) -> Result<usize, DecodeError> {
        match self.format {
            BinaryFormat::Bcs => self.length(),
            BinaryFormat::Borsh => Ok(length),
        }
    }

    /// Postgres cannot hold NUL, so it becomes U+FFFD.
    pub(super) fn text(&mut self) -> Result<String, DecodeError> {
        let length = self.length()?;
        let text = str::from_utf8(self.take(length)?)?;
        if text.contains('\0') {
            self.has_replaced_nul = true;
        }
        Ok(text.replace('\0', "\u{fffd}"))
    }

    fn uleb128(&mut self) -> Result<usize, DecodeError> {
        let mut value = 0_u64;
        for shift in (0..35).step_by(7) {
            let [byte] = self.array()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value.try_into()?);
            }
        }
        Err(DecodeError::new("a length is over five bytes long"))
    }
}

fn too_short(needed: usize, left: usize) -> DecodeError {
    DecodeError::new(format_args!("it needs {needed} bytes, but the event has only {left} left"))
}

#[cfg(test)]
mod tests {
    use super::BinaryFormat::{Bcs, Borsh};
    use super::*;
    use crate::U256;

    fn read<T: FieldValue>(format: BinaryFormat, hex: &str) -> Result<T, String> {
        let bytes = hex::decode(hex).unwrap();
        Binary::new(&bytes, format).read_event(T::read).map_err(|error| error.to_string())
    }

    #[test]
    fn a_nul_in_text_is_reported_but_a_zero_byte_is_not() {
        let has_replaced_nul = |bytes: &[u8]| {
            let mut input = Binary::new(bytes, Bcs);
            input.read_event(Vec::<String>::read).unwrap();
            input.has_replaced_nul()
        };
        assert!(has_replaced_nul(b"\x02\x01\0\x01a"));
        assert!(!has_replaced_nul(b"\x02\0\x01a"));
    }

    #[test]
    fn each_format_has_its_own_counts() {
        assert_eq!(read(Bcs, &format!("8001{}", "07".repeat(128))), Ok(vec![7_u8; 128]));
        assert_eq!(read(Borsh, "020000000100ffff"), Ok(vec![1_i16, -1]));
        assert_eq!([read(Bcs, "020102"), read(Borsh, "0102")], [Ok([1_u8, 2]), Ok([1, 2])]);
        assert_eq!(read(Bcs, "01026100"), Ok(Some("a\u{fffd}".to_owned())));
        assert_eq!(read(Bcs, &format!("01{}", "00".repeat(31))), Ok(U256::from(1_u8)));
    }

    #[test]
    fn only_borsh_may_have_bytes_left_over() {
        assert_eq!(read(Borsh, "0102"), Ok(1_u8));
        assert!(read::<u8>(Bcs, "0102").unwrap_err().contains("1 bytes are left over"));
    }

    #[test]
    fn no_bytes_cause_a_panic_or_a_large_allocation() {
        assert!(read::<Vec<U256>>(Bcs, "ffffffff0f").is_err());
        let mut random = fastrand::Rng::with_seed(1);
        let mut accepted = 0;
        for _ in 0..5_000 {
            let bytes: Vec<_> = (0..random.usize(..12))
                .map(|_| random.choice([0, 0, 1, 2, 0xff]).unwrap())
                .collect();
            for format in [Bcs, Borsh] {
                accepted += usize::from(
                    read::<Vec<Option<[String; 1]>>>(format, &hex::encode(&bytes)).is_ok(),
                );
            }
        }
        assert!((1..5_000).contains(&accepted));
    }
}
