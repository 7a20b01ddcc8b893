//! What a query means, on rows in memory.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use bigdecimal::{BigDecimal, RoundingMode};
use serde_json::{Value, json};

pub const NUMBERS: [&str; 4] = ["integer", "number", "big_integer", "decimal"];
/// All but the first have a minimum.
pub const ORDERED: [&str; 8] =
    ["boolean", "integer", "number", "big_integer", "decimal", "string", "address", "time"];

pub struct Table {
    pub name: String,
    /// Each with its type.
    columns: Vec<(String, String)>,
    pub key: Vec<String>,
    pub rows: Vec<Value>,
}

pub struct Filter {
    pub column: String,
    pub operator: &'static str,
    /// Only `in` uses more than the first.
    pub values: Vec<Value>,
}

pub fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn number(value: &Value) -> BigDecimal {
    text_of(value).parse().unwrap()
}

/// How two values of the type `ty` sort.
pub fn compare(ty: &str, a: &Value, b: &Value) -> Ordering {
    match NUMBERS.contains(&ty) {
        true => number(a).cmp(&number(b)),
        false => text_of(a).cmp(&text_of(b)),
    }
}

impl Table {
    /// `entry` is from `/tables`.
    pub fn new(entry: &Value, rows: Vec<Value>) -> Self {
        let list = |name: &str| entry[name].as_array().unwrap().iter();
        let columns =
            Vec::from_iter(list("columns").map(|it| (text_of(&it["name"]), text_of(&it["type"]))));
        let mut key = Vec::from_iter(list("key").map(text_of));
        if key.is_empty() {
            key = columns.iter().map(|(name, _)| name.clone()).collect();
        }
        Self { name: text_of(&entry["name"]), columns, key, rows }
    }

    pub fn columns_of(&self, types: &[&str]) -> Vec<&str> {
        self.columns
            .iter()
            .filter(|(_, ty)| types.contains(&&**ty))
            .map(|(name, _)| &**name)
            .collect()
    }

    pub fn type_of(&self, column: &str) -> &str {
        &self.columns.iter().find(|(name, _)| name == column).unwrap().1
    }

    fn compare(&self, column: &str, a: &Value, b: &Value) -> Ordering {
        compare(self.type_of(column), a, b)
    }

    fn passes(&self, row: &Value, Filter { column, operator, values }: &Filter) -> bool {
        let value = &row[column];
        let ordering = || self.compare(column, value, &values[0]);
        match *operator {
            "null" => values[0] == value.is_null(),
            _ if value.is_null() => false,
            "eq" => ordering().is_eq(),
            "ne" => ordering().is_ne(),
            "gt" => ordering().is_gt(),
            "gte" => ordering().is_ge(),
            "lt" => ordering().is_lt(),
            "lte" => ordering().is_le(),
            "in" => values.contains(value),
            _ => text_of(value).starts_with(&text_of(&values[0])),
        }
    }

    fn filtered(&self, filters: &[Filter]) -> Vec<&Value> {
        self.rows
            .iter()
            .filter(|row| filters.iter().all(|filter| self.passes(row, filter)))
            .collect()
    }

    /// Each of `sort` is a column, and whether it is descending.
    pub fn page(&self, filters: &[Filter], sort: &[(&str, bool)], select: &[&str]) -> Vec<Value> {
        let is_key_descending = sort.last().is_some_and(|(_, is_descending)| *is_descending);
        let by_key = self.key.iter().map(|column| (&**column, is_key_descending));
        let terms = Vec::from_iter(sort.iter().copied().chain(by_key));
        let mut rows = self.filtered(filters);
        rows.sort_by(|a, b| {
            let compare = |&(column, is_descending): &(&str, bool)| match (&a[column], &b[column]) {
                (a, b) if a.is_null() || b.is_null() => a.is_null().cmp(&b.is_null()),
                (a, b) if is_descending => self.compare(column, b, a),
                (a, b) => self.compare(column, a, b),
            };
            terms.iter().map(compare).find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
        });
        rows.into_iter()
            .map(|row| if select.is_empty() { row.clone() } else { only(row, select) })
            .collect()
    }

    /// The groups, with their count and each of `measures`, which is a function and a column.
    pub fn aggregate(
        &self,
        filters: &[Filter],
        groups: &[&str],
        measures: &[(&str, &str)],
    ) -> Self {
        let mut members: BTreeMap<String, Vec<&Value>> = BTreeMap::new();
        if groups.is_empty() {
            members.insert("{}".to_owned(), Vec::new());
        }
        for row in self.filtered(filters) {
            members.entry(only(row, groups).to_string()).or_default().push(row);
        }
        let rows = members.into_iter().map(|(group, rows)| {
            let mut group: Value = serde_json::from_str(&group).unwrap();
            group["count"] = rows.len().into();
            for (function, column) in measures {
                group[format!("{function}_{column}")] = self.measure(function, column, &rows);
            }
            group
        });
        let of_groups = groups.iter().map(|&column| (column.to_owned(), column));
        let of_measures =
            measures.iter().map(|&(function, column)| (format!("{function}_{column}"), column));
        let columns =
            of_groups.chain(of_measures).map(|(name, of)| (name, self.type_of(of).to_owned()));
        let count = ("count".to_owned(), "integer".to_owned());
        Self {
            name: String::new(),
            columns: columns.chain([count]).collect(),
            key: Vec::new(),
            rows: rows.collect(),
        }
    }

    pub fn measure(&self, function: &str, column: &str, rows: &[&Value]) -> Value {
        let mut values =
            Vec::from_iter(rows.iter().map(|row| &row[column]).filter(|it| !it.is_null()));
        values.sort_by(|a, b| self.compare(column, a, b));
        let sum = || values.iter().map(|value| number(value)).sum::<BigDecimal>();
        let float_sum = || sum().to_plain_string().parse::<f64>().unwrap();
        let decimal = |number: BigDecimal| json!(number.normalized().to_plain_string());
        match (function, self.type_of(column)) {
            _ if values.is_empty() => Value::Null,
            ("min", _) => values[0].clone(),
            ("max", _) => values[values.len() - 1].clone(),
            ("sum", "number") => json!(float_sum()),
            ("avg", "number") => json!(float_sum() / values.len() as f64),
            ("sum", _) => decimal(sum()),
            _ => {
                let (digits, places) =
                    sum().with_scale_round(18, RoundingMode::Down).into_bigint_and_exponent();
                decimal(BigDecimal::new(digits / values.len(), places))
            }
        }
    }
}

fn only(row: &Value, columns: &[&str]) -> Value {
    Value::Object(columns.iter().map(|&column| (column.to_owned(), row[column].clone())).collect())
}
