//! Random queries and walks of pages. Both databases must give the same bytes, and the rows of a plain model.

pub mod model;

use fastrand::Rng;
use serde_json::Value;
use supra_indexer_testkit::supra::Chain;

use model::{Filter, Table, text_of};

use super::{Served, encoded, serve};
use crate::state::step;
use crate::support::{Api, Db};

const ROUNDS: usize = 300;
const NARROW: i128 = i64::MAX as i128;
const AMOUNTS: [i128; 11] =
    [i128::MIN, -NARROW * 20, -NARROW - 2, -10, -9, 0, 9, 10, NARROW + 1, NARROW * 20, i128::MAX];
pub const NAMES: [&str; 9] = ["", " b", "B", "_", "a", "a, b", "ab", "é", "'\"%"];

/// A view with equal rows, and a table with a key of its own.
pub const OWN_TABLES: &str = "
    CREATE VIEW fees AS SELECT name, fee, block_time FROM step;
    CREATE TABLE notes (id integer PRIMARY KEY, price numeric, is_open boolean, body text);
    INSERT INTO notes SELECT block_height * 10 + event_index, (fee - 2) * 0.25, fee > 1, nullif(name, 'a')
    FROM step;";

pub fn random_chain(names: &[&str], random: &mut Rng) -> Chain {
    let chain = Chain::new();
    for _ in 0..25 {
        let steps = Vec::from_iter((0..random.usize(..6)).map(|_| {
            let name = random.choice(names).unwrap();
            let fee = Some(random.u32(..5)).filter(|_| random.u8(..3) > 0);
            step(random.u8(..4), random.u32(1..7), name, random.choice(AMOUNTS).unwrap(), fee)
        }));
        chain.push_events(&steps);
    }
    chain
}

/// One API on each database.
struct Both([Api; 2]);

impl Both {
    #[track_caller]
    fn get(&self, path: &str) -> Value {
        let [postgres, sqlite] = self.0.each_ref().map(|api| api.open(path).text());
        assert_eq!(postgres, sqlite, "{path}");
        let reply: Value = serde_json::from_str(&postgres).unwrap();
        assert!(reply["data"].is_array(), "{path}: {reply}");
        reply
    }

    /// The rows of each page, from `cursor` on in the direction of `parameter`, and the last page.
    fn walk(
        &self,
        path: &str,
        parameter: &str,
        mut cursor: Option<String>,
    ) -> (Vec<Vec<Value>>, Value) {
        let mut pages = Vec::new();
        loop {
            let at = cursor.map(|cursor| format!("&{parameter}={cursor}")).unwrap_or_default();
            let page = self.get(&format!("{path}{at}"));
            pages.push(page["data"].as_array().unwrap().clone());
            let onward = if parameter == "after" { "next" } else { "previous" };
            cursor = page[onward].as_str().map(str::to_owned);
            if cursor.is_none() {
                return (pages, page);
            }
        }
    }
}

#[test]
fn both_databases_give_what_the_model_does() {
    let seed = std::env::var("SEED").map_or(21, |seed| seed.parse().unwrap());
    let random = &mut Rng::with_seed(seed);
    let chain = random_chain(&NAMES, random);
    let databases = [Db::postgres(), Db::sqlite()];
    let [(_first, postgres), (_second, sqlite)] = databases.each_ref().map(|db| {
        let Served { node, .. } = Served::start(&chain, db, "");
        db.execute(OWN_TABLES);
        serve("queries", &node, db, "serve --serve-table fees,notes")
    });
    let both = Both([postgres, sqlite]);

    let mut tables = Vec::new();
    for entry in both.get("/tables")["data"].as_array().unwrap() {
        let name = entry["name"].as_str().unwrap();
        let rows = both.get(&format!("/tables/{name}?limit=1000"))["data"].take();
        let table = Table::new(entry, rows.as_array().unwrap().clone());
        assert_eq!(
            table.rows.len().to_string(),
            databases[0].value("count(*)", &format!("\"{name}\""))
        );
        tables.extend((!table.rows.is_empty()).then_some(table));
    }
    assert_eq!(tables.len(), 6);

    let mut found_count = 0;
    for round in 0..ROUNDS {
        let table = &tables[round % tables.len()];
        let filters = random_filters(table, random);
        found_count += check_pages(&both, table, &filters, random);
        check_aggregate(&both, table, &filters, random);
    }
    assert!(found_count > 5 * ROUNDS, "the filters left only {found_count} rows");
}

/// Up to `most` different ones of `items`.
pub fn some_of<T>(items: impl IntoIterator<Item = T>, most: usize, random: &mut Rng) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    random.shuffle(&mut items);
    items.truncate(random.usize(..=most));
    items
}

