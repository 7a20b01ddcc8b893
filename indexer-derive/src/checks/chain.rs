//! A struct against the saved ABI of its event.

use proc_macro2::Span;
use supra_indexer_model::abi::{EventField, Misplaced, check_order};
use supra_indexer_model::chain::Encoding;
use supra_indexer_model::move_type::StructType;
use supra_indexer_model::names::suggest;
use supra_indexer_model::shape::Shape;
use supra_indexer_model::subject::Subject;
use supra_indexer_model::syntax::{EventStruct, Field};
use supra_indexer_model::table::Table;
use syn::spanned::Spanned;

use super::saved_abis::{SavedAbis, declared_at};
use super::{Checks, known_shape};

/// How a struct differs from its ABI. Each mismatch has been reported as an error.
pub(super) enum AbiMismatch {
    /// The event does not exist or cannot be read, or its saved ABI is damaged.
    Event,
    /// The on-chain names of the fields that are wrong. There may be none.
    Fields(Vec<String>),
}

impl Checks<'_, EventStruct> {
    pub(super) fn against_chain(
        &mut self,
        event: &StructType,
        span: Span,
        locked: Option<&Table>,
    ) -> AbiMismatch {
        let SavedAbis { abis, event } = match self.load_abis(self.derived.chain, event) {
            Ok(Some(loaded)) => loaded,
            Ok(None) => return AbiMismatch::Fields(Vec::new()),
            Err(error) => {
                self.errors.add(span, error);
                return AbiMismatch::Event;
            }
        };
        let subject = self.derived.subject;
        if let Some(function) = abis.function(&event).filter(|_| subject == Subject::Instruction) {
            self.discriminator_against(&event.name, function.discriminator.as_deref());
            self.accounts_against(&event.name, &function.accounts);
        } else if let Some(declared) =
            abis.declaration(&event).filter(|_| subject == Subject::Event)
        {
            self.discriminator_against(&event.name, declared.discriminator.as_deref());
        }
        match abis.fields_of(subject, &event) {
            None => AbiMismatch::Fields(Vec::new()),
            Some(Ok(on_chain)) => {
                AbiMismatch::Fields(self.wrong_fields(&event.name, &on_chain, locked))
            }
            Some(Err(error)) => {
                self.report_event_error(span, error);
                AbiMismatch::Event
            }
        }
    }

    /// The on-chain names of the struct's fields that do not fit those `on_chain`.
    fn wrong_fields(
        &mut self,
        event: &str,
        on_chain: &[EventField],
        locked: Option<&Table>,
    ) -> Vec<String> {
        let chain = self.derived.chain;
        let fields = self.derived.data_fields();
        let names: Vec<_> = fields.iter().map(|field| &*field.on_chain.text).collect();
        let declared: Vec<_> = on_chain.iter().map(|theirs| &*theirs.name).collect();
        if let Err(Misplaced { position, problem }) = check_order(chain, &names, on_chain) {
            let span =
                fields.get(position).map_or(self.item.ident.span(), |field| field.on_chain.span);
            self.errors
                .add(span, format!("{problem}\nhelp: the ABI declares {}", declared.join(", ")));
            return names.into_iter().map(str::to_owned).collect();
        }
        let mut wrong = Vec::new();
        for (position, field) in
            fields.into_iter().enumerate().filter(|(_, field)| field.is_supported)
        {
            let name = &field.on_chain.text;
            let counterpart = match chain.spec().encoding {
                Encoding::Json => on_chain.iter().find(|theirs| theirs.name == *name),
                // Only the position counts, and `_padding` and `padding` may both be there.
                Encoding::Binary(_) => on_chain.get(position),
            };
            let fits = match counterpart {
                Some(theirs) if field.adds_option && theirs.layout.shape().is_optional() => {
                    let problem = format!("`{name}` is an `Option` on chain too");
                    let help = "mark it `trailing_option`, in place of `trailing`";
                    self.errors.add(field.ty.span(), format!("{problem}\nhelp: {help}"));
                    false
                }
                Some(theirs) => self.check_type(field, theirs, field.adds_option, locked),
                // The IDL may be older than the field.
                None if field.is_trailing => true,
                None if self.derived.subject == Subject::Call => {
                    self.report_surplus(field, event, "takes", "argument", on_chain.len());
                    false
                }
                None => {
                    let problem = format!("`{event}` has no field `{name}` on chain");
                    let help = suggest(name, declared.iter().copied());
                    self.errors.add(field.on_chain.span, format!("{problem}\nhelp: {help}"));
                    false
                }
            };
            if !fits {
                wrong.push(name.clone());
            }
        }
        wrong
    }

    /// Returns false if it has reported that the type of `field` does not fit `theirs`.
    pub(super) fn check_type(
        &mut self,
        field: &Field,
        theirs: &EventField,
        adds_option: bool,
        locked: Option<&Table>,
    ) -> bool {
        let name = &field.on_chain.text;
        let mut shape = theirs.layout.shape();
        if adds_option {
            shape = Shape::option(shape);
        }
        let encoding = self.derived.chain.spec().encoding;
        let locked = locked.and_then(|table| table.column_of(name)).map(|column| &column.shape);
        let known = known_shape(field, locked).filter(|known| match encoding {
            Encoding::Json => true,
            // The text of an array's type is read as that of a vector, whose bytes differ.
            Encoding::Binary(_) => matches!(known.required(), Shape::Scalar(_)),
        });
        let help = match self.derived.subject {
            Subject::Call => declared_at("argument", theirs),
            _ => {
                format!("change the type to match; the ABI declares `{name}: {}`", theirs.move_type)
            }
        };
        self.compare(field, known, &shape, encoding.comparison(), &help)
    }

    /// `on_chain` is absent where it follows from the event's `name`.
    pub(super) fn discriminator_against(&mut self, name: &str, on_chain: Option<&[u8]>) {
        #[cfg(feature = "solana")]
        let default = match self.derived.subject {
            Subject::Instruction => {
                supra_indexer_model::solana::default_instruction_discriminator(name)
            }
            _ => supra_indexer_model::solana::default_discriminator(name),
        };
        #[cfg(not(feature = "solana"))]
        let default = Vec::new();
        let (ours, span) =
            self.derived.discriminator.clone().unwrap_or((default.clone(), self.item.ident.span()));
        let theirs = on_chain.unwrap_or(&default);
        if ours != theirs {
            let help = format!("write `#[supra(discriminator = {theirs:?})]`");
            self.errors
                .add(span, format!("`{name}` begins with other bytes on chain\nhelp: {help}"));
        }
    }
}
