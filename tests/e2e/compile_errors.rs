//! What the compiler says of each mistake. Each folder of `ui` has a lock of its own.

use crate::support::{Package, one_build_at_a_time};

#[test]
fn each_mistake_gives_its_own_error_and_no_other() {
    let _turn = one_build_at_a_time();
    let cases = trybuild::TestCases::new();
    for folder in [
        "abi",
        "definition",
        "lock",
        "lock_conflict",
        "lock_newer",
        "migration_missing",
        "no_lock",
        "projection",
    ] {
        cases.compile_fail(format!("ui/{folder}/*.rs"));
    }
}

/// A passing case would make `trybuild` build every dependency again, so it is a package of its own.
#[test]
fn generated_code_is_hygienic() {
    let package = Package::with_main("hygiene", include_str!("../ui/pass/hygiene.rs"));
    package.write("indexer.lock", include_str!("../ui/pass/indexer.lock"));
    package.build().succeeded();
}
