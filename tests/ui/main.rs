//! What the compiler says of each mistake. Each folder has a lock of its own.

#[test]
fn each_mistake_gives_its_own_error_and_no_other() {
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
        "state",
    ] {
        cases.compile_fail(format!("{folder}/*.rs"));
    }
}
