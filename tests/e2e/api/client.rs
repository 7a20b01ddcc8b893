//! The generated TypeScript client, compiled by `tsc --strict` and run against the real server.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use supra_indexer_testkit::supra::Node;
use supra_indexer_tests::queries::REMOVE;

use super::dashboard::check;
use super::tables::holdings;
use super::{Served, deposits};
use crate::state::step;
use crate::support::{Api, Db, Process, checkout, command, free_port, wait_until};

/// Makes `folder` a package that has the client of `program`.
pub(super) fn write_client(folder: &Path, program: &str, db: &Db, flags: &str) {
    fs::create_dir_all(folder).unwrap();
    let printed = command(program, "", db, &format!("client typescript {flags}")).output().unwrap();
    assert!(printed.status.success(), "{printed:?}");
    fs::write(folder.join("client.ts"), printed.stdout).unwrap();
    fs::write(folder.join("package.json"), r#"{ "type": "module" }"#).unwrap();
}

/// Compiles `source`, which is a path from `tests`, beside the client of `program`. Returns their folder.
fn compile(program: &str, db: &Db, flags: &str, source: &str) -> PathBuf {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("client").join(program);
    write_client(&folder, program, db, flags);
    fs::copy(tests.join(source), folder.join("main.ts")).unwrap();
    check_types(&folder);
    folder
}

/// Compiles the `main.ts` in `folder`.
pub(crate) fn check_types(folder: &Path) {
    let options = "--strict --noUncheckedIndexedAccess --exactOptionalPropertyTypes --declaration \
                   --target es2022 --module es2022 --moduleResolution bundler main.ts";
    run_tsc(folder, options);
}

pub(crate) fn run_tsc(folder: &Path, options: &str) {
    let mut tsc = Command::new(checkout().join("tests/dashboard/node_modules/.bin/tsc"));
    Process::start(tsc.args(options.split_whitespace()).current_dir(folder)).finish().succeeded();
}

#[test]
fn it_is_typed_exact_and_reconnects_in_node_and_in_a_browser() {
    let db = Db::sqlite();
    let chain = holdings([i128::MIN, 2, i128::MAX]);
    deposits(&chain, [u64::MAX]);
    drop(Served::start(&chain, &db, ""));
    db.execute("CREATE VIEW names AS SELECT label AS \"a name\" FROM holding");
    let own_table = "--serve-table names";
    let folder = compile("queries", &db, own_table, "dashboard/client-checks.ts");
    let node = Node::start(&chain);
    let flags = format!("--listen {} {own_table} --api-token sesame --cors-origin *", free_port());
    let start = || {
        let process = Process::start(&mut command("queries", &node.url(), &db, &flags));
        (Api::of(&process), process)
    };

    let (api, mut server) = start();
    check("openapi", &api, &folder).finish().succeeded();
    for scenario in ["client-in-node", "client-in-browser"] {
        let mut client = check(scenario, &api, &folder);
        let mut wait_for =
            |cue: &str| wait_until(cue, || client.output().contains(cue) || client.has_exited());
        wait_for("change\n");
        chain.push_events(&[step(1, 9, "live", 1, None)]);
        wait_for("restart\n");
        drop(server);
        chain.push_events(&[step(REMOVE, 9, "live", 0, None)]);
        server = start().1;
        client.finish().succeeded();
    }
}
