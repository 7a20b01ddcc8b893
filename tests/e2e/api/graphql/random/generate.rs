//! Makes up queries that are valid.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::Field;
use super::model::{Model, Relationship, relationships};
use crate::api::random_queries::model::{NUMBERS, ORDERED, text_of};
use crate::api::random_queries::some_of;

const DIRECTIONS: [&str; 6] =
    ["asc", "desc", "asc_nulls_first", "asc_nulls_last", "desc_nulls_first", "desc_nulls_last"];
/// Each with the types that it applies to.
const FUNCTIONS: [(&str, &[&str]); 4] = [
    ("sum", &NUMBERS),
    ("avg", &NUMBERS),
    ("min", ORDERED.split_at(1).1),
    ("max", ORDERED.split_at(1).1),
];

pub struct Generator<'a> {
    pub model: &'a Model,
    pub random: Rng,
}

fn leaf(name: &str) -> Field {
    parent(name, Vec::new())
}

fn parent(name: &str, fields: Vec<Field>) -> Field {
    Field { name: name.to_owned(), arguments: Value::Null, table: "", fields }
}

impl<'a> Generator<'a> {
    pub fn root(&mut self, table: &'static str) -> Field {
        match self.random.u8(..8) {
            0 if table != "fees" => self.by_key(table),
            1 | 2 => self.aggregate(table, table, 2),
            _ => self.list(table, table, 2),
        }
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.random.u8(..count) == 0
    }

    fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> T {
        self.random.choice(Vec::from_iter(items)).unwrap()
    }

