//! What a collector takes from each transaction of its program. Nothing here does I/O.

use std::fmt;
use std::sync::Arc;

use supra_indexer_model::solana::{Via, default_discriminator, default_instruction_discriminator};

use super::data_line::Payload;
use super::emitted::{Emitted, ORDINALS};
use super::fetcher::{FetchOutcome, Fetched, ParsedTransaction};
use super::transaction::{Programs, Transaction};
use super::walk::Listed;
use crate::collector_spec::{CollectorSpec, Subscription};
use crate::item::{Gap, Item, RawTransaction, possible_loss};
use crate::raw_event::{Details, InstructionDetails, NodeJson};
use crate::{Error, Pubkey, RawEvent};

/// Bytes that begin with a discriminator this long do not do so by chance, as prose may with a short one.
const UNMISTAKABLE_BYTES: usize = 8;

#[derive(Clone)]
pub(super) struct TransactionFilter {
    pub program: String,
    takes: Takes,
}

#[derive(Clone)]
enum Takes {
    Transactions,
    Events(EventFilter),
    Instructions(InstructionFilter),
}

#[derive(Clone)]
struct InstructionFilter {
    name: String,
    discriminator: Vec<u8>,
}

#[derive(Clone)]
struct EventFilter {
    name: String,
    discriminator: Vec<u8>,
    via: Via,
}

impl TransactionFilter {
    pub fn of(collector: &CollectorSpec) -> Result<Self, Error> {
        let split = |written: &'static str| {
            split_event_type(written).ok_or_else(|| {
                let problem = format!("the `EVENT_TYPE` of `{}` is malformed", collector.name);
                Error::setup(problem, "write `PROGRAM::Name`")
            })
        };
        let (program, takes) = match collector.subscription {
            Subscription::Transactions { program } => return Ok(Self::of_transactions(program)),
            Subscription::AnchorEvent { event_type, discriminator, via } => {
                let (program, name) = split(event_type)?;
                let discriminator =
                    discriminator.map_or_else(|| default_discriminator(name), <[u8]>::to_vec);
                (program, Takes::Events(EventFilter { name: name.to_owned(), discriminator, via }))
            }
            Subscription::Instruction { instruction, discriminator } => {
                let (program, name) = split(instruction)?;
                let discriminator = discriminator
                    .map_or_else(|| default_instruction_discriminator(name), <[u8]>::to_vec);
                (
                    program,
                    Takes::Instructions(InstructionFilter { name: name.to_owned(), discriminator }),
                )
            }
            _ => return Err(collector.unsupported()),
        };
        Ok(Self { program: program.to_string(), takes })
    }

    pub fn of_transactions(program: &str) -> Self {
        Self { program: program.to_owned(), takes: Takes::Transactions }
    }

    /// What a transaction has to be parsed for, to serve all `filters`.
    pub fn programs(filters: &[Self]) -> Programs<'_> {
        let mut programs = Programs::default();
        for Self { program, takes } in filters {
            programs.all.push(program);
            if matches!(takes, Takes::Instructions(_)) {
                programs.of_instructions.push(program);
            }
        }
        programs
    }

    /// The events and instructions of a transaction that failed were undone, so it is not fetched for them.
    pub fn needs(&self, has_failed: bool) -> bool {
        matches!(self.takes, Takes::Transactions) || !has_failed
    }

    /// Adds the collector's share of a transaction to `items`.
    pub fn add_items(&self, listed: &Listed, fetched: &Fetched, items: &mut Vec<Item>) {
        match &fetched.outcome {
            FetchOutcome::Served(parsed) => self.add_items_of(listed, parsed, items),
            FetchOutcome::GivenUp(fault) => {
                items.push(gap(listed, 0, &format!("the transaction cannot be had: {fault}")));
            }
        }
    }

    /// Like [`Self::add_items`], for a transaction that the node has served.
    pub fn add_items_of(&self, listed: &Listed, parsed: &ParsedTransaction, items: &mut Vec<Item>) {
        let ParsedTransaction { json, transaction } = parsed;
        match &self.takes {
            Takes::Events(event) => event.add_events(&self.program, listed, transaction, items),
            Takes::Instructions(filter) => {
                filter.add_instructions(&self.program, listed, transaction, items)
            }
            Takes::Transactions => items.push(Item::Transaction(RawTransaction {
                height: listed.slot,
                index: event_index(listed, 0),
                hash: Arc::clone(&listed.signature),
                json: NodeJson::new(json),
            })),
        }
    }
}

fn split_event_type(event_type: &str) -> Option<(Pubkey, &str)> {
    let (program, name) = event_type.split_once("::")?;
    Some((program.parse().ok()?, name.trim()))
}

/// The index, within its slot, of the item that has `ordinal` within its transaction.
fn event_index(listed: &Listed, ordinal: u64) -> u64 {
    listed.position * ORDINALS + ordinal
}

fn gap(listed: &Listed, ordinal: u64, reason: &str) -> Item {
    Item::Gap(Gap {
        height: listed.slot,
        index: event_index(listed, ordinal),
        tx_hash: Arc::clone(&listed.signature),
        reason: reason.into(),
    })
}

/// An event of a collector, as one carrier holds it.
struct Found<'a> {
    /// Its fields, or if they cannot be told apart, all that was sent.
    bytes: &'a [u8],
    mismatch: Option<&'static str>,
}

