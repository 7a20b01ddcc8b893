//! A Postgres schema with quotes or a comment in its name, as the first release made from
//! `INDEXER_SCHEMA="app"`.

use std::sync::{Arc, Once};

use diesel::RunQueryDsl;
use diesel::dsl::sql;
use diesel::sql_types::{Bool, Text};
use supra_indexer_model::names::{printable, quoted};

use super::{Database, DbConnection, with_connection};
use crate::Error;

/// `INDEXER_SCHEMA` with its quotes and comment.
#[derive(Clone)]
pub(super) struct LiteralSchema {
    name: String,
    /// The engine and the API each open the database, and one warning is enough.
    warning: Arc<Once>,
}

impl LiteralSchema {
    pub fn new(name: String) -> Self {
        Self { name, warning: Arc::new(Once::new()) }
    }
}

impl Database {
    /// Uses the schema `literal` in place of its own, if that one exists.
    pub(super) async fn prefer_existing(
        mut self,
        literal: Option<LiteralSchema>,
    ) -> Result<Self, Error> {
        let Some(LiteralSchema { name, warning }) = literal else { return Ok(self) };
        let meant = self.schema.take().unwrap_or_default();
        if self.has_schema(name.clone()).await? {
            warning.call_once(|| warn_of_use(&name, &meant));
            self.schema = Some(name.into());
        } else if meant.is_empty() {
            let help = "give it or its variable a value, or leave the setting out";
            return Err(Error::usage("`--schema` is empty", help));
        } else {
            self.schema = Some(meant);
        }
        Ok(self)
    }

    async fn has_schema(&self, name: String) -> Result<bool, Error> {
        let find = move |connection: &mut DbConnection<'_>| {
            let start = sql::<Bool>("EXISTS (SELECT FROM pg_namespace WHERE nspname::text = ");
            let exists = start.bind::<Text, _>(name).sql(")");
            let exists: bool =
                with_connection!(connection, |db| diesel::select(exists).get_result(db)?);
            Ok(exists)
        };
        self.read(find).await
    }
}

fn warn_of_use(literal: &str, meant: &str) {
    let new_name = if meant.is_empty() { "NAME".to_owned() } else { quoted(meant) };
    let rename = printable(&format!("ALTER SCHEMA {} RENAME TO {new_name}", quoted(literal)));
    tracing::warn!(
        "a schema called `{}` exists, so it stays in use, with the quotes or the comment of \
         `INDEXER_SCHEMA` in its name; to end this warning, stop the indexer and run `{rename}`",
        printable(literal)
    );
}
