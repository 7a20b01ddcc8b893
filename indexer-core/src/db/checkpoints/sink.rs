//! What a sink's checkpoint holds beside its block: where the sink began, and what it has yet to do again.

use std::fmt;
use std::ops::RangeInclusive;

use diesel::QueryResult;
use serde::{Deserialize, Serialize};

use super::{Checkpoint, Generations, Owner, Problem, State};
use crate::db::DbConnection;
use crate::height::{ChainPosition, Height};

/// The default is that of a sink without options, and is stored as the first release stores it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct SinkState {
    pub start: Start,
    /// No row before this block is delivered. It begins as the block of `start`.
    pub first_block: Height,
    /// The block and the `event_index` of the last row that it has delivered, if that block has more.
    pub last_row: Option<(Height, i64)>,
    /// Whether a repair has it deliver the changed blocks alone, and not all from the first of those on.
    pub repeats_only_changes: bool,
    /// The blocks after such a repair that it has delivered already.
    pub delivered_ahead: Option<RangeInclusive<Height>>,
    /// Whether no row may be pruned before it is delivered, even while no program runs this sink.
    pub is_archive: bool,
    /// Set once its receiver has asked for no more. It stands for that receiver's address.
    pub disabled_by: Option<u64>,
    /// Whether `replay` has asked for the rows that were set aside.
    pub has_rows_to_resend: bool,
    /// The blocks of the file that it has last begun, which may have been written.
    pub begun_file: Option<RangeInclusive<Height>>,
    /// Since when it has had rows that are too few for a file, in Unix microseconds.
    pub waiting_since: Option<i64>,
}

/// Where a sink was asked to begin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Start {
    #[default]
    Earliest,
    Block(Height),
    /// After this block, which was the chain's newest at its first start.
    Tip(Height),
}

impl Start {
    pub fn first_block(self) -> Height {
        match self {
            Self::Earliest => Height::GENESIS,
            Self::Block(first) => first,
            Self::Tip(tip) => tip.next(),
        }
    }
}

impl fmt::Display for Start {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Earliest => f.write_str("the first stored row"),
            Self::Block(first) => write!(f, "block {first}"),
            Self::Tip(tip) => write!(f, "block {}", tip.next()),
        }
    }
}

impl SinkState {
    /// The blocks to deliver next, of those after `done` and through `available`. The range is empty if
    /// there are none, and its end is then where the checkpoint may go.
    pub fn next_blocks(&self, done: Height, available: Height) -> RangeInclusive<Height> {
        let first = done.next().max(self.first_block);
        match &self.delivered_ahead {
            Some(ahead) if first < *ahead.start() => {
                first..=available.min(ahead.start().previous())
            }
            Some(ahead) => first.max(ahead.end().next())..=available,
            None => first..=available,
        }
    }

    /// Whether the row at `position` is among the first of its block that are delivered.
    pub fn has_delivered(&self, position: ChainPosition) -> bool {
        self.last_row.is_some_and(|(height, index)| {
            position.block_height == height && position.event_index <= index
        })
    }

    /// Notes that the blocks `changed` are repaired, while the checkpoint is still at `done`.
    pub(super) fn note_repair(&mut self, done: Height, changed: &RangeInclusive<Height>) {
        self.last_row = None;
        if !self.repeats_only_changes {
            return;
        }
        let after_change = changed.end().next();
        let ahead = match self.delivered_ahead.take().filter(|ahead| *ahead.end() > done) {
            Some(ahead) if changed.start() > ahead.end() => ahead,
            Some(ahead) => after_change.max(*ahead.start())..=*ahead.end(),
            None => after_change..=done,
        };
        self.delivered_ahead = Some(ahead).filter(|ahead| !ahead.is_empty());
    }

    /// Notes that its table begins anew, while the checkpoint is still at `done`.
    pub(super) fn note_reset(&mut self, done: Height) {
        self.last_row = None;
        let delivered = self.delivered_ahead.take().map_or(done, |ahead| done.max(*ahead.end()));
        // The blocks that it has passed are old by now, and a sink that began at the tip wants none of those.
        if matches!(self.start, Start::Tip(_)) {
            self.first_block = self.first_block.max(delivered.next());
        }
    }
}

impl Owner {
    /// A sink that has read nothing.
    pub fn sink(state: SinkState) -> Self {
        Self::Sink { inputs: Generations::new(), state: Box::new(state) }
    }

    pub fn sink_state(&self) -> Option<&SinkState> {
        if let Self::Sink { state, .. } = self { Some(state) } else { None }
    }

    pub(super) fn sink_state_mut(&mut self) -> Option<&mut SinkState> {
        if let Self::Sink { state, .. } = self { Some(state) } else { None }
    }
}

/// The name of the checkpoint with which `sink` delivers `table`.
pub(crate) fn sink_checkpoint_name(sink: &str, table: &str) -> String {
    format!("{sink}:{table}")
}

/// The transitions of a sink.
impl Checkpoint {
    /// The names of its sink and of its table, if it is a sink's.
    pub fn sink_and_table(&self) -> Option<(&str, &str)> {
        self.owner.sink_state().and(self.name.split_once(':'))
    }

    pub fn is_sink_of(&self, table: &str) -> bool {
        self.sink_and_table().is_some_and(|(_, own)| own == table)
    }

