//! A project's first edits, through the CLI and real builds.

use supra_indexer_testkit::supra::{Node, samples};

use crate::scaffolding::builds_cleanly;
use crate::support::{Db, Package};

/// Its table has the name that an upsert gives to the new row.
const STATE: &str = r#"
#[derive(Rollup)]
#[rollup(from = events::coin::CoinDeposit, every = "1d", table = "excluded")]
struct Inflow {
    #[rollup(key)]
    coin_type: String,
    #[rollup(max = amount)]
    value: u128,
}
"#;

const ENTITY: &str =
    "#[derive(Entity)] struct Pool { #[entity(key)] id: u64, fee: u8, at: Timestamp }\n";
const EVENT: &str =
    r#"#[derive(SupraEvent)] #[supra(event = "0xa::m::Swap")] struct Swap { a: u8 }"#;

fn migration_names(package: &Package) -> Vec<String> {
    let files = package.files().into_keys();
    let folder = |path: String| {
        Some(path.strip_prefix("migrations/sqlite/")?.strip_suffix("/up.sql")?.to_owned())
    };
    files.filter_map(folder).collect()
}

#[test]
fn a_user_adds_a_rollup_changes_it_and_never_indexes_again() {
    let chain = samples::endless();
    chain.grow_to(20);
    let (node, package) = (Node::start(&chain), Package::planned("first-edit"));
    let source = format!("--rpc-url {}", node.url());
    package.scaffold(&format!("--event {} --block-time {source}", samples::DEPOSIT)).succeeded();
    package.write("src/main.rs", &(package.read("src/main.rs") + STATE));
    package.edit("src/main.rs", "        .run()", "        .rollup::<Inflow>()\n        .run()");
    package.cli("migrate check").exited(1, &["create the table `excluded` for `Inflow`"]);
    assert!(!package.cli("migrate redo").succeeded().contains("warning"));
    assert_eq!(migration_names(&package).len(), 1);

    let databases = [Db::postgres(), Db::sqlite()];
    let check = |aggregate: &str| {
        builds_cleanly(&package);
        for db in &databases {
            let flags =
                format!("{source} --last-block latest --tip-lag 0s --database-url {}", db.url);
            package.run(&flags).succeeded();
            let expected = format!("coin_type, {aggregate}(amount)");
            let expected = db.sorted(&expected, "coin_deposit GROUP BY coin_type");
            assert_eq!((db.sorted("coin_type, value", "excluded"), expected.len()), (expected, 3));
        }
    };
    check("max");
    // A table that was indexed again would lose this.
    for db in &databases {
        db.execute("UPDATE coin_deposit SET tx_hash = 'kept'");
    }

    // The table stays as it is, and the new formula alone rebuilds it.
    package.edit("src/main.rs", "max = amount", "sum = amount");
    package.cli("migrate check").succeeded();
    check("sum");

    // There and back again gives the old definition, over a table that is new and empty.
    package.edit("src/main.rs", "u128", "U256");
    package.cli("migrate generate wider").exited(0, &["replace the table `excluded`"]);
    package.edit("src/main.rs", "U256", "u128");
    package.cli("migrate generate narrower").succeeded();
    check("sum");
    for db in &databases {
        assert_eq!(db.value("count(*)", "coin_deposit WHERE tx_hash = 'kept'"), "40");
    }
}

#[test]
fn only_an_entity_that_goes_for_good_needs_permission() {
    let package = Package::with_main("app", &format!("{ENTITY}{EVENT}"));
    package.cli("migrate generate init").exited(0, &["overflow-checks = true"]);
    assert!(package.read("indexer.lock").contains("version = 2"));
    let edits = [
        ("fee: u8", "#[entity(index)] fee: u8", "add the index on `pool` (fee)"),
        ("fee: u8", "#[entity(key)] fee: u8", "replace the table `pool`"),
        ("at: Timestamp", "when: Timestamp", "replace the table `pool`"),
        (
            "struct Pool",
            "#[entity(table = \"pools\")] struct Pool",
            "rename the table `pool` to `pools`",
        ),
    ];
    for (old, new, change) in edits {
        package.edit("src/main.rs", old, new);
        package.cli("migrate generate edit").exited(0, &[change]);
    }
    package.write("src/main.rs", EVENT);
    package.cli("migrate generate gone").exited(1, &["no struct has the table `pools`"]);
    package.cli("migrate generate gone --allow-drop").succeeded();
    assert!(package.read("indexer.lock").contains("version = 1"));

    for db in [Db::postgres(), Db::sqlite()] {
        package.scripts(&db, "up.sql").iter().for_each(|sql| db.execute(sql));
        let ours =
            || Vec::from_iter(db.tables().into_iter().filter(|name| name.starts_with(['p', 's'])));
        assert_eq!(ours(), ["swap"]);
        package.scripts(&db, "down.sql").iter().rev().for_each(|sql| db.execute(sql));
        assert_eq!(ours(), [""; 0]);
    }
}

