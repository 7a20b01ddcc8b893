//! A struct for several versions of an event, against the saved ABI of each.
//!
//! A later version may have no ABI yet. In JSON that does no harm. As bytes, it is taken to have the
//! struct's fields in their order, and the struct must then say what each `Option` stands for.

use proc_macro2::Span;
use supra_indexer_model::abi::{EventError, EventField};
use supra_indexer_model::chain::Encoding;
use supra_indexer_model::move_type::StructType;
use supra_indexer_model::names::suggest;
use supra_indexer_model::shape::Shape;
use supra_indexer_model::syntax::{EventStruct, Field};
use supra_indexer_model::table::Table;
use syn::spanned::Spanned;

use super::chain::AbiMismatch;
use super::saved_abis::SavedAbis;
use super::{Checks, known_shape};
use crate::versions::{Version, VersionField};

/// One version, as its saved ABI declares it.
#[derive(Default)]
struct Declared {
    /// Absent without an ABI.
    fields: Option<Vec<EventField>>,
    discriminator: Option<Vec<u8>>,
}

/// One of the struct's fields.
struct OurField<'a> {
    field: &'a Field,
    /// Absent if neither its text nor the lock tells.
    shape: Option<&'a Shape>,
}

impl OurField<'_> {
    /// One of unknown shape is left to the compiler.
    fn may_be_optional(&self) -> bool {
        self.shape.is_none_or(Shape::is_optional)
    }

    fn has_more_options_than(&self, theirs: &Shape) -> bool {
        self.shape.is_some_and(|ours| option_depth(ours) > option_depth(theirs))
    }
}

fn option_depth(shape: &Shape) -> usize {
    if shape.is_optional() { 1 + option_depth(shape.required()) } else { 0 }
}