    fn columns(&mut self, table: &str, types: &[&str], most: usize) -> Vec<&'a str> {
        some_of(self.model.table(table).columns_of(types), most, &mut self.random)
    }

    fn column(&mut self, table: &str, types: &[&str]) -> &'a str {
        self.pick(self.model.table(table).columns_of(types))
    }

    fn by_key(&mut self, name: &'static str) -> Field {
        let table = self.model.table(name);
        let row = self.pick(&table.rows);
        let arguments =
            table.key.iter().map(|column| (column.clone(), row[column].clone())).collect();
        Field { arguments, ..parent(&format!("{name}_by_pk"), self.row(name, 2)) }
    }

    fn list(&mut self, name: &str, table: &'static str, depth: u8) -> Field {
        Field { arguments: self.arguments(table), table, ..parent(name, self.row(table, depth)) }
    }

    fn aggregate(&mut self, name: &str, table: &'static str, depth: u8) -> Field {
        let mut measures = vec![Field { arguments: self.count(table, "columns"), ..leaf("count") }];
        for (function, types) in FUNCTIONS {
            let columns = Vec::from_iter(self.columns(table, types, 2).into_iter().map(leaf));
            measures.extend((!columns.is_empty()).then(|| parent(function, columns)));
        }
        let mut parts = vec![parent("aggregate", measures)];
        parts.extend(self.one_in(2).then(|| parent("nodes", self.row(table, depth))));
        Field {
            arguments: self.arguments(table),
            table,
            ..parent(&format!("{name}_aggregate"), parts)
        }
    }

    fn count(&mut self, table: &str, name_of_columns: &str) -> Value {
        json!({ name_of_columns: self.columns(table, &ORDERED, 2), "distinct": self.one_in(2) })
    }

    /// The fields of a row, with up to `depth` levels of relationships.
    fn row(&mut self, table: &'static str, depth: u8) -> Vec<Field> {
        let mut columns = self.columns(table, &ORDERED, 3);
        if columns.is_empty() {
            columns.push(self.column(table, &ORDERED));
        }
        let mut fields = Vec::from_iter(columns.into_iter().map(leaf));
        let most = usize::from(depth);
        for Relationship { name, target, is_many, .. } in
            some_of(relationships(table), most, &mut self.random)
        {
            fields.push(match is_many {
                false => parent(name, self.row(target, depth - 1)),
                true if self.one_in(3) => self.aggregate(name, target, depth - 1),
                true => self.list(name, target, depth - 1),
            });
        }
        fields
    }

    fn arguments(&mut self, table: &'static str) -> Value {
        let mut arguments = json!({});
        let mut order = Vec::new();
        if self.one_in(5) {
            let columns = self.columns(table, &ORDERED, 2);
            arguments["distinct_on"] = json!(columns);
            order.extend(
                columns.iter().rev().map(|&column| json!({ column: self.pick(DIRECTIONS) })),
            );
        }
        order.extend(Vec::from_iter((0..self.random.u8(..3)).map(|_| self.order(table))));
        if !self.one_in(4) {
            arguments["order_by"] = order.into();
        }
        if !self.one_in(3) {
            arguments["where"] = self.filter(table, 3);
        }
        for (name, most) in [("limit", 6), ("offset", 2)] {
            if self.one_in(3) {
                arguments[name] = self.random.u8(..=most).into();
            }
        }
        arguments
    }

    fn order(&mut self, table: &'static str) -> Value {
        let direction = self.pick(DIRECTIONS);
        match self.random.choice(relationships(table)).filter(|_| self.one_in(3)) {
            None => json!({ self.column(table, &ORDERED): direction }),
            Some(Relationship { name, target, is_many: false, .. }) => {
                json!({ name: self.order(target) })
            }
            Some(Relationship { name, target, .. }) => {
                let (function, types) = self.pick(FUNCTIONS);
                let measure = match self.one_in(3) {
                    true => json!({ "count": direction }),
                    false => json!({ function: { self.column(target, types): direction } }),
                };
                json!({ format!("{name}_aggregate"): measure })
            }
        }
    }

    fn filter(&mut self, table: &'static str, depth: u8) -> Value {
        let count = if self.one_in(5) { self.random.u8(..3) } else { 1 };
        Value::Object(Map::from_iter((0..count).map(|_| self.condition(table, depth))))
    }

    fn condition(&mut self, table: &'static str, depth: u8) -> (String, Value) {
        let relationship = self.random.choice(relationships(table));
        let kind = if depth == 0 { u8::MAX } else { self.random.u8(..10) };
        let (name, value) = match (kind, relationship) {
            (0, _) => ("_not", self.filter(table, depth - 1)),
            (1 | 2, _) => {
                let filters =
                    (0..self.random.u8(..4)).map(|_| self.filter(table, depth - 1)).collect();
                (self.pick(["_or", "_or", "_and"]), filters)
            }
            (3, Some(Relationship { name, target, is_many: true, .. })) => {
                let mut count = self.count(target, "arguments");
                count["filter"] = self.filter(target, depth - 1);
                count["predicate"] =
                    json!({ self.pick(["_gt", "_lte", "_neq"]): self.random.u8(..3) });
                return (format!("{name}_aggregate"), json!({ "count": count }));
            }
            (4 | 5, Some(Relationship { name, target, .. })) => {
                (name, self.filter(target, depth - 1))
            }
            _ => {
                let column = self.column(table, &ORDERED);
                (column, self.comparison(table, column))
            }
        };
        (name.to_owned(), value)
    }

    fn comparison(&mut self, table: &str, column: &str) -> Value {
        let table = self.model.table(table);
        let stored = table.rows.iter().map(|row| &row[column]).filter(|value| !value.is_null());
        let mut values = some_of(stored, 4, &mut self.random);
        let is_text = table.type_of(column) == "string";
        match values.pop() {
            None => json!({ "_is_null": self.one_in(3) }),
            Some(text) if is_text && self.one_in(2) => {
                json!({ self.pick(["_like", "_nlike", "_ilike", "_nilike"]): self.pattern(&text_of(text)) })
            }
            Some(_) if self.one_in(4) => json!({ self.pick(["_in", "_nin"]): values }),
            Some(value) => {
                json!({ self.pick(["_eq", "_neq", "_gt", "_gte", "_lt", "_lte"]): value })
            }
        }
    }

    /// One that `text` may fit.
    fn pattern(&mut self, text: &str) -> String {
        let piece = |character: char| match self.random.u8(..8) {
            0 | 1 => "%".to_owned(),
            2 => "_".to_owned(),
            3 if character.is_alphabetic() => character.to_uppercase().collect(),
            _ if r"%_\".contains(character) => format!(r"\{character}"),
            _ => character.to_string(),
        };
        String::from_iter(text.chars().take(5).map(piece)) + self.pick(["", "%"])
    }
}
