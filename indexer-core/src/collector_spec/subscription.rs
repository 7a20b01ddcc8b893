//! What a collector asks its chain for.

use supra_indexer_model::built_in::BlockOption;
use supra_indexer_model::solana::Via;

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
        block_option: BlockOption,
    },
    /// The events of one name that a program emits as Anchor does.
    AnchorEvent {
        /// `PROGRAM::Name`, as it was written.
        event_type: &'static str,
        /// Absent for Anchor's default.
        discriminator: Option<&'static [u8]>,
        via: Via,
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
        match R::CHAIN {
            Chain::Supra => Self::MoveEvent {
                event_type,
                block_option: BlockOption::from_flags(R::BLOCK_TIME, R::BLOCK_DETAILS),
            },
            Chain::Sui => Self::MoveEvent { event_type, block_option: BlockOption::Nothing },
            Chain::Solana => {
                Self::AnchorEvent { event_type, discriminator: R::DISCRIMINATOR, via: R::VIA }
            }
        }
    }

    /// The same subscription, to another version of the event.
    pub(super) fn for_version(self, &Version { event_type, discriminator, .. }: &Version) -> Self {
        match self {
            Self::MoveEvent { block_option, .. } => Self::MoveEvent { event_type, block_option },
            Self::AnchorEvent { via, .. } => Self::AnchorEvent { event_type, discriminator, via },
            Self::Transactions { .. } | Self::WholeBlocks => self,
        }
    }

    /// How messages and `--events` name it.
    pub fn as_written(self) -> &'static str {
        match self {
            Self::MoveEvent { event_type, .. } | Self::AnchorEvent { event_type, .. } => event_type,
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
            Self::MoveEvent { block_option, .. } => match block_option {
                BlockOption::Nothing => String::new(),
                BlockOption::Time => " with block time".to_owned(),
                BlockOption::Details => " with block details".to_owned(),
            },
            Self::WholeBlocks => String::new(),
            Self::AnchorEvent { discriminator, via, .. } => {
                carried_by(discriminator.unwrap_or_default(), via)
            }
            Self::Transactions { .. } => carried_by(&[], Via::Any),
        }
    }
}
