//! The macros of `supra-indexer`. Use them through that crate.
//!
//! Each macro reads its input with the shared model, checks it, and then emits code whatever the
//! checks found. So a mistake gives its own error and no others.

mod checks;
mod event;
mod migrations;
mod nested;
mod project;
mod shapes;
#[cfg(test)]
mod snapshots;

use proc_macro::TokenStream;
use supra_indexer_model::chain::Chain;
use supra_indexer_model::syntax::Errors;
use syn::{DeriveInput, parse_macro_input};

/// Makes a struct the whole definition of an indexed event: its decoder, table and store.
///
/// For `struct CoinDeposit` it generates the Diesel table module `coin_deposit`, and
/// `CoinDepositRow`, which has `block_height`, `event_index` and `tx_hash` and then a field for
/// each column. It implements `ExtractEventData` for the struct, `HasBlockHeight` for the row, and
/// `EventStore` for `coin_deposit::table`.
///
/// The build fails when the struct disagrees with `indexer.lock`, or with an ABI that the lock
/// lists. `supra-indexer migrate generate NAME` brings the lock and the migrations up to date.
///
/// | `#[supra(…)]` on the struct | Means |
/// |---|---|
/// | `event = "ADDRESS::module::Name"` | The on-chain type. `ADDRESS` is hex, or a name or left out and given with `--contract-address`. Type arguments are written in full, or as `_` for any, which adds the column `type_args` and reads every block. |
/// | `table = "name"` | The table and its module. The default is the struct's name in snake case. |
/// | `index(a, b)` | An index over several columns. It may be repeated. |
/// | `block_details` | Adds `block_time` and `tx_sender`, and makes `event_index` the position among all the block's events. It costs a request for each block that holds such an event, unless the block is streamed. |
///
/// | `#[supra(…)]` on a field | Means |
/// |---|---|
/// | `index` | An index on this column. |
/// | `column = "name"` | Its name in SQL, in the Diesel table and in the row. |
/// | `rename = "name"` | Its name on chain. |
/// | `stored_as = Type` | What a type from another crate amounts to; `Json` for a struct. |
///
/// A field is a `bool`, an integer up to 128 bits, a float, `U256`, `Address`, `String`, `Json`, a
/// [`MoveStruct`], or an `Option`, `Vec` or array of one. The struct may leave on-chain fields out.
#[proc_macro_derive(SupraEvent, attributes(supra))]
pub fn derive_supra_event(input: TokenStream) -> TokenStream {
    derive_event(input, Chain::Supra)
}

/// [`SupraEvent`] for Sui, with the same options in `#[sui(…)]`.
///
/// `ADDRESS` is that of the package version which first had the type. The event is read as BCS, so
/// the struct must have all its fields, in their order, and none can be `Json`. An `ID` is an
/// `Address`, and a `TypeName` is a `String`. Every row has its block details.
#[cfg(feature = "sui")]
#[proc_macro_derive(SuiEvent, attributes(sui))]
pub fn derive_sui_event(input: TokenStream) -> TokenStream {
    derive_event(input, Chain::Sui)
}

/// [`SupraEvent`] for an Anchor event on Solana, with these options in `#[solana(…)]` as well.
///
/// | On the struct | Means |
/// |---|---|
/// | `program = "BASE58"` | The program that emits it. Required. |
/// | `event = "Name"` | Its name in the program. The default is the struct's. |
/// | `discriminator = [1, 2]` | The bytes that begin it, if the program has chosen its own. |
/// | `via = "log"`, `"cpi"` or `"legacy_log"` | Only `emit!`, only `emit_cpi!`, or only `Program log:` lines of base64. By default all are read, the last only for a discriminator of 8 bytes or more, and a copy in each is one event. |
///
/// | On a field | Means |
/// |---|---|
/// | `trailing` | Older events end before it. It is an `Option` of its on-chain type, as are all after it. |
/// | `trailing_option` | The same, for a field that is an `Option` on chain too. |
///
/// The event is read as Borsh, so the struct has its fields in their order, and may end early.
/// A key is a `Pubkey`. Every row has its block details.
#[cfg(feature = "solana")]
#[proc_macro_derive(SolanaEvent, attributes(solana))]
pub fn derive_solana_event(input: TokenStream) -> TokenStream {
    derive_event(input, Chain::Solana)
}

fn derive_event(input: TokenStream, chain: Chain) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    with_errors(|errors| {
        let code = event::expand(&input, chain, project::Project::find(), errors);
        errors.reword_for(chain);
        code
    })
}

/// Lets a struct or an enum be a field of an event. It is stored as JSON.
///
/// Fields and variants take `#[supra(rename = "name")]` for their name on chain, and fields take
/// `stored_as` as those of a [`SupraEvent`] do. On Supra a struct may leave on-chain fields
/// out; on the other chains its fields and variants must be all there, in order.
#[proc_macro_derive(MoveStruct, attributes(supra, sui, solana))]
pub fn derive_move_struct(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    with_errors(|errors| nested::expand(&input, errors))
}

/// Embeds the project's migrations, for `Indexer::migrations`.
///
/// The build fails if one that `indexer.lock` lists is missing, and reruns when any of them changes.
#[proc_macro]
pub fn migrations(input: TokenStream) -> TokenStream {
    parse_macro_input!(input as syn::parse::Nothing);
    let block = proc_macro2::TokenStream::from(with_errors(migrations::expand));
    quote::quote!({ #block }).into()
}

fn with_errors(expand: impl FnOnce(&mut Errors) -> proc_macro2::TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let code = expand(&mut errors);
    let errors = errors.0.iter().map(syn::Error::to_compile_error);
    quote::quote!(#(#errors)* #code).into()
}
