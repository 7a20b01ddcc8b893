//! The accounts that describe a coin: its mint, and its Metaplex metadata. Nothing here does I/O.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use curve25519_dalek::edwards::CompressedEdwardsY;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use sha2::{Digest, Sha256};

use crate::Pubkey;
use crate::chain_state::Coin;

const TOKEN_PROGRAMS: [&str; 2] =
    ["TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA", "TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb"];
const METAPLEX: &str = "metaqbxxUerdq28cj1RbAWkYQm3ybzjb6a8bt518x1s";

const MINT_BYTES: usize = 82;
const DECIMALS_AT: usize = 44;
const IS_INITIALIZED_AT: usize = 45;
/// With extensions, the byte here is 1 for a mint. They follow it.
const KIND_AT: usize = 165;
const METADATA_EXTENSION: u16 = 19;
/// Both kinds of metadata have an authority and the mint before the name.
const KEYS_BEFORE_NAME: usize = 64;

#[derive(Deserialize)]
pub(super) struct Account {
    #[serde(deserialize_with = "base64_data")]
    data: Vec<u8>,
    owner: String,
}

fn base64_data<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    let (text, _encoding): (String, String) = Deserialize::deserialize(deserializer)?;
    BASE64_STANDARD.decode(text).map_err(D::Error::custom)
}

/// The coin of `mint`, unless that account is no mint.
pub(super) fn read(mint: &Account, metadata: Option<&Account>) -> Option<Coin> {
    let Account { data, owner } = mint;
    let is_mint = TOKEN_PROGRAMS.contains(&&**owner)
        && (data.len() == MINT_BYTES || data.get(KIND_AT) == Some(&1))
        && data[IS_INITIALIZED_AT] == 1;
    if !is_mint {
        return None;
    }
    // Metaplex's account begins with a byte for its kind.
    let of_metaplex =
        metadata.filter(|account| account.owner == METAPLEX).and_then(|it| it.data.get(1..));
    let names = metadata_extension(data).or(of_metaplex).and_then(name_and_symbol);
    let (name, symbol) = names.unzip();
    Some(Coin { name, symbol, decimals: Some(data[DECIMALS_AT]) })
}

/// Each extension of Token-2022 is a type, a length and a value.
fn metadata_extension(mint: &[u8]) -> Option<&[u8]> {
    let mut rest = mint.get(KIND_AT + 1..)?;
    loop {
        let (kind, after_kind) = rest.split_first_chunk()?;
        let (length, after_length) = after_kind.split_first_chunk()?;
        let (value, after_value) =
            after_length.split_at_checked(u16::from_le_bytes(*length).into())?;
        if u16::from_le_bytes(*kind) == METADATA_EXTENSION {
            return Some(value);
        }
        rest = after_value;
    }
}

fn name_and_symbol(metadata: &[u8]) -> Option<(String, String)> {
    let mut rest = metadata.get(KEYS_BEFORE_NAME..)?;
    let mut next_text = || {
        let (length, after_length) = rest.split_first_chunk()?;
        let (text, after_text) =
            after_length.split_at_checked(u32::from_le_bytes(*length).try_into().ok()?)?;
        rest = after_text;
        // Metaplex pads each text with NUL.
        Some(String::from_utf8_lossy(text).trim_end_matches('\0').to_owned())
    };
    Some((next_text()?, next_text()?))
}

/// Where Metaplex keeps the metadata of `mint`: the first hash of its seeds that is no public key.
pub(super) fn metadata_address(mint: &Pubkey) -> Pubkey {
    let program: Pubkey = METAPLEX.parse().expect("a key in base58");
    let (program, mint) = (program.as_bytes(), mint.as_bytes());
    let hash = |bump: u8| -> [u8; 32] {
        let parts: [&[u8]; 6] =
            [b"metadata", program, mint, &[bump], program, b"ProgramDerivedAddress"];
        Sha256::digest(parts.concat()).into()
    };
    let is_off_curve = |bytes: &[u8; 32]| CompressedEdwardsY(*bytes).decompress().is_none();
    Pubkey::new((0..=u8::MAX).rev().map(hash).find(is_off_curve).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_metadata_of_usdc_is_where_explorers_show_it() {
        let usdc = "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v".parse().unwrap();
        assert_eq!(
            metadata_address(&usdc).to_string(),
            "5x38Kp4hvdomTCnCrAny4UtMUt5rQBdB6px2K1Ui45Wq"
        );
    }

    #[test]
    fn only_an_initialized_mint_of_a_token_program_is_a_coin() {
        let decimals = |owner: &str, length: usize, bytes: &[(usize, u8)]| {
            let mut data = vec![0; length];
            for &(position, byte) in bytes {
                data[position] = byte;
            }
            read(&Account { data, owner: owner.to_owned() }, None).map(|coin| coin.decimals)
        };
        let token = TOKEN_PROGRAMS[0];
        assert_eq!(decimals(token, 82, &[(44, 6), (45, 1)]), Some(Some(6)));
        assert_eq!(decimals(TOKEN_PROGRAMS[1], 170, &[(45, 1), (165, 1), (168, 9)]), Some(Some(0)));
        assert_eq!(decimals(token, 82, &[(44, 6)]), None);
        assert_eq!(decimals(token, 165, &[(45, 1)]), None);
        assert_eq!(decimals(token, 170, &[(45, 1), (165, 2)]), None);
        assert_eq!(decimals(token, 0, &[]), None);
        assert_eq!(decimals(METAPLEX, 82, &[(45, 1)]), None);
    }
}
