//! Anchor and Codama IDLs.

use serde_json::{Value, json};
use supra_indexer_testkit::solana::{
    Carrier, Chain, Event, Invocation, Node, Transaction, samples,
};

use super::{index, save};
use crate::scaffolding::builds_cleanly;
use crate::support::{Db, Package, chain_data};

fn emit(chain: &Chain, program: &str, event: Event) {
    chain.push_slot([Transaction::emitting(program, Carrier::Log, event)]);
}

/// An IDL in the old format, with the fields of each event as names and types.
fn idl(title: &str, address: &str, events: &[(&str, &[(&str, Value)])]) -> Value {
    let event = |(name, fields): &(&str, &[(&str, Value)])| {
        let fields = fields.iter().map(|(name, ty)| json!({"name": name, "type": ty}));
        json!({"name": name, "fields": Value::from_iter(fields)})
    };
    let events = Value::from_iter(events.iter().map(event));
    json!({"name": title, "metadata": {"address": address}, "events": events})
}

fn json_rows(db: &Db, table: &str, column: &str) -> Value {
    let parse = |text: String| serde_json::from_str(&text).unwrap_or(Value::String(text));
    db.rows(table, column).into_iter().map(parse).collect()
}

#[test]
fn an_awkward_idl_gives_the_right_rows() {
    let (project, program) = (Package::planned("awkward-idl"), samples::PROGRAM);
    let collections = [
        ("balances", json!({"hashMap": ["string", "u64"]})),
        ("limits", json!({"bTreeMap": ["u8", {"tuple": ["bool", "i16"]}]})),
        ("tags", json!({"bTreeSet": "u16"})),
        ("change", json!({"option": {"option": "u32"}})),
    ];
    let names = [
        ("_pad", json!("u8")),
        ("pad", json!("u16")),
        ("pad", json!("i8")),
        ("fee %", json!("u8")),
    ];
    let wide = [("kept", json!({"option": "u8"})), ("wide", json!("i256")), ("last", json!("u8"))];
    let events =
        [("Held", &collections[..]), ("odd-names", &names), ("Cut", &wide), ("Lost", &wide[1..])];
    let file = save(&project, "idl.json", idl("shop", program, &events).to_string());
    project.scaffold(&format!("--chain solana --event {program} --abi {file}")).exited(
        0,
        &[
            "Left `wide` and any later fields out of",
            "Lost`, because of its field `wide`: the type `i256` is not supported",
        ],
    );

    // A map or a set of the standard library reads the same bytes, and needs no migration.
    let source = "src/events/shop.rs";
    project.edit(source, "Vec<HeldBalancesEntry>", "HashMap<String, u64>");
    project.edit(source, "Vec<u16>", "BTreeSet<u16>");
    project.edit(source, "use supra", "use std::collections::{BTreeSet, HashMap};\n\nuse supra");
    project.edit(
        source,
        "pub struct HeldBalancesEntry",
        "#[allow(dead_code)]\npub struct HeldBalancesEntry",
    );
    project.cli("migrate check").succeeded();
    builds_cleanly(&project);

    let chain = Chain::new();
    let balances = [&[1, 0, 0, 0, 1, 0, 0, 0, b'a'][..], &u64::MAX.to_le_bytes()].concat();
    let (limits, tags) = ([1, 0, 0, 0, 3, 1, 0xfe, 0xff], [2, 0, 0, 0, 5, 0, 0, 1]);
    for change in [&[0][..], &[1, 0], &[1, 1, 7, 0, 0, 0]] {
        emit(
            &chain,
            program,
            Event::named("Held", &[&balances[..], &limits, &tags, change].concat()),
        );
    }
    emit(&chain, program, Event::named("odd-names", &[1, 2, 1, 0xff, 4]));
    emit(&chain, program, Event::named("Cut", &[&[1][..], &[9; 34]].concat()));
    let node = Node::start(&chain);
    for db in [Db::sqlite(), Db::postgres()] {
        index(&project, &node.url(), &db);
        let first = |column| json_rows(&db, "held", column)[0].clone();
        assert_eq!(first("balances"), json!([{"key": "a", "value": u64::MAX.to_string()}]));
        assert_eq!(first("limits"), json!([{"key": 3, "value": {"0": true, "1": -2}}]));
        assert_eq!(first("tags"), json!([5, 256]));
        assert_eq!(json_rows(&db, "held", "change"), json!(["NULL", [null], [7]]));
        assert_eq!(db.rows("odd_names", "pad_3, pad, pad_2, fee"), ["1 258 -1 4"]);
        assert_eq!(db.rows("cut", "kept"), ["9"]);
    }

    project.edit(source, "Option<Option<u32>>", "Option<Option<u16>>");
    project.edit(source, "HashMap<String, u64>", "HashMap<String, u32>");
    project.edit(source, "pub kept", "#[solana(trailing)]\n    pub kept");
    project.build().exited(
        101,
        &[
            "`kept` is an `Option` on chain too",
            "`Option<Option<u32>>` on chain",
            "`balances.value` is `u32` here, but `u64` on chain",
        ],
    );
}

