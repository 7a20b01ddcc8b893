//! Structs that derive an event, a call, an instruction or an object.

use heck::ToSnakeCase;
use proc_macro2::Span;
use syn::DeriveInput;
use syn::spanned::Spanned;

use super::attributes::{Options, Place};
use super::table_struct::TableKind;
use super::{Errors, Field, Name, TableStruct};
use crate::built_in::{BlockOptions, BuiltIns};
use crate::chain::{Chain, Contracts, Encoding};
use crate::move_type::{ModuleId, StructType};
use crate::names::{excerpt, is_identifier};
use crate::solana::{self, Via};
use crate::subject::{EventDerive, Subject};
use crate::table::{EventOrigin, is_reserved_column};

/// An event struct. After a mistake it holds what could still be understood.
pub struct EventStruct {
    /// Its name, table, fields and indexes.
    pub item: TableStruct,
    /// The chain of its derive.
    pub chain: Chain,
    /// What each of its rows stands for.
    pub subject: Subject,
    /// The on-chain type, and where it is written.
    pub event: Option<(StructType, Span)>,
    /// Its later versions, and where each is written.
    pub also: Vec<(StructType, Span)>,
    /// On Solana, the bytes that begin it if they are given, and where.
    pub discriminator: Option<(Vec<u8>, Span)>,
    /// On Solana, where it is looked for.
    pub via: Via,
    /// What it asks to know of blocks. On a chain that tells all anyway, that is nothing.
    pub block_options: BlockOptions,
    /// Where it asks that, or else its name.
    pub block_options_span: Span,
}

impl EventStruct {
    /// Reads the item under `derive`.
    pub fn read(input: &DeriveInput, derive: EventDerive, errors: &mut Errors) -> Self {
        let EventDerive { chain, subject, .. } = derive;
        let options = Options::read(&input.attrs, Place::Event(subject), errors);
        let name = Name::from(&input.ident);
        let event = read_event_type(&options, &name, derive, errors);
        let also = read_later_versions(&options, event.as_ref(), chain, errors);
        let via = options.via.as_ref().and_then(|via| errors.take(parse_via(via)));
        let asked =
            [options.block_details, options.block_time, options.tx_sender, options.tx_function];
        let block_options = match chain.spec().block_details.are_optional {
            true => {
                let [block_details, block_time, tx_sender, tx_function] =
                    asked.map(|span| span.is_some());
                BlockOptions { block_details, block_time, tx_sender, tx_function }.simplified()
            }
            false => BlockOptions::NONE,
        };

        let versions = event.iter().chain(&also).map(|(version, _)| version);
        let built_ins = BuiltIns::of(chain, subject, versions, block_options);
        let kind = TableKind {
            noun: subject.noun(),
            help_if_generic: "put the type arguments in the event's name, \
                              as in `event = \"0x1::m::Swap<0x1::supra_coin::SupraCoin>\"`",
            field_place: Place::EventField(subject),
            chain: Some(chain),
            built_ins: built_ins.columns().map(|column| column.name).collect(),
            optional_built_ins: match (chain, subject) {
                (Chain::Supra, Subject::Event) => &[
                    ("block_time", "block_time"),
                    ("tx_sender", "tx_sender"),
                    ("tx_function", "tx_function"),
                ],
                _ => &[],
            },
            is_reserved_column,
        };
        let (item, _) = TableStruct::read(input, &options, &kind, errors);
        let has_one_layout = options.also.is_empty()
            && matches!(chain.spec().encoding, Encoding::Binary(format) if !format.allows_unread_fields());
        let this = Self {
            item,
            chain,
            subject,
            event,
            also,
            via: via.unwrap_or_default(),
            block_options,
            block_options_span: asked.into_iter().flatten().next().unwrap_or(name.span),
            discriminator: options.discriminator,
        };
        check_trailing(&this.data_fields(), has_one_layout, errors);
        this
    }

    /// The fields that are read from the chain, which are all but the copies.
    pub fn on_chain_fields(&self) -> Vec<&Field> {
        let fields = self.item.fields.iter().map(|field| &field.field);
        fields.filter(|field| !field.is_copy()).collect()
    }

    /// Those of them that are read from its JSON or its bytes, which are all but the accounts.
    pub fn data_fields(&self) -> Vec<&Field> {
        self.on_chain_fields().into_iter().filter(|field| field.account.is_none()).collect()
    }

    /// Its event and then each later version, with where it is written.
    pub fn versions(&self) -> impl Iterator<Item = &(StructType, Span)> {
        self.event.iter().chain(&self.also)
    }

    /// Which built-in columns its table has.
    pub fn built_ins(&self) -> BuiltIns {
        let versions = self.versions().map(|(version, _)| version);
        BuiltIns::of(self.chain, self.subject, versions, self.block_options)
    }

    /// The origin of its table, unless its event could not be understood.
    pub fn origin(&self) -> Option<EventOrigin> {
        let (event_type, _) = self.event.as_ref()?;
        Some(EventOrigin {
            rust_struct: Name::from(&self.item.ident).text,
            chain: self.chain,
            subject: self.subject,
            event_type: event_type.clone(),
            also: self.also.iter().map(|(version, _)| version.clone()).collect(),
            block_options: self.block_options,
        })
    }
}

