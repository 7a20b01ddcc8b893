//! `migrate generate`, `new` and `check`, on source that is never compiled.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::UNIX_EPOCH;

use crate::support::{Db, Package, cli, wait_until};

on_both_databases!(readers_start_over_when_a_name_passes_to_another_table);

fn event(name: &str, fields: &str) -> String {
    format!(
        "#[derive(SupraEvent)]\n#[supra(event = \"0xa::m::{name}\")]\nstruct {name} {{ {fields} }}\n"
    )
}

fn generated(main: &str) -> Package {
    let package = Package::with_main("app", main);
    package.cli("migrate generate init").succeeded();
    package
}

#[test]
fn the_committed_migrations_are_up_to_date() {
    for folder in [
        ".",
        "bench",
        "../examples/quickstart",
        "../examples/custom-store",
        "../examples/dex",
        "../examples/sui",
        "../examples/solana",
    ] {
        cli(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), "migrate check").succeeded();
    }
}

#[test]
fn structs_are_found_in_every_module_and_through_every_alias() {
    let main = r#"
        mod plain; mod folder; #[path = "../elsewhere/file.rs"] mod moved; #[cfg(windows)] mod absent;
        mod inline { mod deeper; use supra_indexer::SupraEvent as Renamed;
            #[derive(Renamed)] #[supra(event = "0xa::m::Inline")] struct Inline { a: super::plain::Maybe<crate::Id> } }
        use app::types::{self, Amount as Id};
        fn main() { type Id = u8; does not compile! }"#;
    let package = Package::with_main("app", &main.replace("does not compile!", "undefined()"));
    package.write(
        "src/lib.rs",
        "pub mod types { pub use super::*; pub type Amount = u128; } pub use types::*;",
    );
    package.write(
        "src/plain.rs",
        &format!(
            "\u{feff}pub type Maybe<T> = Option<T>; mod child;\r\n{}",
            event("Plain", "a: app::Amount")
        ),
    );
    package.write(
        "src/plain/child.rs",
        &event("Child", "a: Leg")
            .replace("#[derive(S", "use crate::folder::*; #[derive(supra_indexer::S"),
    );
    package.write(
        "src/folder/mod.rs",
        "#[derive(MoveStruct)] pub struct Leg { to: Address, far: other::Thing }",
    );
    package
        .write("elsewhere/file.rs", &event("Moved", "#[supra(stored_as = u64)] a: other::Thing"));
    package.write("src/inline/deeper.rs", &event("Deeper", "a: [u8; 32]"));
    package.write(
        "src/bin/second.rs",
        &format!(
            "#[path = \"../../elsewhere/file.rs\"] mod shared;\n{}",
            event("Second", "a: bool")
        ),
    );
    cli(&package.root.join("src/inline"), "migrate generate init").succeeded();

    let lock = package.read("indexer.lock");
    let columns = lock.lines().filter_map(|line| {
        line.strip_prefix("tables.")?.split_once(".columns.a = { field = \"a\", type = ")
    });
    let columns: Vec<_> =
        columns.map(|(table, ty)| format!("{table} {}", ty.split('"').nth(1).unwrap())).collect();
    let expected = [
        "child { far: _, to: Address }",
        "deeper Vec<u8>",
        "inline Option<u128>",
        "moved u64",
        "plain u128",
        "second bool",
    ];
    assert_eq!(columns, expected);
}

#[test]
fn nothing_to_do_and_a_refusal_both_write_nothing() {
    let package = generated(&(event("Swap", "a: u64, b: u8") + &event("Other", "a: u64")));
    package.write("indexer.lock", &package.read("indexer.lock").replace('\n', "\r\n"));
    let cases: [(String, &str, i32, &[&str]); 10] = [
        (
            event("Swap", "b: u8, a: u64") + &event("Other", "a: u64"),
            "",
            0,
            &["nothing was written"],
        ),
        (
            event("Swap", "a: u64"),
            "--reindex",
            1,
            &["the table `other`", "the column `swap.b`", "next --allow-drop"],
        ),
        (
            event("Swap", "a: u64, b: u8, c: u8"),
            "--allow-drop",
            1,
            &["`swap.c` is new and required", "`Option<T>`", "`--reindex` empties"],
        ),
        (event("Swap", "a: u128, b: u8"), "--allow-drop", 1, &["`swap.a` holds `u64`, not `u128`"]),
        (
            event("Swap", "a: Unknown, b: char"),
            "",
            1,
            &["src/main.rs:3:18: cannot tell how to store `a`", "`char` is not supported"],
        ),
        (format!("type A = Vec<A>;{}", event("Swap", "a: A")), "", 1, &["holds itself"]),
        (
            format!("{0} mod twin {{ {0} }}", event("Swap", "a: u64")),
            "",
            1,
            &["also belongs to `Swap`"],
        ),
        (event("Swap", "a: u64, #[cfg(windows)] b: u8"), "", 1, &["cannot depend on `cfg`"]),
        (
            format!("type Address = String;{}", event("Swap", "a: Address")),
            "",
            1,
            &["stored_as = String"],
        ),
        ("mod gone;".to_owned(), "--allow-drop", 1, &["the module `gone` has no file"]),
    ];
    for (main, flags, code, parts) in cases {
        package.write("src/main.rs", &main);
        let before = package.files();
        package.cli(&format!("migrate generate next {flags}")).exited(code, parts);
        assert_eq!(package.files(), before);
    }
}

fn write_own_migrations(package: &Package) {
    for (path, _) in package.files().iter().filter(|(_, sql)| sql.contains("Your SQL goes here")) {
        package.write(path, "CREATE TABLE own (id bigint);");
    }
}

#[test]
fn check_shows_what_generate_would_do() {
    let package = generated(&event("Swap", "a: u64"));
    package.write(
        "src/main.rs",
        &event("Swap", "#[supra(rename = \"a\")] b: u64, #[supra(index)] c: Option<u8>"),
    );
    package.cli("migrate check").exited(
        1,
        &["rename `a` to `b`", "add the column `swap.c`", "add the index on `swap` (c)"],
    );
    package.cli("migrate generate Add-C").exited(0, &["_add_c/up.sql"]);
    package.cli("migrate new own_table").exited(0, &["postgres", "sqlite"]);
    package.cli("migrate new ../escape").exited(1, &["cannot name a migration"]);
    package.cli("migrate check").exited(1, &["_own_table/up.sql has yet to be written"]);
    write_own_migrations(&package);
    package.cli("migrate check").succeeded();
    let down = package.files().into_keys().find(|path| path.ends_with("down.sql")).unwrap();
    std::fs::write(package.root.join(&down), b"-- caf\xe9").unwrap();
    package.cli("migrate check").exited(1, &["down.sql is not UTF-8"]);
    package.write(&down, "SELECT 1;");

    package.write("migrations/sqlite/2999-01-01-000000_by_diesel/up.sql", "SELECT 1;");
    package.cli("migrate check").exited(1, &["list the migration 2999"]);
    package.write("migrations/sqlite/3000_v1.2/up.sql", "SELECT 1;");
    package.cli("migrate check").exited(1, &["`3000_v1.2` in migrations/sqlite cannot name"]);
    std::fs::remove_file(package.root.join("migrations/sqlite/3000_v1.2/up.sql")).unwrap();
    std::fs::remove_file(package.root.join("indexer.lock")).unwrap();
    package.cli("migrate generate again").exited(1, &["indexer.lock is gone"]);
}

#[test]
fn a_migration_that_was_abandoned_with_its_lock_is_not_adopted() {
    let package = generated(&event("Swap", "a: u64, b: u8"));
    let before = package.files();
    package.write("src/main.rs", &event("Swap", "a: u64"));
    package
        .cli("migrate generate drop_b --allow-drop")
        .exited(0, &["reverting this change empties `swap`"]);
    before.iter().for_each(|(path, text)| package.write(path, text));
    for command in ["migrate check", "migrate generate next"] {
        package
            .cli(command)
            .exited(1, &["_drop_b was generated, but indexer.lock does not list it"]);
    }
}

/// Two branches that each changed `a: u64`, and their lock as its conflict's help says to merge it.
fn merged(ours: &str, theirs: &str, both: &str) -> Package {
    let package = generated(&event("Swap", "a: u64"));
    let (base, other) = (package.files(), Package::planned("other"));
    base.iter().for_each(|(path, text)| other.write(path, text));
    for (branch, name, fields) in [(&package, "ours", ours), (&other, "theirs", theirs)] {
        branch.write("src/main.rs", &event("Swap", fields));
        branch.cli(&format!("migrate generate {name}")).succeeded();
        // Or the two would have one version.
        let second = || UNIX_EPOCH.elapsed().unwrap().as_secs();
        let generated_by = second();
        wait_until("the next second", || second() > generated_by);
    }
    let locks = [&package, &other].map(|branch| branch.read("indexer.lock"));
    let has = |lock: &String, line: &str| lock.lines().any(|own| own == line);
    let is_kept =
        |line: &&str| !has(&base["indexer.lock"], line) || locks.iter().all(|lock| has(lock, line));
    let lines = BTreeSet::from_iter(locks.iter().flat_map(|lock| lock.lines()).filter(is_kept));
    other.files().iter().for_each(|(path, text)| package.write(path, &text.replace('\n', "\r\n")));
    package.write("indexer.lock", &Vec::from_iter(lines).join("\n"));
    package.write("src/main.rs", &event("Swap", both));
    package
}

#[test]
fn branches_merge_unless_they_change_the_same_column() {
    let (b, c) = ("b: Option<u8>", "#[supra(index)] c: Option<u8>");
    let apart =
        merged(&format!("a: u64, {b}"), &format!("a: u64, {c}"), &format!("a: u64, {b}, {c}"));
    apart.cli("migrate check").succeeded();

    for (ours, theirs, both) in [
        ("#[supra(index)] a: u64", "a: Option<u64>", "#[supra(index)] a: Option<u64>"),
        ("a: Option<u64>", "a: Option<u64>", "a: Option<u64>"),
    ] {
        let package = merged(ours, theirs, both);
        let refusal = package.cli("migrate check").exited(1, &["does not lead to the tables"]);
        let stamp = refusal.split('`').nth(1).unwrap();
        for (path, sql) in
            package.files().iter().filter(|(path, _)| path.ends_with("theirs/up.sql"))
        {
            package.write(path, &format!("{sql}{stamp}"));
        }
        package.cli("migrate check").succeeded();
    }
}

#[test]
fn an_index_on_a_built_in_column_outlives_a_change_of_chain() {
    let supra =
        event("Swap", "a: u64").replace("Swap\")", "Swap\", block_details, index(tx_sender))");
    let package = generated(&supra);
    let sui = supra.replace("SupraEvent", "SuiEvent").replace("supra(", "sui(");
    package.write("src/main.rs", &sui.replace("block_details, ", ""));
    package.cli("migrate generate to_sui --reindex").succeeded();
    let indexes = [
        (Db::postgres(), "pg_indexes WHERE indexdef LIKE '%tx_sender%'"),
        (Db::sqlite(), "sqlite_master WHERE type = 'index' AND sql LIKE '%tx_sender%'"),
    ];
    for (db, index) in indexes {
        package.scripts(&db, "up.sql").iter().for_each(|sql| db.execute(sql));
        assert_eq!(db.value("count(*)", index), "1");
    }
}

#[test]
fn a_project_can_keep_to_one_database_and_add_the_other_later() {
    let package = Package::with_main("app", &event("Swap", "a: u64"));
    package.edit(
        "Cargo.toml",
        "[dependencies]",
        "metadata.supra-indexer.databases = ['sqlite']\n[dependencies]",
    );
    assert!(!package.cli("migrate generate init").succeeded().contains("postgres"));
    package.cli("migrate new totals").succeeded();
    write_own_migrations(&package);
    package.edit("Cargo.toml", "['sqlite']", "['sqlite', 'postgres']");
    assert!(
        !package
            .cli("migrate generate add_postgres")
            .exited(0, &["migrations/postgres", "_totals was written by hand"])
            .contains("sqlite")
    );
    package.cli("migrate check").succeeded();
}

fn readers_start_over_when_a_name_passes_to_another_table(db: &Db) {
    let (next, other) = (event("Next", "a: u8"), event("Oldxone", "a: u8"));
    let package = generated(&(event("OldOne", "a: u8") + &next + &other));
    package.write("src/main.rs", &(next.replace("struct Next", "struct OldOne") + &other));
    package.cli("migrate generate take_over --allow-drop").succeeded();
    let [first, second] = &package.scripts(db, "up.sql")[..] else { panic!("two migrations") };

    db.execute(first);
    for (name, fingerprint, table) in [
        ("pools", "1 of old_one", "old_one"),
        ("fees", "1 of next", "next"),
        ("spared", "1 of oldxone", "oldxone"),
        ("nats:old_one", "sink", "old_one"),
        ("nats:next", "sink", "next"),
        ("nats:oldxone", "sink", "oldxone"),
    ] {
        db.execute(&format!(
            "INSERT INTO block_heights (name, block_height, first_block, chain_id, generation, fingerprint, inputs)
             VALUES ('{name}', 9, 0, '8', 1, '{fingerprint}', '{{\"{table}\":0}}')"
        ));
    }
    db.execute(second);
    assert_eq!(
        db.sorted("name, inputs", "block_heights"),
        ["fees {}", r#"nats:oldxone {"oldxone":0}"#, "pools {}", r#"spared {"oldxone":0}"#]
    );
}
