//! The text after `Program data: `. Nothing here does I/O.
//!
//! Anchor logs an event as one word of base64. The runtime lets a program log any number of words.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// What a carrier holds.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Payload {
    /// The discriminator, and then the fields. Of a malformed line, as much as can be read.
    pub bytes: Vec<u8>,
    /// Where in `bytes` each word of the line but the first begins.
    pub later_words: Vec<usize>,
    /// The text, if some of it is not base64.
    pub malformed_line: Option<String>,
}

impl Payload {
    pub fn whole(bytes: Vec<u8>) -> Self {
        Self { bytes, ..Self::default() }
    }
}

/// Joins the bytes of all the words.
pub(super) fn read(text: &str) -> Payload {
    let mut payload = Payload::default();
    for word in text.split_ascii_whitespace() {
        if !payload.bytes.is_empty() {
            payload.later_words.push(payload.bytes.len());
        }
        let Ok(bytes) = BASE64.decode(word) else {
            payload.bytes.extend(readable_start(word));
            payload.malformed_line = Some(text.to_owned());
            break;
        };
        payload.bytes.extend(bytes);
    }
    payload
}

/// The bytes before the first character that base64 does not have. They may hold a discriminator.
fn readable_start(word: &str) -> Vec<u8> {
    let mut length =
        word.bytes().take_while(|byte| STANDARD.as_str().as_bytes().contains(byte)).count();
    // One character alone is less than a byte.
    if length % 4 == 1 {
        length -= 1;
    }
    BASE64.decode(&word[..length]).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_joined_and_what_is_malformed_keeps_its_start() {
        for (text, bytes, is_malformed) in [
            ("AQID", &[1, 2, 3][..], false),
            ("AQ== AgM= ", &[1, 2, 3], false),
            ("AQI", &[1, 2], false),
            ("", &[], false),
            ("AQIDB", &[1, 2, 3], true),
            ("AQI=AQI=", &[1, 2], true),
            ("AQID é AQID", &[1, 2, 3], true),
            ("AQIé", &[1, 2], true),
        ] {
            let payload = read(text);
            assert_eq!((&*payload.bytes, payload.malformed_line.is_some()), (bytes, is_malformed));
        }
    }
}