    pub fn has_rows_to_resend(&self) -> bool {
        self.owner.sink_state().is_some_and(|state| state.has_rows_to_resend)
    }

    /// What to say of it, if it is a sink's that is disabled.
    pub fn disabled_problem(&self) -> Option<Problem> {
        self.owner.sink_state()?.disabled_by?;
        let (sink, _) = self.sink_and_table()?;
        let reason = format!(
            "its receiver has answered 410 Gone, which disables it until it has another URL or \
             `replay {sink}` is run"
        );
        Some(Problem::new(State::Stopped, reason, None))
    }

    /// Stores a `change` of its state. It must be locked.
    pub fn change_sink_state(
        &mut self,
        connection: &mut DbConnection<'_>,
        change: impl FnOnce(&mut SinkState),
    ) -> QueryResult<()> {
        self.owner.sink_state_mut().map(change);
        self.save(connection)
    }

    /// Disables all tables of `sink`, at the wish of the receiver that `receiver` stands for.
    pub fn disable_sink(
        connection: &mut DbConnection<'_>,
        sink: &str,
        receiver: u64,
    ) -> QueryResult<()> {
        let is_of_sink = |stored: &Self| stored.sink_and_table().is_some_and(|it| it.0 == sink);
        for mut stored in Self::lock_all(connection, is_of_sink)? {
            stored.problem = None;
            stored.change_sink_state(connection, |state| state.disabled_by = Some(receiver))?;
        }
        Ok(())
    }

    /// Whether `stored` is still this checkpoint. A failure that was reported meanwhile is no change,
    /// and neither is a `replay` that has asked for the rows set aside.
    pub fn is_still(&self, stored: &Self) -> bool {
        let mut stored = Self { problem: self.problem.clone(), ..stored.clone() };
        if let Some(state) = stored.owner.sink_state_mut() {
            state.has_rows_to_resend = self.has_rows_to_resend();
        }
        stored == *self
    }

    /// Whether neither a repair nor another process has changed it since it was read.
    pub fn is_current(&self, connection: &mut DbConnection<'_>) -> QueryResult<bool> {
        Ok(Self::find(connection, &self.name)?.is_some_and(|stored| self.is_still(&stored)))
    }

    /// Like [`Self::move_to`], in a later transaction than the one that read the rows. It returns the
    /// checkpoint as it then is. There is none, and nothing is changed, unless it was still current.
    pub fn acknowledge(
        &self,
        connection: &mut DbConnection<'_>,
        height: Height,
        last_row: Option<(Height, i64)>,
    ) -> QueryResult<Option<Self>> {
        let stored = Self::lock(connection, &self.name)?;
        let Some(mut stored) = stored.filter(|stored| self.is_still(stored)) else {
            return Ok(None);
        };
        if let Some(state) = stored.owner.sink_state_mut() {
            state.begun_file.take_if(|blocks| *blocks.end() <= height);
            state.waiting_since = None;
            state.last_row = last_row;
        }
        stored.move_to(connection, height)?;
        Ok(Some(stored))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    const LAST: i64 = 60;

    fn height(number: i64) -> Height {
        Height::from_i64(number)
    }

    #[test]
    fn one_repair_repeats_its_own_blocks_alone() {
        let mut state = SinkState { repeats_only_changes: true, ..SinkState::default() };
        state.note_repair(height(50), &(height(10)..=height(12)));
        assert_eq!(state.next_blocks(height(9), height(LAST)), height(10)..=height(12));
        assert_eq!(state.next_blocks(height(12), height(LAST)), height(51)..=height(LAST));
    }

    #[test]
    fn no_sequence_of_repairs_leaves_a_changed_block_undelivered() {
        for seed in 0..2_000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let first = random.i64(0..20);
            let mut state = SinkState {
                first_block: height(first),
                repeats_only_changes: true,
                ..SinkState::default()
            };
            let mut undelivered = BTreeSet::from_iter(first..=LAST);
            let mut done = Height::BEFORE_GENESIS;
            let mut repairs_left = 6;
            while done < height(LAST) || repairs_left > 0 {
                if repairs_left > 0 && random.u8(..3) == 0 {
                    let lowest = random.i64(0..=LAST);
                    let highest = random.i64(lowest..=LAST.min(lowest + 8));
                    state.note_repair(done, &(height(lowest)..=height(highest)));
                    done = done.min(height(lowest - 1));
                    undelivered.extend(lowest.max(first)..=highest);
                    repairs_left -= 1;
                    continue;
                }
                let (from, through) = state.next_blocks(done, height(LAST)).into_inner();
                assert!(from >= height(first), "seed {seed}");
                done = through.min(height(from.to_i64() + random.i64(0..15)));
                undelivered.retain(|block| !(from..=done).contains(&height(*block)));
            }
            assert_eq!(undelivered, BTreeSet::new(), "seed {seed}");
        }
    }

    #[test]
    fn only_a_sink_that_began_at_the_tip_stays_where_it_is_at_a_reset() {
        let first_block_after_reset = |start: Start| {
            let mut state =
                SinkState { start, first_block: start.first_block(), ..SinkState::default() };
            state.note_reset(height(50));
            state.first_block.to_i64()
        };
        assert_eq!(first_block_after_reset(Start::Tip(height(20))), 51);
        assert_eq!(first_block_after_reset(Start::Tip(height(80))), 81);
        assert_eq!(first_block_after_reset(Start::Block(height(20))), 20);
    }
}
