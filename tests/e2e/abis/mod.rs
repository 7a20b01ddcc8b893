//! ABIs and IDLs in each form that people keep them in, from the file to the stored rows.

mod solana;
mod sui;
mod supra;

use std::fs;

use crate::support::{Db, Package};

/// Saves a file beside `project`, and returns its path.
fn save(project: &Package, name: &str, content: impl AsRef<[u8]>) -> String {
    let path = project.root.with_file_name(name);
    fs::write(&path, content).unwrap();
    path.display().to_string()
}

/// Runs the program of `project` over all that the node at `url` has, and checks that nothing fails.
fn index(project: &Package, url: &str, db: &Db) {
    let range = "--first-block 0 --last-block latest";
    project.run(&format!("--rpc-url {url} --database-url {} {range}", db.url)).succeeded();
    assert_eq!(db.rows("ingestion_errors", "reason"), [""; 0]);
}

#[test]
fn a_file_that_is_no_abi_is_told_what_its_chain_accepts() {
    let project = Package::planned("refused");
    let chains = [
        ("supra", "0x1", "a Move module's ABI"),
        ("sui", "0x1", "normalized modules"),
        ("solana", "11111111111111111111111111111112", "from Anchor of any version or from Codama"),
    ];
    let files = [
        ("package.json", r#"{"name": "app", "version": "1"}"#, "it holds no ABI"),
        ("failed.json", r#"{"error": {"message": "Not found"}}"#, "a node's error: Not found"),
        ("page.json", "<html>", "it is not JSON"),
        ("types.ts", "export type Shop = { events: [] };", "none of its constants is an ABI"),
    ];
    for (chain, event, accepted) in chains {
        for (name, text, problem) in files {
            let file = save(&project, name, text);
            let arguments = format!("--chain {chain} --event {event} --abi {file}");
            project.scaffold(&arguments).exited(1, &[name, problem, accepted]);
        }
    }
    let of_sui = save(&project, "sui.json", r#"{"address": "0x1", "name": "m", "structs": {}}"#);
    project.scaffold(&format!("--event 0x1 --abi {of_sui}")).exited(1, &["pass `--chain sui`"]);
}
