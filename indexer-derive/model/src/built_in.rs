//! The columns that the library fills: an event's place in the chain, and an entity's period and age.

use crate::chain::Chain;
use crate::move_type::StructType;
use crate::shape::{Inner, Scalar, Shape};
use crate::subject::Subject;

/// The primary key of every event table.
pub const EVENT_KEY: [&str; 2] = [BLOCK_HEIGHT.name, EVENT_INDEX.name];

/// What a struct asks to know of its events' blocks, on a chain where that costs requests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlockOptions {
    /// The time, the sender, and an `event_index` that counts the events of all types.
    pub block_details: bool,
    /// Just the time.
    pub block_time: bool,
    /// Just the sender.
    pub tx_sender: bool,
    /// Just the function that the transaction has called.
    pub tx_function: bool,
}

impl BlockOptions {
    /// No more than the events route gives.
    pub const NONE: Self =
        Self { block_details: false, block_time: false, tx_sender: false, tx_function: false };
    /// The option `block_details` alone.
    pub const DETAILS: Self = Self { block_details: true, ..Self::NONE };

    /// Without the options that `block_details` includes, so that equal ones compare equal.
    pub fn simplified(self) -> Self {
        match self.block_details {
            true => Self { tx_function: self.tx_function, ..Self::DETAILS },
            false => self,
        }
    }

    /// Whether an event comes with the time of its block.
    pub fn has_time(self) -> bool {
        self.block_time || self.block_details
    }

    /// Whether an event comes with the sender of its transaction.
    pub fn has_sender(self) -> bool {
        self.tx_sender || self.block_details
    }

    /// Those that are on, as an attribute and the lock spell them.
    pub fn names(self) -> Vec<&'static str> {
        let all = [
            ("block_details", self.block_details),
            (BLOCK_TIME, self.block_time),
            (TX_FUNCTION.name, self.tx_function),
            (TX_SENDER, self.tx_sender),
        ];
        all.into_iter().filter_map(|(name, is_on)| is_on.then_some(name)).collect()
    }

    /// The first column that these options give and the `old` ones do not.
    pub fn first_new_column(self, old: Self) -> Option<&'static str> {
        let columns = [
            (BLOCK_TIME, self.has_time() && !old.has_time()),
            (TX_SENDER, self.has_sender() && !old.has_sender()),
            (TX_FUNCTION.name, self.tx_function && !old.tx_function),
        ];
        columns.into_iter().find_map(|(name, is_new)| is_new.then_some(name))
    }
}

/// Which of the optional built-in columns a collected table has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuiltIns {
    /// Decides the types of the block details.
    pub chain: Chain,
    /// Each subject but the event has columns of its own.
    pub subject: Subject,
    /// What its rows know of their blocks, whether or not the struct has had to ask.
    pub options: BlockOptions,
    /// `type_args`, for a call or a type with a `_`.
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
const ADDRESS: &Shape = &Shape::Scalar(Scalar::Address);
const BOOL: &Shape = &Shape::Scalar(Scalar::Bool);
const POSITION: &Shape = &Shape::Scalar(Scalar::I64);
const U64: &Shape = &Shape::Scalar(Scalar::U64);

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
/// The name of the column for the sender of an event's transaction, whose shape depends on the chain.
pub const TX_SENDER: &str = "tx_sender";
const TX_FUNCTION: BuiltIn = BuiltIn {
    name: "tx_function",
    shape: &Shape::Option(Inner::Static(STRING)),
    doc: "The entry function that the event's transaction has called, if it has called one.",
};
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

/// The column that places a call, an instruction or an object among the events of its block.
pub const NEXT_EVENT_INDEX: BuiltIn = BuiltIn {
    name: "next_event_index",
    shape: POSITION,
    doc: "The events of its block came after it, from this `event_index` on.",
};

const OF_CALL: &[BuiltIn] = &[
    NEXT_EVENT_INDEX,
    BuiltIn { name: "success", shape: BOOL, doc: "Whether the call has taken effect." },
    BuiltIn {
        name: "vm_status",
        shape: STRING,
        doc: "How its transaction ended, in the node's words.",
    },
    BuiltIn { name: "gas_used", shape: U64, doc: "The gas that its transaction has used." },
    BuiltIn { name: "tx_kind", shape: STRING, doc: "`user`, `multisig` or `automated`." },
    BuiltIn {
        name: "multisig_address",
        shape: &Shape::Option(Inner::Static(ADDRESS)),
        doc: "The account that a multisig call was made for.",
    },
];

