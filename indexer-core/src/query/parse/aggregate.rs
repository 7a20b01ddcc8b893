//! The parameters of an aggregate.

use std::sync::Arc;

use super::Parameters;
use super::filter::flag;
use crate::db::column::Kind;
use crate::query::{
    Aggregate, Function, MAX_GROUP_COLUMNS, MAX_GROUPS, MAX_MEASURES, Measure, QueryError,
    Relation, at_most,
};

/// A column with one of these names is filtered only with an operator, as in `count.eq`.
pub(crate) const AGGREGATE_PARAMETERS: &[&str] =
    &["group", "count", "sum", "min", "max", "avg", "sort", "limit"];

impl Aggregate {
    pub fn parse(relation: &Arc<Relation>, mut parameters: Parameters) -> Result<Self, QueryError> {
        let mut this = Self {
            relation: Arc::clone(relation),
            groups: take_groups(relation, &mut parameters)?,
            measures: take_measures(relation, &mut parameters)?,
            limit: parameters.take_limit(MAX_GROUPS)?,
            order: Vec::new(),
            filters: Vec::new(),
        };
        let outputs = this.outputs();
        if outputs.is_empty() {
            let help = "give `group`, `count`, `sum`, `min`, `max` or `avg`";
            return Err(QueryError(format!("the query asks for nothing; {help}")));
        }
        let (groups, measures) = outputs.split_at(this.groups.len());
        if let Some(group) = groups.iter().find(|a| measures.iter().any(|b| a.name == b.name)) {
            let name = &group.name;
            return Err(QueryError(format!("the reply would have `{name}` twice; leave one out")));
        }
        this.order = parameters.take_sort(&outputs)?;
        this.filters = parameters.into_filters(relation)?;
        Ok(this)
    }
}

fn take_groups(relation: &Relation, parameters: &mut Parameters) -> Result<Vec<usize>, QueryError> {
    let groups = parameters.take_columns(relation, "group")?;
    at_most(MAX_GROUP_COLUMNS, "columns in `group`", groups.len())?;
    if let Some(json) = relation.columns_at(&groups).find(|column| column.kind == Kind::Json) {
        return Err(QueryError(format!("`{}` holds JSON, which `group` does not take", json.name)));
    }
    Ok(groups)
}

fn take_measures(
    relation: &Relation,
    parameters: &mut Parameters,
) -> Result<Vec<Measure>, QueryError> {
    let mut measures = Vec::new();
    if let Some(text) = parameters.take("count")
        && flag("count", &text)?
    {
        measures.push(Measure::Count);
    }
    for function in Function::ALL {
        for position in parameters.take_columns(relation, function.name())? {
            let column = &relation.columns[position];
            if function.output(column).is_none() {
                let needed = match function {
                    Function::Sum | Function::Avg => "numbers",
                    Function::Min | Function::Max => "numbers, times or text",
                };
                let (function, name) = (function.name(), &column.name);
                return Err(QueryError(format!(
                    "`{function}` needs {needed}, which `{name}` does not hold"
                )));
            }
            measures.push(Measure::Of(function, position));
        }
    }
    at_most(MAX_MEASURES, "sums, counts, minima, maxima and averages", measures.len())?;
    Ok(measures)
}
