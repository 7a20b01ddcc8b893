//! The example as it is run.

use std::process::Command;

#[test]
fn it_runs_offline() {
    let output = Command::new(env!("CARGO_BIN_EXE_sui"))
        .env_clear()
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && text.contains("SIMULATED"),
        "{output:?}"
    );
    assert!(text.contains("2000 fills from 2001 checkpoints"), "{text}");
}
