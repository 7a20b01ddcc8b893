//! One lookup as the program has registered it: its table, its method, and the events that name its keys.

use std::sync::Arc;

use supra_indexer_model::address::AddressBook;
use supra_indexer_model::names::stable_hash;
use supra_indexer_model::table::Table;

use super::method::{Cells, Method, Question};
use super::{LookupTable, coin_info};
use crate::collector_spec::CollectorSpec;
use crate::cursor::{CursorSpec, Output};
use crate::db::answers;
use crate::db::checkpoints::{Order, Owner, ProjectionDefinition};
use crate::db::column::{ClientColumn, read_values, write_values};
use crate::db::internal_tables::InternalTables;
use crate::db::stored::StoredRow;
use crate::entity::Key;
use crate::projection::{InputSpec, read_row};
use crate::source::Source;
use crate::value::Cell;
use crate::{Error, Event, StoreError};

#[derive(Clone)]
pub(crate) struct LookupSpec {
    pub table: Arc<Table>,
    pub cursor: Arc<CursorSpec>,
    pub(super) keys: Keys,
    pub(super) method: Method,
    /// Several may read one table.
    sources: Vec<KeySource>,
}

/// An event, and the keys that one of its rows names.
#[derive(Clone)]
struct KeySource {
    input: InputSpec,
    keys_of: Arc<KeysOf>,
}

type KeysOf = dyn Fn(StoredRow) -> Result<Vec<Cells>, StoreError> + Send + Sync;

/// The keys and the answers of one lookup, to and from the text of its records.
#[derive(Clone)]
pub(crate) struct Keys {
    pub(super) columns: Arc<[ClientColumn]>,
    key_length: usize,
}

impl Keys {
    pub fn of(table: &Table) -> Self {
        let mut columns = ClientColumn::all_of(table);
        columns.retain(|column| !column.is_built_in);
        Self { columns: columns.into(), key_length: table.key.len() }
    }

    /// Absent for a key that no database could hold. That is never asked about.
    pub fn write_key(&self, key: &[Cell<'_>]) -> Option<String> {
        let has_nul =
            key.iter().any(|cell| matches!(cell, Cell::Text(text) if text.contains('\0')));
        let text = write_values(self.columns.iter().zip(key));
        (!has_nul && text.len() <= answers::MAX_KEY_BYTES).then_some(text)
    }

    pub(super) fn read_key(&self, text: &str) -> Option<Cells> {
        read_values(self.columns[..self.key_length].iter(), text)
    }

    pub(super) fn value_columns(&self) -> &[ClientColumn] {
        &self.columns[self.key_length..]
    }

    pub(super) fn write_answer(&self, values: &[Cell<'_>]) -> String {
        write_values(self.value_columns().iter().zip(values))
    }

    pub fn read_answer(&self, text: &str) -> Option<Cells> {
        read_values(self.value_columns().iter(), text)
    }
}

impl LookupSpec {
    pub fn new<L: LookupTable, E: Event>(
        keys_of: impl Fn(E::Row) -> Vec<L::Key> + Send + Sync + 'static,
    ) -> Self {
        let keys_of = move |row: StoredRow| {
            let owned = |key: &L::Key| key.to_cells().into_iter().map(Cell::into_owned).collect();
            Ok(keys_of(read_row::<E>(row.into_cells())?).iter().map(owned).collect())
        };
        let source = KeySource { input: InputSpec::of::<E>(), keys_of: Arc::new(keys_of) };
        Self::of_sources(L::table_definition(), L::method(), vec![source])
    }

    /// One lookup for the keys of both, which have the same table.
    pub fn merged_with(&self, other: &Self) -> Self {
        let sources = [&self.sources[..], &other.sources].concat();
        Self::of_sources(Arc::clone(&self.table), self.method.clone(), sources)
    }

    fn of_sources(table: Arc<Table>, method: Method, sources: Vec<KeySource>) -> Self {
        let mut tables =
            Vec::from_iter(sources.iter().map(|source| Arc::clone(&source.input.table)));
        tables.sort_by(|a, b| a.name.cmp(&b.name));
        tables.dedup_by(|a, b| a.name == b.name);
        let table_names = Vec::from_iter(tables.iter().map(|table| table.name.as_str()));

        let question = stable_hash(&method.question.fingerprint());
        let hash = format!("{}-{question:016x}", answer_layout(&table));
        let definition = ProjectionDefinition::of_lookup(&table.name, &hash, &table_names);
        let cursor = CursorSpec {
            name: table.name.clone(),
            owner: Owner::projection(definition),
            tables,
            writers: Vec::new(),
            order: Order::ByBlock,
            output: Output::RedoneInPlace,
            // An event that is replayed later takes it back to that block.
            waits_at_errors: false,
            needs_every_column: false,
        };
        Self { keys: Keys::of(&table), table, cursor: Arc::new(cursor), method, sources }
    }

    pub fn name(&self) -> &str {
        &self.table.name
    }

    /// The collectors that fill its inputs.
    pub fn collector_specs(&self) -> impl Iterator<Item = CollectorSpec> {
        self.sources.iter().map(|source| (source.input.collector)())
    }

    /// Its table, if the library creates that.
    pub fn internal_tables(&self) -> Option<&'static InternalTables> {
        matches!(self.method.question, Question::Coin { .. }).then_some(&coin_info::TABLES)
    }

    /// The keys that `row` names, which is of the table at `input` among those of its cursor.
    pub(super) fn keys_of(&self, input: usize, row: &StoredRow) -> Result<Vec<Cells>, StoreError> {
        let table = &self.cursor.tables[input].name;
        let mut keys = Vec::new();
        for source in self.sources.iter().filter(|source| source.input.table.name == *table) {
            keys.extend((source.keys_of)(row.clone())?);
        }
        Ok(keys)
    }

    /// Why `source` cannot answer it, if it cannot.
    pub async fn check(&self, source: &dyn Source, addresses: &AddressBook) -> Option<Error> {
        let routes = source.state_routes();
        let outcome = match &self.method.question {
            Question::Coin { .. } => routes.coins.map(drop),
            Question::View { view, .. } => match (routes.views, source.modules()) {
                (Some(_), Some(modules)) => {
                    return view.check(&self.table, &modules, addresses).await.err();
                }
                _ => Err(no_views()),
            },
            Question::Function { .. } => Ok(()),
        };
        outcome
            .err()
            .map(|error| error.within(format_args!("`{}` cannot be looked up", self.name())))
    }
}

/// Changes when the answers of the lookup `table` are stored in another form. They are lists, so unlike
/// in a table the order of the fields matters.
pub(crate) fn answer_layout(table: &Table) -> String {
    let order = stable_hash(&Vec::from_iter(table.column_names()).join(" "));
    format!("{}-{order:016x}", table.fingerprint())
}

pub(super) fn no_views() -> Error {
    Error::setup(
        "this chain has no view functions",
        "use a `SupraView` only beside the events of Supra",
    )
}
