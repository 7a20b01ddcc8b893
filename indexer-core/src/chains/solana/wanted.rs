//! What a collector takes from each transaction of its program. Nothing here does I/O.

use std::fmt;

use supra_indexer_model::solana::{Via, default_discriminator};

use super::data_line::Payload;
use super::emitted::{Emitted, PLACES};
use super::fetcher::Fetched;
use super::walk::Listed;
use crate::collector_spec::CollectorSpec;
use crate::raw_event::{Details, possible_loss};
use crate::registry::TRACKED_PREFIX;
use crate::{Error, Pubkey, RawEvent};

/// Bytes that begin with a discriminator this long do not do so by chance, as prose may with a short one.
const UNMISTAKABLE_BYTES: usize = 8;

#[derive(Clone)]
pub(super) struct Wanted {
    pub program: String,
    /// Absent for a collector of the transactions themselves.
    pub event: Option<Route>,
}

#[derive(Clone)]
pub(super) struct Route {
    name: String,
    discriminator: Vec<u8>,
    via: Via,
}

impl Wanted {
    pub fn of(collector: &CollectorSpec) -> Result<Self, Error> {
        if let Some(program) = collector.name.strip_prefix(TRACKED_PREFIX) {
            return Ok(Self { program: program.to_owned(), event: None });
        }
        let parts = collector.event_type.split_once("::");
        let parts =
            parts.and_then(|(program, name)| Some((program.parse::<Pubkey>().ok()?, name.trim())));
        let (program, name) = parts.ok_or_else(|| {
            Error::setup(
                format!("the `EVENT_TYPE` of `{}` is malformed", collector.name),
                "write `PROGRAM::Name`",
            )
        })?;
        let discriminator =
            collector.discriminator.map_or_else(|| default_discriminator(name), <[u8]>::to_vec);
        let route = Route { name: name.to_owned(), discriminator, via: collector.via };
        Ok(Self { program: program.to_string(), event: Some(route) })
    }

    /// A transaction that failed has no events, and need not be fetched for them.
    pub fn needs(&self, has_failed: bool) -> bool {
        self.event.is_none() || !has_failed
    }

    /// Adds the collector's share of a transaction to `events`.
    pub fn take(&self, listed: &Listed, fetched: &Fetched, events: &mut Vec<RawEvent>) {
        let (slot, signature) = (listed.slot, || listed.signature.to_string());
        let mut add = |mut event: RawEvent, place: u64, details: Option<Details>| {
            (event.event_index, event.details) =
                (listed.position * PLACES + place, details.map(Into::into));
            events.push(event);
        };
        let fault =
            |reason: &str| Some(Details { fault: Some(reason.to_owned()), ..Details::default() });
        let nothing = || RawEvent::from_bytes(slot, signature(), &[]);
        let (transaction, route) = match (&fetched.outcome, &self.event) {
            (Err(reason), _) => {
                return add(
                    nothing(),
                    0,
                    fault(&format!("the transaction cannot be had: {reason}")),
                );
            }
            (Ok((json, _)), None) => return add(RawEvent::new(slot, signature(), json), 0, None),
            (Ok((_, transaction)), Some(route)) => (transaction, route),
        };

        for emitted in transaction.emitted.iter().filter(|emitted| emitted.program == self.program)
        {
            let Some(Found { bytes, mismatch }) = route.find_in(emitted) else { continue };
            let details = Details {
                block_time: transaction.outcome.block_time,
                tx_sender: transaction.fee_payer.clone(),
                mismatch: mismatch.map(str::to_owned),
                ..Details::default()
            };
            add(RawEvent::from_bytes(slot, signature(), bytes), emitted.place, Some(details));
        }
        let loss = match route.via {
            _ if !transaction.invoked.contains(&self.program) => return,
            Via::Any | Via::Log | Via::LegacyLog if transaction.lacks_logs => {
                possible_loss::TRUNCATED_LOGS
            }
            Via::Any | Via::Cpi if transaction.lacks_inner => possible_loss::NO_INNER_INSTRUCTIONS,
            _ => return,
        };
        add(nothing(), PLACES - 1, fault(loss));
    }
}

/// An event of a collector, as one carrier holds it.
struct Found<'a> {
    /// Its fields, or if they cannot be told apart, all that was sent.
    bytes: &'a [u8],
    mismatch: Option<&'static str>,
}

impl Route {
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

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.event {
            Some(route) => write!(f, "{}::{}", self.program, route.name),
            None => f.write_str("every transaction"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_lines_are_read_by_default_only_for_a_long_discriminator_and_via_reads_one_carrier() {
        let carriers_read = |via, length: usize| {
            let route = Route { name: String::new(), discriminator: vec![1; length], via };
            [Via::Log, Via::Cpi, Via::LegacyLog].map(|via| {
                let payload = Payload::whole(vec![1; 9]);
                let emitted =
                    Emitted { program: String::new(), place: 0, via, is_copy: false, payload };
                route.find_in(&emitted).is_some()
            })
        };
        assert_eq!(carriers_read(Via::Any, 8), [true, true, true]);
        assert_eq!(carriers_read(Via::Any, 7), [true, true, false]);
        assert_eq!(carriers_read(Via::Log, 8), [true, false, false]);
        assert_eq!(carriers_read(Via::Cpi, 8), [false, true, false]);
        assert_eq!(carriers_read(Via::LegacyLog, 1), [false, false, true]);
    }
}
