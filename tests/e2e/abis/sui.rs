//! Sui packages, from files and from a node.

use serde_json::{Value, json};
use supra_indexer_testkit::sui::{self, Chain, Datatype, Node, Transaction};

use super::{index, save};
use crate::scaffolding::builds_cleanly;
use crate::support::{Db, Package, chain_data};

/// The events that `project` has structs for.
fn events(project: &Package) -> Vec<String> {
    let sources = project.files().into_iter().filter(|(path, _)| path.starts_with("src/events/"));
    let source: String = sources.map(|(_, text)| text).collect();
    let types = source.split("event = \"").skip(1).map(|rest| rest.split('"').next().unwrap());
    let mut types: Vec<_> = types.map(str::to_owned).collect();
    types.sort();
    types
}

/// A normalized module at `0xa`, in which an upgrade added `Later`.
fn normalized() -> String {
    let named = |address, module, name, arguments: Value| json!({"Struct": {"address": address, "module": module, "name": name, "typeArguments": arguments}});
    let event = |ty: Value| json!({"abilities": {"abilities": ["Copy", "Drop"]}, "fields": [{"name": "value", "type": ty}]});
    let variants = json!({"Buy": [], "Sell": []});
    let module = json!({
        "address": "0xa", "name": "pool",
        "structs": {
            "First": event(named("0x2", "vec_map", "VecMap", json!(["U8", "Bool"]))),
            "Later": event(named("0xa", "pool", "Side", json!([]))),
            "Unsure": event(named("0xa", "pool", "Sorted", json!([]))),
        },
        "enums": {
            "Side": {"variants": variants, "variantDeclarationOrder": ["Sell", "Buy"]},
            "Sorted": {"variants": variants},
        },
    });
    json!({"jsonrpc": "2.0", "result": {"pool": module}}).to_string()
}