impl EventFilter {
    /// Adds the events that `program` emitted, and then a gap if the node may have left some out.
    fn add_events(
        &self,
        program: &str,
        listed: &Listed,
        transaction: &Transaction,
        items: &mut Vec<Item>,
    ) {
        for emitted in transaction.emitted.iter().filter(|emitted| emitted.program == program) {
            let Some(Found { bytes, mismatch }) = self.find_in(emitted) else { continue };
            let details = Details {
                block_time: transaction.outcome.block_time,
                tx_sender: transaction.fee_payer.clone(),
                mismatch: mismatch.map(str::to_owned),
                ..Details::default()
            };
            let index = event_index(listed, emitted.ordinal);
            let event =
                RawEvent::from_bytes(listed.slot, index, Arc::clone(&listed.signature), bytes);
            items.push(Item::Event(event.with_details(Some(details.into()))));
        }
        let has_run = transaction.invoked.iter().any(|invoked| invoked == program);
        if has_run && let Some(reason) = self.possible_loss(transaction) {
            items.push(gap(listed, ORDINALS - 1, reason));
        }
    }

    /// Why events may be missing from `transaction`, if it lacks a carrier that this filter reads.
    fn possible_loss(&self, transaction: &Transaction) -> Option<&'static str> {
        match self.via {
            Via::Any | Via::Log | Via::LegacyLog if transaction.lacks_logs => {
                Some(possible_loss::TRUNCATED_LOGS)
            }
            Via::Any | Via::Cpi if transaction.lacks_inner => {
                Some(possible_loss::NO_INNER_INSTRUCTIONS)
            }
            _ => None,
        }
    }

    fn find_in<'a>(&self, emitted: &'a Emitted) -> Option<Found<'a>> {
        let is_unmistakable = self.discriminator.len() >= UNMISTAKABLE_BYTES;
        let reads_carrier = match self.via {
            Via::Any => !emitted.is_copy && (emitted.via != Via::LegacyLog || is_unmistakable),
            via => emitted.via == via,
        };
        if !reads_carrier {
            return None;
        }
        let Payload { bytes, later_words, malformed_line } = &emitted.payload;
        let begins_event = |start: &usize| bytes[*start..].starts_with(&self.discriminator);
        if is_unmistakable && later_words.iter().any(begins_event) {
            let mismatch = Some("its `Program data:` line holds several events");
            return Some(Found { bytes, mismatch });
        }
        let fields = bytes.strip_prefix(&*self.discriminator)?;
        Some(match malformed_line {
            Some(line) => {
                let mismatch = Some("its `Program data:` line is not all base64");
                Found { bytes: line.as_bytes(), mismatch }
            }
            None => Found { bytes: fields, mismatch: None },
        })
    }
}

impl InstructionFilter {
    /// Adds the calls of the instruction, and then a gap if the node may have left some out.
    fn add_instructions(
        &self,
        program: &str,
        listed: &Listed,
        transaction: &Transaction,
        items: &mut Vec<Item>,
    ) {
        for call in transaction.instructions.iter().filter(|call| call.program == program) {
            let Some(data) = &call.data else {
                items.push(gap(
                    listed,
                    call.ordinal(),
                    "the data of this instruction is not base58",
                ));
                continue;
            };
            let Some(arguments) = data.strip_prefix(&*self.discriminator) else { continue };
            let Some(accounts) = call.accounts.clone() else {
                let reason = "an account of this instruction is past the keys of its transaction";
                items.push(gap(listed, call.ordinal(), reason));
                continue;
            };
            let instruction = InstructionDetails {
                outer_index: call.outer_index,
                inner_index: call.inner_index,
                program: program.to_owned(),
                accounts,
            };
            let details = Details {
                block_time: transaction.outcome.block_time,
                tx_sender: transaction.fee_payer.clone(),
                next_event_index: Some(event_index(listed, call.next_event_ordinal)),
                instruction: Some(instruction.into()),
                ..Details::default()
            };
            let index = event_index(listed, call.ordinal());
            let raw =
                RawEvent::from_bytes(listed.slot, index, Arc::clone(&listed.signature), arguments);
            items.push(Item::Event(raw.with_details(Some(details.into()))));
        }
        if transaction.lacks_inner {
            items.push(gap(listed, ORDINALS - 1, possible_loss::NO_INNER_INSTRUCTIONS));
        }
    }
}

impl fmt::Display for TransactionFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.takes {
            Takes::Events(EventFilter { name, .. })
            | Takes::Instructions(InstructionFilter { name, .. }) => {
                write!(f, "{}::{name}", self.program)
            }
            Takes::Transactions => f.write_str("every transaction"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_lines_are_read_by_default_only_for_a_long_discriminator_and_via_reads_one_carrier() {
        let carriers_read = |via, length: usize| {
            let event = EventFilter { name: String::new(), discriminator: vec![1; length], via };
            [Via::Log, Via::Cpi, Via::LegacyLog].map(|via| {
                let payload = Payload::whole(vec![1; 9]);
                let emitted =
                    Emitted { program: String::new(), ordinal: 0, via, is_copy: false, payload };
                event.find_in(&emitted).is_some()
            })
        };
        assert_eq!(carriers_read(Via::Any, 8), [true, true, true]);
        assert_eq!(carriers_read(Via::Any, 7), [true, true, false]);
        assert_eq!(carriers_read(Via::Log, 8), [true, false, false]);
        assert_eq!(carriers_read(Via::Cpi, 8), [false, true, false]);
        assert_eq!(carriers_read(Via::LegacyLog, 1), [false, false, true]);
    }
}
