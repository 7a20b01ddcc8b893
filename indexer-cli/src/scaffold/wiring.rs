//! Declares new modules and registers new structs, by inserting lines and changing none.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proc_macro2::Span;
use supra_indexer_model::syntax::{Name, rust_identifier};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, ExprMethodCall, Ident, Item, UseTree};

use crate::files::Files;
use crate::project::Project;

/// The crate root that builds the `Indexer`, from the package's root.
pub(super) fn main_file(project: &Project) -> Result<PathBuf> {
    let is_ours = |kind: &String| kind == "bin" || kind.ends_with("lib");
    let roots = project
        .targets
        .iter()
        .filter(|target| target.kind.iter().any(is_ours))
        .map(|target| &target.src_path);
    let rank = |path: &&PathBuf| {
        let builds_indexer =
            project.files.read(path).is_ok_and(|text| text.contains("Indexer::new"));
        (!builds_indexer, !path.ends_with("src/main.rs"))
    };
    let root = roots.min_by_key(rank).context("this package has neither a binary nor a library")?;
    Ok(project.files.relative(root).to_owned())
}

/// `structs` are the name of a file under `events`, and that of a struct in it.
pub(super) fn register(files: &mut Files, main: &Path, structs: &[(String, String)]) -> Result<()> {
    let in_folder = main.with_file_name("events").join("mod.rs");
    let parent =
        if files.exists(&in_folder) { in_folder } else { main.with_file_name("events.rs") };
    let mut modules = if files.exists(&parent) {
        files.read(&parent)?
    } else {
        "//! The events to index, with a file for each module or program.\n".to_owned()
    };
    for (stem, _) in structs {
        modules = declare_module(modules, "pub mod", stem)?;
    }
    files.write(parent, modules);

    let mut text = declare_module(files.read(main)?, "mod", "events")?;
    let calls: Vec<_> = structs
        .iter()
        .map(|(stem, name)| format!(".index::<events::{}::{name}>()", rust_identifier(stem)))
        .collect();
    let mut finder = BuilderFinder::default();
    finder.visit_file(&syn::parse_file(&text)?);
    match (finder.run, finder.last_call) {
        (Some(dot), _) => {
            let at = offset(&text, dot);
            let separator = separator_at(&text, at);
            text.insert_str(at, &(calls.join(&separator) + &separator));
        }
        (None, Some((dot, bracket))) => {
            let separator = separator_at(&text, offset(&text, dot));
            let at = offset(&text, bracket) + 1;
            text.insert_str(at, &(separator.clone() + &calls.join(&separator)));
        }
        (None, None) => say!(
            "Add these to your `Indexer`, which was not found in {}:\n    {}",
            main.display(),
            calls.join("\n    ")
        ),
    }
    files.write(main, text);
    Ok(())
}

/// Adds `mod name;` in order among the other modules, or else before the first item.
fn declare_module(mut text: String, keyword: &str, name: &str) -> Result<String> {
    let items = syn::parse_file(&text)?.items;
    // The module may have moved to the package's library.
    if items.iter().flat_map(imported_names).any(|imported| imported == name) {
        return Ok(text);
    }
    let modules = items
        .iter()
        .filter_map(|item| if let Item::Mod(module) = item { Some(module) } else { None });
    if let Some(module) = modules.clone().find(|module| Name::from(&module.ident).text == name) {
        anyhow::ensure!(
            module.content.is_none(),
            "the inline `mod {name}` is in the way\nhelp: move it to a file of its own"
        );
        return Ok(text);
    }
    let line = format!("{keyword} {};", rust_identifier(name));
    let newline = line_end(&text);
    let declared: Vec<_> = modules.filter_map(|module| Some((module, module.semi?))).collect();
    let later = declared.iter().find(|(module, _)| *Name::from(&module.ident).text > *name);
    let (at, insertion) = match (later, declared.last(), items.first()) {
        (Some((module, _)), ..) => (offset(&text, module.span()), line + newline),
        (_, Some((_, semicolon)), _) => {
            (offset(&text, semicolon.span) + 1, format!("{newline}{line}"))
        }
        (.., Some(first)) => (offset(&text, first.span()), format!("{line}{newline}{newline}")),
        _ => (text.len(), format!("{newline}{line}{newline}")),
    };
    text.insert_str(at, &insertion);
    Ok(text)
}

/// The names that `item` brings into scope, if it is a `use`.
pub(super) fn imported_names(item: &Item) -> Vec<String> {
    fn names(tree: &UseTree, parent: Option<&Ident>) -> Vec<String> {
        match tree {
            UseTree::Path(step) => names(&step.tree, Some(&step.ident)),
            UseTree::Group(group) => {
                group.items.iter().flat_map(|tree| names(tree, parent)).collect()
            }
            UseTree::Name(name) => vec![
                Name::from(parent.filter(|_| name.ident == "self").unwrap_or(&name.ident)).text,
            ],
            UseTree::Rename(rename) => vec![Name::from(&rename.rename).text],
            UseTree::Glob(_) => Vec::new(),
        }
    }
    if let Item::Use(import) = item { names(&import.tree, None) } else { Vec::new() }
}

/// Where `span` starts. The parser does not count a byte order mark.
fn offset(text: &str, span: Span) -> usize {
    span.byte_range().start + text.len() - text.trim_start_matches('\u{feff}').len()
}

fn line_end(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// Finds where a chain of calls that builds an indexer takes another call.
#[derive(Default)]
struct BuilderFinder {
    /// The dot of its `.run()`.
    run: Option<Span>,
    /// The dot and the closing bracket of its last call, where the indexer is returned or stored.
    last_call: Option<(Span, Span)>,
}

impl Visit<'_> for BuilderFinder {
    fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
        let chain = std::iter::successors(Some(call), |call| match &*call.receiver {
            Expr::MethodCall(earlier) => Some(earlier),
            _ => None,
        });
        let has = |name| chain.clone().any(|call| call.method == name);
        if call.method == "run" && (has("migrations") || has("index")) {
            self.run.get_or_insert(call.dot_token.span);
        } else if has("migrations") && !has("run") && !has("router") {
            self.last_call.get_or_insert((call.dot_token.span, call.paren_token.span.close()));
        }
        visit::visit_expr_method_call(self, call);
    }
}

/// What goes between two calls of the chain that has a dot at `at`: a new line with its indent, or nothing.
fn separator_at(text: &str, at: usize) -> String {
    let line_start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
    let indent = &text[line_start..at];
    if indent.trim().is_empty() { format!("{}{indent}", line_end(text)) } else { String::new() }
}
