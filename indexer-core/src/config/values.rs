//! The settings that are more than a number or a string.

use std::fmt;
use std::str::FromStr;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::QUOTES;
use super::dates::parse_moments;
use crate::net::{NodeRules, UNKNOWN_CHAIN};
use crate::{Error, Timestamp};

const EXPECTED_BLOCK: &str =
    "expected a height in digits, a date or time as in `2026-10-19` or `2026-10-19T11:16Z`";

/// A public network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Network {
    /// The production network.
    Mainnet,
    /// The public test network.
    Testnet,
    /// The network that runs release candidates.
    Devnet,
}

/// Where indexing begins. A `u64` or a [`Timestamp`] converts into it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FirstBlock {
    /// The oldest block that the node keeps.
    #[default]
    Earliest,
    /// The newest block when the indexer first starts.
    Latest,
    /// The block at this height.
    Height(u64),
    /// The first block that is not older than this.
    Time(Timestamp),
}

/// Where indexing ends, inclusive. A `u64` or a [`Timestamp`] converts into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LastBlock {
    /// The newest block when the indexer starts.
    Latest,
    /// The block at this height, which is waited for if need be.
    Height(u64),
    /// The last block that is not newer than this. The chain must be past it.
    Time(Timestamp),
}

/// How the default log is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LogFormat {
    /// Lines for people, with progress bars on a terminal.
    #[default]
    Text,
    /// A JSON object on each line.
    Json,
}

impl FromStr for LogFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match &*text.trim().to_ascii_lowercase() {
            "text" => Ok(Self::Text),
            "json" => Ok(Self::Json),
            _ => Err(Error::usage("expected `text` or `json`", "")),
        }
    }
}

impl FirstBlock {
    pub(crate) fn height(self) -> Option<u64> {
        if let Self::Height(height) = self { Some(height) } else { None }
    }
}

impl LastBlock {
    pub(crate) fn height(self) -> Option<u64> {
        if let Self::Height(height) = self { Some(height) } else { None }
    }
}

impl From<u64> for FirstBlock {
    fn from(height: u64) -> Self {
        Self::Height(height)
    }
}

impl From<u64> for LastBlock {
    fn from(height: u64) -> Self {
        Self::Height(height)
    }
}

impl From<Timestamp> for FirstBlock {
    fn from(time: Timestamp) -> Self {
        Self::Time(time)
    }
}

impl From<Timestamp> for LastBlock {
    fn from(time: Timestamp) -> Self {
        Self::Time(time)
    }
}

impl Network {
    /// Fails if a node that is on the chain `found` cannot be of this network.
    pub(super) fn check(self, rules: &NodeRules, found: &str) -> Result<(), Error> {
        let ids = rules.network_ids;
        let problem = match ids[self as usize] {
            _ if found == UNKNOWN_CHAIN => return Ok(()),
            Some(expected) if expected != found => {
                format!("{self} is chain {expected}, but the node is on chain {found}")
            }
            None if ids[0] == Some(found) => format!("the node is on mainnet, not on {self}"),
            _ => return Ok(()),
        };
        Err(Error::wrong_chain(problem, "correct `--network` or `--rpc-url`"))
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Mainnet => "mainnet",
            Self::Testnet => "testnet",
            Self::Devnet => "devnet",
        })
    }
}

impl FromStr for Network {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut all = [Self::Mainnet, Self::Testnet, Self::Devnet].into_iter();
        all.find(|network| network.to_string().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| Error::usage("expected `mainnet`, `testnet` or `devnet`", ""))
    }
}

/// One `--first-block-of`.
#[derive(Clone)]
pub(crate) struct FirstBlockOf {
    pub table: String,
    pub block: FirstBlock,
}

impl FromStr for FirstBlockOf {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let malformed = || Error::usage("expected a table and a block, as in `swap=latest`", "");
        let (table, block) = text.split_once('=').ok_or_else(malformed)?;
        Ok(Self { table: table.trim().to_owned(), block: block.parse()? })
    }
}

impl FromStr for FirstBlock {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let word = match &*text.trim().to_ascii_lowercase() {
            "earliest" => Some(Self::Earliest),
            "latest" => Some(Self::Latest),
            _ => None,
        };
        let height = || parse_height(text).ok().map(Self::Height);
        let time = || parse_moments(text).map(|moments| Self::Time(*moments.start()));
        let unknown = || Error::usage(format!("{EXPECTED_BLOCK}, `earliest` or `latest`"), "");
        word.or_else(height).or_else(time).ok_or_else(unknown)
    }
}

impl FromStr for LastBlock {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.trim().eq_ignore_ascii_case("latest") {
            return Ok(Self::Latest);
        }
        let height = parse_height(text).ok().map(Self::Height);
        let time = || parse_moments(text).map(|moments| Self::Time(*moments.end()));
        height
            .or_else(time)
            .ok_or_else(|| Error::usage(format!("{EXPECTED_BLOCK}, or `latest`"), ""))
    }
}

/// Reads a URL given with `flag`. No error repeats it, since it may hold a key.
pub(crate) fn parse_url(text: &str, flag: &str, schemes: &[&str]) -> Result<Url, Error> {
    let problem = match Url::parse(text) {
        Ok(url) if schemes.contains(&url.scheme()) => return Ok(url),
        _ if text.starts_with(QUOTES) => "it begins with a quote".to_owned(),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            format!("it does not start with `{}://`", schemes.join("://` or `"))
        }
        Err(error) => error.to_string(),
    };
    let help = format!("write it as `{flag} {}://HOST[:PORT][/PATH]`", schemes[0]);
    Err(Error::setup(format!("the URL given for `{flag}` cannot be used: {problem}"), help))
}

/// Reads the values of `--header`. No error repeats them.
pub(super) fn parse_headers(lines: &[String]) -> Result<HeaderMap, Error> {
    let parse = |line: &String| {
        let (name, value) = line.split_once(':')?;
        let mut value = HeaderValue::try_from(value.trim()).ok()?;
        value.set_sensitive(true);
        Some((HeaderName::try_from(name.trim()).ok()?, value))
    };
    let headers: Option<_> = lines.iter().map(parse).collect();
    headers.ok_or_else(|| {
        Error::usage("a `--header` is malformed", "write it as `--header 'Name: value'`")
    })
}

/// Explorers show heights with commas, and Rust writes them with underscores.
pub(super) fn parse_height(text: &str) -> Result<u64, std::num::ParseIntError> {
    text.trim().replace([',', '_'], "").parse()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_read_as_people_type_them() {
        assert_eq!(" TestNet\r".parse::<Network>().unwrap(), Network::Testnet);
        assert_eq!("Earliest".parse::<FirstBlock>().unwrap(), FirstBlock::Earliest);
        assert_eq!("1,250,000 ".parse::<FirstBlock>().unwrap(), FirstBlock::Height(1_250_000));
        for text in ["earliest", "-1", "1.5", ""] {
            assert!(text.parse::<LastBlock>().is_err(), "{text}");
        }
    }
}
