//! The accounts of an instruction against its saved IDL.

use supra_indexer_model::abi::AccountAbi;
use supra_indexer_model::names::suggest;
use supra_indexer_model::shape::Shape;
use supra_indexer_model::syntax::{Account, EventStruct};
use syn::spanned::Spanned;

use super::Checks;

impl Checks<'_, EventStruct> {
    /// A call may have more accounts than its IDL names, so a field past those may have any name.
    pub(super) fn accounts_against(&mut self, instruction: &str, on_chain: &[AccountAbi]) {
        let names = self.derived.chain.spec().names;
        for field in self.item.fields.iter().map(|field| &field.field) {
            let Some(Account { position, name }) = &field.account else { continue };
            let shape = field.written_shape();
            let takes_the_rest = matches!(shape, Some(Shape::Vector(_)));
            let is_ours = |theirs: &AccountAbi| names.is_same(name, &theirs.name);
            let (span, problem, help) = match (
                on_chain.get(*position),
                on_chain.iter().position(is_ours),
            ) {
                _ if takes_the_rest => continue,
                (None, None) => continue,
                (Some(theirs), _) if is_ours(theirs) => {
                    if !theirs.is_optional
                        || (shape.is_none_or(Shape::is_optional) && !field.is_trailing)
                    {
                        continue;
                    }
                    let help = "make it an `Option<Pubkey>`, without `trailing`".to_owned();
                    (field.ty.span(), format!("`{name}` is optional on chain"), help)
                }
                (_, Some(theirs)) => (
                    field.on_chain.span,
                    format!(
                        "`{name}` is the account at position {theirs} of `{instruction}`, and not at {position}"
                    ),
                    format!("write `#[supra(account = {theirs})]`"),
                ),
                (Some(_), None) => (
                    field.on_chain.span,
                    format!("`{instruction}` has no account `{name}`"),
                    suggest(name, on_chain.iter().map(|theirs| &*theirs.name)),
                ),
            };
            // The later fields count on from this one, so they would only repeat the mistake.
            return self.errors.add(span, format!("{problem}\nhelp: {help}"));
        }
    }
}
