use supra_indexer::prelude::*;

fn main() {
    let _ = migrations!();
}
