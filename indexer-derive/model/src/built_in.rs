//! The columns that hold an event's place in the chain, before those of its fields.

use crate::chain::Chain;
use crate::move_type::StructType;
use crate::shape::{Inner, Scalar, Shape};

/// The primary key of every event table.
pub const KEY_COLUMNS: [&str; 2] = [BLOCK_HEIGHT.name, EVENT_INDEX.name];

/// Which of the optional built-in columns a table has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuiltIns {
    /// Decides the types of the block details.
    pub chain: Chain,
    /// `block_time` and `tx_sender`. With them, `event_index` counts the events of all types.
    pub block_details: bool,
    /// `type_args`, for an event whose type has a `_`.
    pub type_args: bool,
}

/// A built-in column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BuiltIn {
    /// Its name in SQL and in Rust.
    pub name: &'static str,
    /// The shape of its values.
    pub shape: &'static Shape,
    /// What it holds, for the docs of generated code.
    pub doc: &'static str,
}

const STRING: &Shape = &Shape::Scalar(Scalar::String);

const TIME: &Shape = &Shape::Scalar(Scalar::Timestamp);
const ADDRESS: &Shape = &Shape::Scalar(Scalar::Address);

const BLOCK_HEIGHT: BuiltIn = BuiltIn {
    name: "block_height",
    shape: &Shape::Scalar(Scalar::I64),
    doc: "The height of the event's block.",
};
const EVENT_INDEX: BuiltIn = BuiltIn {
    name: "event_index",
    shape: &Shape::Scalar(Scalar::I64),
    doc: "The event's position in that block.",
};
const TX_HASH: BuiltIn =
    BuiltIn { name: "tx_hash", shape: STRING, doc: "The hash of the event's transaction." };
const BLOCK_TIME: BuiltIn =
    BuiltIn { name: "block_time", shape: TIME, doc: "The time of the event's block." };
const TX_SENDER: BuiltIn =
    BuiltIn { name: "tx_sender", shape: ADDRESS, doc: "Who sent the event's transaction." };
const TYPE_ARGS: BuiltIn = BuiltIn {
    name: "type_args",
    shape: &Shape::Vector(Inner::Static(STRING)),
    doc: "The event's type arguments, as in `0x1::supra_coin::SupraCoin`.",
};

impl BuiltIns {
    /// Every column that there is.
    pub const ALL: Self = Self { chain: Chain::Supra, block_details: true, type_args: true };

    /// Those of a table of `event`. Only on Supra do block details cost anything, and have to be asked for.
    pub fn of(chain: Chain, event: Option<&StructType>, asks_for_details: bool) -> Self {
        let type_args = event.is_some_and(StructType::has_wildcard);
        Self { chain, block_details: asks_for_details || chain != Chain::Supra, type_args }
    }

    /// The columns, in order.
    pub fn columns(self) -> impl Iterator<Item = BuiltIn> {
        let (time, sender): (&Shape, &Shape) = match self.chain {
            // A transaction that the chain makes itself has no sender.
            Chain::Supra => (TIME, &Shape::Option(Inner::Static(ADDRESS))),
            Chain::Sui => (TIME, ADDRESS),
            // A node may not know a block's time.
            Chain::Solana => (&Shape::Option(Inner::Static(TIME)), &Shape::Scalar(Scalar::Pubkey)),
        };
        let details =
            [BuiltIn { shape: time, ..BLOCK_TIME }, BuiltIn { shape: sender, ..TX_SENDER }];
        let details = self.block_details.then_some(details);
        [BLOCK_HEIGHT, EVENT_INDEX, TX_HASH]
            .into_iter()
            .chain(details.into_iter().flatten())
            .chain(self.type_args.then_some(TYPE_ARGS))
    }

    /// The column called `name`.
    pub fn column(self, name: &str) -> Option<BuiltIn> {
        self.columns().find(|column| column.name == name)
    }

    /// How many columns there are.
    pub fn count(self) -> usize {
        self.columns().count()
    }
}
