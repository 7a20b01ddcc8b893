//! `/graphql`, in the dialect of Hasura v2.
//!
//! ```text
//! http ────────────────────┬─ answer ─ document ─ selection ─ plan ─ execute
//! socket ─ subscription ───┘
//! ```
//!
//! `apollo-compiler` parses, validates and introspects. A [`plan`] is a [`template`] of the reply, with a
//! [`RowSet`](crate::query::RowSet) for each field that reads a table.

mod answer;
mod arguments;
mod definitions;
mod document;
mod draft;
mod error;
mod execute;
mod http;
mod input;
mod limits;
mod model;
mod plan;
mod request;
mod schema;
mod selection;
mod size;
mod socket;
mod subscription;
mod template;

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

pub(super) use http::serve;
use schema::Schema;
use subscription::Subscriptions;

use super::budget::Budget;
use super::tables::ServedTables;
use crate::Error;
use crate::config::ApiSettings;

pub(super) struct Graphql {
    /// It is made for the first request, and again once a table has other columns.
    schema: Mutex<Option<Arc<Schema>>>,
    /// Planning takes the processor, so only one request at a time does it.
    planner: Arc<Semaphore>,
    subscriptions: Subscriptions,
    socket_budget: Budget,
}

impl Graphql {
    pub fn new(settings: &ApiSettings) -> Self {
        Self {
            schema: Mutex::default(),
            planner: Arc::new(Semaphore::new(1)),
            subscriptions: Subscriptions::new(settings.max_streams),
            socket_budget: Budget::new(usize::MAX, limits::BYTES_OF_ALL_SOCKETS),
        }
    }

    /// The schema in GraphQL's own language.
    pub fn schema_text(&self, tables: &ServedTables) -> Result<String, Error> {
        Ok(self.schema(tables)?.types.to_string().trim_end().to_owned())
    }

    /// The schema of `tables`, as they were last seen.
    fn schema(&self, tables: &ServedTables) -> Result<Arc<Schema>, Error> {
        let mut kept = self.schema.lock();
        match &*kept {
            Some(schema) if schema.model.is_current() => Ok(Arc::clone(schema)),
            _ => Ok(Arc::clone(kept.insert(Arc::new(Schema::new(tables)?)))),
        }
    }
}
