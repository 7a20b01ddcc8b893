//! Seeded properties of all that reads outside text: what is sound reads back the same, what is
//! damaged never panics, and what is past a limit is refused.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use fastrand::Rng;
use serde_json::json;
use supra_indexer::__private::Shape;
use supra_indexer::{Address, Pubkey, Timestamp, U256};
use supra_indexer_model::abi::{Abis, Idl, MAX_ABI_BYTES, read_modules};
use supra_indexer_model::chain::Chain;
use supra_indexer_model::lock::Lock;
use supra_indexer_model::move_type::StructType;
use supra_indexer_testkit::{solana, supra};

const LOCK: &str = include_str!("../indexer.lock");

fn for_seeds(count: u64, property: impl Fn(&mut Rng)) {
    for seed in 0..count {
        let run = std::panic::AssertUnwindSafe(|| property(&mut Rng::with_seed(seed)));
        assert!(std::panic::catch_unwind(run).is_ok(), "that was seed {seed}");
    }
}

/// `text` with a few pieces cut out, doubled, or swapped for something awkward.
fn damage(random: &mut Rng, text: &str) -> String {
    const AWKWARD: [&str; 22] = [
        "",
        "<",
        ">",
        ",",
        "::",
        "_",
        "0x",
        "\"",
        "{",
        "}",
        "[",
        "]",
        "\0",
        "é",
        "💥",
        "-",
        "+",
        ".",
        " ",
        "\n",
        "null",
        "99999999999999999999999999999999999999999",
    ];
    let mut pieces: Vec<_> =
        text.split_inclusive(|c: char| !c.is_alphanumeric() || text.len() < 90).collect();
    for _ in 0..random.usize(1..4) {
        let (at, other) = (random.usize(..pieces.len()), pieces[random.usize(..pieces.len())]);
        pieces[at] = if random.bool() { other } else { random.choice(AWKWARD).unwrap() };
    }
    pieces.concat()
}

/// `text` must read. Damaged, it either fails or reads as something that prints and reads the same.
fn round_trips<T: FromStr<Err: Debug> + Display + PartialEq + Debug>(
    random: &mut Rng,
    text: &str,
) -> T {
    let damaged = (0..10).filter_map(|_| damage(random, text).parse::<T>().ok());
    for value in damaged.chain([text.parse().unwrap()]) {
        assert_eq!(value.to_string().parse::<T>().unwrap(), value);
    }
    text.parse().unwrap()
}

fn hex_digits(random: &mut Rng) -> String {
    (0..random.usize(1..=64)).map(|_| random.digit(16)).collect()
}

/// The same type as it might be typed, and with its addresses in full.
fn struct_type(random: &mut Rng, depth: u8) -> (String, String) {
    let argument = |random: &mut Rng| match random.u8(..4) {
        0 => struct_type(random, depth - 1),
        1 => (" vector< u8>".to_owned(), "vector<u8>".to_owned()),
        _ => random
            .choice(["bool", "u64", "u256", "address", "_"])
            .map(|ty| (ty.to_owned(), ty.to_owned()))
            .unwrap(),
    };
    let (typed, full): (Vec<_>, Vec<_>) =
        (0..random.u8(..=depth.min(3))).map(|_| argument(random)).unzip();
    let list = |items: &[String], comma| {
        if items.is_empty() { String::new() } else { format!("<{}>", items.join(comma)) }
    };
    let (digits, name) = (hex_digits(random), format!("m{}::S{}", random.u8(..), random.u8(..)));
    (
        format!("0x{}::{name}{}", digits.to_uppercase(), list(&typed, " ,")),
        format!("0x{digits:0>64}::{name}{}", list(&full, ", ")),
    )
}

#[test]
fn types_are_the_same_in_any_spelling() {
    for_seeds(500, |random| {
        let (typed, full) = struct_type(random, 4);
        assert_eq!(round_trips::<StructType>(random, &typed), full.parse().unwrap());
        let wrap = |inner, _| match random.u8(..3) {
            0 => format!("Vec<{inner}>"),
            1 => format!("{{ a: {inner}, b: Option<u8> }}"),
            _ => format!("Option<{inner}>"),
        };
        let shape = (0..3).fold("u64".to_owned(), wrap);
        round_trips::<Shape>(random, &shape);
    });
}

#[test]
fn addresses_are_the_same_in_any_spelling() {
    for_seeds(500, |random| {
        let digits = hex_digits(random);
        let address: Address = round_trips(random, &format!("0X{}", digits.to_uppercase()));
        assert_eq!(address.to_string(), format!("0x{digits:0>64}"));
        assert!(format!("0x1{digits:0>64}").parse::<Address>().is_err());
        let key = solana::samples::address(random.u64(..));
        assert_eq!(round_trips::<Pubkey>(random, &key).to_string(), key);
    });
}

