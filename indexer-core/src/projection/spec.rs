//! A projection with its types erased, so that its loop is compiled once.

use std::sync::Arc;

use super::inputs::Input;
use super::{Inputs, Projection};
use crate::collector_spec::CollectorSpec;
use crate::cursor::CursorSpec;
use crate::db::checkpoints::{Generations, Order, Owner, ProjectionDefinition};
use crate::db::table::Cells;
use crate::{DbConnection, StoreError};

/// One projection, as the program registered it.
pub(crate) struct ProjectionSpec {
    pub cursor: Arc<CursorSpec>,
    pub(super) version: u32,
    pub(super) handlers: Box<dyn AnyHandlers>,
}

impl ProjectionSpec {
    pub fn new<P: Projection>(projection: P) -> Self {
        let inputs = P::Inputs::list();
        let order = if P::Inputs::IS_EXACT { Order::Exact } else { Order::ByBlock };
        let table_names: Vec<_> = inputs.iter().map(|input| input.table.name.as_str()).collect();
        let definition = ProjectionDefinition::new(P::VERSION, order, &table_names);
        let cursor = CursorSpec {
            name: P::NAME.to_owned(),
            owner: Owner::Projection { definition, inputs: Generations::new() },
            tables: inputs.iter().map(|input| Arc::clone(&input.table)).collect(),
            order,
            waits_at_errors: !P::SKIPS_ERRORS,
            needs_every_column: false,
        };
        let handlers = Handlers { projection, inputs: inputs.into() };
        Self { cursor: Arc::new(cursor), version: P::VERSION, handlers: Box::new(handlers) }
    }

    pub fn name(&self) -> &str {
        &self.cursor.name
    }

    /// The collectors that fill its inputs.
    pub fn collector_specs(&self) -> Vec<CollectorSpec> {
        self.handlers.collector_specs()
    }
}

/// The user's value and its handlers.
pub(super) trait AnyHandlers: Send + Sync {
    fn collector_specs(&self) -> Vec<CollectorSpec>;

    fn reset(&self, connection: &mut DbConnection<'_>) -> Result<(), StoreError>;

    /// A clone of the registered value, in which one batch may gather its changes.
    fn for_batch(&self) -> Box<dyn AnyHandlers>;

    /// `input` is the position of the row's table among the inputs.
    fn handle(
        &mut self,
        connection: &mut DbConnection<'_>,
        input: usize,
        row: Cells,
    ) -> Result<(), StoreError>;

    fn flush(self: Box<Self>, connection: &mut DbConnection<'_>) -> Result<(), StoreError>;
}

#[derive(Clone)]
struct Handlers<P> {
    projection: P,
    inputs: Arc<[Input<P>]>,
}

impl<P: Projection> AnyHandlers for Handlers<P> {
    fn collector_specs(&self) -> Vec<CollectorSpec> {
        self.inputs.iter().map(|input| (input.spec)()).collect()
    }

    fn reset(&self, connection: &mut DbConnection<'_>) -> Result<(), StoreError> {
        self.projection.reset(connection)
    }

    fn for_batch(&self) -> Box<dyn AnyHandlers> {
        Box::new(self.clone())
    }

    fn handle(
        &mut self,
        connection: &mut DbConnection<'_>,
        input: usize,
        row: Cells,
    ) -> Result<(), StoreError> {
        (self.inputs[input].handle)(&mut self.projection, connection, row)
    }

    fn flush(self: Box<Self>, connection: &mut DbConnection<'_>) -> Result<(), StoreError> {
        self.projection.flush(connection)
    }
}
