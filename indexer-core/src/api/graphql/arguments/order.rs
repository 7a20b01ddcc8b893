//! The arguments `order_by` and `distinct_on`.

use super::{Arguments, find_ordered_column, measure};
use crate::api::graphql::error::{GraphqlError, Path};
use crate::api::graphql::input::Input;
use crate::api::graphql::limits;
use crate::api::graphql::model::{Member, Relationship, Table};
use crate::query::{Function, Measure, Nulls, RowSet, SortKey, SortValue};

type SortKeys = Result<Vec<SortKey>, GraphqlError>;

impl Arguments<'_> {
    /// The members of one object count in the order in which they are written.
    pub(super) fn sort(&mut self, table: &Table, list: &Input, path: &Path) -> SortKeys {
        let mut keys = Vec::new();
        for (order, path) in list.items(path)? {
            keys.extend(self.sort_keys(table, order, &path, 1)?);
            limits::at_most(limits::SORT_KEYS, "values in one `order_by`", keys.len(), &path)?;
        }
        Ok(keys)
    }

    /// `order` is a `t_order_by`.
    fn sort_keys(&mut self, table: &Table, order: &Input, path: &Path, depth: usize) -> SortKeys {
        limits::check_depth(depth, path)?;
        for_each_member(order, path, |name, value, path| match table.members.get(name) {
            Some(Member::One(Relationship { target, link })) => {
                let target = self.use_table(*target);
                let keys = self.sort_keys(target, value, path, depth + 1)?.into_iter();
                let of_linked = |value| SortValue::OfLinked(link.clone(), Box::new(value));
                Ok(keys.map(|key| SortKey { value: of_linked(key.value), ..key }).collect())
            }
            Some(Member::Aggregate(relationship)) => self.by_measures(relationship, value, path),
            _ => {
                let column = find_ordered_column(table, name, path)?;
                Ok(vec![sort_key(SortValue::Column(column), value, path)?])
            }
        })
    }

    /// `order` is a `t_aggregate_order_by`.
    fn by_measures(&mut self, relationship: &Relationship, order: &Input, path: &Path) -> SortKeys {
        let target = self.use_table(relationship.target);
        let by = |measure, direction: &Input, path: &Path| {
            let value = SortValue::OverLinked(relationship.link.clone(), measure);
            Ok(vec![sort_key(value, direction, path)?])
        };
        for_each_member(order, path, |name, value, path| match Function::named(name) {
            Some(function) => for_each_member(value, path, |column, direction, path| {
                by(measure(target, function, column, path)?, direction, path)
            }),
            None if name == "count" => by(Measure::Count, value, path),
            None => Err(path.unknown(name)),
        })
    }
}

/// All that `keys_of` makes of the members of `order`. One that is null sorts nothing, as in Hasura.
fn for_each_member(
    order: &Input,
    path: &Path,
    mut keys_of: impl FnMut(&str, &Input, &Path) -> SortKeys,
) -> SortKeys {
    let mut keys = Vec::new();
    for (name, value) in order.members(path)?.iter().filter(|(_, value)| !value.is_null()) {
        keys.extend(keys_of(name, value, &path.member(name))?);
        limits::at_most(limits::SORT_KEYS, "values in one `order_by`", keys.len(), path)?;
    }
    Ok(keys)
}

fn sort_key(value: SortValue, direction: &Input, path: &Path) -> Result<SortKey, GraphqlError> {
    let (is_descending, nulls) = match direction.text(path)? {
        "asc" | "asc_nulls_last" => (false, Nulls::Last),
        "asc_nulls_first" => (false, Nulls::First),
        "desc" | "desc_nulls_first" => (true, Nulls::First),
        "desc_nulls_last" => (true, Nulls::Last),
        other => return Err(path.unknown(other)),
    };
    Ok(SortKey { value, is_descending, nulls })
}

/// Keeps the first of the `rows` that are equal in `columns`. Their order has to begin with those.
pub(super) fn keep_distinct(
    rows: &mut RowSet,
    columns: Vec<usize>,
    path: &Path,
) -> Result<(), GraphqlError> {
    if rows.sort.is_empty() {
        rows.sort.extend(columns.iter().map(|&at| SortKey::new(SortValue::Column(at), false)));
    }
    let first = Vec::from_iter(rows.sort.iter().take(columns.len()).filter_map(SortKey::column));
    if !columns.iter().all(|column| first.contains(column)) {
        return Err(path.invalid("`order_by` has to begin with the columns of `distinct_on`"));
    }
    rows.distinct_on = columns;
    Ok(())
}
