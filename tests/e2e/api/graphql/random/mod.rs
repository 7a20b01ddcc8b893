//! Random queries. Both databases must give the same bytes, and the data of a plain model.

mod generate;
mod model;
mod write;

use fastrand::Rng;
use serde_json::Value;

use generate::Generator;
use model::Model;

use super::{Served, serve, start};
use crate::api::random_queries::model::Table;
use crate::api::random_queries::{NAMES, OWN_TABLES, random_chain};
use crate::support::Db;

const ROUNDS: usize = 500;
const TABLES: [&str; 8] = ["entry", "tag", "tariff", "holding", "owner", "bar", "fees", "notes"];
/// These mean something in a pattern of one of the databases, or have another case.
const MORE_NAMES: [&str; 5] = ["É", "a.b", "[a]*", "a\\b", "a\nb"];

/// A field of a query.
pub struct Field {
    name: String,
    /// An object.
    arguments: Value,
    /// The table that its arguments are about, if it has any.
    table: &'static str,
    fields: Vec<Field>,
}

#[test]
fn both_databases_give_what_the_model_does() {
    let seed = std::env::var("SEED").map_or(23, |seed| seed.parse().unwrap());
    let mut random = Rng::with_seed(seed);
    let chain = random_chain(&[&NAMES[..], &MORE_NAMES].concat(), &mut random);
    let databases = [Db::postgres(), Db::sqlite()];
    let [(_first, postgres), (_second, sqlite)] = databases.each_ref().map(|db| {
        let Served { node, .. } = start(&chain, db, "");
        db.execute(OWN_TABLES);
        serve("relations", &node, db, "serve --serve-table fees,notes")
    });

    let entries = postgres.open("/tables").json()["data"].take();
    let model = Model(
        TABLES
            .map(|name| {
                let entry =
                    entries.as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap();
                let rows =
                    postgres.open(&format!("/tables/{name}?limit=1000")).json()["data"].take();
                Table::new(entry, rows.as_array().unwrap().clone())
            })
            .into(),
    );

    let mut generator = Generator { model: &model, random };
    let mut object_count = 0;
    for round in 0..ROUNDS {
        let root = generator.root(TABLES[round % TABLES.len()]);
        let body = write::request(&root, round % 3 == 0).to_string();
        let [first, second] =
            [&postgres, &sqlite].map(|api| api.ask_with_body("/graphql", &body).answer().text());
        let expected = serde_json::json!({ "data": { &root.name: model.root(&root) } });
        assert_eq!(serde_json::from_str::<Value>(&first).unwrap(), expected, "{body}");
        assert_eq!(first, second, "{body}");
        object_count += first.matches('{').count();
    }
    assert!(object_count > 20 * ROUNDS, "the replies had only {object_count} objects");
}
