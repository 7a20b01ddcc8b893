//! The instructions of a transaction, each with its key and its place among the events. Nothing here does I/O.

use supra_indexer_model::solana::CPI_TAG;

use super::emitted::{CALLS, Instruction, LINES};
use crate::net::Malformed;

/// What begins the instructions by which Anchor keeps a program's IDL on chain.
const IDL_TAG: [u8; 8] = [0x40, 0xf4, 0xbc, 0x78, 0xa7, 0xe9, 0x69, 0x0a];

/// An instruction as the node lists it.
pub(super) struct Listed<'a> {
    pub instruction: Instruction<'a>,
    /// Each is absent if its index is past the transaction's keys.
    pub accounts: Vec<Option<&'a str>>,
}

/// An outer instruction, and those that have run within it.
pub(super) struct Outer<'a> {
    pub itself: Listed<'a>,
    pub inner: Vec<Listed<'a>>,
}

/// An instruction of a subscribed program.
pub(super) struct Executed {
    pub program: String,
    pub outer_index: u64,
    pub inner_index: Option<u64>,
    /// The events from this ordinal on came after it began.
    pub next_event_ordinal: u64,
    /// Absent if it cannot be read.
    pub data: Option<Vec<u8>>,
    /// Absent if one is past the transaction's keys.
    pub accounts: Option<Vec<String>>,
}

impl Executed {
    /// Its position in the transaction, in the order of execution. No log has a bearing on it.
    pub fn ordinal(&self) -> u64 {
        self.outer_index * (CALLS as u64 + 1) + self.inner_index.map_or(0, |index| index + 1)
    }
}

/// The instructions of `programs`. `outer_starts` has those of the outer ones that the logs show.
pub(super) fn find(
    all: &[Outer<'_>],
    outer_starts: &[(String, u64)],
    programs: &[&str],
) -> Result<Vec<Executed>, Malformed> {
    if all.len() >= LINES {
        return Err(Malformed::new(format!("it has {LINES} instructions or more")));
    }
    let mut found = Vec::new();
    let mut add = |listed: &Listed<'_>, outer_index, inner_index, next_event_ordinal| {
        let Listed { instruction, accounts } = listed;
        if !programs.contains(&instruction.program) {
            return;
        }
        let data = instruction.bytes();
        let is_of_anchor =
            |data: &Vec<u8>| data.starts_with(&CPI_TAG) || data.starts_with(&IDL_TAG);
        if data.as_ref().is_some_and(is_of_anchor) {
            return;
        }
        let accounts = accounts.iter().map(|key| key.map(str::to_owned)).collect();
        let program = instruction.program.to_owned();
        found.push(Executed {
            program,
            outer_index,
            inner_index,
            next_event_ordinal,
            data,
            accounts,
        });
    };

    let lines = LINES as u64;
    let mut starts = outer_starts.iter().peekable();
    let mut inner_count = 0;
    for (outer_index, Outer { itself, inner }) in (0..).zip(all) {
        // The logs lack a precompile, and all that is past a cut. That comes after each logged event so far.
        let logged = starts.next_if(|(program, _)| program == itself.instruction.program);
        let unlogged = (inner_count + 1) * lines - 1;
        add(itself, outer_index, None, logged.map_or(unlogged, |(_, ordinal)| *ordinal));
        for (inner_index, listed) in (0..).zip(inner) {
            inner_count += 1;
            add(listed, outer_index, Some(inner_index), inner_count * lines);
        }
    }
    Ok(found)
}
