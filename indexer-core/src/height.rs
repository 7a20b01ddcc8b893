//! The height of a block, from the node's reply to the database.

use std::fmt;
use std::ops::Add;

use diesel::backend::Backend;
use diesel::deserialize::{self, FromSql, FromSqlRow};
use diesel::expression::AsExpression;
use diesel::serialize::{self, Output, ToSql};
use diesel::sql_types::BigInt;
use serde::{Deserialize, Serialize};

/// The number of a block: a checkpoint's on Sui, and a slot's on Solana.
///
/// Nodes and the public API have a `u64` for it, and databases a `bigint`. Each is converted at that
/// edge. No arithmetic on it overflows, so no height that a node or a database holds causes a panic.
#[derive(
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    AsExpression,
    Deserialize,
    FromSqlRow,
    Serialize,
)]
#[diesel(sql_type = BigInt)]
#[serde(transparent)]
pub(crate) struct Height(i64);

impl Height {
    /// The last block that is done while none is, on a chain that is read from its start.
    pub const BEFORE_GENESIS: Self = Self(-1);
    pub const GENESIS: Self = Self(0);
    /// The highest block that is accepted. It leaves a `bigint` room for the next.
    pub const MAX: Self = Self(i64::MAX - 1);

    /// The block `number`, unless that is above [`Self::MAX`].
    pub fn new(number: u64) -> Option<Self> {
        i64::try_from(number).ok().map(Self).filter(|height| *height <= Self::MAX)
    }

    /// The block `number`, or else [`Self::MAX`].
    pub fn saturating(number: u64) -> Self {
        Self::new(number).unwrap_or(Self::MAX)
    }

    pub const fn from_i64(number: i64) -> Self {
        Self(number)
    }

    pub const fn to_i64(self) -> i64 {
        self.0
    }

    /// Its number, with 0 for any height before the first block.
    pub fn to_u64(self) -> u64 {
        u64::try_from(self.0).unwrap_or(0)
    }

    pub fn next(self) -> Self {
        self + 1
    }

    /// The height before it. That of the first block is [`Self::BEFORE_GENESIS`].
    pub fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }

    /// The block that lies `blocks` before it, if the chain has one.
    pub fn checked_sub(self, blocks: u64) -> Option<Self> {
        self.0.checked_sub_unsigned(blocks).map(Self).filter(|height| *height >= Self::GENESIS)
    }

    /// The block that lies `blocks` before it, or else the first block.
    pub fn saturating_sub(self, blocks: u64) -> Self {
        self.checked_sub(blocks).unwrap_or(Self::GENESIS)
    }

    /// How far it is from `other`, in either direction.
    pub fn distance(self, other: Self) -> u64 {
        self.0.abs_diff(other.0)
    }

    /// The height halfway to `other`.
    pub fn midpoint(self, other: Self) -> Self {
        Self(self.0.midpoint(other.0))
    }

    /// Each height from this one up to `end`, which is left out.
    pub fn until(self, end: Self) -> impl Iterator<Item = Self> {
        (self.0..end.0).map(Self)
    }

    /// How far it is above `other`, or 0 if it is not.
    pub fn blocks_above(self, other: Self) -> u64 {
        if self > other { self.0.abs_diff(other.0) } else { 0 }
    }
}

impl Add<u64> for Height {
    type Output = Self;

    fn add(self, blocks: u64) -> Self {
        Self(self.0.saturating_add_unsigned(blocks))
    }
}

impl fmt::Display for Height {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for Height {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<DB: Backend> ToSql<BigInt, DB> for Height
where
    i64: ToSql<BigInt, DB>,
{
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, DB>) -> serialize::Result {
        self.0.to_sql(out)
    }
}

impl<DB: Backend> FromSql<BigInt, DB> for Height
where
    i64: FromSql<BigInt, DB>,
{
    fn from_sql(value: DB::RawValue<'_>) -> deserialize::Result<Self> {
        i64::from_sql(value).map(Self)
    }
}

/// Where an event is in the chain. The order of positions is the order of the chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ChainPosition {
    pub block_height: Height,
    pub event_index: i64,
}

impl ChainPosition {
    /// The position of the first event that the block can have.
    pub fn start_of(block_height: Height) -> Self {
        Self { block_height, event_index: 0 }
    }

    /// The position of the last event that the block can have.
    pub fn end_of(block_height: Height) -> Self {
        Self { block_height, event_index: i64::MAX }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_that_leave_room_for_the_next_are_heights() {
        assert_eq!(Height::new(0), Some(Height::GENESIS));
        assert_eq!(Height::new(Height::MAX.to_u64()), Some(Height::MAX));
        assert_eq!(Height::new(Height::MAX.to_u64() + 1), None);
        assert_eq!(Height::saturating(u64::MAX), Height::MAX);
        assert!(Height::MAX.next() > Height::MAX);
    }

    #[test]
    fn arithmetic_stops_at_the_ends() {
        let [lowest, highest] = [i64::MIN, i64::MAX].map(Height::from_i64);
        assert_eq!(lowest.previous(), lowest);
        assert_eq!(highest.next(), highest);
        assert_eq!(highest.blocks_above(lowest), u64::MAX);
        assert_eq!(lowest.blocks_above(highest), 0);
        assert_eq!(Height::GENESIS.previous(), Height::BEFORE_GENESIS);
        assert_eq!(Height::GENESIS.checked_sub(1), None);
        assert_eq!(Height::GENESIS.next().checked_sub(1), Some(Height::GENESIS));
    }
}
