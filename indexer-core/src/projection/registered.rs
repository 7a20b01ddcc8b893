//! A projection or sink with its types erased, and its claim to a checkpoint.

use std::sync::Arc;

use supra_indexer_model::table::Table;

use super::inputs::Input;
use super::{Inputs, Projection};
use crate::collector_spec::CollectorSpec;
use crate::db::Failure;
use crate::db::checkpoints::{Checkpoint, Generations, SINK};
use crate::db::table::Cells;
use crate::sink::AnySink;
use crate::{DbConnection, Error, StoreError};

pub(crate) struct Registered {
    pub name: &'static str,
    pub tables: Vec<Arc<Table>>,
    pub(super) version: u32,
    pub(super) skips_errors: bool,
    /// Whether `event_index` orders the events of a block across tables.
    pub is_exact: bool,
    pub(super) target: Target,
}

/// Where the rows go.
pub(super) enum Target {
    Handlers(Box<dyn Code>),
    Sink(Arc<dyn AnySink>),
}

pub(super) trait Code: Send + Sync {
    fn collector_specs(&self) -> Vec<CollectorSpec>;

    fn reset(&self, connection: &mut DbConnection<'_>) -> Result<(), StoreError>;

    fn begin(&self) -> Box<dyn Batch + '_>;
}

pub(super) trait Batch {
    /// `input` is the position of the row's table among the inputs.
    fn handle(
        &mut self,
        connection: &mut DbConnection<'_>,
        input: usize,
        row: Cells,
    ) -> Result<(), StoreError>;

    fn flush(self: Box<Self>, connection: &mut DbConnection<'_>) -> Result<(), StoreError>;
}

impl Registered {
    pub fn new<P: Projection>(projection: P) -> Self {
        let inputs = P::Inputs::list();
        Self {
            name: P::NAME,
            tables: inputs.iter().map(|input| Arc::clone(&input.table)).collect(),
            version: P::VERSION,
            skips_errors: P::SKIPS_ERRORS,
            is_exact: P::Inputs::IS_EXACT,
            target: Target::Handlers(Box::new((projection, inputs))),
        }
    }

    /// What brings the rows of `table` to `sink`.
    pub fn delivery(sink: &Arc<dyn AnySink>, table: &Arc<Table>) -> Self {
        Self {
            name: format!("{}:{}", sink.name(), table.name).leak(),
            tables: vec![Arc::clone(table)],
            version: 1,
            // An event that is replayed later is delivered then.
            skips_errors: true,
            is_exact: true,
            target: Target::Sink(Arc::clone(sink)),
        }
    }

    /// The collectors that it needs for its inputs.
    pub fn collector_specs(&self) -> Vec<CollectorSpec> {
        match &self.target {
            Target::Handlers(code) => code.collector_specs(),
            Target::Sink(_) => Vec::new(),
        }
    }

    /// Whether `stored` is the checkpoint of this very version, with these very inputs.
    pub fn owns(&self, stored: &Checkpoint) -> bool {
        stored.name == self.name && stored.fingerprint == Some(self.fingerprint())
    }

    fn fingerprint(&self) -> String {
        let tables: Vec<_> = self.tables.iter().map(|table| table.name.as_str()).collect();
        let order = if self.is_exact { "of" } else { "by block of" };
        match self.target {
            Target::Handlers(_) => format!("{} {order} {}", self.version, tables.join(", ")),
            Target::Sink(_) => SINK.to_owned(),
        }
    }

    /// Makes the checkpoint this version's, unless a later version has it.
    pub fn claim(
        &self,
        connection: &mut DbConnection<'_>,
        chain_id: &str,
    ) -> Result<Checkpoint, Failure> {
        let Self { name, version, .. } = self;
        // A replica that is running it may have it locked for long.
        if let Some(own) = Checkpoint::find(connection, name)?.filter(|own| self.owns(own)) {
            return Ok(own);
        }
        let checkpoint = Checkpoint::lock(connection, name)?;
        match (checkpoint.as_ref().and_then(Checkpoint::version), checkpoint) {
            (_, Some(own)) if self.owns(&own) => Ok(own),
            (Some(stored), _) if stored > *version => Err(Error::superseded(
                format!("`{name}` was built by its version {stored}, and this program has version {version}"),
                format!("run the newer program; or to go back, run the subcommand `rebuild {name}`"),
            )
            .into()),
            _ => self.restart(connection, chain_id),
        }
    }

    /// Leaves a checkpoint that matches no input, so that whoever runs it next rebuilds it.
    pub fn restart(
        &self,
        connection: &mut DbConnection<'_>,
        chain_id: &str,
    ) -> Result<Checkpoint, Failure> {
        let stored = Checkpoint::lock(connection, self.name)?;
        if stored.as_ref().is_some_and(Checkpoint::is_collector) {
            let problem =
                format!("`{}` is a projection here, but a collector in the database", self.name);
            return Err(Error::schema(problem, "give the projection another `NAME`").into());
        }
        let mut checkpoint = Checkpoint {
            name: self.name.to_owned(),
            block_height: -1,
            first_block: 0,
            chain_id: chain_id.to_owned(),
            event_type: None,
            fingerprint: Some(self.fingerprint()),
            generation: stored.as_ref().map_or(0, |stored| stored.generation),
            inputs: None,
            problem: None,
            reference_block: None,
            holder: stored.map_or(0, |stored| stored.holder),
        };
        checkpoint.set_generations(&Generations::new());
        checkpoint.save(connection)?;
        Ok(checkpoint)
    }
}

impl<P: Projection> Code for (P, Vec<Input<P>>) {
    fn collector_specs(&self) -> Vec<CollectorSpec> {
        self.1.iter().map(|input| (input.spec)()).collect()
    }

    fn reset(&self, connection: &mut DbConnection<'_>) -> Result<(), StoreError> {
        self.0.reset(connection)
    }

    fn begin(&self) -> Box<dyn Batch + '_> {
        Box::new((self.0.clone(), &*self.1))
    }
}

impl<P: Projection> Batch for (P, &[Input<P>]) {
    fn handle(
        &mut self,
        connection: &mut DbConnection<'_>,
        input: usize,
        row: Cells,
    ) -> Result<(), StoreError> {
        let (projection, inputs) = self;
        (inputs[input].handle)(projection, connection, row)
    }

    fn flush(self: Box<Self>, connection: &mut DbConnection<'_>) -> Result<(), StoreError> {
        self.0.flush(connection)
    }
}
