//! The reply to an aggregate. It is whole or refused, since a part would pass for the whole.

use supra_indexer_model::table::Backend;

use super::budget::Budget;
use super::reader::Purpose;
use super::reply::{Refusal, Unsent};
use super::request::{Answer, Request, table_notes};
use crate::DbConnection;
use crate::query::{Aggregate, MAX_GROUPS};

impl Request for Aggregate {
    fn purpose(&self) -> Purpose {
        Purpose::Search
    }

    fn advice(&self, backend: Backend) -> Option<String> {
        self.index_advice(backend)
    }

    fn answer(self, connection: &mut DbConnection<'_>, budget: &Budget) -> Answer {
        let too_much = |what: String| {
            let help = "filter the rows, or give `sort` and `limit` for the first groups";
            Some(Refusal::bad_request(format!("the reply would have over {what}; {help}")))
        };
        let mut groups = Vec::new();
        let mut bytes = 0;
        let mut share = budget.empty_share();
        let mut refusal = None;
        self.read(connection, self.limit.unwrap_or(MAX_GROUPS + 1), |json| {
            bytes += json.len();
            if groups.len() == MAX_GROUPS {
                refusal = too_much(format!("{MAX_GROUPS} groups"));
            } else if bytes > budget.reply_bytes {
                refusal = too_much(format!("{} MiB", budget.reply_bytes >> 20));
            } else if !share.add_row(json.len()) {
                refusal = Some(Refusal::no_memory());
            }
            groups.push(json);
            refusal.is_none()
        })?;
        if let Some(refusal) = refusal {
            return Ok(Err(refusal));
        }
        let notes = table_notes(connection, [&self.relation])?;
        Ok(Ok(Unsent::list(&groups, &notes, share)))
    }
}
