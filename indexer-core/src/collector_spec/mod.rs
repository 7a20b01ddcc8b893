//! The user's types, erased, so that the engine is compiled once however many events there are.

mod rows;
mod subscription;

use std::sync::Arc;

use supra_indexer_model::address::AddressBook;
use supra_indexer_model::move_type::StructType;
use supra_indexer_model::table::Table;

pub(crate) use rows::Rows;
use rows::{Decoder, TypedRows, decode_event};
pub(crate) use subscription::{PROGRAM_PREFIX, Subscription};

use crate::event::Version;
use crate::{Chain, Error, Event, EventStore, ExtractEventData, HasBlockHeight};

/// One subscription, with its decoder and its store, as the program registered them.
#[derive(Clone)]
pub(crate) struct CollectorSpec {
    pub name: &'static str,
    pub chain: Chain,
    pub subscription: Subscription,
    /// Absent for a hand-written store.
    pub table: Option<Arc<Table>>,
    /// Empty unless its event has several.
    pub versions: &'static [Version],
    /// The position among those of the one that `subscription` asks for.
    pub version: usize,
    new_rows: Arc<dyn Fn() -> Box<dyn Rows> + Send + Sync>,
}

impl CollectorSpec {
    pub fn of<E: Event>() -> Self {
        Self::new::<E::Row, E, E::Table>(E::Table::default())
    }

    /// The collector of the events that `R` decodes.
    pub fn new<E, R, S>(store: S) -> Self
    where
        E: HasBlockHeight + Send + 'static,
        R: ExtractEventData<E> + 'static,
        S: EventStore<E>,
    {
        let subscription = Subscription::to_event::<E, R>();
        let spec = Self::with_decoder(S::NAME, R::CHAIN, subscription, decode_event::<E, R>, store);
        Self { versions: R::__VERSIONS, ..spec }
    }

    /// A collector of any kind of item. `decode` turns each into a row for `store`.
    pub fn with_decoder<E: Send + 'static, S: EventStore<E>>(
        name: &'static str,
        chain: Chain,
        subscription: Subscription,
        decode: Decoder<E>,
        store: S,
    ) -> Self {
        let store = Arc::new(store);
        let new_rows =
            move || -> Box<dyn Rows> { Box::new(TypedRows::new(decode, Arc::clone(&store))) };
        Self {
            name,
            chain,
            subscription,
            table: S::table_definition(),
            versions: &[],
            version: 0,
            new_rows: Arc::new(new_rows),
        }
    }

    /// Itself, and then a copy for each later version. A source serves each as a collector of its own.
    pub fn for_each_version(self: &Arc<Self>) -> impl Iterator<Item = Arc<Self>> {
        let later = self.versions.iter().enumerate().skip(1).map(|(position, version)| {
            let subscription = self.subscription.for_version(version);
            Arc::new(Self { subscription, version: position, ..Self::clone(self) })
        });
        [Arc::clone(self)].into_iter().chain(later)
    }

    /// Its Move type, with every address spelled out.
    pub fn move_type(&self, addresses: &AddressBook) -> Result<StructType, Error> {
        let written = self.subscription.as_written();
        let event: StructType = written.parse().map_err(|error| {
            let problem = format!("the `EVENT_TYPE` of `{}` is malformed: {error}", self.name);
            Error::setup(problem, "write `ADDRESS::module::Name`")
        })?;
        event
            .resolve(addresses)
            .map_err(|unknown| Error::usage(format!("`{written}` {unknown}"), ""))
    }

    /// The error of a source that has no items of the kind that this collector subscribes to.
    pub fn unsupported(&self) -> Error {
        let problem = format!("`{}` subscribes to what {} does not have", self.name, self.chain);
        Error::internal(problem, "please report this")
    }

    pub fn new_rows(&self) -> Box<dyn Rows> {
        (self.new_rows)()
    }

    /// What its rows depend on, apart from the event's types. Checkpoints hold this very text.
    pub fn fingerprint(&self) -> String {
        let fields =
            self.table.as_deref().map_or_else(|| "hand-written".to_owned(), Table::fingerprint);
        fields + &self.subscription.fingerprint_suffix()
    }
}
