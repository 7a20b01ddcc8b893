//! The header `webhook-signature`, in the symmetric scheme of Standard Webhooks.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use ring::hmac;

use crate::Error;

const PREFIX: &str = "whsec_";
/// The least that the standard allows.
const MIN_SECRET_BYTES: usize = 24;

/// One key for each secret.
pub(super) struct Signer(Vec<hmac::Key>);

impl Signer {
    /// Each of `texts` is a secret, or several with space between them. No error repeats one.
    pub fn new(texts: &[String]) -> Result<Self, Error> {
        if texts.iter().any(|text| text.trim().is_empty()) {
            return Err(refuse("is empty"));
        }
        let secrets = texts.iter().flat_map(|text| text.split_whitespace());
        secrets.map(parse_secret).collect::<Result<_, _>>().map(Self)
    }

    /// There is none without a secret.
    pub fn sign(&self, id: &str, unix_seconds: i64, body: &str) -> Option<String> {
        let content = format!("{id}.{unix_seconds}.{body}");
        let sign =
            |key| format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(key, content.as_bytes())));
        (!self.0.is_empty()).then(|| Vec::from_iter(self.0.iter().map(sign)).join(" "))
    }
}

fn parse_secret(secret: &str) -> Result<hmac::Key, Error> {
    let encoded = secret.strip_prefix(PREFIX).unwrap_or(secret).trim_end_matches('=');
    let bytes = BASE64_STANDARD_NO_PAD
        .decode(encoded)
        .map_err(|_| refuse("is not `whsec_` and then base64"))?;
    if bytes.len() < MIN_SECRET_BYTES {
        return Err(refuse(&format!("has fewer than {MIN_SECRET_BYTES} bytes")));
    }
    Ok(hmac::Key::new(hmac::HMAC_SHA256, &bytes))
}

fn refuse(predicate: &str) -> Error {
    Error::setup(
        format!("a secret {predicate}"),
        "make one with `echo whsec_$(openssl rand -base64 32)`",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_signs_the_same_however_it_is_written() {
        let encoded = BASE64_STANDARD.encode([7; 32]);
        let sign = |text: String| Signer::new(&[text]).unwrap().sign("id", 1, "{}").unwrap();
        let signature = sign(format!("whsec_{encoded}"));
        assert_eq!(sign(format!(" {}\r\n", encoded.trim_end_matches('='))), signature);
        assert_eq!(sign(format!("{encoded} whsec_{encoded}")), format!("{signature} {signature}"));
    }

    #[test]
    fn a_weak_or_malformed_secret_is_refused_and_not_repeated() {
        for text in ["", "whsec_", "whsec_aHVudGVy", "aHVudGVy is no secret", "whsk_aHVudGVy"] {
            let refusal = Signer::new(&[text.to_owned()]).err().unwrap().to_string();
            assert!(!refusal.contains("aHVudGVy"), "{refusal}");
        }
    }
}
