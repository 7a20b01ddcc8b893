//! The fields that hold the accounts of an instruction.

use supra_indexer_model::abi::AccountAbi;

pub(super) struct AccountField {
    /// Its name in the IDL.
    pub name: String,
    pub ty: &'static str,
    pub is_trailing: bool,
}

/// One for each of `accounts`, as far as there are `free_columns`, and then one for all the rest.
///
/// A program may have gained accounts, which its older calls lack. It cannot have gained a signer
/// without breaking its clients, so only those after the last signer are taken to be `trailing`.
pub(super) fn fields(accounts: &[AccountAbi], free_columns: usize) -> Vec<AccountField> {
    let is_required_signer = |account: &AccountAbi| account.is_signer && !account.is_optional;
    let certain_count = accounts.iter().rposition(is_required_signer).map_or(0, |last| last + 1);
    let field = |(position, account): (usize, &AccountAbi)| {
        let is_trailing = position >= certain_count && !account.is_optional;
        let ty = if is_trailing || account.is_optional { "Option<Pubkey>" } else { "Pubkey" };
        AccountField { name: account.name.clone(), ty, is_trailing }
    };
    let rest = AccountField {
        name: "remaining_accounts".to_owned(),
        ty: "Vec<Pubkey>",
        is_trailing: false,
    };
    let named = accounts.iter().enumerate().map(field).take(free_columns.saturating_sub(1));
    named.chain([rest]).take(free_columns).collect()
}
