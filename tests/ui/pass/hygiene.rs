//! Generated code relies on no name of the user's, and earns no warning.

#![deny(warnings, missing_docs)]
#![no_implicit_prelude]

#[allow(dead_code)]
struct Result;
#[allow(dead_code)]
struct String;
#[allow(dead_code)]
struct Ok;
#[allow(dead_code)]
struct Some;
#[allow(dead_code)]
struct Vec;
mod core {}
mod std {}

#[derive(::supra_indexer::MoveStruct)]
enum Kind {
    A(u8),
    B,
}

/// Not the SDK's, and with none of the standard traits.
#[derive(::supra_indexer::MoveStruct)]
struct Address {
    kind: Kind,
}

#[derive(::supra_indexer::SupraEvent)]
#[supra(event = "0xa::m::Hostile")]
struct Hostile {
    own: Address,
    #[supra(stored_as = Option<u64>)]
    foreign: ::core::option::Option<::std::ffi::c_ulonglong>,
}

#[derive(::supra_indexer::Entity)]
struct State {
    #[entity(key)]
    key: u8,
    #[entity(key)]
    table: u64,
    cells: Address,
    r#type: ::supra_indexer::Timestamp,
}

#[derive(::supra_indexer::Rollup)]
#[rollup(from = Names, every = "1h", at = time())]
struct Summary {
    #[rollup(key)]
    row: u8,
    #[rollup(sum = value)]
    add: u64,
    #[rollup(last = event)]
    later: u8,
    #[rollup(count)]
    one: u8,
}

impl NamesRow {
    fn time(&self) -> ::supra_indexer::Timestamp {
        ::core::default::Default::default()
    }
}

#[derive(::supra_indexer::SupraEvent)]
#[supra(event = "0xa::m::Names")]
struct Names {
    out: u8,
    pass: u8,
    rhs: u8,
    f: u8,
    other: u8,
    state: u8,
    q: u8,
    query: u8,
    value: u8,
    values: u8,
    names: u8,
    row: u8,
    cells: u8,
    event: u8,
    bool: u8,
    str: u8,
    u64: u8,
    core: u8,
    std: u8,
    table: u8,
    columns: u8,
    dsl: u8,
    star: u8,
    all_columns: u8,
    diesel: u8,
    names_: u8,
    r#match: u8,
}

fn main() {
    let indexer = ::supra_indexer::Indexer::new(::supra_indexer::IndexerConfig::new());
    let indexer = indexer.migrations(::supra_indexer::migrations!()).index::<Hostile>();
    let reducer = ::supra_indexer::Reducer::new("state").writes::<State>();
    let _ = indexer.index::<Names>().project(reducer).rollup::<Summary>();
}

#[derive(::supra_indexer::SupraEvent)]
#[supra(event = "0xa::m::First", also = "0xa::m::Second<_>")]
struct Versions {
    version: u8,
}
