//! The `supra-indexer` command, built where the tests can find it.

fn main() -> std::process::ExitCode {
    supra_indexer_cli::main()
}
