//! The macros of `supra-indexer`. Use them through that crate.
//!
//! Each macro reads its input with the shared model, checks it, and then emits code whatever the
//! checks found. So a mistake gives its own error and no others.

mod checks;
mod copies;
mod entity;
mod event;
mod migrations;
mod nested;
mod project;
mod shapes;
#[cfg(test)]
mod snapshots;
mod table;
mod versions;

use proc_macro::TokenStream;
use supra_indexer_model::chain::Chain;
use supra_indexer_model::subject::{EventDerive, Subject};
use supra_indexer_model::syntax::{EntityDerive, Errors};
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
/// | `also = "ADDRESS::module::Name"` | A later version of the event, for the same table. It may be repeated, and adds the column `event_type`. A field that some version lacks is an `Option`. |
/// | `table = "name"` | The table and its module. The default is the struct's name in snake case. |
/// | `index(a, b)` | An index over several columns. It may be repeated. |
/// | `references(Entity, a, b)` | Says that these fields hold the key of an [`Entity`]. It makes no foreign key. |
/// | `block_time` | Adds that column. It costs a request for about 100 blocks where the node has a bulk route, and else one for each block that holds such an event. |
/// | `block_details` | Adds `block_time` and `tx_sender`, and makes `event_index` the position among all the block's events. It costs a request for each block that holds such an event. |
/// | `tx_sender`, `tx_function` | Each adds just that column. They cost a request for 100 transactions on a node of version 12, and else one for each block that holds such an event. |
///
/// | `#[supra(…)]` on a field | Means |
/// |---|---|
/// | `index` | An index on this column. |
/// | `column = "name"` | Its name in SQL, in the Diesel table and in the row. |
/// | `references = Entity` | Says that it holds the key of that entity. |
/// | `rename = "name"` | Its name on chain. |
/// | `copy = header.wallet` | It is not on chain, but repeats that field of a nested struct, so that it can be indexed and filtered. |
/// | `stored_as = Type` | What a type from another crate amounts to; `Json` for a struct. |
///
/// A field is a `bool`, an integer up to 128 bits, a float, `U256`, `Address`, `String`, `Json`, a
/// [`MoveStruct`], or an `Option`, `Vec`, array, set or map of those. The struct may leave on-chain fields out.
#[proc_macro_derive(SupraEvent, attributes(supra))]
pub fn derive_supra_event(input: TokenStream) -> TokenStream {
    derive_event(input, Chain::Supra, Subject::Event)
}

/// [`SupraEvent`] for the transactions that call an entry function, failed ones too.
///
/// `#[supra(function = "ADDRESS::module::name")]` names the function. Without type arguments it takes
/// the calls with any. The fields are its arguments in their order, without the signer, and may end early.
/// Of an event's options, it takes `table`, `index`, `references`, `column` and `stored_as`.
///
/// Every row also has its block details, `type_args`, `success`, `vm_status`, `gas_used`, `tx_kind`,
/// `multisig_address` and `next_event_index`. No route finds calls by their function, so the table reads every block.
#[proc_macro_derive(SupraCall, attributes(supra))]
pub fn derive_supra_call(input: TokenStream) -> TokenStream {
    derive_event(input, Chain::Supra, Subject::Call)
}

/// [`SupraEvent`] for Sui, with its options but `tx_function` in `#[sui(…)]`.
///
/// `ADDRESS` is that of the package version which first had the type. The event is read as BCS, so
/// the struct must have all its fields, in their order, and none can be `Json`. An `ID` is an
/// `Address`, and a `TypeName` is a `String`. Every row has its block details.
///
/// With `also`, `trailing` marks a field that earlier versions end before, and `trailing_option` one
/// that is an `Option` on chain too. A version whose ABI is saved needs neither.
#[cfg(feature = "sui")]
#[proc_macro_derive(SuiEvent, attributes(sui))]
pub fn derive_sui_event(input: TokenStream) -> TokenStream {
    derive_event(input, Chain::Sui, Subject::Event)
}

/// [`SuiEvent`] for each version of the objects of a type, and for their removals.
///
/// `#[sui(object = "ADDRESS::module::Name")]` names the type. It also takes the dynamic fields whose
/// value has that type. The struct has all of the type's fields in their order, a `UID` is an `Address`,
/// and a `Balance` is a `u64`.
///
/// Every row also has `block_time`, `object_id`, `version`, `change`, `is_gone`, `owner_kind`, `owner`,
/// `field_key` and `next_event_index`.
#[cfg(feature = "sui")]
#[proc_macro_derive(SuiObject, attributes(sui))]
pub fn derive_sui_object(input: TokenStream) -> TokenStream {
    derive_event(input, Chain::Sui, Subject::Object)
}

/// [`SupraEvent`] for an Anchor event on Solana, with its options but `tx_function` in `#[solana(…)]`, and these.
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
    derive_event(input, Chain::Solana, Subject::Event)
}

