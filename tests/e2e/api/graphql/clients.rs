//! The clients that people use: the audits of `graphql-http`, `graphql-ws`, and the types of `graphql-codegen`.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::{Served, small_chain, start};
use crate::state::step;
use crate::support::{Db, Process, command, wait_until};

#[test]
fn real_clients_pass_their_checks() {
    let db = Db::sqlite();
    let Served { chain, api, .. } = &start(&small_chain(), &db, "--api-token sesame");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("graphql");
    fs::create_dir_all(&folder).unwrap();
    let printed = command("relations", "", &db, "client graphql").output().unwrap();
    assert!(printed.status.success(), "{printed:?}");
    fs::write(folder.join("schema.graphql"), printed.stdout).unwrap();

    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("dashboard/graphql/check.mjs");
    let url = format!("http://{}/graphql", api.address);
    let mut client = Process::start(Command::new("node").arg(script).arg(url).arg(folder));
    wait_until("it has subscribed", || client.output().contains("push\n") || client.has_exited());
    chain.push_events(&[step(1, 1, "lead", i128::MIN, None)]);
    client.finish().succeeded();
}