fn check_trailing(fields: &[&Field], has_one_layout: bool, errors: &mut Errors) {
    let mut follows_trailing = false;
    for field in fields {
        let is_required = field.apparent.as_ref().is_some_and(|shape| !shape.is_optional());
        if field.is_trailing && has_one_layout {
            let message = "a Move struct never gains a field, so this one is in every event\n\
                           help: remove `trailing`, or name the later version with `also`";
            errors.add(field.ty.span(), message);
        } else if field.is_trailing && is_required {
            let message =
                "a `trailing` field is absent in older events\nhelp: make its type an `Option`";
            errors.add(field.ty.span(), message);
        } else if !field.is_trailing && follows_trailing {
            let message = "this field follows one that older events lack, so they lack it too\n\
                           help: make it an `Option`, and add `#[supra(trailing)]`";
            errors.add(field.ty.span(), message);
        }
        follows_trailing = field.is_trailing;
    }
}

/// The on-chain type that the `options` of the struct `name` give, and where they give it.
fn read_event_type(
    options: &Options,
    name: &Name,
    EventDerive { chain, subject, .. }: EventDerive,
    errors: &mut Errors,
) -> Option<(StructType, Span)> {
    let text = if subject.is_function() { name.text.to_snake_case() } else { name.text.clone() };
    let default_name = Name { text, span: name.span };
    let example = match chain.spec().contracts {
        Contracts::MoveModules => match &options.event {
            Some(event) => return errors.take(parse_type(event, subject.option())),
            None => format!("{} = \"0x1::module::{}\"", subject.option(), default_name.text),
        },
        Contracts::Programs => match &options.program {
            Some(program) => {
                let mut event = options.event.clone().unwrap_or(default_name);
                // An old IDL and Codama spell an instruction in camel case.
                if subject.is_function() && is_identifier(&event.text) {
                    event.text = event.text.to_snake_case();
                }
                return errors.take(parse_anchor_event(program, &event, subject));
            }
            None => "program = \"BASE58\"".to_owned(),
        },
    };
    // The option may be there but misspelt, which has been reported.
    if !options.incomplete {
        let question = format!("which {} is this?", subject.option());
        errors.add(name.span, format!("{question}\nhelp: add `#[supra({example})]`"));
    }
    None
}

/// The types that `also` names. On Solana they are of the same program as the `first`.
fn read_later_versions(
    options: &Options,
    first: Option<&(StructType, Span)>,
    chain: Chain,
    errors: &mut Errors,
) -> Vec<(StructType, Span)> {
    let mut versions = Vec::from_iter(first.cloned());
    for written in options.also.iter().filter(|_| first.is_some()) {
        let parsed = match (chain.spec().contracts, &options.program) {
            (Contracts::Programs, Some(program)) => {
                parse_anchor_event(program, written, Subject::Event)
            }
            _ => parse_type(written, "event"),
        };
        let Some((version, span)) = errors.take(parsed) else { continue };
        if versions.iter().any(|(earlier, _)| earlier.may_overlap(&version)) {
            errors.add(
                span,
                "an earlier version takes these events too\nhelp: remove one of the two",
            );
        } else {
            versions.push((version, span));
        }
    }
    versions.into_iter().skip(1).collect()
}

/// The value of `option`.
pub(super) fn parse_type(event: &Name, option: &str) -> syn::Result<(StructType, Span)> {
    let help = "write `ADDRESS::module::Name`, where `ADDRESS` is hex, a name, or left out";
    let fail =
        |error| syn::Error::new(event.span, format!("bad {option} type: {error}\nhelp: {help}"));
    Ok((event.text.parse().map_err(fail)?, event.span))
}

fn parse_anchor_event(
    program: &Name,
    event: &Name,
    subject: Subject,
) -> syn::Result<(StructType, Span)> {
    let key = solana::parse_key(program.text.trim()).ok_or_else(|| {
        let problem = format!("`{}` is not a program's address", excerpt(&program.text));
        syn::Error::new(program.span, format!("{problem}\nhelp: write its 32 bytes in base58"))
    })?;
    if !is_identifier(&event.text) {
        let example = if subject.is_function() { "swap" } else { "TradeEvent" };
        let message = format!(
            "this is not the name of an {}\nhelp: write only its name in the program, as in `{example}`",
            subject.noun()
        );
        return Err(syn::Error::new(event.span, message));
    }
    let module = ModuleId::program(key);
    Ok((StructType { module, name: event.text.clone(), arguments: Vec::new() }, event.span))
}

fn parse_via(via: &Name) -> syn::Result<Via> {
    let mut choices = [Via::Log, Via::Cpi, Via::LegacyLog].into_iter();
    choices.find(|choice| choice.name().eq_ignore_ascii_case(&via.text)).ok_or_else(|| {
        syn::Error::new(
            via.span,
            "expected `log`, `cpi` or `legacy_log`\nhelp: or leave `via` out, for all three",
        )
    })
}
