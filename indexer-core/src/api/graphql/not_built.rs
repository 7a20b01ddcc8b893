//! What answers in place of GraphQL, without the feature `graphql`.

use super::reply::Refusal;
use super::tables::ServedTables;
use crate::Error;
use crate::config::ApiSettings;

pub(super) struct Graphql;

impl Graphql {
    pub fn new(_: &ApiSettings) -> Self {
        Self
    }

    pub fn schema_text(&self, _: &ServedTables) -> Result<String, Error> {
        Err(not_built())
    }
}

pub(super) async fn serve() -> Refusal {
    Refusal::not_found(not_built().in_one_line())
}

fn not_built() -> Error {
    Error::not_built("GraphQL", "graphql")
}