impl Checks<'_, EventStruct> {
    /// Checks each version, and works out which fields it has.
    pub(super) fn against_each_version(
        &mut self,
        locked: Option<&Table>,
    ) -> (AbiMismatch, Vec<Version>) {
        let derived = self.derived;
        let our_field = |field| OurField { field, shape: shape_of(field, locked) };
        let ours = Vec::from_iter(derived.on_chain_fields().into_iter().map(our_field));
        let known_errors = self.errors.0.len();

        let mut all_declared = Vec::new();
        for (position, (event, span)) in derived.versions().enumerate() {
            all_declared.push(self.declared(event, *span, position == 0));
        }
        let on_chain =
            Vec::from_iter(all_declared.iter().flat_map(|declared| &declared.fields).flatten());
        let mut versions = Vec::new();
        for ((event, span), declared) in derived.versions().zip(&all_declared) {
            let fields = match &declared.fields {
                Some(theirs) => self.declared_fields(event, *span, &ours, theirs, locked),
                None => self.assumed_fields(event, &ours, &on_chain),
            };
            versions.push(Version {
                event_type: event.clone(),
                discriminator: declared.discriminator.clone(),
                fields,
            });
        }
        if all_declared.iter().all(|declared| declared.fields.is_some()) {
            self.refuse_fields_of_no_version(&ours, &on_chain);
        }
        match self.errors.0.len() > known_errors {
            true => (AbiMismatch::Event, Vec::new()),
            false => (AbiMismatch::Fields(Vec::new()), versions),
        }
    }

    fn declared(&mut self, event: &StructType, span: Span, is_first: bool) -> Declared {
        let SavedAbis { abis, event } = match self.load_abis(self.derived.chain, event) {
            Ok(Some(loaded)) => loaded,
            Ok(None) => return Declared::default(),
            Err(error) => {
                self.errors.add(span, error);
                return Declared::default();
            }
        };
        let discriminator = match abis.declaration(&event) {
            Some(declared) => declared.discriminator.clone(),
            None if is_first => None,
            // The saved ABI may be older than this version.
            None => return Declared::default(),
        };
        if is_first && abis.declaration(&event).is_some() {
            self.discriminator_against(&event.name, discriminator.as_deref());
        }
        let fields = abis.event_fields(&event).transpose().unwrap_or_else(|error: EventError| {
            self.report_event_error(span, error);
            None
        });
        Declared { fields, discriminator }
    }

    /// The fields of `event` that the struct has, in the order in which its ABI declares them.
    fn declared_fields(
        &mut self,
        event: &StructType,
        span: Span,
        ours: &[OurField<'_>],
        theirs: &[EventField],
        locked: Option<&Table>,
    ) -> Vec<VersionField> {
        let encoding = self.derived.chain.spec().encoding;
        let positions =
            Vec::from_iter(theirs.iter().map(|theirs| self.position_of(&theirs.name, ours)));
        let mut fields = Vec::new();
        for (index, (theirs, position)) in theirs.iter().zip(&positions).enumerate() {
            let Some(position) = *position else {
                let is_needed = match encoding {
                    Encoding::Json => false,
                    Encoding::Binary(format) => {
                        !format.allows_unread_fields()
                            || positions[index..].iter().any(Option::is_some)
                    }
                };
                if is_needed {
                    let problem = format!(
                        "`{}` has the field `{}` on chain, and fields are read in order",
                        event.name, theirs.name
                    );
                    self.errors.add(
                        span,
                        format!(
                            "{problem}\nhelp: add it, as an `Option` if another version lacks it"
                        ),
                    );
                }
                continue;
            };
            let ours = &ours[position];
            let adds_option =
                encoding != Encoding::Json && ours.has_more_options_than(&theirs.layout.shape());
            if ours.field.is_supported {
                self.check_type(ours.field, theirs, adds_option, locked);
            }
            let may_be_absent = ours.field.is_trailing && self.events_can_grow();
            fields.push(VersionField { position, adds_option, may_be_absent });
        }
        for (position, ours) in
            ours.iter().enumerate().filter(|(position, _)| !positions.contains(&Some(*position)))
        {
            let name = &ours.field.on_chain;
            if !ours.may_be_optional() {
                let problem = format!("`{}` has no field `{}` on chain", event.name, name.text);
                self.errors.add(
                    name.span,
                    format!(
                        "{problem}\nhelp: make it an `Option`, which is `None` for that version"
                    ),
                );
            } else if encoding == Encoding::Json {
                fields.push(VersionField { position, adds_option: false, may_be_absent: true });
            } else if ours.field.is_trailing && self.events_can_grow() && !positions.contains(&None)
            {
                // The IDL may be older than the field.
                fields.push(VersionField {
                    position,
                    adds_option: ours.field.adds_option,
                    may_be_absent: true,
                });
            }
        }
        fields
    }

    /// The fields of an `event` without an ABI. `on_chain` are those of the versions that have one.
    fn assumed_fields(
        &mut self,
        event: &StructType,
        ours: &[OurField<'_>],
        on_chain: &[&EventField],
    ) -> Vec<VersionField> {
        let spec = self.derived.chain.spec();
        let mut fields = Vec::new();
        for (position, OurField { field, shape }) in ours.iter().enumerate() {
            let is_optional = shape.is_some_and(Shape::is_optional);
            let name = &field.on_chain.text;
            let is_same_option = |theirs: &&EventField| {
                spec.names.is_same(name, &theirs.name) && theirs.layout.shape().is_optional()
            };
            let may_be_absent = match spec.encoding {
                Encoding::Json => is_optional,
                Encoding::Binary(_) => field.is_trailing,
            };
            let is_option_on_chain = on_chain.iter().any(is_same_option);
            if is_optional && !may_be_absent && !is_option_on_chain {
                let message = format!(
                    "no saved ABI says whether `{}` has `{name}`, and its bytes do not say either\n\
                     help: run `supra-indexer abi pull`; or if later versions end with it, put it last and \
                     add `#[supra(trailing)]`, or `trailing_option` if it is an `Option` on chain too",
                    event.name
                );
                self.errors.add(field.ty.span(), message);
                return Vec::new();
            }
            let adds_option = field.adds_option && !is_option_on_chain;
            fields.push(VersionField { position, adds_option, may_be_absent });
        }
        fields
    }

    fn refuse_fields_of_no_version(&mut self, ours: &[OurField<'_>], on_chain: &[&EventField]) {
        let names = self.derived.chain.spec().names;
        let can_grow = self.events_can_grow();
        let must_be_declared =
            |ours: &&OurField<'_>| ours.may_be_optional() && !(can_grow && ours.field.is_trailing);
        for OurField { field, .. } in ours.iter().filter(must_be_declared) {
            let name = &field.on_chain;
            if !on_chain.iter().any(|theirs| names.is_same(&name.text, &theirs.name)) {
                let help = suggest(&name.text, on_chain.iter().map(|theirs| &*theirs.name));
                self.errors.add(
                    name.span,
                    format!("no version has a field `{}` on chain\nhelp: {help}", name.text),
                );
            }
        }
    }

    /// Where the struct has the on-chain field `name`. An exact match comes before one in another case.
    fn position_of(&self, name: &str, ours: &[OurField<'_>]) -> Option<usize> {
        let names = self.derived.chain.spec().names;
        let exact = ours.iter().position(|ours| ours.field.on_chain.text == name);
        exact
            .or_else(|| ours.iter().position(|ours| names.is_same(&ours.field.on_chain.text, name)))
    }

    fn events_can_grow(&self) -> bool {
        matches!(self.derived.chain.spec().encoding, Encoding::Binary(format) if format.allows_unread_fields())
    }
}

fn shape_of<'a>(field: &'a Field, locked: Option<&'a Table>) -> Option<&'a Shape> {
    let locked =
        locked.and_then(|table| table.column_of(&field.on_chain.text)).map(|column| &column.shape);
    known_shape(field, locked).or(locked)
}
