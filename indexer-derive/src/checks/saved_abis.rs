//! The ABIs that a project has saved, and what is reported against them for any kind of struct.

use proc_macro2::Span;
use supra_indexer_model::abi::{Abis, EventError, EventField};
use supra_indexer_model::chain::Chain;
use supra_indexer_model::lock::{LockError, abi_path};
use supra_indexer_model::move_type::{ModuleId, StructType};
use supra_indexer_model::syntax::Field;

use super::Checks;
use crate::project::Project;

pub(super) struct SavedAbis {
    pub abis: Abis,
    /// The struct's event or function, with the addresses that the lock has.
    pub event: StructType,
}

impl<S> Checks<'_, S> {
    /// The saved ABIs that `event` uses, unless the lock lacks the address of its module.
    pub(super) fn load_abis(
        &mut self,
        chain: Chain,
        event: &StructType,
    ) -> Result<Option<SavedAbis>, LockError> {
        let Project { root, lock } = self.project;
        let Ok(module) = event.module.resolve(&lock.addresses) else { return Ok(None) };
        // An address that only a type argument names has no bearing on the event's module.
        let event = event
            .resolve(&lock.addresses)
            .unwrap_or_else(|_| StructType { module, ..event.clone() });
        let mut abis = Abis::new(chain);
        let is_saved = |module: &ModuleId| lock.abis.contains(module);
        while let Some(module) = abis.missing_modules(&event).into_iter().find(is_saved) {
            lock.load_abi(root, &module, &mut abis)?;
            self.items.extend(self.project.watch(abi_path(&module)));
        }
        Ok(Some(SavedAbis { abis, event }))
    }

    pub(super) fn report_event_error(
        &mut self,
        span: Span,
        EventError { problem, help }: EventError,
    ) {
        let help = help.map(|help| format!("\nhelp: {help}")).unwrap_or_default();
        self.errors.add(span, problem + &help);
    }

    /// Reports a `field` that pairs by position, and is past the `count` values that `function` has.
    pub(super) fn report_surplus(
        &mut self,
        field: &Field,
        function: &str,
        verb: &str,
        noun: &str,
        count: usize,
    ) {
        let plural = if count == 1 { "" } else { "s" };
        let problem = format!("`{function}` {verb} {count} {noun}{plural} on chain");
        let help =
            "remove this field; the fields pair with those by position, and none is for a signer";
        self.errors.add(field.rust_name().span, format!("{problem}\nhelp: {help}"));
    }
}

/// The advice for a field that does not fit `theirs`, which is named by its position.
pub(super) fn declared_at(noun: &str, theirs: &EventField) -> String {
    let EventField { name: position, move_type, .. } = theirs;
    format!("change the type to match; the {noun} at position {position} is a `{move_type}`")
}
