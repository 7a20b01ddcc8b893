//! The rows of several collected tables in one order. Each row and each cursor names its table.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Change, Events, Found, Interest, Message, Position, Size, Step, Topic, TopicId, Within,
};
use crate::DbConnection;
use crate::db::Failure;
use crate::query::Relation;

pub(in crate::api) struct Activity(Events);

impl Activity {
    pub fn new(relations: Vec<Arc<Relation>>) -> Self {
        Self(Events { relations })
    }

    pub fn relations(&self) -> &[Arc<Relation>] {
        &self.0.relations
    }

    pub fn page(
        &self,
        connection: &mut DbConnection<'_>,
        interest: &Interest,
        after: Option<&Position>,
        is_descending: bool,
        size: Size,
    ) -> Result<Found, Failure> {
        // An oldest-first cursor must not pass rows that a slower table has yet to store.
        let through = (!is_descending).then(|| self.0.last_common_block(connection)).transpose()?;
        let mut found =
            self.0.find(connection, &interest.selections, after, through, is_descending, size)?;
        self.name_tables(&mut found.changes);
        Ok(found)
    }

    fn name_tables(&self, changes: &mut [Change]) {
        for change in changes {
            let table = Value::from(&*self.relations()[change.table].name);
            change.json = format!(r#"{{"row":{},"table":{table}}}"#, change.json);
            change.cursor = self.write_cursor(&change.position);
        }
    }
}

impl Topic for Activity {
    fn id(&self) -> TopicId {
        TopicId::new("activity", self.relations().first())
    }

    fn writers(&self) -> Vec<&str> {
        self.0.writers()
    }

    fn write_cursor(&self, position: &Position) -> String {
        let of_events = self.0.write_cursor(position);
        match position.within {
            Within::Event { table, .. } => format!("{of_events}-{}", self.relations()[table].name),
            _ => of_events,
        }
    }

    fn parse_cursor(&self, cursor: &str) -> Option<Position> {
        if let Some(end) = self.0.parse_cursor(cursor).filter(|it| it.within == Within::End) {
            return Some(end);
        }
        let (of_events, name) = cursor.rsplit_once('-')?;
        let table = self.relations().iter().position(|relation| relation.name == name)?;
        let position = self.0.parse_cursor(of_events)?;
        let Within::Event { index, .. } = position.within else { return None };
        Some(position.moved_to(position.height, Within::Event { index, table }))
    }

    fn present(&self, connection: &mut DbConnection<'_>) -> Result<Position, Failure> {
        self.0.present(connection)
    }

    /// Its filters are all on indexed columns, so no read is a search.
    fn read(
        &self,
        connection: &mut DbConnection<'_>,
        after: &Position,
        interest: &Interest,
        size: Size,
    ) -> Result<Step, Failure> {
        let mut step = self.0.read_up_to(connection, after, None, interest, size)?;
        self.name_tables(&mut step.changes);
        Ok(step)
    }

    fn everything(&self) -> Interest {
        self.0.everything()
    }

    fn message(&self, change: &Change, interest: &Interest) -> Option<Message> {
        self.0.message(change, interest)
    }
}