#[test]
fn numbers_and_times_keep_their_value() {
    for_seeds(500, |random| {
        let digits: String = (0..random.usize(..77)).map(|_| random.digit(10)).collect();
        assert_eq!(
            round_trips::<U256>(random, &format!("1{digits}")).to_string(),
            format!("1{digits}")
        );
        let time = format!(
            "{}-0{}-1{}T23:59:0{}.000001Z",
            random.u16(1970..9999),
            random.u8(1..10),
            random.u8(..10),
            random.u8(..10)
        );
        assert_eq!(round_trips::<Timestamp>(random, &time).to_string(), time);
    });
}

#[test]
fn a_lock_that_reads_is_written_back_to_the_same_lock() {
    let (lines, read) = (Vec::from_iter(LOCK.lines()), std::cell::Cell::new(0));
    for_seeds(300, |random| {
        let mut lines = lines.clone();
        random.shuffle(&mut lines);
        assert_eq!(Lock::parse(&lines.join("\r\n")).unwrap().to_string(), LOCK);
        if let Ok(lock) = Lock::parse(&damage(random, LOCK)) {
            assert_eq!(Lock::parse(&lock.to_string()).unwrap(), lock);
            read.set(read.get() + 1);
        }
    });
    assert!(read.get() > 5);
}

#[test]
fn an_abi_or_idl_that_reads_is_saved_as_itself() {
    let fields =
        [("a", "vector<0x1::m::B>"), ("b", "0x1::option::Option<u64>"), ("c", "0x1::m::C")];
    let structs =
        [supra::samples::event_abi("A", &fields), supra::samples::event_abi("B", &fields[1..2])];
    let abi = json!({ "address": "0x1", "name": "m", "structs": structs }).to_string();
    let program = Idl::parse(&solana::samples::idl().to_string()).unwrap().program().unwrap();
    let read = std::cell::Cell::new(0);
    for_seeds(1_500, |random| {
        let idl = if random.bool() { solana::samples::idl() } else { solana::samples::old_idl() };
        let of_idl =
            Idl::parse(&damage(random, &idl.to_string())).and_then(|idl| idl.to_module(&program));
        let of_abi = read_modules(&damage(random, &abi)).into_iter().flatten();
        for (chain, module) in of_abi
            .map(|module| (Chain::Supra, module))
            .chain(of_idl.map(|module| (Chain::Solana, module)))
        {
            let saved = module.to_json();
            assert_eq!(read_modules(&saved).unwrap()[0].to_json(), saved);
            let event = |declared: &supra_indexer_model::abi::StructAbi| StructType {
                module: module.id.clone(),
                name: declared.name.clone(),
                arguments: Vec::new(),
            };
            let (events, mut abis) =
                (Vec::from_iter(module.structs.iter().map(event)), Abis::new(chain));
            abis.insert(module);
            for field in events.iter().filter_map(|event| abis.event_fields(event)?.ok()).flatten()
            {
                round_trips::<Shape>(random, &field.layout.shape().to_string());
            }
            read.set(read.get() + 1);
        }
    });
    assert!(read.get() > 100);
}

#[test]
fn nesting_and_size_past_their_limits_are_refused() {
    let nested = |open: &str, core: &str, close: &str, depth| {
        open.repeat(depth) + core + &close.repeat(depth)
    };
    assert!(nested("0x1::a::A<", "u8", ">", 32).parse::<StructType>().is_ok());
    for depth in [33, 1_000_000] {
        let refusals = [
            nested("0x1::a::A<", "u8", ">", depth).parse::<StructType>().unwrap_err(),
            nested("Vec<", "u8", ">", depth).parse::<Shape>().unwrap_err(),
        ];
        assert!(refusals.iter().all(|error| error.to_string().contains("more than 32 levels")));
    }
    let deep = nested("[", "", "]", 100_000);
    assert!(read_modules(&deep).unwrap_err().to_string().contains("recursion limit"));
    assert!(Lock::parse(&format!("version = 1\ndatabases = {deep}")).is_err());
    let large = " ".repeat(MAX_ABI_BYTES + 1);
    assert!(read_modules(&large).unwrap_err().to_string().contains("larger than 32 MiB"));
    assert!(
        Idl::parse(&large).is_err_and(|error| error.to_string().contains("larger than 32 MiB"))
    );
    assert!(Lock::parse(&large).unwrap_err().to_string().contains("larger than 16 MiB"));
}
