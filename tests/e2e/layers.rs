//! The library's modules import only those of lower layers, as `docs/architecture.md` lists them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

/// These work for any chain.
const CHAIN_FREE: [&str; 6] = ["cursor", "db", "engine", "net", "pipeline", "replica"];
const CHAINS: [&str; 3] = ["supra", "sui", "solana"];

fn library() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../indexer-core/src")
}

/// The layer of each module, from the lines of the page's drawing that begin with a number.
fn layers() -> BTreeMap<String, usize> {
    let page = fs::read_to_string(library().join("../../docs/architecture.md")).unwrap();
    let section = page.split("## Layers").nth(1).unwrap();
    let mut layers = BTreeMap::new();
    for line in section.split("```").nth(1).unwrap().lines() {
        let mut words = line.split('│').next().unwrap().split_whitespace();
        if let Some(Ok(layer)) = words.next().map(str::parse) {
            layers.extend(words.map(|module| (module.to_owned(), layer)));
        }
    }
    layers
}

/// One source file.
struct File {
    /// Its path from the crate's root, as in `["db", "table"]`.
    module: Vec<String>,
    code: TokenStream,
}

fn files_in(folder: &Path, module: &[String]) -> Vec<File> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let inner = [module, std::slice::from_ref(&name)].concat();
        if path.is_dir() {
            files.extend(files_in(&path, &inner));
        } else if path.extension().is_some_and(|extension| extension == "rs") && inner != ["lib"] {
            let code = fs::read_to_string(&path).unwrap().parse().unwrap();
            files.push(File { module: if name == "mod" { module.to_vec() } else { inner }, code });
        }
    }
    files
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

fn after_colons(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    let is_colon = |token: &TokenTree| token.to_string() == ":";
    tokens.split_at_checked(2).filter(|(first, _)| first.iter().all(is_colon)).map(|(_, rest)| rest)
}

/// The first name of a path, or of each path in `{a::b, c}`.
fn first_names(token: &TokenTree) -> Vec<String> {
    let TokenTree::Group(group) = token else { return vec![token.to_string()] };
    let tokens = Vec::from_iter(group.stream());
    let paths = tokens.split(|token| token.to_string() == ",");
    paths.filter_map(<[_]>::first).flat_map(first_names).collect()
}

/// What `code` names in the crate's root, by `crate::` or by enough `super::`. It is `depth` modules down.
fn names_in_root(code: TokenStream, depth: usize) -> BTreeSet<String> {
    let tokens = Vec::from_iter(code);
    let mut names = BTreeSet::new();
    for (position, token) in tokens.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            let is_module = position >= 2 && is_word(&tokens[position - 2], "mod");
            names.extend(names_in_root(group.stream(), depth + usize::from(is_module)));
        }
        let mut rest = &tokens[position..];
        let mut levels_down = depth;
        while let [first, tail @ ..] = rest
            && (is_word(first, "crate") || is_word(first, "super"))
            && let Some(tail) = after_colons(tail)
        {
            levels_down = if is_word(first, "crate") { 0 } else { levels_down.saturating_sub(1) };
            rest = tail;
        }
        if levels_down == 0 {
            names.extend(first_names(&rest[0]));
        }
    }
    names
}

/// The module of each name that `lib.rs` exports again.
fn exported_names(modules: &BTreeSet<String>) -> BTreeMap<String, String> {
    let root: TokenStream = fs::read_to_string(library().join("lib.rs")).unwrap().parse().unwrap();
    let tokens = Vec::from_iter(root);
    let mut exported = BTreeMap::from([("with_connection".to_owned(), "db".to_owned())]);
    for item in tokens.split(|token| token.to_string() == ";") {
        let Some(start) = item.iter().position(|token| is_word(token, "use")) else { continue };
        let words = words_of(item[start + 1..].iter().cloned().collect());
        // A name is of the last module or crate that was named before it.
        let mut owner = String::new();
        for word in words {
            if modules.contains(&word) || word.starts_with("supra_indexer_") {
                owner = word;
            } else {
                exported.insert(word, owner.clone());
            }
        }
    }
    exported
}

/// The identifiers of `code`, and its strings apart from those of doc comments.
fn words_of(code: TokenStream) -> Vec<String> {
    let tokens = Vec::from_iter(code);
    if tokens.first().is_some_and(|first| is_word(first, "doc")) {
        return Vec::new();
    }
    let words = |token: &TokenTree| match token {
        TokenTree::Group(group) => words_of(group.stream()),
        TokenTree::Punct(_) => Vec::new(),
        word => vec![word.to_string()],
    };
    tokens.iter().flat_map(words).collect()
}

#[test]
fn each_module_imports_only_lower_layers() {
    let (files, layers) = (files_in(&library(), &[]), layers());
    let modules = BTreeSet::from_iter(files.iter().map(|file| file.module[0].clone()));
    assert_eq!(BTreeSet::from_iter(layers.keys().cloned()), modules, "the page lists each module");

    let exported = exported_names(&modules);
    let mut upward = BTreeSet::new();
    for File { module, code } in files {
        for name in names_in_root(code, module.len()) {
            let imported = exported.get(&name).unwrap_or(&name);
            // A name that is of no module, such as `*` or `prelude`, counts as one from the top.
            let layer = layers.get(imported).copied().unwrap_or(usize::MAX);
            let is_of_other_crate = imported.starts_with("supra_indexer_");
            if *imported != module[0] && layer >= layers[&module[0]] && !is_of_other_crate {
                upward.insert(format!("{} imports {imported}", module.join("::")));
            }
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn the_engine_and_what_it_stands_on_name_no_chain() {
    let names_chain = |word: &String| {
        let word = word.to_lowercase().replace("supra_indexer", "").replace("supra-indexer", "");
        word.split(|c: char| !c.is_ascii_alphabetic()).any(|part| CHAINS.contains(&part))
    };
    let mut mentions = Vec::new();
    for File { module, code } in files_in(&library(), &[]) {
        if CHAIN_FREE.contains(&&*module[0]) {
            let words = words_of(code).into_iter().filter(names_chain);
            mentions.extend(words.map(|word| format!("{}: {word}", module.join("::"))));
        }
    }
    assert!(mentions.is_empty(), "{mentions:#?}");
}

#[test]
fn an_import_is_found_by_any_route() {
    let code = "
        /// crate::in_a_comment
        use crate::{a::{x, y}, B};
        use super::sibling;
        use super::super::c::z;
        macro_rules! m { () => { $crate::d::f() } }
        pub(crate) mod inner { use super::super::not_root; fn f() { super::super::super::e::f() } }";
    let found = names_in_root(code.parse().unwrap(), 2);
    assert_eq!(Vec::from_iter(found), ["B", "a", "c", "d", "e"]);
}
