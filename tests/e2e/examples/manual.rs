//! Each page of the manual, followed word for word. `PAGES=docs-rollups,readme` names fewer.
//!
//! | A block | Is |
//! |---|---|
//! | `rust` with `fn main` | The `src/main.rs` of a new project, for Supra or `chain=NAME`. The page's later `rust` blocks are added to it at once. |
//! | `rust later` | Added to `src/main.rs` when the reader gets there. |
//! | `diff file=PATH` | Applied to that file. In any other language, `file=PATH` writes the file. |
//! | `sh` | Run, and has to succeed. With `fails` it has to fail. |
//! | `sh keeps-running` | Left running, once it is ready. `after-stop` first stops those that were. |
//! | `sh tested-by=PATH` | Run by that script. |
//! | `sh needs-network` | Not run. |
//! | `json output`, `text output` | What the block before it prints. |

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use super::markdown::{Block, Page};
use super::reader::Reader;
use crate::support::{checkout, for_each_at_once};

/// Their builds take turns, so more would only wait.
const READERS: usize = 3;

#[test]
fn each_example_builds_and_each_command_runs() {
    let chosen = std::env::var("PAGES").ok();
    let is_chosen = |page: &Page| {
        chosen.as_ref().is_none_or(|names| names.split(',').any(|name| name == page.name()))
    };
    let pages = Vec::from_iter(Page::all().into_iter().filter(is_chosen));
    assert!(!pages.is_empty(), "`PAGES` names no page");

    let (unread, failed) = (Mutex::new(pages.iter()), Mutex::new(Vec::new()));
    let next_page = || unread.lock().unwrap().next();
    for_each_at_once(0..READERS, |_| {
        while let Some(page) = next_page() {
            if catch_unwind(AssertUnwindSafe(|| follow(page))).is_err() {
                eprintln!("That was on the page {}.\n", page.name());
                failed.lock().unwrap().push(page.name());
            }
        }
    });
    assert_eq!(failed.into_inner().unwrap(), [""; 0]);
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let pages = Page::all();
    let mut broken = Vec::new();
    for page in &pages {
        for link in page.links.iter().filter(|link| !link.starts_with("http")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { &page.path } else { &page.path.with_file_name(file) };
            let has_anchor = |target| {
                let is_target = |it: &&Page| it.path.canonicalize().unwrap() == target;
                pages
                    .iter()
                    .find(is_target)
                    .is_some_and(|it| it.anchors.iter().any(|own| own == anchor))
            };
            if !target.canonicalize().is_ok_and(|target| anchor.is_empty() || has_anchor(target)) {
                broken.push(format!("{}: {link}", page.name()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_next_steps_that_new_prints_work() {
    let mut reader = Reader::new();
    let printed = reader.run(
        "supra-indexer new 'next steps' --event dex::liquidity_pool::SwapEvent \
         --contract-address dex=0xde --rpc-url http://127.0.0.1:27001/",
    );
    let commands = Vec::from_iter(printed.lines().filter_map(|line| line.strip_prefix("    ")));
    let [enter, run, query] = commands[..] else { panic!("{printed}") };
    reader.run(enter);
    reader.run_block(&Block::new("sh keeps-running", run.to_owned()), None);
    assert!(reader.run(query).contains("reserve_x"));

    let printed =
        reader.run("cd .. && supra-indexer new other --rpc-url http://127.0.0.1:9/sesame");
    assert!(printed.contains("--rpc-url NODE_URL") && !printed.contains("sesame"), "{printed}");
}

fn follow(page: &Page) {
    let mut reader = Reader::new();
    // The page of the example is read in a checkout.
    reader.run(r#"mkdir examples && cp -r "$CHECKOUT/examples/dex" examples"#);
    let mut has_unbuilt_rust = false;
    for (position, block) in page.blocks.iter().enumerate() {
        let later = &page.blocks[position + 1..];
        match (&*block.language, block.value_of("file")) {
            ("sh", _) => {
                let printed = run_commands(&mut reader, block, later.first());
                assert!(!printed.contains(") generated "), "the build has warned:\n{printed}");
                has_unbuilt_rust &= !printed.contains("Finished `");
            }
            ("rust", _) if block.is_program() => {
                build_if(has_unbuilt_rust, &mut reader);
                start_project(&mut reader, &format!("{}-{position}", page.name()), block, later);
                has_unbuilt_rust = true;
            }
            ("rust", _) if block.has("later") => {
                edit(&mut reader, "src/main.rs", |text| format!("{text}\n{}", block.text));
                has_unbuilt_rust = true;
            }
            ("rust", _) => assert!(page.blocks[..position].iter().any(Block::is_program)),
            ("diff", file) => {
                edit(&mut reader, file.expect("a file"), |text| apply(block, text));
                has_unbuilt_rust = true;
            }
            (_, Some(file)) => {
                let text = reader.localize(&block.text);
                fs::write(reader.path_of(file), text).unwrap();
            }
            (_, None) => {}
        }
    }
    build_if(has_unbuilt_rust, &mut reader);
    reader.stop_all();
}

fn run_commands(reader: &mut Reader, block: &Block, next: Option<&Block>) -> String {
    let commands = block.text.lines().map(|line| line.split(" #").next().unwrap().trim());
    if let Some(scripts) = block.value_of("tested-by") {
        let read = |script| fs::read_to_string(checkout().join(script)).unwrap();
        let scripts = String::from_iter(scripts.split(',').map(read));
        commands.for_each(|command| assert!(scripts.contains(command), "nothing runs `{command}`"));
        return String::new();
    }
    let names_a_network =
        ["https://", "s3://", "NODE_URL"].iter().any(|it| block.text.contains(it))
            || block.text.contains("--network");
    assert_eq!(block.has("needs-network"), names_a_network, "{}", block.text);
    if names_a_network {
        return String::new();
    }
    reader.run_block(block, next.filter(|next| next.has("output")))
}

/// Makes an empty project, as the tutorial says, for `program` and the items that follow it.
fn start_project(reader: &mut Reader, name: &str, program: &Block, later: &[Block]) {
    reader.stop_all();
    let home = reader.home();
    let chain = program.value_of("chain").unwrap_or("supra");
    reader.run(&format!("cd {home:?} && supra-indexer new {name} --chain {chain} && cd {name}"));
    let is_item = |block: &&Block| block.language == "rust" && !block.has("later");
    let items = later.iter().take_while(|block| !block.is_program()).filter(is_item);
    let items = String::from_iter(items.map(|block| format!("\n{}", block.text)));
    // Those show how a thing is written, and the program may not use them.
    let allowance = if items.is_empty() { "" } else { "#![allow(dead_code)]\n" };
    let source = reader.localize(&format!("{allowance}{}{items}", program.text));
    edit(reader, "src/main.rs", |_| source);
}

fn build_if(is_needed: bool, reader: &mut Reader) {
    if is_needed {
        reader.run("supra-indexer migrate generate examples && cargo build");
    }
}

fn edit(reader: &mut Reader, file: &str, change: impl FnOnce(String) -> String) {
    let path = reader.path_of(file);
    fs::write(&path, change(fs::read_to_string(&path).unwrap())).unwrap();
}

fn apply(diff: &Block, text: String) -> String {
    let without = |sign: char| {
        let lines = diff.text.lines().filter(|line| !line.starts_with(sign));
        String::from_iter(lines.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())))
    };
    let (before, after) = (without('+'), without('-'));
    assert_eq!(text.matches(&before).count(), 1, "{before}\nis not once in:\n{text}");
    text.replace(&before, &after)
}
