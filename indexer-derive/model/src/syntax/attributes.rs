//! The options inside `#[supra(...)]`, `#[sui(...)]` and `#[solana(...)]`.

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Attribute, Ident, LitInt, LitStr, Meta, Token, Type};

use super::{Errors, Name};
use crate::chain::{Chain, Contracts};
use crate::names::suggest;

/// Where an attribute stands, which decides what it may hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Event,
    EventField,
    Nested,
    NestedField,
    Variant,
}

impl Place {
    /// Each option within the attribute of `chain`, with an example of it.
    fn options(self, chain: Chain) -> Vec<(&'static str, &'static str)> {
        const RENAME: (&str, &str) = ("rename", "rename = \"on_chain_name\"");
        const STORED_AS: (&str, &str) = ("stored_as", "stored_as = u64");
        let common: &[_] = match self {
            Self::Event => &[
                ("event", "event = \"0x1::coin::CoinDeposit\""),
                ("table", "table = \"deposits\""),
                ("index", "index(account, amount)"),
                ("block_details", "block_details"),
            ],
            Self::EventField => {
                &[("index", "index"), ("column", "column = \"sql_name\""), RENAME, STORED_AS]
            }
            Self::NestedField => &[RENAME, STORED_AS],
            Self::Variant => &[RENAME],
            Self::Nested => &[],
        };
        let of_chain = match chain.spec().contracts {
            Contracts::MoveModules => &[],
            Contracts::Programs => self.program_options(),
        };
        [common, of_chain].concat()
    }

    fn program_options(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Event => &[
                ("program", "program = \"BASE58\""),
                ("discriminator", "discriminator = [1, 2]"),
                ("via", "via = \"cpi\""),
            ],
            Self::EventField => &[("trailing", "trailing"), ("trailing_option", "trailing_option")],
            Self::Nested | Self::NestedField | Self::Variant => &[],
        }
    }

    fn example(self, chain: Chain, option: &str) -> Option<&'static str> {
        self.options(chain)
            .into_iter()
            .find(|(name, _)| *name == option)
            .map(|(_, example)| example)
    }

    fn unknown(self, chain: Chain, option: &str) -> String {
        let help = match self {
            Self::Nested => "a `MoveStruct` takes options only on its fields and variants".into(),
            Self::Event if Self::EventField.example(chain, option).is_some() => {
                "put it on a field".into()
            }
            Self::EventField if Self::Event.example(chain, option).is_some() => {
                "put it on the struct".into()
            }
            _ => suggest(option, self.options(chain).into_iter().map(|(name, _)| name)),
        };
        format!("unknown option `{option}` here\nhelp: {help}")
    }
}

#[derive(Default)]
pub(super) struct Options {
    pub event: Option<Name>,
    pub program: Option<Name>,
    pub discriminator: Option<(Vec<u8>, Span)>,
    pub via: Option<Name>,
    pub trailing: Option<Span>,
    pub trailing_option: Option<Span>,
    pub table: Option<Name>,
    pub indexes: Vec<(Span, Vec<Name>)>,
    pub block_details: Option<Span>,
    pub index: Option<Span>,
    pub column: Option<Name>,
    pub rename: Option<Name>,
    pub stored_as: Option<Type>,
    /// Whether some option was not understood, so that a missing one may just be misspelt.
    pub incomplete: bool,
}

/// The chain whose event `attributes` name, under whatever name its derive was imported.
pub fn named_chain(attributes: &[Attribute]) -> Option<Chain> {
    let options = Options::read(attributes, Place::Event, &mut Errors::default());
    options.event.or(options.program).and(attributes.iter().find_map(chain_of))
}

fn chain_of(attribute: &Attribute) -> Option<Chain> {
    Chain::ALL.into_iter().find(|chain| attribute.path().is_ident(chain.name()))
}

