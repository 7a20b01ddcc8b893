//! The columns that the library fills: an event's place in the chain, and an entity's period and age.

use crate::chain::Chain;
use crate::move_type::StructType;
use crate::shape::{Inner, Scalar, Shape};

/// The primary key of every event table.
pub const EVENT_KEY: [&str; 2] = [BLOCK_HEIGHT.name, EVENT_INDEX.name];

/// What a struct asks to know of its events' blocks, on a chain where that costs requests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BlockOption {
    /// No more than the events route gives.
    #[default]
    Nothing,
    /// The option `block_time`.
    Time,
    /// The option `block_details`, which includes the time.
    Details,
}

impl BlockOption {
    /// The one that has effect when a struct or a command gives these two.
    pub fn from_flags(block_time: bool, block_details: bool) -> Self {
        match (block_time, block_details) {
            (_, true) => Self::Details,
            (true, false) => Self::Time,
            (false, false) => Self::Nothing,
        }
    }

    /// How an attribute and the lock spell it.
    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::Nothing => None,
            Self::Time => Some("block_time"),
            Self::Details => Some("block_details"),
        }
    }
}

/// Which of the optional built-in columns an event's table has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuiltIns {
    /// Decides the types of the block details.
    pub chain: Chain,
    /// `block_time`.
    pub block_time: bool,
    /// `tx_sender`, beside the time. With it, `event_index` counts the events of all types.
    pub block_details: bool,
    /// `type_args`, for an event whose type has a `_`.
    pub type_args: bool,
    /// `event_type`, for an event in several versions.
    pub event_type: bool,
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

/// The column `block_height`.
pub const BLOCK_HEIGHT: BuiltIn = BuiltIn {
    name: "block_height",
    shape: &Shape::Scalar(Scalar::I64),
    doc: "The height of the event's block.",
};
/// The column `event_index`.
pub const EVENT_INDEX: BuiltIn = BuiltIn {
    name: "event_index",
    shape: &Shape::Scalar(Scalar::I64),
    doc: "The event's position in that block.",
};
/// The column `tx_hash`.
pub const TX_HASH: BuiltIn =
    BuiltIn { name: "tx_hash", shape: STRING, doc: "The hash of the event's transaction." };
/// The name of the column for the time of an event's block, whose shape depends on the chain.
pub const BLOCK_TIME: &str = "block_time";
/// The column `type_args`.
pub const TYPE_ARGS: BuiltIn = BuiltIn {
    name: "type_args",
    shape: &Shape::Vector(Inner::Static(STRING)),
    doc: "The event's type arguments, as in `0x1::supra_coin::SupraCoin`.",
};

/// The column `event_type`.
pub const EVENT_TYPE: BuiltIn = BuiltIn {
    name: "event_type",
    shape: STRING,
    doc: "Which version the event is, as the struct's attribute names it.",
};

/// The last column of every entity.
pub const CHANGED_AT: BuiltIn =
    BuiltIn { doc: "The height of the last block that wrote this row.", ..BLOCK_HEIGHT };
/// The columns that end the key of a rollup with `every`.
pub const PERIOD_KEY: [BuiltIn; 2] = [
    BuiltIn {
        name: "period",
        shape: &Shape::Scalar(Scalar::I64),
        doc: "The length of this row's period, in seconds.",
    },
    BuiltIn {
        name: "start",
        shape: &Shape::Scalar(Scalar::Timestamp),
        doc: "When this row's period begins.",
    },
];

impl BuiltIns {
    /// The columns whose names no field may have. A table of one version leaves `event_type` free.
    pub const RESERVED: Self = Self {
        chain: Chain::Supra,
        block_time: true,
        block_details: true,
        type_args: true,
        event_type: false,
    };

    /// The columns of a table of these `versions` of an event.
    pub fn of<'a>(
        chain: Chain,
        versions: impl IntoIterator<Item = &'a StructType>,
        asked: BlockOption,
    ) -> Self {
        let versions = Vec::from_iter(versions);
        let are_optional = chain.spec().block_details.are_optional;
        let given = if are_optional { asked } else { BlockOption::Details };
        Self {
            chain,
            block_time: given != BlockOption::Nothing,
            block_details: given == BlockOption::Details,
            type_args: versions.iter().any(|version| version.has_wildcard()),
            event_type: versions.len() > 1,
        }
    }

    /// The columns, in order.
    pub fn columns(self) -> impl Iterator<Item = BuiltIn> {
        let mut columns = vec![BLOCK_HEIGHT, EVENT_INDEX, TX_HASH];
        let shapes = &self.chain.spec().block_details;
        if self.block_time {
            columns.push(BuiltIn {
                name: BLOCK_TIME,
                shape: shapes.time,
                doc: "The time of the event's block.",
            });
        }
        if self.block_details {
            columns.push(BuiltIn {
                name: "tx_sender",
                shape: shapes.sender,
                doc: "Who sent the event's transaction.",
            });
        }
        if self.type_args {
            columns.push(TYPE_ARGS);
        }
        if self.event_type {
            columns.push(EVENT_TYPE);
        }
        columns.into_iter()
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
