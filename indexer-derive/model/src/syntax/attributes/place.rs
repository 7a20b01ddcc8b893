//! Which options an attribute may hold, by where it stands.

use syn::Attribute;

use crate::chain::{Chain, Contracts, Encoding};
use crate::names::suggest;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::syntax) enum Place {
    Event,
    EventField,
    Entity,
    EntityField,
    Rollup,
    RollupField,
    Nested,
    NestedField,
    Variant,
}

/// An option's name, and an example of it.
type Choice = (&'static str, &'static str);

const RENAME: Choice = ("rename", "rename = \"on_chain_name\"");
const STORED_AS: Choice = ("stored_as", "stored_as = u64");

const OF_TABLE: &[Choice] = &[
    ("table", "table = \"deposits\""),
    ("index", "index(account, amount)"),
    ("references", "references(Pool, pair_x, pair_y)"),
];
const OF_COLUMN: &[Choice] = &[
    ("index", "index"),
    ("column", "column = \"sql_name\""),
    ("references", "references = Pool"),
    STORED_AS,
];
const OF_EVENT: &[Choice] = &[
    ("event", "event = \"0x1::coin::CoinDeposit\""),
    ("also", "also = \"0x1::pool::SwapV2\""),
    ("block_time", "block_time"),
    ("block_details", "block_details"),
];
const OF_PROGRAM_EVENT: &[Choice] = &[
    ("program", "program = \"BASE58\""),
    ("discriminator", "discriminator = [1, 2]"),
    ("via", "via = \"cpi\""),
];
const OF_BINARY_FIELD: &[Choice] =
    &[("trailing", "trailing"), ("trailing_option", "trailing_option")];
const OF_ROLLUP: &[Choice] = &[
    ("from", "from = Swap"),
    ("every", "every = [\"1m\", \"1h\"]"),
    ("at", "at = field` or `at = method()"),
    ("filter", "filter = field` or `filter = method()"),
    ("version", "version = 2"),
    ("skip_errors", "skip_errors"),
];
const OF_ROLLUP_FIELD: &[Choice] = &[
    ("key", "key`, `key = field` or `key = method()"),
    ("first", "first = field` or `first = method()"),
    ("last", "last = field` or `last = method()"),
    ("min", "min = field` or `min = method()"),
    ("max", "max = field` or `max = method()"),
    ("sum", "sum = field` or `sum = method()"),
    ("count", "count"),
];

impl Place {
    /// Whether what stands here mirrors a type on chain.
    pub fn is_on_chain(self) -> bool {
        !matches!(self, Self::Entity | Self::EntityField | Self::Rollup | Self::RollupField)
    }

    /// The options that `attribute` may hold here, unless it is none of ours.
    pub(super) fn choices_in(self, attribute: &Attribute) -> Option<Choices> {
        let chain = chain_of(attribute);
        let is_ours = match self.is_on_chain() {
            true => chain.is_some(),
            // A rollup is an entity, so it takes either attribute.
            false => attribute.path().is_ident("entity") || attribute.path().is_ident("rollup"),
        };
        is_ours.then_some(Choices { place: self, chain })
    }
}

pub(super) fn chain_of(attribute: &Attribute) -> Option<Chain> {
    Chain::ALL.into_iter().find(|chain| attribute.path().is_ident(chain.name()))
}

/// The options of one attribute.
#[derive(Clone, Copy)]
pub(super) struct Choices {
    pub place: Place,
    chain: Option<Chain>,
}

impl Choices {
    fn all(self) -> Vec<Choice> {
        let has_programs = self.chain.is_some_and(|chain| match chain.spec().contracts {
            Contracts::MoveModules => false,
            Contracts::Programs => true,
        });
        let is_binary = self.chain.is_some_and(|chain| chain.spec().encoding != Encoding::Json);
        let lists: &[&[Choice]] = match self.place {
            Place::Event if has_programs => &[OF_EVENT, OF_TABLE, OF_PROGRAM_EVENT],
            Place::Event => &[OF_EVENT, OF_TABLE],
            Place::EventField if is_binary => &[OF_COLUMN, &[RENAME], OF_BINARY_FIELD],
            Place::EventField => &[OF_COLUMN, &[RENAME]],
            Place::Entity => &[OF_TABLE],
            Place::EntityField => &[&[("key", "key")], OF_COLUMN],
            Place::Rollup => &[OF_ROLLUP, OF_TABLE],
            Place::RollupField => &[OF_ROLLUP_FIELD, OF_COLUMN],
            Place::Nested => &[],
            Place::NestedField => &[&[RENAME, STORED_AS]],
            Place::Variant => &[&[RENAME]],
        };
        lists.concat()
    }

    /// How `option` is written, if it is one of them.
    pub fn example(self, option: &str) -> Option<&'static str> {
        self.all().into_iter().find(|(name, _)| *name == option).map(|(_, example)| example)
    }

    /// The message for an `option` that is not one of them.
    pub fn unknown(self, option: &str) -> String {
        let belongs = |place| Self { place, ..self }.example(option).is_some();
        let help = match self.place {
            Place::Nested => "a `MoveStruct` takes options only on its fields and variants",
            Place::Event if belongs(Place::EventField) => "put it on a field",
            Place::Entity if belongs(Place::EntityField) => "put it on a field",
            Place::Rollup if belongs(Place::RollupField) => "put it on a field",
            Place::EventField if belongs(Place::Event) => "put it on the struct",
            Place::EntityField if belongs(Place::Entity) => "put it on the struct",
            Place::RollupField if belongs(Place::Rollup) => "put it on the struct",
            _ => &suggest(option, self.all().into_iter().map(|(name, _)| name)),
        };
        format!("unknown option `{option}` here\nhelp: {help}")
    }
}
