//! The Anchor events in a transaction's logs and inner instructions. Nothing here does I/O.

use std::borrow::Cow;
use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use supra_indexer_model::solana::{CPI_TAG, Via};

use super::data_line::{self, Payload};
use crate::net::Malformed;

/// Base58 takes quadratic time. No instruction has more than 10 KiB of data.
const MAX_DATA_CHARS: usize = 14_000;

/// A transaction has fewer lines of logs, and fewer inner instructions, than these.
pub(super) const LINES: usize = 100_000;
pub(super) const CALLS: usize = 999;

/// More than the last ordinal that an event can have in its transaction.
pub(super) const ORDINALS: u64 = (LINES * (CALLS + 1)) as u64;

#[derive(Debug, PartialEq)]
pub(super) struct Emitted {
    pub program: String,
    /// The inner instructions that have begun, times [`LINES`], plus the lines since the last did.
    /// That depends neither on what is indexed, nor on where a node cuts the logs.
    pub ordinal: u64,
    pub via: Via,
    /// Whether the same event also came by a carrier that is preferred.
    pub is_copy: bool,
    pub payload: Payload,
}

pub(super) struct Instruction<'a> {
    pub program: &'a str,
    pub data: Option<&'a str>,
}

impl Instruction<'_> {
    /// Its data, unless that is absent or malformed.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        bs58::decode(self.data.filter(|data| data.len() <= MAX_DATA_CHARS)?).into_vec().ok()
    }
}

/// The events of one transaction.
pub(super) struct Emissions {
    /// In the order of their ordinals.
    pub events: Vec<Emitted>,
    /// Whether the logs are cut short or absent.
    pub lacks_logs: bool,
    /// Each outer instruction that the logs show: its program, and the ordinal of its first line.
    pub outer_starts: Vec<(String, u64)>,
}

