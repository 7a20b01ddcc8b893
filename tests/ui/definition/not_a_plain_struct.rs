use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0xa::m::E")]
enum Choice {
    A,
}

#[derive(SupraEvent)]
#[supra(event = "0xa::m::E")]
struct Generic<T> {
    value: T,
}

fn main() {}
