//! A projection with its types erased, and its claim to a checkpoint.

use super::inputs::Input;
use super::{Inputs, Projection};
use crate::db::Failure;
use crate::db::checkpoints::{Checkpoint, Generations};
use crate::db::table::{Cells, TableSpec};
use crate::engine::Registration;
use crate::{DbConnection, Error, StoreError};

pub(crate) struct Registered {
    pub name: &'static str,
    pub tables: Vec<&'static TableSpec>,
    pub(super) version: u32,
    pub(super) skips_errors: bool,
    /// Whether `event_index` orders the events of a block across tables.
    pub is_exact: bool,
    pub(super) code: Box<dyn Code>,
}

pub(super) trait Code: Send + Sync {
    fn registrations(&self) -> Vec<Registration>;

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
            tables: inputs.iter().map(|input| input.table).collect(),
            version: P::VERSION,
            skips_errors: P::SKIPS_ERRORS,
            is_exact: P::Inputs::IS_EXACT,
            code: Box::new((projection, inputs)),
        }
    }

    /// The collectors that fill its inputs.
    pub fn registrations(&self) -> Vec<Registration> {
        self.code.registrations()
    }

    /// Whether `stored` is the checkpoint of this very version, with these very inputs.
    pub fn owns(&self, stored: &Checkpoint) -> bool {
        stored.name == self.name && stored.fingerprint == Some(self.fingerprint())
    }

    fn fingerprint(&self) -> String {
        let tables: Vec<_> = self.tables.iter().map(|table| table.name).collect();
        let order = if self.is_exact { "of" } else { "by block of" };
        format!("{} {order} {}", self.version, tables.join(", "))
    }

    /// Makes the checkpoint this version's, unless a later version has it.
    pub fn claim(&self, connection: &mut DbConnection<'_>, chain_id: &str) -> Result<(), Failure> {
        let Self { name, version, .. } = self;
        let checkpoint = Checkpoint::lock(connection, name)?;
        match checkpoint.as_ref().and_then(Checkpoint::version) {
            _ if checkpoint.as_ref().is_some_and(|stored| self.owns(stored)) => Ok(()),
            Some(stored) if stored > *version => Err(Error::new(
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
    ) -> Result<(), Failure> {
        let stored = Checkpoint::lock(connection, self.name)?;
        if stored.as_ref().is_some_and(|stored| stored.inputs.is_none()) {
            let problem =
                format!("`{}` is a projection here, but a collector in the database", self.name);
            return Err(Error::new(problem, "give the projection another `NAME`").into());
        }
        let mut checkpoint = Checkpoint {
            name: self.name.to_owned(),
            block_height: -1,
            first_block: 0,
            chain_id: chain_id.to_owned(),
            event_type: None,
            fingerprint: Some(self.fingerprint()),
            generation: stored.map_or(0, |stored| stored.generation),
            inputs: None,
            problem: None,
            landmark: None,
        };
        checkpoint.set_generations(&Generations::new());
        Ok(checkpoint.save(connection)?)
    }
}

impl<P: Projection> Code for (P, Vec<Input<P>>) {
    fn registrations(&self) -> Vec<Registration> {
        self.1.iter().map(|input| (input.registration)()).collect()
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