#[test]
fn saved_packages_give_the_right_rows() {
    let (project, chain, db) = (Package::planned("saved-sui"), Chain::new(), Db::sqlite());
    let file = save(&project, "pool.json", normalized());
    project.scaffold(&format!("--chain sui --event 0xb::pool::Later --abi {file}")).succeeded();
    project.cli(&format!("add 0xa::pool::First 0xa::pool::Unsure --abi {file}")).exited(
        0,
        &["one that an upgrade added", "`Sorted` cannot be read: the file does not give the order"],
    );

    // The third version of a package that began at 0xc. Its second, 0xd, added both types.
    let fee = json!({"name": "fee", "type": {"type": "DATATYPE", "typeName": "0xc::vault::Fee"}});
    let datatypes = json!([
        {"name": "Paid", "typeName": "0xe::vault::Paid", "definingId": "0xd", "abilities": ["COPY", "DROP"], "fields": [fee]},
        {"name": "Fee", "typeName": "0xe::vault::Fee", "definingId": "0xd", "fields": [{"name": "bps", "type": {"type": "U16"}}]},
    ]);
    let modules = json!([{"name": "vault", "datatypes": datatypes}]);
    let descriptors =
        json!({"package": {"storageId": "0xe", "originalId": "0xc", "modules": modules}});
    let vault = save(&project, "vault.json", descriptors.to_string());
    project.cli(&format!("add 0xe --abi {vault}")).exited(0, &["keeps the address 0xd"]);
    project.cli(&format!("abi pull --abi {file} --abi {vault}")).exited(0, &["up to date"]);
    assert_eq!(events(&project), ["0xa::pool::First", "0xb::pool::Later", "0xd::vault::Paid"]);

    builds_cleanly(&project);
    chain.push_checkpoint([Transaction::new("0x1")
        .emit("0xa::pool::First", vec![1, 5, 1])
        .emit("0xb::pool::Later", vec![0])
        .emit("0xd::vault::Paid", vec![30, 0])]);
    index(&project, &Node::start(&chain).url(), &db);
    assert_eq!(db.rows("first", "value"), [r#"{"contents":[{"key":5,"value":true}]}"#]);
    assert_eq!(db.rows("later", "value"), [r#"{"__variant__":"Sell"}"#]);
    assert_eq!(db.rows("paid", "fee"), [r#"{"bps":30}"#]);
}

#[test]
fn only_the_event_that_is_named_takes_the_address_of_an_upgrade() {
    let project = Package::planned("moved");
    let file = save(&project, "pool.json", normalized());
    project.scaffold(&format!("--chain sui --event 0xa 0xb::pool::Later --abi {file}")).succeeded();
    assert_eq!(events(&project), ["0xa::pool::First", "0xb::pool::Later"]);
    project.cli("add 0xb::pool::First").exited(1, &["has no event `First`"]);
    project.cli(&format!("add 0xb::pool::First --abi {file}")).exited(0, &["is taken to be"]);
    assert_eq!(events(&project), ["0xa::pool::First", "0xb::pool::First", "0xb::pool::Later"]);
}

#[test]
fn a_node_gives_a_whole_package_and_corrects_a_file() {
    let chain = Chain::new();
    let event = |name| Datatype::structure(name, &[("value", "u8")]);
    let first = sui::Package::new("0xa").with(event("0xa::pool::First"));
    chain.publish(&first);
    chain.publish(
        &first.upgrade("0xb").with(event("0xb::pool::Later")).with(event("0xb::fees::Paid")),
    );
    let node = Node::start(&chain);
    let source = format!("--chain sui --rpc-url {}", node.url());

    let newest = Package::planned("newest");
    newest.scaffold(&format!("--event 0xc {source}")).exited(1, &["no package `0xc`"]);
    newest.scaffold(&format!("--event 0xb {source}")).succeeded();
    assert_eq!(events(&newest), ["0xa::pool::First", "0xb::fees::Paid", "0xb::pool::Later"]);

    let checked = Package::planned("checked");
    let file = save(&checked, "pool.json", normalized());
    checked
        .scaffold(&format!("--event 0xa --abi {file} {source}"))
        .exited(0, &["the node has no `pool::Later`", "newest version"]);
    assert_eq!(events(&checked), ["0xa::pool::First"]);
}

/// One project takes them all, since a build is what costs time.
#[test]
#[ignore = "needs recorded chain data in $CHAIN_DATA"]
fn every_real_package_gives_code_that_builds() {
    const ORACLE: &str = "0x1e2b124f746a339b3cf99b9f969393a96594519aafb1d06517aacfeeae20e7a5";
    let file = |name: &str| chain_data(&format!("sui/abi/{name}.json")).display().to_string();
    let [project, converted] = ["normalized-array", "descriptors-converted"].map(|name| {
        let project = Package::planned("real-sui");
        project.scaffold(&format!("--chain sui --event {ORACLE} --abi {}", file(name))).succeeded();
        project
    });
    assert_eq!(project.read("src/events/oracle.rs"), converted.read("src/events/oracle.rs"));

    // Each file, its package, and how many of its structs and enums could be events and can be read.
    let packages = [
        ("descriptors", "0x7f7a37c826c88bcfe9aecc042453395ddfa9df6f29cb7c97590bf86cf2b0a75e", 3),
        ("normalized-enums", "0x2", 4),
        (
            "normalized-envelope",
            "0x3164fcf73eb6b41ff3d2129346141bd68469964c2d95a5b1533e8d16e6ea6e13",
            5,
        ),
        (
            "normalized-map",
            "0x6104e610f707fe5f1b3f34aa274c113a6b0523e63d5fb2069710e1c2d1f1fd1c",
            10,
        ),
    ];
    for (name, address, count) in packages {
        let before = events(&project).len();
        let output = project.cli(&format!("add {address} --abi {}", file(name))).succeeded();
        assert_eq!(events(&project).len() - before, count, "{output}");
    }
    assert!(project.read("src/events/coin_registry.rs").contains("    Unclaimed,\n    Deleted,\n"));
    builds_cleanly(&project);
}
