//! The options inside a chain's attribute, such as `#[supra(...)]`, and inside `#[entity(...)]` and
//! `#[rollup(...)]`.

mod place;

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Ident, Lit, LitInt, LitStr, Member, Meta, Path, Token, Type, token};

pub(super) use place::Place;
use place::{Choices, chain_of};

use super::{AggregateKind, Errors, Name, Value};
use crate::subject::{EventDerive, Subject};

#[derive(Default)]
pub(super) struct Options {
    /// What `event`, `function`, `instruction`, `object` or `view` names.
    pub event: Option<Name>,
    pub also: Vec<Name>,
    pub program: Option<Name>,
    pub discriminator: Option<(Vec<u8>, Span)>,
    pub via: Option<Name>,
    pub trailing: Option<Span>,
    pub trailing_option: Option<Span>,
    pub block_time: Option<Span>,
    pub block_details: Option<Span>,
    pub tx_sender: Option<Span>,
    pub tx_function: Option<Span>,
    pub rename: Option<Name>,
    /// A field of the struct, and then one inside it for each level.
    pub copy: Option<Vec<Member>>,
    /// With the position, if that is given.
    pub account: Option<Option<u8>>,

    pub refresh: Option<Name>,
    pub arg: Option<Span>,
    pub type_arg: Option<Span>,

    pub table: Option<Name>,
    pub indexes: Vec<(Span, Vec<Name>)>,
    pub index: Option<Span>,
    pub column: Option<Name>,
    pub stored_as: Option<Type>,
    /// Each entity, with the fields that hold its key. On a field there are none.
    pub references: Vec<(Path, Vec<Name>)>,

    pub from: Option<Path>,
    pub every: Option<(Span, Vec<Name>)>,
    pub at: Option<Value>,
    pub filter: Option<Value>,
    pub version: Option<u32>,
    pub skip_errors: Option<Span>,
    pub latest: Option<Span>,
    /// `key`, `sum` and the like, each with its value if it has one.
    pub aggregates: Vec<(AggregateKind, Span, Option<Value>)>,

    /// Whether some option was not understood, so that a missing one may just be misspelt.
    pub incomplete: bool,
}

/// The derive whose type `attributes` name, under whatever name that derive was imported.
pub fn named_derive(attributes: &[Attribute]) -> Option<EventDerive> {
    let chain = attributes.iter().find_map(chain_of)?;
    let derives = || EventDerive::ALL.into_iter().filter(|derive| derive.chain == chain);
    let options = |derive: &EventDerive| {
        Options::read(attributes, Place::Event(derive.subject), &mut Errors::default())
    };
    let by_type = derives().find(|derive| options(derive).event.is_some());
    by_type.or_else(|| derives().find(|derive| options(derive).program.is_some()))
}

impl Options {
    pub fn read(attributes: &[Attribute], place: Place, errors: &mut Errors) -> Self {
        let mut options = Self::default();
        let known_errors = errors.0.len();
        for attribute in attributes {
            let Some(choices) = place.choices_in(attribute) else { continue };
            let Meta::List(list) = &attribute.meta else {
                errors.add(attribute.path().span(), "expected options, as in `#[supra(...)]`");
                continue;
            };
            // Each option is parsed alone, so that a bad one does not hide the next.
            let tokens: Vec<_> = list.tokens.clone().into_iter().collect();
            for option in split_options(&tokens) {
                let parser = |input: ParseStream<'_>| options.read_one(input, choices);
                errors.take(parser.parse2(option));
            }
        }
        options.incomplete = errors.0.len() > known_errors;
        options
    }

