//! Structs that derive one of the events.

use proc_macro2::Span;
use syn::DeriveInput;
use syn::spanned::Spanned;

use super::attributes::{Options, Place};
use super::table_struct::TableKind;
use super::{Errors, Name, TableField, TableStruct};
use crate::built_in::{BlockOption, BuiltIns};
use crate::chain::{Chain, Contracts, Encoding};
use crate::move_type::{ModuleId, StructType};
use crate::names::{excerpt, is_identifier};
use crate::solana::{self, Via};
use crate::table::{EventOrigin, is_reserved_column};

/// An event struct. After a mistake it holds what could still be understood.
pub struct EventStruct {
    /// Its name, table, fields and indexes.
    pub item: TableStruct,
    /// The chain of its derive.
    pub chain: Chain,
    /// The on-chain type, and where it is written.
    pub event: Option<(StructType, Span)>,
    /// Its later versions, and where each is written.
    pub also: Vec<(StructType, Span)>,
    /// On Solana, the bytes that begin it if they are given, and where.
    pub discriminator: Option<(Vec<u8>, Span)>,
    /// On Solana, where it is looked for.
    pub via: Via,
    /// What it asks to know of blocks. On a chain that tells all anyway, that is nothing.
    pub block_option: BlockOption,
    /// Where it asks that, or else its name.
    pub block_option_span: Span,
}

impl EventStruct {
    /// Reads the item under the derive of `chain`.
    pub fn read(input: &DeriveInput, chain: Chain, errors: &mut Errors) -> Self {
        let options = Options::read(&input.attrs, Place::Event, errors);
        let name = Name::from(&input.ident);
        let event = read_event_type(&options, &name, chain, errors);
        let also = read_later_versions(&options, event.as_ref(), chain, errors);
        let via = options.via.as_ref().and_then(|via| errors.take(parse_via(via)));
        let block_option = match chain.spec().block_details.are_optional {
            true => BlockOption::from_flags(
                options.block_time.is_some(),
                options.block_details.is_some(),
            ),
            false => BlockOption::Nothing,
        };

        let built_ins = BuiltIns::of(
            chain,
            event.iter().chain(&also).map(|(version, _)| version),
            block_option,
        );
        let kind = TableKind {
            noun: "event",
            help_if_generic: "put the type arguments in the event's name, \
                              as in `event = \"0x1::m::Swap<0x1::supra_coin::SupraCoin>\"`",
            field_place: Place::EventField,
            chain: Some(chain),
            built_ins: built_ins.columns().map(|column| column.name).collect(),
            optional_built_ins: &[("block_time", "block_time"), ("tx_sender", "block_details")],
            is_reserved_column,
        };
        let (item, _) = TableStruct::read(input, &options, &kind, errors);
        let has_one_layout = options.also.is_empty()
            && matches!(chain.spec().encoding, Encoding::Binary(format) if !format.allows_unread_fields());
        check_trailing(&item.fields, has_one_layout, errors);
        Self {
            item,
            chain,
            event,
            also,
            via: via.unwrap_or_default(),
            block_option,
            block_option_span: options.block_details.or(options.block_time).unwrap_or(name.span),
            discriminator: options.discriminator,
        }
    }

    /// Its event and then each later version, with where it is written.
    pub fn versions(&self) -> impl Iterator<Item = &(StructType, Span)> {
        self.event.iter().chain(&self.also)
    }

    /// Which built-in columns its table has.
    pub fn built_ins(&self) -> BuiltIns {
        BuiltIns::of(self.chain, self.versions().map(|(version, _)| version), self.block_option)
    }

    /// The origin of its table, unless its event could not be understood.
    pub fn origin(&self) -> Option<EventOrigin> {
        let (event_type, _) = self.event.as_ref()?;
        Some(EventOrigin {
            rust_struct: Name::from(&self.item.ident).text,
            chain: self.chain,
            event_type: event_type.clone(),
            also: self.also.iter().map(|(version, _)| version.clone()).collect(),
            block_option: self.block_option,
        })
    }
}

fn check_trailing(fields: &[TableField], has_one_layout: bool, errors: &mut Errors) {
    let mut follows_trailing = false;
    for TableField { field, .. } in fields {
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
    chain: Chain,
    errors: &mut Errors,
) -> Option<(StructType, Span)> {
    let example = match chain.spec().contracts {
        Contracts::MoveModules => match &options.event {
            Some(event) => return errors.take(parse_event(event)),
            None => format!("event = \"0x1::module::{}\"", name.text),
        },
        Contracts::Programs => match &options.program {
            Some(program) => {
                let event = options.event.as_ref().unwrap_or(name);
                return errors.take(parse_anchor_event(program, event));
            }
            None => "program = \"BASE58\"".to_owned(),
        },
    };
    // The option may be there but misspelt, which has been reported.
    if !options.incomplete {
        errors.add(name.span, format!("which event is this?\nhelp: add `#[supra({example})]`"));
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
            (Contracts::Programs, Some(program)) => parse_anchor_event(program, written),
            _ => parse_event(written),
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

fn parse_event(event: &Name) -> syn::Result<(StructType, Span)> {
    let help = "write `ADDRESS::module::Name`, where `ADDRESS` is hex, a name, or left out";
    let fail =
        |error| syn::Error::new(event.span, format!("bad event type: {error}\nhelp: {help}"));
    Ok((event.text.parse().map_err(fail)?, event.span))
}

fn parse_anchor_event(program: &Name, event: &Name) -> syn::Result<(StructType, Span)> {
    let key = solana::parse_key(program.text.trim()).ok_or_else(|| {
        let problem = format!("`{}` is not a program's address", excerpt(&program.text));
        syn::Error::new(program.span, format!("{problem}\nhelp: write its 32 bytes in base58"))
    })?;
    if !is_identifier(&event.text) {
        let message = "this is not the name of an event\nhelp: write only its name in the program, as in `TradeEvent`";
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
