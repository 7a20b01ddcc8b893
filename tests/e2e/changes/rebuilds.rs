//! A reducer is rebuilt beside its live tables.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use supra_indexer_testkit::supra::Node;
use supra_indexer_tests::changes::GATED_AMOUNT;
use tempfile::NamedTempFile;

use super::{TO_TIP, check_no_rebuild_is_left, deposit, deposits, ledger, whole_ledger};
use crate::support::{Api, Db, Process, command, wait_until};

on_both_databases!(
    a_failing_version_leaves_the_old_tables_and_a_kill_loses_no_progress,
    a_repair_and_the_subcommand_show_no_partial_table,
    an_old_version_comes_back_only_by_the_subcommand,
    a_rebuild_that_was_given_up_holds_back_no_repair_and_no_pruning,
    rows_that_are_deleted_during_a_rebuild_keep_it_from_going_live,
);

/// Version 2, which cannot pass [`GATED_AMOUNT`] while `gate` exists.
fn gated(gate: &NamedTempFile, node: &Node, db: &Db, flags: &str) -> Process {
    Process::start(command("ledger-2", &node.url(), db, flags).env("GATE", gate.path()))
}

/// Runs `work` while another thread checks the ledger's tables again and again.
fn while_reading(db: &Db, work: impl FnOnce()) {
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                whole_ledger(db);
            }
        });
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_done.store(true, Ordering::Relaxed);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    });
}

fn a_failing_version_leaves_the_old_tables_and_a_kill_loses_no_progress(db: &Db) {
    let (_chain, node) = deposits(120);
    ledger(1, &node, db, TO_TIP).finish().succeeded();
    db.execute("CREATE VIEW mine AS SELECT sum(amount) AS amount FROM total; CREATE INDEX by_amount ON total (amount)");

    let gate = NamedTempFile::new().unwrap();
    let failing = gated(&gate, &node, db, "--listen 0");
    wait_until("it fails", || db.status_of("ledger/rebuild")["state"] == "failing");
    let (live, rebuild) = (db.status_of("ledger"), db.status_of("ledger/rebuild"));
    assert_eq!((&live["version"], &rebuild["version"]), (&1.into(), &2.into()));
    assert_eq!(rebuild["block_height"], GATED_AMOUNT - 1);
    assert_eq!(
        rebuild["rebuild"]["share_done"].as_f64().map(|share| (share * 10.0).round()),
        Some(5.0)
    );
    Api::of(&failing).expect(503, "/ready");
    Api::of(&failing).get("/status");
    assert_eq!(whole_ledger(db), (1, 120));
    drop(failing);

    let resumed = ledger(2, &node, db, TO_TIP).finish().exited(0, &["version 2 is now live"]);
    assert!(!resumed.contains("from stored rows"), "it began again:\n{resumed}");
    assert_eq!(whole_ledger(db), (2, 120));
    assert_eq!(db.value("amount", "mine"), (120 * 121).to_string());
    db.execute("DROP INDEX by_amount");
    check_no_rebuild_is_left(db);
}

fn a_repair_and_the_subcommand_show_no_partial_table(db: &Db) {
    let (chain, node) = deposits(300);
    let indexer = ledger(1, &node, db, "");
    db.wait_for("ledger", 300);
    let generation = || db.value("generation", "block_heights WHERE name = 'ledger'");
    while_reading(db, || {
        db.execute("UPDATE deposit SET coin_type = 'wrong' WHERE block_height = 7");
        for command in ["refetch deposit", "rebuild ledger"] {
            let before = generation();
            deposit(&chain, 20);
            ledger(1, &node, db, command).finish().succeeded();
            assert_ne!(generation(), before, "{command}");
        }
        deposit(&chain, 20);
        db.wait_for("ledger", chain.tip());
    });
    assert!(!indexer.output().contains("ERROR"), "{}", indexer.output());
    check_no_rebuild_is_left(db);
}

fn an_old_version_comes_back_only_by_the_subcommand(db: &Db) {
    let (_chain, node) = deposits(30);
    for version in [1, 2] {
        ledger(version, &node, db, TO_TIP).finish().succeeded();
    }
    ledger(1, &node, db, TO_TIP).finish().exited(1, &["built by its version 2", "rebuild ledger"]);
    assert_eq!(whole_ledger(db), (2, 30));
    ledger(1, &node, db, "rebuild ledger").finish().succeeded();
    assert_eq!(whole_ledger(db), (1, 30));
}

/// Indexes with version 1, and leaves a rebuild for version 2 halfway.
fn begin_rebuild(node: &Node, db: &Db) {
    ledger(1, node, db, TO_TIP).finish().succeeded();
    let gate = NamedTempFile::new().unwrap();
    let failing = gated(&gate, node, db, "");
    db.wait_for("ledger/rebuild", GATED_AMOUNT - 1);
    failing.signal("TERM");
    failing.finish().succeeded();
}

