//! The SQL of a [`RowSet`]. Each subquery gives its rows the table's name again, so one scope serves all.

use supra_indexer_model::names::quoted;
use supra_indexer_model::table::{Backend, ColumnType};

use super::RowSet;
use crate::db::select::Select;
use crate::query::Measure;
use crate::query::sql::{PARENT, readable};
use crate::query::statement::Statement;
use crate::value::Cell;

/// SQLite takes no offset without a limit.
const NO_LIMIT: usize = usize::MAX >> 2;

#[derive(Clone, Copy)]
pub(super) struct SetStatement<'a> {
    pub set: &'a RowSet,
    pub statement: &'a Statement<'a>,
    /// Each with its position among all parents.
    pub parents: &'a [(usize, &'a [Cell<'static>])],
}

impl SetStatement<'_> {
    /// The statement for at most `max_rows` rows, and the types of its result.
    pub fn for_rows(self, max_rows: usize) -> (Select, Vec<ColumnType>) {
        let (outputs, types) = self.statement.outputs();
        let parent = self.parent_number();
        let mut select = Select::new();
        if self.set.link.is_none() {
            self.add_slice(&mut select, &format!("{parent}, {outputs}"));
        } else {
            // The limit comes before the order, so that a result that is too large is not sorted first.
            let (table, order) = (self.table(), self.statement.order_by());
            select.sql(&format!(
                r#"SELECT "parent number", {outputs}
                   FROM (SELECT {parent} AS "parent number", {table}.* FROM "#
            ));
            self.add_source(&mut select);
            select.sql(&format!(" LIMIT {max_rows}) AS {table} {order}"));
        }
        (select, [ColumnType::BigInt].into_iter().chain(types).collect())
    }

    /// The statement for one row for each parent that has any, and the types of its result.
    pub fn for_measures(self, measures: &[Measure]) -> (Select, Vec<ColumnType>) {
        let scope = self.statement.scope;
        let mut select = Select::new();
        let mut types = vec![ColumnType::BigInt];
        select.sql(&format!("SELECT {}", self.parent_number()));
        for measure in measures {
            let output = measure.output(scope.relation);
            select.sql(&format!(", {}", readable(&measure.sql(scope), &output)));
            types.push(output.stored_as);
        }
        self.add_source(select.sql(" FROM "));
        if self.set.link.is_some() {
            select.sql(" GROUP BY 1");
        }
        (select, types)
    }

    fn table(self) -> String {
        quoted(self.statement.scope.alias)
    }

    fn parent_number(self) -> String {
        match self.set.link {
            Some(_) => format!("CAST({PARENT}.column1 AS bigint)"),
            None => "CAST(0 AS bigint)".to_owned(),
        }
    }

    /// Adds what follows `FROM` to give each row of the set, beside its parent and in no order.
    fn add_source(self, select: &mut Select) {
        let scope = self.statement.scope;
        let has_parents = self.set.link.is_some();
        if has_parents {
            self.add_parents(select);
            select.sql(" CROSS JOIN ");
        }
        if !self.set.is_slice() {
            self.statement.add_source(select);
        } else if has_parents && scope.backend == Backend::Sqlite {
            // SQLite has no `LATERAL`, so it finds the keys of a parent's rows, and then those rows.
            let key = Vec::from_iter(scope.relation.key.iter().map(|&column| scope.name(column)));
            let key = key.join(", ");
            self.add_slice(select.sql(&format!("{} WHERE ({key}) IN (", scope.source())), &key);
            select.sql(")");
        } else {
            self.add_slice(select.sql(if has_parents { "LATERAL (" } else { "(" }), "*");
            select.sql(&format!(") AS {}", self.table()));
        }
    }

    fn add_parents(self, select: &mut Select) {
        let add_parent = |select: &mut Select, (number, key): &(usize, &[Cell<'static>])| {
            select.sql(&format!("({number}"));
            let columns = self.set.link.iter().flat_map(|link| link.target_columns());
            for (column, value) in columns.zip(*key) {
                self.statement.scope.bind(select.sql(", "), column, value);
            }
            select.sql(")");
        };
        select.sql("(VALUES ").join(", ", self.parents, add_parent).sql(&format!(") AS {PARENT}"));
    }

    /// Adds the query for the rows of one parent, in order.
    fn add_slice(self, select: &mut Select, outputs: &str) {
        let RowSet { distinct_on, offset, limit, .. } = self.set;
        select.sql(&format!("SELECT {outputs} FROM "));
        if distinct_on.is_empty() {
            self.statement.add_source(select);
            select.sql(&format!(" {}", self.statement.order_of_source()));
        } else {
            let groups = distinct_on.iter().map(|&column| self.statement.scope.in_order(column));
            let (groups, order) = (Vec::from_iter(groups).join(", "), self.statement.order_by());
            select.sql(&format!(
                r#"(SELECT *, row_number() OVER (PARTITION BY {groups} {order}) AS "place in group" FROM "#
            ));
            self.statement.add_source(select);
            select.sql(&format!(r#") AS {} WHERE "place in group" = 1 {order}"#, self.table()));
        }
        select.sql(&format!(" LIMIT {} OFFSET {offset}", limit.unwrap_or(NO_LIMIT)));
    }
}