    fn read_one(&mut self, input: ParseStream<'_>, choices: Choices) -> syn::Result<()> {
        let key = input.call(Ident::parse_any)?;
        let name = key.to_string();
        let fail = |message| syn::Error::new(key.span(), message);
        let example = choices.example(&name).ok_or_else(|| fail(choices.unknown(&name)))?;
        match self.read_value(&key, input, choices.place) {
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
        let span = key.span();
        let name = key.to_string();
        let is_on_field = place.is_column();
        if let Some(kind) = AggregateKind::from_name(&name) {
            let takes_value = place == Place::RollupField && kind != AggregateKind::Count;
            let has_value = takes_value && !input.is_empty();
            let value = has_value.then(|| assigned(input, Value::parse)).transpose()?;
            let is_new = self.aggregates.iter().all(|(known, ..)| *known != kind);
            if is_new {
                self.aggregates.push((kind, span, value));
            }
            return Ok(is_new);
        }
        Ok(match &*name {
            "event" | "function" | "instruction" | "object" | "view" => {
                set_once(&mut self.event, assigned(input, string)?)
            }
            "also" => {
                self.also.push(assigned(input, string)?);
                true
            }
            "program" => set_once(&mut self.program, assigned(input, string)?),
            "discriminator" => {
                let bytes = assigned(input, bytes)?;
                // A program with one instruction needs none, but its events have other lines beside them.
                if bytes.is_empty() && place != Place::Event(Subject::Instruction) {
                    return Err(input.error("the list is empty"));
                }
                set_once(&mut self.discriminator, (bytes, span))
            }
            "via" => set_once(&mut self.via, assigned(input, string)?),
            "trailing" => set_once(&mut self.trailing, span),
            "trailing_option" => set_once(&mut self.trailing_option, span),
            "block_time" => set_once(&mut self.block_time, span),
            "block_details" => set_once(&mut self.block_details, span),
            "tx_sender" => set_once(&mut self.tx_sender, span),
            "tx_function" => set_once(&mut self.tx_function, span),
            "account" => {
                let position = (!input.is_empty()).then(|| assigned(input, number)).transpose()?;
                set_once(&mut self.account, position)
            }
            "refresh" => set_once(&mut self.refresh, assigned(input, string)?),
            "arg" => set_once(&mut self.arg, span),
            "type_arg" => set_once(&mut self.type_arg, span),
            "latest" => set_once(&mut self.latest, span),
            "rename" => set_once(&mut self.rename, assigned(input, string)?),
            "copy" => set_once(&mut self.copy, assigned(input, nested_field)?),
            "table" => set_once(&mut self.table, assigned(input, string)?),
            "column" => set_once(&mut self.column, assigned(input, string)?),
            "stored_as" => set_once(&mut self.stored_as, assigned(input, |input| input.parse())?),
            "from" => set_once(&mut self.from, assigned(input, |input| input.parse())?),
            "every" => {
                // Known before the periods are read, so that a mistake in them changes no column.
                let is_new = set_once(&mut self.every, (span, Vec::new()));
                self.every = Some((span, assigned(input, periods)?));
                is_new
            }
            "at" => set_once(&mut self.at, assigned(input, Value::parse)?),
            "filter" => set_once(&mut self.filter, assigned(input, Value::parse)?),
            "version" => set_once(&mut self.version, assigned(input, number)?),
            "skip_errors" => set_once(&mut self.skip_errors, span),
            "references" if is_on_field => {
                self.references.push((assigned(input, |input| input.parse())?, Vec::new()));
                true
            }
            "references" => {
                let content;
                syn::parenthesized!(content in input);
                let entity = content.parse()?;
                content.parse::<Token![,]>()?;
                self.references.push((entity, names(&content)?));
                true
            }
            "index" if is_on_field => set_once(&mut self.index, span),
            "index" => {
                let content;
                syn::parenthesized!(content in input);
                self.indexes.push((span, names(&content)?));
                true
            }
            _ => return Err(input.error("every choice has an arm")),
        })
    }
}

/// `= value`.
fn assigned<T>(
    input: ParseStream<'_>,
    value: fn(ParseStream<'_>) -> syn::Result<T>,
) -> syn::Result<T> {
    input.parse::<Token![=]>()?;
    value(input)
}

fn string(input: ParseStream<'_>) -> syn::Result<Name> {
    input.parse().map(|text: LitStr| Name { text: text.value(), span: text.span() })
}

fn number<N: std::str::FromStr<Err: std::fmt::Display>>(input: ParseStream<'_>) -> syn::Result<N> {
    input.parse::<LitInt>()?.base10_parse()
}

fn bytes(input: ParseStream<'_>) -> syn::Result<Vec<u8>> {
    let content;
    syn::bracketed!(content in input);
    Ok(content.parse_terminated(number, Token![,])?.into_iter().collect())
}

fn names(input: ParseStream<'_>) -> syn::Result<Vec<Name>> {
    one_or_more(input, |input| Ok(Name::from(&input.call(Ident::parse_any)?)))
}

/// `field.inner`, with any number of further levels.
fn nested_field(input: ParseStream<'_>) -> syn::Result<Vec<Member>> {
    let path = Punctuated::<Member, Token![.]>::parse_separated_nonempty(input)?;
    if path.len() < 2 {
        return Err(input.error("it is not inside a field"));
    }
    Ok(path.into_iter().collect())
}

/// One period or a list of them, each a string or a number of seconds.
fn periods(input: ParseStream<'_>) -> syn::Result<Vec<Name>> {
    let period = |input: ParseStream<'_>| match input.parse()? {
        Lit::Str(text) => Ok(Name { text: text.value(), span: text.span() }),
        Lit::Int(number) => {
            let text = format!("{}{}", number.base10_digits(), number.suffix());
            Ok(Name { text, span: number.span() })
        }
        _ => Err(input.error("expected a period")),
    };
    if !input.peek(token::Bracket) {
        return Ok(vec![period(input)?]);
    }
    let content;
    syn::bracketed!(content in input);
    one_or_more(&content, period)
}

fn one_or_more<T>(
    input: ParseStream<'_>,
    item: fn(ParseStream<'_>) -> syn::Result<T>,
) -> syn::Result<Vec<T>> {
    let items = input.parse_terminated(item, Token![,])?;
    if items.is_empty() {
        return Err(input.error("the list is empty"));
    }
    Ok(items.into_iter().collect())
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
