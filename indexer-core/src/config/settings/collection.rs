//! What is collected: which events, in which blocks, and how many bad ones are tolerated.

use supra_indexer_model::address::AddressBook;

use super::{given, within};
use crate::config::flags::Flags;
use crate::height::Height;
use crate::{Error, FirstBlock, LastBlock};

const DEFAULT_MAX_UNDECODABLE: usize = 100;

#[derive(Clone)]
pub(crate) struct CollectionSettings {
    pub addresses: AddressBook,
    /// The collectors to run, or all if it is empty.
    pub events: Vec<String>,
    pub first_block: Option<FirstBlock>,
    pub last_block: Option<LastBlock>,
    pub max_undecodable: usize,
    pub skips_possible_losses: bool,
}

impl CollectionSettings {
    pub(super) fn new(flags: &Flags) -> Result<Self, Error> {
        let highest = Height::MAX.to_u64();
        let first =
            within("--first-block", flags.first_block.and_then(FirstBlock::height), 0..=highest)?;
        within(
            "--last-block",
            flags.last_block.and_then(LastBlock::height),
            first.unwrap_or(0)..=highest,
        )?;
        if let (Some(FirstBlock::Time(first)), Some(LastBlock::Time(last))) =
            (flags.first_block, flags.last_block)
            && last < first
        {
            return Err(Error::usage("`--last-block` is before `--first-block`", "correct one"));
        }
        let addresses = AddressBook::parse(&given(&flags.contract_addresses))
            .map_err(|error| Error::usage(format!("bad `--contract-address`: {error}"), ""))?;
        Ok(Self {
            addresses,
            events: given(&flags.events),
            first_block: flags.first_block,
            last_block: flags.last_block,
            max_undecodable: flags.max_undecodable.unwrap_or(DEFAULT_MAX_UNDECODABLE),
            skips_possible_losses: flags.skip_possible_losses,
        })
    }

    /// Whether the first or the last block is given by its time.
    pub fn has_time(&self) -> bool {
        matches!(self.first_block, Some(FirstBlock::Time(_)))
            || matches!(self.last_block, Some(LastBlock::Time(_)))
    }
}
