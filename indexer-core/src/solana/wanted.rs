//! What a collector takes from each transaction of its program. Nothing here does I/O.

use std::fmt;

use supra_indexer_model::solana::{Via, default_discriminator};

use super::emitted::{Emitted, PLACES};
use super::fetcher::Fetched;
use super::walk::Listed;
use crate::program::TRACKED_PREFIX;
use crate::raw_event::Details;
use crate::registration::Registration;
use crate::{Error, Pubkey, RawEvent};

const LACKS_LOGS: &str = "the logs of this transaction are truncated, so events may be missing";
const LACKS_INNER: &str =
    "this transaction came without its inner instructions, so events may be missing";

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
    pub fn of(collector: &Registration) -> Result<Self, Error> {
        if let Some(program) = collector.name.strip_prefix(TRACKED_PREFIX) {
            return Ok(Self { program: program.to_owned(), event: None });
        }
        let parts = collector.event_type.split_once("::");
        let parts =
            parts.and_then(|(program, name)| Some((program.parse::<Pubkey>().ok()?, name.trim())));
        let (program, name) = parts.ok_or_else(|| {
            Error::new(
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
                (listed.position * PLACES + place, details.map(Box::new));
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
            let Some(fields) = route.fields_of(emitted) else { continue };
            let (block_time, tx_sender) =
                (transaction.outcome.block_time, transaction.fee_payer.clone());
            let details = Details { block_time, tx_sender, ..Details::default() };
            add(RawEvent::from_bytes(slot, signature(), fields), emitted.place, Some(details));
        }
        let loss = match route.via {
            _ if !transaction.invoked.contains(&self.program) => return,
            Via::Any | Via::Log | Via::LegacyLog if transaction.lacks_logs => LACKS_LOGS,
            Via::Any | Via::Cpi if transaction.lacks_inner => LACKS_INNER,
            _ => return,
        };
        add(nothing(), PLACES - 1, fault(loss));
    }
}

impl Route {
    fn fields_of<'a>(&self, emitted: &'a Emitted) -> Option<&'a [u8]> {
        let is_wanted = match self.via {
            Via::Any => emitted.via != Via::LegacyLog && !emitted.is_copy,
            via => emitted.via == via,
        };
        emitted.bytes.strip_prefix(&*self.discriminator).filter(|_| is_wanted)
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
