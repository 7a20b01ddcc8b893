//! What a collector asks its chain for.

use supra_indexer_model::built_in::BlockOptions;
use supra_indexer_model::solana::Via;
use supra_indexer_model::subject::Subject;

use crate::event::Version;
use crate::{Chain, ExtractEventData};

/// The name of a collector of [`Subscription::Transactions`] is this, and then the program's address.
pub(crate) const PROGRAM_PREFIX: &str = "program:";

#[derive(Clone, Copy)]
pub(crate) enum Subscription {
    /// The events of one Move type.
    MoveEvent {
        /// As it was written, named addresses and all.
        event_type: &'static str,
        /// What it asks to know of blocks, on a chain that tells that only on request.
        block_options: BlockOptions,
    },
    /// The calls of one entry function.
    MoveCall { function: &'static str },
    /// The versions of the objects of one Move type, and of the dynamic fields that hold it.
    MoveObject { object_type: &'static str },
    /// The events of one name that a program emits as Anchor does.
    AnchorEvent {
        /// `PROGRAM::Name`, as it was written.
        event_type: &'static str,
        /// Absent for Anchor's default.
        discriminator: Option<&'static [u8]>,
        via: Via,
    },
    /// The calls of one instruction of a program.
    Instruction {
        /// `PROGRAM::name`, as it was written.
        instruction: &'static str,
        /// Absent for Anchor's default.
        discriminator: Option<&'static [u8]>,
    },
    /// Every transaction that mentions a program.
    Transactions { program: &'static str },
    /// Every block, with all that is in it.
    WholeBlocks,
}

impl Subscription {
    /// The subscription to the events that `R` decodes.
    pub(super) fn to_event<E, R: ExtractEventData<E>>() -> Self {
        let event_type = R::EVENT_TYPE;
        let discriminator = R::DISCRIMINATOR;
        let asked = BlockOptions {
            block_details: R::BLOCK_DETAILS,
            block_time: R::BLOCK_TIME,
            tx_sender: R::TX_SENDER,
            tx_function: R::TX_FUNCTION,
        };
        match (R::__SUBJECT, R::CHAIN) {
            (Subject::Event, Chain::Supra) => {
                Self::MoveEvent { event_type, block_options: asked.simplified() }
            }
            (Subject::Event, Chain::Sui) => {
                Self::MoveEvent { event_type, block_options: BlockOptions::NONE }
            }
            (Subject::Event, Chain::Solana) => {
                Self::AnchorEvent { event_type, discriminator, via: R::VIA }
            }
            (Subject::Call, _) => Self::MoveCall { function: event_type },
            (Subject::Instruction, _) => {
                Self::Instruction { instruction: event_type, discriminator }
            }
            (Subject::Object, _) => Self::MoveObject { object_type: event_type },
        }
    }

    /// What each of its rows stands for, where an ABI describes that.
    pub fn subject(self) -> Subject {
        match self {
            Self::MoveCall { .. } => Subject::Call,
            Self::Instruction { .. } => Subject::Instruction,
            Self::MoveObject { .. } => Subject::Object,
            _ => Subject::Event,
        }
    }

    /// The same subscription, to another version of the event.
    pub(super) fn for_version(self, &Version { event_type, discriminator, .. }: &Version) -> Self {
        match self {
            Self::MoveEvent { block_options, .. } => Self::MoveEvent { event_type, block_options },
            Self::AnchorEvent { via, .. } => Self::AnchorEvent { event_type, discriminator, via },
            // Only events have versions.
            _ => self,
        }
    }

    /// How messages and `--events` name it.
    pub fn as_written(self) -> &'static str {
        match self {
            Self::MoveEvent { event_type, .. } | Self::AnchorEvent { event_type, .. } => event_type,
            Self::MoveCall { function } => function,
            Self::MoveObject { object_type } => object_type,
            Self::Instruction { instruction, .. } => instruction,
            Self::Transactions { program } => program,
            Self::WholeBlocks => "every checkpoint",
        }
    }

    /// Whether storing a block again replaces it. A handler of whole blocks would apply it twice.
    pub fn is_repeatable(self) -> bool {
        !matches!(self, Self::WholeBlocks)
    }

    pub(super) fn fingerprint_suffix(self) -> String {
        let carried_by = |discriminator: &[u8], via: Via| {
            format!(" {} via {}", hex::encode(discriminator), via.name())
        };
        match self {
            Self::MoveEvent { block_options, .. } => {
                let phrase = |option: &str| format!(" with {}", option.replace('_', " "));
                block_options.names().into_iter().map(phrase).collect()
            }
            Self::MoveCall { .. } | Self::MoveObject { .. } | Self::WholeBlocks => String::new(),
            Self::Instruction { discriminator, .. } => {
                format!(" {}", hex::encode(discriminator.unwrap_or_default()))
            }
            Self::AnchorEvent { discriminator, via, .. } => {
                carried_by(discriminator.unwrap_or_default(), via)
            }
            Self::Transactions { .. } => carried_by(&[], Via::Any),
        }
    }
}
