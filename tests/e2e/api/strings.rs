//! Equality on an indexed `String` on Postgres, and the index on its hash.

use supra_indexer_testkit::supra::{Chain, Node};

use super::{serve, table_counter, texts};
use crate::support::{Db, Package, index};

/// The tests' own migrations have one on `entry`.
const HASH_INDEXES: &str =
    "pg_indexes WHERE tablename <> 'entry' AND indexdef LIKE '%hashtextextended%'";

fn source(table: &str, fields: &str) -> String {
    format!(
        r#"#[derive(SupraEvent)] #[supra(event = "0x1::coin::CoinDeposit", table = "{table}")]
           struct Deposit {{ {fields} }}"#
    )
}

/// Applies the first migration of a new project with the indexed column `deposit.coin_type`.
fn migrated_project(db: &Db) -> Package {
    let package =
        Package::with_main("app", &source("deposit", "#[supra(index)] coin_type: String"));
    package.cli("migrate generate init").succeeded();
    db.execute(&package.scripts(db, "up.sql")[0]);
    package
}

#[test]
fn a_value_that_is_only_in_some_blocks_is_found_without_reading_the_others() {
    let (node, db) = (Node::start(&Chain::new()), Db::postgres());
    index(&node, &db, "").succeeded();
    // Half of the rows have `new`, and all of those are late. The rows of `old` are early.
    db.execute(
        "ALTER TABLE deposit SET (autovacuum_enabled = false);
         INSERT INTO deposit SELECT n, 0, '', CASE WHEN n > 10000 THEN 'new' ELSE 'old' END,
             rpad('0x', 66, '1'), n
         FROM generate_series(1, 20000) AS n;
         UPDATE block_heights SET block_height = 20000 WHERE name = 'deposit'",
    );
    let fresh = Db::postgres();
    migrated_project(&fresh);
    let generated = fresh.value("indexdef", HASH_INDEXES);
    db.execute(&generated);

    // Postgres plans in other ways with statistics than without.
    for statistics in ["SELECT 1", "ANALYZE deposit"] {
        db.execute(statistics);
        let rows_read = || table_counter(&db, "deposit", "seq_tup_read + idx_tup_fetch");
        let before = rows_read();
        let (server, api) = serve("", &node, &db, "serve");
        for (query, first) in [
            ("coin_type=new", "10001"),
            ("coin_type=new&after=15000-0", "15001"),
            ("coin_type=new&order=desc&after=10003-0", "10002"),
            ("coin_type=old&order=desc", "10000"),
            ("coin_type=old&after=9998-0", "9999"),
            ("coin_type=new&block_height.gte=5&amount.gt=10001", "10002"),
        ] {
            let page = api.open(&format!("/events/deposit?{query}")).json();
            assert_eq!(page["data"][0]["amount"], first, "{query}");
        }
        drop(server);
        let rows = rows_read() - before;
        assert!((400..1_000).contains(&rows), "{rows} rows were read after `{statistics}`");
    }

    // A database without the index gives the same rows, and the log says how to make it.
    let (server, api) = serve("", &node, &db, "serve");
    let amounts =
        || api.all("/events/deposit?coin_type=new&block_height.lte=10005&limit=2", "amount");
    assert_eq!(amounts(), texts(10_001..=10_005));
    assert!(!server.output().contains("CREATE INDEX"));
    db.execute(&format!("DROP INDEX {}", db.value("indexname", HASH_INDEXES)));
    assert_eq!(amounts(), texts(10_001..=10_005));
    server.wait_for_line("CREATE INDEX");
    let output = server.output();
    let advice = Vec::from_iter(output.lines().filter_map(|line| line.split_once("schema: ")));
    assert_eq!(advice.len(), 1, "{output}");
    db.execute(advice[0].1);
    assert_eq!(db.value("indexdef", HASH_INDEXES), generated);

    // Neither index limits the length of a value.
    db.execute(
        "INSERT INTO deposit SELECT 20001, 0, '', string_agg(md5(n::text), ''), rpad('0x', 66, '1'), 7
         FROM generate_series(1, 300) AS n",
    );
    let long = db.value("coin_type", "deposit WHERE block_height = 20001");
    assert_eq!(api.all(&format!("/events/deposit?coin_type={long}"), "amount"), ["7"]);
}

#[test]
fn later_migrations_run_with_and_without_the_index_on_the_hash() {
    let renamed = r#"#[supra(index, column = "coin")] coin_type: String"#;
    for (table, fields, indexes) in [
        ("deposit", renamed, 1),
        ("payment", renamed, 1),
        ("deposit", "coin_type: String", 0),
        ("deposit", "amount: Option<u64>", 0),
    ] {
        let db = Db::postgres();
        let package = migrated_project(&db);
        let first = db.value("indexdef", HASH_INDEXES);
        package.write("src/main.rs", &source(table, fields));
        package.cli("migrate generate edit --allow-drop").succeeded();
        let [up, down] = ["up.sql", "down.sql"].map(|file| package.scripts(&db, file).remove(1));

        db.execute(&up);
        assert_eq!(db.sorted("indexname", HASH_INDEXES).len(), indexes, "{up}");
        db.execute(&down);
        assert_eq!(db.value("indexdef", HASH_INDEXES), first, "{down}");

        db.execute(&format!("DROP INDEX {}", db.value("indexname", HASH_INDEXES)));
        db.execute(&up);
        db.execute(&down);
    }
}