const OF_INSTRUCTION: &[BuiltIn] = &[
    NEXT_EVENT_INDEX,
    BuiltIn {
        name: "outer_index",
        shape: POSITION,
        doc: "The position in its transaction of the outer instruction that it is, or runs within.",
    },
    BuiltIn {
        name: "inner_index",
        shape: &Shape::Option(Inner::Static(POSITION)),
        doc: "Its position among the inner instructions of that one, if it is one of them.",
    },
];

const OF_OBJECT: &[BuiltIn] = &[
    NEXT_EVENT_INDEX,
    BuiltIn {
        name: "object_id",
        shape: ADDRESS,
        doc: "The id of the object, or of its dynamic field.",
    },
    BuiltIn { name: "version", shape: U64, doc: "The version that this change has given it." },
    BuiltIn {
        name: "change",
        shape: STRING,
        doc: "`created`, `changed`, `unwrapped`, `wrapped` or `deleted`.",
    },
    BuiltIn {
        name: "is_gone",
        shape: BOOL,
        doc: "Whether it is wrapped or deleted. The row then has its last owner and its last fields.",
    },
    BuiltIn {
        name: "owner_kind",
        shape: STRING,
        doc: "`address`, `object`, `shared`, `immutable` or `consensus_address`.",
    },
    BuiltIn {
        name: "owner",
        shape: &Shape::Option(Inner::Static(ADDRESS)),
        doc: "The account or the object that owns it. For a dynamic field that is its parent.",
    },
    BuiltIn {
        name: "field_key",
        shape: &Shape::Option(Inner::Static(STRING)),
        doc: "The key of the dynamic field whose value it is, if it is one.",
    },
];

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
    /// The columns whose names no field may have. Any other name is taken only where its column is.
    pub const RESERVED: Self = Self {
        chain: Chain::Supra,
        subject: Subject::Event,
        options: BlockOptions::DETAILS,
        type_args: true,
        event_type: false,
    };

    /// The columns of a table of these `versions` of a `subject`.
    pub fn of<'a>(
        chain: Chain,
        subject: Subject,
        versions: impl IntoIterator<Item = &'a StructType>,
        asked: BlockOptions,
    ) -> Self {
        let versions = Vec::from_iter(versions);
        let options = match subject {
            Subject::Event if chain.spec().block_details.are_optional => asked,
            Subject::Event | Subject::Call | Subject::Instruction => BlockOptions::DETAILS,
            // Its sender is only in the transaction's own bytes, which an upgrade may make unreadable.
            Subject::Object => BlockOptions { block_time: true, ..BlockOptions::NONE },
        };
        let has_wildcard = versions.iter().any(|version| version.has_wildcard());
        Self {
            chain,
            subject,
            options,
            type_args: has_wildcard || subject == Subject::Call,
            event_type: versions.len() > 1,
        }
    }

    /// Whether its rows have a known place among those of other tables in their block.
    pub fn is_ordered_across_tables(self) -> bool {
        self.options.block_details || self.subject != Subject::Event
    }

    /// The columns, in order.
    pub fn columns(self) -> impl Iterator<Item = BuiltIn> {
        let mut columns = vec![BLOCK_HEIGHT, EVENT_INDEX, TX_HASH];
        let shapes = &self.chain.spec().block_details;
        if self.options.has_time() {
            columns.push(BuiltIn {
                name: BLOCK_TIME,
                shape: shapes.time,
                doc: "The time of the event's block.",
            });
        }
        if self.options.has_sender() {
            columns.push(BuiltIn {
                name: TX_SENDER,
                shape: shapes.sender,
                doc: "Who sent the event's transaction.",
            });
        }
        if self.options.tx_function {
            columns.push(TX_FUNCTION);
        }
        if self.type_args {
            columns.push(TYPE_ARGS);
        }
        if self.event_type {
            columns.push(EVENT_TYPE);
        }
        columns.extend(match self.subject {
            Subject::Event => &[][..],
            Subject::Call => OF_CALL,
            Subject::Instruction => OF_INSTRUCTION,
            Subject::Object => OF_OBJECT,
        });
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
