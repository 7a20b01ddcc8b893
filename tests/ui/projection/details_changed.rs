use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Added", block_details)]
struct Added {}

#[derive(SupraEvent)]
#[supra(event = "0xa::m::Swapped", index(block_time))]
struct Swapped {}

fn main() {}