fn a_rebuild_that_was_given_up_holds_back_no_repair_and_no_pruning(db: &Db) {
    let (_chain, node) = deposits(120);
    begin_rebuild(&node, db);
    ledger(1, &node, db, "drop ledger/rebuild").finish().succeeded();
    check_no_rebuild_is_left(db);

    begin_rebuild(&node, db);
    ledger(1, &node, db, &format!("{TO_TIP} --keep deposit=10blocks")).finish().succeeded();
    assert_eq!(db.checkpoint("deposit/pruned"), Some(110));
    db.execute(
        "UPDATE deposit SET amount = 0 WHERE block_height = 115; UPDATE total SET amount = 0",
    );
    ledger(1, &node, db, "refetch deposit").finish().succeeded();
    assert_eq!(whole_ledger(db), (1, 120));
    check_no_rebuild_is_left(db);
}

fn rows_that_are_deleted_during_a_rebuild_keep_it_from_going_live(db: &Db) {
    let (_chain, node) = deposits(120);
    begin_rebuild(&node, db);
    db.execute("DELETE FROM deposit WHERE block_height = 100");
    let new = ledger(2, &node, db, "");
    new.wait_for_line("have been deleted from `deposit`");
    assert_eq!(whole_ledger(db), (1, 120));
    ledger(2, &node, db, "refetch deposit").finish().succeeded();
    wait_until("version 2 is live", || whole_ledger(db) == (2, 120));
}

#[test]
fn the_old_replica_keeps_the_old_tables_current_until_the_swap() {
    let ((chain, node), db) = (deposits(100), &Db::postgres());
    let old = ledger(1, &node, db, "--listen 0");
    db.wait_for("ledger", 100);
    let gate = NamedTempFile::new().unwrap();
    let new = gated(&gate, &node, db, "--listen 0");
    db.wait_for("ledger/rebuild", GATED_AMOUNT - 1);

    // It restarts in the middle of the deploy, and takes nothing back.
    drop(old);
    let old = ledger(1, &node, db, "--listen 0");
    deposit(&chain, 30);
    db.wait_for("ledger", 130);
    assert_eq!(whole_ledger(db), (1, 130));
    Api::of(&old).wait_for("/ready", r#""ready":true"#);

    while_reading(db, || {
        drop(gate);
        wait_until("the swap is done", || {
            deposit(&chain, 1);
            whole_ledger(db).0 == 2
        });
        deposit(&chain, 10);
        db.wait_for("ledger", chain.tip());
    });
    for replica in [&old, &new] {
        Api::of(replica).wait_for("/ready", r#""ready":true"#);
        assert!(!replica.output().contains("ERROR"), "{}", replica.output());
    }
    drop(old);
    ledger(1, &node, db, "").wait_for_line("a later version runs it on another replica");
    assert_eq!(whole_ledger(db).0, 2);
    check_no_rebuild_is_left(db);
}

#[test]
fn a_table_that_is_replaced_keeps_what_its_users_have_added() {
    let ((_chain, node), db) = (deposits(40), &Db::postgres());
    ledger(1, &node, db, TO_TIP).finish().succeeded();
    // With a column that the struct lacks, the table cannot just be given the new rows.
    db.execute(
        "ALTER TABLE total ADD COLUMN old text;
         CREATE VIEW mine AS SELECT bucket, amount FROM total;
         CREATE VIEW outer_view AS SELECT sum(amount) AS amount FROM mine;
         CREATE INDEX by_amount ON total (amount) WHERE amount > 0;
         ALTER TABLE total ADD CONSTRAINT positive CHECK (amount > 0);
         COMMENT ON COLUMN total.amount IS 'it''s mine';
         GRANT SELECT ON total TO pg_monitor; GRANT UPDATE (amount) ON total TO PUBLIC;
         ALTER TABLE total ENABLE ROW LEVEL SECURITY; CREATE POLICY large ON total USING (amount > 9)",
    );
    let additions = || {
        [
            db.sorted("indexdef", "pg_indexes WHERE tablename = 'total'"),
            db.sorted(
                "conname",
                "pg_constraint WHERE conrelid = 'total'::regclass AND contype <> 'n'",
            ),
            db.sorted("relacl, relrowsecurity", "pg_class WHERE relname = 'total'"),
            db.sorted(
                "attname, attacl",
                "pg_attribute WHERE attrelid = 'total'::regclass AND attacl IS NOT NULL",
            ),
            db.sorted("description", "pg_description WHERE objoid = 'total'::regclass"),
            db.sorted("policyname, qual", "pg_policies WHERE tablename = 'total'"),
        ]
    };
    let (before, table) = (additions(), db.value("oid", "pg_class WHERE relname = 'total'"));
    assert!(before.iter().all(|lines| !lines.is_empty()));

    // A reader that has the table in use holds the swap up, and is not held up itself.
    let new = db.holding("BEGIN; SELECT * FROM outer_view", || {
        let new = ledger(2, &node, db, "");
        new.wait_for_line("the swap waits");
        assert_eq!(whole_ledger(db), (1, 40));
        new
    });
    while_reading(db, || new.wait_for_line("version 2 is now live"));
    assert_ne!(db.value("oid", "pg_class WHERE relname = 'total'"), table);
    assert_eq!(additions(), before);
    assert_eq!(db.value("amount", "outer_view"), (40 * 41).to_string());
    check_no_rebuild_is_left(db);
}