impl Options {
    pub fn read(attributes: &[Attribute], place: Place, errors: &mut Errors) -> Self {
        let mut options = Self::default();
        let known_errors = errors.0.len();
        for attribute in attributes {
            let Some(chain) = chain_of(attribute) else { continue };
            let Meta::List(list) = &attribute.meta else {
                errors.add(attribute.path().span(), "expected options, as in `#[supra(...)]`");
                continue;
            };
            // Each option is parsed alone, so that a bad one does not hide the next.
            let tokens: Vec<_> = list.tokens.clone().into_iter().collect();
            for option in split_options(&tokens) {
                let parser = |input: ParseStream<'_>| options.read_one(input, place, chain);
                errors.take(parser.parse2(option));
            }
        }
        options.incomplete = errors.0.len() > known_errors;
        options
    }

    fn read_one(&mut self, input: ParseStream<'_>, place: Place, chain: Chain) -> syn::Result<()> {
        let key = input.call(Ident::parse_any)?;
        let name = key.to_string();
        let fail = |message| syn::Error::new(key.span(), message);
        let example =
            place.example(chain, &name).ok_or_else(|| fail(place.unknown(chain, &name)))?;
        match self.read_value(&key, input, place) {
            Ok(true) if input.is_empty() => Ok(()),
            Ok(false) => Err(fail(format!("`{name}` is given twice\nhelp: remove one"))),
            _ => Err(fail(format!("malformed `{name}`\nhelp: write it as `{example}`"))),
        }
    }

    /// Returns whether the option was new.
    fn read_value(
        &mut self,
        key: &Ident,
        input: ParseStream<'_>,
        place: Place,
    ) -> syn::Result<bool> {
        let string = || {
            input.parse::<Token![=]>()?;
            input.parse().map(|text: LitStr| Name { text: text.value(), span: text.span() })
        };
        Ok(match &*key.to_string() {
            "event" => set_once(&mut self.event, string()?),
            "program" => set_once(&mut self.program, string()?),
            "via" => set_once(&mut self.via, string()?),
            "trailing" => set_once(&mut self.trailing, key.span()),
            "trailing_option" => set_once(&mut self.trailing_option, key.span()),
            "discriminator" => {
                input.parse::<Token![=]>()?;
                let content;
                syn::bracketed!(content in input);
                let bytes = content.parse_terminated(
                    |byte| byte.parse::<LitInt>()?.base10_parse::<u8>(),
                    Token![,],
                )?;
                if bytes.is_empty() {
                    return Err(content.error("a discriminator needs a byte"));
                }
                set_once(&mut self.discriminator, (bytes.into_iter().collect(), key.span()))
            }
            "table" => set_once(&mut self.table, string()?),
            "column" => set_once(&mut self.column, string()?),
            "rename" => set_once(&mut self.rename, string()?),
            "block_details" => set_once(&mut self.block_details, key.span()),
            "stored_as" => {
                input.parse::<Token![=]>()?;
                set_once(&mut self.stored_as, input.parse()?)
            }
            _ if place == Place::EventField => set_once(&mut self.index, key.span()),
            _ => {
                let content;
                syn::parenthesized!(content in input);
                let columns = content.parse_terminated(Ident::parse_any, Token![,])?;
                if columns.is_empty() {
                    return Err(content.error("an index needs a column"));
                }
                self.indexes.push((key.span(), columns.iter().map(Name::from).collect()));
                true
            }
        })
    }
}

fn set_once<T>(slot: &mut Option<T>, value: T) -> bool {
    let is_new = slot.is_none();
    slot.get_or_insert(value);
    is_new
}

/// Splits at the commas that are not between the angle brackets of a type.
fn split_options(tokens: &[TokenTree]) -> Vec<TokenStream> {
    let mut depth = 0_usize;
    let options = tokens.split(|token| {
        let TokenTree::Punct(punct) = token else { return false };
        match punct.as_char() {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        punct.as_char() == ',' && depth == 0
    });
    options
        .filter(|option| !option.is_empty())
        .map(|option| option.iter().cloned().collect())
        .collect()
}