/// What `programs` emitted.
pub(super) fn find(
    logs: Option<&[Cow<'_, str>]>,
    inner: &[Instruction<'_>],
    programs: &[&str],
) -> Result<Emissions, Malformed> {
    // Shorter lines can follow the marker, but the stack is wrong from there on.
    let lines = logs.unwrap_or_default();
    let cut = lines.iter().position(|line| line == "Log truncated");
    let lines = &lines[..cut.unwrap_or(lines.len())];

    let mut events = Vec::new();
    let mut outer_starts = Vec::new();
    let logged_calls = add_from_logs(lines, programs, &mut events, &mut outer_starts);
    if lines.len() >= LINES || inner.len().max(logged_calls) >= CALLS {
        let reason = format!("it has {LINES} lines of logs or {CALLS} inner instructions, or more");
        return Err(Malformed::new(reason));
    }
    for (call, instruction) in (1..).zip(inner) {
        if programs.contains(&instruction.program)
            && let Some(payload) = cpi_payload(instruction)
        {
            events.push(Emitted::new(instruction.program, call * LINES, Via::Cpi, payload));
        }
    }
    mark_copies(&mut events);
    events.sort_by_key(|event| event.ordinal);
    Ok(Emissions { events, lacks_logs: logs.is_none() || cut.is_some(), outer_starts })
}

impl Emitted {
    fn new(program: &str, ordinal: usize, via: Via, payload: Payload) -> Self {
        Self { program: program.to_owned(), ordinal: ordinal as u64, via, is_copy: false, payload }
    }
}

/// Adds the events that `programs` logged. Returns how many inner instructions the lines show.
fn add_from_logs(
    lines: &[Cow<'_, str>],
    programs: &[&str],
    events: &mut Vec<Emitted>,
    outer_starts: &mut Vec<(String, u64)>,
) -> usize {
    let mut call_stack = Vec::new();
    let mut calls = 0;
    let mut line_of_last_call = 0;
    for (number, line) in lines.iter().enumerate() {
        let Some((subject, rest)) =
            line.strip_prefix("Program ").and_then(|line| line.split_once(' '))
        else {
            continue;
        };
        let ordinal = calls * LINES + number - line_of_last_call;
        let emitter = call_stack.last().copied().filter(|program| programs.contains(program));
        match (subject, emitter) {
            ("data:", Some(program)) => {
                events.push(Emitted::new(program, ordinal, Via::Log, data_line::read(rest)));
            }
            // Most such lines are prose, so one counts only if all of it is base64.
            ("log:", Some(program)) => {
                if let Ok(bytes) = BASE64_STANDARD.decode(rest) {
                    events.push(Emitted::new(
                        program,
                        ordinal,
                        Via::LegacyLog,
                        Payload::whole(bytes),
                    ));
                }
            }
            // A program can print what looks like the lines below, but only after `log:`.
            _ if !subject.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {}
            _ if rest.starts_with("invoke [") => {
                if call_stack.is_empty() {
                    outer_starts.push((subject.to_owned(), ordinal as u64));
                } else {
                    calls += 1;
                    line_of_last_call = number;
                }
                call_stack.push(subject);
            }
            _ if rest == "success" || rest.starts_with("failed") => {
                call_stack.pop();
            }
            _ => {}
        }
    }
    calls
}

/// The event in an inner instruction that `emit_cpi!` made.
fn cpi_payload(instruction: &Instruction<'_>) -> Option<Payload> {
    let bytes = instruction.bytes()?;
    let event = bytes.strip_prefix(&CPI_TAG)?;
    Some(Payload::whole(event.to_vec()))
}

/// Pairs equal events of different carriers one to one, so that two which each came both ways stay two.
///
/// The copy that is kept gives the row its key, so the order of preference can never change.
fn mark_copies(events: &mut [Emitted]) {
    let mut kept_so_far = HashMap::new();
    let mut copies = Vec::new();
    for carrier in [Via::Cpi, Via::Log, Via::LegacyLog] {
        let mut seen_in_carrier = HashMap::new();
        for (position, event) in events.iter().enumerate() {
            if event.via != carrier || event.payload.malformed_line.is_some() {
                continue;
            }
            let content = (&event.program, &event.payload.bytes);
            let kept: &mut usize = kept_so_far.entry(content).or_default();
            let seen: &mut usize = seen_in_carrier.entry(content).or_default();
            *seen += 1;
            if *seen <= *kept {
                copies.push(position);
            } else {
                *kept = *seen;
            }
        }
    }
    for position in copies {
        events[position].is_copy = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ordinal, the way and the one byte of each event of `Ours` that is no copy.
    fn events(logs: &[&str], by_cpi: &[u8]) -> (Vec<(u64, Via, u8)>, bool) {
        let logs: Vec<_> = logs.iter().map(|line| Cow::from(*line)).collect();
        let data: Vec<_> = by_cpi
            .iter()
            .map(|byte| bs58::encode([&CPI_TAG[..], &[*byte]].concat()).into_string())
            .collect();
        let inner: Vec<_> =
            data.iter().map(|data| Instruction { program: "Ours", data: Some(data) }).collect();
        let Emissions { events: found, lacks_logs: is_cut, .. } =
            find(Some(&logs), &inner, &["Ours"]).unwrap();
        let found = found.iter().filter(|event| !event.is_copy);
        (found.map(|event| (event.ordinal, event.via, event.payload.bytes[0])).collect(), is_cut)
    }

    #[test]
    fn a_line_belongs_to_the_program_on_top_and_no_program_can_forge_that() {
        let logs = [
            "Program Other invoke [1]",
            "Program log: Program Ours invoke [2]",
            "Program log: invoke [2]",
            "Program data: AQ==",
            "Program Ours invoke [2]",
            "Program log: success",
            "Program data: Ag==",
            "Program Ours success",
            "Program data: Aw==",
        ];
        assert_eq!(events(&logs, &[]), (vec![(100_002, Via::Log, 2)], false));
    }

    #[test]
    fn copies_pair_one_to_one() {
        let [call, end, data] =
            ["Program Ours invoke [2]", "Program Ours success", "Program data: AQ=="];
        let logs = ["Program Ours invoke [1]", data, call, end, call, end, data, data];
        assert_eq!(
            events(&logs, &[1, 1]).0,
            [(100_000, Via::Cpi, 1), (200_000, Via::Cpi, 1), (200_003, Via::Log, 1)]
        );
    }

    #[test]
    fn a_plain_line_is_a_copy_only_while_another_carrier_has_as_many() {
        let [data, plain] = ["Program data: AQ==", "Program log: AQ=="];
        let logs = ["Program Ours invoke [1]", plain, data, plain, data, plain];
        assert_eq!(
            events(&logs, &[1]).0,
            [(4, Via::Log, 1), (5, Via::LegacyLog, 1), (100_000, Via::Cpi, 1)]
        );
    }

    #[test]
    fn nothing_is_read_past_a_cut_but_the_instructions() {
        let logs = [
            "Program Ours invoke [1]",
            "Program data: AQ==",
            "Log truncated",
            "Program data: Ag==",
        ];
        assert_eq!(events(&logs, &[3]), (vec![(1, Via::Log, 1), (100_000, Via::Cpi, 3)], true));
    }

    #[test]
    fn an_ordinal_is_the_same_wherever_the_logs_are_cut() {
        let [call, end, data] =
            ["Program Ours invoke [2]", "Program Ours success", "Program data: AQ=="];
        let logs = ["Program Ours invoke [1]", data, call, end, data, call, end, data];
        let (whole, _) = events(&logs, &[2, 3]);
        assert_eq!(Vec::from_iter(whole.iter().map(|event| event.2)), [1, 2, 1, 3, 1]);
        for cut in 0..logs.len() {
            let (part, _) = events(&[&logs[..cut], &["Log truncated"]].concat(), &[2, 3]);
            assert!(part.len() >= 2 && part.iter().all(|event| whole.contains(event)), "{cut}");
        }
    }
}
