//! Move ABIs in TypeScript, and whole packages.

use serde_json::{Value, json};
use supra_indexer_testkit::supra::samples::{coin_abi, event_abi};
use supra_indexer_testkit::supra::{Chain, Fault, Node, Version};

use super::save;
use crate::support::{Db, Package, Swaps, index};

fn module(name: &str, structs: &[Value]) -> Value {
    json!({"address": "0xa", "name": name, "structs": structs})
}

fn registered(project: &Package) -> usize {
    project.read("src/main.rs").matches(".index::<").count()
}

#[test]
fn the_form_and_encoding_of_a_file_change_nothing() {
    let json = format!("{:#}", module("m", &[event_abi("Swap", &[("amount", "u64")])]));
    let literal = json.replace("\"name\"", "name").replace('"', "'");
    let typescript = format!(
        "// Généré\nconst client = connect();\nconst watch = {{ events: [] }};\nexport const ABI = {literal} as const;\n"
    );
    let scaffold = |name: &str, content: &[u8]| {
        let project = Package::planned("same");
        let file = save(&project, name, content);
        project.scaffold(&format!("--event 0xA --abi {file}")).succeeded();
        [project.read("src/events/m.rs"), project.read("abi/0xa/m.json")]
    };
    let expected = scaffold("abi.json", json.as_bytes());
    assert!(expected[0].contains("pub amount: u64"));
    for (name, text) in [("abi.json", json), ("abi.ts", typescript)] {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for content in [text.as_bytes(), windows.as_bytes(), &utf16] {
            assert_eq!(scaffold(name, content), expected);
        }
    }
}

#[test]
fn code_in_an_abi_is_refused_by_its_line() {
    let project = Package::planned("code");
    let source = "export const ABI = {\n  address: env.ADDRESS,\n  name: 'm',\n  structs: [],\n};";
    let file = save(&project, "abi.ts", source);
    project
        .scaffold(&format!("--event 0xa --abi {file}"))
        .exited(1, &["`env.ADDRESS` on line 2 is code"]);
}

#[test]
fn a_flawed_struct_costs_only_its_own_event() {
    let project = Package::planned("flawed");
    let twice = event_abi("Twice", &[("a", "u8"), ("a", "u8")]);
    let structs = [twice, event_abi("Sound", &[("inner", "0xa::m::Twice")])];
    let reason = "`Twice` cannot be read: it declares the field `a` twice";
    let file = save(&project, "abi.json", module("m", &structs).to_string());
    project
        .scaffold(&format!("--event 0xa --abi {file}"))
        .exited(0, &["Skipped `Twice`: it declares the field `a` twice", reason]);
    assert_eq!(registered(&project), 1);
    assert!(project.read("src/events/m.rs").contains(&format!("// Kept as JSON: {reason}")));
}

#[test]
fn a_flaw_in_the_abi_of_a_node_does_not_stop_the_start() {
    let (swaps, db) = (Swaps::new(3, |n| n), Db::sqlite());
    let flawed = |name| json!({"name": name, "fields": [{"name": "no_type"}]});
    let pool =
        json!({"address": "0xde", "name": "liquidity_pool", "structs": [flawed("SwapEvent")]});
    swaps.chain.publish(&pool);
    swaps.chain.publish(&module("types", &[flawed("Everything"), flawed("Order")]));
    swaps.chain.publish(&coin_abi());
    let node = Node::start(&swaps.chain);
    index(&node, &db, "").exited(0, &["is not checked against the node's ABI"]);
    swaps.check(&db);
}

#[test]
fn a_node_gives_every_page_of_a_package() {
    let chain = Chain::new();
    chain.publish(&coin_abi());
    // Two full pages, with an event at each end of each.
    for n in 0..200 {
        let events = [0, 99].contains(&(n % 100)).then(|| event_abi("Swap", &[]));
        chain.publish(&module(&format!("m{n:03}"), events.as_slice()));
    }
    let node = Node::start(&chain);
    let scaffold = |project: &Package, address: &str| {
        project.scaffold(&format!("--event {address} --rpc-url {}", node.url()))
    };
    for version in [Version::V11, Version::V12] {
        node.set(|node| node.version = version);
        let project = Package::planned("package");
        scaffold(&project, "0xb").exited(1, &["nothing is published at that address"]);
        scaffold(&project, "0xa").succeeded();
        assert_eq!(registered(&project), 4);
    }
    node.set(|node| node.fail_requests(|_| Some(Fault::NoCursor)));
    scaffold(&Package::planned("cut"), "0xa").exited(1, &["no whole list"]);
}