#[test]
fn block_time_costs_a_reindex_to_add_and_a_column_to_drop() {
    let package = Package::with_main("app", EVENT);
    package.cli("migrate generate init").succeeded();
    package.edit("src/main.rs", "Swap\")", "Swap\", block_time)");
    package
        .cli("migrate generate time")
        .exited(1, &["`swap.block_time` is new", "--reindex", "migrate redo"]);
    package.cli("migrate generate time --reindex").exited(0, &["empty `swap`"]);
    package.write("src/main.rs", EVENT);
    package.cli("migrate generate less").exited(1, &["`swap.block_time`", "--allow-drop"]);
    assert!(!package.cli("migrate generate less --allow-drop").succeeded().contains("- empty"));
}

#[test]
fn the_newest_migration_is_written_again_from_the_tables_before_it() {
    let package = Package::with_main("app", EVENT);
    package.cli("migrate redo").exited(1, &["no migration to redo"]);
    package.cli("migrate generate init").succeeded();
    let after_init = package.files();
    package.edit("src/main.rs", "a: u8", "a: u8, b: Option<u8>");
    package.cli("migrate generate more").succeeded();
    let before = migration_names(&package);
    package.cli("migrate redo").exited(0, &["nothing was written"]);

    // Line ends as a checkout on Windows has them.
    for (path, text) in package.files().iter().filter(|(path, _)| path.ends_with("_more/down.sql"))
    {
        package.write(path, &text.replace('\n', "\r\n"));
    }
    package.edit("src/main.rs", "b: Option<u8>", "c: u8");
    package.cli("migrate redo").exited(1, &["`supra-indexer migrate redo --reindex`"]);
    package.edit("src/main.rs", "c: u8", "c: Option<u64>");
    let output = package.cli("migrate redo").exited(0, &["add the column `swap.c`"]);
    assert!(!output.contains("swap.b"), "{output}");
    let after = migration_names(&package);
    assert!(after.len() == 2 && after[0] == before[0] && after[1] > before[1], "{after:?}");
    package.cli("migrate check").succeeded();

    package.write("src/main.rs", EVENT);
    let up = format!("migrations/sqlite/{}/up.sql", after[1]);
    let generated = package.read(&up);
    package.write(&up, &format!("{generated}CREATE VIEW mine AS SELECT 1;\n"));
    package.cli("migrate redo").exited(1, &["SQL of your own: CREATE VIEW mine"]);
    package.write(&up, &generated);
    package.cli("migrate redo").succeeded();
    assert_eq!(package.files(), after_init);

    package.cli("migrate new own").succeeded();
    package.edit("src/main.rs", "a: u8", "a: u16");
    package.cli("migrate redo").exited(1, &["was written by hand"]);
}

#[test]
fn a_project_can_be_for_one_database_from_the_start() {
    let (node, package) = (Node::start(&samples::endless()), Package::planned("only-one"));
    let source = format!("--rpc-url {}", node.url());
    let scaffold =
        |flags| package.scaffold(&format!("--event {} {source} {flags}", samples::DEPOSIT));
    scaffold("--database mysql").exited(2, &["`postgres` or `sqlite`"]);
    scaffold("--database PostgreSQL").exited(0, &["--database-url", "postgres://"]);
    package
        .cli(&format!("add {} {source} --database sqlite", samples::SWAP))
        .exited(1, &["another database"]);
    package.cli(&format!("add {} {source} --block-details", samples::SWAP)).succeeded();

    assert!(package.read("indexer.lock").contains("tables.swap_event.block_details = true"));
    assert!(package.read("Cargo.toml").contains(r#"features = ["http", "postgres", "streaming"]"#));
    assert_eq!(
        [Db::postgres(), Db::sqlite()].map(|db| package.scripts(&db, "up.sql").len()),
        [2, 0]
    );
    package.cli("migrate check").succeeded();
}
