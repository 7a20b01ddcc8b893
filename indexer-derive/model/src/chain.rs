//! The chains, and all that differs between them for structs, tables and ABIs.
//!
//! Other code reads a [`ChainSpec`], or matches on [`Chain`] without a catch-all. So the compiler
//! lists every decision that a new chain needs.

use std::fmt;
use std::str::FromStr;

use crate::SyntaxError;
use crate::shape::{Against, Inner, Scalar, Shape};

/// A chain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Chain {
    #[default]
    Supra,
    Sui,
    Solana,
}

/// What differs between chains.
#[derive(Debug)]
pub struct ChainSpec {
    /// The name of its attribute, of its cargo feature, and of the chain in the lock.
    pub name: &'static str,
    /// How a node sends an event's fields.
    pub encoding: Encoding,
    /// The columns `block_time` and `tx_sender`.
    pub block_details: BlockDetails,
    /// The tables and views that the library has on this chain alone.
    pub internal_tables: &'static [&'static str],
    /// What declares its events, and so how their types are written.
    pub contracts: Contracts,
    /// When a name in a struct and a name in an ABI are the same.
    pub names: NameMatching,
    /// The ability that a struct needs beside `drop` to be an event, if its ABI does not mark it.
    pub event_ability: &'static str,
    /// The structs that only wrap one value, and are stored as that. Their type arguments are left out.
    pub scalar_structs: &'static [(&'static str, Scalar)],
    /// A type argument to show in advice.
    pub example_type_argument: &'static str,
    /// Whether a project must turn on the cargo feature.
    pub needs_feature: bool,
    /// Whether its nodes give ABIs.
    pub nodes_serve_abis: bool,
    /// Whether every block is read anyway, so that `_` as a type argument costs nothing.
    pub reads_every_block: bool,
    /// Whether its history is quick enough to read that a first run can start at the first block.
    pub has_quick_history: bool,
}

/// What declares a chain's events.
#[derive(Clone, Copy, Debug)]
pub enum Contracts {
    /// Move modules. A type is `ADDRESS::module::Name`.
    MoveModules,
    /// Solana programs. A type is `PROGRAM::Name`.
    Programs,
}

/// How a node sends an event's fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// By name, so a struct may have any of them, in any order.
    Json,
    /// As bytes without names, so a struct must follow their layout.
    Binary(BinaryFormat),
}

/// A way to write values as bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum BinaryFormat {
    Bcs,
    Borsh,
}

/// The columns `block_time` and `tx_sender` on one chain.
#[derive(Debug)]
pub struct BlockDetails {
    /// Whether they cost extra requests, so that a table has them only if its struct asks.
    pub are_optional: bool,
    /// The shape of `block_time`.
    pub time: &'static Shape,
    /// The shape of `tx_sender`.
    pub sender: &'static Shape,
}

/// When two spellings are the same name.
#[derive(Clone, Copy, Debug)]
pub enum NameMatching {
    /// Only when they are equal.
    Exact,
    /// Also when one is in camel case and the other in snake case.
    AnyCase,
}

const TIME: &Shape = &Shape::Scalar(Scalar::Timestamp);
const ADDRESS: &Shape = &Shape::Scalar(Scalar::Address);

const SUPRA: ChainSpec = ChainSpec {
    name: "supra",
    encoding: Encoding::Json,
    block_details: BlockDetails {
        are_optional: true,
        time: TIME,
        // A transaction that the chain makes itself has no sender.
        sender: &Shape::Option(Inner::Static(ADDRESS)),
    },
    internal_tables: &[],
    contracts: Contracts::MoveModules,
    names: NameMatching::Exact,
    event_ability: "store",
    scalar_structs: &[],
    example_type_argument: "0x1::supra_coin::SupraCoin",
    needs_feature: false,
    nodes_serve_abis: true,
    reads_every_block: false,
    has_quick_history: true,
};

const SUI: ChainSpec = ChainSpec {
    name: "sui",
    encoding: Encoding::Binary(BinaryFormat::Bcs),
    block_details: BlockDetails { are_optional: false, time: TIME, sender: ADDRESS },
    internal_tables: &[],
    contracts: Contracts::MoveModules,
    names: NameMatching::Exact,
    event_ability: "copy",
    scalar_structs: &[
        ("0x2::object::ID", Scalar::Address),
        ("0x2::object::UID", Scalar::Address),
        ("0x2::balance::Balance", Scalar::U64),
    ],
    example_type_argument: "0x2::sui::SUI",
    needs_feature: true,
    nodes_serve_abis: true,
    reads_every_block: true,
    has_quick_history: false,
};

const SOLANA: ChainSpec = ChainSpec {
    name: "solana",
    encoding: Encoding::Binary(BinaryFormat::Borsh),
    block_details: BlockDetails {
        are_optional: false,
        // A node may not know a block's time.
        time: &Shape::Option(Inner::Static(TIME)),
        sender: &Shape::Scalar(Scalar::Pubkey),
    },
    internal_tables: &[
        "transactions",
        "program_transactions",
        "tracked_programs",
        "signature_bookmarks",
    ],
    contracts: Contracts::Programs,
    // Anchor's IDLs have used both cases.
    names: NameMatching::AnyCase,
    event_ability: "store",
    scalar_structs: &[],
    example_type_argument: "0x1::supra_coin::SupraCoin",
    needs_feature: true,
    nodes_serve_abis: false,
    reads_every_block: false,
    has_quick_history: false,
};

impl Chain {
    /// All of them.
    pub const ALL: [Self; 3] = [Self::Supra, Self::Sui, Self::Solana];

    /// What sets it apart from the other chains.
    pub const fn spec(self) -> &'static ChainSpec {
        match self {
            Self::Supra => &SUPRA,
            Self::Sui => &SUI,
            Self::Solana => &SOLANA,
        }
    }

    /// Short for [`ChainSpec::name`].
    pub const fn name(self) -> &'static str {
        self.spec().name
    }
}

impl Encoding {
    /// How a Rust type is compared with an on-chain type that is sent in this way.
    pub const fn comparison(self) -> Against {
        match self {
            Self::Json => Against::Chain,
            Self::Binary(BinaryFormat::Bcs) => Against::Bcs,
            Self::Binary(BinaryFormat::Borsh) => Against::Borsh,
        }
    }
}

impl BinaryFormat {
    /// Whether a struct may end before its event does. A program that uses Borsh can add fields to
    /// an event's end, but a Move struct never changes.
    pub const fn allows_unread_fields(self) -> bool {
        match self {
            Self::Bcs => false,
            Self::Borsh => true,
        }
    }
}

impl NameMatching {
    /// Whether `a` and `b` are the same name.
    pub fn is_same(self, a: &str, b: &str) -> bool {
        let without_case = |name: &str| name.replace('_', "").to_ascii_lowercase();
        match self {
            Self::Exact => a == b,
            Self::AnyCase => without_case(a) == without_case(b),
        }
    }
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Chain {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let chain =
            Self::ALL.into_iter().find(|chain| chain.name().eq_ignore_ascii_case(text.trim()));
        chain.ok_or_else(|| SyntaxError("expected `supra`, `sui` or `solana`".to_owned()))
    }
}
