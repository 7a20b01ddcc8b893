//! A `SupraView` against the saved ABI of its function.

use supra_indexer_model::abi::{EventField, FunctionKind, Signature};
use supra_indexer_model::chain::Chain;
use supra_indexer_model::shape::Against;
use supra_indexer_model::syntax::{EntityStruct, Field, View};

use super::saved_abis::{SavedAbis, declared_at};
use super::{Checks, known_shape};

impl Checks<'_, EntityStruct> {
    /// Returns false if it has reported a mismatch.
    pub(super) fn check_view(&mut self, view: &View) -> bool {
        let Some((function, span)) = &view.function else { return true };
        let error_count = self.errors.0.len();
        match self.load_abis(Chain::Supra, function) {
            Ok(Some(SavedAbis { abis, event })) => match abis.signature(FunctionKind::View, &event)
            {
                Some(Ok(signature)) => self.against_signature(view, &function.name, &signature),
                Some(Err(error)) => self.report_event_error(*span, error),
                None => {}
            },
            Ok(None) => {}
            Err(error) => self.errors.add(*span, error),
        }
        self.errors.0.len() == error_count
    }

    fn against_signature(&mut self, view: &View, function: &str, signature: &Signature) {
        let key = self.derived.key_fields().zip(&view.is_type_argument);
        let arguments =
            Vec::from_iter(key.filter(|(_, is_type)| !**is_type).map(|((field, _), _)| field));
        if let Some(missing) = signature.arguments.get(arguments.len()) {
            let problem = format!("`{function}` also takes a `{}`", missing.move_type);
            let help = "add a field with `#[supra(arg)]` for each argument, in their order";
            self.errors.add(self.item.ident.span(), format!("{problem}\nhelp: {help}"));
        }
        let results = Vec::from_iter(self.derived.value_fields().map(|(field, _)| field));
        let lists = [
            (arguments, &signature.arguments, "takes", "argument"),
            (results, &signature.results, "gives", "result"),
        ];
        for (ours, theirs, verb, noun) in lists {
            for (position, field) in ours.into_iter().enumerate() {
                match theirs.get(position) {
                    Some(theirs) => self.against_value(field, theirs, noun),
                    None => self.report_surplus(field, function, verb, noun, theirs.len()),
                }
            }
        }
    }

    fn against_value(&mut self, field: &Field, theirs: &EventField, noun: &str) {
        let shape = theirs.layout.shape();
        let locked = self.locked.and_then(|table| table.column(&field.rust_name().text));
        let known = known_shape(field, locked.map(|column| &column.shape));
        self.compare(field, known, &shape, Against::Chain, &declared_at(noun, theirs));
    }
}
