//! Which options an attribute may hold, by where it stands.

use syn::Attribute;

use crate::chain::{Chain, Contracts, Encoding};
use crate::names::suggest;
use crate::subject::Subject;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::syntax) enum Place {
    Event(Subject),
    EventField(Subject),
    Entity,
    EntityField,
    Rollup,
    RollupField,
    View,
    ViewField,
    Nested,
    NestedField,
    Variant,
}

/// An option's name, and an example of it.
type Choice = (&'static str, &'static str);

const RENAME: Choice = ("rename", "rename = \"on_chain_name\"");
const COPY: Choice = ("copy", "copy = header.wallet");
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
    ("tx_sender", "tx_sender"),
];
const TX_FUNCTION: Choice = ("tx_function", "tx_function");
const FUNCTION: Choice = ("function", "function = \"0x1::coin::transfer\"");
const OBJECT: Choice = ("object", "object = \"0x2::coin::Coin<_>\"");
const PROGRAM: Choice = ("program", "program = \"BASE58\"");
const DISCRIMINATOR: Choice = ("discriminator", "discriminator = [1, 2]");
const INSTRUCTION: Choice = ("instruction", "instruction = \"swap\"");
const ACCOUNT: Choice = ("account", "account` or `account = 3");
const OF_VIEW: &[Choice] =
    &[("view", "view = \"0x1::coin::balance\""), ("refresh", "refresh = \"5m\"")];
const OF_VIEW_FIELD: &[Choice] = &[("arg", "arg"), ("type_arg", "type_arg")];
const OF_PROGRAM_EVENT: &[Choice] = &[PROGRAM, DISCRIMINATOR, ("via", "via = \"cpi\"")];
const OF_BINARY_FIELD: &[Choice] =
    &[("trailing", "trailing"), ("trailing_option", "trailing_option")];
const OF_ROLLUP: &[Choice] = &[
    ("from", "from = Swap"),
    ("every", "every = [\"1m\", \"1h\"]"),
    ("at", "at = field` or `at = method()"),
    ("filter", "filter = field` or `filter = method()"),
    ("version", "version = 2"),
    ("skip_errors", "skip_errors"),
    ("latest", "latest"),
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

    /// Whether it is a field of a struct that defines a table.
    pub fn is_column(self) -> bool {
        matches!(
            self,
            Self::EventField(_) | Self::EntityField | Self::RollupField | Self::ViewField
        )
    }

    /// The struct of a field, and the field of a struct.
    fn counterpart(self) -> Self {
        match self {
            Self::Event(subject) => Self::EventField(subject),
            Self::EventField(subject) => Self::Event(subject),
            Self::Entity => Self::EntityField,
            Self::EntityField => Self::Entity,
            Self::Rollup => Self::RollupField,
            Self::RollupField => Self::Rollup,
            Self::View => Self::ViewField,
            Self::ViewField => Self::View,
            Self::Nested | Self::NestedField | Self::Variant => self,
        }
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
            Place::Event(Subject::Event) if has_programs => &[OF_EVENT, OF_TABLE, OF_PROGRAM_EVENT],
            Place::Event(Subject::Event) if is_binary => &[OF_EVENT, OF_TABLE],
            Place::Event(Subject::Event) => &[OF_EVENT, &[TX_FUNCTION], OF_TABLE],
            Place::Event(Subject::Call) => &[&[FUNCTION], OF_TABLE],
            Place::Event(Subject::Instruction) => {
                &[&[PROGRAM, INSTRUCTION, DISCRIMINATOR], OF_TABLE]
            }
            Place::Event(Subject::Object) => &[&[OBJECT], OF_TABLE],
            Place::EventField(Subject::Event) if is_binary => {
                &[OF_COLUMN, &[RENAME, COPY], OF_BINARY_FIELD]
            }
            Place::EventField(Subject::Event | Subject::Object) => &[OF_COLUMN, &[RENAME, COPY]],
            Place::EventField(Subject::Call) => &[OF_COLUMN],
            Place::EventField(Subject::Instruction) => {
                &[&[ACCOUNT, RENAME, COPY], OF_COLUMN, OF_BINARY_FIELD]
            }
            Place::View => &[OF_VIEW, OF_TABLE],
            Place::ViewField => &[OF_VIEW_FIELD, OF_COLUMN],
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
        let is_misplaced =
            Self { place: self.place.counterpart(), ..self }.example(option).is_some();
        let help = match self.place {
            Place::Nested => "a `MoveStruct` takes options only on its fields and variants",
            place if is_misplaced && place.is_column() => "put it on the struct",
            _ if is_misplaced => "put it on a field",
            _ => &suggest(option, self.all().into_iter().map(|(name, _)| name)),
        };
        format!("unknown option `{option}` here\nhelp: {help}")
    }
}
