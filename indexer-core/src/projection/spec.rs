//! A projection or a reducer with its types erased, so that their one loop is compiled once.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use supra_indexer_model::table::{Backend, Table};

use super::session::{ProjectionSession, Session, SessionSettings};
use super::{Inputs, Projection};
use crate::Event;
use crate::collector_spec::CollectorSpec;
use crate::cursor::{CursorSpec, Limits, Output};
use crate::db::catalog::ColumnFormula;
use crate::db::checkpoints::{Order, Owner, ProjectionDefinition, rebuild_name};

/// A batch on SQLite takes no longer, since there the collectors are waiting.
const SHORT_BATCH: Duration = Duration::from_millis(250);
/// A batch of a [`Projection`], whose handlers may keep every row until `flush`.
const PROJECTION_BATCH: Limits =
    Limits { rows: Some(10_000), bytes: 8 << 20, time: SHORT_BATCH, before: None };

/// What [`Indexer::project`](crate::Indexer::project) takes: a [`Projection`] or a
/// [`Reducer`](crate::Reducer).
///
/// It is sealed: those are all its implementations.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a `Reducer` nor a `Projection`",
    note = "for a struct that derives `Rollup`, write `.rollup::<{Self}>()`"
)]
pub trait IntoProjection {
    #[doc(hidden)]
    fn into_spec(self) -> ProjectionSpec;
}

/// One projection or reducer, as the program registered it.
#[derive(Clone)]
pub struct ProjectionSpec {
    pub(crate) cursor: Arc<CursorSpec>,
    pub(crate) definition: Arc<Definition>,
}

/// What differs between projections, reducers and rollups.
pub(crate) struct Definition {
    pub name: String,
    pub version: u32,
    pub order: Order,
    pub skips_errors: bool,
    pub inputs: Vec<InputSpec>,
    /// A hand-written projection declares none.
    pub entities: Vec<EntitySpec>,
    pub lookups: Vec<LookupInput>,
    /// How its code asks for [`Order::ByBlock`], for advice.
    pub by_block_syntax: &'static str,
    /// What goes into one transaction.
    pub batch: Limits,
    pub new_session: Box<dyn Fn(SessionSettings) -> Box<dyn Session> + Send + Sync>,
}

/// An event that is read.
#[derive(Clone)]
pub(crate) struct InputSpec {
    pub table: Arc<Table>,
    /// The collector that fills the table.
    pub collector: fn() -> CollectorSpec,
}

/// A lookup that is read.
#[derive(Clone)]
pub(crate) struct LookupInput {
    pub table: Arc<Table>,
    /// Changes with the form of its answers, so that no other version of the program reads them.
    pub fingerprint: String,
}

/// An entity that is written.
#[derive(Clone)]
pub(crate) struct EntitySpec {
    pub table: Arc<Table>,
    /// Changes when the table has to be rebuilt. It begins with the fingerprint of `table`.
    pub fingerprint: String,
    /// What each of a rollup's own columns holds. Any other entity has none.
    pub formulas: &'static [ColumnFormula],
    /// The length of each of a rollup's periods, in seconds.
    pub periods: &'static [u32],
}

impl InputSpec {
    pub fn of<E: Event>() -> Self {
        Self { table: E::table_definition(), collector: CollectorSpec::of::<E> }
    }
}

impl ProjectionSpec {
    pub(crate) fn new(definition: Definition) -> Self {
        let Definition { name, version, order, inputs, entities, lookups, .. } = &definition;
        let of_lookups = BTreeSet::from_iter(
            lookups.iter().map(|lookup| format!("{}@{}", lookup.table.name, lookup.fingerprint)),
        );
        let lookups = BTreeSet::from_iter(lookups.iter().map(|lookup| lookup.table.name.as_str()));
        let of_events = inputs.iter().map(|input| input.table.name.as_str());
        let table_names = Vec::from_iter(of_events.chain(of_lookups.iter().map(String::as_str)));
        let written = entities.iter().map(|entity| (&*entity.table.name, &*entity.fingerprint));
        let stored = ProjectionDefinition::new(*version, *order, &table_names).writing(written);
        let cursor = CursorSpec {
            name: name.clone(),
            owner: Owner::projection(stored),
            tables: inputs.iter().map(|input| Arc::clone(&input.table)).collect(),
            writers: lookups.into_iter().map(str::to_owned).collect(),
            order: *order,
            output: if entities.is_empty() { Output::RedoneInPlace } else { Output::LiveTables },
            waits_at_errors: !definition.skips_errors,
            needs_every_column: false,
        };
        Self { cursor: Arc::new(cursor), definition: Arc::new(definition) }
    }

    /// The same reducer, with a checkpoint of its own and shadow tables.
    pub(super) fn for_rebuild(&self) -> Self {
        let name = rebuild_name(self.name());
        let cursor =
            CursorSpec { name, output: Output::ShadowTables, ..CursorSpec::clone(&self.cursor) };
        Self { cursor: Arc::new(cursor), definition: Arc::clone(&self.definition) }
    }

    pub(crate) fn name(&self) -> &str {
        &self.cursor.name
    }

    /// The collectors that fill its inputs.
    pub(crate) fn collector_specs(&self) -> Vec<CollectorSpec> {
        self.definition.inputs.iter().map(|input| (input.collector)()).collect()
    }

    pub(crate) fn entity_tables(&self) -> Vec<Arc<Table>> {
        self.definition.entities.iter().map(|entity| Arc::clone(&entity.table)).collect()
    }

    pub(super) fn limits(&self, backend: Backend) -> Limits {
        let batch = self.definition.batch;
        match backend {
            Backend::Postgres => batch,
            Backend::Sqlite => Limits { time: batch.time.min(SHORT_BATCH), ..batch },
        }
    }
}

impl<P: Projection> IntoProjection for P {
    fn into_spec(self) -> ProjectionSpec {
        let registered = Arc::new(self);
        let inputs: Arc<[_]> = P::Inputs::list().into();
        ProjectionSpec::new(Definition {
            name: P::NAME.to_owned(),
            version: P::VERSION,
            order: if P::Inputs::IS_EXACT { Order::Exact } else { Order::ByBlock },
            skips_errors: P::SKIPS_ERRORS,
            inputs: inputs.iter().map(|input| input.spec.clone()).collect(),
            entities: Vec::new(),
            lookups: Vec::new(),
            by_block_syntax: "type Inputs = ByBlock<(...)>",
            batch: PROJECTION_BATCH,
            new_session: Box::new(move |_| {
                let registered = Arc::clone(&registered);
                Box::new(ProjectionSession { registered, inputs: Arc::clone(&inputs), batch: None })
            }),
        })
    }
}
