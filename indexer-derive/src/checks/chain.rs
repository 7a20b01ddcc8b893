//! A struct against the saved ABI of its event.

use proc_macro2::Span;
use supra_indexer_model::abi::{Abis, EventField, Misplaced, check_order};
use supra_indexer_model::chain::Encoding;
use supra_indexer_model::lock::abi_path;
use supra_indexer_model::move_type::{ModuleId, StructType};
use supra_indexer_model::names::suggest;
use supra_indexer_model::shape::Shape;
use supra_indexer_model::table::Table;
use syn::spanned::Spanned;

use super::{Checks, known_shape};
use crate::project::Project;

impl Checks<'_> {
    /// Returns the on-chain names of the fields that are wrong, or `None` if the event itself is.
    pub(super) fn against_chain(
        &mut self,
        event: &StructType,
        span: Span,
        locked: Option<&Table>,
    ) -> Option<Vec<String>> {
        let on_chain = match self.saved_fields(event) {
            None => return Some(Vec::new()),
            Some(fields) => fields.map_err(|problem| self.errors.add(span, problem)).ok()?,
        };
        let chain = self.event.chain;
        let encoding = chain.spec().encoding;
        let fields = &self.event.fields;
        let names: Vec<_> = fields.iter().map(|field| &*field.field.on_chain.text).collect();
        if let Err(Misplaced { position, problem }) = check_order(chain, &names, &on_chain) {
            let span =
                fields.get(position).map_or(self.event.ident.span(), |f| f.field.on_chain.span);
            let names: Vec<_> = on_chain.iter().map(|theirs| &*theirs.name).collect();
            self.errors
                .add(span, format!("{problem}\nhelp: the ABI declares {}", names.join(", ")));
            return Some(fields.iter().map(|field| field.field.on_chain.text.clone()).collect());
        }
        let mut wrong = Vec::new();
        let fields = self.event.fields.iter().map(|field| &field.field);
        for (position, field) in fields.enumerate().filter(|(_, field)| field.is_supported) {
            let name = &field.on_chain.text;
            let counterpart = match encoding {
                Encoding::Json => on_chain.iter().find(|theirs| theirs.name == *name),
                // Only the position counts, and `_padding` and `padding` may both be there.
                Encoding::Binary(_) => on_chain.get(position),
            };
            let is_right = match counterpart {
                Some(theirs) if field.adds_option && theirs.layout.shape().is_optional() => {
                    let help = "mark it `trailing_option`, in place of `trailing`";
                    let problem = format!("`{name}` is an `Option` on chain too");
                    self.errors.add(field.ty.span(), format!("{problem}\nhelp: {help}"));
                    false
                }
                Some(theirs) => {
                    let locked =
                        locked.and_then(|table| table.column_of(name)).map(|column| &column.shape);
                    let help = format!(
                        "change the type to match; the ABI declares `{name}: {}`",
                        theirs.move_type
                    );
                    let known = known_shape(field, locked).filter(|shape| match encoding {
                        Encoding::Json => true,
                        // The text of an array's type is read as that of a vector, whose bytes differ.
                        Encoding::Binary(_) => matches!(shape.required(), Shape::Scalar(_)),
                    });
                    let shape = theirs.layout.shape();
                    let shape = if field.adds_option { Shape::option(shape) } else { shape };
                    self.compare(field, known, &shape, encoding.comparison(), &help)
                }
                // The IDL may be the older one.
                None if field.is_trailing => true,
                None => {
                    let help = suggest(name, on_chain.iter().map(|theirs| &*theirs.name));
                    let problem = format!("`{}` has no field `{name}` on chain", event.name);
                    self.errors.add(field.on_chain.span, format!("{problem}\nhelp: {help}"));
                    false
                }
            };
            if !is_right {
                wrong.push(name.clone());
            }
        }
        Some(wrong)
    }

    /// The fields of `event` by the saved ABIs, or `None` if its module's is not saved.
    fn saved_fields(&mut self, event: &StructType) -> Option<Result<Vec<EventField>, String>> {
        let Project { root, lock } = self.project;
        // An address that only a type argument names has no bearing on the event's own module.
        let module = event.module.resolve(&lock.addresses).ok()?;
        let event = event
            .resolve(&lock.addresses)
            .unwrap_or_else(|_| StructType { module, ..event.clone() });
        let mut abis = Abis::new(self.event.chain);
        let is_saved = |module: &ModuleId| lock.abis.contains(module);
        while let Some(module) = abis.missing_modules(&event).into_iter().find(is_saved) {
            if let Err(error) = lock.load_abi(root, &module, &mut abis) {
                return Some(Err(error.to_string()));
            }
            self.items.extend(self.project.watch(abi_path(&module)));
        }
        if let Some(declared) = abis.declaration(&event) {
            self.discriminator_against(&event.name, declared.discriminator.as_deref());
        }
        Some(abis.event_fields(&event)?.map_err(|problem| problem.replacen("; ", "\nhelp: ", 1)))
    }

    /// `on_chain` is absent where it follows from the event's `name`.
    fn discriminator_against(&mut self, name: &str, on_chain: Option<&[u8]>) {
        #[cfg(feature = "solana")]
        let default = supra_indexer_model::solana::default_discriminator(name);
        #[cfg(not(feature = "solana"))]
        let default = Vec::new();
        let (ours, span) =
            self.event.discriminator.clone().unwrap_or((default.clone(), self.event.ident.span()));
        let theirs = on_chain.unwrap_or(&default);
        if ours != theirs {
            let help = format!("write `#[supra(discriminator = {theirs:?})]`");
            self.errors
                .add(span, format!("`{name}` begins with other bytes on chain\nhelp: {help}"));
        }
    }
}
