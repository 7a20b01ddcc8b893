//! What a row of a collected table stands for, and the derive that asks for it.
//!
//! Calls, instructions and objects are collected as events are. So wherever the code does not tell
//! them apart, it calls them all events.

use std::str::FromStr;

use crate::SyntaxError;
use crate::chain::Chain;

/// What a row of a collected table stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Subject {
    /// An event that a contract has emitted.
    #[default]
    Event,
    /// A Supra transaction that calls an entry function.
    Call,
    /// An outer or inner instruction of a Solana program.
    Instruction,
    /// A version of a Sui object.
    Object,
}

impl Subject {
    const ALL: [Self; 4] = [Self::Event, Self::Call, Self::Instruction, Self::Object];

    /// How messages and the lock name it.
    pub const fn noun(self) -> &'static str {
        match self {
            Self::Event => "event",
            Self::Call => "call",
            Self::Instruction => "instruction",
            Self::Object => "object",
        }
    }

    /// The option that names its type on chain.
    pub const fn option(self) -> &'static str {
        match self {
            Self::Call => "function",
            Self::Event | Self::Instruction | Self::Object => self.noun(),
        }
    }

    /// Whether an ABI lists it among the functions, and not among the structs.
    pub const fn is_function(self) -> bool {
        matches!(self, Self::Call | Self::Instruction)
    }
}

impl FromStr for Subject {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let subject = Self::ALL.into_iter().find(|subject| subject.noun() == text);
        subject.ok_or_else(|| SyntaxError("expected `call`, `instruction` or `object`".to_owned()))
    }
}

/// A derive that defines a collected table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventDerive {
    /// Its name, such as `SupraCall`.
    pub name: &'static str,
    /// The chain that its rows come from.
    pub chain: Chain,
    /// What each row stands for.
    pub subject: Subject,
}

impl EventDerive {
    /// All of them.
    pub const ALL: [Self; 6] = [
        Self { name: "SupraEvent", chain: Chain::Supra, subject: Subject::Event },
        Self { name: "SupraCall", chain: Chain::Supra, subject: Subject::Call },
        Self { name: "SuiEvent", chain: Chain::Sui, subject: Subject::Event },
        Self { name: "SuiObject", chain: Chain::Sui, subject: Subject::Object },
        Self { name: "SolanaEvent", chain: Chain::Solana, subject: Subject::Event },
        Self { name: "SolanaInstruction", chain: Chain::Solana, subject: Subject::Instruction },
    ];

    /// The one for `subject` on `chain`, if that chain has such a thing.
    pub fn find(chain: Chain, subject: Subject) -> Option<Self> {
        Self::ALL.into_iter().find(|derive| (derive.chain, derive.subject) == (chain, subject))
    }
}
