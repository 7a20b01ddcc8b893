//! The configuration once it is checked, with its defaults filled in.
//!
//! Each section is made from the flags, and checks its own.

mod api;
mod chains;
mod collection;
mod database;
mod nodes;
mod sinks;

use std::ops::RangeInclusive;

pub(crate) use api::ApiSettings;
use chains::{SolanaSettings, SuiSettings};
use collection::CollectionSettings;
pub(crate) use database::{DatabaseSettings, check_schema};
pub(crate) use nodes::NodeSettings;
#[cfg(feature = "parquet")]
pub(crate) use sinks::ParquetPlace;
pub(crate) use sinks::{NatsSettings, ParquetSettings, SinkSettings, WebhookSettings};

use super::{IndexerConfig, Mode, literals};
use crate::{Chain, Error};

/// The settings of a process.
pub(crate) struct ProcessSettings {
    /// The subcommand. Without one, the process indexes.
    pub mode: Option<Mode>,
    pub api: ApiSettings,
    pub pipeline: Settings,
}

/// The settings of one chain and its database.
#[derive(Clone)]
pub(crate) struct Settings {
    pub nodes: NodeSettings,
    pub sui: SuiSettings,
    pub solana: SolanaSettings,
    pub collection: CollectionSettings,
    pub database: DatabaseSettings,
    pub sinks: SinkSettings,
}

impl IndexerConfig {
    pub(crate) fn check(self) -> Result<ProcessSettings, Error> {
        let flags = self.flags;
        literals::warn_of_doubtful_values(&flags);
        let pipeline = Settings {
            sui: SuiSettings::new(&flags)?,
            nodes: NodeSettings::new(&flags)?,
            solana: SolanaSettings::new(&flags)?,
            collection: CollectionSettings::new(&flags)?,
            database: DatabaseSettings::new(&flags)?,
            sinks: SinkSettings::new(&flags)?,
        };
        Ok(ProcessSettings { api: ApiSettings::new(&flags)?, mode: flags.mode, pipeline })
    }
}

impl Settings {
    /// Whether any node, store or folder is given.
    pub fn has_source(&self) -> bool {
        !self.nodes.urls.is_empty()
            || self.nodes.network.is_some()
            || self.sui.given_flag().is_some()
    }

    /// Fails if the section of another chain than `chain` has a setting.
    pub fn refuse_flags_of_others(&self, chain: Chain) -> Result<(), Error> {
        for other in Chain::all().filter(|other| *other != chain) {
            let given_flag = match other {
                Chain::Supra => None,
                Chain::Sui => self.sui.given_flag(),
                Chain::Solana => self.solana.given_flag(),
            };
            if let Some(flag) = given_flag {
                return Err(chain.refuse_flag(flag, other));
            }
        }
        Ok(())
    }
}

/// The values without the space around them. An empty one is a variable that was left blank.
fn given<'a>(values: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let trimmed = values.into_iter().map(|value| value.trim());
    trimmed.filter(|value| !value.is_empty()).map(str::to_owned).collect()
}

/// A blank value has failed to load. It must not open the API to all, leave requests unsigned, or send
/// the rows elsewhere.
fn not_blank(flag: &str, value: Option<&str>) -> Result<Option<String>, Error> {
    match value.map(str::trim) {
        Some("") => Err(Error::usage(
            format!("`{flag}` is empty"),
            "give it or its variable a value, or leave the setting out",
        )),
        value => Ok(value.map(str::to_owned)),
    }
}

/// Fails if `flag` is given with a value outside of `range`.
fn within<T: PartialOrd + std::fmt::Debug>(
    flag: &str,
    value: Option<T>,
    range: RangeInclusive<T>,
) -> Result<Option<T>, Error> {
    match value {
        Some(value) if !range.contains(&value) => {
            let help = format!("give a value from {:?} to {:?}", range.start(), range.end());
            Err(Error::usage(format!("`{flag}` cannot be {value:?}"), help))
        }
        value => Ok(value),
    }
}
