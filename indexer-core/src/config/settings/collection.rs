//! What is collected: which events, in which blocks, and how many bad ones are tolerated.

use supra_indexer_model::address::AddressBook;

use super::{given, within};
use crate::config::flags::Flags;
use crate::config::values::FirstBlockOf;
use crate::height::Height;
use crate::{Error, FirstBlock, LastBlock};

const DEFAULT_MAX_UNDECODABLE: usize = 100;

#[derive(Clone)]
pub(crate) struct CollectionSettings {
    pub addresses: AddressBook,
    /// The collectors to run, or all if it is empty.
    pub events: Vec<String>,
    pub first_block: Option<FirstBlock>,
    /// The tables that begin elsewhere. Of several entries for one, the last counts.
    pub first_block_of: Vec<FirstBlockOf>,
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
        for FirstBlockOf { block, .. } in &flags.first_block_of {
            within("--first-block-of", block.height(), 0..=highest)?;
        }
        Ok(Self {
            addresses: contract_addresses(flags)?,
            events: given(&flags.events),
            first_block: flags.first_block,
            first_block_of: flags.first_block_of.clone(),
            last_block: flags.last_block,
            max_undecodable: flags.max_undecodable.unwrap_or(DEFAULT_MAX_UNDECODABLE),
            skips_possible_losses: flags.skip_possible_losses,
        })
    }

    /// Each block at which some table is asked to begin.
    pub fn first_blocks(&self) -> impl Iterator<Item = FirstBlock> {
        self.first_block_of.iter().map(|own| own.block).chain(self.first_block)
    }

    /// Whether the first or the last block is given by its time.
    pub fn has_time(&self) -> bool {
        self.first_blocks().any(|block| matches!(block, FirstBlock::Time(_)))
            || matches!(self.last_block, Some(LastBlock::Time(_)))
    }
}

/// Those of `--contract-address`, and for the other names those that the program has for `--network`.
fn contract_addresses(flags: &Flags) -> Result<AddressBook, Error> {
    let on_this_network = flags
        .contract_addresses_by_network
        .iter()
        .filter(|(network, _)| Some(*network) == flags.network)
        .map(|(_, address)| address);
    let mut book = AddressBook::parse(&given(on_this_network))
        .map_err(|error| Error::setup(format!("bad `contract_address_on`: {error}"), ""))?;
    let of_flags = AddressBook::parse(&given(&flags.contract_addresses))
        .map_err(|error| Error::usage(format!("bad `--contract-address`: {error}"), ""))?;
    book.0.extend(of_flags.0);
    Ok(book)
}
