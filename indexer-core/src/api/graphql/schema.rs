//! The schema, as the library validates and introspects it.

use apollo_compiler::Name;
use apollo_compiler::collections::HashMap;
use apollo_compiler::schema::Implementers;
use apollo_compiler::validation::Valid;

use super::definitions;
use super::model::Model;
use crate::Error;
use crate::api::tables::ServedTables;

pub(super) struct Schema {
    pub model: Model,
    pub types: Valid<apollo_compiler::Schema>,
    /// Introspection needs it, and it takes a pass over all types.
    pub implementers: HashMap<Name, Implementers>,
}

impl Schema {
    pub fn new(tables: &ServedTables) -> Result<Self, Error> {
        let model = Model::new(tables);
        let text = definitions::write(&model);
        let parsed = apollo_compiler::Schema::parse_and_validate(text, "schema.graphql");
        let types = parsed.map_err(|invalid| {
            let causes = Vec::from_iter(invalid.errors.iter().map(|it| it.error.to_string()));
            let problem = format!("the tables make no GraphQL schema: {}", causes.join("; "));
            Error::setup(problem, "see the log for the tables that it leaves out")
        })?;
        Ok(Self { model, implementers: types.implementers_map(), types })
    }
}
