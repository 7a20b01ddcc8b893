//! What a user waits for: the first build, and the loop of editing a struct.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use supra_indexer_testkit::Postgres;

use crate::contestant::role;
use crate::figures::{Figure, rounds};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const STRUCTS: usize = 50;

pub fn measure(_: &Postgres) -> Result<()> {
    println!("Builds of a project outside the workspace, with its crates already downloaded");
    let (folder, root) = (tempfile::tempdir()?, Path::new(ROOT));
    let (project, quickstart) = (folder.path(), root.join("examples/quickstart"));
    let manifest = fs::read_to_string(quickstart.join("Cargo.toml"))?;
    fs::write(project.join("Cargo.toml"), manifest.replace("../..", ROOT))?;
    fs::copy(root.join("Cargo.lock"), project.join("Cargo.lock"))?;
    fs::create_dir(project.join("src"))?;
    fs::copy(quickstart.join("src/main.rs"), project.join("src/main.rs"))?;

    let cargo = |command| {
        time(
            Command::new("cargo").args([command, "--offline"]).env_remove("CARGO_TARGET_DIR"),
            project,
        )
    };
    let generate = || time(role("cli")?.args(["migrate", "generate", "step"]), project);
    generate()?;
    println!("  the quickstart, cold: {:.0} s", cargo("build")?);

    fs::remove_dir_all(project.join("migrations"))?;
    fs::remove_file(project.join("indexer.lock"))?;
    let (mut generations, mut checks, mut builds) = (Vec::new(), Vec::new(), Vec::new());
    for edits in 0..=rounds() {
        fs::write(project.join("src/main.rs"), program(edits))?;
        generations.push(generate()?);
        checks.push(cargo("check")?);
        builds.push(cargo("build")?);
    }
    println!("  `migrate generate` for {STRUCTS} new structs: {:.2} s", generations[0]);
    for (what, times) in
        [("migrate generate", generations), ("cargo check", checks), ("cargo build", builds)]
    {
        println!(
            "  `{what}` after a field is added to one: {:.2} s",
            times.into_iter().skip(1).collect::<Figure>()
        );
    }

    let check_tables = |edits| {
        fs::write(project.join("src/main.rs"), tables_alone(edits))?;
        cargo("check")
    };
    check_tables(0)?;
    let floor = (1..=rounds()).map(check_tables).collect::<Result<Figure>>()?;
    println!("  `cargo check` of the same Diesel tables alone: {floor:.2} s");
    Ok(())
}

fn time(command: &mut Command, folder: &Path) -> Result<f64> {
    let began = Instant::now();
    let output = command.current_dir(folder).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(began.elapsed().as_secs_f64())
}

/// Structs of eight fields, the first of which has had `edits` more added.
fn program(edits: usize) -> String {
    let event = |n: usize| {
        let added = String::from_iter(
            (0..if n == 0 { edits } else { 0 }).map(|edit| format!("added_{edit}: Option<u64>, ")),
        );
        format!(
            "#[derive(SupraEvent)] #[supra(event = \"0x1::m::Event{n}\")] struct Event{n} {{ {added}#[supra(index)] user: Address, \
             pool: Address, coin: String, x: u64, y: u64, price: u128, is_bid: bool, fee: Option<u64> }}\n"
        )
    };
    let (events, calls): (String, String) =
        (0..STRUCTS).map(|n| (event(n), format!(".index::<Event{n}>()"))).unzip();
    format!(
        "use supra_indexer::prelude::*;\n{events}#[tokio::main] async fn main() -> Result<(), supra_indexer::Error> {{ \
         Indexer::new(IndexerConfig::from_args()).migrations(migrations!()){calls}.run().await }}"
    )
}

fn tables_alone(edits: usize) -> String {
    let table = |n: usize| {
        let added = String::from_iter(
            (0..if n == 0 { edits } else { 0 })
                .map(|edit| format!("added_{edit} -> Nullable<Text>, ")),
        );
        format!(
            "diesel::table! {{ event_{n} (block_height, event_index) {{ block_height -> BigInt, event_index -> BigInt, \
             tx_hash -> Text, {added}user -> Text, pool -> Text, coin -> Text, x -> Text, y -> Text, price -> Text, \
             is_bid -> Bool, fee -> Nullable<Text> }} }}\n"
        )
    };
    String::from_iter((0..STRUCTS).map(table)) + "fn main() {}"
}
