//! An order by columns, and by values that are computed from linked rows.

use std::sync::Arc;

use supra_indexer_model::names::quoted;
use supra_indexer_model::table::Backend;

use crate::db::column::ClientColumn;
use crate::query::order::Term;
use crate::query::sql::Scope;
use crate::query::{Link, Measure, Nulls, Order, Relation};

#[derive(Clone)]
pub(crate) struct SortKey {
    pub value: SortValue,
    pub is_descending: bool,
    pub nulls: Nulls,
}

#[derive(Clone)]
pub(crate) enum SortValue {
    Column(usize),
    /// A value of the one row that the link leads to. It is NULL if there is none.
    OfLinked(Link, Box<SortValue>),
    /// A measure of all rows that the link leads to.
    OverLinked(Link, Measure),
}

impl SortKey {
    /// Nulls count as the greatest values, as they do in Postgres.
    pub fn new(value: SortValue, is_descending: bool) -> Self {
        let nulls = if is_descending { Nulls::First } else { Nulls::Last };
        Self { value, is_descending, nulls }
    }

    pub fn column(&self) -> Option<usize> {
        match self.value {
            SortValue::Column(column) => Some(column),
            SortValue::OfLinked(..) | SortValue::OverLinked(..) => None,
        }
    }

    /// An index of Postgres has its nulls after its greatest values.
    pub(super) fn may_have_index(&self, relation: &Relation) -> bool {
        let are_nulls_greatest = self.is_descending == (self.nulls == Nulls::First);
        self.column().is_some_and(|at| are_nulls_greatest || !relation.columns[at].nullable)
    }
}

impl SortValue {
    /// Its SQL for a row of `scope`, and the column that it would be.
    fn sql(&self, scope: Scope<'_>) -> (String, ClientColumn) {
        let alias = scope.alias_within();
        let (link, (value, column)) = match self {
            Self::Column(at) => return (scope.name(*at), scope.relation.columns[*at].clone()),
            Self::OfLinked(link, value) => (link, value.sql(scope.within(&link.target, &alias))),
            Self::OverLinked(link, measure) => {
                let value = measure.sql(scope.within(&link.target, &alias));
                (link, (value, measure.output(&link.target)))
            }
        };
        let source = scope.linked_source(link, scope.within(&link.target, &alias));
        (format!("(SELECT {value} FROM {source})"), column)
    }
}

/// Returns `relation` with a hidden column for each value that is computed, and the order on that.
pub(super) fn prepare(
    relation: &Arc<Relation>,
    keys: &[SortKey],
    backend: Backend,
) -> (Arc<Relation>, Order) {
    let scope = Scope::new(relation, backend);
    let mut extended = Arc::clone(relation);
    let mut computed = Vec::new();
    let mut terms: Vec<Term> = Vec::new();
    for key in keys {
        let column = key.column().unwrap_or_else(|| {
            let (value, like) = key.value.sql(scope);
            let name = format!("sort value {}", computed.len());
            computed.push(format!("{value} AS {}", quoted(&name)));
            let columns = &mut Arc::make_mut(&mut extended).columns;
            columns.push(ClientColumn::new(&name, like.kind, like.stored_as));
            columns.len() - 1
        });
        if terms.iter().all(|earlier| earlier.column != column) {
            terms.push(Term { column, is_descending: key.is_descending, nulls: key.nulls });
        }
    }
    if !computed.is_empty() {
        let source = format!("(SELECT *, {} FROM {})", computed.join(", "), scope.source());
        Arc::make_mut(&mut extended).source = source;
    }
    let order = Order::new(&extended, terms);
    (extended, order)
}
