//! From a contract to a running indexer, with real builds.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use supra_indexer_testkit::supra::samples::event_abi;
use supra_indexer_testkit::supra::{Chain, Node, samples};

use crate::support::{Db, Package, Process, chain_data};

pub fn builds_cleanly(package: &Package) {
    package.plain_cargo("fmt --check").succeeded();
    let output = package.build().succeeded();
    assert!(!output.contains("warning"), "{output}");
}

fn module(address: &str, name: &str, structs: &[Value]) -> Value {
    json!({"address": address, "name": name, "structs": structs})
}

#[test]
fn a_user_scaffolds_indexes_changes_a_struct_and_keeps_the_rows() {
    let chain = Chain::new();
    chain.publish(&samples::coin_abi());
    chain.publish(&module("0xa", "pool", &[event_abi("Opened", &[("fee", "0xb::fees::Fee")])]));
    chain.publish(&module("0xb", "fees", &[event_abi("Fee", &[("bps", "u16")])]));
    chain.emit(3, "0x1", "0xa::pool::Opened", &json!({"fee": {"bps": 30}}));
    chain.compute(samples::DEPOSIT, 20, |n| n, samples::deposit);
    chain.grow_to(9);
    let (node, package) = (Node::start(&chain), Package::planned("whole-loop"));
    let (source, file) = (format!("--rpc-url {}", node.url()), "src/events/coin.rs");
    let run =
        |flags: &str| package.run(&format!("{source} --last-block latest --tip-lag 0s {flags}"));

    package
        .scaffold(&format!("--event 0x1::con::CoinDeposit {source}"))
        .exited(1, &["did you mean `coin`?"]);
    package.scaffold(&format!("--event 0x01::coin::CoinDeposit {source}")).succeeded();
    package.scaffold(&format!("--event 0x1::coin {source}")).exited(1, &["exists already"]);
    package.edit(file, "    pub amount: u64,\n", "    // A note by hand.\n");
    package.cli("migrate generate fewer --allow-drop").succeeded();
    builds_cleanly(&package);
    run("").succeeded();
    let db = Db::at(format!("sqlite://{}/indexer.db", package.root.display()));
    let first_rows = db.rows("coin_deposit", "tx_hash, account");
    assert_eq!(first_rows.len(), 10);

    package.edit(file, "hand.\n", "hand.\n    pub amount: Option<u64>,\n");
    package
        .build()
        .exited(101, &["has no column `amount`", "supra-indexer migrate generate add_amount"]);
    package.cli("migrate generate add_amount").succeeded();
    package.cli(&format!("add dex::pool {source} --contract-address dex=0xa")).succeeded();
    assert!(package.read(file).contains("A note by hand"));
    builds_cleanly(&package);
    chain.grow_to(19);
    run("").exited(2, &["--contract-address dex=0x"]);
    run("--contract-address dex=0xa")
        .exited(0, &["CoinDeposit resumes at block 10", "Opened starts at block 0"]);
    assert_eq!(db.rows("coin_deposit", "tx_hash, account")[..10], first_rows);
    assert_eq!(db.try_lines("count(*), count(amount)", "coin_deposit").unwrap(), ["20 10"]);
    assert_eq!(db.rows("opened", "fee"), [r#"{"bps":30}"#]);

    // An edit to an ABI alone, or to the lock alone, runs the checks again.
    package.edit("abi/0xb/fees.json", "u16", "u32");
    package.build().exited(101, &["`fee.bps` is `u16` here, but `u32` on chain"]);
    package.cli(&format!("abi pull {source}")).exited(0, &["abi/0xb/fees.json"]);
    package.build().succeeded();
    package.edit("indexer.lock", "Option<u64>", "Option<u128>");
    package.build().exited(101, &["`Option<u128>` in indexer.lock"]);
}

#[test]
fn awkward_abis_give_code_that_builds() {
    let long = "x".repeat(70);
    let names = [
        "type",
        "self",
        "fn",
        "tokenId",
        "token_id",
        "block_height",
        "event_block_height",
        "table",
        "_",
        "0",
        &long,
    ];
    let mut fields: Vec<_> = names.map(|name| (name, "u8")).into();
    fields.extend([
        ("own", "0xa::main::Option"),
        ("far", "vector<0xc::far::Away>"),
        ("odd", "|u8|\n}; fn injected() {"),
        ("twice", "0x1::option::Option<0x1::option::Option<u8>>"),
    ]);
    let mut generic = event_abi("Generic", &[("value", "T0")]);
    generic["generic_type_params"] = json!([{}]);
    let others = ["Option", "Swap", "SwapRow", "BlockHeights", "lower_case", "Self", "Match"]
        .map(|name| event_abi(name, &[("dummy_field", "bool")]));
    let first =
        module("0xa", "main", &[&[event_abi("Odd", &fields), generic], &others[..]].concat());
    let second = json!({"bytecode": "0x", "abi": module("0xb", "main", &others[1..2])});

    let package = Package::planned("awkward");
    let file = package.root.with_file_name("abis.json");
    fs::write(&file, json!([first, second]).to_string()).unwrap();
    let arguments =
        format!("--event 0xa::main 0xb::main 0xa::main::Generic<u64> --abi {}", file.display());
    package.scaffold(&arguments).exited(0, &["Skipped `Generic`: it is generic"]);
    let source = package.read("src/events/main.rs");
    assert!(source.contains("// Kept as JSON: the ABI of `0xc::far`"), "{source}");
    // The ABI's text stands only in a comment, and its line end is escaped.
    assert_eq!(
        Vec::from_iter(source.lines().filter(|line| line.contains("injected"))),
        [r"    // Kept as JSON: the type `|u8|\n}; fn injected() {` is not supported."]
    );
    assert_eq!(package.read("src/main.rs").matches(".index::<").count(), 10);
    builds_cleanly(&package);
}

#[test]
fn add_builds_on_what_the_project_has() {
    let fields = [("pool", "0xa::m::Pool"), ("fee", "0xa::m::Fee")];
    let structs = [
        event_abi("Swap", &fields[..1]),
        event_abi("Mint", &fields),
        event_abi("Pool", &[]),
        event_abi("Fee", &[]),
    ];
    let package = Package::planned("grown");
    let file = package.root.with_file_name("abi.json");
    fs::write(&file, module("0xa", "m", &structs).to_string()).unwrap();
    package.scaffold(&format!("--event 0xa::m::Swap --abi {}", file.display())).succeeded();
    package.write("src/lib.rs", "pub mod events;\n\npub struct Fee;\n");
    package.edit("src/main.rs", "mod events;", "use grown::events;");
    package.edit("src/events/m.rs", "prelude::*;\n", "prelude::*;\n\npub use crate::Fee;\n");

    package.cli("add 0xa::m::Mint 0xa::m::Swap").exited(0, &["Skipped `0xa::m::Swap`"]);
    assert!(package.read("src/events/m.rs").contains("pub pool: Pool,\n    pub fee: FeeValue,"));
    builds_cleanly(&package);
}

#[test]
fn a_wide_event_turns_on_its_feature() {
    let names: Vec<_> = (0..70).map(|n| format!("field_{n}")).collect();
    let fields: Vec<_> = names.iter().map(|name| (&**name, "u8")).collect();
    let package = Package::planned("wide");
    let file = package.root.with_file_name("abi.json");
    fs::write(&file, module("0xa", "m", &[event_abi("Wide", &fields)]).to_string()).unwrap();
    package.scaffold(&format!("--event 0xa::m --abi {}", file.display())).succeeded();
    assert!(package.read("src/events/m.rs").contains("`field_61` is left out"));
    assert!(package.read("Cargo.toml").contains(r#"features = ["64-column-tables"]"#));
    package.cargo("clippy --offline -- -D warnings").succeeded();
}

/// One project takes all the JSON files, since a build is what costs time.
#[test]
#[ignore = "needs recorded chain data in $CHAIN_DATA"]
fn every_real_abi_gives_code_that_builds() {
    let folders = ["supra/abi", "supra/aptos-supplement"]
        .map(|folder| fs::read_dir(chain_data(folder)).unwrap());
    let mut files: Vec<_> =
        folders.into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| !file.file_name().unwrap().to_string_lossy().starts_with("events-"));
    files.sort();
    assert_eq!(files.len(), 14);

    let package = Package::planned("real-abi");
    for file in files {
        let json: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        let modules = json.as_array().map_or(vec![&json], |wrappers| {
            wrappers.iter().map(|wrapper| &wrapper["abi"]).collect()
        });
        let addresses: BTreeSet<_> =
            modules.iter().map(|abi| abi["address"].as_str().unwrap()).collect();
        let arguments = format!("{} --abi {}", Vec::from_iter(addresses).join(" "), file.display());
        match package.root.exists() {
            true => package.cli(&format!("add {arguments}")).exited(0, &["Wrote src/events/"]),
            false => package.scaffold(&format!("--event {arguments}")).succeeded(),
        };
    }
    builds_cleanly(&package);

    // This is another version of a module that the first project has.
    let (package, file) = (Package::planned("surf"), chain_data("supra/abi-ts/surf-coin-abi.ts"));
    package.scaffold(&format!("--event 0x1 --abi {}", file.display())).succeeded();
    let source = package.read("src/events/coin.rs");
    assert!(source.contains("pub struct WithdrawEvent {\n    pub amount: u64,\n}"), "{source}");
    builds_cleanly(&package);
}

#[test]
fn blank_variables_count_as_not_given() {
    let package = Package::planned("blank");
    let folder = package.root.parent().unwrap();
    fs::write(folder.join("coin.json"), samples::coin_abi().to_string()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_test-cli"));
    command.current_dir(folder).args([
        "new",
        "blank",
        "--event",
        "0x1::coin",
        "--abi",
        "coin.json",
    ]);
    command.envs(
        ["NETWORK", "RPC_URL", "HEADER", "CONTRACT_ADDRESS"]
            .map(|name| (format!("INDEXER_{name}"), "")),
    );
    Process::start(&mut command).finish().succeeded();
    assert!(package.read("src/events/coin.rs").contains("struct CoinDeposit"));
}

#[test]
fn completions_name_the_subcommands() {
    crate::support::cli(&std::env::temp_dir(), "completions bash")
        .exited(0, &["generate", "--allow-drop"]);
}

#[test]
fn a_call_is_scaffolded_and_the_compiler_compares_it_and_a_view_with_the_abi() {
    let chain = samples::exchange(7, 1);
    let mut router = samples::router_abi();
    let functions = router["exposed_functions"].as_array_mut().unwrap();
    functions.push(samples::function_abi("quote", 1, &["u64"], &["u128", "bool"]));
    chain.publish(&router);
    chain.answer_view("0xde::router::quote", |_, arguments| Ok(json!([arguments[0], true])));
    let (node, package) = (Node::start(&chain), Package::planned("calls"));
    let source = format!("--rpc-url {}", node.url());
    package
        .scaffold(&format!("--call 0xde::router::swop {source}"))
        .exited(1, &["did you mean `swap`?"]);
    package.scaffold(&format!("--call 0xde::router {source}")).succeeded();

    let file = "src/events/router.rs";
    let view = "
#[derive(SupraView)]
#[supra(view = \"0xde::router::quote\")]
pub struct Quote {
    #[supra(type_arg)]
    pub coin: String,
    #[supra(arg)]
    pub amount: u64,
    pub worth: u128,
}
";
    package.write(file, &(package.read(file) + view));
    let keys = "|swap| vec![(swap.type_args[0].clone(), swap.arg_0)]";
    package.edit(
        "src/main.rs",
        ".run()",
        &format!(".lookup::<events::router::Quote, events::router::Swap>({keys}).run()"),
    );
    package.cli("migrate generate quotes").succeeded();
    assert!(!package.build().succeeded().contains("warning"));
    package.run(&format!("{source} --last-block latest --tip-lag 0s")).succeeded();
    let db = Db::at(format!("sqlite://{}/indexer.db", package.root.display()));
    assert_eq!(db.sorted("success, count(*)", "swap GROUP BY success"), ["0 1", "1 7"]);
    assert_eq!(db.value("count(*)", "quote JOIN swap ON arg_0 = amount AND amount = worth"), "8");

    package.edit(file, "arg_1: u64", "arg_1: Address");
    package.edit(file, "worth: u128", "worth: String");
    package.build().exited(
        101,
        &[
            "`arg_1` is `Address` here, but `u64` on chain",
            "`worth` is `String` here, but `u128` on chain",
        ],
    );
}
