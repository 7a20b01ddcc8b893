//! What each derive expands to, against the `.snap` files in this folder.
//!
//! After changing a derive, run the tests with `SNAPSHOTS=overwrite` and read the difference.

use std::path::Path;
use std::rc::Rc;
use std::{env, fs};

use proc_macro2::TokenStream;
use supra_indexer_model::chain::Chain;
use supra_indexer_model::lock::Lock;
use supra_indexer_model::subject::{EventDerive, Subject};
use supra_indexer_model::syntax::{EntityDerive, Errors};
use syn::{DeriveInput, parse_quote};

use crate::project::Project;
use crate::{entity, event, nested};

fn assert_expansion(name: &str, expand: impl FnOnce(&mut Errors) -> TokenStream) {
    let mut errors = Errors::default();
    let code = expand(&mut errors);
    assert!(errors.0.is_empty(), "{:?}", errors.0);
    // Nearly every line has this path, which would wrap most of them.
    let code = code.to_string().replace(":: supra_indexer :: __private ::", "__private ::");
    let actual = prettyplease::unparse(&syn::parse_file(&code).unwrap());

    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("src/snapshots/{name}.snap"));
    if env::var_os("SNAPSHOTS").is_some_and(|mode| mode == "overwrite") {
        fs::write(&path, &actual).unwrap();
    }
    let expected = fs::read_to_string(&path).unwrap();
    let same_lines = actual.lines().zip(expected.lines()).take_while(|(a, b)| a == b).count();
    assert_eq!(
        actual.lines().nth(same_lines),
        expected.lines().nth(same_lines),
        "the expansion differs at line {} of {name}.snap; to accept it, set SNAPSHOTS=overwrite",
        same_lines + 1
    );
}

/// `locked_table` is the lines that the lock has for the struct.
fn project_with(locked_table: &str) -> Project {
    let lock = Lock::parse(&format!("version = 1\ndatabases = []\n{locked_table}")).unwrap();
    Project { root: "project".into(), lock: Rc::new(lock) }
}

fn assert_event_expansion(chain: Chain, locked_table: &str, input: &DeriveInput) {
    let project = Ok(project_with(locked_table));
    let derive = EventDerive::find(chain, Subject::Event).unwrap();
    assert_expansion(chain.name(), |errors| event::expand(input, derive, &project, errors));
}

fn assert_entity_expansion(derive: EntityDerive, locked_table: &str, input: &DeriveInput) {
    let project = Ok(project_with(locked_table));
    assert_expansion(derive.attribute(), |errors| entity::expand(input, derive, &project, errors));
}

#[test]
fn event_in_two_versions() {
    let locked_table = r#"
        [tables.sale]
        struct = "Sale"
        chain = "sui"
        event = "0xa::shop::Sale"
        also = ["0xb::shop::SaleV2"]
        columns.fee = { field = "fee", type = "Option<u8>" }"#;
    let input = parse_quote! {
        #[sui(event = "0xa::shop::Sale", also = "0xb::shop::SaleV2")]
        struct Sale {
            #[sui(trailing)]
            fee: Option<u8>,
        }
    };
    let project = Ok(project_with(locked_table));
    let derive = EventDerive::find(Chain::Sui, Subject::Event).unwrap();
    assert_expansion("versions", |errors| event::expand(&input, derive, &project, errors));
}

#[test]
fn supra_event() {
    let locked_table = r#"
        [tables.swap]
        struct = "Swap"
        event = "dex::pool::Swap"
        columns.kind = { field = "type", type = "Option<u64>" }
        indexes.kind = true"#;
    let input = parse_quote! {
        #[supra(event = "dex::pool::Swap")]
        struct Swap {
            #[supra(column = "kind", index)]
            r#type: Option<u64>,
        }
    };
    assert_event_expansion(Chain::Supra, locked_table, &input);
}

#[test]
fn sui_event() {
    let locked_table = r#"
        [tables.mint]
        struct = "Mint"
        chain = "sui"
        event = "0x2::coin::Mint<_>"
        columns.amount = { field = "amount", type = "u64" }"#;
    let input = parse_quote! {
        #[sui(event = "0x2::coin::Mint<_>")]
        struct Mint {
            amount: u64,
        }
    };
    assert_event_expansion(Chain::Sui, locked_table, &input);
}

#[cfg(feature = "solana")]
#[test]
fn solana_event() {
    let locked_table = r#"
        [tables.trade]
        struct = "Trade"
        chain = "solana"
        event = "11111111111111111111111111111112::Trade"
        columns.fee = { field = "fee", type = "Option<u8>" }"#;
    let input = parse_quote! {
        #[solana(program = "11111111111111111111111111111112", discriminator = [1, 2], via = "cpi")]
        struct Trade {
            #[solana(trailing)]
            fee: Option<u8>,
        }
    };
    assert_event_expansion(Chain::Solana, locked_table, &input);
}

#[test]
fn entity() {
    let locked_table = r#"
        [entities.balance]
        struct = "Balance"
        key = ["pool"]
        columns = { pool = "Address", amount = "i128" }"#;
    let input = parse_quote! {
        struct Balance {
            amount: i128,
            #[entity(key, references = Pool)]
            pool: Address,
        }
    };
    assert_entity_expansion(EntityDerive::Entity, locked_table, &input);
}

#[test]
fn rollup() {
    let locked_table = r#"
        [entities.candle]
        struct = "Candle"
        key = ["pair"]
        periods = true
        columns = { pair = "String", high = "f64", trades = "u64" }"#;
    let input = parse_quote! {
        #[rollup(from = Swap, every = ["1h", "1m"], filter = is_large())]
        struct Candle {
            #[rollup(key)]
            pair: String,
            #[rollup(max = price())]
            high: f64,
            #[rollup(count)]
            trades: u64,
        }
    };
    assert_entity_expansion(EntityDerive::Rollup, locked_table, &input);
}

#[test]
fn move_struct() {
    let input = parse_quote! {
        struct Fee<T> {
            #[supra(rename = "basis_points")]
            rate: T,
        }
    };
    assert_expansion("move_struct", |errors| nested::expand(&input, errors));
}

#[test]
fn move_enum() {
    let input = parse_quote! {
        enum Order {
            Market,
            Limit(u64),
        }
    };
    assert_expansion("move_enum", |errors| nested::expand(&input, errors));
}
