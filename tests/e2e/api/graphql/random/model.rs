//! What a query means, on rows in memory. A condition that is neither met nor failed is `None`.

use std::cmp::Ordering;
use std::collections::HashSet;

use serde_json::{Value, json};

use super::Field;
use crate::api::random_queries::model::{Table, compare, text_of};

/// A table and its columns, their name as a relationship, the table that they refer to, and the name from there.
const REFERENCES: [(&str, &[&str], &str, &str, &str); 6] = [
    ("entry", &["owner", "name"], "holding", "holding", "entries"),
    ("entry", &["amount", "fee"], "tariff", "tariff", "entries"),
    ("entry", &["name"], "tag", "tag", "entries"),
    ("holding", &["owner"], "owner_by_owner", "owner", "holdings"),
    ("tag", &["first_owner"], "owner_by_first_owner", "owner", "tags_by_first_owner"),
    ("tag", &["last_owner"], "owner_by_last_owner", "owner", "tags_by_last_owner"),
];

pub struct Model(pub Vec<Table>);

pub struct Relationship {
    pub name: &'static str,
    pub target: &'static str,
    pub is_many: bool,
    /// Those of the table that refers to the other.
    columns: &'static [&'static str],
}

pub fn relationships(table: &str) -> Vec<Relationship> {
    let both_ways =
        REFERENCES.into_iter().flat_map(|(origin, columns, name, target, name_back)| {
            [
                (origin, Relationship { name, target, is_many: false, columns }),
                (target, Relationship { name: name_back, target: origin, is_many: true, columns }),
            ]
        });
    both_ways.filter(|(owner, _)| *owner == table).map(|(_, relationship)| relationship).collect()
}

/// Some rows of a table.
struct Rows<'a> {
    table: &'a Table,
    rows: Vec<&'a Value>,
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn all(verdicts: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let verdicts = Vec::from_iter(verdicts);
    if verdicts.contains(&Some(false)) {
        Some(false)
    } else {
        (!verdicts.contains(&None)).then_some(true)
    }
}

fn not(verdict: Option<bool>) -> Option<bool> {
    verdict.map(|is_met| !is_met)
}

impl Model {
    pub fn table(&self, name: &str) -> &Table {
        self.0.iter().find(|table| table.name == name).unwrap()
    }

    pub fn root(&self, field: &Field) -> Value {
        let table = self.table(field.name.split('_').next().unwrap());
        if field.name.ends_with("_by_pk") {
            let has_key =
                |row: &&Value| members(&field.arguments).all(|(name, value)| row[name] == *value);
            return self.object(table, table.rows.iter().find(has_key).unwrap(), &field.fields);
        }
        self.many(Rows { table, rows: table.rows.iter().collect() }, field)
    }

    /// The rows that `name` leads to from `row`, and whether there may be many, if that is a relationship.
    fn related(&self, table: &Table, row: &Value, name: &str) -> Option<(Rows<'_>, bool)> {
        let name = name.trim_end_matches("_aggregate");
        let relationship = relationships(&table.name).into_iter().find(|it| it.name == name)?;
        let target = self.table(relationship.target);
        let refers = |origin: &Value, entity: &Value, key: &[String]| {
            relationship.columns.iter().zip(key).all(|(column, key)| origin[column] == entity[key])
        };
        let is_related = |other: &&Value| match relationship.is_many {
            true => refers(other, row, &table.key),
            false => refers(row, other, &target.key),
        };
        Some((
            Rows { table: target, rows: target.rows.iter().filter(is_related).collect() },
            relationship.is_many,
        ))
    }

    fn object(&self, table: &Table, row: &Value, fields: &[Field]) -> Value {
        let value = |field: &Field| match self.related(table, row, &field.name) {
            None => row[&field.name].clone(),
            Some((rows, true)) => self.many(rows, field),
            Some((Rows { table, rows }, false)) => {
                rows.first().map(|row| self.object(table, row, &field.fields)).into()
            }
        };
        fields.iter().map(|field| (&field.name, value(field))).collect()
    }

    /// A list or an aggregate.
    fn many(&self, rows: Rows<'_>, field: &Field) -> Value {
        let Rows { table, rows } = self.narrow(rows, &field.arguments);
        let list =
            |fields: &[Field]| rows.iter().map(|row| self.object(table, row, fields)).collect();
        if !field.name.ends_with("_aggregate") {
            return list(&field.fields);
        }
        let measure = |field: &Field| match &*field.name {
            "count" => count(&rows, &field.arguments["columns"], &field.arguments["distinct"]),
            function => field
                .fields
                .iter()
                .map(|it| (&it.name, table.measure(function, &it.name, &rows)))
                .collect(),
        };
        let part = |part: &Field| match &*part.name {
            "nodes" => list(&part.fields),
            _ => part.fields.iter().map(|field| (&field.name, measure(field))).collect(),
        };
        field.fields.iter().map(|field| (&field.name, part(field))).collect()
    }

