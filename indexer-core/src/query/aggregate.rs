//! A query for sums, counts, minima, maxima and averages, over groups of rows.
//!
//! Sums are exact, those of floats too, so they depend neither on the database nor on the order of the rows.

use std::sync::Arc;

use diesel::QueryResult;
use supra_indexer_model::table::{Backend, ColumnType};

use super::order::{Nulls, SqlTerm, Term};
use super::plan::Demand;
use super::sql::{Scope, in_order, readable};
use super::{Condition, JsonWriter, Relation};
use crate::DbConnection;
use crate::db::client_reads;
use crate::db::column::{ClientColumn, Kind};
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

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Measure {
    Count,
    Of(Function, usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Function {
    Sum,
    Min,
    Max,
    Avg,
}

impl Function {
    pub const ALL: [Self; 4] = [Self::Sum, Self::Min, Self::Max, Self::Avg];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Min => "min",
            Self::Max => "max",
            Self::Avg => "avg",
        }
    }

    /// What it makes of `column`, if it applies to that.
    pub fn output(self, column: &ClientColumn) -> Option<ClientColumn> {
        let (kind, stored_as) = match (self, column.kind) {
            (Self::Min | Self::Max, Kind::Boolean | Kind::Bytes | Kind::Json) => return None,
            (Self::Min | Self::Max, kind) => (kind, column.stored_as),
            (_, Kind::Number) => (Kind::Number, ColumnType::Float),
            (_, kind) if kind.is_number() => (Kind::Decimal, ColumnType::Text),
            _ => return None,
        };
        Some(ClientColumn::new(&format!("{}_{}", self.name(), column.name), kind, stored_as))
    }

    fn sql(self, scope: Scope<'_>, column: usize) -> String {
        let name = scope.name(column);
        let is_float = scope.relation.columns[column].kind == Kind::Number;
        let number = scope.number_on_sqlite(column);
        match (self, scope.backend, is_float) {
            (Self::Min | Self::Max, ..) => scope.extreme(self.name(), column),
            (Self::Avg, _, true) => format!("{} / count({name})", Self::Sum.sql(scope, column)),
            // A direct cast would keep only 15 digits.
            (Self::Sum, Backend::Postgres, true) => format!("sum({name}::text::numeric)::float8"),
            (Self::Sum, Backend::Postgres, false) => format!("sum({name})::numeric"),
            (Self::Avg, Backend::Postgres, false) => {
                format!("div(sum({name})::numeric * 1e18, count({name})) * 1e-18")
            }
            (Self::Sum, Backend::Sqlite, true) => format!("__float(__sum({number}))"),
            (Self::Sum, Backend::Sqlite, false) => format!("__sum({number})"),
            (Self::Avg, Backend::Sqlite, false) => format!("__mean({number})"),
        }
    }
}

impl Aggregate {
    pub fn count_column() -> ClientColumn {
        ClientColumn {
            nullable: false,
            ..ClientColumn::new("count", Kind::Integer, ColumnType::BigInt)
        }
    }

    /// The columns of its result: those of the groups, and then one for each measure.
    pub(super) fn outputs(&self) -> Vec<ClientColumn> {
        let groups = self.relation.columns_at(&self.groups).cloned();
        let measures = self.measures.iter().filter_map(|measure| match *measure {
            Measure::Count => Some(Self::count_column()),
            Measure::Of(function, column) => function.output(&self.relation.columns[column]),
        });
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

        let by_group = (0..self.groups.len()).map(|column| Term { column, is_descending: false });
        let terms = self.order.iter().copied().chain(by_group).map(|term| {
            let value = in_order(&name_of(term.column), &outputs[term.column], scope.backend);
            SqlTerm { term, nulls: Some(Nulls::Last) }.sql(&value)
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
        let measures = self.measures.iter().map(|measure| match *measure {
            Measure::Count => "count(*)".to_owned(),
            Measure::Of(function, column) => function.sql(scope, column),
        });
        let values = groups.iter().cloned().chain(measures).enumerate();
        let values = Vec::from_iter(values.map(|(at, value)| format!("{value} AS value_{at}")));
        select.sql(&format!("SELECT {} FROM {} WHERE true", values.join(", "), scope.source()));
        scope.require_all(select, &self.filters);
        if !groups.is_empty() {
            select.sql(&format!(" GROUP BY {}", groups.join(", ")));
        }
    }
}
