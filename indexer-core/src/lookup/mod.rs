//! Answers from outside the indexed events, each fetched once and stored.
//!
//! A lookup is a consumer. Its steps turn rows into keys, and its checkpoint passes a block only once each
//! key of that block has a stored answer. A reducer that reads it never goes past that checkpoint.
//!
//! ```text
//! rows ─ keys ─ those without a record ─ requests ─ asker ─┬─ node, or a function of the user's
//!                                         store ─ answers ─┘
//! ```

mod asker;
mod claim;
pub mod coin_info;
mod method;
mod refresh;
mod requests;
mod spec;
mod store;
mod view;
mod worker;

use std::time::Duration;

pub use method::{FromResults, Method};
pub(crate) use spec::{Keys, LookupSpec, answer_layout};

use crate::StoreError;
use crate::entity::KeyedEntity;

/// An entity whose rows an async function gives, such as a price or the JSON of an NFT. Give it to
/// [`Indexer::lookup`](crate::Indexer::lookup).
///
/// ```no_run
/// # use supra_indexer::prelude::*;
/// # #[derive(SupraEvent)]
/// # #[supra(event = "0x1::coin::CoinDeposit")]
/// # struct CoinDeposit { coin_type: String, #[supra(index)] account: Address, amount: u64 }
/// # async fn ask_the_bank(_: Address) -> Result<Option<U256>, std::io::Error> { Ok(None) }
/// #[derive(Entity)]
/// struct Received {
///     #[entity(key)]
///     account: Address,
///     amount: U256,
/// }
///
/// impl Lookup for Received {
///     async fn fetch(account: Address) -> Result<Self, StoreError> {
///         match ask_the_bank(account).await? {
///             Some(amount) => Ok(Self { account, amount }),
///             None => Err(StoreError::rejection("the bank has no such account")),
///         }
///     }
/// }
///
/// let indexer = Indexer::new(IndexerConfig::from_args())
///     .lookup::<Received, CoinDeposit>(|deposit| vec![deposit.account]);
/// ```
pub trait Lookup: KeyedEntity {
    /// How many calls of [`fetch`](Self::fetch) may run at once.
    const CONCURRENCY: usize = 8;

    /// How often each key is fetched again, for the table. Reducers keep getting the first answer.
    const REFRESH: Option<Duration> = None;

    /// Raise it when `fetch` changes, and the next start fetches every key again.
    const VERSION: u32 = 1;

    /// The row of `key`. It runs outside any transaction. The row is stored under `key`, whatever its
    /// own fields say. Keep a client or a secret that it needs in a `static`.
    ///
    /// # Errors
    ///
    /// A [rejection](StoreError::rejection) is final, and is stored as the answer. Any other error, a
    /// panic, or a minute without an answer shows in `status`, and the key is fetched again.
    fn fetch(key: Self::Key) -> impl Future<Output = Result<Self, StoreError>> + Send;
}

/// What [`Indexer::lookup`](crate::Indexer::lookup) takes: [`CoinInfo`](crate::CoinInfo), a struct with
/// `#[derive(SupraView)]`, or an entity that implements [`Lookup`].
///
/// It is sealed: those are all its implementations.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a lookup",
    label = "this needs `#[derive(SupraView)]`, or `#[derive(Entity)]` and the trait `Lookup`"
)]
pub trait LookupTable: KeyedEntity {
    #[doc(hidden)]
    fn method() -> Method;
}

#[diagnostic::do_not_recommend]
impl<L: Lookup> LookupTable for L {
    fn method() -> Method {
        Method::of_function::<L>()
    }
}