#[test]
fn instructions_of_each_format_give_the_right_rows() {
    let [new, old, shank, codama] = &[11, 12, 13, 14].map(samples::address);
    let amount = json!([{"name": "amount", "type": "u16"}]);
    let group = |name: &str| json!({"name": name, "accounts": [{"name": "mint"}, {"name": "vault", "optional": true}]});
    let number = |format: &str| json!({"kind": "numberTypeNode", "format": format, "endian": "le"});
    let idls = [
        json!({"address": new, "metadata": {"name": "new"}, "instructions": [
            {"name": "trade", "discriminator": [7, 7, 7], "args": amount,
             "accounts": [{"name": "user", "signer": true}, group("base"), group("quote")]},
        ]}),
        json!({"name": "old", "metadata": {"address": old}, "instructions": [
            {"name": "addV2Stake", "args": amount, "accounts": [{"name": "stakePool", "isMut": true}]},
        ]}),
        json!({"name": "shank", "metadata": {"address": shank, "origin": "shank"}, "instructions": [
            {"name": "Burn", "args": amount, "accounts": [], "discriminant": {"type": "u8", "value": 9}},
            {"name": "Freeze", "args": [], "accounts": [{"name": "holder", "isOptional": true}]},
        ]}),
        json!({"kind": "rootNode", "standard": "codama", "program": {"name": "codama", "publicKey": codama, "instructions": [{
            "name": "payRent",
            "accounts": [{"name": "tenant", "isSigner": "either"}],
            "arguments": [
                {"name": "tag", "type": number("u32"), "defaultValue": {"kind": "numberValueNode", "number": 2}},
                {"name": "amount", "type": number("u16")},
            ],
            "discriminators": [{"kind": "fieldDiscriminatorNode", "name": "tag", "offset": 0}],
        }]}}),
    ];
    let project = Package::planned("instructions");
    let files = (0..)
        .zip(idls)
        .map(|(n, idl): (u8, _)| save(&project, &format!("{n}.json"), idl.to_string()));
    let files = Vec::from_iter(files).join(" --abi ");
    project
        .scaffold(&format!(
            "--chain solana --call {new} {old}::addV2Stake {shank} {codama} --abi {files}"
        ))
        .succeeded();
    builds_cleanly(&project);

    let [a, b, c, d] = &[1, 2, 3, 4].map(samples::address);
    let calls = [
        Invocation::of(new).data([7, 7, 7, 1, 0]).accounts(&[a, b, new, c, d, a]),
        Invocation::of(new).data([7, 7, 7, 2, 0, 0xff]).accounts(&[a, b]),
        Invocation::named(old, "add_v2_stake", &[3, 0]).accounts(&[b]),
        Invocation::of(shank).data([9, 4, 0]),
        Invocation::of(shank).data([1]).accounts(&[shank]),
        Invocation::of(codama).data([2, 0, 0, 0, 5, 0]).accounts(&[c]),
    ];
    let (chain, db) = (Chain::new(), Db::sqlite());
    chain.push_slot(calls.map(|call| Transaction::new().invoke(call)));
    index(&project, &Node::start(&chain).url(), &db);
    assert_eq!(
        db.rows(
            "trade",
            "amount, user, base_mint, base_vault, quote_mint, quote_vault, remaining_accounts"
        ),
        [format!(r#"1 {a} {b} NULL {c} {d} ["{a}"]"#), format!("2 {a} {b} NULL NULL NULL []")]
    );
    assert_eq!(db.rows("add_v2_stake", "amount, stake_pool"), [format!("3 {b}")]);
    assert_eq!([db.rows("burn", "amount"), db.rows("freeze", "holder")], [["4"], ["NULL"]]);
    assert_eq!(db.rows("pay_rent", "amount, tenant"), [format!("5 {c}")]);

    let source = "src/events/new.rs";
    project.edit(source, "amount: u16", "amount: u32");
    project.edit(source, "    #[solana(account)]\n    pub user: Pubkey,\n", "");
    project.edit("src/events/shank.rs", "holder: Option<Pubkey>", "holder: Pubkey");
    project.cli("migrate generate wrong --allow-drop");
    project.build().exited(
        101,
        &[
            "`amount` is `u32` here, but `u16` on chain",
            "`base_mint` is the account at position 1 of `trade`, and not at 0",
            "write `#[solana(account = 1)]`",
            "`holder` is optional on chain",
        ],
    );
}

#[test]
fn an_idl_serves_another_address_only_where_that_is_plain() {
    let project = Package::planned("copy");
    let [named, copy, third] = [1, 2, 3].map(samples::address);
    let file = |title: &str, address: &str, field: &str| {
        let idl = idl(title, address, &[("Tick", &[(field, json!("u8"))])]);
        save(&project, &format!("{title}.json"), idl.to_string())
    };
    let shop = file("shop", &named, "first");
    for programs in [format!("{named} {copy}"), format!("{copy} {third}")] {
        let refused = project.scaffold(&format!("--chain solana --event {programs} --abi {shop}"));
        assert!(!refused.exited(1, &["no IDL is given for"]).contains("--network"));
    }
    project
        .scaffold(&format!("--chain solana --event {copy} --abi {shop}"))
        .exited(0, &[&format!("is used for {copy}, though it names {named}")]);

    let saved = || project.read(&format!("abi/{copy}.json"));
    project.cli(&format!("abi pull --abi {}", file("shop", &named, "second"))).succeeded();
    assert!(saved().contains("second"));
    project.cli(&format!("abi pull --abi {}", file("bank", &third, "wrong"))).succeeded();
    assert!(saved().contains("second"));
    let unaddressed = file("nameless", "", "third");
    project.cli(&format!("abi pull --abi {unaddressed}")).succeeded();
    assert!(saved().contains("third"));
    project.cli(&format!("add {named}::tick --abi {shop}")).succeeded();
    project
        .cli(&format!("abi pull --abi {unaddressed}"))
        .exited(1, &["does not say which program"]);

    // Now that both programs are the project's, a shared name no longer says that they are alike.
    let of_copy = file("shop", &copy, "fourth");
    project.cli(&format!("abi pull --abi {of_copy}")).succeeded();
    project.cli(&format!("abi pull --abi {}", file("shop", &named, "fifth"))).succeeded();
    assert!(saved().contains("fourth"));
}

/// One project takes them all, since a build is what costs time.
#[test]
#[ignore = "needs recorded chain data in $CHAIN_DATA"]
fn recorded_idls_give_their_values() {
    const SHOP: &str = "AF2Cfm24Ra6N7MzKhfsf2JBgb7cKhfoeGgqBMPN86jrs";
    const COPY: &str = "FciD4i2WPEYinnKaCzFZAPTUsRxTCpJM6FyQmezmkkoj";
    const LIMIT_ORDER: &str = "j1o2qRpjcyUwEvwtcfhEQefh773ZgjxcVRry7LDqg5X";
    const PUMP: &str = "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P";
    let small = |path: &str| chain_data("../findings/inputs").join(path).display().to_string();
    let real = |name: &str| chain_data("solana/idl").join(name).display().to_string();
    let (project, chain, db) = (Package::planned("recorded-idls"), Chain::new(), Db::sqlite());
    let add = |event: &str, file: String| {
        let output = project.cli(&format!("add {event} --abi {file}")).succeeded();
        assert!(!output.contains("Skipped") && !output.contains("Left"), "{output}");
    };

    let unused_flaw = small("idl-duplicate-field/idl.json");
    project.scaffold(&format!("--chain solana --event {SHOP} --abi {unused_flaw}")).succeeded();
    emit(&chain, SHOP, Event::named("Sold", &7_u64.to_le_bytes()));
    // The next two name the same address as the first, so each gets one of its own.
    let [padded, zero_copy] = [1, 2].map(samples::address);
    add(&padded, small("idl-duplicate-field/in-event.json"));
    emit(&chain, &padded, Event::named("Sold", &[8, 0, 0, 0, 0, 0, 0, 0, 1, 2]));
    add(&zero_copy, small("idl-zero-copy-type-in-event/idl.json"));
    emit(
        &chain,
        &zero_copy,
        Event::named("Sold", &[&9_u64.to_le_bytes()[..], &[0xab; 16]].concat()),
    );
    add(&format!("{COPY}::Tick"), small("idl-other-address/idl.json"));
    emit(&chain, COPY, Event::named("Tick", &10_u64.to_le_bytes()));
    add(LIMIT_ORDER, real("codama_limit_order_v2.json"));
    let amounts = [1_u64, 2, 3, 4].map(u64::to_le_bytes).concat();
    emit(&chain, LIMIT_ORDER, Event::named("TradeEvent", &[&[0; 64], &amounts[..]].concat()));
    add(PUMP, real("pump_old_format.json"));

    builds_cleanly(&project);
    index(&project, &Node::start(&chain).url(), &db);
    assert_eq!(db.rows("sold", "amount"), ["7"]);
    assert_eq!(db.rows("shop_sold", "amount, padding_2, padding"), ["8 1 2"]);
    let price = format!(r#"9 {{"value":"0x{}"}}"#, "ab".repeat(16));
    assert_eq!(db.rows("shop_sold_2", "amount, price"), [price]);
    assert_eq!(db.rows("tick", "n"), ["10"]);
    let trade = db.rows("trade_event", "taker, remaining_making_amount, taking_amount");
    assert_eq!(trade, [format!("{} 1 4", "1".repeat(32))]);
}