/// [`SolanaEvent`] for the outer and inner instructions of a program, in transactions that succeeded.
///
/// | `#[solana(…)]` on the struct | Means |
/// |---|---|
/// | `program = "BASE58"` | The program. Required. |
/// | `instruction = "name"` | Its name in the program. The default is the struct's, in snake case. |
/// | `discriminator = [3]` | The bytes that begin its data, if they are not Anchor's default. `[]` takes every instruction of the program. |
///
/// | On a field | Means |
/// |---|---|
/// | `account`, `account = 6` | It holds the next account, or the one at that position. A `Pubkey` must be there, an `Option<Pubkey>` may be absent, and a `Vec<Pubkey>` takes all the rest. |
/// | `trailing` | Older calls end before this argument or this account. `trailing_option` is for an argument that is an `Option` on chain too. |
/// | `rename = "name"` | Its name in the IDL. |
///
/// The other fields are the arguments, in their order. Every row also has its block details,
/// `outer_index`, `inner_index` and `next_event_index`.
#[cfg(feature = "solana")]
#[proc_macro_derive(SolanaInstruction, attributes(solana))]
pub fn derive_solana_instruction(input: TokenStream) -> TokenStream {
    derive_event(input, Chain::Solana, Subject::Instruction)
}

fn derive_event(input: TokenStream, chain: Chain, subject: Subject) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    let derive = EventDerive::find(chain, subject).expect("each macro is listed");
    with_errors(|errors| {
        let code = event::expand(&input, derive, &project::Project::find(), errors);
        errors.reword_for(chain.name());
        code
    })
}

/// Makes a struct the whole definition of a table of state, which a `Reducer` writes.
///
/// For `struct Balance` it generates the Diesel table module `balance`, and `BalanceRow`, which has
/// a field for each column: those of the struct, and `block_height`, the last block that wrote the row.
/// The build fails when the struct disagrees with `indexer.lock`.
///
/// | `#[entity(…)]` on a field | Means |
/// |---|---|
/// | `key` | It is part of the key, in the order of the fields. An entity needs at least one. |
/// | `index` | An index on this column, for filters and for sorting. |
/// | `column`, `references`, `stored_as` | As in a [`SupraEvent`]. |
///
/// The struct takes `table`, `index(a, b)` and `references(Entity, a, b)` as an event does. A field
/// has one of the types of an event's fields, or `Timestamp`. One in the key is an integer, `U256`,
/// `bool`, `Address`, `Pubkey`, `String`, `Timestamp` or bytes.
#[proc_macro_derive(Entity, attributes(entity))]
pub fn derive_entity(input: TokenStream) -> TokenStream {
    derive_state(input, EntityDerive::Entity)
}

/// Makes a struct an [`Entity`] whose reducer is written for it: candles, totals or latest values.
///
/// A *value* is a field of the event's row, as in `x_in`, or a method of it, as in `price()`.
///
/// | `#[rollup(…)]` on the struct | Means |
/// |---|---|
/// | `from = Event` | The event that it reads. Required. |
/// | `every = ["1m", "1h"]` | A row for each period of each length. It adds the key columns `period` and `start`. |
/// | `at = value` | The `Timestamp` that decides the period. The default is `block_time`. |
/// | `filter = value` | Passes over the rows for which this is `false` or `None`. |
/// | `version = N` | Raise it when a method changes, and the next start rebuilds the table. |
/// | `skip_errors` | Passes over events that are in `ingestion_errors`. |
/// | `latest` | Each field without an option of its own holds the last value. |
///
/// | `#[rollup(…)]` on each field | It holds |
/// |---|---|
/// | `key = value` | What the rows have in common. |
/// | `first = value`, `last = value` | The value of the first or last row, in chain order. |
/// | `min = value`, `max = value` | The least or greatest value. |
/// | `sum = value` | The sum. One that overflows is a failure, in any build. |
/// | `count` | The number of rows. |
///
/// Without `= value`, each takes the row's field of the same name. All options of an entity apply too.
#[proc_macro_derive(Rollup, attributes(rollup, entity))]
pub fn derive_rollup(input: TokenStream) -> TokenStream {
    derive_state(input, EntityDerive::Rollup)
}

/// Makes a struct the table of a view function's answers, which `Indexer::lookup` fills.
///
/// | `#[supra(…)]` | Means |
/// |---|---|
/// | `view = "ADDRESS::module::name"` | The function. Required. |
/// | `refresh = "5m"` | Asks again this often, for the table. Reducers keep getting the first answer. |
/// | `arg`, on a field | It is the next argument, and part of the key. |
/// | `type_arg`, on a `String` | It is the next type argument, and part of the key. |
///
/// The other fields are the results, in their order. All options of an [`Entity`] but `key` apply too.
/// A view reads the present state of the chain, and not that at an event's block.
#[proc_macro_derive(SupraView, attributes(supra))]
pub fn derive_supra_view(input: TokenStream) -> TokenStream {
    derive_state(input, EntityDerive::View)
}

fn derive_state(input: TokenStream, derive: EntityDerive) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    with_errors(|errors| {
        let code = entity::expand(&input, derive, &project::Project::find(), errors);
        errors.reword_for(derive.attribute());
        code
    })
}

/// Lets a struct or an enum be a field of an event or an entity. It is stored as JSON.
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