    fn narrow<'a>(&self, Rows { table, mut rows }: Rows<'a>, arguments: &Value) -> Rows<'a> {
        rows.retain(|row| self.meets(table, row, &arguments["where"]) == Some(true));
        let distinct_on = Vec::from_iter(items(&arguments["distinct_on"]).map(text_of));
        let mut orders = Vec::from_iter(items(&arguments["order_by"]).cloned());
        if orders.is_empty() {
            orders.extend(distinct_on.iter().map(|column| json!({ column: "asc" })));
        }
        // A column that is named again changes nothing, not even the direction of the key.
        let mut named = HashSet::new();
        orders.retain(|order| {
            members(order).all(|(name, value)| !value.is_string() || named.insert(name.clone()))
        });
        let is_descending =
            orders.last().is_some_and(|last| direction_of(last).starts_with("desc"));
        let direction = if is_descending { "desc_nulls_last" } else { "asc" };
        orders.extend(table.key.iter().map(|column| json!({ column: direction })));
        rows.sort_by(|a, b| {
            let mut orderings = orders.iter().map(|order| self.ordering(table, [a, b], order));
            orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
        });
        if !distinct_on.is_empty() {
            rows.dedup_by_key(|row| {
                Vec::from_iter(distinct_on.iter().map(|column| row[column].clone()))
            });
        }
        let number = |name: &str| arguments[name].as_u64().map(|number| number as usize);
        let rows = rows.into_iter().skip(number("offset").unwrap_or(0));
        Rows { table, rows: rows.take(number("limit").unwrap_or(usize::MAX)).collect() }
    }

    fn ordering(&self, table: &Table, pair: [&Value; 2], order: &Value) -> Ordering {
        let direction = direction_of(order);
        let are_nulls_first = direction == "desc" || direction.ends_with("first");
        match pair
            .map(|row| self.sort_value(table, row, order).filter(|(_, value)| !value.is_null()))
        {
            [Some((ty, a)), Some((_, b))] if direction.starts_with("desc") => compare(ty, &b, &a),
            [Some((ty, a)), Some((_, b))] => compare(ty, &a, &b),
            [a, b] if are_nulls_first => a.is_some().cmp(&b.is_some()),
            [a, b] => a.is_none().cmp(&b.is_none()),
        }
    }

    /// What `order` sorts `row` by, with its type.
    fn sort_value<'a>(
        &'a self,
        table: &'a Table,
        row: &Value,
        order: &Value,
    ) -> Option<(&'a str, Value)> {
        let (name, inner) = members(order).next()?;
        match self.related(table, row, name) {
            None => Some((table.type_of(name), row[name].clone())),
            Some((Rows { table, rows }, false)) => self.sort_value(table, rows.first()?, inner),
            Some((Rows { table, rows }, true)) => {
                let (function, columns) = members(inner).next()?;
                Some(match members(columns).next() {
                    Some((column, _)) => {
                        (table.type_of(column), table.measure(function, column, &rows))
                    }
                    None => ("integer", rows.len().into()),
                })
            }
        }
    }

    fn meets(&self, table: &Table, row: &Value, filter: &Value) -> Option<bool> {
        all(members(filter).map(|(name, value)| match (&**name, self.related(table, row, name)) {
            ("_and", _) => all(items(value).map(|filter| self.meets(table, row, filter))),
            ("_or", _) => not(all(items(value).map(|filter| not(self.meets(table, row, filter))))),
            ("_not", _) => not(self.meets(table, row, value)),
            (_, None) => passes(table.type_of(name), &row[name], value),
            (_, Some((rows, _))) if name.ends_with("_aggregate") => {
                let test = &value["count"];
                let Rows { rows, .. } = self.narrow(rows, &json!({ "where": test["filter"] }));
                passes(
                    "integer",
                    &count(&rows, &test["arguments"], &test["distinct"]),
                    &test["predicate"],
                )
            }
            (_, Some((rows, _))) => {
                Some(!self.narrow(rows, &json!({ "where": value })).rows.is_empty())
            }
        }))
    }
}

fn direction_of(order: &Value) -> &str {
    order.as_str().unwrap_or_else(|| direction_of(members(order).next().unwrap().1))
}

fn count(rows: &[&Value], columns: &Value, is_distinct: &Value) -> Value {
    let columns = Vec::from_iter(items(columns).map(text_of));
    let values = rows.iter().map(|row| Vec::from_iter(columns.iter().map(|column| &row[column])));
    let values = values.filter(|values| values[..] != [&Value::Null]);
    match is_distinct == true && !columns.is_empty() {
        true => HashSet::<_>::from_iter(values).len().into(),
        false => values.count().into(),
    }
}

fn passes(ty: &str, value: &Value, comparisons: &Value) -> Option<bool> {
    all(members(comparisons).map(|(operator, given)| {
        let ordering = || compare(ty, value, given);
        let is_listed = || items(given).any(|item| item == value);
        let fits_in = |case: fn(&str) -> String| {
            let [text, pattern] =
                [value, given].map(|it| Vec::from_iter(case(&text_of(it)).chars()));
            fits(&text, &pattern)
        };
        Some(match &**operator {
            "_is_null" => *given == value.is_null(),
            "_in" | "_nin" if *given == json!([]) => operator == "_nin",
            _ if value.is_null() => return None,
            "_eq" => ordering().is_eq(),
            "_neq" => ordering().is_ne(),
            "_gt" => ordering().is_gt(),
            "_gte" => ordering().is_ge(),
            "_lt" => ordering().is_lt(),
            "_lte" => ordering().is_le(),
            "_in" => is_listed(),
            "_nin" => !is_listed(),
            "_like" => fits_in(str::to_owned),
            "_nlike" => !fits_in(str::to_owned),
            "_ilike" => fits_in(str::to_lowercase),
            _ => !fits_in(str::to_lowercase),
        })
    }))
}

fn fits(text: &[char], pattern: &[char]) -> bool {
    match pattern {
        [] => text.is_empty(),
        ['%', rest @ ..] => (0..=text.len()).any(|skipped| fits(&text[skipped..], rest)),
        ['_', rest @ ..] => !text.is_empty() && fits(&text[1..], rest),
        ['\\', wanted, rest @ ..] | [wanted, rest @ ..] => {
            text.first() == Some(wanted) && fits(&text[1..], rest)
        }
    }
}
