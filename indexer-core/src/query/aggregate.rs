//! A query for sums, counts, minima, maxima and averages, over groups of rows.

use std::sync::Arc;

use diesel::QueryResult;
use supra_indexer_model::table::Backend;

use super::order::{SqlTerm, Term};
use super::plan::Demand;
use super::sql::{Scope, in_order, readable};
use super::{Condition, JsonWriter, Measure, Relation};
use crate::DbConnection;
use crate::db::client_reads;
use crate::db::column::ClientColumn;
use crate::db::select::Select;

#[derive(Clone)]
pub(crate) struct Aggregate {
    pub relation: Arc<Relation>,
    pub(super) filters: Vec<Condition>,
    pub(super) groups: Vec<usize>,
    pub(super) measures: Vec<Measure>,
    /// Its columns are positions among the outputs. The groups follow it.
    pub(super) order: Vec<Term>,
    /// Without one, the query is for all groups.
    pub limit: Option<usize>,
}

impl Aggregate {
    /// The columns of its result: those of the groups, and then one for each measure.
    pub(super) fn outputs(&self) -> Vec<ClientColumn> {
        let groups = self.relation.columns_at(&self.groups).cloned();
        let measures = self.measures.iter().map(|measure| measure.output(&self.relation));
        groups.chain(measures).collect()
    }

    /// What to log if no index serves its filters.
    pub fn index_advice(&self, backend: Backend) -> Option<String> {
        Demand { relation: &self.relation, filters: &self.filters, order: &[], backend }.advice()
    }

    /// Hands the JSON of up to `limit` groups to `take`, until that returns false.
    pub fn read(
        &self,
        connection: &mut DbConnection<'_>,
        limit: usize,
        mut take: impl FnMut(String) -> bool,
    ) -> QueryResult<()> {
        client_reads::allow_any_scan(connection)?;
        let scope = Scope::new(&self.relation, connection.backend());
        let outputs = self.outputs();
        let name_of = |position: usize| format!("result.value_{position}");
        let values = outputs.iter().enumerate().map(|(at, output)| readable(&name_of(at), output));
        let mut select = Select::new();
        select.sql(&format!("SELECT {} FROM (", Vec::from_iter(values).join(", ")));
        self.add_groups(&mut select, scope);
        select.sql(") AS result");

        let by_group = (0..self.groups.len()).map(|column| Term::new(column, false));
        let terms = self.order.iter().copied().chain(by_group).map(|term| {
            let value = in_order(&name_of(term.column), &outputs[term.column], scope.backend);
            SqlTerm { term, nulls: Some(term.nulls) }.sql(&value)
        });
        if !self.groups.is_empty() {
            select.sql(&format!(" ORDER BY {} LIMIT {limit}", Vec::from_iter(terms).join(", ")));
        }
        let types = Vec::from_iter(outputs.iter().map(|output| output.stored_as));
        let writer = JsonWriter::new(&outputs, 0..outputs.len());
        select.read_while(connection, &types, |cells| take(writer.write(&cells)))
    }

    fn add_groups(&self, select: &mut Select, scope: Scope<'_>) {
        let groups = Vec::from_iter(self.groups.iter().map(|&column| scope.name(column)));
        let measures = self.measures.iter().map(|measure| measure.sql(scope));
        let values = groups.iter().cloned().chain(measures).enumerate();
        let values = Vec::from_iter(values.map(|(at, value)| format!("{value} AS value_{at}")));
        select.sql(&format!("SELECT {} FROM {} WHERE true", values.join(", "), scope.source()));
        scope.require_all(select, &self.filters);
        if !groups.is_empty() {
            select.sql(&format!(" GROUP BY {}", groups.join(", ")));
        }
    }
}