fn random_filters(table: &Table, random: &mut Rng) -> Vec<Filter> {
    let mut filters = Vec::new();
    for column in some_of(table.columns_of(&model::ORDERED), 2, random) {
        let stored =
            Vec::from_iter(table.rows.iter().map(|row| &row[column]).filter(|it| !it.is_null()));
        let mut operators = vec!["eq", "ne", "gt", "gte", "lt", "lte", "in", "null"];
        operators.extend(table.columns_of(&["string"]).contains(&column).then_some("prefix"));
        let operator = random.choice(operators).unwrap();
        let mut values =
            Vec::from_iter((0..3).filter_map(|_| random.choice(&stored).copied().cloned()));
        if values.is_empty() {
            continue;
        }
        match operator {
            "null" => values = vec![random.bool().into()],
            "prefix" => {
                let start = String::from_iter(text_of(&values[0]).chars().take(random.usize(..4)));
                values = vec![start.into()];
            }
            _ => {}
        }
        filters.push(Filter { column: column.to_owned(), operator, values });
    }
    filters
}

fn write_filters(filters: &[Filter]) -> String {
    let write = |Filter { column, operator, values }: &Filter| {
        let value = match *operator {
            "in" => Value::from_iter(values.iter().map(text_of)).to_string(),
            _ => text_of(&values[0]),
        };
        format!("&{column}.{operator}={}", encoded(&value))
    };
    Vec::from_iter(filters.iter().map(write)).concat()
}

fn random_sort<'a>(columns: Vec<&'a str>, random: &mut Rng) -> Vec<(&'a str, bool)> {
    some_of(columns, 3, random).into_iter().map(|column| (column, random.bool())).collect()
}

fn write_sort(sort: &[(&str, bool)]) -> String {
    let write = |&(column, is_descending): &(&str, bool)| {
        format!("&sort={}{column}", if is_descending { "-" } else { "" })
    };
    Vec::from_iter(sort.iter().map(write)).concat()
}

fn write_list(parameter: &str, columns: &[&str]) -> String {
    if columns.is_empty() { String::new() } else { format!("&{parameter}={}", columns.join(",")) }
}

/// Walks to the end and back to the start. Returns the number of rows.
fn check_pages(both: &Both, table: &Table, filters: &[Filter], random: &mut Rng) -> usize {
    let sort = random_sort(table.columns_of(&model::ORDERED), random);
    let select = some_of(table.columns_of(&model::ORDERED), 3, random);
    let expected = table.page(filters, &sort, &select);
    let limit = random.usize(1..=expected.len() / 2 + 1).max(expected.len() / 8);
    let query = [write_filters(filters), write_sort(&sort), write_list("select", &select)].concat();
    let path = format!("/tables/{}?limit={limit}{query}", table.name);

    let (mut pages, last) = both.walk(&path, "after", None);
    assert_eq!(pages.concat(), expected, "{path}");
    assert_eq!(last["previous"].is_string(), pages.len() > 1, "{path}");
    if let Some(previous) = last["previous"].as_str() {
        let (mut backward, first) = both.walk(&path, "before", Some(previous.to_owned()));
        backward.reverse();
        pages.pop();
        assert_eq!(backward, pages, "{path}");
        assert_eq!(first["next"], both.get(&path)["next"], "{path}");
    }
    expected.len()
}

fn check_aggregate(both: &Both, table: &Table, filters: &[Filter], random: &mut Rng) {
    let groups = some_of(table.columns_of(&model::ORDERED), 2, random);
    let mut query = write_filters(filters) + &write_list("group", &groups);
    let mut measures = Vec::new();
    for (function, types) in [
        ("sum", &model::NUMBERS[..]),
        ("avg", &model::NUMBERS),
        ("min", &model::ORDERED[1..]),
        ("max", &model::ORDERED[1..]),
    ] {
        let columns = some_of(table.columns_of(types), 2, random);
        query += &write_list(function, &columns);
        measures.extend(columns.into_iter().map(|column| (function, column)));
    }
    let result = table.aggregate(filters, &groups, &measures);
    let sort = random_sort(result.columns_of(&model::ORDERED), random);
    let by_groups = groups.iter().map(|&column| (column, false));
    let mut expected =
        result.page(&[], &Vec::from_iter(sort.iter().copied().chain(by_groups)), &[]);
    let limit = random.usize(1..40);
    expected.truncate(limit);

    let path =
        format!("/tables/{}/aggregate?count&limit={limit}{query}{}", table.name, write_sort(&sort));
    assert_eq!(both.get(&path)["data"], Value::from(expected), "{path}");
}
