//! Structs from `MovePackageService`, and the checks against it.

use supra_indexer_testkit::sui::{Chain, Datatype, Node, Object, Transaction, samples};

use super::{ROUTED, package, sui};
use crate::support::{Db, Package};

#[test]
fn a_scaffolded_project_follows_upgrades_and_is_held_to_the_order_of_fields() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    chain.publish(&package());
    let marker = Datatype::structure("0xdf::order_info::Marker", &[("dummy_field", "bool")]);
    // Bytecode names the later type by the package's first address.
    let later =
        Datatype::structure("0xdf::order_info::Later", &[("marker", "0xde::order_info::Marker")]);
    let fields =
        [("id", "0x2::object::UID"), ("funds", "0x2::balance::Balance<T0>"), ("fee", "u16")];
    let book = Datatype::structure("0xdf::books::Book", &fields).phantom_type_parameter();
    chain.publish(&package().upgrade("0xdf").with(marker).with(later).with(book));
    let book = Object::new(
        "0xb",
        "0xdf::books::Book<0x2::sui::SUI>",
        bcs::to_bytes(&(5_u64, 6_u16)).unwrap(),
    );
    let transaction = Transaction::new("0x1").emit(samples::ORDER_FILLED, samples::order_filled(7));
    chain.push_checkpoint([transaction
        .create_object(book)
        .emit(ROUTED, vec![1, 0, 0])
        .emit("0xdf::order_info::Later", vec![0])]);
    let node = Node::start(&chain);

    let (project, source) = (Package::planned("order-book"), format!("--rpc-url {}", node.url()));
    project
        .scaffold(&format!("--chain Sui --event 0xdf::order_info::OrderFilled {source}"))
        .exited(0, &["keeps the address 0xde", "--first-block latest"]);
    project
        .cli(&format!("add 0xdf::order_info {source}"))
        .exited(0, &["`0xde::order_info::Routed<_>`"]);
    project.cli(&format!("add --object 0xdf::books::Book {source}")).succeeded();
    project.cli(&format!("abi pull {source}")).succeeded();
    assert!(project.read("Cargo.toml").contains(r#"features = ["sui"]"#));
    assert!(!project.build().succeeded().contains("warning"));
    project
        .run(&format!("{source} --database-url {} --first-block 0 --last-block 1", db.url))
        .succeeded();
    assert_eq!(db.rows("order_filled", "\"timestamp\""), ["7"]);
    assert_eq!([db.rows("routed", "event_index"), db.rows("later", "event_index")], [["1"], ["2"]]);
    assert_eq!(db.rows("book", "funds, fee, type_args"), [r#"5 6 ["0x2::sui::SUI"]"#]);

    project.edit("src/events/books.rs", "fee: u16", "fee: u8");
    let file = "src/events/order_info.rs";
    project.edit(
        file,
        "pub price: u64,\n    pub quantity: u64,",
        "pub quantity: u64,\n    pub price: u64,",
    );
    project.edit(file, "Buy { limit: u64 },\n    Sell,", "Sell,\n    Buy { limit: u64 },");
    project.edit("src/events/order_info_0xdf.rs", "pub marker: MarkerValue", "pub marker: Json");
    project.build().exited(
        101,
        &[
            "`quantity` stands where the chain has `price`, and fields are read in order",
            "`side.Sell` stands where the chain has `Buy`",
            "`fee` is `u8` here, but `u16` on chain",
            "`Json` cannot hold this chain's events",
        ],
    );
}

#[test]
fn the_start_compares_structs_with_the_node() {
    let chain = Chain::new();
    let fields = [("pool_id", "0x2::object::ID"), ("price", "u64")];
    chain.publish(
        &supra_indexer_testkit::sui::Package::new("0xde")
            .with(Datatype::structure(samples::ORDER_FILLED, &fields)),
    );
    let node = Node::start(&chain);
    sui(&Db::sqlite(), &format!("--rpc-url {} --first-block 0", node.url())).finish().exited(
        1,
        &["fill: `order_id` stands where the chain has `price`", "has no event `Routed`"],
    );
}
